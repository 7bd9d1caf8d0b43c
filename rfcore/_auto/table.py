"""The training rows, prepared once for all steps of a search, and its clock and seeds."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._base.threads import Workers
from .._boost.bins import Bins, bin_columns
from .._fit.oob import OutOfBagSums
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._model.prediction import by_rows
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling, even_odds
from .._model.trees import Trees, join_trees
from .._tasks.voting import Vote
from .objective import Objective

# Even out of time so many trees grow, and five rows in six are out of some bag. Fewer do if
# together they would read more cells than this.
_FEWEST_TREES, _BRIEF_CELLS = 4, 4_000_000
_LEAST_WEIGHT = 1e-12  # of the mean: the booster holds weights in float32


@dataclass(frozen=True)
class Shape:
    """The settings that differ between the forests of a search."""

    share: float  # of the usable columns that are candidates at each node
    min_leaf: int = 1
    extra: bool = False  # extra trees

    def max_features(self, n_columns: int) -> int:
        return max(1, round(self.share * n_columns))

    def describe(self, n_columns: int) -> str:
        return f"max_features={self.max_features(n_columns)}, min_samples_leaf={self.min_leaf}"


class OutOfTimeError(Exception):
    """Ends a step of the search that `time_limit` leaves unfinished."""


class Table:
    """A unit is what a tree draws: a row, or a whole group. `data.sampling` draws from all."""

    def __init__(
        self,
        data: TrainingSet,
        objective: Objective,
        rules: Rules,
        seed: int,
        deadline: float,
        workers: Workers,
    ) -> None:
        """`rules` give the monotonic constraints, and the columns that those leave."""
        self.data, self.objective, self.workers = data, objective, workers
        self._rules, self._seed, self._n_seeds, self.deadline = rules, seed, 0, deadline
        self._ranks: dict[bool, Ranks | None] = {}  # by whether they are for extra trees
        self.n_rows, width = data.matrix.shape
        self.has_weight = objective.weights > 0
        self.n_counted = int(np.count_nonzero(self.has_weight))
        groups = data.sampling.groups
        self.units = np.arange(self.n_rows) if groups is None else groups
        self.n_units = self._count_units(self.has_weight)
        columns = data.schema.drawable if rules.columns is None else rules.columns
        self.columns = columns if len(columns) else np.arange(width)
        self.usable = np.isin(np.arange(width), self.columns)
        self.directions = np.zeros(width, np.int8) if rules.monotonic is None else rules.monotonic
        self.ran_out_of_time = False

    @cached_property
    def bins(self) -> Bins:
        matrix, level_counts = self.data.matrix, self.data.schema.level_counts
        return bin_columns(matrix, level_counts, self.has_weight, self.workers, self.require_time)

    @cached_property
    def kernel_weights(self) -> np.ndarray:
        return self.objective.weights.clip(_LEAST_WEIGHT).astype(np.float32) * self.has_weight

    @cached_property
    def _data_by_rows(self) -> TrainingSet:
        return replace(self.data, matrix=by_rows(self.data.matrix))

    @property
    def ranks(self) -> Ranks | None:
        """For random forests; None if none has grown."""
        return self._ranks.get(False)

    def has_time(self) -> bool:
        self.ran_out_of_time = self.ran_out_of_time or time.monotonic() > self.deadline
        return not self.ran_out_of_time

    def require_time(self) -> None:
        if not self.has_time():
            raise OutOfTimeError

    def seeds(self, n: int) -> np.ndarray:
        """Seeds that no tree has had. Only the main thread asks, so their order is fixed."""
        self._n_seeds += n
        return tree_seeds(self._seed, self._n_seeds - n, n)

    def _count_units(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.units[rows])))

    def shuffled_units(self) -> np.ndarray:
        """Those that have weight. NumPy's own shuffles may change between its releases."""
        units = np.flatnonzero(np.bincount(self.units[self.has_weight]))
        return units[tree_seeds(int(self.seeds(1)[0]), 0, len(units)).argsort(kind="stable")]

    def sampling(self, rows: np.ndarray) -> Sampling:
        """A bootstrap of these rows' units."""
        rows, groups = rows & self.has_weight, self.data.sampling.groups
        return Sampling(self.n_rows, self._count_units(rows), even_odds(rows, groups), True, groups)

    def grow(self, shape: Shape, sampling: Sampling, seeds: np.ndarray) -> Trees:
        """Past the time limit it returns fewer trees, but at least one."""
        rules = replace(
            self._rules,
            max_features=shape.max_features(len(self.columns)),
            min_leaf=shape.min_leaf,
            random_thresholds=shape.extra,
        )
        data, n_threads = replace(self.data, sampling=sampling), self.workers.n_threads
        builder = TreeBuilder(data, self.workers, self._ranks.get(shape.extra))
        self._ranks[shape.extra] = builder.ranks_for(rules)
        parts, done, began = [], 0, time.monotonic()
        fewest = min(_FEWEST_TREES, _BRIEF_CELLS // (self.n_rows * len(self.columns)))
        step = len(seeds) if math.isinf(self.deadline) else max(fewest, n_threads)
        while done < len(seeds) and (not done or self.has_time()):
            parts.append(builder.grow(rules, seeds[done : done + step]))
            done += step
            # Half of what would fit, since the first trees give a rough pace.
            fitting = (self.deadline - (now := time.monotonic())) * done / max(now - began, 1e-6)
            step = int(min(len(seeds), max(n_threads, fitting / 2)))
        return join_trees(parts)

    def out_of_bag(self, trees: Trees, sampling: Sampling) -> OutOfBagSums:
        """By row, the sums over the trees that did not draw it."""
        sums = OutOfBagSums(self._data_by_rows, Vote(), self.workers)
        sums.add(trees, sampling)
        return sums
