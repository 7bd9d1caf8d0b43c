"""Predicts each training row with the trees that did not draw it."""

from collections.abc import Callable

import numpy as np

from .. import metrics
from .._base.threads import Workers, spans
from .._grow.training_set import TrainingSet
from .._input import Matrix
from .._input.targets import Targets
from .._model.calibration import Calibration
from .._model.model import Model, OutOfBag, Run
from .._model.prediction import block_rows, by_rows
from .._model.routing import Router
from .._model.sampling import Sampling
from .._model.trees import Trees
from .._model.voting import Vote
from . import out_of_bag
from .scoring import metric_name, score

_TREES_PER_PASS = 128  # bounds the in-bag bits at 16 bytes a row
_BRIEF_WALKS = 60_000


class OutOfBagSums:
    """Running sums by row, to which trees can be added at any time."""

    def __init__(
        self,
        data: TrainingSet,
        vote: Vote,
        workers: Workers,
        calibration: Calibration | None = None,
    ) -> None:
        n_rows, targets = data.sampling.n_rows, data.targets
        self._rows, self._workers = by_rows(data.matrix), workers
        self._vote, self._calibration = vote, calibration
        self._changes: list[np.ndarray] = []
        self.targets = targets
        self.sums = np.zeros((n_rows, targets.class_counts.sum() or targets.values.shape[1]))
        self.n_trees = np.zeros(n_rows, np.int32)
        self.weights = data.figure_weights
        self.is_scored = self.weights > 0
        self._tally = out_of_bag.Tally(
            self.sums, self.n_trees, self.is_scored, targets.values, targets.first_slot
        )
        if vote.threshold is not None:
            share = vote.threshold
            if calibration:
                share = calibration.share_at(share, vote.positive)
            self._tally.decide_by_threshold(vote.positive, share)
        elif calibration:
            self._tally.decide_by_factors(calibration.class_factors(), calibration.floor)

    def add_runs(self, trees: Trees, runs: tuple[Run, ...]) -> None:
        first = 0
        for run in runs:
            self.add(trees.take(first, first + run.n_trees), run.sampling)
            first += run.n_trees

    def add(self, trees: Trees, sampling: Sampling) -> None:
        router = trees.router(self._vote.hard)
        for first, last in spans(len(trees), _TREES_PER_PASS, 1):
            self._add_pass(router, first, trees.seeds[first:last], sampling)

    def _add_pass(self, router: Router, first: int, seeds: np.ndarray, sampling: Sampling) -> None:
        workers, n_rows, sampler = self._workers, sampling.n_rows, sampling.sampler
        work = max(n_rows, sampling.n_draws)
        brief = work * len(seeds) < _BRIEF_WALKS
        bags = np.zeros((len(seeds), (n_rows + 7) // 8), np.uint8)
        workers.map(
            lambda span: sampler.mark_in_bag(seeds[slice(*span)], bags[slice(*span)]),
            spans(len(seeds), 20_000_000 // work, workers.n_threads),
            brief,
        )
        changes = np.zeros((-(-n_rows // out_of_bag.GROUP), len(seeds), 3))
        most = 2 * block_rows(router, self._rows, len(seeds))  # a tree skips most of a block
        workers.map(
            lambda span: self._tally.add_trees(router, self._rows, *span, first, bags, changes),
            spans(n_rows, most, workers.n_threads, out_of_bag.GROUP),
            brief,
        )
        self._changes.append(changes.sum(axis=0))

    def scored_rows(self) -> np.ndarray | slice:
        rows = self.is_scored & (self.n_trees > 0)
        return slice(None) if rows.all() else rows

    def means(self) -> np.ndarray:
        """NaN where a row was in every bag."""
        return self.sums / np.where(self.n_trees > 0, self.n_trees, np.nan)[:, None]

    def scored(
        self, calibration: Calibration | None = None
    ) -> tuple[Targets, np.ndarray, np.ndarray]:
        """The targets, mean predictions and weights of the rows that count."""
        rows = self.scored_rows()
        means = self.sums[rows] / self.n_trees[rows, None]
        means = calibration.apply(means) if calibration else means
        return self.targets.take(rows), means, self.weights[rows]

    def summarise(self, metric: str | Callable | bool) -> OutOfBag:
        with np.errstate(invalid="ignore"):
            n_rows, *sums = np.concatenate(self._changes).cumsum(axis=0).T
            errors, briers = np.maximum(sums, 0) / n_rows
        means = self._calibration.apply(self.means()) if self._calibration else self.means()
        losses = errors if self.targets.classes is None else briers
        rows = self.scored_rows()
        return oob_figures(self.targets, means, rows, self._vote, metric, errors, losses)


def oob_figures(
    targets: Targets,
    all_means: np.ndarray,
    scored: np.ndarray | slice,
    vote: Vote,
    metric: str | Callable | bool,
    error_curve: np.ndarray,
    loss_curve: np.ndarray,
) -> OutOfBag:
    """Score the predictions of the `scored` rows. The error curve's last point is written anew."""
    truth, means = targets.take(scored), all_means[scored]
    confusions: list[np.ndarray] = []
    fit: tuple[float, ...] = ()
    if truth.classes is not None:
        codes, decided = truth.codes, vote.decide(means, truth.classes)
        for k, n in enumerate(truth.class_counts.tolist()):
            pairs, counts = np.unique(codes[:, k] * np.int64(n) + decided[:, k], return_counts=True)
            confusions.append(np.stack([*np.divmod(pairs, n), counts], axis=1))
        errors = (codes != decided).any(axis=1)
    else:
        errors = (means - truth.values) ** 2
        functions = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
        fit = tuple(float(f(truth.values, means)) if len(means) else np.nan for f in functions)
    if len(means):
        error_curve[-1] = errors.mean()  # free of the running sum's rounding
    return OutOfBag(
        means=all_means,
        score=score(metric, truth, means, vote),
        error_curve=error_curve,
        n_scored=len(means),
        confusions=tuple(confusions),
        fit=fit,
        loss_curve=loss_curve,
        metric=metric_name(metric, truth.classes is not None),
    )


def out_of_bag_figures(
    model: Model, matrix: Matrix, targets: Targets, workers: Workers
) -> OutOfBag:
    """The figures of a fitted model, from the rows that all its trees drew from."""
    last = model.runs[-1]
    data = TrainingSet(model.schema, matrix, targets, last.sampling, None, last.weights)
    sums = OutOfBagSums(data, model.vote, workers, model.calibration)
    sums.add_runs(model.trees, model.runs)
    return sums.summarise(True)
