"""The levels of a category column: stored as an array, looked up by value."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np

from .cells import FAMILIES, FAMILY_WORDS, Instant, Span, show
from .errors import ColumnError
from .spelling import GAP_WORDS, folded, meaning, parse_as, plain, tidy
from .zones import rezoned

_ARRAY_FAMILIES = {"O": "text", "M": "datetime", "m": "duration"}
EXACT_IN_FLOAT32 = 2**24  # every integer up to here
_LAST_DIGITS = 1e-14  # the relative error that a float may bring back from a CSV file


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


def longer_levels(levels: np.ndarray, new: list[Any]) -> np.ndarray:
    """Append plain values to a `level_array`."""
    added = level_array(new)
    if added.dtype == levels.dtype:
        return np.concatenate([levels, added])
    return level_array([*level_values(levels), *new])


def level_values(levels: np.ndarray) -> list[Any]:
    """Undo `level_array`."""
    if levels.dtype.kind in "Mm":
        value_type = Instant if levels.dtype.kind == "M" else Span
        return list(map(value_type, levels.view(np.int64).tolist()))
    return levels.tolist()


class LevelLookup:
    """The codes of one column's levels. `zone` is that of levels that are dates."""

    def __init__(self, levels: np.ndarray, zone: str | None = None) -> None:
        self.values = level_values(levels)
        self.codes = dict(zip(self.values, range(len(levels)), strict=True))
        self.family = _ARRAY_FAMILIES.get(levels.dtype.kind, "number") if len(levels) else None
        self.zone = zone
        self._indexes: dict[Any, dict[Any, list[int]]] = {}

    def find_exactly(self, values: list[Any]) -> list[int] | None:
        """Return the codes of texts or integers that all are levels as they stand; else None."""
        exact_type = {"text": str, "number": int}.get(self.family or "")
        try:
            codes = list(map(self.codes.__getitem__, values))
        except KeyError:
            return None
        return codes if set(map(type, values)) == {exact_type} else None

    def find(self, value: Any, narrow: bool = False) -> tuple[float, str | None]:
        """Return a plain value's code, -1 if it is unseen or NaN for a gap, and any doubt of it.

        `narrow` says that floats arrived as float32.
        """
        if type(value) is str and value in self.codes:
            return self.codes[value], None
        codes = self._matches(value, narrow)
        if not codes and type(value) is str:
            if (loose := folded(value)) in GAP_WORDS and loose not in self._index(folded):
                return math.nan, None
            codes = self._index(folded).get(loose) or self._alike(value, False)
        if len(codes) == 1:
            return codes[0], None
        code = self.codes.get(self._converted(value), -1)
        if not codes:
            return code, None
        first, second = (show(self.values[each]) for each in codes[:2])
        return code, (
            f"{show(value)} could be the level {first} or {second}. Pass the column as it was at "
            "fit: text as text, and long integers as integers, with a nullable dtype for gaps."
        )

    def respell(self, value: Any, narrow: bool = False) -> Any:
        """Return the level that a training value is, or else the new level that it makes.

        Text that differs in case or in leading zeros stays apart. None is a gap.
        """
        if len(codes := self._matches(value, narrow)) == 1:
            return self.values[codes[0]]
        if type(value) is str and self.family not in ("text", None) and folded(value) in GAP_WORDS:
            return None
        return self._converted(value)

    def _matches(self, value: Any, narrow: bool) -> list[int]:
        """The levels that the value is, but for the way in which a library held or wrote it."""
        if type(value) is not str or self.family != "text":
            return self._alike(value, narrow)
        if value in self.codes:
            return [self.codes[value]]
        is_bin = value[-1:] in (")", "]")
        return self._index(plain).get(plain(value)) or (self._alike(value, False) if is_bin else [])

    def _alike(self, value: Any, narrow: bool) -> list[int]:
        """The levels with the same `meaning`, as far as the precision of a float can tell."""
        if not self._index(meaning) or (meant := meaning(value)) is None:
            return []
        family, number = cast(tuple[str, Any], meant)
        if family == self.family == "datetime":
            meant = family, rezoned(number, number.zone, self.zone)
        if type(number) is float and abs(number) >= EXACT_IN_FLOAT32:
            return self._index(_as_float32 if narrow else _as_float64).get(number, [])
        if (codes := self._index(meaning).get(meant)) or type(number) is not float:
            return codes or []
        rounded = _as_float32(number)
        near = {i: _as_float64(self.values[i]) for i in self._index(_as_float32).get(rounded, [])}
        close = [i for i, level in near.items() if abs(level - number) <= _LAST_DIGITS * abs(level)]
        is_rounding = len(near) == 1 and rounded in (number, *near.values())
        return close[:1] or (list(near) if is_rounding else [])

    def _converted(self, value: Any) -> Any:
        """A CSV reader makes numbers of text, or text of numbers, by what else the file holds."""
        family = FAMILIES[type(value)]
        if family == "text" and self.family in ("number", "datetime"):
            parsed = parse_as(value, self.family)
            if parsed is not None and parsed == parsed:
                value, family = parsed, self.family
        if self.family is None or self.family == family:
            if family == "datetime":
                return Instant(rezoned(value, value.zone, self.zone))
            return tidy(value) if family == "text" else value
        if self._families[family] > 1 or self._alike(value, False):  # a lone "0" proves nothing
            return show(int(value) if type(value) is float and value.is_integer() else value)
        raise ColumnError(
            f"the levels were {FAMILY_WORDS[self.family]} at fit, such as {show(self.values[0])}, "
            f"but it now holds {FAMILY_WORDS[family]}, such as {show(value)}. Convert it to "
            f"{FAMILY_WORDS[self.family]}."
        )

    @cached_property
    def _families(self) -> Counter[str]:
        """How many numbers, dates and bins the levels spell."""
        return Counter(family for family, _ in self._index(meaning))

    def _index(self, form: Callable[[Any], Any]) -> dict[Any, list[int]]:
        """The codes by one form of their levels, made on first use."""
        if form not in self._indexes:
            index: dict[Any, list[int]] = {}
            if self.family == "text" or form not in (plain, folded):
                for code, key in enumerate(map(form, self.values)):
                    if key is not None:
                        index.setdefault(key, []).append(code)
            self._indexes[form] = index
        return self._indexes[form]


def _as_float64(level: Any) -> Any:
    number: Any = parse_as(level, "number") if type(level) is str else level
    is_number = type(number) in (int, float) and (type(number) is float or abs(number) < 2**1023)
    return float(number) if is_number else None


def _as_float32(level: Any) -> float | None:
    number = _as_float64(level)
    return number if number is None or abs(number) > 2**127 else float(np.float32(number))
