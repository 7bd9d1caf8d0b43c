"""Decides how trees will draw their rows, from the settings and the weights."""

from numbers import Integral
from typing import Any

import numpy as np

from .._grow.training_set import TrainingSet
from .._input import MAX_ROWS, Matrix, Schema
from .._input.targets import Targets
from .._input.weights import floored, training_weights
from .._model.sampling import Sampling
from .settings import Settings


def plan_draws(
    settings: Settings, schema: Schema, matrix: Matrix, targets: Targets, sample_weight: Any
) -> TrainingSet:
    """As in scikit-learn, weights set the odds of being drawn if there is a bootstrap."""
    n_rows = matrix.shape[0]
    by_tree = settings.class_weight == "balanced_subsample" and settings.bootstrap
    weights = training_weights(sample_weight, None if by_tree else settings.class_weight, targets)
    if not settings.bootstrap:
        return TrainingSet(schema, matrix, targets, Sampling(n_rows, 0, None), floored(weights))
    n_draws = _count_draws(settings.max_samples, n_rows, weights)
    odds = None if weights is None or (weights == weights[0]).all() else weights.copy()
    return TrainingSet(schema, matrix, targets, Sampling(n_rows, n_draws, odds), None)


def _count_draws(max_samples: Any, n_rows: int, weights: np.ndarray | None) -> int:
    if max_samples is None or isinstance(max_samples, Integral):
        return int(max_samples or n_rows)
    total = n_rows if weights is None else weights.sum()
    n_draws = int(max_samples * total)
    if n_draws > MAX_ROWS or (n_draws < 1 and total < n_rows):
        raise ValueError(
            f"max_samples={max_samples} of a total sample_weight of {total:g} draws {n_draws:,} "
            f"rows, outside 1 to {MAX_ROWS:,}. Give max_samples as an int, or rescale the weights."
        )
    return max(1, n_draws)
