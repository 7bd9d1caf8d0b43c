"""Drops the calendar parts that say nothing of the targets.

Four more columns of noise cost a forest up to a tenth of its loss. So a small trial forest predicts
its out-of-bag rows with each part shuffled. The part stays if that does harm, which finds effects
that depend on other columns, or if the errors then follow the part, which finds weak ones.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._base.arrays import number_by_first_row
from .._base.threads import Workers
from .._grow.training_set import TrainingSet
from .._input import Schema
from .._input.deriving import narrowed
from .._input.matrices import first_columns, take_rows
from .._model.sampling import Sampling
from .side_forests import SideForests

_MOST_ROWS = 20_000
_TREES, _LEAF = 12, 5
_BINS = 12
# In standard errors. A part of noise passes one of the tests about one time in twenty.
_CLEAR_HARM, _CLEAR_PATTERN = 2, 3


def without_idle_parts(
    data: TrainingSet, n_jobs: int | None, earlier: Schema | None = None
) -> TrainingSet:
    """The parts of an `earlier` schema stay, since its trees may use them."""
    if (kept := useful_columns(data, n_jobs, earlier)) is None:
        return data
    schema, matrix = narrowed(data.schema, data.matrix, kept)
    return replace(data, schema=schema, matrix=matrix)


def useful_columns(
    data: TrainingSet, n_jobs: int | None, earlier: Schema | None = None
) -> np.ndarray | None:
    """None if all are."""
    schema = data.schema
    doubted = set(range(schema.n_columns, schema.n_dense))
    doubted -= set(earlier.places_in(schema).tolist() if earlier else ())
    if not doubted:
        return None
    with Workers(n_jobs) as workers:
        idle = list(_idle_parts(_sample(data), sorted(doubted), workers))
    return np.delete(np.arange(schema.width), idle) if idle else None


def screened_rows(weights: np.ndarray) -> np.ndarray:
    n_rows = int(np.count_nonzero(weights))
    some = np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_ROWS), replace=False))
    return some if n_rows == len(weights) else np.flatnonzero(weights)[some]


def _sample(data: TrainingSet) -> TrainingSet:
    """Some of the rows that count, without their words."""
    rows, groups = screened_rows(data.figure_weights), data.sampling.groups
    groups = None if groups is None else number_by_first_row(groups[rows])
    return TrainingSet(
        data.schema.keeping(np.arange(data.schema.n_dense)),
        first_columns(take_rows(data.matrix, rows), data.schema.n_dense),
        data.targets.take(rows),
        Sampling(len(rows), len(rows), None, groups=groups),
        None,
        figure_weights=data.figure_weights[rows],
    )


def _idle_parts(data: TrainingSet, places: list[int], workers: Workers) -> Iterator[int]:
    side, groups = SideForests(data, 0, workers, n_trees=_TREES), data.sampling.groups
    trees, means = side.grow(data.targets, groups, _LEAF)
    judged, truth = ~np.isnan(means[:, 0]), data.targets.as_numbers()
    scale = np.ptp(truth, axis=0)
    if not judged.any() or not scale.any():
        return  # nothing speaks against the parts
    scale[scale == 0] = 1
    errors, weights = ((truth - means) / scale)[judged], data.figure_weights[judged]
    weights = weights / weights.max()
    matrix = first_columns(data.matrix, data.schema.width).copy()
    for k in places:
        cells = matrix[:, k].copy()
        matrix[:, k] = np.random.default_rng(k).permutation(cells)
        shuffled = ((truth - side.means(trees, data.targets, groups, matrix)) / scale)[judged]
        matrix[:, k] = cells
        harm = weights * (shuffled**2 - errors**2).sum(axis=1)
        does_harm = harm.sum() > _CLEAR_HARM * harm.std() * np.sqrt(len(harm))
        views = [shuffled] if data.targets.classes else [shuffled, _softened(shuffled)]
        if not (does_harm or any(_follows(each, cells[judged], weights) for each in views)):
            yield k


def _softened(errors: np.ndarray) -> np.ndarray:
    """So that a few huge amounts do not hide a pattern among the others."""
    return errors.clip(*np.quantile(errors, [0.1, 0.9], axis=0))


def _follows(errors: np.ndarray, cells: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the mean errors differ between ranges of the cells, by a chi-squared test."""
    edges = np.sort(cells)[len(cells) * np.arange(1, _BINS) // _BINS]
    bins = np.unique(edges.searchsorted(cells, "right"), return_inverse=True)[1]
    centred = errors - np.average(errors, axis=0, weights=weights)
    variance = np.average(centred**2, axis=0, weights=weights).sum()
    sums = np.array([np.bincount(bins, weights * each) for each in centred.T])
    statistic, freedom = (sums**2 / np.bincount(bins, weights**2).clip(1e-300)).sum(), bins.max()
    return bool(
        freedom and statistic > variance * (freedom + _CLEAR_PATTERN * np.sqrt(2 * freedom))
    )
