"""The plot of survival curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._drawing import LONGEST_FEATURE_NAME, add_legend, axes_for, shorten, write_in_full

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 10  # Matplotlib's colours then repeat
_MOST_ROWS = 200


def survival(
    forest: Any, X: Any, ax: Axes | None = None, *, labels: Sequence[Any] | None = None
) -> Axes:
    """Draw the survival curve of each row.

    Parameters
    ----------
    forest : fitted RandomSurvivalForest
    X : array, sparse matrix or table of shape (rows, columns)
        Up to 200 rows. Up to 10 get a colour each and a legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.
    labels : sequence, optional
        A name for each of up to 10 rows. By default a pandas frame's index, or the rows' positions.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(forest, "predict_survival_function"):
        raise TypeError(
            f"forest is a {type(forest).__name__}, which predicts no survival curves. Pass a "
            "RandomSurvivalForest."
        )
    if (n_rows := len(forest.predict(X))) > _MOST_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, and a picture holds up to {_MOST_ROWS} curves. Pass a sample."
        )
    if labels is not None and not len(labels) == n_rows <= _MOST_NAMED:
        raise ValueError(
            f"labels has {len(labels)} names for {n_rows} rows. Pass one for each of up to "
            f"{_MOST_NAMED} rows, or leave it out."
        )
    curves, ax, lines = forest.predict_survival_function(X), axes_for(ax), []
    style: dict[str, Any] = {} if n_rows <= _MOST_NAMED else {"color": "C0", "alpha": 0.3}
    for curve in curves:
        times, chances = np.r_[0, curve.x], np.r_[1, curve(curve.x)]
        drawn = np.r_[True, np.diff(chances[:-1]) != 0, True]  # its steps, and both ends
        lines += ax.step(times[drawn], chances[drawn], where="post", **style)
    if n_rows <= _MOST_NAMED:
        index = X.index if hasattr(X, "iloc") else range(n_rows)
        names = [f"row {each}" for each in index] if labels is None else labels
        add_legend(ax, lines, shorten(names, LONGEST_FEATURE_NAME))
    write_in_full(ax)
    ax.set(xlabel="Time", ylabel="Chance of no event yet", ylim=(-0.02, 1.02))
    ax.set_xlim(left=0)
    return ax
