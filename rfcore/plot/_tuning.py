"""Plots of the choices that a forest makes from its out-of-bag rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._estimators.base import Estimator
from .._estimators.forest import Forest
from .._model.model import OutOfBag
from .._tasks import Task
from ..importance._forests import single_forest
from ._drawing import axes_for, write_in_full

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def oob_curve(forest: Forest, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag Brier score or squared error against the number of trees.

    More trees lower these losses. They need not lower the share misclassified, which is drawn only
    for a stored classifier that recorded nothing else.

    Parameters
    ----------
    forest : fitted forest
        One with out-of-bag figures, such as from ``oob_score=True``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    oob = _stored_figures(forest, "plot.oob_curve")
    if oob is not None and oob.loss_curve is not None:
        return draw_losses(oob.loss_curve, forest._task, ax)
    measure = "share misclassified" if hasattr(forest, "classes_") else "mean squared error"
    return _draw_by_trees(np.asarray(forest.oob_error_curve_), f"OOB error ({measure})", ax)


def draw_losses(losses: np.ndarray, task: Task | type[Task], ax: Axes | None) -> Axes:
    return _draw_by_trees(losses, f"OOB {task.loss_name.replace('squared', 'mean squared')}", ax)


def _draw_by_trees(values: np.ndarray, label: str, ax: Axes | None) -> Axes:
    ax = axes_for(ax)
    ax.plot(np.arange(1, len(values) + 1), values, marker="o", markevery=[-1])
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    write_in_full(ax)
    ax.set(xlabel="Trees", ylabel=label)
    return ax


def _stored_figures(forest: Forest, function: str) -> OutOfBag | None:
    """None also for a wrapper that only has a forest's public attributes."""
    oob = single_forest(forest, function).oob if isinstance(forest, Estimator) else None
    return oob if isinstance(oob, OutOfBag) else None


def max_features_search(forest: Forest, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag score of each column count tried, and mark the chosen one.

    Parameters
    ----------
    forest : fitted forest
        One fitted with ``max_features="oob"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    oob = _stored_figures(forest, "plot.max_features_search")
    score_of, chosen = forest.max_features_search_, forest.max_features_
    counts = sorted(score_of)
    ax = axes_for(ax)
    ax.plot(counts, [score_of[count] for count in counts], marker="o")
    ax.axvline(chosen, color="0.3", linestyle="--", label=f"Chosen: {chosen}")
    ax.set_xscale("log")
    ticks = _spaced_ticks(counts)
    ax.set_xticks(ticks, [str(count) for count in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlabel("Columns tried at each split (max_features)")
    ax.set_ylabel(f"OOB score ({oob.metric})" if oob and oob.metric else "OOB score")
    write_in_full(ax)
    ax.legend()
    return ax


def _spaced_ticks(counts: list[int]) -> list[int]:
    """Thin rising counts so that their labels do not touch on a logarithmic axis."""
    least_ratio = (counts[-1] / counts[0]) ** (1 / 10)
    ticks = counts[:1]
    for count in counts[1:]:
        if count >= ticks[-1] * least_ratio:
            ticks.append(count)
    return ticks
