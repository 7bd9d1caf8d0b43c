"""Turn counts into precision, recall, F-score and specificity, and average them."""

import numbers
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ._checks import warn
from ._counts import Counts, fbeta_fraction

PRECISION_RECALL_F = ("precision", "recall", "f-score")
_WHAT_IS_ABSENT = {
    "precision": "predicted positives",
    "recall": "actual positives",
    "f-score": "actual or predicted positives",
    "specificity": "actual negatives",
}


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
            raise ValueError(f"zero_division must be 'warn', 0, 1 or nan, but got {choice!r}.")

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
        numerator, denominator = {
            "precision": (tp, tp + fp),
            "recall": (tp, tp + fn),
            "f-score": fbeta_fraction(tp, tp + fp, tp + fn, self.beta),
            "specificity": (tn, tn + fp),
        }[metric]
        defined = denominator > 0
        if self.zero_division == "warn" and metric in self.warn_for and not defined.all():
            warn(
                f"{metric.capitalize()} is ill-defined and set to 0 where there are no "
                f"{_WHAT_IS_ABSENT[metric]}. Set zero_division to 0, 1 or nan to choose the "
                "value and silence this warning."
            )
        fill = 0.0 if self.zero_division == "warn" else float(self.zero_division)
        return np.divide(numerator, denominator, out=np.full(len(tp), fill), where=defined)
