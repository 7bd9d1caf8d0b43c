"""Grows trees on all rows of a table that no process holds (Gieseke and Igel, 2018).

The trees come in groves. A grove's top splits the rows until each leaf has about a partition's
worth. The rows then move to their leaves, where ordinary exact subtrees grow and are grafted on.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._base.threads import Workers
from .._grow.bagging import drawable_columns
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._model.trees import Trees, join_trees
from ._bags import Bags
from ._grafting import graft
from ._grove import Bag, Grove, Steps
from ._levels import order_levels
from ._room import Room, size_of
from ._subtrees import grow_below
from ._table import Partition, Table
from ._tops import grow_top

# Each grove costs a shuffle, and too few make the trees alike. More partitions make a deeper top,
# so between these bounds there is a grove for every two.
_FEWEST_GROVES, _GROVES = 10, 20
_MOST_TREES = 16  # in a grove, since each adds a byte to every row that moves
_LEAST_CAPACITY = 1000  # rows, so that tiny partitions do not make tiny samples
# Splits chosen on a sample cost accuracy. So however small the partitions are, a sample or a leaf
# of the top may have this share of the rows, up to this many cells.
_ROOMY_SHARE, _ROOMY_CELLS = 0.1, 1 << 21
# A grove's top and level scores have seen some of each tree's out-of-bag rows. With this many rows
# or groups for each leaf and level, that flatters no figure. With fewer, each tree is a grove.
_UNITS_PER_CHOICE = 200
_AT_ONCE = 3  # groves, so that the workers have work while one waits for the client


class GroveBuilder:
    def __init__(self, table: Table, data: TrainingSet) -> None:
        self._table, self._sampling = table, data.sampling
        self._bags = Bags(table, data)
        self._part_rows = max(_LEAST_CAPACITY, *table.lengths)
        roomy = min(_ROOMY_SHARE * sum(table.lengths), _ROOMY_CELLS / table.whole.schema.width)
        self._capacity = max(self._part_rows, int(roomy))

    def grow(self, rules: Rules, seeds: np.ndarray, workers: Workers) -> Trees:
        room = Room(rules, len(seeds))
        room.check_by_trial(self._table, self._sampling)
        rules = replace(rules, columns=drawable_columns(self._table.whole.schema, rules))
        groves = np.array_split(seeds, self._count_groves(len(seeds)))
        workers.expect_trees(len(seeds))
        parts: dict[int, list[Trees]] = {}
        n_trees = n_bytes = 0
        for number, trees in self._in_turns(self._steps(rules, own) for own in groves):
            parts[number] = trees
            n_trees, n_bytes = n_trees + len(trees), n_bytes + sum(map(size_of, trees))
            room.require(n_bytes / n_trees)
            workers.report_trees(len(trees))
        return join_trees([tree for number in sorted(parts) for tree in parts.pop(number)])

    def _count_groves(self, n_trees: int) -> int:
        sampling, level_counts = self._sampling, self._table.whole.schema.level_counts
        n_units = sampling.n_rows if sampling.groups is None else sampling.groups.max() + 1
        n_choices = 2 * (sampling.n_rows - 1) // self._capacity + level_counts.clip(0).sum()
        if sampling.n_draws and n_units < _UNITS_PER_CHOICE * n_choices:
            return n_trees
        n_groves = min(_GROVES, max(_FEWEST_GROVES, round(sampling.n_rows / self._part_rows / 2)))
        return min(n_trees, max(n_groves, -(-n_trees // _MOST_TREES)))

    def _steps(self, rules: Rules, seeds: np.ndarray) -> Steps[list[Trees]]:
        table, bags, grove = (
            self._table,
            self._bags.draw(seeds),
            Grove(seeds, rules, self._capacity),
        )
        if rules.balance_each_tree:
            ((weights,),) = yield table.tasks.total(weigh_classes, [table.parts, bags])
            grove = replace(grove, log_balance=_log_balance(weights, table.whole.class_counts))
        grove = replace(grove, levels=(yield from order_levels(table, bags, grove)))
        grove, census = yield from grow_top(table, bags, grove)
        grown = yield from grow_below(table, bags, grove, census)
        return list(graft(grove, grown, table.whole))

    def _in_turns(self, groves: Iterator[Steps[list[Trees]]]) -> Iterator[tuple[int, list[Trees]]]:
        """Each grove's number and trees, as they get done."""
        waiting, numbered = deque(), enumerate(groves)  # type: ignore[var-annotated]
        while True:
            while len(waiting) < _AT_ONCE and (new := next(numbered, None)):
                waiting.append((*new, next(new[1])))
            if not waiting:
                return
            number, steps, futures = waiting.popleft()
            try:
                waiting.append((number, steps, steps.send(self._table.tasks.results(futures))))
            except StopIteration as end:
                yield number, end.value


def weigh_classes(part: Partition, bag: Bag) -> list[np.ndarray]:
    """Trees x slots."""
    slots, width = part.targets.values, part.targets.class_counts.sum()
    weights = (counts * (1.0 if bag[1] is None else bag[1]) for counts in bag[0])
    return [
        np.array([np.bincount(slots.ravel(), w.repeat(slots.shape[1]), width) for w in weights])
    ]


def _log_balance(weights: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Of the factors that make the classes that a tree drew count equally, output by output."""
    factors = [
        own.sum(axis=1, keepdims=True)
        / np.count_nonzero(own, axis=1, keepdims=True)
        / np.where(own > 0, own, 1)
        for own in np.split(weights, class_counts.cumsum()[:-1], axis=1)
    ]
    return np.log(np.hstack(factors))
