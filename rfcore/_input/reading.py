"""The three ways to read X: for a first fit, for prediction, and for a further fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .columns import Column, float_dtype
from .encoding import encode, encode_rows
from .errors import ColumnError, column_label
from .frames import frame_table
from .inference import extended_levels, infer
from .levels import LevelLookup
from .limits import MAX_ROWS, check_shape
from .schema import Schema
from .selection import check_width, locate_columns, marked_columns, training_names
from .sparse import SparseMatrix, is_sparse, read_sparse
from .tables import Table, array_table, list_table

Matrix = np.ndarray | SparseMatrix

_FLOAT_DTYPES = (np.dtype(np.float64), np.dtype(np.float32))
# On pandas frames of 11 to 50 mixed columns, reading by row and by column tie at 7 to 25 rows.
_FEW_ROWS = 8


def read_training(X: Any, categorical_features: Any = "from_dtype") -> tuple[Schema, Matrix]:
    """Decide the kind of each column of X, and read it.

    Parameters
    ----------
    X : array, list of rows, sparse matrix or DataFrame
        The training rows. It is never modified.
    categorical_features : "from_dtype", or names, positions or a mask
        Further columns to read as categories.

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
    names = training_names(table.labels)
    marked = marked_columns(categorical_features, names, table.n_columns)
    kinds = ["number"] * table.n_columns
    levels: list[np.ndarray | None] = [None] * table.n_columns
    unseen_positions = {}

    def read_column(j: int, column: Column) -> np.ndarray:
        cells, kinds[j], levels[j], unseen_position = infer(column, j in marked)
        if unseen_position is not None:
            unseen_positions[j] = unseen_position
        return cells

    matrix = _read(table, list(range(table.n_columns)), names, marked, read_column)
    return Schema(names, tuple(kinds), tuple(levels), unseen_positions), matrix


def read_like(X: Any, schema: Schema, owner: str = "RandomForestClassifier") -> Matrix:
    """Read X with the kinds and levels of the training data.

    Parameters
    ----------
    X : array, list of rows, sparse matrix or DataFrame
        The rows to predict. It is never modified.
    schema : Schema
        From `read_training`.
    owner : str
        The estimator's name, for messages.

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
    positions = locate_columns(table.labels, table.n_columns, schema, owner)
    if table.n_rows <= _FEW_ROWS and (rows := table.rows(positions)) is not None:
        return encode_rows(rows, schema)

    def read_column(j: int, column: Column) -> np.ndarray:
        return encode(column, schema.kinds[j], schema.lookups[j])

    return _read(table, positions, schema.names, _non_numbers(schema), read_column)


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
    positions = locate_columns(table.labels, table.n_columns, schema, owner)
    levels = list(schema.levels)

    def read_column(j: int, column: Column) -> np.ndarray:
        kind, lookup = schema.kinds[j], schema.lookups[j]
        if lookup is not None:
            column = column.coded()
            if (extended := extended_levels(column, kind, lookup)) is not None:
                levels[j], lookup = extended, LevelLookup(extended, lookup.unseen)
        return encode(column, kind, lookup)

    matrix = _read(table, positions, schema.names, _non_numbers(schema), read_column)
    return replace(schema, levels=tuple(levels)), matrix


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


def _read(
    table: Table,
    positions: list[int],
    names: tuple[str, ...] | None,
    non_numbers: set[int],
    read_column: Callable[[int, Column], np.ndarray],
) -> np.ndarray:
    """Fill a matrix from the table's columns at `positions`.

    Numeric columns outside `non_numbers` are copied in one step, or not at all. Every other column
    goes through `read_column`, with its position in the matrix.
    """
    number_dtypes = table.number_dtypes()
    bulk, bulk_dtypes, singles = [], set(), {}
    for j, position in enumerate(positions):
        if (number_dtype := number_dtypes[position]) is not None and j not in non_numbers:
            bulk.append(j)
            bulk_dtypes.add(number_dtype)
            continue
        try:
            singles[j] = read_column(j, table.column(position))
        except ColumnError as error:
            raise error.naming(names, j) from None

    dtypes = bulk_dtypes | {cells.dtype for cells in singles.values()}
    dtype = np.float64 if np.float64 in map(float_dtype, dtypes) else np.float32
    if not singles:
        return table.numbers(positions, dtype)
    matrix: np.ndarray = np.empty((table.n_rows, len(positions)), dtype, order="F")
    if bulk:
        matrix[:, bulk] = table.numbers([positions[j] for j in bulk], dtype)
    for j, cells in singles.items():
        matrix[:, j] = cells
    return matrix
