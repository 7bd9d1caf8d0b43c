"""Plots of a classifier's errors, from labels or from scores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import metrics
from .._input.labels import encode_labels
from ..metrics._confusion import read_single_label, tabulate
from ..metrics._curves import check_one_score_per_row, read_scored
from ..metrics._probabilities import check_probabilities
from ..metrics._targets import locate_positive
from ._drawing import LONGEST_CLASS_NAME, LONGEST_FEATURE_NAME, axes_for, decimals_apart, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

_MOST_CLASSES_WITH_COUNTS = 12
_MOST_NAMED_CLASSES = 30
_THINNED_TICKS = 25
_CALIBRATION_BINS = 10
_Z_95 = 1.96
_GUIDE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 1}
_UNIT = (-0.02, 1.02)


def confusion_matrix(y_true: ArrayLike, y_pred: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the confusion matrix, with true classes as rows.

    Colour is the share of the true class, so a rare class is as visible as a common one.
    With up to 12 classes each cell also shows its count.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    targets = read_single_label(y_true, y_pred, None)
    counts = tabulate(targets)
    return draw_confusions(axes_for(ax, height=5.6), counts, targets.classes, counts.sum(axis=1))


def draw_confusions(ax: Axes, counts: np.ndarray, classes: np.ndarray, totals: np.ndarray) -> Axes:
    """`totals` counts the rows of each true class, also those predicted as a class not shown."""
    from matplotlib.colors import PowerNorm

    shares = counts / np.where(totals > 0, totals, 1)[:, None]
    # Without counts, the errors must show by colour, and they are spread thinly over many cells.
    scale = PowerNorm(1 if len(counts) <= _MOST_CLASSES_WITH_COUNTS else 0.5, 0, 1)
    image = ax.imshow(shares, cmap="Blues", norm=scale, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Share of true class")
    if len(counts) <= _MOST_CLASSES_WITH_COUNTS:
        _write_counts(ax, counts, shares)
    step = 1 if len(counts) <= _MOST_NAMED_CLASSES else -(-len(counts) // _THINNED_TICKS)
    ticks = np.arange(0, len(counts), step)
    names = shorten(classes[ticks], LONGEST_CLASS_NAME)
    ax.set_yticks(ticks, names, parse_math=False)
    ax.set_xticks(ticks, names, parse_math=False)
    if len(names) > _MOST_CLASSES_WITH_COUNTS:
        ax.tick_params(labelsize="small")
    if len(names) * max(map(len, names)) > 30:
        ax.tick_params(axis="x", labelrotation=90)
    ax.set_xlabel("Predicted")
    ax.set_ylabel("True")
    ax.grid(False)
    return ax


def precision_recall(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any = 1, ax: Axes | None = None
) -> Axes:
    """Draw precision against recall, beside the precision of guessing.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        True labels.
    y_score : array-like of shape (n_rows,)
        Scores, higher for the positive class. Rows with NaN (never out of bag) are left out.
    pos_label : label, default=1
        The positive class. All others are negative.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    positive, scores = _scored_rows(y_true, y_score, pos_label)
    ax = axes_for(ax)
    area = metrics.average_precision_score(positive, scores)
    digits = decimals_apart([0, area, positive.mean(), 1], 3)
    draw_precision_recall(ax, positive, scores, label=f"Average precision {area:.{digits}f}")
    ax.axhline(positive.mean(), label=f"Guessing {positive.mean():.{digits}f}", **_GUIDE)
    ax.legend(loc="best")
    return _name_positive(ax, pos_label)


def draw_precision_recall(
    ax: Axes, positive: np.ndarray, scores: np.ndarray, weights: Any = None, **style: Any
) -> Any:
    precision, recall, _ = metrics.precision_recall_curve(
        positive, scores, sample_weight=weights, drop_intermediate=True
    )
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="Recall", ylabel="Precision")
    # Steps, because precision between two thresholds is not on the line that joins them.
    return ax.step(recall, precision, where="post", **style)[0]


def roc(y_true: ArrayLike, y_score: ArrayLike, pos_label: Any = 1, ax: Axes | None = None) -> Axes:
    """Draw the true positive rate against the false positive rate, beside those of guessing.

    Parameters
    ----------
    y_true, y_score, pos_label, ax
        As in `precision_recall`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    positive, scores = _scored_rows(y_true, y_score, pos_label)
    if positive.all():
        raise ValueError(
            f"Every row with a y_score is of class {pos_label!r}, so there is no curve. "
            "Pass rows of another class too."
        )
    false_rate, true_rate, _ = metrics.roc_curve(positive, scores)
    ax = axes_for(ax)
    area = metrics.roc_auc_score(positive, scores)
    ax.plot(false_rate, true_rate, label=f"ROC AUC {area:.{decimals_apart([area, 1], 3)}f}")
    ax.plot([0, 1], [0, 1], label="Guessing 0.500", **_GUIDE)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="False positive rate", ylabel="True positive rate")
    ax.legend(loc="lower right")
    return _name_positive(ax, pos_label)


def calibration(
    y_true: ArrayLike, y_score: ArrayLike, pos_label: Any = 1, ax: Axes | None = None
) -> Axes:
    """Draw how often the positive class occurs against the probability that was given to it.

    The rows fall into ten even bins from 0 to the greatest probability. Whiskers are 95% Wilson
    intervals, so a bin of few rows shows its doubt.

    Parameters
    ----------
    y_true, y_score, pos_label, ax
        As in `precision_recall`, but the scores must be probabilities.

    Returns
    -------
    matplotlib.axes.Axes
    """
    positive, scores = _scored_rows(y_true, y_score, pos_label)
    check_probabilities(scores, "y_score")
    ax = axes_for(ax)
    draw_calibration(ax, positive, scores, np.ones(len(scores)))
    return _name_positive(ax, pos_label)


def draw_calibration(
    ax: Axes, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray, least_rows: int = 1
) -> None:
    bins = np.digitize(scores, np.linspace(0, scores.max(), _CALIBRATION_BINS + 1)[1:-1])
    used = np.bincount(bins) >= least_rows
    total = np.bincount(bins, weights)[used]
    predicted, observed, mean_weight = (
        np.bincount(bins, weights * each)[used] / total for each in (scores, positive, weights)
    )
    pull = _Z_95**2 * mean_weight / total  # over Kish's effective number of rows
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    (line,) = ax.plot(predicted, observed, marker="o", label="Observed (95% interval)")
    ax.vlines(predicted, centre - reach, centre + reach, color=line.get_color(), linewidth=1)
    top = max(scores.max(), observed.max(initial=0))
    ax.plot([0, top], [0, top], label="Perfectly calibrated", **_GUIDE)
    ax.set(xlabel="Predicted probability", ylabel="Observed share")
    # Matplotlib's "best" place ignores the whiskers.
    is_high = (centre + reach)[predicted < top / 2].max(initial=0) > 0.8 * top
    ax.legend(loc="lower right" if is_high else "upper left", fontsize="small")


def _scored_rows(y_true: Any, y_score: Any, pos_label: Any) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row with a score is positive, and its score."""
    true, scores, _ = read_scored(y_true, y_score, None, allow_missing=True)
    check_one_score_per_row(true, scores)
    classes, codes = encode_labels(true)
    scored = ~np.isnan(scores)
    positive = codes[scored] == locate_positive(classes, pos_label, may_be_absent=False)
    if not positive.any():
        raise ValueError(
            f"y_score is NaN in every row of class {pos_label!r}, so there is no curve. "
            "For out-of-bag scores, grow more trees."
        )
    return positive, scores[scored]


def _name_positive(ax: Axes, pos_label: Any) -> Axes:
    (name,) = shorten([pos_label], LONGEST_FEATURE_NAME)
    ax.set_title(f"Positive class: {name}", parse_math=False)
    return ax


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    # About 340 points of font size, summed over digits, fit across the matrix.
    size = min(11, 340 / (len(counts) * len(f"{counts.max():.0f}")))
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        text = f"{count:.1g}" if 0 < count < 1 else f"{count:.0f}"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
