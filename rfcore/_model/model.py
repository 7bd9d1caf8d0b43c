"""Everything that a fit learns. It never changes, so a failed call cannot damage a forest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._base.handouts import Handout
from .._input import Schema
from .._input.targets import Classes, Targets
from .calibration import Calibration
from .kept_rows import KeptRows
from .routing import Router
from .row_weights import RowWeights
from .sampling import Sampling
from .trees import Trees
from .voting import Vote


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive trees that grew on the same rows under the same criterion."""

    n_trees: int
    criterion: str
    sampling: Sampling
    digest: int  # of the rows; see digest_rows
    weights: RowWeights = field(default_factory=RowWeights)
    balanced: bool = False  # whether the classes were drawn in equal numbers

    def knowing(self, targets: Targets) -> "Run":
        """With what a file withheld of its draws, given the targets of its rows."""
        if not self.sampling.withheld:
            return self
        classes, odds = targets.values[:, 0].copy(), self.weights.odds(targets)
        sampling = replace(
            self.sampling, weights=odds, classes=classes if self.balanced else None, withheld=False
        )
        if not (np.isfinite(sampling.unit_odds().sum()) and sampling.is_drawable()):
            raise ValueError("This forest's stored weights do not fit its rows. Use another copy.")
        return replace(self, sampling=sampling)


@dataclass(frozen=True, eq=False)
class OutOfBag:
    means: np.ndarray  # rows x width; NaN where a row was in every bag
    score: float
    error_curve: np.ndarray
    n_scored: int
    confusions: tuple[np.ndarray, ...]  # by output: rows of (true code, predicted code, count)
    fit: tuple[float, ...]  # regression: R², RMSE and MAE
    # The Brier score before calibration, or the squared error, after each tree. Format 1 lacks it.
    loss_curve: np.ndarray | None = None
    metric: str | None = None  # of `score`; None for a function, and in format 1
    # False once the decision threshold has changed. The error curve is then NaN, the confusions
    # are empty, and the score is NaN unless its metric needs no threshold.
    decided: bool = True


class Learned:
    """What every fitted model has, be it one forest or a blend of several."""

    schema: Schema
    classes: Classes | None
    vote: Vote
    oob: OutOfBag | str
    chosen: frozenset[str]

    @cached_property
    def _handouts(self) -> dict[str, Handout]:
        return {}

    def copy_of(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        """A writable copy of the array of this name, which `make` gives the first time."""
        if name not in self._handouts:
            self._handouts[name] = Handout(make())
        return self._handouts[name].take()


@dataclass(frozen=True, eq=False)
class Model(Learned):
    schema: Schema
    classes: Classes | None
    trees: Trees
    runs: tuple[Run, ...]
    vote: Vote
    max_features: int
    search: dict[int, float] | None  # the OOB score of each max_features tried
    oob: OutOfBag | str  # or why there is none
    n_grown: int  # trees so far, dropped ones too: the next tree's number
    batch_trees: int  # what "auto" settled on, for partial_fit
    classes_fixed: bool = False  # by the `classes` of partial_fit
    min_leaf: int | None = None  # in rows; format 1 lacks it
    calibration: Calibration | None = None
    chosen: frozenset[str] = frozenset()  # the parameters that were chosen out of bag
    kept: KeptRows | None = None

    @cached_property
    def router(self) -> Router:
        return self.trees.router(self.vote.hard)

    @cached_property
    def importances(self) -> np.ndarray:
        return self.trees.importances()

    def row_weights(self, targets: Targets) -> np.ndarray:
        return self.runs[-1].weights.in_figures(targets)

    def knowing(self, targets: Targets) -> Self:
        if not any(run.sampling.withheld for run in self.runs):
            return self
        return replace(self, runs=tuple(run.knowing(targets) for run in self.runs))

    def calibrated(self, means: np.ndarray) -> np.ndarray:
        return means if self.calibration is None else self.calibration.apply(means)

    def tree_runs(self) -> Iterator[tuple[int, Run]]:
        """Each run, after the index of its first tree."""
        first = 0
        for run in self.runs:
            yield first, run
            first += run.n_trees


def newest_runs(runs: tuple[Run, ...], n_trees: int) -> tuple[Run, ...]:
    """The runs of the last `n_trees` trees."""
    kept = []
    for run in reversed(runs):
        if n_trees > 0:
            kept.append(replace(run, n_trees=min(run.n_trees, n_trees)))
        n_trees -= run.n_trees
    return tuple(reversed(kept))
