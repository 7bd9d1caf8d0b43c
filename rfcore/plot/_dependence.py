"""The plot of partial dependence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._input.schema import KINDS_WITH_LEVELS
from ..importance import PartialDependence
from ..importance._columns import show_values
from ._drawing import (
    INCHES_PER_BAR,
    LONGEST_CLASS_NAME,
    LONGEST_FEATURE_NAME,
    add_legend,
    axes_for,
    locate_output,
    shorten,
    write_in_full,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 5
_LONGEST_LEVEL = 26
_MOST_LEVEL_TICKS = 30
_MOST_NUMBER_TICKS = 7
# Matplotlib's axes end at the years 1 and 9999, margins included, and overflow on huge numbers.
_EARLIEST, _LATEST, _LARGEST = np.datetime64("1000"), np.datetime64("9000"), 1e150
_TIME_UNITS: dict[str, Any] = {"days": "D", "hours": "h", "minutes": "m", "seconds": "s"}


def partial_dependence(
    result: PartialDependence, ax: Axes | None = None, *, output: Any = None
) -> Axes:
    """Draw the mean prediction: a line over numbers, dots over levels, or a map of two columns.

    Parameters
    ----------
    result : result of `rfcore.importance.partial_dependence`
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.
    output : label or str, optional
        The class, or an output's name such as "y1". By default the positive one of two classes.
        Otherwise those that vary most: five for one column, and one for two.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, PartialDependence):
        raise TypeError(
            "result must come from rfcore.importance.partial_dependence, but is a "
            f"{type(result).__name__}."
        )
    names, n_columns = result.output_names, len(result.grid)
    average = result.average[..., None] if names is None else result.average
    if output is not None:
        shown = [locate_output(names, output)]
    elif result._positive is not None:
        shown = [result._positive]
    else:
        ranges = np.ptp(average.reshape(-1, average.shape[-1]), axis=0)
        shown = sorted(np.argsort(-ranges, kind="stable")[: _MOST_LINES if n_columns == 1 else 1])
    labels = shorten((names[k] for k in shown), LONGEST_CLASS_NAME) if names else []
    measure = f"Mean {result._quantity}" + (f" of {labels[0]}" if len(labels) == 1 else "")
    if n_columns == 2:
        return _draw_map(axes_for(ax, height=5.6), result, average[..., shown[0]], measure)
    grid, (column,) = result.grid[0], shorten(result.feature_names, LONGEST_FEATURE_NAME)
    if result._kinds[0] == "category" and len(shown) == 1:  # the levels have no order of their own
        order = np.argsort(-average[:, shown[0]], kind="stable")
        grid, average = grid[order], average[order]
    if result._kinds[0] in KINDS_WITH_LEVELS:
        ax = axes_for(ax, height=max(2.4, 1.3 + INCHES_PER_BAR * min(len(grid), _MOST_LEVEL_TICKS)))
        lines = _draw_levels(ax, grid, average[:, shown], column, measure)
    else:
        ax = axes_for(ax)
        lines = _draw_lines(ax, grid, average[:, shown], column, measure)
    write_in_full(ax)
    if len(labels) > 1:
        assert names is not None
        title = f"{len(labels)} of {len(names):,}" if len(labels) < len(names) else None
        add_legend(ax, lines, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _draw_lines(ax: Axes, grid: np.ndarray, means: np.ndarray, column: str, measure: str) -> list:
    from matplotlib import dates

    if grid.dtype.kind == "m":
        longest = np.abs(grid).max()
        fitting = (name for name, unit in _TIME_UNITS.items() if longest >= np.timedelta64(2, unit))
        name = next(fitting, "seconds")
        grid, column = grid / np.timedelta64(1, _TIME_UNITS[name]), f"{column} ({name})"
    is_date = grid.dtype.kind == "M"
    fits = (grid > _EARLIEST) & (grid < _LATEST) if is_date else np.abs(grid) < _LARGEST
    lines = ax.plot(grid if fits.all() else np.arange(len(grid)), means, marker="o", markersize=3)
    if not fits.all():  # as with 9999-12-31 for "never"
        ax.set_xticks(*_ticks(grid, False), rotation=90)
    elif is_date:
        locator = dates.AutoDateLocator(minticks=3, maxticks=_MOST_NUMBER_TICKS)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    else:
        ax.locator_params(axis="x", nbins=5, integer=bool((grid == grid.round()).all()))
    ax.set_xlabel(column, parse_math=False)
    ax.set_ylabel(measure, parse_math=False)
    return lines


def _draw_levels(ax: Axes, grid: np.ndarray, means: np.ndarray, column: str, measure: str) -> list:
    lines = ax.plot(means, np.arange(len(grid)), marker="o", markersize=5, linestyle="none")
    ax.set_yticks(*_ticks(grid, True), parse_math=False)
    ax.set_ylim(len(grid) - 0.4, -0.6)
    ax.grid(axis="y", color="0.9")
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(measure, parse_math=False)
    ax.set_ylabel(column, parse_math=False)
    return lines


def _draw_map(ax: Axes, result: PartialDependence, means: np.ndarray, measure: str) -> Axes:
    """Cells of one size, since the grid's values are spread evenly through the rows."""
    image = ax.imshow(means.T, origin="lower", aspect="auto", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label(measure, parse_math=False)
    write_in_full(bar.ax)
    columns = shorten(result.feature_names, LONGEST_FEATURE_NAME)
    for k, axis in enumerate((ax.xaxis, ax.yaxis)):
        axis.set_ticks(
            *_ticks(result.grid[k], result._kinds[k] in KINDS_WITH_LEVELS), parse_math=False
        )
        axis.set_label_text(columns[k], parse_math=False)
    labels = [label.get_text() for label in ax.get_xticklabels()]
    if len(labels) * max(map(len, labels)) > 36:
        ax.tick_params(axis="x", labelrotation=90)
    ax.grid(False)
    return ax


def _ticks(grid: np.ndarray, are_levels: bool) -> tuple[np.ndarray, list[str]]:
    most = _MOST_LEVEL_TICKS if are_levels else _MOST_NUMBER_TICKS
    places = np.arange(0, len(grid), -(-len(grid) // most))
    return places, shorten(show_values(grid[places]), _LONGEST_LEVEL)
