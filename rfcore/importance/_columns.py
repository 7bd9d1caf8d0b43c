"""Columns as users know them: by name or position, and in their own values."""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from .._input import Schema

TIME_DTYPES = {"datetime": "M8[us]", "duration": "m8[us]"}


def feature_names(schema: Schema) -> list[str]:
    return list(schema.names or (f"x{j}" for j in range(schema.n_columns)))


class ColumnFinder:
    def __init__(self, schema: Schema) -> None:
        self._position_of = {name: j for j, name in enumerate(feature_names(schema))}

    def locate(self, columns: Any, argument: str) -> list[int]:
        """The positions of one column or of several, each given by name or position."""
        if isinstance(columns, str) or not np.iterable(columns):
            columns = [columns]
        return [self._locate_one(column, argument) for column in columns]

    def _locate_one(self, column: Any, argument: str) -> int:
        known = self._position_of
        if isinstance(column, str) and column in known:
            return known[column]
        is_position = isinstance(column, Integral) and not isinstance(column, bool)
        if is_position and 0 <= column < len(known):
            return int(column)
        raise ValueError(
            f"{argument} holds {column!r}, which is not a column of the forest. Use a name such "
            f"as {next(iter(known))!r}, or a position from 0 to {len(known) - 1}."
        )


def own_values(cells: np.ndarray, kind: str, levels: np.ndarray | None) -> np.ndarray:
    """The levels, dates or numbers that some cells stand for. Codes must be those of levels."""
    if levels is not None:
        return levels[cells.astype(np.intp)]
    return cells.round().astype(TIME_DTYPES[kind]) if kind in TIME_DTYPES else cells


def show_value(value: Any, spread: float = 0) -> str:
    """A level, date, duration or number as short text. A number shows 1% of `spread`."""
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto")).replace("T", " ")
    if isinstance(value, np.timedelta64):
        span = abs(value).astype("m8[us]").item()
        return "-" * int(value < np.timedelta64(0, "us")) + str(span).removesuffix(", 0:00:00")
    if isinstance(value, float | np.floating):
        digits = digits_for(float(value), spread, 5)
        if 1e4 <= abs(float(value)) < 1e15:
            return f"{value:,.{max(digits, len(f'{abs(value):.0f}'))}g}"
        return f"{value:z.{digits}g}"
    return str(value)


def show_values(values: np.ndarray) -> list[str]:
    """As `show_value`, with the digits that tell them apart."""
    numbers = sorted(set(values.tolist())) if values.dtype.kind == "f" else []
    gap = min((high - low for low, high in pairwise(numbers)), default=0)
    return [show_value(each, 10 * gap) for each in values]


def digits_for(value: float, spread: float, least: int) -> int:
    """The significant digits of a value that reach down to the third digit of `spread`."""
    if not (0 < spread < np.inf and 0 < abs(value) < np.inf):
        return least
    return int(np.clip(np.floor(np.log10(abs(value))) - np.floor(np.log10(spread)) + 3, least, 16))


def ignored_columns(schema: Schema) -> list[int]:
    return [j for j, kind in enumerate(schema.kinds) if kind == "ignored"]
