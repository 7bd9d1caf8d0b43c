"""Reduces errors to a few rounded quantiles. Exact ones would give back each row's target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._model.margins import ROUNDING, Ladders

# The coverages that get a rung; one between two of them takes the higher.
_COVERAGES = np.r_[
    np.arange(1, 100) / 100, 0.975, 1 - np.outer(0.1 ** np.arange(3, 9), [5, 2, 1]).ravel()
]
TAIL = 0.02  # of errors, pulled in before they are averaged, so that outliers set no scale
_STEPS = 128  # to a doubling of a distance, which widens an interval by 0.3% on average


class Sample(NamedTuple):
    errors: np.ndarray
    weights: np.ndarray
    n_groups: int  # a group's rows may err together, so a new group is one draw among these


def ladders_of(samples: list[Sample], rounded: Callable[[np.ndarray, int], np.ndarray]) -> Ladders:
    values, ranks = [np.empty(0)], [np.empty(0)]
    counts = np.zeros(len(samples), np.int64)
    for k, (errors, weights, n_groups) in enumerate(samples):
        if not len(errors):
            continue
        order = errors.argsort(kind="stable")
        weights = weights[order] / weights.max()
        # Uneven weights are worth fewer rows (Kish, 1965).
        n = min(n_groups, weights.sum() ** 2 / np.square(weights).sum())
        below = weights.cumsum() * (n / weights.sum())
        rungs = below.searchsorted(_COVERAGES * (n + 1) * (1 - ROUNDING))
        rungs = np.unique(np.append(rungs, len(order)).clip(max=len(order) - 1))
        values.append(rounded(errors[order[rungs]], len(errors)))
        ranks.append(below[rungs])
        counts[k] = len(rungs)
    return Ladders(counts, np.concatenate(values), np.concatenate(ranks))


def pull_in(values: np.ndarray) -> np.ndarray:
    """Clip both tails, unless nothing else varies."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL])
    return values.clip(low, high) if low < high else values


def round_up(distances: np.ndarray, n_rows: int) -> np.ndarray:
    fractions, exponents = np.frexp(distances)
    return np.ldexp(np.ceil(fractions * 2 * _STEPS) / (2 * _STEPS), exponents)


def round_up_doubts(doubts: np.ndarray, n_rows: int) -> np.ndarray:
    """Probabilities go down in their odds; further in a small class, whose rows stand out."""
    shares, step = -doubts, np.clip(16 / n_rows, 1 / _STEPS, 0.5)
    with np.errstate(divide="ignore", over="ignore"):
        logits = np.log(shares) - np.log1p(-shares.clip(max=1 - 1e-12))
        return -np.minimum(shares, 1 / (1 + np.exp(-np.floor(logits / step) * step)))
