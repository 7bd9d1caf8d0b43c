"""Derived columns: what the trees see of a column besides its own cells."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from .._base.arrays import starts_of
from .calendar import calendar_cells, recurring_parts
from .errors import ColumnError
from .fields import Field
from .matrices import Matrix
from .schema import Schema
from .sparse import SparseMatrix
from .words import Words

_NONE = np.empty(0, np.int32)


def with_parts(field: Field, cells: np.ndarray) -> Field:
    """The field with the calendar parts that these training cells call for, after its own."""
    if field.kind != "datetime":
        return field
    parts = tuple(dict.fromkeys(field.parts + recurring_parts(cells, field.profile.zone)))
    return field if parts == field.parts else replace(field, parts=parts)


def with_derived(
    own: np.ndarray, schema: Schema, words: Mapping[int, Words] = MappingProxyType({})
) -> Matrix:
    """The matrix for the trees, from the cells of the user's columns and the words of the texts.

    With words it is sparse. Each row then stores all of its first `schema.n_dense` cells.
    """
    dense = own
    if schema.n_dense > schema.n_columns:
        dense = np.empty((len(own), schema.n_dense), order="F")
        dense[:, : schema.n_columns] = own
        for j, parts in schema.parts.items():
            if schema.kinds[j] == "datetime":
                try:
                    dense.T[schema.derived[j]] = calendar_cells(own[:, j], parts)
                except ColumnError as error:  # of a zone that this machine lacks
                    raise error.naming(schema.names, j) from None
    if not schema.n_words:
        return dense
    found = [(schema.derived[j].start, each) for j, each in words.items() if j in schema.parts]
    rows = [np.arange(len(own)).repeat(np.diff(each.starts)) for _, each in found]
    places = [start + each.codes for start, each in found]
    return beside_words(
        dense, np.concatenate([_NONE, *rows]), np.concatenate([_NONE, *places]), schema.width
    )


def narrowed(schema: Schema, matrix: Matrix, places: np.ndarray) -> tuple[Schema, Matrix]:
    """Only these ascending columns of the trees, among them all of the user's."""
    if not isinstance(matrix, SparseMatrix):
        return schema.keeping(places), matrix[:, places]
    new_places = np.full(schema.width, -1, np.int32)
    new_places[places] = np.arange(len(places))
    indices = new_places[matrix.indices]
    kept, shape = indices >= 0, (matrix.shape[0], len(places))
    starts = starts_of(kept)[matrix.indptr]
    return schema.keeping(places), SparseMatrix(
        shape, matrix.data[kept], indices[kept], starts, False
    )


def beside_words(
    dense: np.ndarray, rows: np.ndarray, places: np.ndarray, width: int
) -> SparseMatrix:
    """A matrix that stores all these cells, and a 1 at each of some rows and later places."""
    n_rows, n_dense = dense.shape
    starts = starts_of(np.bincount(rows, minlength=n_rows) + n_dense)
    is_word = np.ones(starts[-1], bool)
    is_word[starts[:-1, None] + np.arange(n_dense)] = False
    data, indices = np.ones(starts[-1], dense.dtype), np.empty(starts[-1], np.int32)
    data[~is_word], indices[~is_word] = dense.ravel(), np.tile(np.arange(n_dense), n_rows)
    indices[is_word] = np.sort(rows * np.int64(width) + places) % width
    return SparseMatrix((n_rows, width), data, indices, starts, by_column=False)
