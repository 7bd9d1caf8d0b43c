"""Turning columns and rows into floats, once the kinds are known."""

import math
from typing import Any

import numpy as np

from .cells import FAMILIES, FAMILY_WORDS, plain_value, show
from .columns import Coded, Column, Measured
from .errors import ColumnError
from .levels import LevelLookup
from .schema import Schema
from .text import parse_date, parse_number

_TEXT_PARSERS = {"number": parse_number, "datetime": parse_date}
_EXACT_IN_FLOAT32 = 2**24
# These cells need no reduction to plain values when they stand in a column of numbers.
_NUMBER_TYPES = frozenset({float, np.float64, np.float32, np.int64, np.int32, bool, np.bool_})


def encode(column: Column, kind: str, lookup: LevelLookup | None) -> np.ndarray:
    """Read a column as the kind that it had at fit."""
    if isinstance(column, Measured) and column.kind == kind:
        return column.floats()
    column = column.coded().used()
    return encode_measures(column, kind) if lookup is None else spread_codes(column, lookup)


def encode_measures(column: Coded, kind: str) -> np.ndarray:
    """Read a column, whose values are all in use, as numbers, dates or durations."""
    is_boolean = set(map(type, column.values)) == {bool}
    measures = [_measure(value, kind) for value in column.values]
    return column.spread(measures, np.float32 if is_boolean else np.float64)


def spread_codes(column: Coded, lookup: LevelLookup) -> np.ndarray:
    """Read a column, whose values are all in use, as the codes of its levels."""
    dtype = np.float32 if len(lookup.codes) <= _EXACT_IN_FLOAT32 else np.float64
    return column.spread(list(map(lookup.code, column.values)), dtype)


def encode_rows(rows: list[list[Any]], schema: Schema) -> np.ndarray:
    """Read a few rows cell by cell, which spares the fixed cost of each column's arrays."""
    kinds, lookups = schema.kinds, schema.lookups
    cells: list[Any] = []
    try:
        for row in rows:
            for cell, kind, lookup in zip(row, kinds, lookups, strict=True):
                if kind == "number" and type(cell) in _NUMBER_TYPES:
                    cells.append(cell)
                elif type(cell) is str and lookup is not None and lookup.family == "text":
                    cells.append(lookup.codes.get(cell, lookup.unseen))
                elif (value := plain_value(cell)) is None:
                    cells.append(math.nan)
                else:
                    cells.append(_measure(value, kind) if lookup is None else lookup.code(value))
    except ColumnError as error:
        raise error.naming(schema.names, len(cells) % schema.n_columns) from None
    return np.array(cells, dtype=np.float64).reshape(len(rows), -1)


def _measure(value: Any, kind: str) -> float:
    family = FAMILIES[type(value)]
    if family == kind:
        try:
            return float(value)
        except OverflowError:
            raise ColumnError("an integer is too large for float64. Rescale the column.") from None
    if family == "text" and kind in _TEXT_PARSERS:
        parsed = _TEXT_PARSERS[kind](value)
        if parsed is not None:
            return parsed
    raise ColumnError(
        f"{show(value)} does not belong: the column was read as {FAMILY_WORDS[kind]} at fit. "
        f"Convert it to {FAMILY_WORDS[kind]}, with None for gaps, or fit again with the column "
        "in categorical_features."
    )
