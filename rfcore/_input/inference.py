"""Deciding a column's kind from the training data."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from .amounts import BOOLEANS
from .cells import FAMILIES, Instant
from .columns import Coded, Column, Measured
from .encoding import parse_values
from .fields import NUMBER, TEXT, Field, Notation, Profile
from .gathering import gather_levels
from .levels import common_family
from .tables import Table
from .text import Reading, is_gap, read_first, read_later
from .words import is_free_text, with_vocabulary
from .zones import zone_that_fits

# What the index of a pandas or Dask frame is called, when another reader finds it.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_UNNAMED = re.compile(r"|Unnamed: 0(?:\.\d+)*|_duplicated_\d+")
_RESET_INDEX = ("index", "level_0")
_LEAST_NUMBERED_ROWS = 20  # fewer whole numbers may all differ by chance


def saved_indexes(table: Table, names: tuple[str, ...] | None) -> set[int]:
    """The columns that only number the rows, an order which often gives the target away."""
    named = {*_RESET_INDEX, *table.index_columns()}
    return {
        j
        for j, name in enumerate(names or ())
        if (name in named or _SAVED_INDEX.fullmatch(name) or _UNNAMED.fullmatch(name))
        and _numbers_rows(table.column(j), name, is_named=name in named)
    }


def _numbers_rows(column: Column, name: str, is_named: bool) -> bool:
    if not isinstance(column, Measured) or column.kind != "number":
        return False
    cells = column.floats()
    if not (cells == cells.round()).all():
        return False
    if _SAVED_INDEX.fullmatch(name):
        return True
    n_distinct = len(np.unique(cells))
    if n_distinct < _LEAST_NUMBERED_ROWS:
        return not is_named and n_distinct == len(cells)
    # Frames that were concatenated or resampled repeat their numbers.
    counts_up = np.isin(np.diff(cells), (0, 1)).mean() > 0.9
    return bool(counts_up) or n_distinct >= len(cells) * (1 if is_named else 0.2)


def infer(
    column: Column,
    marked_as_category: bool,
    marked_as_text: bool = False,
    counted: np.ndarray | None = None,
) -> tuple[Field, Column]:
    """Describe a training column. It comes back too, with any text that was parsed on the way."""
    if marked_as_text:
        return with_vocabulary(TEXT, column := column.coded()), column
    if isinstance(column, Measured) and not marked_as_category:
        return Field(column.kind, profile=Profile(zone=column.zone)), column
    coded = column.coded()
    used = coded.used()
    if not (marked_as_category or coded.declared):
        numbers, flags = parse_values(used)
        if not flags and bool not in map(type, used.values):  # the quick way to the same kind
            return NUMBER, Measured(used.spread(numbers, np.float64))
        notation = Notation()
        if reading := _read_texts(used.values):
            values = [reading.values[v] if type(v) is str else v for v in used.values]
            used = replace(used, values=[v if v == v else None for v in values]).used()
            notation = reading.notation
        # An empty column is a number, since libraries disagree on its dtype.
        if (kind := common_family(used.values) or "number") != "text":
            return Field(kind, profile=_zoned(used)._replace(notation=notation)), used
        if (
            is_free_text(once := used.counting(counted))
            and (field := with_vocabulary(TEXT, once)).parts
        ):
            return field, used
    kind = "ordered" if coded.declared == "ordered" else "ignored"  # until its levels show more
    return gather_levels(coded.counting(counted), Field(kind, profile=_zoned(used))), coded


def likeness(column: Column) -> tuple[Any, ...] | None:
    """Category columns that agree in this get the same field, as the items of a survey do."""
    if not isinstance(column, Coded) or column.declared != "category" or column.weights is not None:
        return None
    counts = column.counts.tolist()
    if min(counts, default=0) < 2 or set(map(type, column.values)) not in ({str}, {int}):
        return None
    return sum(counts), *column.values


def with_notation(field: Field, column: Coded) -> Field:
    """The field with what a further batch settles of its notation."""
    texts = [each for each in column.used().values if type(each) is str and each not in BOOLEANS]
    notation = read_later(texts, field.kind, field.profile.notation).notation
    if not texts or notation == field.profile.notation:
        return field
    return replace(field, profile=field.profile._replace(notation=notation))


def _read_texts(values: list[Any]) -> Reading | None:
    """Text may stand beside the numbers or dates that it spells, as in [1, "2", "?"]."""
    texts = list({value: None for value in values if type(value) is str})
    others = {FAMILIES[value_type] for value_type in set(map(type, values))} - {"text"}
    if not texts:
        return None
    if others and all(map(is_gap, texts)):
        return Reading(min(others), Notation(), dict.fromkeys(texts, np.nan))
    if others == {"number"} and all(map(str.isdigit, texts)) and "0" not in {t[0] for t in texts}:
        return read_later(texts, "number", Notation())  # however long they are
    reading = read_first(texts)
    return reading if reading and others <= {reading.kind} else None


def _zoned(column: Coded) -> Profile:
    """The profile with the one zone of the column's dates, if they have any."""
    dates: list[Any] = [each for each in column.values if type(each) is Instant and each.zone]
    zones = [date.zone for date in dates]
    if len(set(zones)) < 2:
        return Profile(zone=zones[0] if zones else None)
    zone = zone_that_fits(dates, zones)
    return Profile(zone=zone) if zone else Profile(zone="UTC", doubted="bare")
