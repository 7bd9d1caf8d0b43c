"""Forests on the targets themselves, calibrated into scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._model.model import Member
from .._model.trees import Trees, join_trees
from .candidate import Candidate, Fitted, size_of, weighted
from .folds import Fold, Folds
from .objective import Judge
from .table import Shape, Table

TRIAL_TREES = 24
TREES = 100
_SHORT_ROWS = 2500  # there a whole forest costs little, and a few trees would undersell it


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees with their out-of-bag sums, to which more can be added."""

    table: Table
    rows: np.ndarray  # a mask of those that it draws from
    trees: Trees
    sums: np.ndarray
    counts: np.ndarray  # by row: the trees that left it out
    is_plain: bool = False

    @classmethod
    def grown(cls, table: Table, shape: Shape, rows: np.ndarray, n_trees: int) -> Self:
        """Out of time, it has fewer trees."""
        sampling = table.sampling(rows)
        trees = table.grow(shape, sampling, table.seeds(n_trees))
        sums = table.out_of_bag(trees, sampling)
        return cls(table, rows, trees, sums.sums, sums.n_trees)

    def joined(self, more: Self) -> Self:
        trees, counts = join_trees([self.trees, more.trees]), self.counts + more.counts
        return replace(self, trees=trees, sums=self.sums + more.sums, counts=counts)

    @cached_property
    def means(self) -> np.ndarray:
        """A row that was in every bag gets the prior."""
        counts = self.counts[:, None]
        return np.where(counts > 0, self.sums / counts.clip(1), self.table.objective.prior)

    @cached_property
    def fitted(self) -> Fitted:
        objective, seen = self.table.objective, self.rows & (self.counts > 0)
        judge = Judge(objective, seen if seen.any() else self.rows)
        term = (objective.plain if self.is_plain else objective.calibrated)(self.means, judge)
        member = Member(self.trees, term.weight, term.floor)
        return Fitted((member,), term.offsets, self.trees.importances())

    @property
    def scores(self) -> np.ndarray:
        (member,), offsets, _ = self.fitted
        return self.table.objective.narrow(member.term(self.means) + offsets)


class Forests(Candidate):
    """One forest for each fold, or one for all if the folds are random."""

    def __init__(self, shape: Shape, folds: Folds, forests: list[Forest]) -> None:
        self.shape, self.forests, self.table = shape, forests, forests[0].table
        self.name = "extra trees" if shape.extra else "random forest"
        self.settings = shape.describe(len(self.table.columns))
        self.n_trees = sum(len(each.trees) for each in forests)
        n_leaves = sum(len(each.trees.leaf_rows) for each in forests) * TREES / self.n_trees
        self.size = size_of(self.table, n_leaves, 1)
        self.scores = np.full(self.table.objective.truth.shape, np.nan)
        for fold, forest in zip(_own_folds(self.table, folds), forests, strict=True):
            self.scores[fold.held] = forest.scores[fold.held]

    def completed(self, folds: Folds) -> "Forests":
        first, table = self.forests[0], self.table
        # On later rows it only informs a choice, and the trial had all folds.
        if not folds.are_random or self.n_trees >= TREES:
            return self
        more = Forest.grown(table, self.shape, first.rows, TREES - self.n_trees)
        return Forests(self.shape, folds, [first.joined(more)])

    def refitted(self, folds: Folds, hasty: bool = False) -> "Forests":
        own = _own_folds(self.table, folds)
        n_trees = TRIAL_TREES if hasty else max(TRIAL_TREES, TREES // len(own))
        forests = [Forest.grown(self.table, self.shape, fold.training, n_trees) for fold in own]
        self.table.require_time()
        return Forests(self.shape, folds, forests)

    def fitted(self) -> Fitted:
        parts = [each.fitted for each in self.forests]
        return weighted(parts, [1 / len(parts)] * len(parts))


def try_forests(table: Table, shape: Shape, folds: Folds) -> Forests:
    """A few trees. Even out of time, some grow."""
    own = _own_folds(table, folds)
    n_trees = TREES if table.n_counted < _SHORT_ROWS and folds.are_random else TRIAL_TREES
    return Forests(shape, folds, [Forest.grown(table, shape, f.training, n_trees) for f in own])


def plain_forest(table: Table, shape: Shape) -> Forests:
    """As a random forest would predict. Rows that were in every bag have no scores."""
    forest = replace(Forest.grown(table, shape, table.has_weight, TREES), is_plain=True)
    return Forests(shape, Folds((Fold(table.has_weight, forest.counts > 0),)), [forest])


def _own_folds(table: Table, folds: Folds) -> tuple[Fold, ...]:
    everything = Fold(table.has_weight, np.ones(table.n_rows, bool))
    return (everything,) if folds.are_random else folds.each
