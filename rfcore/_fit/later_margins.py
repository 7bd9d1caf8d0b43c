"""Calibrates intervals and sets for rows later than all training rows, on forward errors.

Later rows err together: a price that has drifted is wrong in every row. So a check holds only a
few independent errors, however many rows it has, and the margins allow for that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._grow.training_set import TrainingSet
from .._model.forward import Horizons, grown
from .._model.margins import Intervals, LaterIntervals, LaterSets, Sets
from .forward import Forecasts
from .ladders import Sample, ladders_of, pull_in, round_up, round_up_doubts

_BAND_SHARES = 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4  # of the errors, nearest first
_SET_SHARES = 1 / 4, 1 / 2
_BAND_ROWS = 50
_POWERS = 0.0, 0.5, 1.0  # of a row's out-of-bag scale
_TYPICAL = 0.9  # the coverage at which choices are made
_LEAST_DRAWS = 20  # that drifting rows count as, which still allows a coverage of 95%
# How far the logarithm of the coming drift's size may lie from the past's, as a standard deviation.
# With none, 90% intervals held 85% of the later rows of random walks; with 0.8, 96%.
_DRIFT_DOUBT = 0.45


class _Pairs(NamedTuple):
    """One entry for each later row of each earlier fit."""

    rows: np.ndarray
    origins: np.ndarray  # the fit's number
    horizons: np.ndarray
    shares: np.ndarray
    weights: np.ndarray


def _pairs(data: TrainingSet, forecasts: Forecasts) -> _Pairs:
    times, each = forecasts.timeline.times, forecasts.each
    rows = np.concatenate([f.rows for f in each])
    origins = np.arange(len(each)).repeat([len(f.rows) for f in each])
    horizons = times[rows] - forecasts.timeline.origins[origins]
    shares = np.concatenate([f.shares for f in each])
    return _Pairs(rows, origins, horizons, shares, data.figure_weights[rows])


def _band_ends(horizons: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """The greatest horizon of each band."""
    rising, start = np.sort(horizons), 0
    ends: list[float] = []
    for end in rising[(np.multiply(shares, len(rising))).astype(int)]:
        stop = int(rising.searchsorted(end, "right"))
        if min(stop - start, len(rising) - stop) >= _BAND_ROWS:
            ends, start = [*ends, end], stop
    return np.array([*ends, rising[-1]])


def with_later_intervals(intervals: Intervals, data: TrainingSet, found: Forecasts) -> Intervals:
    pairs = _pairs(data, found)
    predictions, weights = pairs.shares[:, 0], pairs.weights
    errors = np.abs(data.targets.values[pairs.rows, 0] - predictions)
    spread = 1.0 if intervals.oob_spread is None else intervals.oob_spread[pairs.rows]
    scales = intervals.trend.scale(predictions, spread) / intervals.trend.scales.mean()
    ends = _band_ends(pairs.horizons, _BAND_SHARES)
    bands = ends.searchsorted(pairs.horizons)
    members = [np.flatnonzero(bands == k) for k in range(len(ends))]
    knots = np.array([np.median(pairs.horizons[own]) for own in members])

    def attempt(power: float) -> tuple[float, float, np.ndarray, np.ndarray]:
        own = errors / scales**power
        sizes = np.array([np.average(pull_in(own[m]), weights=weights[m]) for m in members])
        sizes = _rising(sizes, np.bincount(bands, weights))
        sizes = np.maximum(sizes, 0.02 * sizes[-1] or intervals.trend.scales.mean())
        reach = scales**power * grown(pairs.horizons, knots, sizes)
        return np.quantile(errors / reach, _TYPICAL) * reach.mean(), power, sizes, errors / reach

    _, power, sizes, distances = min(map(attempt, _POWERS), key=lambda each: each[0])
    # The part of the squared error that out-of-bag rows did not have
    between = np.average(scales, weights=weights) * intervals.trend.scales.mean()
    drift = 1 - min(1, between / (np.average(pull_in(errors), weights=weights) or between)) ** 2
    doubt = np.hypot(_disagreement(distances, pairs, bands), _DRIFT_DOUBT * drift)
    factors = np.exp(doubt * np.random.default_rng(0).normal(size=len(distances)))
    sample = Sample(distances * factors, weights, len(np.unique(pairs.rows)))
    horizons = Horizons(found.timeline.column, found.timeline.ends[-1], knots)
    later = LaterIntervals(horizons, sizes, power, ladders_of([sample], round_up))
    return replace(intervals, later=later)


def _rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest values that never fall, by the min-max formula of isotonic regression."""
    n = len(values)

    def mean(i: int, j: int) -> float:
        return np.average(values[i : j + 1], weights=weights[i : j + 1])

    return np.array(
        [max(min(mean(i, j) for j in range(k, n)) for i in range(k + 1)) for k in range(n)]
    )


def _disagreement(distances: np.ndarray, pairs: _Pairs, bands: np.ndarray) -> float:
    """The relative spread of the errors' size, from one origin and band to another."""
    blocks = np.unique(pairs.origins * (bands.max() + 1) + bands, return_inverse=True)[1]
    counts = np.bincount(blocks)
    means = np.bincount(blocks, pull_in(distances)) / counts
    overall = np.average(means, weights=counts)
    spread = np.sqrt(np.average((means / (overall or 1) - 1) ** 2, weights=counts))
    return min(spread, 1)


def with_later_sets(sets: Sets, data: TrainingSet, found: Forecasts) -> Sets:
    """A ladder for each band of horizons and class. Too few rows borrow those of all bands."""
    pairs = _pairs(data, found)
    codes, n_classes = data.targets.values[pairs.rows, 0], pairs.shares.shape[1]
    doubts = -pairs.shares[np.arange(len(codes)), codes]
    ends = _band_ends(pairs.horizons, _SET_SHARES)
    bands, order = ends.searchsorted(pairs.horizons), codes.argsort(kind="stable")
    by_class = np.split(order, np.bincount(codes, minlength=n_classes).cumsum()[:-1])
    samples = []
    for band in range(len(ends)):
        for every in by_class:
            own = every[bands[every] == band]
            own = own if len(own) >= _BAND_ROWS else every
            n_draws = _count_draws(doubts[own], pairs.origins[own], len(np.unique(pairs.rows[own])))
            samples.append(Sample(doubts[own], pairs.weights[own], n_draws))
    horizons = Horizons(found.timeline.column, found.timeline.ends[-1], ends)
    return replace(sets, later=LaterSets(horizons, ladders_of(samples, round_up_doubts)))


def _count_draws(doubts: np.ndarray, origins: np.ndarray, n_rows: int) -> int:
    """The independent rows that would make the share of misses as steady as it is by origin."""
    counts = np.bincount(origins)
    if (n_origins := np.count_nonzero(counts)) < 2:
        return n_rows
    missed = doubts > np.quantile(doubts, _TYPICAL)
    excess = np.bincount(origins, missed) - counts * missed.mean()
    variance = excess @ excess / len(missed) ** 2 * n_origins / (n_origins - 1)
    return min(n_rows, max(_LEAST_DRAWS, int(missed.var() / variance))) if variance else n_rows
