"""Reads the `groups` of permutation importance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import Schema
from ._columns import ColumnFinder, feature_names


@dataclass(frozen=True)
class Groups:
    names: list[str]
    # Each gives a tree column's group, or len(names) for none. Groups that overlap need several.
    layers: list[np.ndarray]


def read_groups(groups: Any, schema: Schema) -> Groups:
    """By default each column is its own group."""
    names = feature_names(schema)
    if groups is None:
        return Groups(names, [schema.sources.astype(np.uint32)])
    if not isinstance(groups, Mapping) or not groups:
        raise ValueError(
            "groups must map at least one name to a list of columns, such as "
            f'{{"size": ["height", "width"]}}, but is {groups!r}.'
        )
    finder = ColumnFinder(schema)
    layers: list[np.ndarray] = []
    for group, (name, members) in enumerate(groups.items()):
        columns = finder.locate(members, f"groups[{name!r}]")
        if not columns:
            raise ValueError(f"groups[{name!r}] is empty. Give it a column, or leave it out.")
        layer = next((each for each in layers if (each[columns] == len(groups)).all()), None)
        if layer is None:
            layers.append(layer := np.full(len(names), len(groups), np.uint32))
        layer[columns] = group
    return Groups(list(groups), [layer[schema.sources] for layer in layers])
