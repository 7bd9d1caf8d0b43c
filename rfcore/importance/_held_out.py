"""Finds each tree's out-of-bag rows again, and gathers one figure per tree and column."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._base.threads import Workers, spans
from .._input import read_like
from .._input.fingerprint import digest_rows
from .._input.labels import label_family
from .._input.targets import Targets, read_targets
from .._model.model import Model
from .._model.prediction import by_rows
from ._forests import fitted_model
from ._rerouting import Table, out_of_bag_rows

_LOAD_CELLS = 1 << 24  # a fraction of a second, so Ctrl-C is prompt
_BRIEF_WALKS = 100_000  # rows x trees x width: below it, most time is Python's, which threads share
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


class HeldOut:
    """A forest with its training rows, checked to be the ones that every tree drew from."""

    def __init__(self, forest: Any, X: Any, y: Any, workers: Workers) -> None:
        self.model = model = fitted_model(forest)
        self.stop, self._workers = workers.stop, workers
        _check_runs(model)
        matrix = read_like(X, model.schema, type(forest).__name__)
        n_rows, n_trained = matrix.shape[0], model.runs[0].sampling.n_rows
        if n_rows != n_trained:
            raise _other_rows(f"X has {n_rows:,} rows, and the forest was fitted on {n_trained:,}")
        self.targets = _read_like_targets(y, n_rows, model)
        if digest_rows(matrix, self.targets, workers) != model.runs[0].digest:
            raise _other_rows("X or y differs from the training data, in a value or in its order")
        self._brief = n_rows * len(model.trees) * model.trees.width < _BRIEF_WALKS
        self.table = Table(model.router, by_rows(matrix))
        if isinstance(matrix, np.ndarray):
            parts = spans(n_rows, _LOAD_CELLS // matrix.shape[1], workers.n_threads)
            workers.map(lambda span: self.table.load(*span), parts, matrix.size < _LOAD_CELLS)

    def by_tree(
        self, names: list[str], judge: Callable[[int, np.ndarray], np.ndarray]
    ) -> Importances:
        """Gather `judge(tree, its out-of-bag rows)`, which gives one figure for each name."""
        seeds = self.model.trees.seeds
        figures = np.full((len(seeds), len(names)), np.nan)
        tasks = []
        for first, run in self.model.tree_runs():
            weights = run.sampling.weights
            is_scored = np.ones(run.sampling.n_rows, bool) if weights is None else weights > 0
            draws = run.sampling.sampler, is_scored.view(np.uint8)
            tasks += [(tree, *draws) for tree in range(first, first + run.n_trees)]

        def fill(task: tuple[int, Any, np.ndarray]) -> None:
            tree, sampler, is_scored = task
            rows = out_of_bag_rows(sampler, seeds[tree], is_scored)
            if len(rows) > 1:  # one row has nothing to be compared with
                figures[tree] = judge(tree, rows)

        self._workers.map(fill, tasks, self._brief)
        scored = ~np.isnan(figures).any(axis=1)
        if not scored.any():
            raise ValueError(
                "No tree has out-of-bag rows that can be scored: that takes two rows, and for a "
                "ranking metric two classes. Fit on more rows, lower max_samples, or even out the "
                'weights (class_weight="balanced_subsample" leaves the draws alone).'
            )
        kept = figures if scored.all() else figures[scored]
        return Importances(names, kept.mean(axis=0), kept.std(axis=0), figures.T)


def _check_runs(model: Model) -> None:
    if not all(run.sampling.n_draws for run in model.runs):
        raise ValueError(
            "The forest has trees grown with bootstrap=False, which leaves no out-of-bag rows. "
            f"Fit with bootstrap=True, {_INSTEAD}."
        )
    if len({(run.digest, run.sampling.n_rows) for run in model.runs}) > 1:
        raise ValueError(
            "The forest's trees grew on different rows, as after partial_fit or merge, so it has "
            f"no one training set to judge them on. Fit on all rows at once, {_INSTEAD}."
        )


def _read_like_targets(y: Any, n_rows: int, model: Model) -> Targets:
    targets = read_targets(y, n_rows, model.classes is not None)
    if (n_outputs := targets.values.shape[1]) != model.trees.n_outputs:
        raise _other_rows(f"y has {n_outputs} outputs, and the forest has {model.trees.n_outputs}")
    if model.classes is None or targets.classes is None:
        return targets
    for found, known in zip(targets.classes, model.classes, strict=True):
        if label_family(found) != label_family(known) or not np.isin(found, known).all():
            raise _other_rows("y has labels that the forest was not fitted on")
    return targets.among(model.classes)


def _other_rows(problem: str) -> ValueError:
    return ValueError(
        f"Out-of-bag importance needs the training rows, but {problem}. Pass the X and y that fit "
        f"was given, in the same order, {_INSTEAD}."
    )
