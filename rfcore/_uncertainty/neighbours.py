"""The training rows that share leaves with a row, and the quantiles of their targets."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._base.threads import Workers, spans
from .._input import Matrix, SparseMatrix
from .._model.kept_rows import KeptRows
from .._model.model import Model
from .._model.prediction import block_rows, by_rows
from .pooling import LeafIndex

_BLOCK_LEAVES = 1 << 18  # rows x trees of one task: 4 MB of scratch
_BRIEF_MEMBERS = 100_000  # rows x trees x the largest leaf: a millisecond or two at most
_SHARED_LEAF = 16  # rows of the largest leaf, from which pooling can cost far more than a look-up

Outs = list[np.ndarray]  # each with an entry for each row

_indexes: WeakKeyDictionary[KeptRows, LeafIndex] = WeakKeyDictionary()


class SimilarRows(NamedTuple):
    """The training rows behind each prediction, heaviest first.

    Attributes
    ----------
    indices : ndarray of shape (rows, k)
        Positions in the training table, or -1 in unused places.
    weights : ndarray of shape (rows, k)
        Each one's share of the prediction, or 0 in unused places.
    """

    indices: np.ndarray
    weights: np.ndarray


def require_kept_rows(model: Model, method: str) -> KeptRows:
    if (kept := model.bagged.kept) is None:
        raise ValueError(
            f"{method} needs the training rows, which this forest did not keep. Call fit with "
            "keep_rows=True. partial_fit, merge and a fit on a Dask collection keep none."
        )
    return kept


def similar_rows(model: Model, matrix: Matrix, k: Any, n_jobs: int | None) -> SimilarRows:
    require_kept_rows(model, "similar_rows")
    if not isinstance(k, Integral) or isinstance(k, bool):
        raise TypeError(f"k must be a whole number of rows, not {k!r}. Pass an int such as 10.")
    if k < 1:
        raise ValueError(f"k is {k}. Ask for 1 or more similar rows.")
    shape = matrix.shape[0], int(k)
    indices, weights = np.full(shape, -1, np.int64), np.zeros(shape)

    def answer(index: LeafIndex, nodes: np.ndarray, outs: Outs, stop: np.ndarray) -> None:
        index.heaviest(model.router, nodes, outs[0], outs[1], stop)

    _by_blocks(answer, [indices, weights], model, matrix, n_jobs)
    return SimilarRows(indices, weights)


def predict_quantiles(
    model: Model, matrix: Matrix, quantiles: Any, n_jobs: int | None
) -> np.ndarray:
    kept = require_kept_rows(model, "predict_quantiles")
    assert kept.targets is not None
    levels, places = np.unique(_checked_quantiles(quantiles), return_inverse=True)
    ranks, targets = kept.target_ranks, kept.targets
    out = np.empty((matrix.shape[0], len(levels), targets.shape[1]))

    def answer(index: LeafIndex, nodes: np.ndarray, outs: Outs, stop: np.ndarray) -> None:
        index.quantiles(model.router, nodes, ranks, targets, levels, outs[0], stop)

    _by_blocks(answer, [out], model, matrix, n_jobs)
    return (out if targets.shape[1] > 1 else out[:, :, 0]).take(places, axis=1)


def _checked_quantiles(quantiles: Any) -> np.ndarray:
    remedy = "Pass shares from 0 to 1, such as [0.05, 0.5, 0.95]."
    given = np.atleast_1d(np.asarray(quantiles, object))
    if given.ndim > 1 or not all(isinstance(each, Real) for each in given):
        raise TypeError(f"quantiles must be a list of numbers, not {quantiles!r}. {remedy}")
    if not len(given):
        raise ValueError(f"quantiles is empty. {remedy}")
    for each in given:
        if not 0 <= each <= 1:
            raise ValueError(f"quantiles holds {each}. {remedy}")
    return given.astype(float)


def _by_blocks(
    answer: Callable[[LeafIndex, np.ndarray, Outs, np.ndarray], None],
    outs: Outs,
    model: Model,
    matrix: Matrix,
    n_jobs: int | None,
) -> None:
    """Have `answer` fill `outs` from the nodes where each block of rows ends."""
    router, n_trees, matrix = model.router, len(model.trees), by_rows(matrix)
    index, n_rows = _index_of(model), matrix.shape[0]
    most = min(block_rows(router, matrix, n_trees), _BLOCK_LEAVES // n_trees)
    brief = n_rows * n_trees * index.largest_leaf < _BRIEF_MEMBERS
    repeats = _Repeats(n_rows, n_trees) if index.largest_leaf >= _SHARED_LEAF else None
    with Workers(1 if brief else n_jobs) as workers:

        def work(span: tuple[int, int]) -> None:
            nodes = np.empty((span[1] - span[0], n_trees), np.int64)
            router.leaves(block_of(matrix, *span), 0, len(nodes), nodes)
            if repeats is None:
                answer(index, nodes, [out[slice(*span)] for out in outs], workers.stop)
            elif len(rows := repeats.new_rows(nodes, span[0])):
                parts = [out[rows] for out in outs]
                answer(index, nodes[rows - span[0]], parts, workers.stop)
                for out, part in zip(outs, parts, strict=True):
                    out[rows] = part

        workers.map(work, spans(n_rows, most, workers.n_threads), brief)
    if repeats is not None:
        for out in outs:
            repeats.fill_in(out)


class _Repeats:
    """Rows that end in the same leaves have one answer, which is worked out once.

    On a table of few distinct rows the leaves grow with the table, so a pool for every row would
    take quadratic time.
    """

    def __init__(self, n_rows: int, n_trees: int) -> None:
        self._factors = np.random.default_rng(0).integers(2**64, size=(n_trees, 2), dtype=np.uint64)
        self._row_of: dict[bytes, int] = {}  # by a 128-bit hash of the leaves
        self._sources = np.empty(n_rows, np.int64)

    def new_rows(self, nodes: np.ndarray, first: int) -> np.ndarray:
        """Of the block that starts at row `first`, the rows whose leaves no row had so far."""
        keys = (nodes.view(np.uint64) @ self._factors).view("V16").ravel().tolist()
        rows = np.arange(first, first + len(nodes))
        self._sources[rows] = list(map(self._row_of.setdefault, keys, rows.tolist()))
        return rows[self._sources[rows] == rows]

    def fill_in(self, out: np.ndarray) -> None:
        repeated = np.flatnonzero(self._sources != np.arange(len(out)))
        out[repeated] = out[self._sources[repeated]]


def _index_of(model: Model) -> LeafIndex:
    kept, trees = model.bagged.kept, model.trees
    assert kept is not None
    if kept not in _indexes:
        _indexes[kept] = LeafIndex(trees.members, trees.leaf_rows, kept.n_rows)
    return _indexes[kept]


def block_of(matrix: Matrix, first: int, last: int) -> Matrix:
    if not isinstance(matrix, SparseMatrix):
        return matrix[first:last]
    starts = matrix.indptr[first : last + 1]
    cells = slice(starts[0], starts[-1])
    return replace(
        matrix,
        shape=(last - first, matrix.shape[1]),
        data=matrix.data[cells],
        indices=matrix.indices[cells],
        indptr=starts - starts[0],
    )
