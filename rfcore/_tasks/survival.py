"""Predicts right-censored lifetimes: trees split on log-rank scores, and leaves hold hazards.

A leaf's value is its risk: the chance, by its Kaplan-Meier curve, of having failed by the time of
a training event drawn at random. A row's target is what became of that chance, so the two can be
compared as in regression.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._input.lifetimes import read_lifetimes
from .._input.targets import Targets
from .base import OtherRowsError, Task
from .life_tables import LifeTable
from .survival_leaves import summarise_leaves


@dataclass(frozen=True)
class Lives(Targets):
    times: np.ndarray  # distinct and ascending
    turns: np.ndarray  # by row; see `Lifetimes.turns`
    with_curves: bool = True  # whether leaves are to keep their hazards

    def take(self, rows: np.ndarray | slice) -> "Lives":
        return replace(self, values=self.values[rows], turns=self.turns[rows])

    def relabelling(self, weights: np.ndarray) -> "_LogRank":
        return _LogRank(self, LifeTable(self.turns, len(self.times), weights))


class _LogRank:
    def __init__(self, lives: Lives, table: LifeTable) -> None:
        self.values = table.log_rank_scores()
        self._lives, self._turns = lives, lives.turns.astype(np.uint32)
        self._later_events = table.later_events

    def leaves(
        self, leaf_rows: np.ndarray, rows: np.ndarray, weights: np.ndarray
    ) -> dict[str, np.ndarray]:
        by_row = self._turns, self._lives.values[:, 0]
        arrays = summarise_leaves(leaf_rows, rows, weights, *by_row, self._later_events)
        return {n: a for n, a in arrays.items() if self._lives.with_curves or "step" not in n}


@dataclass(frozen=True, eq=False)
class Survival(Task):
    name = "survival"
    criteria: ClassVar = {"logrank": "squared_error"}
    metrics = ("concordance",)
    takes_auto = ("max_features", "min_samples_leaf")
    loss_name = "squared error"
    quantity = "risk"

    times: np.ndarray = field(default_factory=lambda: np.empty(0))
    has_curves: bool = True

    @staticmethod
    def read_cells(y: Any, name: str = "y") -> np.ndarray:
        return np.column_stack(read_lifetimes(y, name))

    @classmethod
    def read(cls, y: Any, n_rows: int) -> Lives:
        lifetimes = read_lifetimes(y)
        if len(lifetimes.times) != n_rows:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {n_rows} rows and "
                f"{len(lifetimes.times)} lifetimes. Pass one event and one time per row."
            )
        if not lifetimes.events.any():
            raise ValueError(
                "y has no events: every row is censored, so there is no hazard to learn. Its first "
                "column must be True or 1 where the event happened."
            )
        times, turns = lifetimes.turns()
        return Lives(LifeTable(turns, len(times)).outcomes()[:, None], None, times, turns)

    @classmethod
    def of(cls, targets: Any, settings: Any, weights: np.ndarray | None = None) -> Self:
        if weights is not None and not weights[targets.turns % 2 == 0].any():
            raise ValueError(
                "sample_weight is zero in every row with an event, so there is no hazard to learn. "
                "Give some of them a positive weight."
            )
        return cls(1, times=targets.times, has_curves=targets.with_curves)

    def read_again(self, y: Any, n_rows: int) -> Targets:
        targets = self.read(y, n_rows)
        if not np.array_equal(targets.times, self.times):
            raise OtherRowsError("y has other times than the forest was fitted on")
        return targets

    def after(self, targets: Any, settings: Any) -> Self:
        if targets.with_curves != self.has_curves:
            raise ValueError(
                f"A warm start cannot change low_memory. Set low_memory={not self.has_curves}, or "
                "warm_start=False."
            )
        return self

    def require_same(self, targets: Any) -> None:
        if not np.array_equal(targets.times, self.times):
            raise ValueError(
                "A warm start needs the times of the earlier fit, by which its risks are scaled. "
                "Pass the same rows, or set warm_start=False."
            )

    def united(self, others: Sequence[Self]) -> Self:
        for other in others:
            if other.has_curves != self.has_curves or not np.array_equal(other.times, self.times):
                raise ValueError(
                    "Survival forests merge only if they have the same low_memory and the same "
                    "unique_times_, by which their risks are scaled. Fit one on all rows."
                )
        return self

    @property
    def n_step_places(self) -> int:
        return len(self.times) if self.has_curves else 0

    @property
    def description(self) -> str:
        return "the time to an event"

    def true_answers(self, truth: Any) -> np.ndarray:
        answers = np.empty(len(truth.turns), [("event", bool), ("time", float)])
        answers["event"], answers["time"] = truth.turns % 2 == 0, truth.times[truth.turns // 2]
        return answers

    def figures(
        self, truth: Targets, outputs: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...], tuple[float, ...]]:
        return (outputs - truth.values) ** 2, (), ()
