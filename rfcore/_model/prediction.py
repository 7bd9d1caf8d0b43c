"""Shares a batch of rows out among threads, in blocks that suit the cache."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._input import Matrix, SparseMatrix
from .routing import Router

_BRIEF_WALKS = 30_000  # rows x trees: about as long as starting threads
_BLOCK_BYTES = 256 << 10  # 128 kB to 1 MB did about as well; 4 MB was up to 30% slower
_BLOCK_WALKS = 4_000_000  # a fraction of a second, so that threads end together
_SPARSE_ROWS = 2048  # a few full groups of row_sets.pxi


def block_rows(router: Router, matrix: Matrix, n_trees: int) -> int:
    """Each tree in turn takes a whole block, which should stay in the L2 cache."""
    if isinstance(matrix, SparseMatrix):
        return max(1, _BLOCK_WALKS // 16 // n_trees)
    return max(1, min(_BLOCK_BYTES // (4 * router.n_columns), _BLOCK_WALKS // n_trees))


def by_rows(matrix: Matrix) -> Matrix:
    return matrix.as_rows() if isinstance(matrix, SparseMatrix) else matrix


def predict_means(router: Router, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
    """The mean leaf value or vote of each row, rows x width."""
    n_rows = matrix.shape[0]
    if n_rows == 1 and type(matrix) is np.ndarray:
        return router.means(matrix, 0, 1)
    return _fill(np.empty((n_rows, router.width)), router.means, router, matrix, n_jobs)


def find_leaves(router: Router, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
    """The node where each row ends, rows x trees."""
    out = np.empty((matrix.shape[0], router.n_trees), np.int64)
    return _fill(out, router.leaves, router, matrix, n_jobs)


def find_paths(router: Router, matrix: Matrix, n_jobs: int | None) -> Any:
    """A CSR matrix, rows x nodes of all trees, with 1 at each node that a row passes."""
    from scipy.sparse import csr_matrix

    rows, shape = by_rows(matrix), (matrix.shape[0], router.n_trees)
    lengths = _fill(np.zeros(shape, np.int64), router.paths, router, rows, n_jobs)
    starts = starts_of(lengths.ravel())
    row_starts, nodes = starts[:: router.n_trees].copy(), np.empty(starts[-1], np.int64)
    _fill(starts[:-1].reshape(shape), partial(router.paths, nodes=nodes), router, rows, n_jobs)
    marks = np.ones(len(nodes), np.intp)
    return csr_matrix((marks, nodes, row_starts), shape=(shape[0], router.n_nodes))


def _fill(
    out: np.ndarray, kernel: Callable, router: Router, matrix: Matrix, n_jobs: int | None
) -> np.ndarray:
    rows, most = by_rows(matrix), block_rows(router, matrix, router.n_trees)
    if isinstance(matrix, SparseMatrix):
        most = max(most, _SPARSE_ROWS)
    if n_jobs == 1 or len(out) * router.n_trees < _BRIEF_WALKS:
        for first, last in spans(len(out), most, 1):
            kernel(rows, first, last, out)
        return out
    with Workers(n_jobs) as workers:
        blocks = spans(len(out), most, workers.n_threads)
        workers.map(lambda span: kernel(rows, *span, out, workers.stop), blocks)
    return out
