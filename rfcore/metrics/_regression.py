"""Errors of real-valued predictions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._input.labels import as_real_targets
from .._input.weights import as_weights
from ._checks import check_choice, check_flag, check_same_length, warn

_MULTIOUTPUT = ("raw_values", "uniform_average")


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the mean of the squared errors.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        True and predicted values, all finite.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    multioutput : {"uniform_average", "raw_values"} or array-like of shape (n_outputs,)
        Take the mean over outputs (the default), return one value each, or weight the mean.

    Returns
    -------
    float, or ndarray of shape (n_outputs,) for "raw_values"
    """
    _, errors, weights = _read_errors(y_true, y_pred, sample_weight)
    return _combine(np.average(errors**2, axis=0, weights=weights), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the square root of the mean squared error, taken per output before any mean.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_squared_error`.

    Returns
    -------
    float, or ndarray of shape (n_outputs,) for "raw_values"
    """
    _, errors, weights = _read_errors(y_true, y_pred, sample_weight)
    return _combine(np.sqrt(np.average(errors**2, axis=0, weights=weights)), multioutput)


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the mean of the absolute errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in `mean_squared_error`.

    Returns
    -------
    float, or ndarray of shape (n_outputs,) for "raw_values"
    """
    _, errors, weights = _read_errors(y_true, y_pred, sample_weight)
    return _combine(np.average(np.abs(errors), axis=0, weights=weights), multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return R²: 1 minus the mean squared error over the variance of `y_true`.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As in `mean_squared_error`.
    multioutput : str or array-like of shape (n_outputs,), default="uniform_average"
        As in `mean_squared_error`, or "variance_weighted" to weight outputs by their variance.
    force_finite : bool, default=True
        A constant `y_true` scores 1 if it is predicted exactly and 0 if not.
        If False, it scores NaN and minus infinity.

    Returns
    -------
    float, or ndarray of shape (n_outputs,) for "raw_values"
        NaN, with a warning, for a single row.
    """
    check_flag("force_finite", force_finite)
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, (*_MULTIOUTPUT, "variance_weighted"))
    true, errors, weights = _read_errors(y_true, y_pred, sample_weight)
    if len(true) < 2:
        warn("R² is not well-defined with fewer than two rows, so it is NaN.")
        return np.nan
    squared_error = np.average(errors**2, axis=0, weights=weights)
    variance = _variance(true, weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = 1 - squared_error / variance
        if force_finite:
            scores = np.where(variance > 0, scores, squared_error == 0)
        if isinstance(multioutput, str) and multioutput == "variance_weighted":
            multioutput = variance if variance.any() else None
        return _combine(scores, "uniform_average" if multioutput is None else multioutput)


def _read_errors(
    y_true: Any, y_pred: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the true values and the errors, with a column per output, and the row weights."""
    true, predicted = as_real_targets(y_true, "y_true"), as_real_targets(y_pred, "y_pred")
    check_same_length(true, predicted, "y_pred")
    true, predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
    if true.shape != predicted.shape:
        raise ValueError(
            f"y_true has {true.shape[1]} outputs but y_pred has {predicted.shape[1]}. "
            "Pass the same columns in both."
        )
    return true, predicted - true, as_weights(sample_weight, len(true))


def _variance(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    # The mean of 0.1, 0.1, 0.1 is not 0.1. Measured from a row that counts, a constant
    # column is all zeros, and its variance is exactly 0.
    shifted = values - values[0 if weights is None else np.argmax(weights)]
    deviations = shifted - np.average(shifted, axis=0, weights=weights)
    return np.average(deviations**2, axis=0, weights=weights)


def _combine(by_output: np.ndarray, multioutput: Any) -> Any:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, _MULTIOUTPUT)
        return by_output if multioutput == "raw_values" else float(by_output.mean())
    shares = as_real_targets(multioutput, "multioutput")
    if shares.shape != by_output.shape or shares.min() < 0 or not shares.any():
        raise ValueError(
            f"multioutput must hold one weight for each of the {len(by_output)} outputs, "
            f"none negative and not all zero, but got {shares}."
        )
    return float(np.average(by_output, weights=shares))
