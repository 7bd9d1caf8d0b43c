"""One schema for forests that were fitted apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .checks import check_case
from .errors import ColumnError, Doubt, column_label, listing, warn_of
from .fields import NUMBER, Field, Notation, Profile
from .gathering import spell_levels
from .levels import LevelLookup, common_family, level_array, level_values
from .schema import Schema

_EMPTY_HINT = " A column that holds only gaps is read as 'number'."


def unite_schemas(schemas: Sequence[Schema]) -> tuple[Schema, list[dict[int, np.ndarray]]]:
    """Unite the levels of schemas that have the same columns.

    Parameters
    ----------
    schemas : sequence of Schema
        At least one. Names, kinds and the levels of ordered columns must agree, except that a
        column which only some ignore has the kind of the others.

    Returns
    -------
    schema : Schema
        Its unordered levels are sorted. An unseen ordered level goes to the mean of the places
        that the schemas give it. It has the derived columns of all.
    maps : list of dict
        For each schema and the position of each "category" column, an int32 array that holds the
        united code at the index of the old one.
    """
    if not schemas:
        raise ValueError("There is nothing to unite: pass at least one forest.")
    first = schemas[0]
    for other in schemas[1:]:
        _check_same_columns(first, other)
    fields: dict[int, Field] = {}
    maps: list[dict[int, np.ndarray]] = [{} for _ in schemas]
    doubts = []
    for j, own in enumerate(zip(*(schema.fields for schema in schemas), strict=True)):
        if any(each is not NUMBER for each in own):
            label = column_label(first.names, j)
            fields[j], codes = _unite_fields(own, label)
            for code_map, own_codes in zip(maps, codes, strict=False):
                code_map[j] = own_codes
            if fields[j].kind == "category" and not any(check_case(each.levels) for each in own):
                doubts += [Doubt(label, p) for p in [check_case(fields[j].levels)] if p]
    warn_of(doubts)
    labels = first.labels if len({schema.labels for schema in schemas}) == 1 else None
    by_position = any(schema.by_position for schema in schemas)
    return replace(first.with_fields(fields), labels=labels, by_position=by_position), maps


def _unite_fields(fields: Sequence[Field], label: str) -> tuple[Field, list[np.ndarray]]:
    """The field of all, and for a category each one's new codes."""
    used = [each for each in fields if each.kind != "ignored"] or list(fields)
    kind, *others = dict.fromkeys(each.kind for each in used)
    if others:
        argument = "text_features" if "text" in (kind, *others) else "categorical_features"
        raise ValueError(
            f"One forest read {label} as {kind!r} and another as {others[0]!r}. Give it one dtype "
            f"everywhere, or name it in {argument}."
            + (_EMPTY_HINT if "number" in (kind, others[0]) else "")
        )
    parts = tuple(dict.fromkeys(part for each in used for part in each.parts))
    profile = _unite_profiles([each.profile for each in used], label)
    united = replace(used[0], profile=profile, parts=parts)
    if united.levels is None:
        return united, []
    try:
        own_levels = _spelled_alike([each.levels for each in fields])
        levels = level_array(sorted({level for own in own_levels for level in own}))
    except ColumnError as error:
        raise ValueError(f"Among the levels of {label}, {error}") from None
    if kind == "ordered":
        pairs = zip(own_levels, fields, strict=True)
        _check_same_order([own for own, each in pairs if each.kind == kind], label)
        return replace(united, unseen=float(np.mean([each.unseen for each in used]))), []
    code_of = LevelLookup(levels).codes
    codes = [np.array([code_of[level] for level in own], np.int32) for own in own_levels]
    return replace(united, levels=levels), codes


def _spelled_alike(arrays: list[np.ndarray | None]) -> list[list]:
    """Each array's levels, but those that an earlier one has in another form are in that form."""
    lists = [[] if levels is None else level_values(levels) for levels in arrays]
    common_family([level for levels in lists for level in levels])
    known = dict.fromkeys(lists[0])
    for levels in lists[1:]:
        if new := [level for level in levels if level not in known]:
            level_of = spell_levels(new, LevelLookup(level_array(list(known))))
            respelled = [level_of.get(level, level) for level in levels]
            if len(set(respelled)) == len(levels):  # its trees tell them apart
                levels[:] = respelled
            known.update(dict.fromkeys(levels))
    return lists


def _unite_profiles(profiles: list[Profile], label: str) -> Profile:
    """Each part counted its novel rows alone, which errs towards silence."""
    readings = {(each.zone, each.doubted) for each in profiles}
    zone, doubted = next(iter(readings))
    if len(readings) > 1:
        bare = {(None, None), ("UTC", "zoned")}
        if readings & bare and readings - bare - {("UTC", None)}:
            raise ValueError(
                f"The dates of {label} had a time zone in one forest and none in another, so their "
                "trees disagree by hours. Give all the dates their zone, and fit again."
            )
        zone, doubted = "UTC", "zoned" if readings & bare else "bare"
    return profiles[0]._replace(
        n_rows=sum(each.n_rows for each in profiles),
        n_novel=sum(each.n_novel for each in profiles),
        n_one_offs=sum(each.n_one_offs for each in profiles),
        spellings=tuple(sorted({text for each in profiles for text in each.spellings})),
        zone=zone,
        doubted=doubted,
        notation=_unite_notations([each.notation for each in profiles], label),
    )


def _unite_notations(notations: list[Notation], label: str) -> Notation:
    """Where forests saw other spellings, later text must settle its own."""
    shown: list[set[Any]] = [set(each) - {None} for each in zip(*notations, strict=True)]
    if len(units := sorted({each.unit for each in notations if each.unit})) > 1:
        raise ValueError(
            f"One forest read {label} in {units[0]!r} and another in {units[1]!r}. Convert the "
            "amounts to one unit, and fit again."
        )
    return Notation._make(each.pop() if len(each) == 1 else None for each in shown)


def _check_same_columns(first: Schema, other: Schema) -> None:
    if first.names != other.names or first.n_columns != other.n_columns:
        raise ValueError(
            f"The forests have different columns: {_difference(first, other)}. Fit all of them "
            "on the same columns, in the same order."
        )


def _difference(first: Schema, other: Schema) -> str:
    if (first.names is None) != (other.names is None):
        return f"one has the names {listing(first.names or other.names or ())}, and one has none"
    for j, pair in enumerate(zip(first.names or (), other.names or (), strict=False)):
        if pair[0] != pair[1]:
            return f"column {j} is {pair[0]!r} in one and {pair[1]!r} in another"
    narrow, wide = sorted((first, other), key=lambda schema: schema.n_columns)
    return (
        f"one has {narrow.n_columns} and one has {wide.n_columns}, so only one has "
        f"{column_label(wide.names, narrow.n_columns)}"
    )


def _check_same_order(orders: list[list[object]], label: str) -> None:
    for order in orders[1:]:
        if order != orders[0]:
            raise ValueError(
                f"The ordered {label} has the levels {listing(orders[0])} in one forest and "
                f"{listing(order)} in another. Declare the same levels in the same order for all."
            )
