"""Count the positives that the rule `score >= threshold` predicts, at every threshold."""

from typing import NamedTuple

import numpy as np

from ._checks import warn
from ._ratios import ratio


class Sweep(NamedTuple):
    """True and false positives at each distinct score, from the highest score down."""

    thresholds: np.ndarray
    tp: np.ndarray
    fp: np.ndarray

    def without(self, redundant: np.ndarray) -> "Sweep":
        """Drop the inner points marked in `redundant`. The two ends always stay."""
        kept = np.ones(len(self.thresholds), dtype=bool)
        kept[1:-1] = ~redundant
        return Sweep(self.thresholds[kept], self.tp[kept], self.fp[kept])

    def precision(self) -> np.ndarray:
        return self.score("precision")

    def recall(self) -> np.ndarray:
        if self.tp[-1] == 0:
            warn("No positive class found in y_true, so recall is set to 1 at all thresholds.")
            return np.ones(len(self.tp))
        return self.score("recall")

    def score(self, metric: str, beta: float = 1) -> np.ndarray:
        return ratio(metric, self.tp, self.tp + self.fp, self.tp[-1], beta)


def sweep(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> Sweep:
    if weights is None:
        return _sweep_unweighted(positive, scores)
    # A row of weight 0 counts as absent, so its score is no threshold.
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    positive, scores, weights = positive[rows], scores[rows], weights[rows]
    ends = _ends_of_ties(scores)
    tp, fp = np.cumsum(weights * positive), np.cumsum(weights * ~positive)
    return Sweep(scores[ends], tp[ends], fp[ends])


def _sweep_unweighted(positive: np.ndarray, scores: np.ndarray) -> Sweep:
    """Sort values instead of row numbers, which is several times faster."""
    descending = np.sort(scores)[::-1]
    ends = _ends_of_ties(descending)
    thresholds = descending[ends]
    positive_scores = np.sort(scores[positive])
    tp = len(positive_scores) - np.searchsorted(positive_scores, thresholds)
    return Sweep(thresholds, tp, ends + 1 - tp)


def _ends_of_ties(ordered: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
