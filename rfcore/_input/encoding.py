"""Turning columns and rows into floats, once the kinds are known."""

import math
from typing import Any, NamedTuple

import numpy as np

from .amounts import BOOLEANS
from .cells import FAMILIES, FAMILY_WORDS, Instant, plain_value, show
from .checks import LEAST_UNSEEN_ROWS, check_unseen, check_zones
from .columns import Coded, Column, Measured
from .errors import ColumnError
from .fields import Field
from .levels import EXACT_IN_FLOAT32, LevelLookup
from .parsing import NOT_NUMBERS, parse_numbers
from .schema import Schema
from .text import is_gap, read_later
from .zones import rezoned

# These cells need no reduction to plain values when they stand in a column of numbers.
_NUMBER_TYPES = frozenset({float, np.float64, np.float32, np.int64, np.int32, bool, np.bool_})


class Encoded(NamedTuple):
    """A column as floats, and what is doubtful about it."""

    cells: np.ndarray
    problem: str | None = None


def encode(column: Column, field: Field) -> Encoded:
    """Read a column as the kind that it had at fit."""
    column = as_fitted(column, field)
    if field.lookup is not None:
        return _encode_levels(column, field, field.lookup)
    if isinstance(column, Measured) and column.kind == field.kind:
        cells, profile = column.floats(), field.profile
        if field.kind != "datetime":
            return Encoded(cells)
        latest = np.fmax.reduce(cells)
        dates = [] if math.isnan(latest) else [Instant.at(latest, column.zone)]
        return Encoded(rezoned(cells, column.zone, profile.zone), check_zones(dates, profile))
    column = column.coded().used()
    dtype = np.float32 if set(map(type, column.values)) == {bool} else np.float64
    if field.kind == "number" and field.profile.notation.decimal != ",":
        numbers, flags = parse_values(column)
        if not flags & NOT_NUMBERS:
            return Encoded(column.spread(numbers, dtype))
    measures: list[Any] = _measures(column.values, field)
    if field.kind != "datetime":
        return Encoded(column.spread(measures, dtype))
    zones, times = np.array([getattr(date, "zone", None) for date in measures]), np.array(measures)
    for zone in set(zones):
        times[zones == zone] = rezoned(times[zones == zone], zone, field.profile.zone)
    dates = [date for date in measures if date == date]
    return Encoded(column.spread(times, dtype), check_zones(dates, field.profile))


def _encode_levels(column: Column, field: Field, lookup: LevelLookup) -> Encoded:
    coded, dtype = column.coded(), np.float32 if len(lookup.codes) <= EXACT_IN_FLOAT32 else float
    if (exact := lookup.find_exactly(coded.values)) is not None:  # nothing to count or to doubt
        return Encoded(coded.spread(exact, dtype))
    coded, narrow = coded.used(), is_narrow(column)
    found = [lookup.find(value, narrow) for value in coded.values]
    codes, dates = [code for code, _ in found], (v for v in coded.values if type(v) is Instant)
    problem = (
        next((problem for _, problem in found if problem), None)
        or check_zones(dates, field.profile)
        or check_unseen(coded.values, codes, coded.counts.tolist(), lookup.values, field.profile)
    )
    return Encoded(coded.spread(np.where(np.less(codes, 0), field.unseen, codes), dtype), problem)


def as_fitted(column: Column, field: Field) -> Column:
    """Periods are their ordinals to a forest that took them for numbers at fit."""
    family = field.kind if field.lookup is None else field.lookup.family
    return column.ordinals if column.ordinals is not None and family == "number" else column


def is_narrow(column: Column) -> bool:
    return isinstance(column, Measured) and column.values.dtype == np.float32


def parse_values(column: Coded) -> tuple[np.ndarray, int]:
    """Return a column's values as floats, and the flags of `parse_numbers`."""
    cells = np.fromiter(column.values, object, len(column.values))
    numbers, flags = parse_numbers(cells[:, None])
    return numbers[:, 0], int(flags[0])


def encode_rows(rows: list[list[Any]], schema: Schema) -> np.ndarray | None:
    """Read a few rows cell by cell, which spares the fixed cost of each column's arrays.

    Returns None if anything may be doubtful, which is left to `encode`.
    """
    fields, cells = schema.fields, []
    may_doubt_unseen = len(rows) >= LEAST_UNSEEN_ROWS
    try:
        for row in rows:
            for cell, field in zip(row, fields, strict=True):
                if field.kind == "number" and type(cell) in _NUMBER_TYPES:
                    cells.append(cell)
                elif type(cell) is str and (lookup := field.lookup) and cell in lookup.codes:
                    cells.append(lookup.codes[cell])
                elif (number := _encode_cell(cell, field, may_doubt_unseen)) is not None:
                    cells.append(number)
                else:
                    return None
    except ColumnError as error:
        raise error.naming(schema.names, len(cells) % len(fields)) from None
    return np.array(cells, dtype=np.float64).reshape(len(rows), -1)


def _encode_cell(cell: Any, field: Field, may_doubt_unseen: bool) -> float | None:
    if field.kind in ("ignored", "text"):  # words are left to the caller
        return 0
    value: Any = plain_value(cell)
    profile = field.profile
    if value is None:
        return math.nan
    if field.lookup is None:
        try:
            measure = _measures([value], field)[0]
        except ColumnError:  # the column's other rows may settle it
            return None
        if type(measure) is not Instant:
            return measure
        is_doubtful = check_zones([measure], profile)
        return None if is_doubtful else rezoned(measure, measure.zone, profile.zone)
    # A cell no longer shows whether its column was of float32.
    if profile.doubted or (type(value) is float and abs(value) >= EXACT_IN_FLOAT32):
        return None
    code, problem = field.lookup.find(value)
    if problem or (code < 0 and may_doubt_unseen and not profile.is_identifier):
        return None
    return field.unseen if code < 0 else code


def _measures(values: list[Any], field: Field) -> list[float]:
    texts = [value for value in values if type(value) is str]
    spelled: dict[str, float] = {}
    if texts and field.kind == "number":
        spelled = {text: BOOLEANS[text] for text in texts if text in BOOLEANS}
    if texts and field.kind != "duration":
        texts = [text for text in texts if text not in spelled]
        spelled |= read_later(texts, field.kind, field.profile.notation).values
    return [spelled[v] if v in spelled else _measure(v, field) for v in values]


def _measure(value: Any, field: Field) -> float:
    family, kind = FAMILIES[type(value)], field.kind
    if family == kind:
        try:
            return value if kind == "datetime" else float(value)
        except OverflowError:
            raise ColumnError("an integer is too large for float64. Rescale the column.") from None
    if family == "text" and is_gap(value):
        return math.nan
    raise ColumnError(
        f"{show(value)} does not belong: the column was read as {FAMILY_WORDS[kind]} at fit. "
        f"Convert it to {FAMILY_WORDS[kind]}, with None for gaps, or fit again with the "
        "column in categorical_features."
    )
