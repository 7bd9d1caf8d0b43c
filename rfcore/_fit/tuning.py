"""Chooses `max_features`, `n_estimators` and the decision threshold from out-of-bag rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .. import metrics
from .._input.targets import Targets
from .._model.voting import Vote

AUTO_FLOOR, AUTO_CAP = 100, 1000
# A forest's loss exceeds that of infinitely many trees by about V / trees. Out of bag, a row has
# 0.37 of the trees, so what a doubling saves there is 2.7 times the excess that then remains.
_AUTO_TOLERANCE = 0.005  # of the loss of predicting the mean
_PATIENCE = 2  # steps without a better score, since one may be noise

Candidate = TypeVar("Candidate")


def search_max_features(
    start: int, n_columns: int, attempt: Callable[[int], tuple[float, float, Candidate]]
) -> tuple[Candidate, dict[int, float]]:
    """Double the count, then halve it. `attempt` gives a score, a loss for ties, and a forest."""
    scores: dict[int, float] = {}
    best: list = []

    def improves(count: int) -> bool:
        scores[count], loss, candidate = attempt(count)
        merit = (np.nan_to_num(scores[count], nan=-np.inf), -loss)
        if best and not merit > best[0]:
            return False
        best[:] = merit, count, candidate
        return True

    improves(start)
    count, failures = start, 0
    while count < n_columns and failures < _PATIENCE:
        count = n_columns if 3 * count > n_columns else 2 * count  # no tiny last step
        failures = 0 if improves(count) else failures + 1
    count, failures = start, int(best[1] != start)  # the start itself has then failed
    while count > 1 and failures < _PATIENCE:
        count //= 2
        failures = 0 if improves(count) else failures + 1
    return best[2], scores


def squared_loss(truth: Targets, means: np.ndarray) -> float:
    """The Brier score or squared error, over that of always predicting the mean."""
    if not len(means):
        return np.inf
    if truth.classes is None:
        loss, baseline = ((means - truth.values) ** 2).sum(), truth.values.var(axis=0).sum()
    else:
        own = np.take_along_axis(means, truth.values, axis=1)
        loss = np.einsum("ij,ij->", means, means) - 2 * own.sum() + own.size
        shares = np.bincount(truth.values.ravel()) / len(means)
        baseline = (shares * (1 - shares)).sum()
    return float(loss / len(means) / baseline) if baseline > 0 else 0.0


def next_tree_count(n_trees: int, losses: list[float]) -> int:
    """How many trees "auto" wants, given the losses at each doubling so far."""
    settled = n_trees >= AUTO_FLOOR and len(losses) > 1
    if settled and losses[-2] - losses[-1] < _AUTO_TOLERANCE:
        return n_trees
    return max(n_trees, min(AUTO_CAP, max(AUTO_FLOOR // 2, 2 * n_trees)))


def with_best_threshold(vote: Vote, truth: Targets, means: np.ndarray) -> Vote:
    is_positive = truth.values[:, 0] == vote.positive
    if not is_positive.any():
        raise ValueError(
            'decision_threshold="oob" found no out-of-bag row of the positive class. '
            "Give it rows with weight, or set the threshold to a number."
        )
    best = metrics.best_threshold(is_positive, means[:, vote.positive])
    return replace(vote, threshold=float(best.threshold))
