"""The training rows, ranked once, and the ways to grow trees on all or some of them."""

import math
import threading
import time
from dataclasses import dataclass, replace

import numpy as np

from .._base.threads import Workers
from .._fit.oob import OutOfBagSums
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks, rank_columns
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.prediction import by_rows
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling, even_odds
from .._model.trees import Trees, join_trees
from .._tasks.voting import Vote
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


class OutOfTimeError(Exception):
    """Ends a step of the search that `time_limit` leaves unfinished."""


class Table:
    """A unit is what a tree draws: a row, or a whole group. `data.sampling` draws from all."""

    def __init__(self, data: TrainingSet, seed: int, deadline: float, workers: Workers) -> None:
        self.data, self.workers = replace(data, matrix=by_rows(data.matrix)), workers
        self._seed, self._n_seeds, self._deadline = seed, 0, deadline
        self._ranks: dict[bool, Ranks] = {}  # by whether they are for extra trees
        self._matrix, self._ranking = data.matrix, threading.Lock()
        self.n_rows, self.n_columns = data.matrix.shape
        self.has_weight = data.sampling.has_weight()
        weights = self.has_weight * 1.0 if data.row_weights is None else data.row_weights
        self.objective = Objective(data.targets, weights)
        groups = data.sampling.groups
        self._units = np.arange(self.n_rows) if groups is None else groups
        self.n_units = self._count_units(self.has_weight)
        self.ran_out_of_time = False

    def ranks(self, extra: bool, workers: Workers) -> Ranks:
        with self._ranking:
            if extra not in self._ranks:
                counts = self.data.schema.level_counts
                self._ranks[extra] = rank_columns(self._matrix, counts, workers, extra)
            return self._ranks[extra]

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
        if not self.data.has_groups:
            classes = np.zeros(self._units.max() + 1, np.int32)
            classes[self._units] = self.data.targets.strata[:, 0]
            units = units[classes[units].argsort(kind="stable")]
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
        essential: bool = False,
    ) -> Trees:
        """Past the time limit it raises, or if the trees are `essential` returns fewer."""
        data = replace(self.data, sampling=bag.sampling, targets=targets or self.data.targets)
        n_columns = data.schema.n_drawable if bag.columns is None else len(bag.columns)
        rules = Rules(
            criterion=data.targets.usual_criterion,
            max_features=shape.max_features(n_columns),
            max_depth=shape.max_depth or self.n_rows,
            min_leaf=shape.min_leaf,
            random_thresholds=shape.extra,
            keep_rows=keep_rows,
            columns=bag.columns,
        )
        builder, parts, done = TreeBuilder(data, workers, self.ranks(shape.extra, workers)), [], 0
        step, began = (
            len(seeds) if math.isinf(self._deadline) else workers.n_threads,
            time.monotonic(),
        )
        while done < len(seeds):
            if not self.has_time() and (done or not essential):
                if essential:
                    break
                raise OutOfTimeError
            parts.append(builder.grow(rules, seeds[done : done + step]))
            done += step
            # Half of what would fit, since the first trees give a rough pace.
            fitting = (self._deadline - (now := time.monotonic())) * done / max(now - began, 1e-6)
            step = int(min(len(seeds), max(workers.n_threads, fitting / 2)))
        return join_trees(parts)

    def out_of_bag(self, trees: Trees, bag: Bag, workers: Workers) -> OutOfBagSums:
        """By row, the sums over the trees that did not draw it, for any trees of that bag."""
        targets = self.data.targets
        if not len(trees.class_counts):  # the targets only feed a loss curve, which is not read
            targets = Targets(self.objective.truth, None)
        sums = OutOfBagSums(replace(self.data, targets=targets), Vote(), workers)
        sums.add(trees, bag.sampling)
        return sums
