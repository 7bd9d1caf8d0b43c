"""Reads the `groups` of permutation importance."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._input import Schema
from ._forests import feature_names


@dataclass(frozen=True)
class Groups:
    names: list[str]
    # Each gives a column's group, or len(names) for none. Groups that overlap need several.
    layers: list[np.ndarray]


def read_groups(groups: Any, schema: Schema) -> Groups:
    """By default each column is its own group."""
    names = feature_names(schema)
    if groups is None:
        return Groups(names, [np.arange(len(names), dtype=np.uint32)])
    if not isinstance(groups, Mapping) or not groups:
        raise ValueError(
            "groups must map at least one name to a list of columns, such as "
            f'{{"size": ["height", "width"]}}, but is {groups!r}.'
        )
    position_of = {name: j for j, name in enumerate(names)}
    layers: list[np.ndarray] = []
    for group, (name, members) in enumerate(groups.items()):
        columns = _locate(name, members, position_of)
        layer = next((each for each in layers if (each[columns] == len(groups)).all()), None)
        if layer is None:
            layers.append(layer := np.full(len(names), len(groups), np.uint32))
        layer[columns] = group
    return Groups(list(groups), layers)


def _locate(group: Any, members: Any, position_of: dict[str, int]) -> list[int]:
    if isinstance(members, str) or not isinstance(members, Iterable):
        members = [members]
    columns = []
    for member in members:
        is_position = isinstance(member, Integral) and not isinstance(member, bool)
        if isinstance(member, str) and member in position_of:
            columns.append(position_of[member])
        elif is_position and 0 <= member < len(position_of):
            columns.append(int(member))
        else:
            raise ValueError(
                f"groups[{group!r}] holds {member!r}, which is not a column of the forest. Use a "
                f"name such as {next(iter(position_of))!r}, or a position from 0 to "
                f"{len(position_of) - 1}."
            )
    if not columns:
        raise ValueError(f"groups[{group!r}] is empty. Give it a column, or leave it out.")
    return columns
