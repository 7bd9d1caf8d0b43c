"""Areas under the precision-recall and ROC curves."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.sklearn import InvalidParameterError
from .._input.labels import encode_labels
from ._checks import check_choice, check_number, warn
from ._curves import check_one_score_per_row, read_scored
from ._sweep import Sweep, sweep
from ._targets import locate, locate_positive, read_label_list, show

_AVERAGES = ("micro", "macro", "weighted", "samples", None)
_ONE_CLASS = "Only one class is present in y_true, so ROC AUC is undefined (NaN)."


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Return the mean precision over thresholds, each weighted by the recall it adds.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_labels)
        True labels, or multilabel indicators.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        With two classes, the positive one's score. Otherwise a column per sorted class or label.
    average : {"micro", "macro", "weighted", "samples"} or None, default="macro"
        With several columns: pool all cells, take the mean over columns, weight that mean by
        support, or take the mean over rows. None gives one value per column.
    pos_label : label, default=1
        With two classes, the positive one.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    float, or ndarray of shape (n_classes,) for several columns if `average` is None
    """
    check_choice("average", average, _AVERAGES)
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    if true.ndim == 1:
        classes, codes = encode_labels(true)
        if len(classes) <= 2:
            check_one_score_per_row(true, scores)
            positive = locate_positive(classes, pos_label, may_be_absent=len(classes) == 1)
            return _average_precision(sweep(codes == positive, scores, weights))
        _check_columns(scores, len(classes))
        true = codes[:, None] == np.arange(len(classes))
    if pos_label != 1:
        raise ValueError(
            f"pos_label={pos_label!r} applies to two classes only. Leave it at 1 for multiclass "
            "and multilabel y_true, where each column is scored in turn."
        )
    return _average_areas(_average_precision, true, scores, weights, average)


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: str | None = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """Return the area under the ROC curve: the chance that a positive outscores a negative.

    Parameters
    ----------
    y_true, y_score, average, sample_weight
        As in `average_precision_score`. Of two classes the greater is positive.
        With more, each row of `y_score` must sum to 1.
    max_fpr : float above 0 and up to 1, optional
        Use the curve only up to this false positive rate, rescaled so that guessing still
        scores 0.5 and a perfect score 1. Not for more than two classes.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        With more than two classes: score each against the rest, or each pair.
        "ovo" takes no weights, and only the averages "macro" and "weighted".
    labels : array-like, optional
        With more than two classes: the sorted classes of `y_score`'s columns, needed if
        `y_true` lacks some.

    Returns
    -------
    float, or ndarray of shape (n_classes,) for several columns if `average` is None
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    max_fpr = 1.0 if max_fpr is None else max_fpr
    check_number("max_fpr", max_fpr, 0, 1)
    if max_fpr == 0:
        raise InvalidParameterError("max_fpr must be above 0, since there is no area up to 0.")
    area = partial(_roc_area, max_fpr=max_fpr)
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    if true.ndim == 2:
        return _average_areas(area, true, scores, weights, average)
    classes, codes = encode_labels(true)
    if len(classes) <= 2 and (scores.ndim == 1 or scores.shape[1] == 2):
        check_one_score_per_row(true, scores)
        return area(sweep(codes == 1, scores, weights))

    if max_fpr != 1:
        raise ValueError("max_fpr applies to two classes and to multilabel input. Leave it None.")
    check_choice("multi_class", multi_class, ("ovr", "ovo"), " with more than two classes")
    columns = _probability_columns(classes, labels, scores)
    if multi_class == "ovo":
        check_choice("average", average, ("macro", "weighted"), " with multi_class='ovo'")
        if weights is not None:
            raise ValueError("multi_class='ovo' takes no sample_weight. Use multi_class='ovr'.")
        return _one_against_one(codes, scores[:, columns], average)
    check_choice("average", average, ("micro", "macro", "weighted", None), " with several classes")
    indicators = columns[codes, None] == np.arange(scores.shape[1])
    return _average_areas(area, indicators, scores, weights, average)


def _average_precision(points: Sweep) -> float:
    return float(np.sum(np.diff(points.recall(), prepend=0) * points.precision()))


def _roc_area(points: Sweep, max_fpr: float = 1.0) -> float:
    if points.tp[-1] == 0 or points.fp[-1] == 0:
        warn(_ONE_CLASS)
        return np.nan
    fpr, tpr = np.append(0, points.fp / points.fp[-1]), np.append(0, points.recall())
    if max_fpr == 1:
        return _trapezoid(fpr, tpr)
    beyond = np.searchsorted(fpr, max_fpr, side="right")
    crossing = slice(beyond - 1, beyond + 1)
    last_tpr = np.interp(max_fpr, fpr[crossing], tpr[crossing])
    area = _trapezoid(np.append(fpr[:beyond], max_fpr), np.append(tpr[:beyond], last_tpr))
    # McClish's correction maps the diagonal's area to 0.5 and the whole strip to 1.
    diagonal = max_fpr**2 / 2
    return float(0.5 + 0.5 * (area - diagonal) / (max_fpr - diagonal))


def _trapezoid(x: np.ndarray, y: np.ndarray) -> float:
    # NumPy 1.26 and 2.4 have no name for this in common.
    return float(np.sum(np.diff(x) * (y[1:] + y[:-1])) / 2)


def _average_areas(
    area: Callable[[Sweep], float],
    indicators: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None,
    average: str | None,
) -> Any:
    """Average the areas of the two-class problems in an indicator matrix."""
    _check_columns(scores, indicators.shape[1])
    if average == "micro":
        cell_weights = None if weights is None else np.repeat(weights, indicators.shape[1])
        return area(sweep(indicators.ravel(), scores.ravel(), cell_weights))
    if average == "samples":
        shares, weights = weights, None
    else:
        indicators, scores, shares = indicators.T, scores.T, None
    if average == "weighted":
        shares = np.average(indicators, axis=1, weights=weights)
        if not shares.any():
            warn("No positive class found in y_true, so the weighted average is set to 0.")
            return 0.0
    # A problem with no share is skipped, since its area may be NaN.
    used = np.arange(len(scores)) if shares is None else np.flatnonzero(shares)
    areas = np.array([area(sweep(indicators[each], scores[each], weights)) for each in used])
    if average is None:
        return areas
    return float(np.average(areas, weights=None if shares is None else shares[used]))


def _one_against_one(codes: np.ndarray, scores: np.ndarray, average: str | None) -> float:
    """Hand and Till's measure: the mean, over pairs of classes, of the two areas in the pair."""
    rows_of = [np.flatnonzero(codes == code) for code in range(scores.shape[1])]
    areas, sizes = [], []
    for pair in combinations(range(len(rows_of)), 2):
        rows = np.concatenate([rows_of[code] for code in pair])
        for code in pair:
            areas.append(_roc_area(sweep(codes[rows] == code, scores[rows, code], None)))
            sizes.append(len(rows))
    if not areas:
        warn(_ONE_CLASS)
        return np.nan
    return float(np.average(areas, weights=sizes if average == "weighted" else None))


def _probability_columns(classes: np.ndarray, labels: Any, scores: np.ndarray) -> np.ndarray:
    """Check class probabilities, and return the column of each class that occurs."""
    if labels is None:
        _check_columns(scores, len(classes), " If y_true lacks some classes, list all in labels.")
        columns = np.arange(len(classes))
    else:
        listed = read_label_list(labels)
        if not np.array_equal(listed, np.unique(listed)):
            raise ValueError(f"labels must be sorted and unique, but got {show(listed)}.")
        _check_columns(scores, len(listed))
        columns = np.flatnonzero(locate(classes, listed) >= 0)
        if len(columns) < len(classes):
            raise ValueError(f"labels must include every class of y_true: {show(classes)}.")
    if not np.allclose(scores.sum(axis=1), 1):
        raise ValueError(
            "With more than two classes, y_score must hold probabilities that sum to 1 in each "
            "row. Pass the result of predict_proba."
        )
    return columns


def _check_columns(scores: np.ndarray, n_columns: int, hint: str = "") -> None:
    if scores.shape[1:] != (n_columns,):
        raise ValueError(
            f"y_score has shape {scores.shape}, but needs one column for each of the "
            f"{n_columns} classes.{hint}"
        )
