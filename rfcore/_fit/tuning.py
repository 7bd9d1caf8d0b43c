"""Chooses `max_features`, the leaf size and the tree count from out-of-bag rows."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

AUTO_FLOOR, AUTO_CAP = 100, 1000
# A forest's loss exceeds that of infinitely many trees by about V / trees. Out of bag, a row has
# 0.37 of the trees, so what a doubling saves there is 2.7 times the excess that then remains.
_AUTO_TOLERANCE = 0.005  # of the loss of predicting the mean
_PATIENCE = 2  # steps without a better score, since one may be noise
_LEAF_SIZES = [first * 10**power for power in range(8) for first in (1, 3)]

Candidate = TypeVar("Candidate")


class Search(Generic[Candidate]):
    """Looks for the best `max_features` and leaf size, one at a time, and keeps only the best.

    `attempt` takes the two, and gives a score, a loss that settles ties, and a forest.
    """

    best: Candidate

    def __init__(
        self, count: int, leaf: int, attempt: Callable[[int, int], tuple[float, float, Candidate]]
    ) -> None:
        self._attempt, self._count, self._leaf = attempt, count, leaf
        self._scores: dict[tuple[int, int], float] = {}
        self._merit: tuple[float, float] | None = None
        self._improves(count, leaf)

    def _improves(self, count: int, leaf: int) -> bool:
        if (count, leaf) in self._scores:
            return False
        self._scores[count, leaf], loss, candidate = self._attempt(count, leaf)
        merit = (float(np.nan_to_num(self._scores[count, leaf], nan=-np.inf)), -loss)
        if self._merit is not None and not merit > self._merit:
            return False
        self._merit, self._count, self._leaf, self.best = merit, count, leaf, candidate
        return True

    def _walk(self, pairs: list[tuple[int, int]], failures: int = 0) -> bool:
        """Try these in turn while they keep improving. Return whether any did."""
        before = self._merit
        for pair in pairs:
            if failures < _PATIENCE:
                failures = 0 if self._improves(*pair) else failures + 1
        return self._merit != before

    def _both_ways(self, up: list[tuple[int, int]], down: list[tuple[int, int]]) -> None:
        self._walk(down, failures=int(self._walk(up)))  # if up was better, the start has failed

    def vary_max_features(self, n_columns: int) -> None:
        """Double the count, then halve it."""
        up, down = [self._count], [self._count]
        while up[-1] < n_columns:
            up.append(n_columns if 3 * up[-1] > n_columns else 2 * up[-1])  # no tiny last step
        while down[-1] > 1:
            down.append(down[-1] // 2)
        self._both_ways(*([(count, self._leaf) for count in way[1:]] for way in (up, down)))

    def vary_leaf_size(self, n_rows: int) -> None:
        """Go up the ladder of sizes, then down."""
        pairs = [(self._count, leaf) for leaf in _LEAF_SIZES if leaf == 1 or 8 * leaf <= n_rows]
        start = _LEAF_SIZES.index(self._leaf)
        self._both_ways(pairs[start + 1 :], pairs[:start][::-1])

    def scores_by_count(self) -> dict[int, float]:
        """The best score of each `max_features`, in the order tried."""
        scores: dict[int, float] = {}
        for (count, _), score in self._scores.items():
            scores[count] = float(np.fmax(score, scores.get(count, score)))
        return scores


def next_tree_count(n_trees: int, losses: list[float]) -> int:
    """How many trees "auto" wants, given the losses at each doubling so far."""
    settled = n_trees >= AUTO_FLOOR and len(losses) > 1
    if settled and losses[-2] - losses[-1] < _AUTO_TOLERANCE:
        return n_trees
    return max(n_trees, min(AUTO_CAP, max(AUTO_FLOOR // 2, 2 * n_trees)))
