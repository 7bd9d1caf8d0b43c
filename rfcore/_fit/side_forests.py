"""Small forests that a fit grows beside its own, to learn how it errs."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import Matrix
from .._input.targets import Targets
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling, even_odds
from .._model.trees import Trees
from .._tasks.voting import Vote
from .oob import OutOfBagSums

_TREES = 30
_MOST_LEAVES = 1000  # roughly, in a tree, so that long tables pay little
_MANY_CANDIDATES = 40  # and wide ones
_STREAM = 0x2545F4914F6CDD1D  # other samples than those of the forest itself


class SideForests:
    """They draw evenly from the rows that count, and share one ranked table."""

    def __init__(
        self,
        data: TrainingSet,
        seed: int,
        workers: Workers,
        ranks: Ranks | None = None,
        n_trees: int = _TREES,
    ) -> None:
        self.data, self._workers, self._ranks = data, workers, ranks
        self._seeds = tree_seeds(seed ^ _STREAM, 0, n_trees)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.data.figure_weights > 0

    def grow(
        self, targets: Targets, groups: np.ndarray | None, min_leaf: int, without: int = -1
    ) -> tuple[Trees, np.ndarray]:
        """The trees, and their out-of-bag means, which are NaN where a row has none."""
        n_rows, n_columns = self.data.matrix.shape
        n_counted = np.count_nonzero(self.rows)
        columns = np.flatnonzero(np.arange(n_columns) != without).astype(np.int32)
        rules = Rules(
            criterion=targets.usual_criterion,
            max_features=min(-(-n_columns // 3), max(_MANY_CANDIDATES, math.isqrt(n_columns))),
            max_depth=n_rows,
            min_leaf=max(min_leaf, int(n_counted) // (2 * _MOST_LEAVES))
            if len(columns)
            else n_rows,
            columns=columns if 0 < len(columns) < n_columns else None,
        )
        builder = TreeBuilder(self._drawing(targets, groups), self._workers, self._ranks)
        trees, self._ranks = builder.grow(rules, self._seeds), builder.ranks_for(rules)
        return trees, self.means(trees, targets, groups, self.data.matrix)

    def means(
        self, trees: Trees, targets: Targets, groups: np.ndarray | None, matrix: Matrix
    ) -> np.ndarray:
        """The out-of-bag means of trees from `grow`, if the rows had the cells of this matrix."""
        data = replace(self._drawing(targets, groups), matrix=matrix)
        sums = OutOfBagSums(data, Vote(), self._workers)
        sums.add(trees, data.sampling)
        return sums.means()

    def _drawing(self, targets: Targets, groups: np.ndarray | None) -> TrainingSet:
        n_units = np.count_nonzero(self.rows if groups is None else np.bincount(groups[self.rows]))
        odds = even_odds(self.rows, groups)
        sampling = Sampling(len(self.rows), int(n_units), odds, groups=groups)
        return replace(self.data, targets=targets, sampling=sampling, row_weights=None)
