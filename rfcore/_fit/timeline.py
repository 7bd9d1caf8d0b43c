"""Finds the column that orders the rows, and the times from which a forward check starts."""

from dataclasses import dataclass

import numpy as np

from .._grow.training_set import TrainingSet
from .._input import Matrix, Schema
from .._input.errors import column_label, listing
from .._input.matrices import cells_of
from .settings import Settings

_ORIGINS = 0.4, 0.55, 0.7, 0.85  # shares of the rows; each fit costs about its share
_LEAST_ROWS = 10  # to fit on, and to score
COMPARED_ROWS = 5000
_FOLLOWS = 0.3  # a rank correlation with the rows' order that chance does not give
_STRAY = 20  # interquartile ranges past the last quarter: a placeholder, such as 9999-12-31
_ORDERED = "datetime", "number", "duration", "ordered"


@dataclass(frozen=True, eq=False)
class Timeline:
    column: int
    times: np.ndarray  # by row; NaN for a row without a time or without weight
    ends: np.ndarray  # ascending: the last time of each earlier fit, and then of all rows

    @property
    def origins(self) -> np.ndarray:
        return self.ends[:-1]


def find_time_column(settings: Settings, schema: Schema, matrix: Matrix) -> int | None:
    asked = settings.time_feature
    if asked is None or (asked == "auto" and schema.all_numbers):
        return None
    if asked != "auto":
        return _named_column(asked, schema)
    dates = [j for j, kind in enumerate(schema.kinds) if kind == "datetime"]
    if len(dates) < 2:
        return dates[0] if dates else None
    return max(dates, key=lambda j: _claim(cells_of(matrix, j)))


def _claim(times: np.ndarray) -> tuple[float, float]:
    """Among shuffled rows the latest dates win, as an order's do over a birthday."""
    times = times[:: -(-len(times) // COMPARED_ROWS)]
    known = times[np.isfinite(times)]
    if len(known) < 2 or not np.ptp(known):
        return -1, 0
    ranks = np.sort(known).searchsorted(known)
    follows = abs(np.corrcoef(ranks, np.arange(len(known)))[0, 1]) * len(known) / len(times)
    is_mostly_known = 2 * len(known) > len(times)
    return follows if follows > _FOLLOWS else is_mostly_known - 1, float(np.median(known))


def _named_column(asked: str | int, schema: Schema) -> int:
    if isinstance(asked, str):
        if asked not in (schema.names or ()):
            known = f"are {listing(schema.names)}" if schema.names else "have no names"
            raise ValueError(
                f"time_feature is {asked!r}, but the columns of X {known}. Give a column's name or "
                "position."
            )
        asked = (schema.names or ()).index(asked)
    if asked >= schema.n_columns:
        raise ValueError(
            f"time_feature is {asked}, but the columns of X are numbered 0 to "
            f"{schema.n_columns - 1}."
        )
    if (kind := schema.kinds[asked]) not in _ORDERED:
        raise ValueError(
            f"time_feature is {column_label(schema.names, asked)}, which is read as {kind!r} and "
            "so has no order. Make it a date, a number or an ordered category."
        )
    return int(asked)


def timeline_of(settings: Settings, data: TrainingSet, column: int | None) -> Timeline | None:
    """None if the rows allow no check, which is refused if the user named the column."""
    if column is None:
        return None
    times = cells_of(data.matrix, column)
    known = np.isfinite(times) & (data.figure_weights > 0)
    rising = np.sort(times[known])
    if len(rising):
        low, high = rising[[len(rising) // 4, 3 * len(rising) // 4]]
        rising = rising[rising <= high + _STRAY * (high - low)] if low < high else rising
    # An origin is the last row of its time, since rows of one time stay on one side.
    cuts = np.flatnonzero(np.diff(rising)) + 1
    cuts = cuts[(cuts >= _LEAST_ROWS) & (cuts <= len(rising) - _LEAST_ROWS)]
    if not len(cuts):
        if settings.time_feature == "auto":
            return None
        raise ValueError(
            f"time_feature is {column_label(data.schema.names, column)}, but no time in it has "
            f"{_LEAST_ROWS} rows up to it and {_LEAST_ROWS} after it, so no forecast can be "
            "checked. Fit on more rows, or set time_feature=None."
        )
    nearest = np.unique([cuts[np.abs(cuts - share * len(rising)).argmin()] for share in _ORIGINS])
    ends = np.append(rising[nearest - 1], rising[-1])
    return Timeline(column, np.where(known & (times <= ends[-1]), times, np.nan), ends)
