"""Fits a calibration to out-of-bag class shares."""

import numpy as np

from .._base.solving import minimise
from .._model.links import Calibration

_MOST_CELLS = 400_000  # rows x classes; far more than four numbers need
_LEAST_CLASS_ROWS = 20
# The numbers fitted are log(power), log(floor), and the weights of two offsets for each class.
_UNCHANGED = np.array([0.0, np.log(0.003), 0.0, 0.0])
_LOWEST = np.array([np.log(0.1), np.log(1e-6), -30, -30])
_HIGHEST = np.array([np.log(30), np.log(3), 30, 30])
_PULL = np.array([2.0, 0.1, 0.3, 0.3])  # toward _UNCHANGED, in rows' worth of log loss


def fit_calibration(
    shares: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
) -> Calibration:
    """The map of least log loss, from rows x classes of shares and each row's true class.

    A class's offset is a multiple of its log frequency, plus a multiple of the log of how far the
    shares fall short of that frequency. The second undoes class weights and balanced sampling.
    """
    weights = (
        np.ones(len(codes)) if weights is None else np.maximum(weights / weights.max(), 1e-100)
    )
    weights = weights * (weights.sum() / np.square(weights).sum())  # sums to the effective rows
    n_classes = shares.shape[1]
    frequency = np.log(np.bincount(codes, weights, n_classes) + 0.5)
    shortfall = frequency - np.log(np.einsum("i,ik->k", weights, shares) + 0.5)
    bases = np.stack([frequency - frequency.mean(), shortfall])
    rows, weights = _thinned(codes, weights, n_classes)
    loss = _LogLoss(np.ascontiguousarray(shares[rows].T), codes[rows], weights, bases)
    numbers = minimise(loss, _UNCHANGED, list(zip(_LOWEST, _HIGHEST, strict=True)))
    power, floor = np.exp(numbers[:2]).tolist()
    return Calibration(power, floor, loss.offsets(numbers))


def _thinned(codes: np.ndarray, weights: np.ndarray, n_classes: int) -> tuple[np.ndarray, ...]:
    """Evenly spaced rows of each large class, weighed up to stand for the others."""
    counts = np.bincount(codes, minlength=n_classes)
    strides = np.maximum(1, counts // max(_LEAST_CLASS_ROWS, _MOST_CELLS // n_classes**2))
    order = codes.argsort(kind="stable")
    places = np.arange(len(codes)) - (counts.cumsum() - counts)[codes[order]]
    rows = order[places % strides[codes[order]] == 0]
    rows = rows[:: 1 + len(rows) * n_classes // (10 * _MOST_CELLS)]  # for thousands of classes
    whole, part = (np.bincount(codes[each], weights[each], n_classes) for each in (order, rows))
    return rows, weights[rows] * whole[codes[rows]] / part[codes[rows]]


class _LogLoss:
    """The log loss of the calibrated shares, which are held as classes x rows, plus the pull."""

    def __init__(
        self, shares: np.ndarray, codes: np.ndarray, weights: np.ndarray, bases: np.ndarray
    ) -> None:
        self._shares, self._weights, self._bases = shares, weights, bases
        self._own = codes, np.arange(len(codes))

    def offsets(self, numbers: np.ndarray) -> np.ndarray:
        return numbers[2] * self._bases[0] + numbers[3] * self._bases[1]

    def __call__(self, numbers: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient, for each row's worth of weight."""
        power, floor = np.exp(numbers[:2])
        raised = self._shares + floor
        logs = power * np.log(raised)
        scores = logs + self.offsets(numbers)[:, None]
        scores -= scores.max(axis=0)
        errors = np.exp(scores)
        errors /= (totals := errors.sum(axis=0))
        errors[self._own] -= 1
        errors *= (weights := self._weights)
        away = numbers - _UNCHANGED
        loss = (weights * (np.log(totals) - scores[self._own])).sum() + (_PULL * away**2).sum() / 2
        slopes = [(errors * logs).sum(), power * floor * (errors / raised).sum()]
        gradient = np.r_[slopes, (self._bases * errors.sum(axis=1)).sum(axis=1)] + _PULL * away
        return loss / weights.sum(), gradient / weights.sum()
