"""Losses of predicted probabilities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.sklearn import InvalidParameterError
from .._input.labels import encode_labels
from ._checks import check_flag, warn
from ._curves import read_scored
from ._targets import locate, locate_positive, read_label_list, show


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """Return the mean over rows of the squared error of the probabilities, summed over classes.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        True labels, or their indicators.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability, or a column for each sorted class.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    pos_label : label, optional
        The class of a single column of probabilities. By default the greater; text needs it.
    labels : array-like, optional
        The classes of several columns, needed if `y_true` lacks some.
    scale_by_half : bool or "auto", default="auto"
        Halve the loss, so that it runs from 0 to 1. "auto" does so for two classes.

    Returns
    -------
    float
    """
    is_auto = isinstance(scale_by_half, str) and scale_by_half == "auto"
    if not (is_auto or isinstance(scale_by_half, bool | np.bool_)):
        raise InvalidParameterError(
            f"scale_by_half must be True, False or 'auto', but got {scale_by_half!r}."
        )
    true, proba, weights = _read_probabilities(y_true, y_proba, sample_weight)
    if proba.ndim == 1:
        losses = 2 * (_is_positive(true, pos_label) - proba) ** 2
    else:
        _warn_unless_normalized(proba, _precision_of(y_proba))
        losses = ((_indicators(true, labels, proba.shape[1]) - proba) ** 2).sum(axis=1)
    halve = (proba.ndim == 1 or proba.shape[1] == 2) if is_auto else scale_by_half
    return float(np.average(losses, weights=weights)) / (2 if halve else 1)


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """Return the mean negative natural logarithm of the true class's probability.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        True labels, or their indicators.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        The greater class's probability, or a column for each sorted class. Values are kept one
        machine epsilon from 0 and 1, so a float64 probability of 0 costs 36.04.
    normalize : bool, default=True
        If False, return the sum over rows.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    labels : array-like, optional
        All classes, needed if `y_true` lacks some.

    Returns
    -------
    float
    """
    check_flag("normalize", normalize)
    true, proba, weights = _read_probabilities(y_true, y_proba, sample_weight)
    if proba.ndim == 1:
        proba = np.column_stack([1 - proba, proba])
    epsilon = _precision_of(y_proba)
    _warn_unless_normalized(proba, epsilon)
    rows, columns = np.nonzero(_indicators(true, labels, proba.shape[1]))
    losses = surprise(proba[rows, columns], epsilon)
    total = losses.sum() if weights is None else (losses * weights[rows]).sum()
    divisor = len(true) if weights is None else weights.sum()
    return float(total / divisor if normalize else total)


def surprise(proba: np.ndarray, epsilon: float = float(np.finfo(float).eps)) -> np.ndarray:
    """The log loss of each probability that was given to what then happened."""
    return -np.log(np.clip(proba, epsilon, 1 - epsilon))


def check_probabilities(proba: np.ndarray, name: str) -> None:
    outside = (proba < 0) | (proba > 1)
    if outside.any():
        raise ValueError(
            f"{name} must hold probabilities from 0 to 1, but has {proba[outside][0]}. "
            "Pass the result of predict_proba."
        )


def _read_probabilities(
    y_true: Any, y_proba: Any, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    true, proba, weights = read_scored(y_true, y_proba, sample_weight, name="y_proba")
    check_probabilities(proba, "y_proba")
    return true, proba, weights


def _precision_of(y_proba: Any) -> float:
    dtype = np.asarray(y_proba).dtype
    return float(np.finfo(dtype if dtype in (np.float16, np.float32) else float).eps)


def _warn_unless_normalized(proba: np.ndarray, epsilon: float) -> None:
    if not np.allclose(proba.sum(axis=1), 1, rtol=np.sqrt(epsilon)):
        warn("The rows of y_proba do not sum to one. Pass probabilities.", UserWarning)


def _is_positive(true: np.ndarray, pos_label: Any) -> np.ndarray:
    classes, codes = encode_labels(true.ravel())
    if true.ndim == 2 or len(classes) > 2:
        raise ValueError(
            "y_proba has one column, so y_true must be one column of two classes. "
            "Pass a column of y_proba for each class."
        )
    if pos_label is None:
        if isinstance(classes[0], str | bytes):
            raise ValueError(
                f"y_true holds {show(classes)}, so the positive class is not obvious. "
                "Name it with pos_label."
            )
        pos_label = 1 if classes.tolist() in ([0], [-1]) else classes[-1]
    return codes == locate_positive(classes, pos_label, may_be_absent=len(classes) == 1)


def _indicators(true: np.ndarray, labels: Any, n_columns: int) -> np.ndarray:
    """Rows x classes: whether the row is of that class."""
    if true.ndim == 1:
        classes, codes = encode_labels(true)
        if labels is not None:
            listed = _sorted_labels(labels)
            columns = locate(listed, classes)
            if columns.min() < 0:
                raise ValueError(f"labels must include every class of y_true: {show(classes)}.")
            classes, codes = listed, columns[codes]
        if len(classes) == n_columns:
            return codes[:, None] == np.arange(n_columns)
    elif true.shape[1] == n_columns:
        return true
    found = len(classes) if true.ndim == 1 else true.shape[1]
    raise ValueError(
        f"y_proba is for {n_columns} classes, but {'y_true' if labels is None else 'labels'} has "
        f"{found}. Pass a column for each class, and list all in labels if y_true lacks some."
    )


def _sorted_labels(labels: Any) -> np.ndarray:
    listed = read_label_list(labels)
    ordered, _ = encode_labels(listed)
    if not np.array_equal(listed, ordered):
        warn(
            f"labels is {show(listed)}, but the columns of y_proba are read in sorted order, "
            f"{show(ordered)}. Pass both in that order.",
            UserWarning,
        )
    return ordered
