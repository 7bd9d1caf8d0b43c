"""The training rows, ranked once, and the ways to grow trees on all or some of them."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from .._base.threads import Workers
from .._fit.oob import OutOfBagSums
from .._grow.bagging import TreeBuilder
from .._grow.ranks import rank_columns
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.prediction import by_rows
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling
from .._model.trees import Trees
from .._model.voting import Vote
from .objective import Objective

N_FOLDS = 5
_DISTINCT_SHARE = 0.632


@dataclass(frozen=True)
class Shape:
    """The settings that differ between the forests of a search."""

    share: float  # of the usable columns that are candidates at each node
    min_leaf: int = 1
    max_depth: int | None = None
    extra: bool = False  # extra trees

    def max_features(self, n_columns: int) -> int:
        return max(1, round(self.share * n_columns))

    def describe(self, n_columns: int) -> str:
        words = ["extra"] * self.extra + [f"max_features={self.max_features(n_columns)}"]
        words += [f"min_samples_leaf={self.min_leaf}"]
        return ", ".join(words + [f"max_depth={self.max_depth}"] * bool(self.max_depth))


@dataclass(frozen=True, eq=False)
class Bag:
    """The rows that some trees draw from, and the columns that they may split on."""

    rows: np.ndarray  # a mask
    sampling: Sampling
    columns: np.ndarray | None = None  # None for all


class Table:
    """A unit is what a tree draws: a row, or a whole group. `data.sampling` draws from all."""

    def __init__(self, data: TrainingSet, seed: int, deadline: float, workers: Workers) -> None:
        self.data, self.workers = replace(data, matrix=by_rows(data.matrix)), workers
        self._seed, self._n_seeds, self._deadline = seed, 0, deadline
        self._ranks = {  # by whether they are for extra trees
            by_value: rank_columns(data.matrix, data.schema.level_counts, workers, by_value)
            for by_value in (False, True)
        }
        self.n_rows, self.n_columns = data.matrix.shape
        self.has_weight = data.sampling.has_weight()
        weights = self.has_weight * 1.0 if data.row_weights is None else data.row_weights
        self.objective = Objective(data.targets, weights)
        groups = data.sampling.groups
        self._units = np.arange(self.n_rows) if groups is None else groups
        self.n_units = self._count_units(self.has_weight)
        self.ran_out_of_time = False

    def has_time(self) -> bool:
        self.ran_out_of_time = self.ran_out_of_time or time.monotonic() > self._deadline
        return not self.ran_out_of_time

    def seeds(self, n: int) -> np.ndarray:
        """Seeds that no tree has had. Only the main thread asks, so their order is fixed."""
        self._n_seeds += n
        return tree_seeds(self._seed, self._n_seeds - n, n)

    def _count_units(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self._units[rows])))

    def _shuffled_units(self) -> np.ndarray:
        """The units that have weight. NumPy's own shuffles may change between its releases."""
        units = np.flatnonzero(np.bincount(self._units[self.has_weight]))
        return units[tree_seeds(int(self.seeds(1)[0]), 0, len(units)).argsort(kind="stable")]

    def bag(self, rows: np.ndarray, replace: bool = True) -> Bag:
        """Trees draw a bootstrap of these rows' units, or as many distinct ones as one holds."""
        rows, groups = rows & self.has_weight, self.data.sampling.groups
        n_draws = round(self._count_units(rows) * (1 if replace else _DISTINCT_SHARE))
        return Bag(rows, Sampling(self.n_rows, n_draws, even_odds(rows, groups), replace, groups))

    def sample(self, most_rows: int) -> np.ndarray:
        """A mask of whole units with about this many rows, or of all."""
        units = self._shuffled_units()
        n_taken = math.ceil(len(units) * most_rows / np.count_nonzero(self.has_weight))
        return np.isin(self._units, units[: max(n_taken, 4 * N_FOLDS)])

    def folds(self) -> np.ndarray:
        """Each row's fold. Groups stay whole, and without groups each class is spread evenly."""
        units = self._shuffled_units()
        if self.objective.classifies and self.data.sampling.groups is None:
            units = units[self.data.targets.values[units, 0].argsort(kind="stable")]
        by_unit = np.zeros(self._units.max() + 1, np.uint8)
        by_unit[units] = np.arange(len(units)) % N_FOLDS
        return by_unit[self._units]

    def grow(
        self,
        bag: Bag,
        shape: Shape,
        seeds: np.ndarray,
        workers: Workers,
        targets: Targets | None = None,
        keep_rows: bool = False,
    ) -> Trees:
        data = replace(self.data, sampling=bag.sampling, targets=targets or self.data.targets)
        n_columns = self.n_columns if bag.columns is None else len(bag.columns)
        rules = Rules(
            criterion="squared_error" if data.targets.classes is None else "gini",
            max_features=shape.max_features(n_columns),
            max_depth=shape.max_depth or self.n_rows,
            min_split=2,
            min_leaf=shape.min_leaf,
            max_leaves=0,
            min_weight_share=0,
            min_decrease=0,
            ccp_alpha=0,
            monotonic=None,
            balance_each_tree=False,
            random_thresholds=shape.extra,
            keep_rows=keep_rows,
            columns=bag.columns,
        )
        return TreeBuilder(data, workers, self._ranks[rules.random_thresholds]).grow(rules, seeds)

    def out_of_bag(self, trees: Trees, bag: Bag, workers: Workers) -> OutOfBagSums:
        """By row, the sums over the trees that did not draw it, for any trees of that bag."""
        targets = self.data.targets
        if not len(trees.class_counts):  # the targets only feed a loss curve, which is not read
            targets = Targets(self.objective.truth, None)
        sums = OutOfBagSums(replace(self.data, targets=targets), Vote(), workers)
        sums.add(trees, bag.sampling)
        return sums


def even_odds(rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
    """Odds by row that draw every unit of these rows equally often, and no other."""
    if rows.all():
        return None
    if groups is None:
        return rows.astype(float)
    # A group's odds are the mean of its rows'.
    return rows * (np.bincount(groups) / np.bincount(groups, rows).clip(1))[groups]
