"""Deciding a column's kind and levels from the training data, and adding levels later."""

from typing import Any, NamedTuple

import numpy as np

from .cells import FAMILIES, show
from .columns import Coded, Column, Measured
from .encoding import encode_measures, spread_codes
from .errors import ColumnError
from .levels import LevelLookup, common_family, level_array
from .text import kind_of_text


class Inferred(NamedTuple):
    """A training column as floats, with its entries for the schema."""

    cells: np.ndarray
    kind: str
    levels: np.ndarray | None = None
    unseen_position: float | None = None


def infer(column: Column, marked_as_category: bool) -> Inferred:
    """Read a training column."""
    if isinstance(column, Measured) and not marked_as_category:
        return Inferred(column.floats(), column.kind)
    column = column.coded()
    if column.declared == "ordered":
        return _infer_ordered(column)
    column = column.used()
    kind = "category" if marked_as_category or column.declared else _kind_of(column.values)
    if kind != "category":
        return Inferred(encode_measures(column, kind), kind)
    common_family(column.values)  # a mix would not sort
    levels = level_array(sorted(set(column.values)))
    return Inferred(spread_codes(column, LevelLookup(levels, -1)), kind, levels)


def _kind_of(values: list[Any]) -> str:
    texts = list({value: None for value in values if type(value) is str})
    if texts and len(texts) < len(values):
        # Numbers or dates beside text that spells the same: [1, "2"] is numeric.
        others = {FAMILIES[type(value)] for value in values} - {"text"}
        if others and others == {kind_of_text(texts)}:
            return others.pop()
    # An empty column is a number, since libraries disagree on its dtype.
    family = common_family(values) or "number"
    return kind_of_text(texts) if family == "text" else family


def _declared_order(column: Coded) -> list[Any]:
    return [value for value in dict.fromkeys(column.values) if value is not None]


def _infer_ordered(column: Coded) -> Inferred:
    levels = level_array(_declared_order(column))
    cells = spread_codes(column.used(), LevelLookup(levels, -1))
    present = cells[~np.isnan(cells)]
    mean = float(present.mean(dtype=np.float64)) if len(present) else 0.0
    return Inferred(cells, "ordered", levels, mean)


def extended_levels(column: Coded, kind: str, lookup: LevelLookup) -> np.ndarray | None:
    """Return the known levels followed by the column's new ones; None if it brings none."""
    occurring = column.used().values
    for value in occurring:
        lookup.code(value)  # refuses another family
    common_family(occurring)
    new = sorted({value for value in occurring if value not in lookup.codes})
    if kind == "ordered":
        appended = _levels_above(column, lookup)
        if misplaced := set(new).difference(appended):
            raise ColumnError(
                f"the level {show(min(misplaced))} is new, and the earlier trees fix the order: "
                "it can only grow at its end. Give the column an ordered dtype that lists the "
                "known levels and then the new ones, or declare every level in the first batch."
            )
        new = appended
    return level_array([*lookup.codes, *new]) if new else None


def _levels_above(column: Coded, lookup: LevelLookup) -> list[Any]:
    """Return the levels that the column's dtype places after all the known ones."""
    if column.declared != "ordered":
        return []
    order = _declared_order(column)
    if not lookup.codes:
        return order
    highest = next(reversed(lookup.codes))
    if highest not in order:
        return []
    above = order[order.index(highest) + 1 :]
    return [] if any(value in lookup.codes for value in above) else above
