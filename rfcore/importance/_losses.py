"""From the rows that a shuffle sends to other leaves to the score that a tree loses.

The metrics are those of `_tasks/metrics.py`, but from sums that only the moved rows change. So all
groups are scored at once, and time follows the moves, not groups x rows.
"""

from collections.abc import Iterator

import numpy as np

from .._base.threads import spans
from .._input.targets import Targets
from .._model.model import Model
from .._tasks.metrics import Metric
from .._tasks.voting import Vote
from ..metrics._areas import roc_auc_score
from ..metrics._probabilities import log_loss, surprise
from ..metrics._ratios import ratio
from ._tree_losses import predictions, squared_losses

_WHOLE = 2.0**30
_TALLY_CELLS = 1 << 20  # bounds the memory of a ranking metric


class Outcomes:
    """One tree's out-of-bag rows in each state: 0 as they are, then with each group shuffled.

    An outcome is a row at a leaf. The rows' own come first, then one for each detour.
    """

    def __init__(
        self, rows: np.ndarray, weights: np.ndarray | None, nodes: np.ndarray, detours: np.ndarray
    ) -> None:
        group, place, new_node = detours.T
        self.n_rows, self._place = len(rows), place.astype(np.intp)
        self.weights = np.ones(len(rows)) if weights is None else weights / weights.max()
        self.total, self._is_even = self.weights.sum(), weights is None
        self.rows = np.concatenate([rows, rows[self._place]])
        self.nodes = np.concatenate([nodes, new_node])
        self.groups, places = _distinct(group)  # only those that move a row have a state
        self._state, self.n_states = places + 1, len(self.groups) + 1

    def changes(self, values: np.ndarray) -> np.ndarray:
        """By state, how the sum of a value by outcome differs from that of state 0."""
        moved = values[self.n_rows :] - values[self._place]
        if not self._is_even:
            moved *= self.weights[self._place]
        return np.bincount(self._state, moved, self.n_states)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """By state, the sum over the rows of a value by outcome."""
        values = values.astype(float, copy=False)
        return (values[: self.n_rows] * self.weights).sum() + self.changes(values)

    def by_state(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Each state's value for each row, from a value by outcome."""
        for state in range(self.n_states):
            own, moved = values[: self.n_rows].copy(), self._state == state
            own[self._place[moved]] = values[self.n_rows :][moved]
            yield own

    def tallies(self, bins: np.ndarray, n_bins: int) -> Iterator[np.ndarray]:
        """The weight in each bin, up to a factor, as states x bins, for a few states at a time."""
        # Whole numbers, so that a bin which loses all its rows holds exactly 0.
        whole = self.weights if self._is_even else np.ceil(self.weights * _WHOLE)
        own, moved = np.bincount(bins[: self.n_rows], whole, n_bins), whole[self._place]
        gained, lost = (self._state * n_bins + b for b in (bins[self.n_rows :], bins[self._place]))
        for first, last in spans(self.n_states, _TALLY_CELLS // n_bins, 1):
            wanted = (first <= self._state) & (self._state < last)
            start, size = first * n_bins, (last - first) * n_bins
            plus, minus = (
                np.bincount(at[wanted] - start, moved[wanted], size) for at in (gained, lost)
            )
            yield own + (plus - minus).reshape(-1, n_bins)


def scores_by_state(
    metric: Metric | None, outcomes: Outcomes, model: Model, tree: int, targets: Targets
) -> np.ndarray:
    """The tree's score in each state, up to a constant. Higher is better."""
    router, vote = model.router, model.vote
    if metric is None:
        losses = squared_losses(router, tree, outcomes.nodes, outcomes.rows, targets.values)
        # As in scikit-learn, the Brier score of two classes counts the error of only one.
        n_terms = router.n_outputs * (2 if set(targets.class_counts) == {2} else 1)
        return -outcomes.changes(losses) / (outcomes.total * n_terms)
    leaves, leaf = _distinct(outcomes.nodes)
    means, truth = predictions(router, tree, leaves), targets.values[outcomes.rows]
    if metric.family == "numbers":
        return _r2(outcomes, truth, means[leaf])
    if metric.family == "lifetimes":
        return _scored_anew(metric, outcomes, targets, means[leaf], vote)
    first_slot = targets.first_slot
    if metric.family == "ranking":
        return _ranking_score(metric, outcomes, truth, means, leaf, first_slot, vote.positive)
    if metric.family == "loss":
        losses = _probability_losses(metric, truth, means, leaf, first_slot)
        return -outcomes.changes(losses) / outcomes.total
    # The decision threshold is meant for calibrated probabilities.
    decided = (vote.decide(model.link.apply(means), targets.classes or ()) + first_slot[:-1])[leaf]
    if metric.family == "accuracy":
        return outcomes.sums((decided == truth).all(axis=1)) / outcomes.total
    return _label_score(metric, outcomes, truth, decided, first_slot, vote.positive)


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with the inverse, but without a sort."""
    counts = np.bincount(numbers)
    distinct = np.flatnonzero(counts)
    counts[distinct] = np.arange(len(distinct))
    return distinct.astype(np.uint32), counts.take(numbers)


def _scored_anew(
    metric: Metric, outcomes: Outcomes, targets: Targets, means: np.ndarray, vote: Vote
) -> np.ndarray:
    """For a metric of pairs of rows, which has no sum that only the moved rows change."""
    truth = targets.take(outcomes.rows[: outcomes.n_rows])
    return np.array(
        [metric(truth, own, vote, outcomes.weights) for own in outcomes.by_state(means)]
    )


def _r2(outcomes: Outcomes, truth: np.ndarray, means: np.ndarray) -> np.ndarray:
    total = np.zeros(outcomes.n_states)
    for true, predicted in zip(truth.T, means.T, strict=True):
        own, weights = true[: outcomes.n_rows] - true[0], outcomes.weights
        if spread := (weights * (own - np.average(own, weights=weights)) ** 2).sum():
            total += 1 - outcomes.sums((predicted - true) ** 2) / spread
        else:  # a constant truth scores 1 if it is met, else 0
            total += outcomes.sums(predicted != true) == 0
    return total / truth.shape[1]


def _probability_losses(
    metric: Metric, truth: np.ndarray, means: np.ndarray, leaf: np.ndarray, first_slot: np.ndarray
) -> np.ndarray:
    """Each outcome's loss, as a mean over the outputs."""
    own = means[leaf[:, None], truth]
    if metric.function is log_loss:
        return surprise(own).mean(axis=1)
    squares = np.add.reduceat(means**2, first_slot[:-1], axis=1)[leaf]
    return ((squares - 2 * own + 1) / np.where(np.diff(first_slot) == 2, 2, 1)).mean(axis=1)


def _label_score(
    metric: Metric,
    outcomes: Outcomes,
    truth: np.ndarray,
    decided: np.ndarray,
    first_slot: np.ndarray,
    positive: int,
) -> np.ndarray:
    """Precision, recall, F1 or balanced accuracy. Of several outputs, each second class counts."""
    average = metric.average
    width, is_multilabel = first_slot[-1], truth.shape[1] > 1
    support = np.sum([next(outcomes.tallies(true, width))[0] for true in truth.T], axis=0)
    hits, calls = np.zeros((2, outcomes.n_states, width))
    for true, called in zip(truth.T, decided.T, strict=True):
        tally = np.vstack([*outcomes.tallies(2 * called + (called == true), 2 * width)])
        hits += tally[:, 1::2]
        calls += tally[:, 1::2] + tally[:, ::2]
    ratios = ratio(metric.ratio, hits, calls, support)
    if average == "binary":
        return ratios[:, positive]
    if is_multilabel:
        ratios, support = ratios[:, 1::2], support[1::2]
        weights = support if average == "weighted" and support.any() else np.ones(len(support))
    else:  # the classes that occur: in truth for balanced accuracy, else there or in the calls
        weights = {"weighted": support, "macro": calls + support > 0}.get(average, support > 0)
    return (ratios * weights).sum(axis=1) / weights.sum(axis=-1)


def _ranking_score(
    metric: Metric,
    outcomes: Outcomes,
    truth: np.ndarray,
    means: np.ndarray,
    leaf: np.ndarray,
    first_slot: np.ndarray,
    positive: int,
) -> np.ndarray:
    """The mean over each output's positive class, or over each class against the rest."""
    areas = []
    for true, first, last in zip(truth.T, first_slot[:-1], first_slot[1:], strict=True):
        for slot in [first + positive] if last - first == 2 else range(first, last):
            is_positive = true == slot
            if 0 < np.count_nonzero(is_positive[: outcomes.n_rows]) < outcomes.n_rows:
                shares, rank = np.unique(-means[:, slot], return_inverse=True)
                tallies = outcomes.tallies(2 * rank[leaf] + is_positive, 2 * len(shares))
                areas.append(np.hstack([_area(metric, t[:, 1::2], t[:, ::2]) for t in tallies]))
    return np.mean(areas, axis=0) if areas else np.full(outcomes.n_states, np.nan)


def _area(metric: Metric, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """From the rows at each share, the highest first."""
    tp, fp = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    if metric.function is roc_auc_score:
        return (negatives * (tp - positives / 2)).sum(axis=1) / (tp[:, -1] * fp[:, -1])
    return (positives * tp / np.maximum(tp + fp, 1)).sum(axis=1) / tp[:, -1]
