"""Calibrates intervals and sets on out-of-bag predictions, whatever model made them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.margins import ROUNDING, Intervals, Margins, Sets, Trend, Unseen
from .._tasks import Task
from .entities import without_naming_columns
from .forward import Forecasts
from .ladders import TAIL, Sample, ladders_of, pull_in, round_up, round_up_doubts
from .later_margins import with_later_intervals, with_later_sets
from .side_forests import SideForests

_MOST_KNOTS, _KNOT_ROWS = 10, 150  # a mean distance from 150 rows is good to about 6%
_KNOT_GROUPS = 30  # a group's rows may err together; with fewer, knots learn single groups
_LEAST_SCALE = 0.02  # of the mean scale, for predictions that made no error out of bag
_SPREAD_LEAF = 30  # rows; 15 to 50 gave about the same widths
_SPREAD_GROUPS = 10  # in a leaf, on average; smaller leaves cost coverage on new groups
_ON_A_BOUND = 10  # rows that must share an extreme


def fit_margins(
    task: Task,
    side: SideForests,
    means: np.ndarray,
    importances: np.ndarray,
    forecasts: Forecasts | None = None,
) -> Margins:
    """From out-of-bag predictions or probabilities, which are NaN where a row has none."""
    data, groups = side.data, side.data.sampling.groups
    fit, with_later = _FITTERS[task.name]
    unseen = tuple(
        Unseen(column, trees, fit(data, others, levels))
        for column, levels, trees, others in without_naming_columns(side, importances, means)
    )
    # A later row cannot know how large the errors were at its own time.
    blind = forecasts.timeline.column if forecasts else -1
    margins: Margins = replace(
        fit(data, means, groups, partial(side.grow, without=blind)), unseen=unseen
    )
    return with_later(margins, data, forecasts) if forecasts else margins


def fit_sets(
    data: TrainingSet, means: np.ndarray, groups: np.ndarray | None, _: Callable | None = None
) -> Sets:
    codes, rows = data.targets.values[:, 0], _counted_rows(data, means)
    rows = rows[codes[rows].argsort(kind="stable")]
    by_class = np.split(rows, np.bincount(codes[rows], minlength=means.shape[1]).cumsum()[:-1])
    samples = [_sample(data, -means[own, k], own, groups) for k, own in enumerate(by_class)]
    return Sets(ladders_of(samples, round_up_doubts))


def fit_intervals(
    data: TrainingSet, means: np.ndarray, groups: np.ndarray | None, grow: Callable | None = None
) -> Intervals:
    """With `grow`, a small forest learns from the columns where the errors are larger."""
    rows = _counted_rows(data, means)
    targets, predictions = data.targets.values[rows, 0], means[rows, 0]
    errors, n_groups = targets - predictions, _count_groups(groups, rows)
    errors[np.abs(errors) <= ROUNDING * np.abs(predictions)] = 0
    bins = _bins(predictions, n_groups)
    trend = _fit_trend(predictions, errors, bins, n_groups)
    distances = np.abs(targets - trend.centre(predictions))
    trees, spread = None, np.ones(len(means), np.float32)
    if grow and distances.any():
        excess, pulled_in = np.ones((len(means), 1)), pull_in(distances / trend.scale(predictions))
        excess[rows, 0] = pulled_in / pulled_in.mean()
        leaf = max(_SPREAD_LEAF, _SPREAD_GROUPS * len(rows) // n_groups)
        trees, found = grow(Targets(excess, None), groups, leaf)
        spread[:] = np.nan_to_num(found[:, 0], nan=1)
    distances /= trend.scale(predictions, spread[rows])
    parts = [np.arange(len(rows)), *filter(len, [_unsure_rows(errors, bins)])]
    ladders = ladders_of([_sample(data, distances[p], rows[p], groups) for p in parts], round_up)
    return Intervals(trend, ladders, *_bounds(data), trees, spread if trees else None)


_FITTERS: dict[str, tuple[Callable[..., Margins], Callable[..., Margins]]] = {
    "classification": (fit_sets, with_later_sets),
    "regression": (fit_intervals, with_later_intervals),
}


def _counted_rows(data: TrainingSet, means: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isnan(means[:, 0]) & (data.figure_weights > 0))


def _count_groups(groups: np.ndarray | None, rows: np.ndarray) -> int:
    return len(rows if groups is None else np.unique(groups[rows]))


def _sample(
    data: TrainingSet, errors: np.ndarray, rows: np.ndarray, groups: np.ndarray | None
) -> Sample:
    return Sample(errors, data.figure_weights[rows], _count_groups(groups, rows))


def _unsure_rows(errors: np.ndarray, bins: list[np.ndarray]) -> np.ndarray:
    """The rows of the bins that make errors. Empty unless there are bins of the other kind too."""
    unsure = [rows for rows in bins if np.count_nonzero(errors[rows]) > TAIL * len(rows)]
    return np.concatenate(unsure) if 0 < len(unsure) < len(bins) else np.empty(0, int)


def _bins(predictions: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """The rows by ascending prediction, in about equal runs. Equal predictions stay together."""
    order = predictions.argsort(kind="stable")
    ascending, n = predictions[order], len(order)
    n_bins = max(1, min(_MOST_KNOTS, n // _KNOT_ROWS, n_groups // _KNOT_GROUPS))
    at = ascending[np.arange(1, n_bins) * n // n_bins]
    starts = [0]
    for cut in np.union1d(ascending.searchsorted(at), ascending.searchsorted(at, "right")).tolist():
        if min(cut - starts[-1], n - cut) >= _KNOT_ROWS // 2:
            starts.append(cut)
    return np.split(order, starts[1:])


def _fit_trend(
    predictions: np.ndarray, errors: np.ndarray, bins: list[np.ndarray], n_groups: int
) -> Trend:
    if not errors.any():
        return Trend(np.zeros(1), np.zeros(1), np.ones(1))
    knots = np.array([predictions[rows[len(rows) // 2]] for rows in bins])
    rows_per_group = len(errors) / n_groups
    shifts = _shrunk_means([pull_in(errors[rows]) for rows in bins], rows_per_group)
    distances = np.abs(errors - np.interp(predictions, knots, shifts))
    scales = np.array([pull_in(distances[rows]).mean() for rows in bins])
    return Trend(knots, shifts, scales + (_LEAST_SCALE * scales.mean() or 1))


def _shrunk_means(samples: list[np.ndarray], rows_per_group: float) -> np.ndarray:
    """The means, drawn toward 0 as far as noise explains them, in the way of James and Stein."""
    # Where the typical prediction is exact, any shift would miss it.
    means = np.array([each.mean() if np.median(each) else 0 for each in samples])
    noise = np.array([each.var() * rows_per_group / len(each) for each in samples])
    evidence = (means[noise > 0] ** 2 / noise[noise > 0]).sum()
    return means * (1 - len(means) / max(evidence, len(means)))


def _bounds(data: TrainingSet) -> tuple[tuple[float, float], tuple[float, float]]:
    """The limits that the targets' sign sets, and within them any extreme that many rows share."""
    targets = data.targets.values[data.figure_weights > 0, 0]
    (low, floor), (high, ceiling) = _least(targets), _least(-targets)
    return (low, 0.0 - high), (floor, 0.0 - ceiling)


def _least(targets: np.ndarray) -> tuple[float, float]:
    least = float(targets.min())
    if least < 0 or not targets.any():
        limit = -np.inf
    else:  # a round number well below all, which has their sign and is nobody's target
        limit = least and 2.0 ** (math.floor(math.log2(least)) - 10)
    return limit, least if np.count_nonzero(targets == least) >= _ON_A_BOUND else limit
