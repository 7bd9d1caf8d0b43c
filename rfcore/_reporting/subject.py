"""The forest and rows that a report is about, read and checked once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers
from .._estimators.base import Estimator
from .._fit.oob import out_of_bag_figures
from .._input import Matrix, SparseMatrix, read_like
from .._input.targets import Targets
from .._model.blend import Blend
from .._model.model import Model, OutOfBag
from .._model.prediction import by_rows
from .._model.voting import split_outputs
from ..importance._columns import feature_names
from ..importance._forests import fitted_model
from ..importance._training_rows import (
    OtherRowsError,
    has_one_training_set,
    match_training_rows,
    read_like_targets,
    why_no_out_of_bag,
)
from .blocks import UnavailableError

MOST_OUTPUTS = 4
SAMPLE_ROWS = 50_000  # for importances and for the description of the columns


@dataclass(frozen=True, eq=False)
class Output:
    """One column of y, on the rows that have an out-of-bag prediction."""

    name: str
    truth: np.ndarray  # numbers, or codes of classes
    predicted: np.ndarray  # likewise
    classes: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # rows x classes
    positive: int | None = None  # of two classes


@dataclass(frozen=True, eq=False)
class Subject:
    forest: Estimator
    model: Model | Blend
    matrix: Matrix  # by rows
    targets: Targets
    target_name: str | None
    oob: OutOfBag | str  # or why there is none
    workers: Workers

    @property
    def n_rows(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def names(self) -> list[str]:
        return feature_names(self.model.schema)

    def out_of_bag(self) -> OutOfBag:
        if isinstance(self.oob, str):
            raise UnavailableError(self.oob)
        return self.oob

    @cached_property
    def has_weight(self) -> np.ndarray:
        if isinstance(self.model, Model) and has_one_training_set(self.model):
            return self.model.runs[-1].sampling.has_weight()
        return np.ones(self.n_rows, bool)

    @cached_property
    def scored(self) -> np.ndarray:
        """By row, whether it counts in the out-of-bag figures."""
        return self.has_weight & ~np.isnan(self.out_of_bag().means[:, 0])

    @cached_property
    def outputs(self) -> list[Output]:
        """The first few."""
        means, classes, vote = (
            self.out_of_bag().means[self.scored],
            self.model.classes,
            self.model.vote,
        )
        shown = range(min(self.targets.values.shape[1], MOST_OUTPUTS))
        if classes is None:
            truth = self.targets.values[self.scored]
            return [Output(f"y{k}", truth[:, k], means[:, k]) for k in shown]
        truth, decided = self.targets.codes[self.scored], vote.decide(means, classes)
        shares = split_outputs(means.clip(0, 1), classes)
        positives = [vote.positive if len(each) == 2 else None for each in classes]
        return [
            Output(f"y{k}", truth[:, k], decided[:, k], classes[k], shares[k], positives[k])
            for k in shown
        ]

    def sample(self, most: int) -> Matrix:
        """Up to this many rows, in their order."""
        matrix = self.matrix
        if self.n_rows <= most:
            return matrix
        rows = sample_of(self.n_rows, most)
        if not isinstance(matrix, SparseMatrix):
            return matrix[rows]
        counts = np.diff(matrix.indptr)[rows]
        starts = starts_of(counts)
        stored = np.arange(starts[-1]) + (matrix.indptr[rows] - starts[:-1]).repeat(counts)
        shape = most, matrix.shape[1]
        return SparseMatrix(shape, matrix.data[stored], matrix.indices[stored], starts, False)


def sample_of(n: int, most: int) -> np.ndarray:
    """Up to `most` of range(n), rising, and the same at every call."""
    return np.sort(np.random.default_rng(0).choice(n, min(n, most), replace=False))


def read_subject(forest: Estimator, X: Any, y: Any, workers: Workers) -> Subject:
    model = fitted_model(forest)
    matrix = read_like(X, model.schema, type(forest).__name__)
    try:
        if has_one_training_set(model):
            targets = match_training_rows(model, matrix, y, workers)
        else:
            targets = read_like_targets(model, y, matrix.shape[0])
    except OtherRowsError as error:
        raise ValueError(
            f"The report needs the training rows, but {error}. Pass the X and y that fit was "
            "given, in the same order."
        ) from None
    matrix, name = by_rows(matrix), getattr(y, "name", None)
    oob = _out_of_bag(model, matrix, targets, workers)
    name = name if isinstance(name, str) and name else None
    return Subject(forest, model, matrix, targets, name, oob, workers)


def _out_of_bag(
    model: Model | Blend, matrix: Matrix, targets: Targets, workers: Workers
) -> OutOfBag | str:
    oob = model.oob
    if isinstance(model, Model):
        if problem := why_no_out_of_bag(model):
            return f"{problem}."
        if isinstance(oob, str):
            oob = out_of_bag_figures(model, matrix, targets, workers)
    assert isinstance(oob, OutOfBag)
    if oob.n_scored < 2:
        return "Fewer than two rows were ever out of bag. Fit on more rows, or with more trees."
    return oob
