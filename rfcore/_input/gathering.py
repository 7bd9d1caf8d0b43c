"""Gathers a column's levels from training rows: those of a first fit, or of a further batch."""

import graphlib
import itertools
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from .cells import show
from .columns import Coded
from .errors import ColumnError
from .fields import Field
from .levels import LevelLookup, common_family, level_array, longer_levels
from .spelling import plain, tidy

_LEAST_ONE_OFFS = 20  # in a smaller table, any column can look like an identifier
_LEAST_TELLING_ROWS, _LEAST_TELLING_SHARE = 5, 0.05


def gather_levels(column: Coded, field: Field, narrow: bool = False) -> Field:
    """Return the field with the column's new levels after its own. `narrow` is for float32.

    Where most rows have a value of their own, such values are never kept: they teach nothing, and
    may be names or addresses. An "ignored" field stays so unless something else is left.
    """
    known = np.empty(0, object) if field.levels is None else field.levels
    lookup, used = field.lookup or LevelLookup(known, field.profile.zone), column.used()
    declared = _declared_levels(column, lookup) if field.kind == "ordered" else {}
    level_of = spell_levels(used.values, lookup, narrow) | declared
    rows: Counter[Any] = Counter()
    for value, count in zip(used.values, used.counts.tolist(), strict=True):
        rows[level_of[value]] += count
    del rows[None]
    common_family(list(rows))  # a mix would not sort
    new = {level for level in rows if level not in lookup.codes}
    n_rows, n_one_offs = rows.total(), sum(rows[level] == 1 for level in new)
    is_first = not lookup.codes
    profile = field.profile._replace(
        n_rows=field.profile.n_rows + n_rows,
        n_one_offs=field.profile.n_one_offs + n_one_offs,
        n_novel=field.profile.n_novel
        + sum(n for level, n in rows.items() if n == 1 or (level in new and not is_first)),
    )
    is_mostly_distinct = 2 * n_one_offs > n_rows or 2 * profile.n_one_offs > profile.n_rows
    if field.kind == "ordered":
        added = _appended(_order(column, declared), lookup, new)
    elif profile.n_one_offs >= _LEAST_ONE_OFFS and is_mostly_distinct:
        added = sorted(level for level in new if rows[level] > 1)
        repeats = [column.n_rows - n_rows, *map(rows.__getitem__, added)]
        if field.kind == "ignored" and (not n_rows or _are_slips(repeats, column.n_rows)):
            return Field("ignored", profile=profile)
    else:
        added = sorted(new)
    levels = longer_levels(known, added) if added else known
    if new and not len(levels):  # an export takes its input's type from the levels
        levels = level_array([min(new)])[:0].copy()
    spellings = {v for v, level in level_of.items() if type(v) is type(level) is str and v != level}
    profile = profile._replace(spellings=tuple(sorted(spellings.union(profile.spellings))))
    if field.kind != "ordered":
        return Field("category", levels, profile=profile)
    if field.levels is not None:
        return Field("ordered", levels, field.unseen, profile)
    mean = sum(place * rows[level] for place, level in enumerate(added)) / max(1, n_rows)
    return Field("ordered", levels, float(np.float32(mean)), profile)


def _are_slips(repeats: list[int], n_rows: int) -> bool:
    """Whether an identifier has too few gaps and repeated values to learn from."""
    least = max(_LEAST_TELLING_ROWS, _LEAST_TELLING_SHARE * n_rows)
    return max(repeats) < _LEAST_TELLING_ROWS and sum(repeats) < least


def spell_levels(values: Iterable[Any], lookup: LevelLookup, narrow: bool = False) -> dict:
    """Each value's level: a known one, or one spelling for all new texts of one plain form."""
    are_all_new = not lookup.codes  # as at a first fit, where a text has nothing to match
    level_of = {
        value: tidy(value) if are_all_new and type(value) is str else lookup.respell(value, narrow)
        for value in values
    }
    texts = [level for level in level_of.values() if type(level) is str]
    if not all(map(str.isascii, texts)):
        new = sorted((text for text in texts if text not in lookup.codes), reverse=True)
        first_of = {plain(text): text for text in new}
        chosen = {text: first_of[plain(text)] for text in new}
        return {value: chosen.get(level, level) for value, level in level_of.items()}
    return level_of


def _declared_levels(column: Coded, lookup: LevelLookup) -> dict[Any, Any]:
    """`spell_levels` of all that an ordered dtype lists, unless that is of another family."""
    with suppress(ColumnError):
        if column.declared == "ordered":
            return spell_levels((each for each in column.values if each is not None), lookup)
    return {}


def _appended(order: list[Any], lookup: LevelLookup, new: set[Any]) -> list[Any]:
    """The levels that an order places after all the known ones, among them the `new`."""
    above = order
    if lookup.values:
        above = order[order.index(lookup.values[-1]) + 1 :] if lookup.values[-1] in order else []
    if any(level in lookup.codes for level in above):
        above = []
    if misplaced := new.difference(above):
        raise ColumnError(
            f"the level {show(min(misplaced))} is new, and the earlier trees fix the order: "
            "it can only grow at its end. Give the column an ordered dtype that lists the "
            "known levels and then the new ones, or declare every level in the first batch."
        )
    return above


def _order(column: Coded, level_of: dict[Any, Any]) -> list[Any]:
    """The one order that agrees with those of all the column's chunks."""
    orders = [list(dict.fromkeys(map(level_of.get, order))) for order in column.orders()]
    steps = dict.fromkeys(step for order in orders for step in itertools.pairwise(order))
    sorter = graphlib.TopologicalSorter({level: () for order in orders for level in order})
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        order = list(sorter.static_order())
        unclear = next((step for step in itertools.pairwise(order) if step not in steps), None)
    except graphlib.CycleError as error:
        unclear = error.args[1]
    if unclear:
        raise ColumnError(
            f"the chunks or partitions do not settle the order of {show(unclear[0])} and "
            f"{show(unclear[1])}. Give the column one ordered dtype that lists every level."
        )
    return [level for level in order if level is not None]
