"""What an AutoForest learns: a few forests, and the numbers that combine them.

    scores = offsets + the sum over members of weight * term(mean leaf value of its trees)

A term is log(share + floor) for trees of class shares, and the mean itself for trees of numbers.
A regressor predicts the scores. A classifier's probabilities are their softmax.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._input import Matrix, Schema
from .._input.targets import Classes, Targets
from .calibration import softmax
from .margins import Margins
from .model import Learned, OutOfBag
from .prediction import by_rows, predict_means
from .routing import Router
from .row_weights import RowWeights
from .trees import Trees
from .voting import Vote


class Step(NamedTuple):
    """One thing that the search tried."""

    name: str
    settings: str
    n_trees: int
    loss: float  # out of bag
    weight: float  # in the blend; 0 if it has none of its own
    kept: bool


@dataclass(frozen=True, eq=False)
class Member:
    """Trees that are as wide as the scores: one value for each class, or one in all."""

    trees: Trees
    weight: float  # above 0
    floor: float | None  # above 0 for trees of class shares; None for trees of numbers

    @cached_property
    def router(self) -> Router:
        return self.trees.router()

    def term(self, means: np.ndarray) -> np.ndarray:
        return self.weight * (means if self.floor is None else np.log(means + self.floor))


@dataclass(frozen=True, eq=False)
class Blend(Learned):
    schema: Schema
    classes: Classes | None  # one output
    vote: Vote  # never hard
    members: tuple[Member, ...]  # at least one
    offsets: np.ndarray  # by class, or one
    oob: OutOfBag  # of the whole blend; its error curve has one point
    margins: Margins  # for intervals or sets
    importances: np.ndarray
    steps: tuple[Step, ...]
    notes: tuple[str, ...]  # sentences on a fallback, a sample or the time limit
    digest: int  # of the training rows; see digest_rows
    chosen: frozenset[str]  # the parameters that were chosen out of bag
    weights: RowWeights
    bounds: tuple[float, float]  # of a regressor's predictions

    def row_weights(self, targets: Targets) -> np.ndarray:
        return self.weights.in_figures(targets)

    def knowing(self, targets: Targets) -> Self:
        return self

    def scores(self, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
        rows, total = by_rows(matrix), self.offsets
        for member in self.members:
            total = total + member.term(predict_means(member.router, rows, n_jobs))
        return total

    def predict(self, matrix: Matrix, n_jobs: int | None) -> np.ndarray:
        """Probabilities as rows x classes, or predictions as rows x 1."""
        scores = self.scores(matrix, n_jobs)
        return scores.clip(*self.bounds) if self.classes is None else softmax(scores)
