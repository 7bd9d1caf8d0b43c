"""Finds each tree's out-of-bag rows again, and gathers one figure per tree and column."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.threads import Workers, spans
from .._base.warn import DataWarning, warn
from .._fit.cautions import seldom_out_of_bag
from .._input import Matrix, read_like
from .._input.targets import Targets
from .._model.model import Model
from .._model.prediction import by_rows
from .._model.sampler import Sampler
from ._rerouting import Table
from ._training_rows import OtherRowsError, match_training_rows, why_no_out_of_bag

_LOAD_CELLS = 1 << 24  # a fraction of a second, so Ctrl-C is prompt
_BRIEF_WALKS = 100_000  # rows x trees x width: below it, most time is Python's, which threads share
_INSTEAD = "or use sklearn.inspection.permutation_importance on rows that the forest has not seen"


class NothingToScoreError(ValueError):
    """No tree has enough out-of-bag rows."""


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


def deviation(figures: np.ndarray) -> np.ndarray:
    """The standard deviation of each column. Squared errors may be too large to square again."""
    exponents = np.frexp(np.abs(figures).max(axis=0))[1]
    return np.ldexp(np.ldexp(figures, -exponents).std(axis=0), exponents)


def read_training_rows(
    model: Model, X: Any, y: Any, owner: str, workers: Workers
) -> tuple[Matrix, Targets]:
    """X and y, checked to be the rows that every tree drew from."""
    if problem := why_no_out_of_bag(model):
        raise ValueError(f"{problem}, {_INSTEAD}.")
    matrix = read_like(X, model.schema, owner)
    try:
        targets = match_training_rows(model, matrix, y, workers)
    except OtherRowsError as error:
        raise ValueError(
            f"Out-of-bag importance needs the training rows, but {error}. Pass the X and y that "
            f"fit was given, in the same order, {_INSTEAD}."
        ) from None
    for run in model.runs:
        if caution := seldom_out_of_bag(run.sampling, targets):
            warn(caution, DataWarning)
            break
    return matrix, targets


class HeldOut:
    """A forest with its training rows. With a mask of `wanted` rows, only those are scored."""

    def __init__(
        self,
        model: Model,
        matrix: Matrix,
        targets: Targets,
        workers: Workers,
        wanted: np.ndarray | bool = True,
    ) -> None:
        self.model, self.targets, self.stop = model, targets, workers.stop
        self._workers, self._wanted, n_rows = workers, wanted, matrix.shape[0]
        self._brief = n_rows * len(model.trees) * model.trees.width < _BRIEF_WALKS
        self.table = Table(model.router, by_rows(matrix))
        if isinstance(matrix, np.ndarray):
            parts = spans(n_rows, _LOAD_CELLS // matrix.shape[1], workers.n_threads)
            workers.map(lambda span: self.table.load(*span), parts, matrix.size < _LOAD_CELLS)

    def by_tree(
        self, names: list[str], score_tree: Callable[[int, np.ndarray], np.ndarray]
    ) -> Importances:
        """Gather `score_tree(tree, its out-of-bag rows)`, which gives one figure for each name."""
        seeds = self.model.trees.seeds
        figures = np.full((len(seeds), len(names)), np.nan)
        tasks = []
        for first, run in self.model.tree_runs():
            draws = run.sampling.sampler, run.sampling.has_weight() & self._wanted
            tasks += [(tree, *draws) for tree in range(first, first + run.n_trees)]

        def fill(task: tuple[int, Sampler, np.ndarray]) -> None:
            tree, sampler, is_scored = task
            bits = np.zeros((1, (len(is_scored) + 7) // 8), np.uint8)
            sampler.mark_in_bag(seeds[tree : tree + 1], bits)
            left_out = np.unpackbits(~bits[0], count=len(is_scored), bitorder="little").view(bool)
            rows = np.flatnonzero(left_out & is_scored).astype(np.uint32)
            if len(rows) > 1:  # one row has nothing to be compared with
                figures[tree] = score_tree(tree, rows)

        self._workers.map(fill, tasks, self._brief)
        scored = ~np.isnan(figures).any(axis=1)
        if not scored.any():
            raise NothingToScoreError(
                "No tree has out-of-bag rows that can be scored: that takes two rows, and for a "
                "ranking metric two classes. Fit on more rows, lower max_samples, or even out the "
                'weights (class_weight="balanced_subsample" leaves the draws alone).'
            )
        kept = figures if scored.all() else figures[scored]
        return Importances(names, kept.mean(axis=0), deviation(kept), figures.T)
