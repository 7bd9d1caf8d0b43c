"""The forest and rows that a report is about, read and checked once."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import Workers
from .._estimators.base import Estimator
from .._fit.copies import find_copies
from .._fit.forward import forecast, forward_figures, smaller_forests
from .._fit.oob import oob_figures, out_of_bag_figures
from .._fit.probes import are_held_out
from .._fit.resolving import resolve_rules
from .._fit.timeline import timeline_of
from .._grow.training_set import TrainingSet
from .._input import Matrix, read_like
from .._input.matrices import take_rows
from .._input.targets import Targets
from .._model.forward import Forward
from .._model.model import Model, OutOfBag
from .._model.prediction import by_rows
from .._tasks.voting import split_outputs
from ..importance._columns import feature_names, ignored_columns
from ..importance._forests import fitted_model
from ..importance._judging import (
    FOR_FOREST,
    N_FOLDS,
    are_few,
    deal_folds,
    has_enough_judges,
    stand_in,
    with_copies_in_bag,
)
from ..importance._training_rows import (
    OtherRowsError,
    TrainingRows,
    has_one_training_set,
    training_rows,
    why_no_out_of_bag,
)
from .blocks import UnavailableError

MOST_OUTPUTS = 4
SAMPLE_ROWS = 50_000  # for importances and for the description of the columns
_TOO_FEW = "Fewer than two rows were ever out of bag. Fit on more rows, or with more trees."
_REMEDY = (
    "Pass the X and y that fit was given, in the same order, or only rows that it was not given."
)
_RARE = 0.8  # of an even share: above it, no class is the evident one to look for
_OUT_OF_BAG = 0.37  # of the trees: so many stand-ins for each fold judge a row as steadily


@dataclass(frozen=True, eq=False)
class Output:
    """One column of y, on the distinct rows that have weight and an out-of-bag prediction."""

    name: str
    truth: np.ndarray  # numbers, or codes of classes
    predicted: np.ndarray  # likewise
    weights: np.ndarray  # with a mean of 1
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    probabilities: np.ndarray = field(default_factory=lambda: np.empty(0))  # rows x classes
    lead: int | None = None  # the class that the page is first about

    @property
    def positive(self) -> int | None:
        """The leading class, if there are two."""
        return self.lead if len(self.classes) == 2 else None

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the weight, by class."""
        return np.bincount(self.truth, self.weights, len(self.classes)) / self.weights.sum()

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))


@dataclass(frozen=True, eq=False)
class Subject:
    forest: Estimator
    model: Model
    rows: TrainingRows
    target_name: str | None
    workers: Workers
    oob: OutOfBag | str = ""  # or why there is none
    judge: Model | None = None  # the trees whose out-of-bag rows are scored
    is_held_out: bool = False  # then `oob` is about the whole forest on rows that it never saw

    @property
    def targets(self) -> Targets:
        return self.rows.targets

    @property
    def n_rows(self) -> int:
        return len(self.rows.weights)

    @property
    def has_stand_in(self) -> bool:
        return self.judge is not None and self.judge.trees is not self.model.trees

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights[self.distinct]))

    @cached_property
    def names(self) -> list[str]:
        return feature_names(self.model.schema)

    @cached_property
    def ignored(self) -> list[int]:
        return ignored_columns(self.model.schema)

    @property
    def weights(self) -> np.ndarray:
        return self.rows.weights

    @cached_property
    def distinct(self) -> np.ndarray:
        """The rows that the page is about."""
        return np.flatnonzero(self.weights)

    def out_of_bag(self) -> OutOfBag:
        if isinstance(self.oob, str):
            raise UnavailableError(self.oob)
        return self.oob

    @cached_property
    def forward(self) -> Forward | None:
        """The fit's forward check, or one made now from the training rows."""
        model, rows = self.model, self.rows
        if isinstance(model.oob, OutOfBag) and model.oob.decided and model.oob.forward:
            return model.oob.forward
        if self.is_held_out or not model.bagging or isinstance(self.oob, str):
            return model.oob.forward if isinstance(model.oob, OutOfBag) else None
        settings, run = replace(self.forest._settings(), time_feature="auto"), model.runs[-1]
        data = TrainingSet(
            model.schema,
            rows.matrix,
            rows.targets,
            run.sampling,
            None,
            run.weights,
            figure_weights=rows.weights,
        )
        if (timeline := timeline_of(settings, data, model.time_column)) is None:
            return None
        rules = replace(
            resolve_rules(settings, model.schema, rows.targets),
            max_features=model.bagged.max_features,
            min_leaf=model.bagged.min_leaf,
        )
        found = forecast(timeline, smaller_forests(model, settings, data, rules, self.workers))
        return forward_figures(found, model, data, settings.oob_score, self.oob.means)

    @cached_property
    def scored(self) -> np.ndarray:
        """By row, whether it counts in the out-of-bag figures."""
        return (self.weights > 0) & ~np.isnan(self.out_of_bag().means[:, 0])

    def shares(self, output: int) -> np.ndarray:
        """Each class's share of the weight."""
        n_classes = self.targets.class_counts[output]
        totals = np.bincount(self.targets.codes[:, output], self.weights, n_classes)
        return totals / totals.sum()

    def lead(self, output: int = 0) -> int | None:
        """The class that `pos_label` names, else the rarest if it is rare, else the positive."""
        shares = self.shares(output)
        positive = self.model.vote.positive if len(shares) == 2 else None
        rarest = int(np.where(shares > 0, shares, np.inf).argmin())
        is_named = positive is not None and getattr(self.forest, "pos_label", None) is not None
        return rarest if shares[rarest] < _RARE / len(shares) and not is_named else positive

    @cached_property
    def outputs(self) -> list[Output]:
        """The first few."""
        means, classes = self.out_of_bag().means[self.scored], self.model.classes
        weights = self.weights[self.scored] / self.weights[self.scored].mean()
        shown = range(min(self.targets.values.shape[1], MOST_OUTPUTS))
        if classes is None:
            truth = self.targets.values[self.scored]
            return [Output(f"y{k}", truth[:, k], means[:, k], weights) for k in shown]
        truth, decided = self.targets.codes[self.scored], self._decide(means, weights)
        shares = split_outputs(means.clip(0, 1), classes)
        return [
            Output(
                f"y{k}", truth[:, k], decided[:, k], weights, classes[k], shares[k], self.lead(k)
            )
            for k in shown
        ]

    def _decide(self, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A threshold that was chosen on these rows is chosen again without each fold."""
        task: Any = self.model.task
        classes, vote = task.classes, task.vote
        decided, slots = vote.decide(means, classes), self.targets.values[self.scored]
        if "decision_threshold" in self.model.chosen and not self.is_held_out:
            folds = deal_folds(self.rows)[self.scored]
            for others in (folds != fold for fold in range(N_FOLDS)):
                if (slots[others] == vote.positive).any():
                    truth = Targets(slots[others], classes)
                    own = task.with_best_threshold(truth, means[others], weights[others]).vote
                    decided[~others] = own.decide(means[~others], classes)
        return decided

    def sample(self, most: int) -> "Sample":
        """Up to this many of the distinct rows, in their order."""
        rows, matrix = self.distinct[sample_of(len(self.distinct), most)], self.rows.matrix
        if len(rows) < self.n_rows:
            matrix = take_rows(matrix, rows)
        return Sample(by_rows(matrix), self.weights[rows], len(rows) < len(self.distinct))


class Sample(NamedTuple):
    matrix: Matrix  # by rows
    weights: np.ndarray
    is_part: bool


def sample_of(n: int, most: int) -> np.ndarray:
    """Up to `most` of range(n), rising, and the same at every call."""
    return np.sort(np.random.default_rng(0).choice(n, min(n, most), replace=False))


def read_subject(forest: Estimator, X: Any, y: Any, workers: Workers) -> Subject:
    model = fitted_model(forest)
    matrix, name = read_like(X, model.schema, type(forest).__name__), getattr(y, "name", None)
    name = name if isinstance(name, str) and name else None
    try:
        targets = model.task.read_again(y, matrix.shape[0])
    except OtherRowsError as error:
        raise ValueError(f"The report cannot score these rows: {error}. {_REMEDY}") from None
    if has_one_training_set(model):
        with suppress(OtherRowsError):
            return _in_training(
                Subject(forest, *training_rows(model, matrix, y, workers), name, workers)
            )
    rows = TrainingRows(matrix, targets, np.ones(matrix.shape[0]))
    if copies := find_copies(matrix, targets, workers):
        rows = replace(rows, copies=copies.groups, counted=copies.counted)
    subject = Subject(forest, model, rows, name, workers)
    # A later batch or a merge may have given levels and derived columns other numbers.
    can_tell = has_one_training_set(model) or not (model.schema.level_arrays or model.schema.parts)
    if can_tell and are_held_out(model.runs, take_rows(matrix, subject.distinct), workers):
        return _held_out(subject)
    if has_one_training_set(model):
        cause = "many of them are training rows, but they differ from the fit's table"
        if model.runs[0].probes is None:
            cause = "they are not its training rows, and this model cannot tell if it has seen them"
        raise ValueError(f"The report cannot score these rows: {cause}. {_REMEDY}")
    return replace(subject, oob=f"{why_no_out_of_bag(model)}.")


def _held_out(subject: Subject) -> Subject:
    model, figures = subject.model, "Fewer than two rows cannot be scored. Pass more."
    if len(subject.distinct) < 2:
        return replace(subject, oob=figures, is_held_out=True)
    outputs = model.outputs(subject.rows.matrix, subject.forest.n_jobs)
    oob = oob_figures(model.task, subject.targets, outputs, slice(None), True, *np.zeros((2, 1)))
    return replace(subject, oob=replace(oob, loss_curve=None), is_held_out=True)


def _in_training(subject: Subject) -> Subject:
    forest, model, rows, workers = subject.forest, subject.model, subject.rows, subject.workers
    matrix = rows.matrix
    oob, judge = model.oob, None
    if model.bagging:  # its own trees can be scored again
        if problem := why_no_out_of_bag(model):
            return replace(subject, oob=f"{problem}.")
        if len(np.unique(rows.units[subject.distinct])) < 2:
            return replace(subject, oob=_TOO_FEW)
        judge = _judge(forest, model, rows, workers)
        if isinstance(oob := judge.oob, str):
            oob = out_of_bag_figures(judge, matrix, rows.targets, workers)
    subject = replace(subject, oob=oob, judge=judge)
    return subject if subject.scored.sum() > 1 else replace(subject, oob=_TOO_FEW)


def _judge(forest: Estimator, model: Model, rows: TrainingRows, workers: Workers) -> Model:
    """Without weights, a fit's own figures stand, so that the page agrees with `oob_score_`."""
    judge, is_even = with_copies_in_bag(model, rows), np.ptp(rows.weights[rows.weights > 0]) == 0
    has_own = (
        is_even
        and isinstance(judge.oob, OutOfBag)
        and are_few(np.isnan(judge.oob.means[:, 0]), rows)
    )
    if has_own or has_enough_judges(judge, rows, FOR_FOREST):
        return judge
    n_trees = N_FOLDS * math.ceil(_OUT_OF_BAG * len(model.trees))
    return stand_in(model, forest._settings(), rows, n_trees, workers)
