"""The three ways to read X: for a first fit, for prediction, and for a further fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .checks import INDEX_PROBLEM, is_index
from .columns import Column
from .encoding import encode, encode_rows
from .errors import Doubt, Report, column_label, warn_of
from .filling import fill_matrix
from .frames import frame_table
from .inference import Inferred, extend, infer
from .limits import MAX_ROWS, check_shape
from .schema import Schema
from .selection import check_width, label_texts, locate_columns, marked_columns, training_names
from .sparse import SparseMatrix, is_sparse, read_sparse
from .tables import Table, array_table, list_table

Matrix = np.ndarray | SparseMatrix

_FLOAT_DTYPES = (np.dtype(np.float64), np.dtype(np.float32))
# On pandas frames of 11 to 50 mixed columns, reading by row and by column tie at 7 to 25 rows.
_FEW_ROWS = 8


def read_training(
    X: Any, categorical_features: Any = "from_dtype", report: Report = warn_of
) -> tuple[Schema, Matrix]:
    """Decide the kind of each column of X, and read it.

    Parameters
    ----------
    X : array, list of rows, sparse matrix or DataFrame
        The training rows. It is never modified.
    categorical_features : "from_dtype", None, or names, positions or a mask
        Further columns to read as categories.
    report : callable
        Gets the list of doubts about X. By default they become one DataWarning.

    Returns
    -------
    schema : Schema
        The names, kinds and levels.
    matrix : ndarray or SparseMatrix
        Aligned native float32 or float64, possibly a view of X. Missing cells are NaN, dates and
        durations are microseconds, and a level is its position in the schema's levels.
    """
    if is_sparse(X):
        check_shape(X.shape)
        if marked := marked_columns(categorical_features, None, X.shape[1]):
            raise ValueError(
                f"categorical_features marks column {min(marked)}, but sparse X can only hold "
                "numbers. Pass a dense table, or one-hot encode the categories."
            )
        return Schema.of_numbers(X.shape[1]), read_sparse(X)

    table = _open(X)
    names = training_names(table)
    marked = marked_columns(categorical_features, names, table.n_columns)
    inferred: dict[int, Inferred] = {}

    def read_column(j: int, column: Column) -> np.ndarray:
        inferred[j] = infer(column, j in marked)
        return inferred[j].cells

    positions = list(range(table.n_columns))
    matrix = fill_matrix(table, positions, names, marked, read_column, infers=True)
    blank = Schema.of_numbers(table.n_columns, names)
    labels = None if names else label_texts(table.labels)
    report(_index_doubts(table, names, matrix) + _doubts_of(inferred, names))
    return replace(_updated(blank, inferred), labels=labels), matrix


def _updated(schema: Schema, inferred: dict[int, Inferred]) -> Schema:
    kinds, levels = list(schema.kinds), list(schema.levels)
    unseen, profiles = dict(schema.unseen_positions), dict(schema.profiles)
    for j, column in inferred.items():
        kinds[j], levels[j] = column.kind, column.levels
        if column.unseen_position is not None:
            unseen[j] = column.unseen_position
        if column.profile is not None:
            profiles[j] = column.profile
    return Schema(schema.names, tuple(kinds), tuple(levels), unseen, profiles, schema.labels)


def _doubts_of(inferred: dict[int, Inferred], names: tuple[str, ...] | None) -> list[Doubt]:
    return [Doubt(column_label(names, j), c.problem) for j, c in inferred.items() if c.problem]


def _index_doubts(table: Table, names: tuple[str, ...] | None, matrix: Matrix) -> list[Doubt]:
    declared = table.index_columns()
    return [
        Doubt(column_label(names, j), INDEX_PROBLEM)
        for j, name in enumerate(names or ())
        if name in declared or is_index(name, j, matrix)
    ]


def read_like(
    X: Any, schema: Schema, owner: str = "RandomForestClassifier", report: Report = warn_of
) -> Matrix:
    """Read X with the kinds and levels of the training data.

    Parameters
    ----------
    X : array, list of rows, sparse matrix or DataFrame
        The rows to predict. It is never modified.
    schema : Schema
        From `read_training`.
    owner : str
        The estimator's name, for messages.
    report : callable
        As for `read_training`.

    Returns
    -------
    ndarray or SparseMatrix
        As from `read_training`, except that a few rows of a table may come as float64 where many
        would come as float32. An unseen level is -1, or the schema's `unseen_positions` entry.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOAT_DTYPES and schema.all_numbers:
        n_rows, n_columns = X.shape
        if n_columns == schema.n_columns and 0 < n_rows <= MAX_ROWS and X.flags.aligned:
            return X
    if is_sparse(X):
        return _read_sparse_like(X, schema, owner)

    table = _open(X)
    doubts: list[Doubt] = []
    positions = locate_columns(table, schema, owner, doubts)
    rows = table.rows(positions) if table.n_rows <= _FEW_ROWS else None
    matrix: Matrix | None = None if rows is None else encode_rows(rows, schema)
    if matrix is None:
        matrix = _encode_columns(table, positions, schema, doubts)
    if doubts:
        report(doubts)
    return matrix


def _encode_columns(
    table: Table, positions: list[int], schema: Schema, doubts: list[Doubt]
) -> Matrix:
    def read_column(j: int, column: Column) -> np.ndarray:
        cells, problem = encode(column, schema, j)
        if problem:
            doubts.append(Doubt(column_label(schema.names, j), problem))
        return cells

    return fill_matrix(table, positions, schema.names, _non_numbers(schema), read_column)


def read_extending(
    X: Any, schema: Schema, owner: str = "RandomForestClassifier"
) -> tuple[Schema, Matrix]:
    """Read X as `read_like` does, but append new levels to the schema. Old codes stay valid.

    Parameters
    ----------
    X : array, list of rows, sparse matrix or DataFrame
        Further training rows. It is never modified.
    schema : Schema
        The schema so far.
    owner : str
        The estimator's name, for messages.

    Returns
    -------
    schema : Schema
        The given schema, with any new levels after its own.
    matrix : ndarray or SparseMatrix
        As from `read_training`.
    """
    if is_sparse(X):
        return schema, _read_sparse_like(X, schema, owner)

    table = _open(X)
    doubts: list[Doubt] = []
    positions = locate_columns(table, schema, owner, doubts)
    extended: dict[int, Inferred] = {}

    def read_column(j: int, column: Column) -> np.ndarray:
        extended[j] = extend(column, schema, j)
        return extended[j].cells

    matrix = fill_matrix(table, positions, schema.names, _non_numbers(schema), read_column)
    warn_of(doubts + _doubts_of(extended, schema.names))
    updated = _updated(schema, extended)
    updated.reuse_lookups(schema)
    return updated, matrix


def _non_numbers(schema: Schema) -> set[int]:
    return {j for j, kind in enumerate(schema.kinds) if kind != "number"}


def _read_sparse_like(X: Any, schema: Schema, owner: str) -> SparseMatrix:
    check_shape(X.shape)
    check_width(X.shape[1], schema, owner)
    if not schema.all_numbers:
        j = min(_non_numbers(schema))
        raise ValueError(
            f"Sparse X can only hold numbers, but {owner} read {column_label(schema.names, j)} as "
            f"{schema.kinds[j]!r} at fit. Pass a dense table."
        )
    return read_sparse(X)


def _open(X: Any) -> Table:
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
