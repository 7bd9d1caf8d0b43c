"""Shares the trees out among threads."""

import threading
from importlib import import_module, util

import numpy as np

from .._base.threads import Workers, spans
from .._model.trees import Trees, join_trees
from .growth import Grower
from .problem import Problem, has_avx2
from .ranks import Ranks, rank_columns
from .rules import Rules
from .training_set import TrainingSet

_BATCH_ROWS = 60_000  # trees x rows of one task: a few milliseconds, which hides Python's share

_VECTOR = has_avx2() and util.find_spec("rfcore._splitter_avx2")
Splitter = import_module("rfcore._splitter_avx2" if _VECTOR else "rfcore._splitter").Splitter


class TreeBuilder:
    """Grows trees on one training set, which it ranks once."""

    def __init__(self, data: TrainingSet, workers: Workers, ranks: Ranks | None = None) -> None:
        self._data, self._workers, self._ranks = data, workers, ranks

    def ranks_for(self, rules: Rules) -> Ranks:
        """Extra trees rank again if earlier ranks left the values of some column unlisted."""
        data, list_all = self._data, rules.random_thresholds
        if self._ranks is None or (list_all and self._ranks.first_value.min() < 0):
            self._ranks = None
            counts = data.schema.level_counts
            self._ranks = rank_columns(data.matrix, counts, self._workers, list_all)
        return self._ranks

    def grow(self, rules: Rules, seeds: np.ndarray) -> Trees:
        """A tree depends on its seed alone, not on the thread or batch that grows it."""
        return join_trees(self._grow_batches(rules, seeds), self._workers)

    def _grow_batches(self, rules: Rules, seeds: np.ndarray) -> list[Trees]:
        data, workers = self._data, self._workers
        problem = Problem(
            self.ranks_for(rules), data.targets, rules, data.row_weights, workers.stop
        )
        sampler, layout = (
            data.sampling.sampler,
            (data.schema.level_counts, data.targets.class_counts),
        )
        batches = spans(len(seeds), _BATCH_ROWS // data.sampling.n_rows, workers.n_threads)
        growers: dict[int, Grower] = {}

        def grow(batch: tuple[int, int]) -> Trees:
            thread = threading.get_ident()
            if thread not in growers:
                growers[thread] = Grower(problem, sampler, Splitter, batches[0][1], rules.keep_rows)
            trees = Trees(*layout, **growers[thread].grow(seeds[slice(*batch)]))
            workers.report_trees(len(trees))
            return trees

        workers.expect_trees(len(seeds))
        parts = workers.map(grow, batches)
        growers.clear()
        return parts
