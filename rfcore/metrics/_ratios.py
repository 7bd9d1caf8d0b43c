"""Turn counts into precision, recall, F-score and specificity, and average them."""

import numbers
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.sklearn import InvalidParameterError
from ._checks import warn
from ._counts import Counts

PRECISION_RECALL_F = ("precision", "recall", "f-score")
_WHAT_IS_ABSENT = {
    "precision": "predicted positives",
    "recall": "actual positives",
    "f-score": "actual or predicted positives",
    "specificity": "actual negatives",
}


def fraction(metric: str, tp: Any, predicted: Any, actual: Any, beta: float = 1) -> tuple[Any, Any]:
    """Return the numerator and denominator of "precision", "recall" or "f-score" (also "f1").

    The counts are of true positives, of predicted positives and of actual positives. Unlike the
    harmonic mean of precision and recall, this F-score is defined when only one of them is.
    """
    beta_squared = float(beta) * float(beta)
    if metric == "precision":
        return tp, predicted
    if metric == "recall" or np.isinf(beta_squared):
        return tp, actual
    return (1 + beta_squared) * tp, beta_squared * actual + predicted


def ratio(metric: str, tp: Any, predicted: Any, actual: Any, beta: float = 1) -> np.ndarray:
    """Return the value of `fraction`, with 0 for 0 / 0. The counts broadcast."""
    numerator, denominator = fraction(metric, tp, predicted, actual, beta)
    return numerator / np.where(denominator > 0, denominator, 1)


@dataclass(frozen=True)
class Ratios:
    """The ratios of one set of counts, with the caller's choice of what 0 / 0 gives."""

    counts: Counts
    zero_division: str | float
    warn_for: Collection[str] = tuple(_WHAT_IS_ABSENT)
    beta: float = 1.0

    def __post_init__(self) -> None:
        choice = self.zero_division
        if isinstance(choice, numbers.Real) and (choice in (0, 1) or np.isnan(float(choice))):
            return
        if not (isinstance(choice, str) and choice == "warn"):
            raise InvalidParameterError(
                f"zero_division must be 'warn', 0, 1 or nan, but got {choice!r}."
            )

    def each(self, metric: str) -> np.ndarray:
        """Return the metric for each entry of the counts."""
        return self._divide(metric, self.counts)

    def average(self, metric: str, average: str, row_weights: np.ndarray | None) -> float:
        """Return the metric as one number. NaN entries are left out of a mean."""
        if average == "micro":
            return float(self._divide(metric, self.counts.pooled())[0])
        values = self.each(metric)
        defined = ~np.isnan(values)
        if not defined.any():
            return np.nan
        weights = {"weighted": self.counts.support, "samples": row_weights}.get(average)
        if weights is None or not weights[defined].any():
            return float(values[defined].mean())
        return float(np.average(values[defined], weights=weights[defined]))

    def _divide(self, metric: str, counts: Counts) -> np.ndarray:
        tp, fp, fn, tn = counts
        if metric == "specificity":  # the recall of the negatives
            numerator, denominator = fraction("recall", tn, tn + fn, tn + fp)
        else:
            numerator, denominator = fraction(metric, tp, tp + fp, tp + fn, self.beta)
        defined = denominator > 0
        if self.zero_division == "warn" and metric in self.warn_for and not defined.all():
            warn(
                f"{metric.capitalize()} is ill-defined and set to 0 where there are no "
                f"{_WHAT_IS_ABSENT[metric]}. Set zero_division to 0, 1 or nan to choose the "
                "value and silence this warning."
            )
        fill = 0.0 if self.zero_division == "warn" else float(self.zero_division)
        return np.divide(numerator, denominator, out=np.full(len(tp), fill), where=defined)
