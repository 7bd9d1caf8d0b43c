"""Precision, recall, F-scores and specificity."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._checks import check_choice, check_number, warn
from ._counts import count_by_class, count_by_row, count_positive_class
from ._ratios import PRECISION_RECALL_F, Ratios
from ._targets import read_targets

_AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = PRECISION_RECALL_F,
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, np.ndarray | None]:
    """Return precision, recall, F-beta and support from one count.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_labels)
        True and predicted labels, or multilabel indicators of 0s and 1s.
    beta : float, default=1.0
        How many times as much recall matters as precision, from 0 to infinity.
    labels : array-like, optional
        The classes (or indicator columns) to score, in order, unless `average="binary"`.
        By default all that occur, sorted.
    pos_label : label, default=1
        The class that `average="binary"` scores.
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default=None
        Score `pos_label` alone, pool the counts of all classes, take the mean over classes,
        weight that mean by support, or take the mean over multilabel rows.
        None gives one value per class.
    warn_for : collection of {"precision", "recall", "f-score"}, default=all three
        The metrics that may warn when they are undefined.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    zero_division : {"warn", 0, 1, nan}, default="warn"
        The value of 0 / 0. "warn" gives 0 and a warning. Means leave NaN out.

    Returns
    -------
    precision, recall, fbeta : float, or ndarray of shape (n_classes,) if `average` is None
    support : ndarray of shape (n_classes,), or None if averaged
        The number (or weight) of true rows of each class.
    """
    precision, recall, fbeta, support = _score(
        PRECISION_RECALL_F,
        y_true,
        y_pred,
        labels,
        pos_label,
        average,
        sample_weight,
        zero_division,
        beta=beta,
        warn_for=warn_for,
    )
    return precision, recall, fbeta, support


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return ``tp / (tp + fp)``, the share of predicted positives that are right.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`, with "binary" as the default `average`.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return _score(
        ["precision"], y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )[0]


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return ``tp / (tp + fn)``, the share of actual positives that are found.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`, with "binary" as the default `average`.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return _score(
        ["recall"], y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )[0]


def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return ``tn / (tn + fp)``, the share of actual negatives that are predicted negative.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`, with "binary" as the default `average`.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return _score(
        ["specificity"], y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )[0]


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return ``2 tp / (2 tp + fp + fn)``, the harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`, with "binary" as the default `average`.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return _score(
        ["f-score"], y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )[0]


def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the harmonic mean of precision and recall, with weight ``beta ** 2`` on recall.

    Parameters
    ----------
    y_true, y_pred, beta, labels, pos_label, average, sample_weight, zero_division
        As in `precision_recall_fscore_support`, with "binary" as the default `average`.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None
    """
    return _score(
        ["f-score"],
        y_true,
        y_pred,
        labels,
        pos_label,
        average,
        sample_weight,
        zero_division,
        beta=beta,
    )[0]


def _score(
    metrics: Sequence[str],
    y_true: Any,
    y_pred: Any,
    labels: Any,
    pos_label: Any,
    average: str | None,
    sample_weight: Any,
    zero_division: str | float,
    *,
    beta: float = 1.0,
    warn_for: Collection[str] | None = None,
) -> list[Any]:
    """Return the value of each named metric, followed by the support."""
    check_choice("average", average, _AVERAGES)
    check_number("beta", beta, 0, np.inf)
    targets = read_targets(y_true, y_pred, sample_weight)
    if average == "binary":
        remedy = "Replace average='binary' with 'micro', 'macro', 'weighted' or None."
        counts = count_positive_class(targets, pos_label, remedy)
    else:
        if pos_label not in (None, 1):
            warn(
                f"pos_label={pos_label!r} is ignored with average={average!r}. "
                f"To score that class alone, pass labels=[{pos_label!r}].",
                UserWarning,
            )
        counts = (count_by_row if average == "samples" else count_by_class)(targets, labels)
    ratios = Ratios(counts, zero_division, metrics if warn_for is None else warn_for, beta)
    if average is None:
        return [*map(ratios.each, metrics), counts.support]
    return [*(ratios.average(metric, average, targets.weights) for metric in metrics), None]
