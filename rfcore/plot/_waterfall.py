"""The plot of one prediction's Shapley values."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..importance import ShapleyValues
from ..importance._columns import digits_for
from ._drawing import (
    INCHES_PER_BAR,
    LONGEST_CLASS_NAME,
    LONGEST_FEATURE_NAME,
    axes_for,
    check_top,
    locate_output,
    shorten,
    write_in_full,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RAISES, _LOWERS = "tab:orange", "tab:blue"
_LONGEST_NAME = 24  # a value follows it


def waterfall(
    shap_result: ShapleyValues,
    row: int = 0,
    ax: Axes | None = None,
    *,
    output: Any = None,
    top: int | None = 10,
) -> Axes:
    """Draw how the columns move one prediction, from the base value at the bottom upwards.

    Parameters
    ----------
    shap_result : result of `rfcore.importance.shap_values`
    row : int, default=0
        The position of the row among those that were explained.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure, as tall as the bars need.
    output : label or str, optional
        The class, or an output's name such as "y1". By default the positive one of two classes,
        the most probable of more, or a regressor's first output.
    top : int or None, default=10
        How many columns get a bar of their own. The others share one. None shows all.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(shap_result, ShapleyValues):
        raise TypeError(
            "shap_result must come from rfcore.importance.shap_values, but is a "
            f"{type(shap_result).__name__}."
        )
    n_rows = len(shap_result.values)
    if isinstance(row, bool) or not isinstance(row, Integral) or not -n_rows <= row < n_rows:
        raise ValueError(f"row must be a position from 0 to {n_rows - 1}, but got {row!r}.")
    check_top(top)
    row = int(row) % n_rows
    values, base, quantity = _one_output(shap_result, row, output)
    labels, steps = _bars(shap_result, row, values, top)
    ends = base + steps[::-1].cumsum()[::-1]
    positions = np.arange(len(steps))
    ax = axes_for(ax, height=1.6 + 1.3 * INCHES_PER_BAR * len(steps))
    ax.use_sticky_edges = False
    colors = [_RAISES if step > 0 else _LOWERS for step in steps]
    ax.barh(positions, steps, 0.7, ends - steps, color=colors)
    ax.vlines(ends[1:], positions[1:] + 0.35, positions[:-1] - 0.35, color="0.3", linewidth=0.6)
    ax.axvline(base, color="0.6", linestyle=":", zorder=0)
    ax.axvline(ends[0], color="0.3", linestyle="--", linewidth=1, zorder=0)
    ax.set_yticks(positions, labels, parse_math=False)
    digits = _digits_for(np.abs(steps).max(), base)
    right = ax.secondary_yaxis("right")
    right.set_yticks(positions, [f"{step:+,{digits}}".replace("-", "−") for step in steps])
    right.tick_params(length=0)
    ax.set_ylim(len(steps) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)
    write_in_full(ax)
    ax.set_xlabel(quantity, parse_math=False)
    ax.set_title(f"Row {row}: from {base:z,{digits}} to {ends[0]:z,{digits}}".replace("-", "−"))
    return ax


def _one_output(result: ShapleyValues, row: int, output: Any) -> tuple[np.ndarray, float, str]:
    """The row's values and base value for one class or output, and what they add up to."""
    values, base = result.values[row], result.base_values[row]
    names, quantity = result._output_names, result._quantity
    if values.ndim == 2 and names is None:  # pickled by 0.1.0
        names = [str(k) for k in range(values.shape[1])]
    if output is not None:
        k = locate_output(names, output)
    elif result._positive is not None:
        k = result._positive
    else:
        k = 0 if quantity == "prediction" else int(np.argmax(base + values.sum(axis=0)))
    if names is None:
        return values, base, "Prediction"
    (name,) = shorten([names[k]], LONGEST_FEATURE_NAME)
    if quantity == "score" and len(names) == 2:  # only the difference of two scores matters
        return values[:, k] - values[:, 1 - k], base[k] - base[1 - k], f"Log-odds of {name}"
    return values[:, k], base[k], f"{quantity.capitalize()} of {name}"


def _bars(
    result: ShapleyValues, row: int, values: np.ndarray, top: int | None
) -> tuple[list[str], np.ndarray]:
    order = np.argsort(-np.abs(values), kind="stable")
    if result._kinds:
        order = order[np.array(result._kinds)[order] != "ignored"]
    if not len(order):
        return ["No column"], np.zeros(1)
    n_own = len(order) if top is None or len(order) <= top + 1 else top
    labels = shorten((result.feature_names[j] for j in order[:n_own]), _LONGEST_NAME)
    if result._cells is not None:
        cells = (result._texts(j, slice(row, row + 1))[0] for j in order[:n_own])
        shown = shorten(cells, LONGEST_CLASS_NAME)
        labels = [f"{name} = {cell}" for name, cell in zip(labels, shown, strict=True)]
    if n_own == len(order):
        return labels, values[order]
    others = values[order[n_own:]]
    return [*labels, f"{len(others):,} other columns"], np.r_[values[order[:n_own]], others.sum()]


def _digits_for(largest: float, base: float) -> str:
    """One format for all the numbers, with three digits for the largest step."""
    if not (largest and 1e-4 < max(largest, abs(base)) < 1e15):
        return f".{digits_for(base, largest, 3)}g"
    return f".{max(0, 2 - int(np.floor(np.log10(largest))))}f"
