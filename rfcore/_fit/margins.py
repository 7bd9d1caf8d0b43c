"""Calibrates intervals and sets on out-of-bag predictions, whatever model made them."""

from dataclasses import replace

import numpy as np

from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.kept_rows import ROUNDING, Intervals, Sets, Trend
from .._model.sampler import tree_seeds
from .._model.trees import Trees
from .._model.voting import Vote
from .oob import OutOfBagSums

_MOST_KNOTS, _KNOT_ROWS = 10, 150  # a mean distance from 150 rows is good to about 6%
_KNOT_GROUPS = 30  # a group's rows may err together; with fewer, knots learn single groups
_TAIL = 0.02  # of errors, pulled in before they are averaged, so that outliers set no scale
_LEAST_SCALE = 0.02  # of the mean scale, for predictions that made no error out of bag
_SPREAD_TREES = 30
_SPREAD_LEAF = 30  # rows; 15 to 50 gave about the same widths
_SPREAD_GROUPS = 10  # in a leaf, on average; smaller leaves cost coverage on new groups
_SPREAD_LEAVES = 1000  # roughly the most in a tree, so that long tables pay little
_SPREAD_STREAM = 0x2545F4914F6CDD1D  # other samples than those of the forest itself


def fit_sets(data: TrainingSet, probabilities: np.ndarray) -> Sets:
    """From out-of-bag probabilities, rows x classes, which are NaN where a row has none."""
    codes = data.targets.values[:, 0]
    own = probabilities[np.arange(len(codes)), codes]
    rows = _counted_rows(data, own)
    codes, own = codes[rows], own[rows]
    counts = np.bincount(codes, minlength=probabilities.shape[1])
    return Sets(counts, own[np.lexsort((own, codes))], _count_groups(data, rows))


def fit_intervals(
    data: TrainingSet, predictions: np.ndarray, seed: int, workers: Workers
) -> Intervals:
    """From one out-of-bag prediction for each row, which is NaN where the row has none."""
    rows = _counted_rows(data, predictions)
    targets, predictions = data.targets.values[rows, 0], predictions[rows]
    errors, n_groups = targets - predictions, _count_groups(data, rows)
    errors[np.abs(errors) <= ROUNDING * np.abs(predictions)] = 0
    bins = _bins(predictions, n_groups)
    trend = _fit_trend(predictions, errors, bins, n_groups)
    distances = np.abs(targets - trend.centre(predictions))
    excess = np.ones(len(data.targets.values))
    if distances.any():
        pulled_in = _pull_in(distances / trend.scale(predictions))
        excess[rows] = pulled_in / pulled_in.mean()
    trees, spread = _fit_spread(data, excess, n_groups, seed, workers)
    distances /= trend.scale(predictions, spread[rows])
    unsure = np.sort(distances[_unsure_rows(errors, bins)])
    return Intervals(trend, trees, spread, np.sort(distances), unsure, _bounds(data), n_groups)


def _counted_rows(data: TrainingSet, out_of_bag: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isnan(out_of_bag) & data.sampling.has_weight())


def _count_groups(data: TrainingSet, rows: np.ndarray) -> int | None:
    groups = data.sampling.groups
    return None if groups is None else len(np.unique(groups[rows]))


def _unsure_rows(errors: np.ndarray, bins: list[np.ndarray]) -> np.ndarray:
    """The rows of the bins that make errors. Empty unless there are bins of the other kind too."""
    unsure = [rows for rows in bins if np.count_nonzero(errors[rows]) > _TAIL * len(rows)]
    return np.concatenate(unsure) if 0 < len(unsure) < len(bins) else np.empty(0, int)


def _pull_in(values: np.ndarray) -> np.ndarray:
    """Clip both tails, unless nothing else varies."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    return values.clip(low, high) if low < high else values


def _bins(predictions: np.ndarray, n_groups: int | None) -> list[np.ndarray]:
    """The rows by ascending prediction, in about equal runs. Equal predictions stay together."""
    order = predictions.argsort(kind="stable")
    ascending, n = predictions[order], len(order)
    n_bins = max(1, min(_MOST_KNOTS, n // _KNOT_ROWS, (n_groups or n) // _KNOT_GROUPS))
    at = ascending[np.arange(1, n_bins) * n // n_bins]
    starts = [0]
    for cut in np.union1d(ascending.searchsorted(at), ascending.searchsorted(at, "right")).tolist():
        if min(cut - starts[-1], n - cut) >= _KNOT_ROWS // 2:
            starts.append(cut)
    return np.split(order, starts[1:])


def _fit_trend(
    predictions: np.ndarray, errors: np.ndarray, bins: list[np.ndarray], n_groups: int | None
) -> Trend:
    if not errors.any():
        return Trend(np.zeros(1), np.zeros(1), np.ones(1))
    knots = np.array([predictions[rows[len(rows) // 2]] for rows in bins])
    rows_per_group = len(errors) / n_groups if n_groups else 1
    shifts = _shrunk_means([_pull_in(errors[rows]) for rows in bins], rows_per_group)
    distances = np.abs(errors - np.interp(predictions, knots, shifts))
    scales = np.array([_pull_in(distances[rows]).mean() for rows in bins])
    return Trend(knots, shifts, scales + (_LEAST_SCALE * scales.mean() or 1))


def _shrunk_means(samples: list[np.ndarray], rows_per_group: float) -> np.ndarray:
    """The means, drawn toward 0 as far as noise explains them, in the way of James and Stein."""
    # Where the typical prediction is exact, any shift would miss it.
    means = np.array([each.mean() if np.median(each) else 0 for each in samples])
    noise = np.array([each.var() * rows_per_group / len(each) for each in samples])
    evidence = (means[noise > 0] ** 2 / noise[noise > 0]).sum()
    return means * (1 - len(means) / max(evidence, len(means)))


def _fit_spread(
    data: TrainingSet, excess: np.ndarray, n_groups: int | None, seed: int, workers: Workers
) -> tuple[Trees, np.ndarray]:
    """A small forest that predicts `excess`, and its own out-of-bag predictions."""
    data, n = replace(data, targets=Targets(excess[:, None], None)), len(excess)
    rules = Rules(
        criterion="squared_error",
        max_features=-(-data.schema.n_columns // 3),
        max_depth=n,
        min_split=2,
        min_leaf=max(
            _SPREAD_LEAF, n // (2 * _SPREAD_LEAVES), _SPREAD_GROUPS * n // (n_groups or n)
        ),
        max_leaves=0,
        min_weight_share=0,
        min_decrease=0,
        ccp_alpha=0,
        monotonic=None,
        balance_each_tree=False,
    )
    seeds = tree_seeds(seed ^ _SPREAD_STREAM, 0, _SPREAD_TREES)
    trees = TreeBuilder(data, workers).grow(rules, seeds)
    sums = OutOfBagSums(data, Vote(), workers)
    sums.add(trees, data.sampling)
    means = np.ones(n)
    np.divide(sums.sums[:, 0], sums.n_trees, out=means, where=sums.n_trees > 0)
    return trees, means.astype(np.float32)


def _bounds(data: TrainingSet) -> tuple[float, float]:
    """An extreme that several rows share is taken for a limit, as 0 is for counts."""
    targets = data.targets.values[_counted_rows(data, data.targets.values[:, 0]), 0]
    low, high = float(targets.min()), float(targets.max())
    return (
        low if np.count_nonzero(targets == low) > 1 else -np.inf,
        high if np.count_nonzero(targets == high) > 1 else np.inf,
    )
