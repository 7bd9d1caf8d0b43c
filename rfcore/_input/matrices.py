"""The same few ways into a dense matrix and a sparse one."""

import numpy as np

from .._base.arrays import starts_of
from .sparse import SparseMatrix

Matrix = np.ndarray | SparseMatrix


def cells_of(matrix: Matrix, column: int) -> np.ndarray:
    """One column as float64. It may share memory with the matrix."""
    if not isinstance(matrix, SparseMatrix):
        return matrix[:, column].astype(float, copy=False)
    cells = np.zeros(matrix.shape[0])
    if matrix.by_column:
        stored = slice(*matrix.indptr[column : column + 2])
        cells[matrix.indices[stored]] = matrix.data[stored]
    else:
        places = np.flatnonzero(matrix.indices == column)
        cells[matrix.indptr.searchsorted(places, "right") - 1] = matrix.data[places]
    return cells


def first_columns(matrix: Matrix, n_columns: int) -> np.ndarray:
    """Those columns as a dense matrix, such as the user's own. It may share memory."""
    if not isinstance(matrix, SparseMatrix):
        return matrix[:, :n_columns]
    matrix = matrix.as_rows()
    places = np.flatnonzero(matrix.indices < n_columns)
    cells = np.zeros((matrix.shape[0], n_columns), matrix.data.dtype)
    rows = matrix.indptr.searchsorted(places, "right") - 1
    cells[rows, matrix.indices[places]] = matrix.data[places]
    return cells


def take_rows(matrix: Matrix, rows: np.ndarray) -> Matrix:
    """The rows with these numbers, in this order."""
    if not isinstance(matrix, SparseMatrix):
        return matrix[rows]
    matrix = matrix.as_rows()
    counts = np.diff(matrix.indptr)[rows]
    starts = starts_of(counts)
    stored = np.arange(starts[-1]) + (matrix.indptr[rows] - starts[:-1]).repeat(counts)
    shape = len(rows), matrix.shape[1]
    return SparseMatrix(shape, matrix.data[stored], matrix.indices[stored], starts, False)
