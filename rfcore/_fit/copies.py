"""Finds the rows that are copies of others, and tells them from rows that repeat by chance.

A copy in the bag answers for its twin out of it, which no new row will enjoy. A repeat by chance
does the same, but so it will for new rows. Repeats are put down to chance if the values in the row
are common enough, or if rows with equal columns often differ in their targets.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import number_by_first_row
from .._base.threads import Workers
from .._input import Matrix
from .._input.matrices import filled_cells
from .._input.targets import Targets
from .._model.prediction import by_rows
from .alike import hash_alike
from .row_hashes import hash_dense

_COMMON = 0.25  # rows expected with these values; it bounds the share of rows wrongly grouped
_DISAGREEING = 0.25  # of how often any two rows disagree in their targets
_MOST_TIMES = 20  # that the average row is copied; beyond it the table is one of few values
_LEAST_MULTIPLES = 30  # distinct rows, whose counts do not all share a factor by chance
_SAMPLE_CELLS, _SLOT_BITS = 1 << 18, 20  # for the frequencies of values


class Copies(NamedTuple):
    groups: np.ndarray  # int32 by row, numbered in order of first appearance
    counted: np.ndarray  # by row: whether it is the one that stands for its copies


def find_copies(
    matrix: Matrix, targets: Targets, workers: Workers, has_weight: np.ndarray | None = None
) -> Copies | None:
    """None if there are no copies. A row of no weight never stands for others."""
    matrix = by_rows(matrix)
    of_x = hash_alike(matrix, workers)
    if np.diff(np.sort(of_x)).all():
        return None
    of_y = hash_alike(targets.values.astype(float, copy=False), workers, within=of_x)
    same_x, same_y, same_both = map(number_by_first_row, (of_x, of_y, of_x + 3 * of_y))
    if same_both.max() + 1 == len(same_both):
        return None

    with_x = np.bincount(same_x)[same_x]
    rare_x = with_x > 1
    if len(same_x) > _MOST_TIMES * (same_x.max() + 1):
        rare_x[:] = False
    rare_x[rare_x] = _expected_rows(matrix, same_x, rare_x) < _COMMON
    if _disagreement(same_x[rare_x], same_both[rare_x]) > _DISAGREEING * _disagreement(
        np.zeros_like(same_y), same_y
    ):
        rare_x[:] = False
    # Where the columns repeat by chance, a target of many values may still mark a copy.
    distinct = np.unique(same_both, return_index=True)[1]
    others_with_y = np.bincount(same_y[distinct])[same_y] - 1
    rare_y = with_x * others_with_y < _COMMON / 10 * len(distinct)
    rare_y &= targets.values.dtype.kind == "f" and same_y.max() >= _LEAST_MULTIPLES
    is_copy = rare_x | rare_y | _in_multiples(same_both, same_y, distinct)

    n, rows = len(same_x), np.arange(len(same_x))
    sets = np.where(is_copy, same_both, n + rows)
    ranked = rows if has_weight is None else (~has_weight).argsort(kind="stable")
    counted = np.zeros(n, bool)
    counted[ranked[np.unique(sets[ranked], return_index=True)[1]]] = True
    if counted.all():
        return None
    return Copies(number_by_first_row(np.where(rare_x, 2 * n + same_x, sets)), counted)


def _disagreement(sets: np.ndarray, subsets: np.ndarray) -> float:
    """The chance that a row and a random other one of its set are in different subsets."""
    if len(sets) < 2:
        return 0.0
    in_set, in_subset = np.bincount(sets)[sets], np.bincount(subsets)[subsets]
    return float(np.mean((in_set - in_subset) / (in_set - 1)))


def _in_multiples(same_both: np.ndarray, same_y: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """By row, whether its whole class was repeated, which leaves every count a multiple."""
    counts, classes = np.bincount(same_both), same_y[distinct]
    factors = np.zeros(same_y.max() + 1, np.int64)
    np.gcd.at(factors, classes, counts)
    # Rows that repeated before the table did are still repeats by chance.
    return ((factors > 1) & (np.bincount(classes) >= _LEAST_MULTIPLES))[same_y] & (
        counts[same_both] == factors[same_y]
    )


def _expected_rows(matrix: Matrix, same_x: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each wanted row, the rows that would have its values if columns were independent."""
    n_rows, n_columns = matrix.shape
    step = max(1000, _SAMPLE_CELLS // n_columns)
    sample = np.linspace(0, n_rows - 1, min(n_rows, step)).astype(np.int64)
    _, columns, slots = _cells(matrix, sample)
    shares = np.bincount(slots, minlength=1 << _SLOT_BITS) / len(sample)
    of_zero = np.log1p(-np.bincount(columns, minlength=n_columns) / (len(sample) + 0.5))

    _, first, places, counts = np.unique(same_x[wanted], True, True, True)
    rows, logs = np.flatnonzero(wanted)[first], np.full(len(first), of_zero.sum())
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        owners, columns, slots = _cells(matrix, rows[part])
        found = np.log(np.maximum(shares[slots], counts[part][owners] / n_rows)) - of_zero[columns]
        logs[part] += np.bincount(owners, found, len(rows[part]))
    return (n_rows * np.exp(logs))[places]


def _cells(matrix: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells other than 0: each one's place in `rows`, its column, and a slot for its value."""
    owners, columns, values = filled_cells(matrix, rows)
    hashes = np.empty(len(values), np.uint64)
    hash_dense(np.stack([columns, values], axis=1, dtype=float), hashes)
    return owners, columns, (hashes >> np.uint64(64 - _SLOT_BITS)).astype(np.int64)
