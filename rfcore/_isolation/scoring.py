"""The mean path length of each row."""

import numpy as np

from .._base.threads import Workers, spans
from .._input import Matrix
from .._model.model import Model
from .._tasks.isolation import depth_limit
from .full_trees import FullTrees

_LEAST_ROWS = 64  # fewer do not repay filling the trees out
_MOST_DEPTH = 10  # deeper trees would be mostly filling, and several times their own size
_MOST_COLUMNS = 1024  # a block of longer rows outgrows the cache
_BLOCK_WALKS = 8_000_000  # rows x trees: a fraction of a second, so Ctrl-C is prompt
_BRIEF_WALKS = 100_000  # about as long as starting threads


def path_lengths(model: Model, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
    """The model's outputs, bit for bit. Rows of numbers without gaps take a quicker way."""
    n_rows = matrix.shape[0]
    if not isinstance(matrix, np.ndarray) or n_rows < _LEAST_ROWS or not (full := _full(model)):
        return model.outputs(matrix, n_jobs)[:, 0]
    lengths, brief = np.empty(n_rows), n_rows * model.n_trees < _BRIEF_WALKS
    with Workers(1 if brief else n_jobs) as workers:
        blocks = spans(n_rows, _BLOCK_WALKS // model.n_trees, workers.n_threads)
        workers.map(lambda span: full.means(matrix, *span, lengths), blocks, workers.n_threads == 1)
    if len(with_gaps := np.flatnonzero(np.isnan(lengths))):
        lengths[with_gaps] = model.outputs(matrix[with_gaps], n_jobs)[:, 0]
    return lengths


def _full(model: Model) -> FullTrees | None:
    trees, depth = model.trees, depth_limit(max(run.sampling.n_draws for run in model.runs))
    if depth > _MOST_DEPTH or trees.n_columns > _MOST_COLUMNS or trees.level_counts.max() >= 0:
        return None
    column, child, threshold, _ = trees.unpacked()
    value = np.empty(len(column))
    value[column < 0] = trees.leaf_value[:, 0]
    full = FullTrees(trees.node_start, column, child, threshold, value, trees.n_columns, depth)
    return full if full.fits else None
