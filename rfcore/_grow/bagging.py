"""Shares the trees out among threads."""

import threading
from functools import partial
from itertools import chain
from operator import call

import numpy as np

from .._base.builds import fastest_build
from .._base.threads import Workers, spans
from .._input import Schema
from .._model.members import Members, members_by_tree
from .._model.trees import Trees
from .gathering import Gatherer
from .growth import LEAST_LENT_ROWS, Brancher, Crew, Grower
from .problem import NodeSplitter, Problem
from .ranks import Dense, Ranks, rank_columns
from .rules import Rules
from .training_set import TrainingSet

_BATCH_ROWS = 60_000  # trees x rows of one task: a few milliseconds, which hides Python's share
# Regression trees have about a leaf for each row, so they are slower, and fill a thread's buffers.
_BATCH_LEAVES = 20_000

_PLAIN_SEARCH, _SEARCH = fastest_build("rfcore._splitter_plain"), fastest_build("rfcore._splitter")


def make_splitter(problem: Problem, most_rows: int, path: str = "auto") -> NodeSplitter:
    return (_PLAIN_SEARCH if problem.is_plain else _SEARCH).Splitter(problem, most_rows, path)


def drawable_columns(schema: Schema, rules: Rules) -> np.ndarray | None:
    """The columns that a node's candidates are drawn from. None is all."""
    allowed = schema.drawable
    if len(allowed) in (0, schema.width):
        return rules.columns
    allowed = allowed if rules.columns is None else np.intersect1d(allowed, rules.columns)
    return allowed if len(allowed) else rules.columns


class TreeBuilder:
    """Grows trees on one training set, which it ranks once."""

    def __init__(self, data: TrainingSet, workers: Workers, ranks: Ranks | None = None) -> None:
        self._data, self._workers, self._ranks = data, workers, ranks
        self._relabelling = data.targets.relabelling(data.weights.in_trees(data.targets))

    @property
    def ranks(self) -> Ranks | None:
        """For another builder on the same table; None before any tree has grown."""
        return self._ranks

    def ranks_for(self, rules: Rules) -> Ranks:
        data, by_value = self._data, rules.random_thresholds
        if self._ranks is None or self._ranks.by_value != by_value:
            self._ranks = rank_columns(
                data.matrix, data.schema.level_counts, self._workers, by_value
            )
        return self._ranks

    def problem_for(self, rules: Rules) -> Problem:
        ranks, targets = self.ranks_for(rules), self._data.targets
        problem = Problem(ranks.n_rows, self._workers.stop)
        problem.set_columns(
            ranks.n_values,
            ranks.has_gaps,
            ranks.level_counts,
            ranks.first_value,
            ranks.values,
            ranks.float32_values,
        )
        if isinstance(ranks.storage, Dense):
            problem.set_dense(*ranks.storage)
        else:
            problem.set_sparse(*ranks.storage)
        first_slot = None if targets.classes is None else targets.first_slot
        values = (self._relabelling or targets).values
        problem.set_targets(values, first_slot, self._data.row_weights, rules.criterion)
        problem.set_rules(
            max_features=rules.max_features,
            max_depth=rules.max_depth,
            min_split=rules.min_split,
            min_leaf=rules.min_leaf,
            max_leaves=rules.max_leaves,
            min_weight_share=rules.min_weight_share,
            min_decrease=rules.min_decrease,
            ccp_alpha=rules.ccp_alpha,
            monotonic=rules.monotonic,
            balance_each_tree=rules.balance_each_tree,
            random_thresholds=rules.random_thresholds,
            columns=drawable_columns(self._data.schema, rules),
        )
        return problem

    def _trees_per_batch(self, rules: Rules) -> int:
        n_rows = self._data.sampling.n_rows
        if self._data.targets.classes is not None:
            return _BATCH_ROWS // n_rows
        n_leaves = min(n_rows // rules.min_leaf, 1 << min(rules.max_depth, 31))
        return min(_BATCH_ROWS // n_rows, _BATCH_LEAVES // max(1, n_leaves))

    def grow(self, rules: Rules, seeds: np.ndarray) -> Trees:
        """A tree depends on its seed alone, not on the thread or batch that grows it."""
        data, workers = self._data, self._workers
        lists_rows = rules.keep_rows or self._relabelling is not None
        problem, sampler = self.problem_for(rules), data.sampling.sampler
        batches = spans(len(seeds), self._trees_per_batch(rules), workers.n_threads)
        gatherer, crew = Gatherer(len(batches)), Crew(len(batches))
        branchers: dict[int, Brancher] = {}
        growers: dict[int, Grower] = {}

        def own_brancher() -> Brancher:
            if (thread := threading.get_ident()) not in branchers:
                branchers[thread] = Brancher(problem, make_splitter, sampler.most_rows, crew)
            return branchers[thread]

        def grow(number: int) -> tuple[Members, ...]:
            thread, own_seeds = threading.get_ident(), seeds[slice(*batches[number])]
            try:
                if thread not in growers:
                    most_trees = batches[0][1]
                    growers[thread] = Grower(own_brancher(), sampler, most_trees, lists_rows)
                fields = growers[thread].grow(own_seeds)
            finally:
                crew.end_batch()
            members = fields.pop("members", ())
            if self._relabelling:
                fields |= self._relabelling.leaves(fields["leaf_rows"], *members)
            gatherer.add(number, fields)
            workers.report_trees(len(own_seeds))
            counts = fields["node_counts"], fields["leaf_rows"]
            return members_by_tree(*counts, *members) if rules.keep_rows else ()

        def help_others() -> tuple[Members, ...]:
            growers.pop(threading.get_ident(), None)
            own_brancher().help()
            return ()

        # Tasks start in order, so a thread helps only once every batch has a thread of its own.
        n_branches = 0 if rules.max_leaves else sampler.most_rows // (4 * LEAST_LENT_ROWS)
        tasks = [partial(grow, number) for number in range(len(batches))]
        n_helpers = min(workers.n_threads - 1, n_branches * len(batches))
        workers.expect_trees(len(seeds))
        members = tuple(chain.from_iterable(workers.map(call, tasks + [help_others] * n_helpers)))
        growers.clear()
        branchers.clear()
        layout = data.schema.level_counts, data.targets.class_counts
        return Trees(*layout, **gatherer.close(), members=members, room=None)
