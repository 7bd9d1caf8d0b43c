"""How much the loss on held-out rows rises when a column is shuffled."""

from statistics import NormalDist

import numpy as np

from .._input import Matrix, SparseMatrix
from .._input.matrices import take_rows
from .._input.targets import Targets
from .._model.model import Model
from .reliance import FALSE_ALARMS, Reliance


def measure(
    model: Model, matrix: Matrix, targets: Targets, columns: np.ndarray, n_jobs: int | None
) -> Reliance:
    n_rows, n_columns, truth = matrix.shape[0], model.schema.n_columns, targets.as_numbers()
    n_terms = model.task.n_outputs * (2 if set(targets.class_counts) == {2} else 1)

    def losses(rows: Matrix) -> np.ndarray:
        return ((model.outputs(rows, n_jobs) - truth) ** 2).sum(axis=1) / n_terms

    plain, donors = losses(matrix), take_rows(matrix, np.random.default_rng(0).permutation(n_rows))
    rise, error = np.zeros(n_columns), np.zeros(n_columns)
    for j in columns.tolist():
        added = losses(_mixed(matrix, donors, model.schema.sources == j)) - plain
        rise[j], error[j] = added.mean(), added.std() / np.sqrt(n_rows - 1)
    return Reliance(rise, error, rise > -NormalDist().inv_cdf(FALSE_ALARMS / n_columns) * error)


def _mixed(own: Matrix, donors: Matrix, taken: np.ndarray) -> Matrix:
    """With the `taken` columns from `donors`."""
    if not (isinstance(own, SparseMatrix) and isinstance(donors, SparseMatrix)):
        return np.where(taken, np.asarray(donors), np.asarray(own))
    n_rows, parts = own.shape[0], (own, donors)
    rows = np.concatenate([np.arange(n_rows).repeat(np.diff(each.indptr)) for each in parts])
    columns, cells = np.r_[own.indices, donors.indices], np.r_[own.data, donors.data]
    kept = np.flatnonzero(np.r_[~taken[own.indices], taken[donors.indices]])
    kept = kept[np.lexsort((columns[kept], rows[kept]))]
    starts = rows[kept].searchsorted(np.arange(n_rows + 1))
    return SparseMatrix(own.shape, cells[kept], columns[kept], starts, False)
