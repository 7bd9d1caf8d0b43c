"""The loss that the search lowers, and the scores that it works in.

Scores are rows x width, and 0 stands for knowing nothing. They are standard deviations from the
mean target, log odds against the prior for two classes (width 1), or log ratios to the priors.
"""

import numpy as np

from .._input.targets import Targets
from .._model.links import softmax

_JUDGED_CELLS = 400_000  # rows x width that compare two candidates; more would only cost time
_LEAST_JUDGED = 20_000  # rows


class Objective:
    """The weighted Brier score or squared error of one training set."""

    def __init__(self, targets: Targets, weights: np.ndarray) -> None:
        self.classifies, self.weights = targets.classes is not None, weights
        values, self.scale = targets.values, 1.0
        if self.classifies:
            n_classes = int(targets.class_counts[0])
            priors = np.bincount(values[:, 0], weights, n_classes) + 0.5
            self.base = np.log(priors / priors.sum())
            self.truth = (values == np.arange(n_classes == 2, n_classes)).astype(float)
        else:
            self.base = np.average(values, axis=0, weights=weights)
            spread = np.sqrt(np.average((values - self.base)[:, 0] ** 2, weights=weights))
            self.scale = float(spread) or 1.0
            self.truth = (values - self.base) / self.scale
        self.width = self.truth.shape[1]
        self.is_binary = self.width < len(self.base)
        self._narrow_base = self.narrow(self.base)
        rows, most = np.flatnonzero(weights), max(_LEAST_JUDGED, _JUDGED_CELLS // self.width)
        self.judged = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
        self.judged_truth = self.truth[self.judged]
        self.judged_shares = weights[self.judged] / weights[self.judged].sum()

    def narrow(self, full: np.ndarray) -> np.ndarray:
        """Scores, from amounts in the units and the width of a `Model`."""
        return full[..., 1:] - full[..., :1] if self.is_binary else full / self.scale

    def widen(self, scores: np.ndarray) -> np.ndarray:
        """One score for each class, if two classes share one."""
        return scores * [-0.5, 0.5] if self.is_binary else scores

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """Estimates of `truth`."""
        if not self.classifies:
            return scores
        scores = scores + self._narrow_base
        return 0.5 + 0.5 * np.tanh(0.5 * scores) if self.is_binary else softmax(scores)

    def widened(self, scores: np.ndarray) -> np.ndarray:
        """A model's own scores: one for each class, or in the target's units."""
        return self.base + self.scale * self.widen(scores)

    def row_losses(self, judged_scores: np.ndarray) -> np.ndarray:
        errors = self.predict(judged_scores) - self.judged_truth
        return np.einsum("ik,ik->i", errors, errors)

    def loss(self, scores: np.ndarray) -> float:
        """From the scores of all rows."""
        return float((self.judged_shares * self.row_losses(scores[self.judged])).sum())

    def clearly_better(self, scores: np.ndarray, rival: np.ndarray, n_errors: float) -> bool:
        """Whether the loss is below the rival's by this many standard errors of the difference."""
        gains = self.row_losses(rival[self.judged]) - self.row_losses(scores[self.judged])
        gain = (self.judged_shares * gains).sum()
        return bool(gain > n_errors * np.sqrt(np.square(self.judged_shares * (gains - gain)).sum()))

    def reported(self, loss: float) -> float:
        """A loss in the target's own units."""
        return loss * self.scale**2
