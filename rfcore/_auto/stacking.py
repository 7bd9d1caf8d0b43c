"""Weighs candidates by how well their summed scores predict the out-of-bag rows."""

from functools import reduce
from operator import add

import numpy as np

from .objective import Objective

_MOST_STEPS = 8
_SWEEPS = 100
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
    """Weights of 0 or more, by Gauss-Newton steps on the loss."""
    judged = np.stack([each[objective.judged] for each in scores])
    shares, even = objective.judged_shares, np.full(len(scores), 1 / len(scores))

    def loss_at(weights: np.ndarray) -> float:
        return float((shares * objective.row_losses(combine(weights, judged))).sum())

    weights, value = even, loss_at(even)
    pull = _PULL * value * np.square(shares).sum()
    for _ in range(_MOST_STEPS):
        predictions = objective.predict(combine(weights, judged))
        slopes = _slopes(objective, predictions, judged)
        weighted = slopes * shares[:, None]
        curvature = np.einsum("aik,bik->ab", weighted, slopes) + pull * np.eye(len(even))
        descent = np.einsum("aik,ik->a", weighted, objective.judged_truth - predictions)
        step = _bounded_step(curvature, descent - pull * (weights - even), weights)
        for length in (1, 0.3, 0.1):
            moved = weights + length * step
            if (found := loss_at(moved) + pull * np.square(moved - even).sum()) < value:
                break
        else:
            break
        weights, value, gain = moved, found, value - found
        if gain < 1e-4 * value:
            break
    return weights


def combine(weights: np.ndarray, scores: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return reduce(add, (weight * each for weight, each in zip(weights, scores, strict=True)))


def _slopes(objective: Objective, predictions: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How the predictions move with each weight."""
    if not objective.classifies:
        return scores
    if objective.is_binary:
        return predictions * (1 - predictions) * scores
    return predictions * (scores - np.einsum("aik,ik->ai", scores, predictions)[:, :, None])


def _bounded_step(curvature: np.ndarray, descent: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The best step of the quadratic model that leaves no weight negative, one weight at a time."""
    step, rows, left = [0.0] * len(weights), curvature.tolist(), descent.tolist()
    for _ in range(_SWEEPS):
        for j, (row, weight) in enumerate(zip(rows, weights.tolist(), strict=True)):
            if row[j] > 0:
                rest = left[j] - sum(a * b for a, b in zip(row, step, strict=True))
                step[j] = max(-weight, step[j] + rest / row[j])
    return np.array(step)
