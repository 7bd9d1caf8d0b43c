"""The metrics that `oob_score` can name, applied to a forest's raw predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import metrics
from .._input.targets import Targets
from .._model.voting import Vote, split_outputs, to_labels

_AVERAGED = ("precision", "recall", "f1")
_RANKING = ("roc_auc", "average_precision")
_LOSSES = {"neg_brier_score": metrics.brier_score_loss, "neg_log_loss": metrics.log_loss}
OF_PROBABILITIES = (*_RANKING, *_LOSSES)  # no decision threshold changes these
OF_THE_POSITIVE_CLASS = (*_AVERAGED, "average_precision")
CLASSIFIER_METRICS = (
    "accuracy",
    "balanced_accuracy",
    *(name + average for name in _AVERAGED for average in ("", "_macro", "_weighted")),
    *OF_PROBABILITIES,
)
REGRESSOR_METRICS = ("r2",)


def check_metric(name: str, targets: Targets, argument: str) -> None:
    """Refuse a metric that these targets cannot have."""
    known = REGRESSOR_METRICS if targets.classes is None else CLASSIFIER_METRICS
    if name not in known:
        raise ValueError(f"{argument}={name!r} is not a metric of this task. Use one of {known}.")
    counts = targets.class_counts.tolist()
    if name in ("r2", "accuracy", *_LOSSES):
        return
    if len(counts) > 1 and (set(counts) != {2} or name in (*_AVERAGED, "balanced_accuracy")):
        raise ValueError(
            f'{argument}={name!r} is not defined for these outputs. Use "accuracy", or for '
            'outputs of two classes each a metric such as "f1_macro".'
        )
    if (name in _AVERAGED and counts != [2]) or (name in _RANKING and counts == [1]):
        other = f"{name}_macro" if name in _AVERAGED else "accuracy"
        raise ValueError(
            f"{argument}={name!r} needs two classes, and y has {counts[0]}. Use {other!r}."
        )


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
    if truth.classes is None:
        if callable(metric):
            return _call(metric, _flat(truth.values), _flat(means), weights)
        return float(metrics.r2_score(truth.values, means, sample_weight=weights))
    if isinstance(metric, str) and metric in _RANKING:
        return _ranking_score(metric, truth, means, vote, weights)
    if isinstance(metric, str) and metric in _LOSSES:
        return -_mean_loss(_LOSSES[metric], truth, means, weights)
    codes, decided = truth.codes, vote.decide(means, truth.classes)
    if callable(metric):
        labels = to_labels(codes, truth.classes), to_labels(decided, truth.classes)
        return _call(metric, *labels, weights)
    if not isinstance(metric, str) or metric == "accuracy":
        return float(np.average((codes == decided).all(axis=1), weights=weights))
    if metric == "balanced_accuracy":
        return metrics.balanced_accuracy_score(_flat(codes), _flat(decided), sample_weight=weights)
    name, _, average = metric.partition("_")
    options = {"average": average} if average else {"pos_label": vote.positive}
    function = getattr(metrics, f"{name}_score")
    return function(_flat(codes), _flat(decided), zero_division=0, sample_weight=weights, **options)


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


def _mean_loss(loss: Any, truth: Targets, means: np.ndarray, weights: Any) -> float:
    """The mean over the outputs. One with a single class is never wrong."""
    assert truth.classes is not None
    losses = [
        loss(codes, shares.clip(0, 1), labels=np.arange(n), sample_weight=weights)
        if (n := shares.shape[1]) > 1
        else 0
        for codes, shares in zip(truth.codes.T, split_outputs(means, truth.classes), strict=True)
    ]
    return float(np.mean(losses))


def _ranking_score(
    metric: str, truth: Targets, means: np.ndarray, vote: Vote, weights: Any
) -> float:
    """The mean over each output's positive class, or over each class against the rest."""
    assert truth.classes is not None
    function: Any = getattr(metrics, f"{metric}_score")
    scores = []
    for codes, shares in zip(truth.codes.T, split_outputs(means, truth.classes), strict=True):
        for code in [vote.positive] if shares.shape[1] == 2 else range(shares.shape[1]):
            if 0 < np.count_nonzero(codes == code) < len(codes):
                scores.append(function(codes == code, shares[:, code], sample_weight=weights))
    return float(np.mean(scores)) if scores else np.nan


def _flat(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values
