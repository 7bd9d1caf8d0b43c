"""One schema for forests that were fitted apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import ColumnError, Doubt, column_label, listing, warn_of
from .levels import LevelLookup, common_family, level_array, level_values
from .profiles import Profile, unite_profiles
from .schema import Schema

_EMPTY_HINT = " A column that holds only gaps is read as 'number'."
_MIXED_ZONES = (
    "the dates of one forest or partition had a time zone, and those of another had none. The "
    "second were read as UTC, which shifts a local time by hours. Give all the dates their zone."
)


def unite_schemas(schemas: Sequence[Schema]) -> tuple[Schema, list[dict[int, np.ndarray]]]:
    """Unite the levels of schemas that have the same columns.

    Parameters
    ----------
    schemas : sequence of Schema
        At least one. Names, kinds and the levels of ordered columns must agree.

    Returns
    -------
    schema : Schema
        Its unordered levels are sorted. An unseen ordered level goes to the mean of the places
        that the schemas give it.
    maps : list of dict
        For each schema and the position of each "category" column, an int32 array that holds the
        united code at the index of the old one.
    """
    if not schemas:
        raise ValueError("There is nothing to unite: pass at least one forest.")
    first = schemas[0]
    for other in schemas[1:]:
        _check_same_columns(first, other)
    levels = list(first.levels)
    maps: list[dict[int, np.ndarray]] = [{} for _ in schemas]
    for j in first.level_arrays:
        own_values = [_spelled_as(first, schema, j) for schema in schemas]
        every_value = [value for values in own_values for value in values]
        label = column_label(first.names, j)
        try:
            common_family(every_value)
            united = level_array(sorted(set(every_value)))
        except ColumnError as error:
            raise ValueError(f"Among the levels of {label}, {error}") from None
        if first.kinds[j] == "ordered":
            _check_same_order(own_values, label)
            continue
        levels[j] = united
        codes = LevelLookup(united, -1).codes
        for code_map, values in zip(maps, own_values, strict=True):
            code_map[j] = np.array([codes[value] for value in values], dtype=np.int32)
    unseen_positions = {
        j: float(np.mean([schema.unseen_positions[j] for schema in schemas]))
        for j in first.unseen_positions
    }
    profiles = _unite_profiles(schemas)
    labels = _unite_labels(schemas)
    return Schema(first.names, first.kinds, tuple(levels), unseen_positions, profiles, labels), maps


def _spelled_as(first: Schema, other: Schema, j: int) -> list[Any]:
    """The levels of `other`, but those that `first` has in another form are in that form."""
    values, lookup = level_values(other.level_arrays[j]), first.lookups[j]
    assert lookup is not None
    is_alike = other.level_arrays[j].dtype == lookup.levels.dtype
    if other is first or not (is_alike and j in other.profiles and lookup.has_variants):
        return values
    respelled = list(map(lookup.respell, values))
    return respelled if len(set(respelled)) == len(values) else values


def _unite_profiles(schemas: Sequence[Schema]) -> dict[int, Profile]:
    """A column keeps a profile only if every schema has one for it."""
    united, doubts = {}, []
    for j in schemas[0].profiles:
        if all(j in schema.profiles for schema in schemas):
            parts = [schema.profiles[j] for schema in schemas]
            united[j] = unite_profiles(parts)
            if {True, False} <= {part.zoned for part in parts}:
                doubts.append(Doubt(column_label(schemas[0].names, j), _MIXED_ZONES))
    warn_of(doubts)
    return united


def _unite_labels(schemas: Sequence[Schema]) -> tuple[str, ...] | None:
    labels = {schema.labels for schema in schemas}
    return labels.pop() if len(labels) == 1 else None


def _check_same_columns(first: Schema, other: Schema) -> None:
    if first.names != other.names or first.n_columns != other.n_columns:
        raise ValueError(
            f"The forests have different columns: {_difference(first, other)}. Fit all of them "
            "on the same columns, in the same order."
        )
    for j, (kind, other_kind) in enumerate(zip(first.kinds, other.kinds, strict=True)):
        if kind != other_kind:
            raise ValueError(
                f"One forest read {column_label(first.names, j)} as {kind!r} and another as "
                f"{other_kind!r}. Give it one dtype everywhere, or name it in categorical_features."
                + (_EMPTY_HINT if "number" in (kind, other_kind) else "")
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
