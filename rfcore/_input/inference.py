"""Deciding a column's kind and levels from the training data, and adding levels later."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .cells import FAMILIES, Instant, ZonedInstant, show
from .checks import check_spelling, check_zones, mixed_zones
from .columns import Coded, Column, Measured
from .encoding import as_fitted, encode_measures, float_type, parse_values, spread_codes
from .errors import ColumnError
from .levels import LevelLookup, common_family, level_array, level_values, longer_levels
from .profiles import Profile, unite_profiles
from .schema import Schema
from .text import kind_of_text, spells_numbers


class Inferred(NamedTuple):
    """A training column as floats, with its entries for the schema, and what is doubtful."""

    cells: np.ndarray
    kind: str
    levels: np.ndarray | None = None
    unseen_position: float | None = None
    profile: Profile | None = None
    problem: str | None = None


def infer(column: Column, marked_as_category: bool) -> Inferred:
    """Read a training column."""
    if isinstance(column, Measured) and not marked_as_category:
        return _infer_measures(column, column.kind)
    column = column.coded()
    if column.declared == "ordered":
        ordered = _infer_levels(column.used(), "ordered", _declared_order(column))
        present = ordered.cells[~np.isnan(ordered.cells)]
        mean = float(present.mean(dtype=np.float64)) if len(present) else 0.0
        return ordered._replace(unseen_position=mean)
    column = column.used()
    if not (marked_as_category or column.declared):
        numbers, flags = parse_values(column)
        if not flags and bool not in map(type, column.values):  # the quick way to the same kind
            return Inferred(column.spread(numbers, np.float64), "number")
        if (kind := _kind_of(column.values)) != "category":
            return _infer_measures(column, kind)
    common_family(column.values)  # a mix would not sort
    return _infer_levels(column, "category", sorted(set(column.values)))


def _kind_of(values: list[Any]) -> str:
    texts = list({value: None for value in values if type(value) is str})
    if texts and len(texts) < len(values):
        # Numbers or dates beside text that spells the same: [1, "2"] is numeric.
        others = {FAMILIES[type(value)] for value in values} - {"text"}
        if others == {"number"} and spells_numbers(texts):
            return "number"
        if others and others == {kind_of_text(texts)}:
            return others.pop()
    # An empty column is a number, since libraries disagree on its dtype.
    family = common_family(values) or "number"
    return kind_of_text(texts) if family == "text" else family


def _infer_measures(column: Column, kind: str) -> Inferred:
    cells, dates = encode_measures(column, kind)
    if kind != "datetime":
        return Inferred(cells, kind)
    zoned, problem = _zoning(dates)
    return Inferred(cells, kind, profile=Profile(zoned=zoned), problem=problem)


def _infer_levels(column: Coded, kind: str, values: list[Any]) -> Inferred:
    levels = level_array(values)
    code_of = dict(zip(level_values(levels), range(len(levels)), strict=True))
    codes = list(map(code_of.__getitem__, column.values))
    zoned, problem = _zoning(column.values) if levels.dtype.kind == "M" else (None, None)
    profile = Profile(*_count_novel(column, codes, len(levels)), zoned)
    return Inferred(spread_codes(column, codes, len(levels)), kind, levels, None, profile, problem)


def _zoning(dates: list[Instant]) -> tuple[bool | None, str | None]:
    """Whether the dates have a time zone, and the problem if only some have."""
    types = set(map(type, dates))
    if len(types) == 1:
        return ZonedInstant in types, None
    return None, mixed_zones(dates) if types else None


def _count_novel(column: Coded, codes: list[int], first_new: int) -> tuple[int, int]:
    """The rows that hold a level, and those whose level occurs once or is `first_new` or later."""
    counts = column.counts.tolist()
    rows = dict(zip(codes, counts, strict=True))
    if len(rows) < len(codes):  # some level stands twice among the column's values
        rows = dict(enumerate(np.bincount(codes, counts).astype(int).tolist()))
    return sum(counts), sum(n for code, n in rows.items() if n == 1 or code >= first_new)


def _declared_order(column: Coded) -> list[Any]:
    return [value for value in dict.fromkeys(column.values) if value is not None]


def extend(column: Column, schema: Schema, j: int) -> Inferred:
    """Read further training rows of column `j`. New levels follow the known ones."""
    kind, lookup, profile = schema.kinds[j], schema.lookups[j], schema.profiles.get(j)
    column = as_fitted(column, kind, lookup)
    if lookup is None:
        cells, dates = encode_measures(column, kind)
        if profile is None:
            return Inferred(cells, kind)
        problem = check_zones(dates, profile.zoned)
        profile = unite_profiles([profile, Profile(zoned=_zoning(dates)[0])])
        return Inferred(cells, kind, profile=profile, problem=problem)

    coded = column.coded()
    used = coded.used()
    codes = lookup.find(used.values)
    problem = check_spelling(used.values, codes, lookup, profile, float_type(column))
    levels, n_known = lookup.levels, len(lookup.codes)
    if new := _new_levels(coded, kind, lookup):
        levels = longer_levels(levels, new)
        code_of = dict(zip(new, range(n_known, len(levels)), strict=True))
        pairs = zip(used.values, codes, strict=True)
        codes = [code if code >= 0 else code_of[lookup.respell(value)] for value, code in pairs]
    if profile is not None:
        profile = unite_profiles([profile, Profile(*_count_novel(used, codes, n_known))])
    return Inferred(spread_codes(used, codes, len(levels)), kind, levels, None, profile, problem)


def _new_levels(column: Coded, kind: str, lookup: LevelLookup) -> list[Any]:
    occurring = list(map(lookup.respell, column.used().values))
    common_family(occurring)
    new = sorted({value for value in occurring if value not in lookup.codes})
    if kind != "ordered":
        return new
    appended = _levels_above(column, lookup)
    if misplaced := set(new).difference(appended):
        raise ColumnError(
            f"the level {show(min(misplaced))} is new, and the earlier trees fix the order: "
            "it can only grow at its end. Give the column an ordered dtype that lists the "
            "known levels and then the new ones, or declare every level in the first batch."
        )
    return appended


def _levels_above(column: Coded, lookup: LevelLookup) -> list[Any]:
    """Return the levels that the column's dtype places after all the known ones."""
    if column.declared != "ordered":
        return []
    order = _declared_order(column)
    if not lookup.codes:
        return order
    with suppress(ColumnError):  # levels of another family, none of which occurs
        order = list(dict.fromkeys(map(lookup.respell, order)))
    highest = next(reversed(lookup.codes))
    if highest not in order:
        return []
    above = order[order.index(highest) + 1 :]
    return [] if any(value in lookup.codes for value in above) else above
