"""From a forest's mean class shares to a decision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._targets import Classes


@dataclass(frozen=True)
class Vote:
    hard: bool = False
    positive: int = 1  # of two classes, the positive one's code
    threshold: float | None = None  # the positive class wins from this share up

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


def resolve_vote(forest: Any, classes: Classes | None) -> Vote:
    """The rule that the parameters give. An "oob" threshold is still open."""
    if classes is None:
        return Vote()
    for name in ("pos_label", "decision_threshold"):
        if getattr(forest, name) is not None and [len(each) for each in classes] != [2]:
            found = f"{len(classes)} outputs" if classes[1:] else f"{len(classes[0])} class(es)"
            raise ValueError(
                f"{name} needs exactly two classes, and y has {found}. Set {name}=None, or "
                "relabel y as one class against the rest."
            )
    positive = 1
    if forest.pos_label is not None:
        matches = [k for k, label in enumerate(classes[0]) if label == forest.pos_label]
        if not matches:
            raise ValueError(
                f"pos_label={forest.pos_label!r} is not a class. Use one of {classes[0].tolist()}."
            )
        positive = matches[0]
    threshold = forest.decision_threshold
    fixed = None if threshold is None or isinstance(threshold, str) else float(threshold)
    return Vote(forest.voting == "hard", positive, fixed)
