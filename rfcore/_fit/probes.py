"""Tells held-out rows from training rows, by short hashes of a few of those and of no target."""

import math
from dataclasses import replace

import numpy as np

from .._base.threads import Workers
from .._input import Matrix, SparseMatrix
from .._input.matrices import take_rows
from .._model.runs import Run
from .alike import hash_rows

_SPREAD, _AT_ENDS = 24, 4  # the first and last rows are the likeliest to be passed alone
_LEAST_FOUND = 3
_TOLERATED = 0.25  # of the rows; real held-out rows may have a few copies in training


def _short_hashes(rows: Matrix, workers: Workers) -> np.ndarray:
    """Of float32 cells, so that the table's precision does not count."""
    with np.errstate(over="ignore"):
        if isinstance(rows, SparseMatrix):
            rows = replace(rows, data=rows.data.astype(np.float32))
        else:
            rows = rows.astype(np.float32, copy=False)
    return hash_rows(rows, workers).astype(np.uint32)


def probes_of(matrix: Matrix, workers: Workers) -> np.ndarray:
    n_rows, ends = matrix.shape[0], np.arange(-_AT_ENDS, _AT_ENDS)
    rows = np.union1d(ends % n_rows, np.arange(1, _SPREAD + 1) * n_rows // (_SPREAD + 1))
    return np.unique(_short_hashes(take_rows(matrix, rows), workers))


def are_held_out(runs: tuple[Run, ...], distinct_rows: Matrix, workers: Workers) -> bool:
    """False too where a run has no probes."""
    hashes, counts = np.unique(_short_hashes(distinct_rows, workers), return_counts=True)
    n_rows = counts.sum()
    by_chance = counts[counts > 1].sum() / n_rows  # as on a table of few values
    for run in runs:
        if run.probes is None:
            return False
        n, n_found = len(run.probes), np.isin(run.probes, hashes).sum()
        excess = n_found - n * by_chance - 3 * math.sqrt(n * by_chance * (1 - by_chance))
        n_shared = excess / n * run.sampling.n_rows
        if excess >= min(n, _LEAST_FOUND) and n_shared > _TOLERATED * n_rows:
            return False
    return True
