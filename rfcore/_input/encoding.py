"""Turning columns and rows into floats, once the kinds are known."""

import math
from typing import Any, NamedTuple

import numpy as np

from .cells import FAMILIES, FAMILY_WORDS, Instant, ZonedInstant, plain_value, show
from .checks import check_spelling, check_unseen, check_zones
from .columns import Coded, Column, Measured
from .dates import parse_date
from .errors import ColumnError
from .levels import EXACT_IN_FLOAT32, LevelLookup
from .parsing import NOT_NUMBERS, parse_numbers
from .profiles import Profile
from .schema import Schema
from .text import BOOLEANS, parse_number

# These cells need no reduction to plain values when they stand in a column of numbers.
_NUMBER_TYPES = frozenset({float, np.float64, np.float32, np.int64, np.int32, bool, np.bool_})


class Encoded(NamedTuple):
    """A column as floats, and what is doubtful about it."""

    cells: np.ndarray
    problem: str | None = None


def encode(column: Column, schema: Schema, j: int) -> Encoded:
    """Read a column as the kind that column `j` had at fit."""
    kind, lookup, profile = schema.kinds[j], schema.lookups[j], schema.profiles.get(j)
    column = as_fitted(column, kind, lookup)
    if lookup is None:
        cells, dates = encode_measures(column, kind)
        return Encoded(cells, check_zones(dates, profile.zoned) if profile else None)
    coded = column.coded()
    if (codes := lookup.find_exactly(coded.values)) is not None:  # nothing to count or to doubt
        return Encoded(spread_codes(coded, codes, len(lookup.codes)))
    coded = coded.used()
    codes = lookup.find(coded.values)
    problem = check_spelling(coded.values, codes, lookup, profile, float_type(column))
    if problem is None and -1 in codes:
        problem = check_unseen(coded.values, codes, coded.counts.tolist(), lookup, profile)
    return Encoded(spread_codes(coded, codes, len(lookup.codes), lookup.unseen), problem)


def as_fitted(column: Column, kind: str, lookup: LevelLookup | None) -> Column:
    """Periods are their ordinals to a forest that took them for numbers at fit."""
    family = kind if lookup is None else lookup.family
    return column.ordinals if column.ordinals is not None and family == "number" else column


def float_type(column: Column) -> type:
    """Return the precision in which the column's floats, if it has any, arrived."""
    is_narrow = isinstance(column, Measured) and column.values.dtype == np.float32
    return np.float32 if is_narrow else np.float64


def encode_measures(column: Column, kind: str) -> tuple[np.ndarray, list[Instant]]:
    """Read a column as numbers, dates or durations.

    Also returns enough of its dates to show whether they have a time zone.
    """
    if isinstance(column, Measured) and column.kind == kind:
        cells = column.floats()
        if kind != "datetime" or math.isnan(date := np.fmax.reduce(cells)):
            return cells, []
        return cells, [ZonedInstant(date) if column.zoned else Instant(date)]
    column = column.coded().used()
    is_boolean = set(map(type, column.values)) == {bool}
    dtype = np.float32 if is_boolean else np.float64
    if kind == "number":
        numbers, flags = parse_values(column)
        if not flags & NOT_NUMBERS:
            return column.spread(numbers, dtype), []
    measures: list[Any] = [_measure(value, kind) for value in column.values]
    return column.spread(measures, dtype), measures if kind == "datetime" else []


def parse_values(column: Coded) -> tuple[np.ndarray, int]:
    """Return a column's values as floats, and the flags of `parse_numbers`."""
    cells = np.fromiter(column.values, object, len(column.values))
    numbers, flags = parse_numbers(cells[:, None])
    return numbers[:, 0], int(flags[0])


def spread_codes(column: Coded, codes: list[int], n_levels: int, unseen: float = -1) -> np.ndarray:
    """Give each row the code of its value, with `unseen` in place of -1."""
    per_value = codes if unseen == -1 else np.where(np.less(codes, 0), unseen, codes)
    return column.spread(per_value, np.float32 if n_levels <= EXACT_IN_FLOAT32 else np.float64)


def encode_rows(rows: list[list[Any]], schema: Schema) -> np.ndarray | None:
    """Read a few rows cell by cell, which spares the fixed cost of each column's arrays.

    Returns None if anything may be doubtful, which is left to `encode`.
    """
    kinds, lookups = schema.kinds, schema.lookups
    cells: list[Any] = []
    to_check = set()
    try:
        for row in rows:
            for cell, kind, lookup in zip(row, kinds, lookups, strict=True):
                if kind == "number" and type(cell) in _NUMBER_TYPES:
                    cells.append(cell)
                elif type(cell) is str and lookup and (code := lookup.codes.get(cell)) is not None:
                    cells.append(code)
                elif (value := plain_value(cell)) is None:
                    cells.append(math.nan)
                elif kind == "number":
                    cells.append(_measure(value, kind))
                else:
                    j = len(cells) % len(kinds)
                    number, is_ordinary = _encode_cell(value, kind, lookup, schema.profiles.get(j))
                    cells.append(number)
                    if not is_ordinary:
                        to_check.add(j)
    except ColumnError as error:
        raise error.naming(schema.names, len(cells) % len(kinds)) from None
    if to_check and any(_is_doubtful([row[j] for row in rows], schema, j) for j in to_check):
        return None
    return np.array(cells, dtype=np.float64).reshape(len(rows), -1)


def _encode_cell(
    value: Any, kind: str, lookup: LevelLookup | None, profile: Profile | None
) -> tuple[float, bool]:
    """Return the float of a plain value, and whether no check could doubt it."""
    if lookup is None:
        measure = _measure(value, kind)
        return measure, profile is None or profile.zoned in (None, type(measure) is ZonedInstant)
    is_small = type(value) is float and abs(value) < EXACT_IN_FLOAT32
    if FAMILIES[type(value)] == lookup.family and (is_small or type(value) in (str, int, bool)):
        if value in lookup.codes:
            return lookup.codes[value], True
        if profile is not None and profile.is_identifier and not lookup.has_variants:
            return lookup.unseen, True
    return lookup.codes.get(lookup.respell(value), lookup.unseen), False


def _is_doubtful(cells: list[Any], schema: Schema, j: int) -> bool:
    if (lookup := schema.lookups[j]) is None:
        return True
    values = [value for value in map(plain_value, cells) if value is not None]
    codes, profile = lookup.find(values), schema.profiles.get(j)
    return bool(
        # A cell no longer shows the precision of its column, so both are tried.
        check_spelling(values, codes, lookup, profile, np.float64)
        or (float in map(type, values) and check_spelling(values, codes, lookup, None, np.float32))
        or (len(values) > 1 and check_unseen(values, codes, [1] * len(values), lookup, profile))
    )


def _measure(value: Any, kind: str) -> float:
    family = FAMILIES[type(value)]
    if family == kind:
        try:
            return value if kind == "datetime" else float(value)
        except OverflowError:
            raise ColumnError("an integer is too large for float64. Rescale the column.") from None
    parsed: float | None = None
    if family == "text" and kind == "number":
        parsed = BOOLEANS[value] if value in BOOLEANS else parse_number(value)
    elif family == "text" and kind == "datetime":
        parsed = parse_date(value)
    if parsed is None:
        raise ColumnError(
            f"{show(value)} does not belong: the column was read as {FAMILY_WORDS[kind]} at fit. "
            f"Convert it to {FAMILY_WORDS[kind]}, with None for gaps, or fit again with the "
            "column in categorical_features."
        )
    return parsed
