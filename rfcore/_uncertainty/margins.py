"""Intervals and sets around predictions, as wide as the out-of-bag rows say they must be."""

import math
from numbers import Real
from typing import Any

import numpy as np

from .._base.warn import DataWarning, warn
from .._input import Matrix
from .._model.kept_rows import ROUNDING, Intervals, Sets
from .._model.prediction import predict_means


def predict_interval(
    intervals: Intervals, matrix: Matrix, predictions: np.ndarray, coverage: Any, n_jobs: int | None
) -> np.ndarray:
    """Rows x 2 bounds, around one prediction for each row of `matrix`."""
    spread = predict_means(intervals.spread.router(), matrix, n_jobs)[:, 0]
    return _around(intervals, predictions, spread, coverage)


def out_of_bag_intervals(
    intervals: Intervals, predictions: np.ndarray, coverage: Any
) -> np.ndarray:
    """Bounds around each training row's out-of-bag prediction; NaN where it has none."""
    return _around(intervals, predictions, intervals.oob_spread, coverage)


def _around(
    intervals: Intervals, predictions: np.ndarray, spread: np.ndarray, coverage: Any
) -> np.ndarray:
    coverage, n = _checked_coverage(coverage), len(intervals.distances)
    rank = _conformal_rank(coverage, n)
    if rank > n:
        warn(
            f"coverage={coverage} needs {_rows_needed(coverage):,} out-of-bag rows, and the fit "
            f"had {n:,}, so the intervals hold every possible target. Lower coverage, or fit on "
            "more rows.",
            DataWarning,
        )
    distance = np.inf if rank > n else intervals.distances[rank - 1]
    if len(unsure := intervals.unsure_distances):
        distance = max(
            distance, unsure[min(_conformal_rank(coverage, len(unsure)), len(unsure)) - 1]
        )
    _warn_of_few_groups(intervals.n_groups, coverage)
    centre = intervals.trend.centre(predictions)
    reach = distance * intervals.trend.scale(predictions, spread) + ROUNDING * np.abs(centre)
    return np.stack([centre - reach, centre + reach], axis=1).clip(*intervals.bounds)


def predict_set(
    sets: Sets, probabilities: np.ndarray, labels: np.ndarray, coverage: Any
) -> np.ndarray:
    """Whether each class is as probable as it was for that share of its own out-of-bag rows."""
    coverage = _checked_coverage(coverage)
    ranks = np.array([_conformal_rank(coverage, n) for n in sets.counts.tolist()])
    enough = ranks <= sets.counts
    if not enough.all():
        rare = labels[~enough].tolist()
        more = f" and {len(rare) - 5:,} more" if rare[5:] else ""
        warn(
            f"coverage={coverage} needs {_rows_needed(coverage):,} out-of-bag rows of each class. "
            f"Class {', '.join(map(repr, rare[:5]))}{more} had fewer, and so is in every set. "
            "Lower coverage, or fit on more rows of it.",
            DataWarning,
        )
    _warn_of_few_groups(sets.n_groups, coverage)
    bars = np.full(len(ranks), -np.inf)
    bars[enough] = sets.probabilities[(sets.counts.cumsum() - ranks)[enough]]
    return probabilities >= bars * (1 - ROUNDING)


def _checked_coverage(coverage: Any) -> float:
    remedy = "Pass a share above 0 and below 1, such as 0.9 for 90%."
    if not isinstance(coverage, Real):
        raise TypeError(f"coverage must be one number, not {coverage!r}. {remedy}")
    if not 0 < float(coverage) < 1:
        raise ValueError(f"coverage is {coverage}. {remedy}")
    return float(coverage)


def _warn_of_few_groups(n_groups: int | None, coverage: float) -> None:
    """Where a group's rows err together, g groups cover about g / (g + 1) of what is asked."""
    if n_groups is not None and n_groups < (needed := 2 * _rows_needed(coverage)):
        warn(
            f"coverage={coverage} rests on {n_groups:,} groups, and may fall well short on new "
            f"ones. Fit on {needed:,} or more groups, or lower coverage.",
            DataWarning,
        )


def _conformal_rank(coverage: float, n: int) -> int:
    """A new row is equally likely to take each of n + 1 places among n rows like it."""
    return math.ceil(coverage * (n + 1) * (1 - ROUNDING))


def _rows_needed(coverage: float) -> int:
    """The least n that reaches its own `_conformal_rank`."""
    share = coverage * (1 - ROUNDING)
    return math.ceil(share / (1 - share))
