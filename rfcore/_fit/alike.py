"""Which rows are alike: equal, or equal but for rounding, as after float32 or a text file.

Rounding shows as a gap in the distances between rows. Where rows are close by chance, a grid ten
times as coarse puts ten times as many pairs in one cell, or more. Rounded copies are already
together on the finer grid.
"""

import numpy as np

from .._base.arrays import number_by_first_row, starts_of
from .._base.threads import Workers, spans
from .._input import Matrix, SparseMatrix
from .._input.matrices import RemoteRows, filled_cells
from .row_hashes import hash_dense, hash_sparse

_STEPS = 1e-1, 1e-2, 1e-3, 1e-4, 1e-5  # of the grids, as shares of a column's spread
_SHIFTS = 0.382, 0.715, 0.049  # one grid would part the twins that straddle its lines
_LEAST_PAIRS, _MOST_PAIRS_A_ROW = 10, 10
_SAMPLE_ROWS, _SAMPLE_CELLS = 200, 1 << 14
_BRIEF_CELLS = 200_000


def hash_rows(
    matrix: Matrix, workers: Workers, steps: np.ndarray | None = None, shift: float = 0
) -> np.ndarray:
    if isinstance(matrix, RemoteRows):
        return matrix.hashes(steps, shift)
    hashes = np.empty(matrix.shape[0], np.uint64)
    if isinstance(matrix, SparseMatrix):
        hash_sparse(matrix.data, matrix.indices, matrix.indptr, hashes, steps, shift)
    else:
        workers.map(
            lambda span: hash_dense(matrix[slice(*span)], hashes[slice(*span)], steps, shift),
            spans(len(hashes), (1 << 26) // matrix.shape[1], workers.n_threads),
            brief=matrix.size < _BRIEF_CELLS,
        )
    return hashes


def hash_alike(matrix: Matrix, workers: Workers, within: np.ndarray | None = None) -> np.ndarray:
    """One hash for rows that are alike. Rounding is only undone among equal hashes `within`."""
    exact, spreads = hash_rows(matrix, workers), _spreads(matrix)
    if not spreads.any():
        return exact
    own = np.uint64(0) if within is None else 3 * within
    n_equal = _count_pairs(exact + own)

    def cells(step: float, shift: float = _SHIFTS[0]) -> np.ndarray:
        return hash_rows(matrix, workers, step * spreads, shift) + own

    n_near = _count_pairs(cells(_STEPS[0])) - n_equal
    for step in _STEPS[1:]:
        if n_near < _LEAST_PAIRS:
            break
        n_before, n_near = n_near, _count_pairs(cells(step)) - n_equal
        if max(_LEAST_PAIRS, n_before / 2) <= n_near <= _MOST_PAIRS_A_ROW * len(exact):
            return exact[_first_rows([cells(step, shift) for shift in _SHIFTS])]
    return exact


def _count_pairs(hashes: np.ndarray) -> int:
    ends = np.flatnonzero(np.diff(np.sort(hashes)))
    sizes = np.diff(ends, prepend=-1, append=len(hashes) - 1)
    return int((sizes * (sizes - 1)).sum()) // 2


def _first_rows(grids: list[np.ndarray]) -> np.ndarray:
    """For each row, the first that it reaches through the cells that it shares."""
    firsts = np.arange(len(grids[0]))
    for cells in 2 * [number_by_first_row(each) for each in grids]:
        least = np.full(cells.max() + 1, len(firsts))
        np.minimum.at(least, cells, firsts)
        firsts = least[cells]
    return firsts


def _spreads(matrix: Matrix) -> np.ndarray:
    """By column, the middle half of its distinct fractions. Whole numbers do not get rounded."""
    n_rows, n_columns = matrix.shape
    n_sampled = min(n_rows, max(_SAMPLE_ROWS, _SAMPLE_CELLS // n_columns))
    _, columns, values = filled_cells(matrix, np.linspace(0, n_rows - 1, n_sampled, dtype=np.int64))
    is_fraction = np.floor(values) < values
    columns, values = _distinct_cells(columns[is_fraction], values[is_fraction], n_columns)
    found, counts = np.unique(columns, return_counts=True)
    starts = starts_of(counts)
    low, high = values[starts[:-1] + counts // 4], values[starts[1:] - 1 - counts // 4]
    spreads = np.zeros(n_columns)
    spreads[found] = np.maximum(high - low, np.abs(high) / 100)  # a constant's is only its error
    return spreads


def _distinct_cells(
    columns: np.ndarray, values: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending. A value gives up its last bits to its column, so one quick sort serves both."""

    def ordered(bits: np.ndarray) -> np.ndarray:
        """A float's bits as an integer of the same order, and back."""
        return bits ^ (bits >> 63 & np.iinfo(np.int64).max)

    lost = int(n_columns).bit_length() + 1
    kept, half = 64 - lost, 1 << (63 - lost)
    keys = (ordered(values.astype(float).view(np.int64)) >> lost) + half
    keys = np.sort(columns.astype(np.int64) << kept | keys)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> kept, ordered(((keys & (2 * half - 1)) - half) << lost).view(float)
