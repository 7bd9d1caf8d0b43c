"""Checks that some rows are the ones that a model was fitted on, and finds how they count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._base.threads import Workers
from .._fit.copies import find_copies
from .._input import Matrix
from .._input.fingerprint import digest_rows
from .._input.labels import label_family
from .._input.targets import Targets, read_targets
from .._input.weights import LEAST_WEIGHT_SHARE
from .._model.blend import Blend
from .._model.model import Model

AnyModel = TypeVar("AnyModel", bound=Model | Blend)


class OtherRowsError(ValueError):
    """Its message is a clause that says how the rows differ."""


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
    model: AnyModel, matrix: Matrix, y: Any, workers: Workers
) -> tuple[AnyModel, TrainingRows]:
    """The rows, and the model with all that it knew of them when it was fitted."""
    targets = match_training_rows(model, matrix, y, workers)
    known: Any = model.knowing(targets)
    run = known.runs[-1] if isinstance(known, Model) else None
    has_weight = (run or known).weights.in_trees(targets) > 0
    if run:
        has_weight &= run.sampling.has_weight()
    weights = known.row_weights(targets) * has_weight
    copies = find_copies(matrix, targets, workers, has_weight)
    rows = TrainingRows(matrix, targets, weights, run.sampling.groups if run else None)
    return known, replace(rows, copies=copies.groups, counted=copies.counted) if copies else rows


def has_one_training_set(model: Model | Blend) -> bool:
    if isinstance(model, Blend):
        return True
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


def match_training_rows(model: Model | Blend, matrix: Matrix, y: Any, workers: Workers) -> Targets:
    """Read y, and refuse rows that are not those of the model's one training set."""
    if isinstance(model, Blend):
        n_trained, digest = len(model.oob.means), model.digest
    else:
        n_trained, digest = model.runs[0].sampling.n_rows, model.runs[0].digest
    if (n_rows := matrix.shape[0]) != n_trained:
        raise OtherRowsError(f"X has {n_rows:,} rows, and the forest was fitted on {n_trained:,}")
    targets = read_like_targets(model, y, n_rows)
    if digest_rows(matrix, targets, workers) != digest:
        raise OtherRowsError("X or y differs from the training data, in a value or in its order")
    return targets


def read_like_targets(model: Model | Blend, y: Any, n_rows: int) -> Targets:
    targets = read_targets(y, n_rows, model.classes is not None)
    n_fitted = 1 if isinstance(model, Blend) else model.trees.n_outputs
    if (n_outputs := targets.values.shape[1]) != n_fitted:
        raise OtherRowsError(f"y has {n_outputs} outputs, and the forest has {n_fitted}")
    if model.classes is None or targets.classes is None:
        return targets
    for found, known in zip(targets.classes, model.classes, strict=True):
        if label_family(found) != label_family(known) or not np.isin(found, known).all():
            raise OtherRowsError("y has labels that the forest was not fitted on")
    return targets.among(model.classes)
