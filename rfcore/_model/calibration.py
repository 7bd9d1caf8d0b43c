"""A smooth map from a forest's mean class shares to calibrated probabilities."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Calibration:
    """``softmax(power * log(shares + floor) + offsets)``, which keeps the order of two classes."""

    power: float  # above 1 sharpens; always above 0
    floor: float  # above 0, so a class that no tree voted for keeps some probability
    offsets: np.ndarray  # by class

    def apply(self, shares: np.ndarray) -> np.ndarray:
        return softmax(self.power * np.log(shares + self.floor) + self.offsets)

    def class_factors(self) -> np.ndarray:
        """The most probable class is the one with the largest factor * (share + floor)."""
        return np.exp((self.offsets - self.offsets.max()) / self.power)

    def share_at(self, probability: float, code: int) -> float:
        """Of two classes, the share of class `code` that is mapped to this probability."""
        with np.errstate(divide="ignore", over="ignore"):
            against = np.log1p(-probability) - np.log(probability)
            ratio = np.exp((against + self.offsets[code] - self.offsets[1 - code]) / self.power)
        return float((1 + 2 * self.floor) / (1 + ratio) - self.floor)


def softmax(scores: np.ndarray) -> np.ndarray:
    """By row, in place."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores
