"""Finding columns: those of a schema in a later table, and those in `categorical_features`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .errors import listing
from .schema import Schema


def training_names(labels: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Return the column names to remember: None unless all are strings."""
    if labels is None or not all(isinstance(label, str) for label in labels):
        return None
    names = tuple(map(str.__str__, labels))
    _refuse_repeats(names)
    return names


def _refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"X has more than one column named {listing(repeated)}. Columns are matched by name, "
            "so rename or drop the duplicates."
        )


def check_width(n_columns: int, schema: Schema, owner: str) -> None:
    """Refuse a table, matched by position, that has another number of columns than at fit."""
    if n_columns != schema.n_columns:
        raise ValueError(
            f"X has {n_columns} features, but {owner} is expecting {schema.n_columns} features "
            "as input. Pass the columns that it was fitted on, in the same order."
        )


def locate_columns(
    labels: Sequence[Any] | None, n_columns: int, schema: Schema, owner: str
) -> list[int]:
    """Return where each of the schema's columns stands in a table with these labels."""
    names = schema.names
    if names is None or labels is None or not any(isinstance(label, str) for label in labels):
        check_width(n_columns, schema, owner)
        return list(range(n_columns))
    position_of = dict(zip(labels, range(n_columns), strict=True))
    if len(position_of) < n_columns:
        wanted = set(names)
        _refuse_repeats([label for label in labels if label in wanted])
    try:
        return [position_of[name] for name in names]
    except KeyError:
        wanted = set(names)
        absent = [name for name in names if name not in position_of]
        extra = [label for label in labels if label not in wanted]
        raise ValueError(
            f"X lacks columns that {owner} was fitted on: {listing(absent)}. Add them, with None "
            "where a value is unknown."
            + (f" Its other columns: {listing(extra)}." if extra else "")
        ) from None


def marked_columns(marks: Any, names: tuple[str, ...] | None, n_columns: int) -> set[int]:
    """Return the positions that `categorical_features` marks as categories."""
    if isinstance(marks, str) and marks == "from_dtype":
        return set()
    is_collection = isinstance(marks, Iterable) and not isinstance(marks, (str, bytes, dict))
    if is_collection and getattr(marks, "ndim", 1) == 1:
        items = [item.item() if isinstance(item, np.generic) else item for item in marks]
        item_types = set(map(type, items))
        if item_types == {bool}:
            return _marked_by_mask(items, n_columns)
        if item_types <= {int}:
            return _marked_by_position(items, n_columns)
        if all(isinstance(item, str) for item in items):
            return _marked_by_name(items, names)
    raise ValueError(
        "categorical_features must be 'from_dtype', a list of column names, a list of positions "
        f"or a boolean mask, but is {marks!r}."
    )


def _marked_by_mask(mask: list[bool], n_columns: int) -> set[int]:
    if len(mask) != n_columns:
        raise ValueError(
            f"categorical_features is a mask of {len(mask)} entries, but X has {n_columns} "
            "columns. Give one entry for each column."
        )
    return {j for j, is_marked in enumerate(mask) if is_marked}


def _marked_by_position(positions: list[int], n_columns: int) -> set[int]:
    if outside := [j for j in positions if not 0 <= j < n_columns]:
        raise ValueError(
            f"categorical_features has the positions {listing(outside)}, but the columns of X "
            f"are numbered 0 to {n_columns - 1}."
        )
    return set(positions)


def _marked_by_name(marks: list[str], names: tuple[str, ...] | None) -> set[int]:
    if names is None:
        raise ValueError(
            "categorical_features has names, but the columns of X are not all named by strings. "
            "Give positions or a mask."
        )
    position_of = {name: j for j, name in enumerate(names)}
    if unknown := [name for name in marks if name not in position_of]:
        raise ValueError(
            f"categorical_features names {listing(unknown)}, but the columns of X are "
            f"{listing(names)}."
        )
    return {position_of[name] for name in marks}
