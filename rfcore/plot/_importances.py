"""The bar plot of importances."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..importance._held_out import deviation
from ._drawing import INCHES_PER_BAR, LONGEST_FEATURE_NAME, axes_for, check_top, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def importances(forest_or_result: Any, ax: Axes | None = None, *, top: int | None = 20) -> Axes:
    """Draw feature importances as bars, the largest first.

    Parameters
    ----------
    forest_or_result : fitted forest, or a result from `rfcore.importance`
        Out-of-bag importances get whiskers of one standard error of their mean over trees.
        Shapley values are drawn as their mean absolute value over rows and classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure, as tall as the bars need.
    top : int or None, default=20
        How many features to show. None shows all.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_top(top)
    names, values, spread, measure = _read_importances(forest_or_result)
    kinds = getattr(forest_or_result, "feature_kinds_", getattr(forest_or_result, "_kinds", ()))
    ignored = [j for j, kind in enumerate(kinds) if kind == "ignored"]
    return draw_bars(names, values, spread, measure, ignored, ax, top)


def draw_bars(
    names: list[str],
    values: np.ndarray,
    spread: np.ndarray | None,
    measure: str,
    hidden: list[int],
    ax: Axes | None,
    top: int | None,
) -> Axes:
    order = np.argsort(-values, kind="stable")
    order = order[~np.isin(order, hidden)]
    shown = order[:top]
    positions = np.arange(len(shown))
    ax = axes_for(ax, height=1.3 + INCHES_PER_BAR * len(shown))
    ax.barh(positions, values[shown], xerr=None if spread is None else spread[shown], ecolor="0.3")
    ax.axvline(0, color="0.3", linewidth=0.8)
    labels = shorten((names[index] for index in shown), LONGEST_FEATURE_NAME)
    ax.set_yticks(positions, labels, parse_math=False)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)  # small importances have long labels
    ax.set_xlabel(measure)
    if len(shown) < len(order):
        ax.set_title(f"Top {len(shown)} of {len(order):,} features")
    return ax


def _read_importances(source: Any) -> tuple[Any, np.ndarray, np.ndarray | None, str]:
    """Return the features' names, values and spread, and what the values measure."""
    if hasattr(source, "importances_mean"):
        names, mean = source.feature_names, np.asarray(source.importances_mean)
        if hasattr(source, "importances"):
            spread = _standard_error(np.asarray(source.importances))
            measure = "OOB importance (± standard error)"
        else:  # a user's own summary of a result
            spread = np.asarray(source.importances_std)
            measure = "OOB importance (± standard deviation)"
    elif hasattr(source, "base_values"):
        sizes = np.abs(source.values)
        mean, spread = sizes.mean(axis=(0, *range(2, sizes.ndim))), None
        names, measure = source.feature_names, "Mean absolute Shapley value"
    elif hasattr(source, "fit") or hasattr(source, "feature_importances_"):
        # Read directly, so that an unfitted forest raises its own error.
        mean, spread = np.asarray(source.feature_importances_), None
        names, measure = getattr(source, "feature_names_in_", None), "Impurity importance"
    else:
        raise TypeError(
            "forest_or_result must be a fitted forest or a result from rfcore.importance, "
            f"but got a {type(source).__name__}."
        )
    names = [f"x{index}" for index in range(len(mean))] if names is None else list(names)
    return names, mean, spread, measure


def _standard_error(by_tree: np.ndarray) -> np.ndarray | None:
    """Of each feature's mean over the trees that could be scored. One tree gives none."""
    scored = by_tree[:, ~np.isnan(by_tree).any(axis=0)]
    n_trees = scored.shape[1]
    return deviation(scored.T) / np.sqrt(n_trees - 1) if n_trees > 1 else None
