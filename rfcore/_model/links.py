"""The last step of a prediction: from the members' summed scores to outputs."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class Link:
    """Scores as they are."""

    name: ClassVar[str] = "identity"  # in model files
    # What Shapley values add up to, given what an output is. None if they add up to the outputs.
    scores_are: ClassVar[str | None] = None

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def uncalibrated(self, scores: np.ndarray) -> np.ndarray:
        return self.apply(scores)

    @property
    def is_identity(self) -> bool:
        return type(self) is Link


@dataclass(frozen=True, eq=False)
class Bounded(Link):
    """Scores, or their exponentials, held within a range."""

    name = "bounded"

    low: float = -math.inf
    high: float = math.inf
    exponential: bool = False

    def apply(self, scores: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (np.exp(scores) if self.exponential else scores).clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Softmax(Link):
    name = "softmax"
    scores_are = "score"

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.copy())


@dataclass(frozen=True, eq=False)
class Calibration(Link):
    """``softmax(power * log(shares + floor) + offsets)``, which keeps the order of two classes.

    It is a link, not a member's term, so that Shapley values and sets go on being about shares.
    """

    name = "calibration"
    scores_are = "uncalibrated probability"

    power: float  # above 1 sharpens; always above 0
    floor: float  # above 0, so a class that no tree voted for keeps some probability
    offsets: np.ndarray  # by class

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.power * np.log(scores + self.floor) + self.offsets)

    def uncalibrated(self, scores: np.ndarray) -> np.ndarray:
        return scores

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
