"""Forests on the targets themselves: tuned, and calibrated into scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._base.threads import Workers
from .._fit.calibrating import fit_calibration
from .._model.model import Member
from .._model.trees import Trees, join_trees
from .candidate import Candidate
from .folds import Folds
from .table import Bag, OutOfTimeError, Shape, Table

TRIAL_TREES = 40
FOLD_TREES = 30
_CLEAR = 0.995  # a trial must bring the loss below this share of the best so far
_LEAF_SIZES = (5, 20, 80)


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees with their out-of-bag sums, to which more can be added."""

    shape: Shape
    trees: Trees
    sums: np.ndarray
    counts: np.ndarray  # by row: the trees that left it out

    def means(self, table: Table) -> np.ndarray:
        """A row that was in every bag gets the prior."""
        objective, counts = table.objective, self.counts[:, None]
        prior = np.exp(objective.base) if objective.classifies else objective.base
        return np.where(counts > 0, self.sums / counts.clip(1), prior)


def grow_forest(
    table: Table,
    bag: Bag,
    shape: Shape,
    seeds: np.ndarray,
    workers: Workers,
    essential: bool = False,
) -> Forest:
    trees = table.grow(bag, shape, seeds, workers, essential=essential)
    sums = table.out_of_bag(trees, bag, workers)
    return Forest(shape, trees, sums.sums, sums.n_trees)


def extended(table: Table, bag: Bag, forest: Forest, n_trees: int) -> Forest:
    more = grow_forest(table, bag, forest.shape, table.seeds(n_trees), table.workers, True)
    trees = join_trees([forest.trees, more.trees])
    return Forest(forest.shape, trees, forest.sums + more.sums, forest.counts + more.counts)


def calibrated(
    table: Table, name: str, settings: str, trees: Trees, means: np.ndarray
) -> Candidate:
    """From out-of-bag means: a calibration for classes, or the best slope for numbers."""
    objective = table.objective
    rows, shares = objective.judged, objective.judged_shares
    if objective.classifies:
        fitted = fit_calibration(means[rows], table.data.targets.values[rows, 0], shares)
        member, offsets = Member(trees, fitted.power, fitted.floor), fitted.offsets - objective.base
    else:
        scores = objective.narrow(means[rows] - objective.base)[:, 0]
        noise = np.square(shares).sum()  # one row's worth of pull toward a slope of 1
        slope = (shares * scores * objective.judged_truth[:, 0]).sum() + noise
        slope = max(0.1, float(slope / ((shares * scores**2).sum() + noise)))
        member, offsets = Member(trees, slope, None), -slope * objective.base
    scores = objective.narrow(member.term(means) + offsets)
    loss = objective.loss(scores)
    return Candidate(name, settings, (member,), offsets, scores, loss, trees.importances())


def as_candidate(table: Table, forest: Forest) -> Candidate:
    name = "extra trees" if forest.shape.extra else "random forest"
    settings = replace(forest.shape, extra=False).describe(table.n_columns)
    return calibrated(table, name, settings, forest.trees, forest.means(table))


def usual_shape(table: Table) -> Shape:
    root = math.isqrt(table.n_columns) / table.n_columns
    return Shape(root if table.objective.classifies else max(root, 1 / 3))


def tune(table: Table, bag: Bag, record: Callable[[Candidate], None]) -> list[Forest]:
    """Small forests that vary one setting at a time. Returns the best of each kind, best first."""
    seeds = table.seeds(TRIAL_TREES)  # the same samples, so that the settings are what differs
    best: dict[bool, tuple[float, Forest]] = {}

    def improves(shape: Shape) -> bool:
        if best and not table.has_time():
            return False
        try:
            forest = grow_forest(table, bag, shape, seeds, table.workers, essential=not best)
        except OutOfTimeError:
            return False
        record(candidate := as_candidate(table, forest))
        if better := shape.extra not in best or candidate.loss < _CLEAR * best[shape.extra][0]:
            best[shape.extra] = candidate.loss, forest
        return better

    improves(shape := usual_shape(table))
    while shape.share < 0.5 and improves(trial := replace(shape, share=min(1, 2.2 * shape.share))):
        shape = trial
    for size in _LEAF_SIZES:
        if 10 * size > table.n_rows or not improves(trial := replace(shape, min_leaf=size)):
            break
        shape = trial
    improves(Shape(min(1, 1.5 * shape.share), max(1, shape.min_leaf // 2), extra=True))
    return [forest for _, forest in sorted(best.values(), key=lambda each: each[0])]


def fold_forest(folds: Folds, shape: Shape, name: str) -> tuple[Candidate, list[np.ndarray]]:
    """One forest for each fold, as one candidate, and each one's out-of-bag scores of all rows."""
    table, bags = folds.table, folds.bags()
    forests = folds.map(
        lambda fold, seeds, workers: grow_forest(table, bags[fold], shape, seeds, workers),
        FOLD_TREES,
    )
    means = [forest.means(table) for forest in forests]
    trees = join_trees([forest.trees for forest in forests])
    settings = shape.describe(folds.n_columns)
    candidate = calibrated(table, name, settings, trees, folds.held_out(means))
    term, narrow = candidate.members[0].term, table.objective.narrow
    return candidate, [narrow(term(each) + candidate.offsets) for each in means]
