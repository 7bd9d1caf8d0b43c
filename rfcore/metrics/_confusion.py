"""Accuracy and the tables of right and wrong predictions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._checks import check_choice, check_flag, warn
from ._counts import count_by_class, count_positive_class
from ._ratios import ratio
from ._targets import Targets, locate, read_label_list, read_targets, show

_NORMALIZE_AXES = {"true": 1, "pred": 0, "all": None}


class ConfusionCounts(NamedTuple):
    """True positives, false positives, false negatives and true negatives."""

    tp: float
    fp: float
    fn: float
    tn: float


def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of rows predicted correctly.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_labels)
        Labels, or multilabel indicators. A multilabel row is correct if all its labels are.
    normalize : bool, default=True
        If False, return the number (or total weight) of correct rows.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    float
    """
    check_flag("normalize", normalize)
    targets = read_targets(y_true, y_pred, sample_weight)
    correct = targets.true == targets.predicted
    if targets.multilabel:
        correct = correct.all(axis=1)
    if normalize:
        return float(np.average(correct, weights=targets.weights))
    return float(correct.sum() if targets.weights is None else targets.weights[correct].sum())


def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """Return the mean recall of the classes in `y_true`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    adjusted : bool, default=False
        Rescale so that guessing scores 0 and a perfect prediction 1.

    Returns
    -------
    float
    """
    check_flag("adjusted", adjusted)
    counts = count_by_class(read_single_label(y_true, y_pred, sample_weight))
    occurs = counts.support > 0
    if not occurs.all():
        warn("y_pred contains classes not in y_true; they have no recall and are left out.")
    recalls = ratio("recall", counts.tp, counts.tp + counts.fp, counts.support)[occurs]
    if not adjusted:
        return float(recalls.mean())
    if len(recalls) == 1:
        warn("Adjusted balanced accuracy is undefined (NaN) when y_true has only one class.")
        return np.nan
    chance = 1 / len(recalls)
    return float((recalls.mean() - chance) / (1 - chance))


def confusion_counts(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> ConfusionCounts:
    """Return the four counts of a two-class problem, also when only one class occurs.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    pos_label : label, default=1
        The positive class.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    tp, fp, fn, tn : named tuple
        Integers, or with `sample_weight` sums of weights.
    """
    counts = count_positive_class(
        read_targets(y_true, y_pred, sample_weight),
        pos_label,
        remedy="Use confusion_matrix, or pass one class against the rest as booleans.",
    )
    return ConfusionCounts(*(count.item() for count in counts))


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> np.ndarray:
    """Count the rows of each true class (matrix row) and predicted class (matrix column).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    labels : array-like, optional
        The classes to show, in order. By default all that occur, sorted.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each matrix row, of each column, or of the whole.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        Integers, unless it is normalized, the weights are floats, or their sum is past int64.
    """
    check_choice("normalize", normalize, [*_NORMALIZE_AXES, None])
    targets = read_single_label(y_true, y_pred, sample_weight)
    matrix = tabulate(targets if labels is None else _restrict(targets, read_label_list(labels)))
    if labels is None and len(matrix) == 1:
        warn(
            "A single label was found in y_true and y_pred, so the confusion matrix is 1 × 1. "
            "Pass all classes as labels for the full shape.",
            UserWarning,
        )
    if normalize is not None:
        totals = matrix.sum(axis=_NORMALIZE_AXES[normalize], keepdims=True)
        return np.divide(matrix, totals, out=np.zeros(matrix.shape), where=totals > 0)
    whole = sample_weight is None or np.asarray(sample_weight).dtype.kind in "biu"
    return matrix.astype(np.int64 if whole and matrix.sum() < 2**63 else np.float64, copy=False)


def tabulate(targets: Targets) -> np.ndarray:
    size = len(targets.classes)
    cells = targets.true.astype(np.intp) * size + targets.predicted
    return np.bincount(cells, targets.weights, size * size).reshape(size, size)


def read_single_label(y_true: Any, y_pred: Any, sample_weight: Any) -> Targets:
    targets = read_targets(y_true, y_pred, sample_weight)
    if targets.multilabel:
        raise ValueError(
            "y_true and y_pred are multilabel indicators, but this metric needs one label per "
            "row. Score each column by itself."
        )
    return targets


def _restrict(targets: Targets, labels: np.ndarray) -> Targets:
    """Recode to the order of `labels`, dropping rows that have any other label."""
    found = locate(targets.classes, labels)
    if len(np.unique(labels)) < len(labels):
        raise ValueError(f"labels must name each class once, but got {show(labels)}.")
    new_code = np.full(len(targets.classes), -1)
    new_code[found[found >= 0]] = np.flatnonzero(found >= 0)
    true, predicted = new_code[targets.true], new_code[targets.predicted]
    if (true < 0).all():
        raise ValueError(f"At least one of labels must occur in y_true, but got {show(labels)}.")
    kept = (true >= 0) & (predicted >= 0)
    weights = None if targets.weights is None else targets.weights[kept]
    return Targets(true[kept], predicted[kept], labels, weights)
