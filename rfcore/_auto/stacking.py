"""Weighs candidates by how well their summed scores predict the out-of-bag rows."""

from functools import reduce
from operator import add

import numpy as np

from .._base.solving import minimise
from .objective import Objective

_PULL = 10.0  # toward equal weights, in rows; 100 did as well
_LEAST_GAIN = 0.005  # of the loss; 0.001 to 0.01 gave the same test loss
_LEAST_WEIGHT = 0.01  # where nothing predicts at all, since a blend needs a member


def choose_weights(objective: Objective, scores: list[np.ndarray]) -> np.ndarray:
    """Each candidate in turn, lightest first, gets 0 unless it clearly lowers the others' loss."""

    def refit(kept: np.ndarray) -> tuple[np.ndarray, float]:
        weights = np.zeros(len(scores))
        weights[kept] = fit_weights(objective, [scores[j] for j in np.flatnonzero(kept)])
        return weights, objective.loss(combine(weights, scores))

    weights, loss = refit(np.ones(len(scores), bool))
    for j in weights.argsort(kind="stable"):
        if weights[j] and (others := (weights > 0) & (np.arange(len(scores)) != j)).any():
            without, other_loss = refit(others)
            if other_loss <= (1 + _LEAST_GAIN) * loss:
                weights, loss = without, other_loss
    if not weights.any():
        weights[0] = _LEAST_WEIGHT
    return weights


def fit_weights(objective: Objective, scores: list[np.ndarray]) -> np.ndarray:
    """Weights of 0 or more."""
    judged = np.stack([each[objective.judged] for each in scores])
    shares, even = objective.judged_shares, np.full(len(scores), 1 / len(scores))
    start = (shares * objective.row_losses(combine(even, judged))).sum()
    pull = _PULL * start * np.square(shares).sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        predictions = objective.predict(combine(weights, judged))
        errors, away = predictions - objective.judged_truth, weights - even
        weighted = errors * shares[:, None]
        slopes = np.einsum("aik,ik->a", _slopes(objective, predictions, judged), weighted)
        return (weighted * errors).sum() + pull * (away**2).sum(), 2 * (slopes + pull * away)

    return minimise(loss, even, [(0, np.inf)] * len(even))


def combine(weights: np.ndarray, scores: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return reduce(add, (weight * each for weight, each in zip(weights, scores, strict=True)))


def _slopes(objective: Objective, predictions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How the predictions move with each weight."""
    if not objective.classifies:
        return scores
    if objective.is_binary:
        return predictions * (1 - predictions) * scores
    return predictions * (scores - np.einsum("aik,ik->ai", scores, predictions)[:, :, None])
