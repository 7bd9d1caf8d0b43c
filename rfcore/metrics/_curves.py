"""Curves over all thresholds of a score, and the choice of one threshold."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._input.labels import as_real_targets, encode_labels
from .._input.weights import as_weights
from ._checks import check_flag, check_number, check_same_length, warn
from ._sweep import Sweep, sweep
from ._targets import locate_positive, read_labels, show


class BestThreshold(NamedTuple):
    """The rule ``score >= threshold``, and how well it does."""

    threshold: float
    precision: float
    recall: float
    fbeta: float


def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the precision and recall of ``score >= threshold`` at each distinct score.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        True labels.
    y_score : array-like of shape (n_rows,)
        Finite scores, higher for the positive class.
    pos_label : label, optional
        The positive class; all others are negative. Needed unless the labels are 0 and 1,
        or -1 and 1.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    drop_intermediate : bool, default=False
        Leave out points that do not change the drawn curve.

    Returns
    -------
    precision, recall : ndarray of shape (n_thresholds + 1,)
        They end with precision 1 and recall 0, which has no threshold.
    thresholds : ndarray of shape (n_thresholds,)
        In rising order.
    """
    check_flag("drop_intermediate", drop_intermediate)
    points = _sweep_one_class(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        points = points.without(points.tp[:-2] == points.tp[2:])
    precision, recall = points.precision()[::-1], points.recall()[::-1]
    return np.append(precision, 1.0), np.append(recall, 0.0), points.thresholds[::-1]


def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the false and true positive rates of ``score >= threshold`` at each distinct score.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As in `precision_recall_curve`.
    drop_intermediate : bool, default=True
        Leave out points that lie halfway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray of shape (n_thresholds,)
        Thresholds fall from infinity, where both rates are 0.
    """
    check_flag("drop_intermediate", drop_intermediate)
    points = _sweep_one_class(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        points = points.without((np.diff(points.tp, 2) == 0) & (np.diff(points.fp, 2) == 0))
    fpr = _rate(points.fp, "No negative samples in y_true, so the false positive rate is NaN.")
    tpr = _rate(points.tp, "No positive samples in y_true, so the true positive rate is NaN.")
    return fpr, tpr, np.append(np.inf, points.thresholds)


def best_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Any = 1,
    beta: float = 1.0,
    min_precision: float | None = None,
    min_recall: float | None = None,
    sample_weight: ArrayLike | None = None,
    costs: tuple[float, float] | None = None,
) -> BestThreshold:
    """Find the rule ``score >= threshold`` with the best F-beta, or the least cost.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        True labels of two classes.
    y_score : array-like of shape (n_rows,)
        Scores, higher for the positive class. Rows with NaN (never out of bag) are left out.
    pos_label : label, default=1
        The positive class.
    beta : float, default=1.0
        How many times as much recall matters as precision, from 0 to infinity.
    min_precision, min_recall : float from 0 to 1, optional
        Floors that the rule must meet. If none does, a ValueError says what can be reached.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights.
    costs : (false_alarm, miss), optional
        What one false positive and one false negative cost. The rule of least total cost is then
        taken, and `beta` only sets the F-score that is reported.

    Returns
    -------
    threshold, precision, recall, fbeta : named tuple
        The threshold is one of the scores. Of equally good ones it is the highest. If calling
        no row positive is cheapest and there is no floor, it is infinity, with a warning.
    """
    check_number("beta", beta, 0, np.inf)
    precision_floor = _floor("min_precision", min_precision)
    recall_floor = _floor("min_recall", min_recall)
    points = _sweep_scored_rows(y_true, y_score, pos_label, sample_weight)
    precision, recall = points.precision(), points.recall()
    fbeta = points.score("f-score", beta)
    enough_recall = recall >= recall_floor
    allowed = np.flatnonzero(enough_recall & (precision >= precision_floor))
    if not len(allowed):
        # The lowest threshold has recall 1, so the recall floor alone can always be met.
        with_recall = f" with min_recall={min_recall}" if recall_floor else ""
        raise ValueError(
            f"No threshold meets min_precision={min_precision}{with_recall}: the best precision"
            f"{with_recall} is {precision[enough_recall].max():.6g}. Lower a floor."
        )
    merit = fbeta if costs is None else _savings(points, costs)
    best = allowed[np.argmax(merit[allowed])]
    if costs is not None and merit[best] < 0 and not (precision_floor or recall_floor):
        warn(
            f"With costs={costs!r}, calling no row positive costs least. So the threshold is "
            "infinite and the precision is NaN. Set min_recall to get a rule that finds some."
        )
        return BestThreshold(np.inf, np.nan, 0.0, 0.0)
    return BestThreshold(*(float(of[best]) for of in (points.thresholds, precision, recall, fbeta)))


def read_scored(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    *,
    allow_missing: bool = False,
    name: str = "y_score",
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return labels, scores and weights of equal length. A single column becomes 1-D."""
    true = read_labels(y_true, "y_true")
    scores = as_real_targets(y_score, name, allow_missing=allow_missing)
    check_same_length(true, scores, name)
    if scores.size == len(scores):
        scores = scores.ravel()
    return true, scores, as_weights(sample_weight, len(true))


def check_one_score_per_row(true: np.ndarray, scores: np.ndarray) -> None:
    if true.ndim == 2:
        raise ValueError("y_true is a multilabel indicator. Pass one of its columns at a time.")
    if scores.ndim == 2:
        raise ValueError(
            f"y_score has shape {scores.shape}, but one score per row is needed. "
            "Pass the positive class's column, such as y_score[:, 1]."
        )


def _sweep_one_class(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Sweep:
    true, scores, weights = read_scored(y_true, y_score, sample_weight)
    check_one_score_per_row(true, scores)
    classes, codes = encode_labels(true)
    if pos_label is None:
        found = set(classes.tolist())
        if not (found <= {0, 1} or found <= {-1, 1}):
            raise ValueError(
                f"y_true holds {show(classes)}, so the positive class is not obvious. "
                "Name it with pos_label."
            )
        pos_label = 1
    return sweep(codes == locate_positive(classes, pos_label, may_be_absent=True), scores, weights)


def _sweep_scored_rows(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Sweep:
    """Sweep the rows of a two-class problem that have a score. Some must be positive."""
    true, scores, weights = read_scored(y_true, y_score, sample_weight, allow_missing=True)
    check_one_score_per_row(true, scores)
    classes, codes = encode_labels(true)
    if len(classes) > 2:
        raise ValueError(
            f"A threshold separates two classes, but y_true has {len(classes)}. "
            "Pass one class against the rest, as in y_true == label."
        )
    positive = codes == locate_positive(classes, pos_label, may_be_absent=False)
    used = ~np.isnan(scores)
    if weights is not None:
        used &= weights > 0
        weights = weights[used]
    if not positive[used].any():
        raise ValueError(
            f"Every row of class {pos_label!r} has a NaN y_score or no weight, so no threshold "
            "can be judged. For out-of-bag scores, grow more trees."
        )
    return sweep(positive[used], scores[used], weights)


def _savings(points: Sweep, costs: Any) -> np.ndarray:
    """How much less each threshold costs than calling no row positive, up to a factor."""
    pair = as_real_targets(costs, "costs") if np.ndim(costs) == 1 else np.zeros(0)
    if len(pair) != 2 or pair.min() < 0 or not pair.any():
        raise ValueError(
            "costs must be two numbers, (false_alarm, miss), neither negative and not both zero, "
            f"but got {costs!r}."
        )
    # Scaling by a power of two prevents overflow, and leaves ties exact.
    false_alarm, miss = np.ldexp(pair, -np.frexp(pair.max())[1])
    return miss * points.tp - false_alarm * points.fp


def _rate(counts: np.ndarray, message_if_undefined: str) -> np.ndarray:
    if counts[-1] == 0:
        warn(message_if_undefined)
        return np.full(len(counts) + 1, np.nan)
    return np.append(0.0, counts / counts[-1])


def _floor(name: str, value: float | None) -> float:
    if value is None:
        return 0.0
    check_number(name, value, 0, 1)
    return value
