"""Refuses a forest that the client could not hold, before most of the work is done."""

import math
from dataclasses import replace

import numpy as np
import psutil
from dask.utils import format_bytes
from distributed.system import memory_limit

from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._model.sampling import Sampling
from .._model.trees import TREE_ARRAYS, Trees
from ._table import Table

_COPIES = 2  # of the forest, while its trees are joined
_TRIAL_ROWS, _TRIAL_CELLS = 20_000, 4_000_000
_MOST_LEAF_BYTES = 100  # for each output


def free_bytes() -> int:
    in_use = psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available, memory_limit() - in_use)


def size_of(trees: Trees) -> int:
    return sum(getattr(trees, name).nbytes for name in TREE_ARRAYS)


class Room:
    """For `n_trees` more trees under these rules."""

    def __init__(self, rules: Rules, n_trees: int) -> None:
        self._rules, self._n_trees, self._free = rules, n_trees, free_bytes()

    def require(self, tree_bytes: float) -> None:
        if (needed := _COPIES * self._n_trees * tree_bytes) > self._free:
            leaf = math.ceil(2 * self._rules.min_leaf * needed / max(self._free, 1))
            raise ValueError(
                f"{self._n_trees:,} trees on these rows would need about "
                f"{format_bytes(int(needed))} on the client, which has "
                f"{format_bytes(max(0, self._free))} free. Raise min_samples_leaf, to {leaf:,} or "
                "more, or lower n_estimators."
            )

    def check_by_trial(self, table: Table, sampling: Sampling) -> None:
        """Grow a tree on a sample and one on a quarter of it, and carry their growth forward."""
        n_rows, rules = sampling.n_rows, self._rules
        n_units = n_rows if sampling.groups is None else int(sampling.groups.max()) + 1
        draws = sampling.n_draws / n_units or math.inf
        n_drawn = n_rows * (-math.expm1(-draws) if sampling.replace else min(1, draws))
        limits = n_drawn / rules.min_leaf, 2 ** min(rules.max_depth, 31), rules.max_leaves or n_rows
        most_bytes = min(limits) * _MOST_LEAF_BYTES * table.whole.n_outputs
        n_tried = int(min(n_drawn, _TRIAL_ROWS, _TRIAL_CELLS / table.shape[1]))
        if _COPIES * self._n_trees * most_bytes <= self._free or n_tried < 4:
            return
        rows = np.random.default_rng(0).choice(n_rows, n_tried, replace=False)
        small, large = (self._trial(table, rows[:n]) for n in (n_tried // 4, n_tried))
        n_leaves = len(large.leaf_rows)
        power = np.clip(math.log(n_leaves / len(small.leaf_rows), 4), 0, 1)
        expected = min(n_leaves * (n_drawn / n_tried) ** power, *limits)
        for_leaves = size_of(large) - large.level_scores.nbytes
        self.require(for_leaves / n_leaves * expected + large.level_scores.nbytes)

    def _trial(self, table: Table, rows: np.ndarray) -> Trees:
        data = TrainingSet(
            table.whole.schema, *table.fetch(rows), Sampling(len(rows), 0, None), None
        )
        with Workers(1) as workers:
            rules = replace(self._rules, balance_each_tree=False)
            return TreeBuilder(data, workers).grow(rules, np.zeros(1, np.uint64))
