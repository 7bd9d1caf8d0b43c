"""Scores of predictions about right-censored lifetimes."""

from typing import Any

import numpy as np

from .._input.labels import as_real_targets
from .._input.lifetimes import Lifetimes, as_column, pair_lifetimes, read_lifetimes
from .._input.weights import as_weights
from ._checks import warn
from ._pairs import weigh_pairs

_ROUNDING = 1e-6  # by which a probability, perhaps in float32, may pass 0 or 1


def concordance_index(event: Any, time: Any, risk: Any, *, sample_weight: Any = None) -> float:
    """Return Harrell's C: the share of comparable pairs whose riskier row fails first.

    A pair is comparable if one row had its event before the other's time, or at the time when the
    other was censored. Equal risks count as half. It takes O(n log n) time.

    Parameters
    ----------
    event : array-like of shape (n_rows,)
        True or 1 where the event happened, and False or 0 where the row was censored.
    time : array-like of shape (n_rows,)
        The time of the event or of the censoring.
    risk : array-like of shape (n_rows,)
        Higher means that the event is expected sooner.
    sample_weight : array-like of shape (n_rows,), optional
        A pair counts by the product of its rows' weights.

    Returns
    -------
    float
        0.5 for a guess, and 1 for a perfect order. NaN, with a warning, if no pair is comparable.
    """
    lifetimes = pair_lifetimes(event, time, "event", "time")
    risks, n_rows = as_real_targets(as_column(risk, "risk"), "risk"), len(lifetimes.times)
    if len(risks) != n_rows:
        raise ValueError(
            f"There are {len(risks)} risks for {n_rows} events and times. Pass the same rows."
        )
    value = concordance(lifetimes.turns()[1], risks, as_weights(sample_weight, n_rows))
    if np.isnan(value):
        warn("No row is known to outlive another's event, so the concordance index is NaN.")
    return value


def concordance(turns: np.ndarray, risks: np.ndarray, weights: np.ndarray | None) -> float:
    """From the checked turns of `Lifetimes`."""
    order = turns.argsort(kind="stable")[::-1]
    ranks = np.unique(risks[order], return_inverse=True)[1].astype(np.int64, copy=False)
    shares = np.ones(len(order)) if weights is None else weights[order] / weights.max()
    concordant, comparable = weigh_pairs(turns[order].astype(np.int64, copy=False), ranks, shares)
    return min(concordant / comparable, 1.0) if comparable else np.nan


def integrated_brier_score(y_train: Any, y_test: Any, survival: Any, times: Any) -> float:
    """Return the mean squared error of survival probabilities, as a mean over a span of time.

    At each time, a row whose fate is known counts by the inverse of its chance of not having been
    censored (Graf et al., 1999): by then if it is alive, else by the time of its event. The mean
    over time is by the trapezoidal rule.

    Parameters
    ----------
    y_train : structured array or table of (event, time)
        The rows from which the chance of censoring is estimated, by Kaplan-Meier.
    y_test : structured array or table of (event, time)
        The rows to score.
    survival : array-like of shape (n_test_rows, n_times)
        Their predicted chances of outliving each of `times`.
    times : array-like of shape (n_times,)
        Two or more, ascending.

    Returns
    -------
    float
        Lower is better. Predicting 0.5 throughout scores about 0.25.
    """
    train, test = read_lifetimes(y_train, "y_train"), read_lifetimes(y_test, "y_test")
    times = as_real_targets(as_column(times, "times"), "times")
    if len(times) < 2 or (np.diff(times) <= 0).any():
        raise ValueError("times must hold two or more distinct times, ascending. Use np.unique.")
    chances = _read_chances(survival, (len(test.times), len(times)))
    knots, followed = _still_followed(train)
    at_times, at_own = (followed[knots.searchsorted(t, "right")] for t in (times, test.times))
    if not at_times[-1]:
        raise ValueError(
            f"times goes up to {times[-1]:g}, but the follow-up of y_train ends at {knots[-1]:g}. "
            "Pass times below that."
        )
    if_failed = np.divide(test.events, at_own, out=np.zeros(len(at_own)), where=at_own > 0)
    scores = [
        np.where(test.times > time, (1 - own) ** 2 / share, own**2 * if_failed).mean()
        for time, share, own in zip(times, at_times, chances.T, strict=True)
    ]
    return float(np.average(np.add(scores[1:], scores[:-1]) / 2, weights=np.diff(times)))


def _read_chances(survival: Any, shape: tuple[int, int]) -> np.ndarray:
    remedy = "Pass predict_survival_function(X_test, times=times)."
    try:
        chances = as_real_targets(survival, "survival")
    except ValueError as error:
        raise ValueError(f"{error} {remedy}") from None
    if chances.shape != shape:
        raise ValueError(f"survival has the shape {chances.shape}, not {shape}. {remedy}")
    if chances.min() < -_ROUNDING or chances.max() > 1 + _ROUNDING:
        raise ValueError(f"survival has values outside 0 to 1, so no probabilities. {remedy}")
    return chances


def _still_followed(lifetimes: Lifetimes) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the chance of no censoring before the first and after each."""
    knots, turns = lifetimes.turns()
    counts = np.bincount(turns, minlength=2 * len(knots))
    left = counts[::-1].cumsum()[::-1]
    return knots, np.r_[1, np.cumprod(1 - counts[1::2] / left[1::2].clip(1))]
