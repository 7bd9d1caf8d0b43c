"""The levels of a category column: stored as an array, looked up by value."""

from typing import Any

import numpy as np

from .cells import FAMILIES, FAMILY_WORDS, Instant, Span, show
from .errors import ColumnError

_ARRAY_FAMILIES = {"O": "text", "M": "datetime", "m": "duration"}


def common_family(values: list[Any]) -> str | None:
    """Return the one family of some plain values; None if there are no values."""
    families = sorted({FAMILIES[value_type] for value_type in set(map(type, values))})
    if len(families) > 1:
        first, second = (_family_with_example(family, values) for family in families[:2])
        raise ColumnError(f"there is a mix of {first} and {second}. Convert them to one type.")
    return families[0] if families else None


def _family_with_example(family: str, values: list[Any]) -> str:
    example = min(value for value in values if FAMILIES[type(value)] == family)
    return f"{FAMILY_WORDS[family]} ({show(example)})"


def level_array(values: list[Any]) -> np.ndarray:
    """Store distinct plain values. The dtype follows the values, not the table's own dtype."""
    family = common_family(values)
    if family in (None, "text"):
        return np.array(values, dtype=object)
    if family == "number":
        return _number_array(values)
    if max(map(abs, values)) >= 2**63:
        raise ColumnError("a level is too far from 1970 to store. Convert the column to text.")
    return np.array(values).astype(np.int64).view("M8[us]" if family == "datetime" else "m8[us]")


def _number_array(numbers: list[Any]) -> np.ndarray:
    if all(type(number) is bool for number in numbers):
        return np.array(numbers, dtype=bool)
    low, high = min(numbers), max(numbers)
    # pandas holds integers with gaps as floats and Polars does not; both give integer levels.
    if all(number % 1 == 0 for number in numbers):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return np.array([int(number) for number in numbers], dtype=dtype)
    for number in numbers:
        if type(number) is int and (number.bit_length() > 1023 or float(number) != number):
            raise ColumnError(
                f"the level {number} is too long to store exactly. Convert the column to text."
            )
    return np.array(numbers, dtype=np.float64)


def level_values(levels: np.ndarray) -> list[Any]:
    """Undo `level_array`."""
    if levels.dtype.kind in "Mm":
        value_type = Instant if levels.dtype.kind == "M" else Span
        return list(map(value_type, levels.view(np.int64).tolist()))
    return levels.tolist()


class LevelLookup:
    """The codes of one column's levels.

    Parameters
    ----------
    levels : ndarray
        The levels, in the order of their codes.
    unseen : float
        The code of any other value.
    """

    def __init__(self, levels: np.ndarray, unseen: float) -> None:
        self.codes = dict(zip(level_values(levels), range(len(levels)), strict=True))
        self.family = _ARRAY_FAMILIES.get(levels.dtype.kind, "number") if len(levels) else None
        self.unseen = unseen

    def code(self, value: Any) -> float:
        """Return the code of a plain value that is not missing."""
        family = FAMILIES[type(value)]
        if family != self.family and self.family is not None:
            raise ColumnError(
                f"the levels were {FAMILY_WORDS[self.family]} at fit, such as "
                f"{show(next(iter(self.codes)))}, but it now holds {FAMILY_WORDS[family]}, such as "
                f"{show(value)}. Convert it to {FAMILY_WORDS[self.family]}."
            )
        return self.codes.get(value, self.unseen)
