"""The metrics that `oob_score` can name, applied to a forest's raw predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._input.targets import Targets
from .._model.voting import Vote, to_labels
from ..metrics._named import METRICS, check_metric, flat

__all__ = ["check_metric", "metric_name", "score"]

CLASSIFIER_METRICS = tuple(name for name, each in METRICS.items() if each.needs_classes)
REGRESSOR_METRICS = tuple(name for name in METRICS if name not in CLASSIFIER_METRICS)
OF_PROBABILITIES = tuple(name for name in CLASSIFIER_METRICS if not METRICS[name].needs_threshold)
OF_THE_POSITIVE_CLASS = tuple(name for name, each in METRICS.items() if each.of_positive)


def score(
    metric: str | Callable | bool,
    truth: Targets,
    means: np.ndarray,
    vote: Vote,
    weights: np.ndarray | None = None,
) -> float:
    """Score mean leaf values, rows x width. A flag stands for accuracy or R²."""
    if not len(means):
        return np.nan
    weights = None if weights is None or (weights == weights[0]).all() else weights
    if not callable(metric):
        name = str(metric_name(metric, truth.classes is not None))
        return METRICS[name](truth, means, vote, weights)
    if truth.classes is None:
        return _call(metric, flat(truth.values), flat(means), weights)
    decided = to_labels(vote.decide(means, truth.classes), truth.classes)
    return _call(metric, to_labels(truth.codes, truth.classes), decided, weights)


def _call(metric: Callable, truth: np.ndarray, found: np.ndarray, weights: Any) -> float:
    """A function of the user's takes no weights, so it gets each row in proportion to its own."""
    if weights is not None:
        n = max(2 * len(weights), 100_000)
        marks = (np.arange(n) + 0.5) * (weights.sum() / n)
        rows = weights.cumsum().searchsorted(marks).clip(max=len(weights) - 1)
        truth, found = truth[rows], found[rows]
    return metric(truth, found)


def metric_name(metric: str | Callable | bool, classifies: bool) -> str | None:
    """The name of what `score` computes; None for a function."""
    if isinstance(metric, str):
        return metric
    return None if callable(metric) else "accuracy" if classifies else "r2"
