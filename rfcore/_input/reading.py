"""The three ways to read X: for a first fit, for prediction, and for a further fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .cells import plain_value
from .checks import check_case
from .columns import Coded, Column
from .deriving import with_derived, with_parts
from .encoding import as_fitted, encode, encode_rows, is_narrow
from .errors import ColumnError, Doubt, Report, column_label, warn_of
from .fields import IGNORED, TEXT, Field
from .filling import fill_matrix
from .frames import frame_table
from .gathering import gather_levels
from .inference import infer, likeness, saved_indexes, with_notation
from .limits import MAX_ROWS, check_shape
from .matrices import Matrix
from .schema import Schema
from .selection import (
    ABSENT,
    by_position,
    label_texts,
    locate_columns,
    marked_columns,
    training_names,
)
from .sparse import SparseMatrix, is_sparse, read_sparse
from .tables import Table, array_table, list_table
from .words import Words, read_words, with_vocabulary, words_of

# From a training column and its position: the column's new field, and the column to encode.
Learn = Callable[[Column, int], tuple[Field, Column]]

_FLOAT_DTYPES = (np.dtype(np.float64), np.dtype(np.float32))
# On pandas frames of 11 to 50 mixed columns, reading by row and by column tie at 7 to 25 rows.
_FEW_ROWS = 8


def read_training(
    X: Any,
    categorical_features: Any = "from_dtype",
    report: Report = warn_of,
    *,
    text_features: Any = None,
    counted: np.ndarray | None = None,
) -> tuple[Schema, Matrix]:
    """Decide the kind of each column of X, and read it. X is never modified.

    `report` gets the doubts about X. By default they become one DataWarning. Only the rows in
    the mask `counted` show whether levels recur.

    The matrix is of aligned native float32 or float64, and may be a view of X. Missing cells are
    NaN, and dates and durations are microseconds. A level is its position in the schema's levels,
    or -1 if it is not kept. The cells of an ignored column are 0. Derived columns come last.
    """
    if is_sparse(X):
        check_shape(X.shape)
        for name, marks in ("categorical", categorical_features), ("text", text_features):
            if marked := marked_columns(marks, None, X.shape[1], f"{name}_features"):
                raise ValueError(
                    f"{name}_features marks column {min(marked)}, but sparse X can only hold "
                    "numbers. Pass a dense table, or one-hot encode the column."
                )
        return Schema.of_numbers(X.shape[1]), read_sparse(X)

    table = open_table(X)
    schema, marked = blank_schema(table, categorical_features, text_features)

    alike: dict[Any, Field] = {}

    def learn(column: Column, j: int) -> tuple[Field, Column]:
        if counted is None and schema.kinds[j] != "text" and (key := likeness(column)):
            if key not in alike:
                alike[key] = infer(column, j in marked)[0]
            return alike[key], column
        return infer(column, j in marked, schema.kinds[j] == "text", counted)

    return _read(table, list(range(table.n_columns)), schema, [], report, learn, marked)


def blank_schema(
    table: Table, categorical_features: Any, text_features: Any
) -> tuple[Schema, set[int]]:
    """A schema that knows only saved indexes and marked texts, and the marked categories."""
    names = training_names(table)
    marked = marked_columns(categorical_features, names, table.n_columns)
    texts = marked_columns(text_features, names, table.n_columns, "text_features")
    if both := marked & texts:
        raise ValueError(
            f"categorical_features and text_features both mark {column_label(names, min(both))}. "
            "Leave it in one of them."
        )
    labels = None if names else label_texts(table.labels)
    schema = replace(Schema.of_numbers(table.n_columns, names), labels=labels)
    known = dict.fromkeys(saved_indexes(table, names) - marked, IGNORED)
    known |= dict.fromkeys(texts, TEXT)
    return schema.with_fields(known) if known else schema, marked


def read_like(
    X: Any, schema: Schema, owner: str = "RandomForestClassifier", report: Report = warn_of
) -> Matrix:
    """Read X with the kinds and levels of the training data. `owner` is for messages.

    The matrix is as from `read_training`, except that a few rows of a table may come as float64
    where many would come as float32. An unseen level is -1, or its `unseen_positions` entry.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOAT_DTYPES and schema.all_numbers:
        n_rows, n_columns = X.shape
        if n_columns == schema.n_columns and 0 < n_rows <= MAX_ROWS and X.flags.aligned:
            return X
    if is_sparse(X):
        return _read_sparse_like(X, schema, owner)

    table = open_table(X)
    doubts: list[Doubt] = []
    positions = locate_columns(table, schema, owner, doubts)
    rows = table.rows(positions) if table.n_rows <= _FEW_ROWS and not doubts else None
    matrix = None if rows is None else encode_rows(rows, schema)
    if rows is None or matrix is None:
        return _read(table, positions, schema, doubts, report)[1]
    words = {}
    for j in schema.texts:
        try:
            words[j] = words_of([plain_value(row[j]) for row in rows], schema.fields[j])
        except ColumnError as error:
            raise error.naming(schema.names, j) from None
        matrix[:, j] = words[j].lengths
    return with_derived(matrix, schema, words)


def read_texts(X: Any, schema: Schema, owner: str) -> dict[int, Coded]:
    """The "text" columns of X as they stand."""
    if not schema.texts:
        return {}
    table = open_table(X)
    positions = locate_columns(table, schema, owner, [])
    return {j: table.column(positions[j]).coded() for j in schema.texts}


def read_extending(
    X: Any,
    schema: Schema,
    owner: str = "RandomForestClassifier",
    new_parts: bool = True,
    *,
    report: Report = warn_of,
    counted: np.ndarray | None = None,
) -> tuple[Schema, Matrix]:
    """Read X as `read_like` does, but append new levels and parts to the schema.

    Old codes stay valid. Derived columns may move: see `Schema.places_in`.
    """
    if is_sparse(X):
        return schema, _read_sparse_like(X, schema, owner)

    def extend(column: Column, j: int) -> tuple[Field, Column]:
        field = schema.fields[j]
        if field.levels is not None or field.kind == "ignored":
            column = as_fitted(column, field)
            field = gather_levels(column.coded().counting(counted), field, is_narrow(column))
        elif field.kind == "text" and new_parts:
            field = with_vocabulary(field, column := column.coded())
        elif field.kind in ("number", "datetime") and isinstance(column, Coded):
            field = with_notation(field, column)
        return field, column

    table = open_table(X)
    doubts: list[Doubt] = []
    positions = locate_columns(table, schema, owner, doubts)
    return _read(table, positions, schema, doubts, report, extend, new_parts=new_parts)


def _read(
    table: Table,
    positions: list[int],
    schema: Schema,
    doubts: list[Doubt],
    report: Report,
    learn: Learn | None = None,
    marked: set[int] | None = None,
    new_parts: bool = True,
) -> tuple[Schema, Matrix]:
    """Read column by column. Only a first fit has `marked`."""
    learned: dict[int, Field] = {}
    words: dict[int, Words] = {}
    cases: dict[tuple[Field, Field], str | None] = {}  # columns may share their field

    def read_column(j: int) -> np.ndarray:
        known = field = schema.fields[j]
        # A batch may show that an identifier's levels recur after all.
        if field.kind != "ignored" or (learn and field.profile.n_rows and positions[j] != ABSENT):
            column = table.column(positions[j])
            if learn:
                field, column = learn(column, j)
                learned[j] = field
        if field.kind == "ignored":
            return np.zeros(table.n_rows, np.float32)
        if field.kind == "text":
            words[j] = read_words(column.coded(), field)
            return words[j].lengths.astype(np.float32)
        cells, problem = encode(column, field)
        if learn and new_parts:
            learned[j] = with_parts(field, cells)
        if learn and not problem:
            if (pair := (field, known)) not in cases:
                cases[pair] = check_case(field.levels, known.levels)
            problem = cases[pair]
        if problem:
            doubts.append(Doubt(column_label(schema.names, j), problem))
        return cells

    others = {j for j, kind in enumerate(schema.kinds) if kind != "number"} | (marked or set())
    others.update(j for j, each in schema.profiles.items() if each.notation.decimal == ",")
    matrix: Matrix | None = None
    if len(others) == schema.n_columns - len(schema.used) < schema.n_columns:
        sparse = table.sparse([positions[j] for j in schema.used.tolist()])
        matrix = sparse and sparse.placed(schema.used, schema.n_columns)
    if matrix is None:
        matrix = fill_matrix(
            table, positions, schema.names, others, read_column, marked is not None
        )
    if doubts:
        report(doubts)
    schema = schema.with_fields(learned) if learned else schema
    if isinstance(matrix, SparseMatrix):
        return schema, matrix
    return schema, with_derived(matrix, schema, words)


def _read_sparse_like(X: Any, schema: Schema, owner: str) -> SparseMatrix:
    check_shape(X.shape)
    is_whole = X.shape[1] == schema.n_columns
    if not (is_whole and schema.all_numbers):
        by_position(X.shape[1], schema, owner)
        if others := [j for j in schema.used if schema.kinds[j] != "number"]:
            raise ValueError(
                f"Sparse X can only hold numbers, but {owner} read "
                f"{column_label(schema.names, others[0])} as {schema.kinds[others[0]]!r} at fit. "
                "Pass a dense table."
            )
    return read_sparse(X) if is_whole else read_sparse(X).placed(schema.used, schema.n_columns)


def open_table(X: Any) -> Table:
    if isinstance(X, np.ndarray):
        return array_table(X)
    if isinstance(X, (list, tuple)):
        return list_table(X)
    if (table := frame_table(X)) is not None:
        return table
    if isinstance(X, Mapping):
        raise TypeError("X is a dict. Pass [X] if it is one row, or a DataFrame of its columns.")
    if isinstance(shape := getattr(X, "shape", None), tuple):
        check_shape(shape)  # before an array on disk is loaded
    if isinstance(X, Sequence) and not isinstance(X, (str, bytes, memoryview)):
        return list_table(X)
    array = np.asarray(X)
    if array.ndim == 0:
        raise ValueError(
            "X must be an array, a list of rows, a sparse matrix or a DataFrame, but is of type "
            f"{type(X).__name__}."
        )
    return array_table(array)
