"""SciPy sparse matrices, checked and brought into one form.

SciPy's compiled routines trust index arrays and crash on broken ones, so every format is taken
apart and checked with NumPy first.
"""

import itertools
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .columns import float_dtype
from .limits import check_shape


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """A matrix in CSR form, or in CSC form if `by_column`.

    Attributes
    ----------
    shape : tuple of int
        Rows and columns, whatever the form.
    data : ndarray of float32 or float64
        The stored values, which may include zeros and NaN.
    indices : ndarray of int32
        Strictly ascending within each row (each column if `by_column`).
    indptr : ndarray of int64
        Where each row (column) starts in `data`, then the length of `data`.
    by_column : bool
        Whether the form is CSC.
    """

    shape: tuple[int, int]
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    by_column: bool

    def as_rows(self) -> "SparseMatrix":
        """Return the CSR form."""
        return _other_form(self) if self.by_column else self

    def as_columns(self) -> "SparseMatrix":
        """Return the CSC form."""
        return self if self.by_column else _other_form(self)

    def placed(self, columns: np.ndarray, n_columns: int) -> "SparseMatrix":
        """Return a wider matrix, with these columns at the ascending `columns` among zeros."""
        if self.shape[1] == n_columns:
            return self
        rows = self.as_rows()
        return replace(rows, shape=(self.shape[0], n_columns), indices=columns[rows.indices])

    def as_dense(self) -> np.ndarray:
        """Return the matrix with its zeros."""
        dense = np.zeros(self.shape, self.data.dtype)
        lines = np.arange(len(self.indptr) - 1).repeat(np.diff(self.indptr))
        (dense.T if self.by_column else dense)[lines, self.indices] = self.data
        return dense


def is_sparse(X: Any) -> bool:
    """Tell a SciPy sparse matrix without importing SciPy: if there is one, that has been done."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(X)


def read_sparse(X: Any) -> SparseMatrix:
    """Read any SciPy format. A well-formed CSR or CSC matrix shares its data and indices."""
    check_shape(X.shape)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass the real and imaginary parts of X.")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"Sparse X must hold numbers, but its dtype is {X.dtype}. Convert it.")
    if X.format in ("csr", "csc"):
        matrix = _from_compressed(X)
    else:
        matrix = _from_entries(X.shape, *_ENTRY_READERS[X.format](X))
    if not _is_strictly_ascending(matrix):
        # Changing form is a stable sort, so duplicates add up in their stored order and dtype,
        # exactly as in toarray().
        matrix = _other_form(_other_form(matrix, sum_duplicates=True))
    return replace(matrix, data=np.require(matrix.data, float_dtype(matrix.data.dtype), ["C", "A"]))


def from_columns(n_rows: int, columns: list[tuple[np.ndarray, np.ndarray]]) -> SparseMatrix:
    """Make a matrix from the ascending rows and the values that each column stores."""
    rows, values = zip(*columns, strict=True)
    is_wide = np.float64 in {float_dtype(each.dtype) for each in values}
    data = np.concatenate(values, dtype=np.float64 if is_wide else np.float32, casting="unsafe")
    indices = _indices(np.concatenate(rows), n_rows, "row indices")
    indptr = starts_of(np.array(list(map(len, rows))))
    matrix = _assemble((n_rows, len(columns)), data, indices, indptr, by_column=True)
    _require(len(data) == len(indices), "indices and data differ in length")
    _require(_is_strictly_ascending(matrix), "the rows of a column do not ascend")
    return matrix


def _other_form(matrix: SparseMatrix, sum_duplicates: bool = False) -> SparseMatrix:
    from scipy import sparse

    # With an int64 indptr, SciPy would copy the indices to int64 too.
    indptr = matrix.indptr.astype(np.int32) if len(matrix.data) < 2**31 else matrix.indptr
    arrays = (matrix.data, matrix.indices, indptr)
    if matrix.by_column:
        other = sparse.csc_array(arrays, shape=matrix.shape).tocsr()
    else:
        other = sparse.csr_array(arrays, shape=matrix.shape).tocsc()
    if sum_duplicates:
        other.sum_duplicates()
    return _assemble(matrix.shape, other.data, other.indices, other.indptr, not matrix.by_column)


def _assemble(
    shape: Any, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, by_column: bool
) -> SparseMatrix:
    return SparseMatrix(
        (int(shape[0]), int(shape[1])),
        np.require(data, data.dtype.newbyteorder("="), ["C", "A"]),
        np.require(indices, np.int32, ["C", "A"]),
        np.require(indptr, np.int64, ["C", "A"]),
        by_column,
    )


def _is_strictly_ascending(matrix: SparseMatrix) -> bool:
    is_in_order = np.ones(len(matrix.indices) + 1, dtype=bool)
    np.greater(matrix.indices[1:], matrix.indices[:-1], out=is_in_order[1:-1])
    is_in_order[matrix.indptr] = True  # each line starts afresh
    return bool(is_in_order.all())


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"Sparse X is broken: {problem}. Build the matrix again from its source.")


def _integers(array: Any, name: str) -> np.ndarray:
    array = np.asarray(array)
    is_integral = array.dtype.kind in "iu" or array.size == 0
    _require(array.ndim == 1 and is_integral, f"its {name} are not a flat array of integers")
    return array


def _indices(array: Any, bound: int, name: str) -> np.ndarray:
    array = _integers(array, name)
    is_inside = array.size == 0 or (array.min() >= 0 and array.max() < bound)
    _require(is_inside, f"its {name} are not all between 0 and {bound - 1}")
    return array


def _compressed_arrays(X: Any, n_lines: int, line_length: int) -> tuple[np.ndarray, ...]:
    """Return checked data, indices and indptr, without the spare room that SciPy allows."""
    indptr, indices = _integers(X.indptr, "index pointers"), _integers(X.indices, "indices")
    _require(len(indptr) == n_lines + 1, f"indptr has {len(indptr)} entries, not {n_lines + 1}")
    _require(indptr[0] == 0 and (indptr[1:] >= indptr[:-1]).all(), "indptr does not rise from 0")
    _require(len(indices) == len(X.data), "indices and data differ in length")
    count = int(indptr[-1])
    _require(count <= len(indices), "indptr points past the end of the data")
    return X.data[:count], _indices(indices[:count], line_length, "indices"), indptr


def _from_compressed(X: Any) -> SparseMatrix:
    _require(np.ndim(X.data) == 1, "its data is not a flat array")
    by_column = X.format == "csc"
    data, indices, indptr = _compressed_arrays(X, *(X.shape[::-1] if by_column else X.shape))
    return _assemble(X.shape, data, indices, indptr, by_column)


def _from_entries(shape: tuple[int, int], rows: Any, columns: Any, data: Any) -> SparseMatrix:
    rows = _indices(rows, shape[0], "row indices").astype(np.int32, copy=False)
    columns = _indices(columns, shape[1], "column indices")
    _require(data.shape == rows.shape == columns.shape, "indices and data differ in length")
    indptr = np.concatenate([[0], np.bincount(rows, minlength=shape[0]).cumsum()])
    if (rows[1:] < rows[:-1]).any():
        order = np.argsort(rows, kind="stable")
        data, columns = data[order], columns[order]
    return _assemble(shape, data, columns, indptr, by_column=False)


def _coo_entries(X: Any) -> tuple[Any, ...]:
    return X.row, X.col, X.data


def _bsr_entries(X: Any) -> tuple[Any, ...]:
    _require(np.ndim(X.data) == 3 and all(X.data.shape[1:]), "its data is not an array of blocks")
    height, width = X.data.shape[1:]
    _require(X.shape[0] % height == X.shape[1] % width == 0, "its blocks do not tile its shape")
    blocks, indices, indptr = _compressed_arrays(X, X.shape[0] // height, X.shape[1] // width)
    tops = np.arange(0, X.shape[0], height).repeat(np.diff(indptr).astype(np.intp))
    block, row, column = np.nonzero(blocks)
    lefts = indices.astype(np.intp) * width
    return tops[block] + row, lefts[block] + column, blocks[block, row, column]


def _dia_entries(X: Any) -> tuple[Any, ...]:
    offsets = _integers(X.offsets, "offsets")
    _require(np.ndim(X.data) == 2 and len(X.data) == len(offsets), "offsets and data do not match")
    diagonal, columns = np.nonzero(X.data[:, : X.shape[1]])
    rows = columns - offsets.astype(np.int64)[diagonal]
    inside = (rows >= 0) & (rows < X.shape[0])  # diagonals are padded past the edges
    return rows[inside], columns[inside], X.data[diagonal[inside], columns[inside]]


def _lil_entries(X: Any) -> tuple[Any, ...]:
    lengths = list(map(len, X.rows))
    _require(len(lengths) == X.shape[0], "it does not have one list for each row")
    _require(lengths == list(map(len, X.data)), "indices and data differ in length")
    data = np.fromiter(itertools.chain.from_iterable(X.data), dtype=X.dtype)
    return np.arange(X.shape[0]).repeat(lengths), list(itertools.chain.from_iterable(X.rows)), data


def _dok_entries(X: Any) -> tuple[Any, ...]:
    keys = X.keys()
    _require(all(isinstance(key, tuple) and len(key) == 2 for key in keys), "a key is not a pair")
    return [key[0] for key in keys], [key[1] for key in keys], np.fromiter(X.values(), X.dtype)


_ENTRY_READERS = {
    "coo": _coo_entries,
    "bsr": _bsr_entries,
    "dia": _dia_entries,
    "lil": _lil_entries,
    "dok": _dok_entries,
}
