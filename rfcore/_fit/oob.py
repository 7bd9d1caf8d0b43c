"""Predicts each training row with the trees that did not draw it."""

from collections.abc import Callable

import numpy as np

from .. import metrics
from .._base.threads import Workers, spans
from .._base.warn import warn
from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.model import OutOfBag
from .._model.prediction import block_rows, by_rows
from .._model.routing import Router
from .._model.sampling import Sampling
from .._model.trees import Trees
from .._model.voting import Vote
from . import out_of_bag
from .scoring import score

_TREES_PER_PASS = 128  # bounds the in-bag bits at 16 bytes a row
_BRIEF_WALKS = 60_000


class OutOfBagSums:
    """Running sums by row, to which trees can be added at any time."""

    def __init__(self, data: TrainingSet, vote: Vote, workers: Workers) -> None:
        n_rows, weights = data.sampling.n_rows, data.sampling.weights
        self._rows, self._workers, self._vote = by_rows(data.matrix), workers, vote
        self._changes: list[np.ndarray] = []
        # The kernel reads these.
        self.targets = data.targets
        width = data.targets.class_counts.sum() or data.targets.values.shape[1]
        self.sums = np.zeros((n_rows, width))
        self.n_trees = np.zeros(n_rows, np.int32)
        self.loss = np.zeros(n_rows)
        self.is_scored = np.ones(n_rows, bool) if weights is None else weights > 0
        self.positive = -1 if vote.threshold is None else vote.positive
        self.threshold = vote.threshold or 0.0

    def add(self, trees: Trees, sampling: Sampling) -> None:
        router = Router(trees, self._vote.hard)
        for first, last in spans(len(trees), _TREES_PER_PASS, 1):
            self._add_pass(router, first, trees.seeds[first:last], sampling)

    def _add_pass(self, router: Router, first: int, seeds: np.ndarray, sampling: Sampling) -> None:
        workers, n_rows, sampler = self._workers, sampling.n_rows, sampling.sampler
        brief = max(n_rows, sampling.n_draws) * len(seeds) < _BRIEF_WALKS
        bags = np.zeros((len(seeds), (n_rows + 7) // 8), np.uint8)
        workers.map(
            lambda span: sampler.mark_in_bag(seeds[slice(*span)], bags[slice(*span)]),
            spans(len(seeds), 20_000_000 // sampling.n_draws, workers.n_threads),
            brief,
        )
        changes = np.zeros((-(-n_rows // out_of_bag.GROUP), len(seeds), 2))
        most = 2 * block_rows(router, self._rows, len(seeds))  # a tree skips most of a block
        workers.map(
            lambda span: out_of_bag.add_trees(
                router, self._rows, *span, first, bags, self, changes
            ),
            spans(n_rows, most, workers.n_threads, out_of_bag.GROUP),
            brief,
        )
        self._changes.append(changes.sum(axis=0))

    def scored(self) -> tuple[Targets, np.ndarray]:
        """The targets and mean predictions of the rows that count."""
        rows = self.is_scored & (self.n_trees > 0)
        part = slice(None) if rows.all() else rows
        truth = Targets(self.targets.values[part], self.targets.classes)
        return truth, self.sums[part] / self.n_trees[part, None]

    def summarise(self, metric: str | Callable | bool) -> OutOfBag:
        truth, means = self.scored()
        with np.errstate(invalid="ignore"):
            all_means = self.sums / self.n_trees[:, None]
            loss, n_rows = np.concatenate(self._changes).cumsum(axis=0).T
            curve = np.maximum(loss, 0) / n_rows
        confusions: list[np.ndarray] = []
        fit: tuple[float, ...] = ()
        if truth.classes is not None:
            codes, decided = truth.codes, self._vote.decide(means, truth.classes)
            for k, n in enumerate(truth.class_counts.tolist()):
                pairs, counts = np.unique(
                    codes[:, k] * np.int64(n) + decided[:, k], return_counts=True
                )
                confusions.append(np.stack([*np.divmod(pairs, n), counts], axis=1))
            errors = (codes != decided).any(axis=1)
        else:
            errors = (means - truth.values) ** 2
            functions = (
                metrics.r2_score,
                metrics.root_mean_squared_error,
                metrics.mean_absolute_error,
            )
            fit = tuple(float(f(truth.values, means)) if len(means) else np.nan for f in functions)
        if len(means):
            curve[-1] = errors.mean()  # free of the running sum's rounding
        value = score(metric, truth, means, self._vote)
        return OutOfBag(all_means, value, curve, len(means), tuple(confusions), fit)

    def require_classes(self, sampling: Sampling, parameter: str) -> None:
        """Refuse to tune a parameter without any row of some class."""
        unscored = self.is_scored & (self.n_trees == 0)
        if self._lost_classes(unscored) or np.array_equal(unscored, self.is_scored):
            problem, remedy = self._explain(unscored, sampling)
            raise ValueError(f"{problem}, so {parameter} cannot be tuned. {remedy}")

    def warn_of_unscored_rows(self, sampling: Sampling) -> None:
        unscored = self.is_scored & (self.n_trees == 0)
        if unscored.any():
            problem, remedy = self._explain(unscored, sampling)
            warn(f"{problem}. Their OOB predictions are NaN and are not scored. {remedy}")

    def _explain(self, unscored: np.ndarray, sampling: Sampling) -> tuple[str, str]:
        odds = np.ones(1) / sampling.n_rows
        if sampling.weights is not None:
            odds = sampling.weights[unscored] / sampling.weights.sum()
        if np.median(odds) * sampling.n_draws <= 2:
            cause = "There are too few trees: raise n_estimators."
        elif np.median(odds) * sampling.n_rows <= 2:
            cause = "Each tree draws nearly every row: lower max_samples."
        elif self.targets.classes is None:
            cause = "Their weights put them in every bag: even out sample_weight."
        else:
            cause = (
                "Their weights put them in every bag: even out sample_weight, or use "
                'class_weight="balanced_subsample", which leaves the draws alone.'
            )
        lost = self._lost_classes(unscored)
        which = f", among them every row of class {', '.join(map(repr, lost[:5]))}" if lost else ""
        problem = f"{unscored.sum():,} of {len(unscored):,} rows were never out of bag{which}"
        return problem, cause

    def _lost_classes(self, unscored: np.ndarray) -> list:
        if self.targets.classes is None or not unscored.any():
            return []
        slots = self.targets.values
        lost = np.setdiff1d(slots[unscored], slots[self.is_scored & ~unscored])
        labels = [label for classes in self.targets.classes for label in classes.tolist()]
        return [labels[slot] for slot in lost]
