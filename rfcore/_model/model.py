"""Everything that a fit learns. It never changes, so a failed call cannot damage a forest.

    scores = offsets + the sum over members of weight * term(mean leaf value of its trees)
    outputs = link(scores)

A plain forest is one member of weight 1. The task turns outputs into answers.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._input import Matrix, Schema
from .._input.targets import Classes, Targets
from .._tasks import Task
from .._tasks.voting import Vote
from .forward import Forward
from .kept_rows import KeptRows
from .links import Link
from .margins import Margins
from .prediction import by_rows, predict_means
from .routing import Router
from .runs import Run, says_of
from .trees import Trees


@dataclass(frozen=True, eq=False)
class Member:
    """Trees that are as wide as the scores."""

    source: Trees
    weight: float = 1.0  # above 0
    floor: float | None = None  # if set, the term is log(mean + floor), and else the mean
    hard: bool = False  # whether each leaf votes for its largest class
    span: tuple[int, int] | None = None  # the part of `source`, which is cut out on first use

    @cached_property
    def trees(self) -> Trees:
        return self.source.take(*self.span) if self.span else self.source

    @cached_property
    def router(self) -> Router:
        return self.trees.router(self.hard)

    def term(self, means: np.ndarray) -> np.ndarray:
        values = means if self.floor is None else np.log(means + self.floor)
        return values if self.weight == 1 else self.weight * values


@dataclass(frozen=True, eq=False)
class OutOfBag:
    means: np.ndarray  # outputs, rows x width; NaN where a row was in every bag
    score: float
    error_curve: np.ndarray  # after each tree; one point where trees only predict together
    n_scored: int
    confusions: tuple[np.ndarray, ...]  # by output: rows of (true code, predicted code, count)
    fit: tuple[float, ...]  # regression: R², RMSE and MAE
    loss_curve: np.ndarray | None = None  # of the task's loss before calibration, if recorded
    metric: str | None = None  # of `score`, if it has a name
    # False once the decision threshold has changed. The error curve is then NaN, the confusions
    # are empty, and the score is NaN unless its metric needs no threshold.
    decided: bool = True
    forward: Forward | None = None  # it goes out of date with the rest


@dataclass(frozen=True, eq=False)
class Bagging:
    """What a model knows if each of its trees predicts by itself, so that more can be added."""

    trees: Trees  # of all members, in order
    max_features: int
    min_leaf: int
    n_grown: int  # trees so far, dropped ones too: the next tree's number
    batch_trees: int  # what "auto" settled on, for partial_fit
    search: dict[int, float] | None = None  # the OOB score of each max_features tried
    kept: KeptRows | None = None


class Step(NamedTuple):
    """One thing that a search tried."""

    name: str
    settings: str
    n_trees: int
    loss: float  # out of bag
    weight: float  # in the blend; 0 if it has none of its own
    kept: bool


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    task: Task
    members: tuple[Member, ...]  # at least one
    runs: tuple[Run, ...]  # the rows that the trees grew on
    oob: OutOfBag | str  # or why there is none
    offsets: np.ndarray | None = None
    link: Link = field(default_factory=Link)
    chosen: frozenset[str] = frozenset()  # the parameters that were chosen out of bag
    # What only some fits know:
    margins: Margins | None = None  # for intervals or sets
    bagging: Bagging | None = None
    stated_importances: np.ndarray | None = None  # by the trees' columns, if not the members'
    steps: tuple[Step, ...] = ()  # of a search
    step_loss: str | None = None  # the name of their loss; None for the task's own
    notes: tuple[str, ...] = ()  # sentences on its course
    time_column: int | None = None  # the one that orders the rows

    def scores(self, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
        rows = by_rows(matrix)
        return self.summed([predict_means(each.router, rows, n_jobs) for each in self.members])

    def summed(self, means: Iterable[np.ndarray]) -> np.ndarray:
        """Scores, from each member's mean leaf values."""
        total: Any = self.offsets
        for member, own in zip(self.members, means, strict=True):
            total = member.term(own) if total is None else total + member.term(own)
        return total

    def outputs(self, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
        """Rows x the task's width."""
        return self.link.apply(self.scores(matrix, n_jobs))

    @property
    def is_linear(self) -> bool:
        """Whether the outputs of mean leaf values are the mean of their outputs."""
        return self.link.is_identity and all(each.floor is None for each in self.members)

    @property
    def n_trees(self) -> int:
        return sum(run.n_trees for run in self.runs)

    @property
    def classes(self) -> Classes | None:
        return self.task.classes

    @property
    def vote(self) -> Vote:
        return self.task.vote

    @cached_property
    def tree_importances(self) -> np.ndarray:
        """By the trees' columns, among which a date's parts and a text's words stand apart."""
        if self.stated_importances is not None:
            return self.stated_importances
        return sum((m.weight * m.trees.importances() for m in self.members), np.zeros(1))

    @property
    def importances(self) -> np.ndarray:
        return self.schema.summed(self.tree_importances)

    @cached_property
    def handed_out(self) -> dict[str, Any]:
        """An estimator's fitted attributes, each made on first use. The model never reads them."""
        return {}

    def row_weights(self, targets: Targets) -> np.ndarray:
        return self.runs[-1].weights.in_figures(targets)

    def knowing(self, targets: Targets) -> Self:
        """With what a file withheld of the draws, given the training targets."""
        if not any(run.sampling.withheld for run in self.runs):
            return self
        return replace(self, runs=tuple(run.knowing(targets) for run in self.runs))

    # The rest needs `bagging`.

    @property
    def bagged(self) -> Bagging:
        assert self.bagging is not None
        return self.bagging

    @property
    def trees(self) -> Trees:
        return self.bagged.trees

    @cached_property
    def router(self) -> Router:
        return self.trees.router(self.vote.hard) if self.members[1:] else self.members[0].router

    def tree_runs(self) -> Iterator[tuple[int, Run]]:
        """Each run, after the index of its first tree."""
        first = 0
        for run in self.runs:
            yield first, run
            first += run.n_trees

    def with_bagging(self, **changes: Any) -> Self:
        return replace(self, bagging=replace(self.bagged, **changes))

    def with_trees(self, trees: Trees, runs: Sequence[Run], **changes: Any) -> Self:
        """These trees in place of its own, each run's with the say that its rows earn."""
        members = members_of(trees, says_of(runs), changes.get("task", self.task).vote.hard)
        return replace(self.with_bagging(trees=trees), members=members, runs=tuple(runs), **changes)


def members_of(trees: Trees, says: Sequence[tuple[int, float]], hard: bool) -> tuple[Member, ...]:
    """From the number of trees and the weight of each member in turn."""
    if len(says) == 1:
        return (Member(trees, hard=hard),)
    ends = np.cumsum([0, *(n_trees for n_trees, _ in says)]).tolist()
    return tuple(
        Member(trees, weight, None, hard, (ends[k], ends[k + 1]))
        for k, (_, weight) in enumerate(says)
    )
