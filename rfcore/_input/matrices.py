"""The same few ways into a dense matrix and a sparse one."""

from abc import ABC, abstractmethod

import numpy as np

from .._base.arrays import starts_of
from .sparse import SparseMatrix

Matrix = np.ndarray | SparseMatrix


class RemoteRows(ABC):
    """Stands for a matrix that other processes hold, in `cells_of`, `take_rows` and `hash_rows`."""

    shape: tuple[int, int]

    @abstractmethod
    def cells_of(self, column: int) -> np.ndarray: ...

    @abstractmethod
    def take(self, rows: np.ndarray) -> Matrix: ...

    @abstractmethod
    def hashes(self, steps: np.ndarray | None, shift: float) -> np.ndarray: ...


def cells_of(matrix: Matrix, column: int) -> np.ndarray:
    """One column as float64. It may share memory with the matrix."""
    if isinstance(matrix, RemoteRows):
        return matrix.cells_of(column)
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
    if isinstance(matrix, RemoteRows):
        return matrix.take(rows)
    if not isinstance(matrix, SparseMatrix):
        return matrix[rows]
    matrix = matrix.as_rows()
    counts = np.diff(matrix.indptr)[rows]
    starts = starts_of(counts)
    stored = np.arange(starts[-1]) + (matrix.indptr[rows] - starts[:-1]).repeat(counts)
    shape = len(rows), matrix.shape[1]
    return SparseMatrix(shape, matrix.data[stored], matrix.indices[stored], starts, False)


def filled_cells(matrix: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """These rows' cells other than 0: each one's place in `rows`, its column and its value."""
    block = take_rows(matrix, rows)
    if not isinstance(block, SparseMatrix):
        owners, columns = np.nonzero(block)
        return owners, columns, block[owners, columns]
    owners, is_filled = np.arange(len(rows)).repeat(np.diff(block.indptr)), block.data != 0
    return owners[is_filled], block.indices[is_filled], block.data[is_filled]
