"""The loss that the search lowers, and the scores that it works in.

Scores are rows x width, and 0 stands for knowing nothing. They are log odds against the prior for
two classes (width 1), log ratios to the priors or to the mean, or spreads from the centre.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .._boost.losses import Loss
from .._fit.settings import Settings
from .._fit.side_forests import SideForests
from .._input.targets import Targets
from .._model.links import Link
from .._model.model import Member

_JUDGED_CELLS = 400_000  # rows x width that compare two candidates; more would only cost time
_LEAST_JUDGED = 20_000  # rows


class Term(NamedTuple):
    """How a forest's means become scores; see `Member`. The offsets are from `Objective.base`."""

    weight: float
    floor: float | None
    offsets: np.ndarray


class Objective(ABC):
    """One loss on one training set."""

    name: str  # for the summary
    constant: str  # says that y does not vary
    link: Link
    base: np.ndarray  # a model's own scores when it knows nothing
    prior: np.ndarray  # a forest's means then
    truth: np.ndarray  # rows x width
    scale = 1.0  # of a score, in a model's units
    loss_unit = 1.0  # of a loss, in the target's units
    plain_share = 0.0  # of the columns at each node of a plain forest; at least their square root
    # For the booster:
    kernel_loss: Loss
    kernel_targets: np.ndarray
    ridge = 5.0  # the curvature that is added to a leaf's: about that of five rows
    kernel_start: np.ndarray  # its scores, less the search's

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        self.targets, self.weights = targets, weights

    @classmethod
    def tamed(cls, side: SideForests, settings: Settings) -> tuple[Targets, list[str]]:
        """The targets to fit, and notes on what changed. Refuses those that cannot be fitted."""
        return side.data.targets, []

    @property
    def width(self) -> int:
        return self.truth.shape[1]

    @property
    def n_examples(self) -> int:
        """The rows that there are to learn from."""
        return int(np.count_nonzero(self.weights))

    @abstractmethod
    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """How each row's loss rises with each of its scores."""

    @abstractmethod
    def constant_for(self, weights: np.ndarray) -> np.ndarray:
        """The one score that suits rows of these weights best."""

    @abstractmethod
    def calibrated(self, means: np.ndarray, judge: "Judge") -> Term:
        """The best term for a forest with these out-of-bag means."""

    @abstractmethod
    def plain(self, means: np.ndarray, judge: "Judge") -> Term:
        """The term that changes a forest least."""

    def narrow(self, full: np.ndarray) -> np.ndarray:
        """Scores, from amounts in the units and the width of a `Model`."""
        return full / self.scale

    def widen(self, scores: np.ndarray) -> np.ndarray:
        """The width of a `Model`."""
        return scores

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return self.link.apply(self.base + self.scale * self.widen(scores))

    def discreet(self, member: Member, error: float) -> Member:
        """The member as it may be stored, given the model's typical error."""
        return member


class Judge:
    """The weighted mean loss on some rows, or on enough of them."""

    def __init__(self, objective: Objective, rows: np.ndarray) -> None:
        rows = np.flatnonzero(rows & (objective.weights > 0))
        most = max(_LEAST_JUDGED, _JUDGED_CELLS // objective.width)
        self.rows = rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
        self.objective, self.truth = objective, objective.truth[self.rows]
        self.shares = objective.weights[self.rows] / (objective.weights[self.rows].sum() or 1)

    def mean(self, judged_scores: np.ndarray) -> float:
        return float((self.shares * self.objective.row_losses(judged_scores, self.truth)).sum())

    def slopes(self, judged_scores: np.ndarray) -> np.ndarray:
        return self.shares[:, None] * self.objective.slopes(judged_scores, self.truth)

    def loss(self, scores: np.ndarray) -> float:
        """From the scores of all rows."""
        return self.mean(scores[self.rows])

    def clearly_better(self, scores: np.ndarray, rival: np.ndarray, n_errors: float) -> bool:
        """Whether the loss is below the rival's by this many standard errors of the difference."""
        ours, theirs = (
            self.objective.row_losses(each[self.rows], self.truth) for each in (scores, rival)
        )
        gain = (self.shares * (gains := theirs - ours)).sum()
        return bool(gain > n_errors * np.sqrt(np.square(self.shares * (gains - gain)).sum()))
