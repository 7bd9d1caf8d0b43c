"""Finds each tree's out-of-bag rows again, and gathers one figure per tree and column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._base.threads import Workers, spans
from .._estimators.forest import Forest
from .._input import read_like
from .._model.model import Model
from .._model.prediction import by_rows
from .._model.sampler import Sampler
from ._columns import feature_names
from ._judging import (
    FOR_TREES,
    NothingToScoreError,
    has_enough_judges,
    stand_in,
    with_copies_in_bag,
)
from ._rerouting import Table
from ._training_rows import OtherRowsError, TrainingRows, training_rows, why_no_out_of_bag

_LOAD_CELLS = 1 << 24  # a fraction of a second, so Ctrl-C is prompt
_BRIEF_WALKS = 100_000  # rows x trees x width: below it, most time is Python's, which threads share
_LEAST_CHANCE = 0.01  # so that no row that is out of bag by a fluke outweighs all others
_INSTEAD = "or use sklearn.inspection.permutation_importance on rows that the forest has not seen"


@dataclass(frozen=True, eq=False)
class Importances:
    """Out-of-bag importances. They may be negative.

    Attributes
    ----------
    feature_names : list of str
        The columns' names ("x0", "x1", ... if they have none), or the groups'.
    importances_mean, importances_std : ndarray of shape (features,)
        The mean and standard deviation over trees.
    importances : ndarray of shape (features, trees)
        NaN for a tree that cannot be scored, which the mean and deviation leave out.
    """

    feature_names: list[str]
    importances_mean: np.ndarray
    importances_std: np.ndarray
    importances: np.ndarray = field(repr=False)
    _kinds: tuple[str, ...] = field(default=(), repr=False)  # of the columns, unless grouped


def deviation(figures: np.ndarray) -> np.ndarray:
    """The standard deviation of each column. Squared errors may be too large to square again."""
    exponents = np.frexp(np.abs(figures).max(axis=0))[1]
    return np.ldexp(np.ldexp(figures, -exponents).std(axis=0), exponents)


def read_training_rows(
    forest: Forest, model: Model, X: Any, y: Any, workers: Workers
) -> tuple[Model, TrainingRows]:
    """X and y, checked to be the rows that every tree drew from."""
    if problem := why_no_out_of_bag(model):
        raise ValueError(f"{problem}, {_INSTEAD}.")
    try:
        return training_rows(model, read_like(X, model.schema, type(forest).__name__), y, workers)
    except OtherRowsError as error:
        raise ValueError(
            f"Out-of-bag importance needs the training rows, but {error}. Pass the X and y that "
            f"fit was given, in the same order, {_INSTEAD}."
        ) from None


def hold_out(forest: Forest, model: Model, rows: TrainingRows, workers: Workers) -> "HeldOut":
    judge = with_copies_in_bag(model, rows)
    if not has_enough_judges(judge, rows, FOR_TREES):
        judge = stand_in(model, forest._settings(), rows, len(model.trees), workers)
    return HeldOut(judge, rows, workers)


class HeldOut:
    """A forest with its training rows. With a mask of `wanted` rows, only those are scored."""

    def __init__(
        self, model: Model, rows: TrainingRows, workers: Workers, wanted: np.ndarray | bool = True
    ) -> None:
        self.model, self.rows, self.targets, self.stop = model, rows, rows.targets, workers.stop
        self._workers, self._wanted, matrix = workers, wanted, rows.matrix
        n_rows = matrix.shape[0]
        self._brief = n_rows * len(model.trees) * model.trees.width < _BRIEF_WALKS
        self.table = Table(model.router, by_rows(matrix))
        if isinstance(matrix, np.ndarray):
            parts = spans(n_rows, _LOAD_CELLS // matrix.shape[1], workers.n_threads)
            workers.map(lambda span: self.table.load(*span), parts, matrix.size < _LOAD_CELLS)

    def trees(self) -> Iterator[tuple[int, Callable[[], np.ndarray], np.ndarray | None]]:
        """Each tree, a function that finds its out-of-bag rows, and weights for all rows.

        A row that few trees leave out counts for more in those, so that a tree's rows stand for
        the whole table. The weights are None if they are all alike.
        """
        seeds = self.model.trees.seeds
        for first, run in self.model.tree_runs():
            sampling = run.sampling
            is_scored = sampling.has_weight() & (self.rows.weights > 0) & self._wanted
            weights = self.rows.weights / sampling.out_of_bag_chances().clip(_LEAST_CHANCE)
            is_even = not is_scored.any() or np.ptp(weights[is_scored]) == 0
            for tree in range(first, first + run.n_trees):
                find = partial(_left_out, sampling.sampler, seeds[tree : tree + 1], is_scored)
                yield tree, find, None if is_even else weights

    def by_tree(self, names: list[str], score_tree: Callable[..., np.ndarray]) -> Importances:
        """Gather `score_tree(tree, its out-of-bag rows, weights)`: one figure for each name."""
        figures = np.full((len(self.model.trees), len(names)), np.nan)

        def fill(task: tuple[int, Callable[[], np.ndarray], np.ndarray | None]) -> None:
            tree, find, weights = task
            if len(rows := find()) > 1:  # one row has nothing to be compared with
                figures[tree] = score_tree(tree, rows, weights)

        self._workers.map(fill, list(self.trees()), self._brief)
        scored = ~np.isnan(figures).any(axis=1)
        if not scored.any():
            raise NothingToScoreError(
                "No tree has out-of-bag rows that can be scored: that takes two rows, and for a "
                "ranking metric two classes. Fit on more rows, or with more trees."
            )
        kept, schema = figures if scored.all() else figures[scored], self.model.schema
        kinds = schema.kinds if names == feature_names(schema) else ()
        return Importances(names, kept.mean(axis=0), deviation(kept), figures.T, kinds)


def _left_out(sampler: Sampler, seed: np.ndarray, is_scored: np.ndarray) -> np.ndarray:
    bits = np.zeros((1, (len(is_scored) + 7) // 8), np.uint8)
    sampler.mark_in_bag(seed, bits)
    left_out = np.unpackbits(~bits[0], count=len(is_scored), bitorder="little").view(bool)
    return np.flatnonzero(left_out & is_scored).astype(np.uint32)
