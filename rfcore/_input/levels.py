"""The levels of a category column: stored as an array, looked up by value."""

import itertools
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from .cells import FAMILIES, FAMILY_WORDS, Instant, Span, show
from .errors import ColumnError
from .spelling import gist, parse_as, parse_interval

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
    """The codes of one column's levels.

    Parameters
    ----------
    levels : ndarray
        The levels, in the order of their codes.
    unseen : float
        The code of any other value.
    exact : bool
        Whether a value of the levels' own family must equal its level, as in a format 1 model.
    """

    def __init__(self, levels: np.ndarray, unseen: float, exact: bool = False) -> None:
        self.codes = dict(zip(level_values(levels), range(len(levels)), strict=True))
        self.family = _ARRAY_FAMILIES.get(levels.dtype.kind, "number") if len(levels) else None
        self.levels, self.unseen, self.exact = levels, unseen, exact
        self._spellings: dict[str, dict[Any, list[str]]] = {}
        self._roundings: dict[type, dict[float, int]] = {}

    def extended(self, levels: np.ndarray) -> "LevelLookup":
        """Return the lookup of levels that start with the known ones, at the cost of the new."""
        n_known = len(self.levels)
        if len(levels) == n_known:
            return self
        if levels.dtype != self.levels.dtype or self.has_variants:
            return LevelLookup(levels, self.unseen, self.exact)
        longer = LevelLookup(levels[n_known:], self.unseen, self.exact)
        if longer.has_variants:  # cached from here on, and quick while only new levels are there
            return LevelLookup(levels, self.unseen, self.exact)
        longer.codes = self.codes | dict(zip(longer.codes, itertools.count(n_known)))
        longer.levels = levels
        return longer

    def find_exactly(self, values: list[Any]) -> list[int] | None:
        """Return the codes of texts or integers that all are levels as they stand; else None."""
        exact_type = {"text": str, "number": int}.get(self.family or "")
        try:
            codes = list(map(self.codes.__getitem__, values))
        except KeyError:
            return None
        return codes if set(map(type, values)) == {exact_type} else None

    def find(self, values: list[Any]) -> list[int]:
        """Return the code of each plain value, or -1 if it is unseen. None of them is missing."""
        is_own_family = all(FAMILIES[each] == self.family for each in set(map(type, values)))
        if is_own_family:
            codes = list(map(self.codes.get, values, itertools.repeat(-1)))
            if -1 not in codes or self.exact or not self.has_variants:
                return codes
        return [self.codes.get(self.respell(value), -1) for value in values]

    def respell(self, value: Any) -> Any:
        """Return the level that a value stands for, or else the value in the levels' family."""
        family = FAMILIES[type(value)]
        if family != self.family:
            return value if self.family is None else self._converted(value, family)
        if value in self.codes or self.exact or not self.has_variants:
            return value
        return self.variant(value)

    @cached_property
    def has_variants(self) -> bool:
        """Whether some level has other forms in its own family: bins and floats do."""
        return bool(self._bins or self._fractions)

    def variant(self, value: Any) -> Any:
        """Return the level of which a value of the same family is another form, or the value."""
        if self.family == "text":
            return self._bins.get(parse_interval(value), value)
        return self._in_other_precision(value)

    def _converted(self, value: Any, family: str) -> Any:
        """A CSV reader makes numbers of text, or text of numbers, by what else the file holds."""
        assert self.family is not None
        parsed = parse_as(value, self.family) if family == "text" else None
        if parsed is not None and parsed == parsed:  # "nan" is no level
            return self.respell(parsed)
        spellings = self.spellings(family) if self.family == "text" else {}
        if len(levels := spellings.get(value, [])) == 1:
            return levels[0]
        if levels or len(spellings) > 1:  # one level such as "0" among words proves nothing
            return show(int(value) if type(value) is float and value.is_integer() else value)
        raise ColumnError(
            f"the levels were {FAMILY_WORDS[self.family]} at fit, such as "
            f"{show(next(iter(self.codes)))}, but it now holds {FAMILY_WORDS[family]}, such as "
            f"{show(value)}. Convert it to {FAMILY_WORDS[self.family]}."
        )

    def _in_other_precision(self, number: float) -> float:
        if abs(number) < EXACT_IN_FLOAT32:
            rounded = float(np.float32(number))
            levels = self._fractions.get(rounded, [])
            for level in levels:
                if abs(level - number) <= _LAST_DIGITS * abs(level):
                    return level
            if len(levels) == 1 and rounded in (number, levels[0]):
                return levels[0]
        return number

    def spellings(self, family: str) -> dict[Any, list[str]]:
        """The text levels that spell each number, or each date."""
        if family not in self._spellings:
            pairs = ((parse_as(level, family), level) for level in self.codes)
            self._spellings[family] = _grouped(pairs)
        return self._spellings[family]

    def roundings(self, dtype: type) -> dict[float, int]:
        """For each integer level that a float dtype cannot hold: what it becomes, and the level."""
        if dtype not in self._roundings:
            numbers = self.spellings("number") if self.family == "text" else self.codes
            long = [n for n in numbers if type(n) is int and EXACT_IN_FLOAT32 < abs(n) < 2**127]
            rounded = np.array(long, np.float64).astype(dtype).tolist()
            self._roundings[dtype] = {r: n for r, n in zip(rounded, long, strict=True) if r != n}
        return self._roundings[dtype]

    @cached_property
    def gists(self) -> dict[Hashable, str]:
        """The text levels by their `gist`. Empty if two share one: then such details count."""
        levels = {gist(level): level for level in self.codes} if self.family == "text" else {}
        return levels if len(levels) == len(self.codes) else {}

    @cached_property
    def _bins(self) -> dict[Hashable, str]:
        """The levels that are intervals, by their ends."""
        if self.family != "text":
            return {}
        pairs = ((parse_interval(level), level) for level in self.codes if level[-1:] in ")]")
        return {ends: levels[0] for ends, levels in _grouped(pairs).items() if len(levels) == 1}

    @cached_property
    def _fractions(self) -> dict[float, list[float]]:
        """Float levels by the float32 that is nearest."""
        if self.levels.dtype.kind != "f":
            return {}
        levels = self.levels[abs(self.levels) < EXACT_IN_FLOAT32]
        return _grouped(zip(levels.astype(np.float32).tolist(), levels.tolist(), strict=True))


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    """The levels of each key but None and NaN."""
    groups: dict[Any, list[Any]] = {}
    for key, level in pairs:
        if key is not None and key == key:
            groups.setdefault(key, []).append(level)
    return groups
