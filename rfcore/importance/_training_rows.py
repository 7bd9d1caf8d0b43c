"""Checks that some rows are the ones that a model was fitted on, and finds how they count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._base.threads import Workers
from .._fit.copies import find_copies
from .._input import Matrix
from .._input.fingerprint import digest_rows
from .._input.targets import Targets
from .._input.weights import LEAST_WEIGHT_SHARE
from .._model.model import Model
from .._tasks.base import OtherRowsError


@dataclass(frozen=True, eq=False)
class TrainingRows:
    matrix: Matrix
    targets: Targets
    sample_weight: np.ndarray  # of the fit, without its class weights
    groups: np.ndarray | None = None  # as the trees drew them
    copies: np.ndarray | None = None  # by row, a number that it shares with its copies
    counted: np.ndarray | bool = True  # False for all but one of each set of copies

    @cached_property
    def weights(self) -> np.ndarray:
        """How much each row counts in a figure, up to 1."""
        weights = self.sample_weight * self.counted
        return np.maximum(weights / weights.max(), (weights > 0) * LEAST_WEIGHT_SHARE)

    @cached_property
    def units(self) -> np.ndarray:
        """By row, its group. Copies join the group of the first of them, as in a fit."""
        units = np.arange(len(self.weights)) if self.groups is None else self.groups
        if self.copies is None:
            return units
        return units[np.unique(self.copies, return_index=True)[1]][self.copies]


def training_rows(
    model: Model, matrix: Matrix, y: Any, workers: Workers
) -> tuple[Model, TrainingRows]:
    """The rows, and the model with all that it knew of them when it was fitted."""
    targets = match_training_rows(model, matrix, y, workers)
    known = model.knowing(targets)
    run = known.runs[-1]
    has_weight = (run.weights.in_trees(targets) > 0) & run.sampling.has_weight()
    weights = known.row_weights(targets) * has_weight
    copies = find_copies(matrix, targets, workers, has_weight)
    rows = TrainingRows(matrix, targets, weights, run.sampling.groups)
    return known, replace(rows, copies=copies.groups, counted=copies.counted) if copies else rows


def has_one_training_set(model: Model) -> bool:
    return len({(run.digest, run.sampling.n_rows) for run in model.runs}) == 1


def why_no_out_of_bag(model: Model) -> str | None:
    """The cause and the remedy, without a last full stop; None if there are out-of-bag rows."""
    if not all(run.sampling.n_draws for run in model.runs):
        return (
            "The forest has trees grown with bootstrap=False, which leaves no out-of-bag rows. "
            "Fit with bootstrap=True"
        )
    if not has_one_training_set(model):
        return (
            "The forest's trees grew on different rows, as after partial_fit or merge, so it has "
            "no one training set to score them on. Fit on all rows at once"
        )
    return None


def match_training_rows(model: Model, matrix: Matrix, y: Any, workers: Workers) -> Targets:
    """Read y, and refuse rows that are not those of the model's one training set."""
    n_trained, digest = model.runs[0].sampling.n_rows, model.runs[0].digest
    if (n_rows := matrix.shape[0]) != n_trained:
        raise OtherRowsError(f"X has {n_rows:,} rows, and the forest was fitted on {n_trained:,}")
    targets = model.task.read_again(y, n_rows)
    if digest_rows(matrix, targets, workers) != digest:
        raise OtherRowsError("X or y differs from the training data, in a value or in its order")
    return targets
