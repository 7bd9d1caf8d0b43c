"""Finding columns: those of a schema in a later table, and those that an argument marks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .errors import Doubt, column_label, listing
from .schema import Schema
from .tables import Table

ABSENT = -1


def training_names(table: Table) -> tuple[str, ...] | None:
    """Return the column names to remember: None unless all are strings."""
    labels = table.labels
    if labels is None or not table.is_named or not all(isinstance(each, str) for each in labels):
        return None
    names = tuple(map(str.__str__, labels))
    _refuse_repeats(names)
    return names


def label_texts(labels: Sequence[Any] | None) -> tuple[str, ...] | None:
    """Return labels of any type as text; None if two are the same."""
    texts = () if labels is None else tuple(map(str, labels))
    return texts if texts and len(set(texts)) == len(texts) else None


def _refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"X has more than one column named {listing(repeated)}. Columns are matched by name, "
            "so rename or drop the duplicates."
        )


def by_position(n_columns: int, schema: Schema, owner: str) -> list[int]:
    """Return where each of the schema's columns stands in a table without labels."""
    if n_columns == schema.n_columns:
        return list(range(n_columns))
    if n_columns != len(schema.used):
        raise ValueError(
            f"X has {n_columns} features, but {owner} is expecting {schema.n_columns} features "
            "as input. Pass the columns that it was fitted on, in the same order."
        )
    positions = np.full(schema.n_columns, ABSENT)
    positions[schema.used] = range(n_columns)
    return positions.tolist()


def locate_columns(table: Table, schema: Schema, owner: str, doubts: list[Doubt]) -> list[int]:
    """Return where each of the schema's columns stands in a table. Ignored ones may be `ABSENT`."""
    names, labels, n_columns = schema.names, table.labels, table.n_columns
    if not (names and labels and table.is_named and _has_text(labels)):
        return _locate_loosely(table, schema, owner, doubts)
    position_of = dict(zip(labels, range(n_columns), strict=True))
    if len(position_of) < n_columns:
        wanted = {names[j] for j in schema.used}
        _refuse_repeats([label for label in labels if label in wanted])
    positions = [position_of.get(name, ABSENT) for name in names]
    if ABSENT in positions and (absent := [names[j] for j in schema.used if positions[j] < 0]):
        wanted = set(names)
        extra = [label for label in labels if label not in wanted]
        raise ValueError(
            f"X lacks columns that {owner} was fitted on: {listing(absent)}. Add them, with None "
            "where a value is unknown."
            + (f" Its other columns: {listing(extra)}." if extra else "")
        )
    return positions


def _has_text(labels: Sequence[Any]) -> bool:
    return isinstance(labels[0], str) or any(isinstance(label, str) for label in labels)


def _locate_loosely(table: Table, schema: Schema, owner: str, doubts: list[Doubt]) -> list[int]:
    """Match by labels if the table has those of the fit, and by position otherwise."""
    known = schema.names or schema.labels
    given = label_texts(table.labels) if known else None
    if not known or not given or known == given:
        return by_position(table.n_columns, schema, owner)
    position_of = dict(zip(given, range(len(given)), strict=True))
    found = [position_of.get(label, ABSENT) for label in known]
    # A frame made from an array numbers its columns from 0, whatever they hold.
    is_numbered = given == tuple(map(str, range(len(given))))
    needed = range(len(known)) if is_numbered else schema.used
    if not schema.by_position and all(found[j] >= 0 for j in needed):
        return found
    positions = by_position(table.n_columns, schema, owner)
    moved = [j for j in schema.used if found[j] not in (ABSENT, positions[j])]
    if moved and (ABSENT not in found or not is_numbered):
        j = moved[0]
        problem = (
            f"the label is {given[positions[j]]}, but it was {known[j]} at fit, which is now "
            f"column {found[j]}. These columns are matched by position. Pass them in the order of "
            "the fit, or name all of them by strings."
        )
        doubts.append(Doubt(column_label(None, j), problem))
    return positions


def in_column_order(values: Any, names: tuple[str, ...] | None) -> Any:
    """Put a pandas Series that is indexed by the column names in their order."""
    labels: list[Any] = getattr(getattr(values, "index", None), "tolist", list)()
    if names is None or len(labels) != len(names) or set(labels) != set(names):
        return values
    return values.loc[list(names)]


def marked_columns(
    marks: Any,
    names: tuple[str, ...] | None,
    n_columns: int,
    argument: str = "categorical_features",
) -> set[int]:
    """Return the positions that an argument marks."""
    words = ["from_dtype"] * (argument == "categorical_features")
    if marks is None or (isinstance(marks, str) and marks in words):
        return set()
    marks = in_column_order(marks, names)
    is_collection = isinstance(marks, Iterable) and not isinstance(marks, (str, bytes, dict))
    if is_collection and getattr(marks, "ndim", 1) == 1:
        items = [item.item() if isinstance(item, np.generic) else item for item in marks]
        item_types = set(map(type, items))
        if item_types == {bool}:
            return _marked_by_mask(items, n_columns, argument)
        if item_types <= {int}:
            return _marked_by_position(items, n_columns, argument)
        if all(isinstance(item, str) for item in items):
            return _marked_by_name(items, names, argument)
    raise ValueError(
        f"{argument} must be {listing([*words, None])}, a list of column names, a list of "
        f"positions or a boolean mask, but is {marks!r}."
    )


def _marked_by_mask(mask: list[bool], n_columns: int, argument: str) -> set[int]:
    if len(mask) != n_columns:
        raise ValueError(
            f"{argument} is a mask of {len(mask)} entries, but X has {n_columns} "
            "columns. Give one entry for each column."
        )
    return {j for j, is_marked in enumerate(mask) if is_marked}


def _marked_by_position(positions: list[int], n_columns: int, argument: str) -> set[int]:
    if outside := [j for j in positions if not 0 <= j < n_columns]:
        raise ValueError(
            f"{argument} has the positions {listing(outside)}, but the columns of X "
            f"are numbered 0 to {n_columns - 1}."
        )
    return set(positions)


def _marked_by_name(marks: list[str], names: tuple[str, ...] | None, argument: str) -> set[int]:
    if names is None:
        raise ValueError(
            f"{argument} has names, but the columns of X are not all named by strings. "
            "Give positions or a mask."
        )
    position_of = {name: j for j, name in enumerate(names)}
    if unknown := [name for name in marks if name not in position_of]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, but the columns of X are {listing(names)}."
        )
    return {position_of[name] for name in marks}
