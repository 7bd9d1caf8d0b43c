"""Checks that some rows are the ones that a model was fitted on."""

from typing import Any

import numpy as np

from .._base.threads import Workers
from .._input import Matrix
from .._input.fingerprint import digest_rows
from .._input.labels import label_family
from .._input.targets import Targets, read_targets
from .._model.blend import Blend
from .._model.model import Model


class OtherRowsError(ValueError):
    """Its message is a clause that says how the rows differ."""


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
