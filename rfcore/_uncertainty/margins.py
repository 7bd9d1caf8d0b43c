"""Intervals and sets around predictions, as wide as the out-of-bag rows say they must be."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .._input import Matrix
from .._input.matrices import cells_of, take_rows
from .._model.forward import grown
from .._model.margins import ROUNDING, Intervals, Margins, Sets
from .._model.model import Model
from .._model.prediction import predict_means
from .neighbours import require_kept_rows


def with_margins(model: Model, method: str) -> Model:
    if model.margins is not None:
        return model
    require_kept_rows(model, method)
    if (n_outputs := model.task.n_outputs) > 1:
        raise ValueError(
            f"{method} needs one output, and this forest has {n_outputs}. Fit a forest for each "
            "output."
        )
    raise ValueError(
        f"{method} is calibrated on out-of-bag rows, and this forest had none. Fit with "
        "bootstrap=True."
    )


def predict_interval(model: Model, matrix: Matrix, coverage: Any, n_jobs: int | None) -> np.ndarray:
    """Rows x 2 bounds."""
    intervals, coverage = model.margins, _checked_coverage(coverage)
    assert isinstance(intervals, Intervals)
    predictions, trees = model.outputs(matrix, n_jobs)[:, 0], intervals.spread
    spread = predict_means(trees.router(), matrix, n_jobs)[:, 0] if trees else 1.0
    bounds = _around(intervals, predictions, spread, coverage)

    def widen(rows: np.ndarray, other: Any, means: np.ndarray) -> None:
        found = _around(other, means[:, 0], 1.0, coverage)
        bounds[rows] = _hull(bounds[rows], *found.T)

    _for_unseen_levels(intervals, matrix, n_jobs, widen)
    if later := intervals.later:
        rows, horizons = later.horizons.of(cells_of(matrix, later.horizons.column))
        scales = intervals.trend.scale(predictions, spread)[rows]
        found = _around_later(intervals, predictions[rows], scales, horizons, coverage)
        bounds[rows] = _hull(bounds[rows], *found.T)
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


def _around_later(
    intervals: Intervals,
    predictions: np.ndarray,
    scales: np.ndarray,
    horizons: np.ndarray,
    coverage: float,
) -> np.ndarray:
    later = intervals.later
    assert later is not None
    reach = later.distances.at(coverage) * grown(horizons, later.horizons.knots, later.sizes)
    reach *= (scales / intervals.trend.scales.mean()) ** later.power
    # A level that was the greatest so far, and stayed for a while, is no bound on the future.
    return np.stack([predictions - reach, predictions + reach], axis=1).clip(*intervals.limits)


def predict_set(model: Model, matrix: Matrix, coverage: Any, n_jobs: int | None) -> np.ndarray:
    """Rows x classes."""
    sets, coverage = model.margins, _checked_coverage(coverage)
    assert isinstance(sets, Sets)
    scores = model.scores(matrix, n_jobs)
    shares = model.link.uncalibrated(scores)
    held = reaching(sets, shares, coverage)
    if later := sets.later:
        rows, horizons = later.horizons.of(cells_of(matrix, later.horizons.column))
        doubts = np.maximum.accumulate(later.doubts.at(coverage).reshape(-1, held.shape[1]))
        bands = later.horizons.knots[:-1].searchsorted(horizons)
        held[rows] |= shares[rows] >= -doubts[bands] * (1 - ROUNDING)

    def widen(rows: np.ndarray, other: Any, means: np.ndarray) -> None:
        held[rows] |= reaching(other, means, coverage)

    _for_unseen_levels(sets, matrix, n_jobs, widen)
    if sets.holds_answer:
        held[np.arange(len(held)), model.link.apply(scores).argmax(axis=1)] = True
    return held


def reaching(sets: Sets, shares: np.ndarray, coverage: float) -> np.ndarray:
    return shares >= -sets.doubts.at(coverage) * (1 - ROUNDING)


def _for_unseen_levels(
    margins: Margins, matrix: Any, n_jobs: int | None, widen: Callable[..., None]
) -> None:
    for each in margins.unseen:
        if len(rows := np.flatnonzero(cells_of(matrix, each.column) < 0)):
            widen(
                rows,
                each.margins,
                predict_means(each.trees.router(), take_rows(matrix, rows), n_jobs),
            )


def _checked_coverage(coverage: Any) -> float:
    remedy = "Pass a share above 0 and below 1, such as 0.9 for 90%."
    if not isinstance(coverage, Real):
        raise TypeError(f"coverage must be one number, not {coverage!r}. {remedy}")
    if not 0 < float(coverage) < 1:
        raise ValueError(f"coverage is {coverage}. {remedy}")
    return float(coverage)
