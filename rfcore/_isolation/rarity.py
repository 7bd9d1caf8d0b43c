"""How rare each column's gaps and levels are, which a tree's small sample cannot tell."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import spans
from .._input import Matrix, SparseMatrix
from .._input.matrices import cells_of

_BLOCK_CELLS = 1 << 20


class Rarity(NamedTuple):
    """Shares of the rows' weight.

    A level's share includes all levels that are no commoner. So among a thousand even levels none
    is rare. An unseen level has the share of those that occurred once (Good, 1953).
    """

    gap_shares: np.ndarray  # by column
    unseen_shares: np.ndarray  # by column
    level_shares: np.ndarray  # column after column


def measure_rarity(matrix: Matrix, level_counts: np.ndarray, weights: np.ndarray | None) -> Rarity:
    """A sparse matrix must be by rows."""
    n_rows, n_columns = matrix.shape
    weights = np.ones(n_rows) if weights is None else weights
    total, starts = weights.sum(), starts_of(np.maximum(level_counts, 0))
    unseen, levels = np.zeros(n_columns), np.empty(starts[-1])
    for j in np.flatnonzero(level_counts >= 0).tolist():
        cells = cells_of(matrix, j)
        rows = ~np.isnan(cells) & (weights > 0)
        codes = cells[rows].astype(np.intp) + 1  # 0 for the one-offs that were not kept
        counts = np.bincount(codes, minlength=level_counts[j] + 1)
        held = np.bincount(codes, weights[rows], level_counts[j] + 1) / total
        unseen[j] = held[0] + held[1:][counts[1:] == 1].sum()
        rising = np.sort(held[1:])
        no_commoner = rising.cumsum()[rising.searchsorted(held[1:], side="right") - 1]
        levels[starts[j] : starts[j + 1]] = held[0] + no_commoner
    return Rarity(_gap_weights(matrix, weights) / total, unseen, levels)


def _gap_weights(matrix: Matrix, weights: np.ndarray) -> np.ndarray:
    n_rows, n_columns = matrix.shape
    if isinstance(matrix, SparseMatrix):
        places = np.flatnonzero(np.isnan(matrix.data))
        rows = matrix.indptr.searchsorted(places, side="right") - 1
        return np.bincount(matrix.indices[places], weights[rows], n_columns)
    sums = np.zeros(n_columns)
    for first, last in spans(n_rows, _BLOCK_CELLS // n_columns, 1):
        if (gaps := np.isnan(matrix[first:last])).any():
            rows, columns = gaps.nonzero()
            sums += np.bincount(columns, weights[first + rows], n_columns)
    return sums
