"""Weighs candidates by how well their summed scores predict the held rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from .._base.solving import minimise
from .candidate import Candidate, Fitted, weighted
from .folds import Folds
from .objective import Judge

_PULL = 10.0  # toward equal weights, in rows; 100 did as well
# A few later periods tell little, since the rows of each err together. So there the pull is this
# share of the loss, and a member stays unless its weight is slight.
_LATER_PULL, _SLIGHT_WEIGHT = 0.3, 0.05
# A member must take this share off the loss, and the second figure more for each unit of its size.
_LEAST_GAIN, _PRICE = 0.002, 0.00003
_LEAST_WEIGHT = 0.01  # where nothing predicts at all, since a blend needs a member


@dataclass(frozen=True, eq=False)
class Blend:
    candidates: tuple[Candidate, ...]
    weights: tuple[float, ...]  # above 0

    @property
    def n_trees(self) -> int:
        return sum(each.n_trees for each in self.candidates)

    @property
    def scores(self) -> np.ndarray:
        """NaN for a row that some candidate never held out."""
        return combine(self.weights, [each.scores for each in self.candidates])

    def refitted(self, folds: Folds, hasty: bool = False) -> "Blend":
        """The same recipes, rounds and weights on other rows. May run out of time."""
        return Blend(tuple(each.refitted(folds, hasty) for each in self.candidates), self.weights)

    def fitted(self) -> Fitted:
        return weighted([each.fitted() for each in self.candidates], self.weights)


def blend_of(judge: Judge, candidates: Sequence[Candidate], folds: Folds) -> Blend:
    """On later rows the weights sum to 1. Less would pull toward a mean that those rows made."""
    scores = np.stack([each.scores[judge.rows] for each in candidates])
    if folds.are_random:
        sizes = np.array([each.size for each in candidates])
        weights = choose_weights(judge, scores, _LEAST_GAIN + _PRICE * sizes)
    else:
        weights = fit_weights(judge, scores, on_later_rows=True)
        weights[weights < _SLIGHT_WEIGHT] = 0
        weights /= weights.sum()
    kept = np.flatnonzero(weights).tolist()
    return Blend(tuple(candidates[j] for j in kept), tuple(weights[kept].tolist()))


def choose_weights(judge: Judge, scores: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Each candidate in turn, lightest first, gets 0 unless it lowers the loss by its price."""

    def refit(kept: np.ndarray) -> tuple[np.ndarray, float]:
        weights = np.zeros(len(scores))
        weights[kept] = fit_weights(judge, scores[kept])
        return weights, judge.mean(combine(weights, scores))

    weights, loss = refit(np.ones(len(scores), bool))
    for j in weights.argsort(kind="stable"):
        if weights[j] and (others := (weights > 0) & (np.arange(len(scores)) != j)).any():
            without, other_loss = refit(others)
            if other_loss <= (1 + prices[j]) * loss:
                weights, loss = without, other_loss
    if not weights.any():
        weights[0] = _LEAST_WEIGHT
    return weights


def fit_weights(judge: Judge, scores: np.ndarray, on_later_rows: bool = False) -> np.ndarray:
    """Weights of 0 or more, from candidates x judged rows x width."""
    even = np.full(len(scores), 1 / len(scores))
    share = _LATER_PULL if on_later_rows else _PULL * np.square(judge.shares).sum()
    pull = share * judge.mean(combine(even, scores))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, away = combine(weights, scores), weights - even
        slopes = np.einsum("aik,ik->a", scores, judge.slopes(total))
        return judge.mean(total) + pull * (away**2).sum(), slopes + 2 * pull * away

    def loss_of_shares(parts: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = loss(shares := parts / (total := parts.sum() or 1))
        return value, (slopes - (slopes * shares).sum()) / total

    found = minimise(loss_of_shares if on_later_rows else loss, even, [(0, np.inf)] * len(even))
    if not on_later_rows:
        return found
    return found / found.sum() if found.any() else even


def combine(weights: Sequence[float] | np.ndarray, scores: np.ndarray | list) -> np.ndarray:
    return reduce(add, (weight * each for weight, each in zip(weights, scores, strict=True)))
