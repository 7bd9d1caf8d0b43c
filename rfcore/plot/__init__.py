"""Plots of a forest's importances, tuning and errors. They need the ``plot`` extra.

Names and labels are drawn with ``parse_math=False``, so that a ``$`` in them stays a ``$``.
"""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import metrics
from .._input.labels import encode_labels
from ..metrics._confusion import read_single_label, tabulate
from ..metrics._curves import check_one_score_per_row, read_scored
from ..metrics._targets import locate_positive

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

__all__ = [
    "confusion_matrix",
    "importances",
    "max_features_search",
    "oob_curve",
    "precision_recall",
]

# What stays legible in a figure of Matplotlib's default size, judged from the pictures.
_LONGEST_FEATURE_NAME = 36
_LONGEST_CLASS_NAME = 20
_MOST_CLASSES_WITH_COUNTS = 12
_MOST_CLASS_TICKS = 25
_INCHES_PER_BAR = 0.22


def importances(forest_or_result: Any, ax: Axes | None = None, *, top: int | None = 20) -> Axes:
    """Draw feature importances as bars, the largest first.

    Parameters
    ----------
    forest_or_result : fitted forest, or a result from `rfcore.importance`
        Out-of-bag importances get error bars of one standard deviation over trees.
        Shapley values are drawn as their mean absolute value over rows and classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure, as tall as the bars need.
    top : int or None, default=20
        How many features to show. None shows all.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if top is not None and (not isinstance(top, numbers.Integral) or top < 1):
        raise ValueError(f"top must be a whole number, 1 or more, or None, but got {top!r}.")
    names, values, spread, measure = _read_importances(forest_or_result)
    shown = np.argsort(-values, kind="stable")[:top]
    positions = np.arange(len(shown))
    ax = _axes(ax, height=1.3 + _INCHES_PER_BAR * len(shown))
    ax.barh(positions, values[shown], xerr=None if spread is None else spread[shown], ecolor="0.3")
    ax.axvline(0, color="0.3", linewidth=0.8)
    labels = _shorten((names[index] for index in shown), _LONGEST_FEATURE_NAME)
    ax.set_yticks(positions, labels, parse_math=False)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4)  # small importances have long labels
    ax.set_xlabel(measure)
    if len(shown) < len(values):
        ax.set_title(f"Top {len(shown)} of {len(values):,} features")
    return ax


def oob_curve(forest: Any, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag error against the number of trees.

    Parameters
    ----------
    forest : fitted forest
        One with out-of-bag figures, such as from ``oob_score=True``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    errors = np.asarray(forest.oob_error_curve_)
    ax = _axes(ax)
    ax.plot(np.arange(1, len(errors) + 1), errors, marker="o", markevery=[-1])
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set_xlabel("Trees")
    measure = "share misclassified" if hasattr(forest, "classes_") else "mean squared error"
    ax.set_ylabel(f"OOB error ({measure})")
    return ax


def max_features_search(forest: Any, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag score of each column count tried, and mark the chosen one.

    Parameters
    ----------
    forest : fitted forest
        One fitted with ``max_features="oob"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    score_of, chosen = forest.max_features_search_, forest.max_features_
    counts = sorted(score_of)
    ax = _axes(ax)
    ax.plot(counts, [score_of[count] for count in counts], marker="o")
    ax.axvline(chosen, color="0.3", linestyle="--", label=f"Chosen: {chosen}")
    ax.set_xscale("log")
    ticks = _spaced_ticks(counts)
    ax.set_xticks(ticks, [str(count) for count in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlabel("Columns tried at each split (max_features)")
    ax.set_ylabel("OOB score")
    ax.legend()
    return ax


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
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = _axes(ax, height=5.6)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Share of true class")
    if len(counts) <= _MOST_CLASSES_WITH_COUNTS:
        _write_counts(ax, counts, shares)
    ticks = np.arange(0, len(counts), -(-len(counts) // _MOST_CLASS_TICKS))
    names = _shorten(targets.classes[ticks], _LONGEST_CLASS_NAME)
    ax.set_yticks(ticks, names, parse_math=False)
    ax.set_xticks(ticks, names, parse_math=False)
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
    precision, recall, _ = metrics.precision_recall_curve(
        positive, scores[scored], drop_intermediate=True
    )
    area = metrics.average_precision_score(positive, scores[scored])
    ax = _axes(ax)
    # Steps, because precision between two thresholds is not on the line that joins them.
    ax.step(recall, precision, where="post", label=f"Average precision {area:.3f}")
    guessing = positive.mean()
    ax.axhline(guessing, color="0.3", linestyle="--", label=f"Guessing {guessing:.3f}")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
    (name,) = _shorten([pos_label], _LONGEST_FEATURE_NAME)
    ax.set_title(f"Positive class: {name}", parse_math=False)
    ax.legend(loc="best")
    return ax


def _axes(ax: Axes | None, height: float | None = None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('rfcore.plot needs Matplotlib: pip install "rfcore[plot]"') from error
    width, default_height = pyplot.rcParams["figure.figsize"]
    return pyplot.subplots(figsize=(width, height or default_height), layout="constrained")[1]


def _read_importances(source: Any) -> tuple[Any, np.ndarray, np.ndarray | None, str]:
    """Return the features' names, values and spread, and what the values measure."""
    if hasattr(source, "importances_mean"):
        mean, spread = np.asarray(source.importances_mean), np.asarray(source.importances_std)
        names, measure = source.feature_names, "OOB importance (± SD over trees)"
    elif hasattr(source, "base_values"):
        sizes = np.abs(source.values)
        mean, spread = sizes.mean(axis=(0, *range(2, sizes.ndim))), None
        names, measure = source.feature_names, "Mean absolute Shapley value"
    elif hasattr(source, "fit") or hasattr(source, "feature_importances_"):
        # Read directly, so that an unfitted forest raises its own error.
        mean, spread = np.asarray(source.feature_importances_), None
        names, measure = getattr(source, "feature_names_in_", None), "Impurity importance"
    else:
        raise TypeError(
            "forest_or_result must be a fitted forest or a result from rfcore.importance, "
            f"but got a {type(source).__name__}."
        )
    names = [f"x{index}" for index in range(len(mean))] if names is None else list(names)
    return names, mean, spread, measure


def _shorten(names: Iterable[Any], limit: int) -> list[str]:
    """Put each name on one line, and cut long ones in the middle: they often differ at an end."""
    lines = [" ".join(str(name).split()) for name in names]
    kept = (limit - 1) // 2
    return [line if len(line) <= limit else f"{line[:kept]}…{line[-kept:]}" for line in lines]


def _spaced_ticks(counts: list[int]) -> list[int]:
    """Thin rising counts so that their labels do not touch on a logarithmic axis."""
    least_ratio = (counts[-1] / counts[0]) ** (1 / 10)
    ticks = counts[:1]
    for count in counts[1:]:
        if count >= ticks[-1] * least_ratio:
            ticks.append(count)
    return ticks


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    # About 340 points of font size, summed over digits, fit across the matrix.
    size = min(11, 340 / (len(counts) * len(str(counts.max()))))
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, str(count), ha="center", va="center", color=color, fontsize=size)
