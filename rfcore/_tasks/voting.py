"""From a forest's mean class shares to a decision."""

from dataclasses import dataclass

import numpy as np

from .._input.targets import Classes


@dataclass(frozen=True)
class Vote:
    hard: bool = False
    positive: int = 1  # of two classes, the positive one's code
    threshold: float | None = None  # the positive class wins from this share up
    unsure: bool = False  # nobody named the positive class, and the default is far commoner

    def decide(self, shares: np.ndarray, classes: Classes) -> np.ndarray:
        """The winning codes, rows x outputs. A tie goes to the first class."""
        if self.threshold is not None:
            wins = shares[:, self.positive, None] >= self.threshold
            return np.where(wins, self.positive, 1 - self.positive)
        return np.stack([each.argmax(axis=1) for each in split_outputs(shares, classes)], axis=1)


def split_outputs(shares: np.ndarray, classes: Classes) -> list[np.ndarray]:
    return np.split(shares, np.cumsum([len(each) for each in classes[:-1]], dtype=int), axis=1)


def to_labels(codes: np.ndarray, classes: Classes) -> np.ndarray:
    """The user's labels for rows x outputs of codes; one-dimensional for one output."""
    columns = [each.take(codes[:, k]) for k, each in enumerate(classes)]
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
