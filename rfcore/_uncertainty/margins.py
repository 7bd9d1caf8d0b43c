"""Intervals and sets around predictions, as wide as the out-of-bag rows say they must be."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .._input import Matrix
from .._model.margins import ROUNDING, Intervals, Margins, Sets
from .._model.prediction import predict_means


def predict_interval(
    intervals: Intervals, matrix: Matrix, predictions: np.ndarray, coverage: Any, n_jobs: int | None
) -> np.ndarray:
    """Rows x 2 bounds, around one prediction for each row of `matrix`."""
    coverage, trees = _checked_coverage(coverage), intervals.spread
    spread = predict_means(trees.router(), matrix, n_jobs)[:, 0] if trees else 1.0
    bounds = _around(intervals, predictions, spread, coverage)

    def widen(rows: np.ndarray, other: Any, means: np.ndarray) -> None:
        found = _around(other, means[:, 0], 1.0, coverage)
        bounds[rows] = _hull(bounds[rows], *found.T)

    _for_unseen_levels(intervals, matrix, n_jobs, widen)
    return _hull(bounds, predictions, predictions) if intervals.holds_answer else bounds


def out_of_bag_intervals(
    intervals: Intervals, predictions: np.ndarray, coverage: Any
) -> np.ndarray:
    """Bounds around each training row's out-of-bag prediction; NaN where it has none."""
    spread = 1.0 if intervals.oob_spread is None else intervals.oob_spread
    bounds = _around(intervals, predictions, spread, _checked_coverage(coverage))
    return _hull(bounds, predictions, predictions) if intervals.holds_answer else bounds


def _hull(bounds: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.stack([np.minimum(bounds[:, 0], low), np.maximum(bounds[:, 1], high)], axis=1)


def _around(
    intervals: Intervals, predictions: np.ndarray, spread: np.ndarray | float, coverage: float
) -> np.ndarray:
    distance, *unsure = intervals.distances.at(coverage)
    for each in unsure:  # too few such rows for the coverage give their largest distance
        distance = max(distance, min(each, intervals.distances.values[-1]))
    centre = intervals.trend.centre(predictions)
    reach = distance * intervals.trend.scale(predictions, spread) + ROUNDING * np.abs(centre)
    ends = intervals.limits if np.isinf(distance) else intervals.bounds
    return np.stack([centre - reach, centre + reach], axis=1).clip(*ends)


def predict_set(
    sets: Sets,
    shares: np.ndarray,
    coverage: Any,
    probabilities: np.ndarray | None = None,
    matrix: Matrix | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """`shares` are what the sets were fitted to, and `probabilities` those after calibration."""
    coverage = _checked_coverage(coverage)
    held = _reaching(sets, shares, coverage)

    def widen(rows: np.ndarray, other: Any, means: np.ndarray) -> None:
        held[rows] |= _reaching(other, means, coverage)

    if matrix is not None:
        _for_unseen_levels(sets, matrix, n_jobs, widen)
    if sets.holds_answer:
        top = (shares if probabilities is None else probabilities).argmax(axis=1)
        held[np.arange(len(held)), top] = True
    return held


def _reaching(sets: Sets, shares: np.ndarray, coverage: float) -> np.ndarray:
    return shares >= -sets.doubts.at(coverage) * (1 - ROUNDING)


def _for_unseen_levels(
    margins: Margins, matrix: Any, n_jobs: int | None, widen: Callable[..., None]
) -> None:
    for each in margins.unseen:
        if len(rows := np.flatnonzero(matrix[:, each.column] < 0)):
            widen(rows, each.margins, predict_means(each.trees.router(), matrix[rows], n_jobs))


def _checked_coverage(coverage: Any) -> float:
    remedy = "Pass a share above 0 and below 1, such as 0.9 for 90%."
    if not isinstance(coverage, Real):
        raise TypeError(f"coverage must be one number, not {coverage!r}. {remedy}")
    if not 0 < float(coverage) < 1:
        raise ValueError(f"coverage is {coverage}. {remedy}")
    return float(coverage)
