"""Predicts each training row with the trees that did not draw it."""

from collections.abc import Callable

import numpy as np

from .._base.threads import Workers, spans
from .._grow.training_set import TrainingSet
from .._input import Matrix
from .._input.targets import Targets
from .._model.links import Calibration, Link
from .._model.model import Model, OutOfBag
from .._model.prediction import block_rows, by_rows
from .._model.routing import Router
from .._model.runs import Run
from .._model.sampling import Sampling
from .._model.trees import Trees
from .._tasks import Task
from .._tasks.voting import Vote
from . import out_of_bag

_TREES_PER_PASS = 128  # bounds the in-bag bits at 16 bytes a row
_BRIEF_WALKS = 60_000
_AS_THEY_ARE = Link()


class OutOfBagSums:
    """Running sums by row, to which trees can be added at any time."""

    def __init__(
        self,
        data: TrainingSet,
        vote: Vote,
        workers: Workers,
        link: Link = _AS_THEY_ARE,
    ) -> None:
        n_rows, targets = data.sampling.n_rows, data.targets
        self._rows, self._workers = by_rows(data.matrix), workers
        self._vote, self._link = vote, link
        calibration = link if isinstance(link, Calibration) else None
        self.changes: list[np.ndarray] = []  # trees x 3: what each adds to the curves' totals
        self.targets = targets
        self.sums = np.zeros((n_rows, targets.class_counts.sum() or targets.values.shape[1]))
        self.n_trees = np.zeros(n_rows, np.int32)
        self.losses = np.zeros((n_rows, 3))  # the kernel's own
        self.weights = data.figure_weights
        self.is_scored = self.weights > 0
        self._tally = out_of_bag.Tally(
            self.sums, self.n_trees, self.losses, self.is_scored, targets.values, targets.first_slot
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
            lambda span: sampler.mark_in_bag(seeds[slice(*span)], bags[slice(*span)], workers.stop),
            spans(len(seeds), 20_000_000 // work, workers.n_threads),
            brief,
        )
        self.add_bags(router, first, bags, brief)

    def add_bags(self, router: Router, first: int, bags: np.ndarray, brief: bool) -> None:
        """Add the trees from `first` on. Each has a row of `bags`, with a bit for each row."""
        workers, n_rows = self._workers, len(self.sums)
        changes = np.zeros((-(-n_rows // out_of_bag.GROUP), len(bags), 3))
        most = 2 * block_rows(router, self._rows, len(bags))  # a tree skips most of a block
        workers.map(
            lambda span: self._tally.add_trees(router, self._rows, *span, first, bags, changes),
            spans(n_rows, most, workers.n_threads, out_of_bag.GROUP),
            brief,
        )
        self.changes.append(changes.sum(axis=0))

    def scored_rows(self) -> np.ndarray | slice:
        rows = self.is_scored & (self.n_trees > 0)
        return slice(None) if rows.all() else rows

    def means(self) -> np.ndarray:
        """NaN where a row was in every bag."""
        return self.sums / np.where(self.n_trees > 0, self.n_trees, np.nan)[:, None]

    def scored(self, link: Link = _AS_THEY_ARE) -> tuple[Targets, np.ndarray, np.ndarray]:
        """The targets, mean predictions and weights of the rows that count."""
        rows = self.scored_rows()
        means = link.apply(self.sums[rows] / self.n_trees[rows, None])
        return self.targets.take(rows), means, self.weights[rows]

    def summarise(self, task: Task, metric: str | Callable | bool) -> OutOfBag:
        with np.errstate(invalid="ignore"):
            n_rows, *sums = np.concatenate(self.changes).cumsum(axis=0).T
            errors, briers = np.maximum(sums, 0) / n_rows
        means = self._link.apply(self.means())
        losses = errors if self.targets.classes is None else briers
        rows = self.scored_rows()
        return oob_figures(task, self.targets, means, rows, metric, errors, losses)


def oob_figures(
    task: Task,
    targets: Targets,
    outputs: np.ndarray,
    scored: np.ndarray | slice,
    metric: str | Callable | bool,
    error_curve: np.ndarray,
    loss_curve: np.ndarray,
) -> OutOfBag:
    """Score the outputs of the `scored` rows. The error curve's last point is written anew."""
    truth, own = targets.take(scored), outputs[scored]
    errors, confusions, fit = task.figures(truth, own)
    if len(own):
        error_curve[-1] = errors.mean()  # free of the running sum's rounding
    return OutOfBag(
        means=outputs,
        score=task.score(metric, truth, own),
        error_curve=error_curve,
        n_scored=len(own),
        confusions=confusions,
        fit=fit,
        loss_curve=loss_curve,
        metric=task.metric_name(metric),
    )


def out_of_bag_figures(
    model: Model, matrix: Matrix, targets: Targets, workers: Workers
) -> OutOfBag:
    """The figures of a fitted model, from the rows that all its trees drew from."""
    last = model.runs[-1]
    data = TrainingSet(model.schema, matrix, targets, last.sampling, None, last.weights)
    sums = OutOfBagSums(data, model.vote, workers, model.link)
    sums.add_runs(model.trees, model.runs)
    return sums.summarise(model.task, True)
