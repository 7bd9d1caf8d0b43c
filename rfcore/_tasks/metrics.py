"""The one table of the metrics that `oob_score` and `scoring` can name. Higher is better.

A metric is a family, which says how it is built from a forest's mean outputs, and the options of
that family. `importance/_losses.py` has a form of each family that follows moved rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._input.targets import Targets
from ..metrics._areas import average_precision_score, roc_auc_score
from ..metrics._confusion import balanced_accuracy_score
from ..metrics._precision_recall import f1_score, precision_score, recall_score
from ..metrics._probabilities import brier_score_loss, log_loss
from ..metrics._regression import r2_score
from ..metrics._survival import concordance
from .voting import Vote, split_outputs

Family = Literal["numbers", "accuracy", "ratio", "ranking", "loss", "lifetimes"]
OF_CLASSES = ("accuracy", "ratio", "ranking", "loss")
Weights = np.ndarray | None


@dataclass(frozen=True)
class Metric:
    family: Family
    function: Callable[..., Any] | None = None
    ratio: str = ""  # "precision", "recall" or "f1"
    average: str = ""  # of a ratio: "binary", "macro", "weighted", or "balanced" over true classes
    of_positive: bool = False  # whether it depends on which of two classes is positive

    @property
    def needs_threshold(self) -> bool:
        return self.family in ("accuracy", "ratio")

    def __call__(self, truth: Targets, means: np.ndarray, vote: Vote, weights: Weights) -> float:
        """Score mean leaf values, rows x width."""
        return float(_SCORERS[self.family](self, truth, means, vote, weights))


METRICS = {
    "r2": Metric("numbers", r2_score),
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("ratio", balanced_accuracy_score, "recall", "balanced"),
    **{
        name + suffix: Metric("ratio", function, name, suffix[1:] or "binary", not suffix)
        for name, function in [
            ("precision", precision_score),
            ("recall", recall_score),
            ("f1", f1_score),
        ]
        for suffix in ("", "_macro", "_weighted")
    },
    "roc_auc": Metric("ranking", roc_auc_score),
    "average_precision": Metric("ranking", average_precision_score, of_positive=True),
    "neg_brier_score": Metric("loss", brier_score_loss),
    "neg_log_loss": Metric("loss", log_loss),
    "concordance": Metric("lifetimes", concordance),
}


def flat(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values


def _numbers(metric: Any, truth: Targets, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    return metric.function(flat(truth.values), flat(means), sample_weight=weights)


def _lifetimes(metric: Any, truth: Any, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    return metric.function(truth.turns, means[:, 0], weights)


def _accuracy(metric: Any, truth: Any, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    right = (truth.codes == vote.decide(means, truth.classes)).all(axis=1)
    return np.average(right, weights=weights)


def _ratio(metric: Any, truth: Any, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    options: dict[str, Any] = {"average": metric.average, "zero_division": 0}
    if metric.average == "balanced":
        options = {}
    elif metric.of_positive:
        options["pos_label"] = vote.positive
    decided = vote.decide(means, truth.classes)
    return metric.function(flat(truth.codes), flat(decided), sample_weight=weights, **options)


def _loss(metric: Any, truth: Any, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    """The mean over the outputs. One with a single class is never wrong."""
    losses = [
        metric.function(codes, shares.clip(0, 1), sample_weight=weights, labels=np.arange(n))
        if (n := shares.shape[1]) > 1
        else 0
        for codes, shares in zip(truth.codes.T, split_outputs(means, truth.classes), strict=True)
    ]
    return -np.mean(losses)


def _ranking(metric: Any, truth: Any, means: np.ndarray, vote: Vote, weights: Weights) -> Any:
    """The mean over each output's positive class, or over each class against the rest."""
    scores = []
    for codes, shares in zip(truth.codes.T, split_outputs(means, truth.classes), strict=True):
        counted = codes if weights is None else codes[weights > 0]
        for code in [vote.positive] if shares.shape[1] == 2 else range(shares.shape[1]):
            if 0 < np.count_nonzero(counted == code) < len(counted):
                scores.append(
                    metric.function(codes == code, shares[:, code], sample_weight=weights)
                )
    return np.mean(scores) if scores else np.nan


_SCORERS: dict[Family, Callable[..., Any]] = {
    "numbers": _numbers,
    "accuracy": _accuracy,
    "ratio": _ratio,
    "ranking": _ranking,
    "loss": _loss,
    "lifetimes": _lifetimes,
}
