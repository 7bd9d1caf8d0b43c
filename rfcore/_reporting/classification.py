"""A classifier's scores and errors on one output."""

from typing import Any

import numpy as np

from .. import metrics
from ..plot._classification import draw_calibration, draw_confusions, draw_precision_recall
from ..plot._drawing import LONGEST_CLASS_NAME, add_legend, shorten
from . import blocks
from .blocks import (
    FULL,
    HALF,
    LONGEST_NAME,
    Block,
    Gallery,
    Paragraph,
    Picture,
    Table,
    listing,
    percent,
    percents,
    picture,
    quoted,
)
from .privacy import CROWD
from .subject import Output

GUESS = "the commonest class, with each class's share of the rows as its probability"
OUTPUTS = "probabilities"
SECTIONS = ()

_MOST_CLASSES = 30  # in the matrix, the curves and the table: the commonest
_MOST_SMALL_MATRIX = 6
_MOST_UNFOLDED = 10
_COLORED_CURVES = 5


def headline(output: Output) -> str:
    commonest, lead = output.shares.argmax(), output.lead
    right, guess = percents(output.mean(output.truth == output.predicted), output.shares.max())
    overall = (
        f"is right on {right}. Always guessing {quoted(output.classes[commonest])} is right on "
        f"{guess}."
    )
    if lead is None or not output.shares[lead]:
        return f"On rows that its trees did not see, it {overall}"
    name = quoted(output.classes[lead])
    precision, recall = _point(output, lead)
    found = f"It never predicts {name}."
    if (output.predicted == lead).any():
        found = (
            f"It finds {percent(recall)} of the rows of class {name}, and when it predicts that "
            f"class it is right {percent(precision)} of the time."
        )
    return (
        f"Class {name} has {percent(output.shares[lead])} of the rows. {found} On all rows, each "
        f"judged by trees that did not see it, it {overall}"
    )


def brier_scores(output: Output) -> tuple[float, float]:
    """The forest's, and that of giving every row the classes' shares."""
    n_classes, shares = output.probabilities.shape[1], output.shares
    if n_classes == 1:
        return 0.0, 0.0
    loss = metrics.brier_score_loss(
        output.truth,
        output.probabilities,
        sample_weight=output.weights,
        labels=np.arange(n_classes),
    )
    return loss, float(shares @ (1 - shares)) / (2 if n_classes == 2 else 1)


def skill(output: Output) -> float:
    loss, guessing = brier_scores(output)
    return 1 - loss / guessing


def scores(output: Output) -> list[list[str]]:
    """Rows of: the name, the forest's score, that of guessing, and the meaning."""
    truth, shares, weights = output.truth, output.shares, output.weights
    present = np.flatnonzero(shares)
    recalls = metrics.recall_score(
        truth, output.predicted, labels=present, average="macro", sample_weight=weights
    )
    rows = [
        [
            "Accuracy",
            *percents(output.mean(truth == output.predicted), shares.max()),
            "The share of rows that get the right class.",
        ],
        [
            "Balanced accuracy",
            *percents(recalls, 1 / len(present)),
            "The same, with each class counting equally, however rare.",
        ],
        [
            "Brier score",
            *blocks.scores(*brier_scores(output)),
            "The squared error of the probabilities. Lower is better, and 0 is perfect.",
        ],
    ]
    if len(present) < 2:
        return rows
    if output.positive is None:
        ranked, which, name = present, " The mean over the classes.", "a class"
    else:
        ranked, which = np.array([output.positive]), ""
        name = f"class {quoted(output.classes[output.positive])}"
    problems = [(truth == k, output.probabilities[:, k]) for k in ranked]
    area, precision = (
        float(np.mean([metric(*each, sample_weight=weights) for each in problems]))
        for metric in (metrics.roc_auc_score, metrics.average_precision_score)
    )
    return [
        *rows,
        [
            "ROC AUC",
            *blocks.scores(area, 0.5),
            f"The chance that a row of {name} gets a higher probability for it than another "
            f"row does.{which}",
        ],
        [
            "Average precision",
            *blocks.scores(precision, shares[ranked].mean()),
            f"How often predictions of {name} are right, averaged over thresholds.{which}",
        ],
    ]


def errors(output: Output) -> list[Block]:
    counts = output.shares
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    pictures = [_confusions(output, shown)]
    if np.count_nonzero(counts) > 1:
        pictures += [_precision_recall(output, shown[counts[shown] > 0]), _calibration(output)]
        if output.positive is not None:
            pictures.append(_probabilities(output))
    text = (
        "Recall is the share of a class's rows that the forest finds. Precision is how often it is "
        "right when it predicts that class. F1 is their harmonic mean."
    )
    if len(shown) < len(counts):
        text += f" Of {len(counts):,} classes, the {len(shown)} commonest are shown."
    if len(counts) > 2:
        text += _commonest_mistakes(output)
    return [Paragraph(text), _by_class(output, shown), Gallery(pictures)]


def _commonest_mistakes(output: Output) -> str:
    classes, wrong = output.classes, output.truth != output.predicted
    pairs = output.truth[wrong] * np.int64(len(classes)) + output.predicted[wrong]
    pairs, places = np.unique(pairs, return_inverse=True)
    shares = np.bincount(places, output.weights[wrong]) / len(wrong)
    true, taken = np.divmod(pairs, len(classes))
    mistakes = [
        f"{quoted(classes[true[k]])} for {quoted(classes[taken[k]])} ({percent(shares[k])} of rows)"
        for k in np.argsort(-shares, kind="stable")[:3]
    ]
    return f" Most often it mistakes {listing(mistakes)}." if mistakes else ""


def claims(output: Output) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is of the positive or most probable class, and that class's probability."""
    if output.positive is None:
        return output.truth == output.probabilities.argmax(axis=1), output.probabilities.max(axis=1)
    return output.truth == output.positive, output.probabilities[:, output.positive]


def _point(output: Output, code: int) -> tuple[float, float]:
    """The precision and recall of one class."""
    sides = output.truth == code, output.predicted == code
    return metrics.precision_recall_fscore_support(
        *sides, average="binary", pos_label=True, sample_weight=output.weights, zero_division=np.nan
    )[:2]


def _by_class(output: Output, shown: np.ndarray) -> Table:
    shown = shown[np.argsort(shown != output.lead, kind="stable")]
    figures: Any = metrics.precision_recall_fscore_support(
        output.truth,
        output.predicted,
        labels=shown,
        sample_weight=output.weights,
        zero_division=np.nan,
    )
    names = shorten(output.classes[shown], LONGEST_NAME)
    counts = np.bincount(output.truth, minlength=len(output.classes))
    rows = [
        [
            name,
            f"{counts[k]:,}",
            *map(percent, (output.shares[k], found, right)),
            *blocks.scores(f1),
        ]
        for name, k, right, found, f1 in zip(names, shown, *figures[:3], strict=True)
    ]
    head = ["Class", "Rows", "Share", "Recall", "Precision", "F1"]
    folded = f"The figures of {len(rows)} classes" if len(rows) > _MOST_UNFOLDED else ""
    return Table(head, rows, range(1, 6), folded)


def _confusions(output: Output, shown: np.ndarray) -> Picture:
    labels, truth = output.classes[shown], output.truth
    counts = metrics.confusion_matrix(
        truth, output.predicted, labels=shown, sample_weight=output.weights
    )
    totals = output.shares[shown] * len(truth)
    return picture(
        lambda ax: draw_confusions(ax, counts, labels, totals),
        "The confusion matrix: what the rows of each true class were predicted to be. The "
        "diagonal is right, and all else is an error."
        + " Rows count by their weight."
        * bool(np.ptp(output.weights)),
        (HALF, 3.6) if len(shown) <= _MOST_SMALL_MATRIX else (FULL, 6.5),
    )


def _precision_recall(output: Output, shown: np.ndarray) -> Picture:
    classes, positive = output.classes, output.positive
    problems = {
        k: (output.truth == k, output.probabilities[:, k], output.weights) for k in shown.tolist()
    }

    def area(k: int) -> Any:
        return metrics.average_precision_score(*problems[k][:2], sample_weight=output.weights)

    def draw_one(ax: Any) -> None:
        assert positive is not None
        draw_precision_recall(ax, *problems[positive], label="Every threshold")
        ax.plot(*_point(output, positive)[::-1], "o", label="As the forest decides")
        share = output.shares[positive]
        ax.axhline(share, color="0.3", linestyle="--", linewidth=1, label="Guessing")
        ax.legend(loc="upper right" if share < 0.1 else "lower left", fontsize="small")

    def draw_each(ax: Any) -> None:
        order = sorted(problems, key=area)
        for k in order[_COLORED_CURVES:]:
            draw_precision_recall(ax, *problems[k], color="0.8", linewidth=0.7)
        hardest = order[:_COLORED_CURVES]
        lines = [draw_precision_recall(ax, *problems[k], linewidth=1.2) for k in hardest]
        add_legend(ax, lines, shorten(classes[hardest], LONGEST_CLASS_NAME), loc="lower left")

    if positive is None:
        which = "each class" + ", the hardest in colour" * (len(shown) > _COLORED_CURVES)
    else:
        which = f"class {quoted(classes[positive])}"
    return picture(
        draw_each if positive is None else draw_one,
        f"Precision against recall for {which}. A lower threshold finds more rows and raises more "
        "false alarms. The top right corner is perfect.",
        (HALF, 3.6),
    )


def _calibration(output: Output) -> Picture:
    which = "each row's most probable class"
    if output.positive is not None:
        which = f"class {quoted(output.classes[output.positive])}"

    return picture(
        lambda ax: draw_calibration(ax, *claims(output), output.weights, CROWD),
        f"Calibration for {which}. On the dashed line, a probability of 0.3 comes true 30% of the "
        "time. Above it the probabilities are too low, and below it too high.",
        (HALF, 3.6),
    )


def _probabilities(output: Output) -> Picture:
    assert output.positive is not None
    classes, given = output.classes, output.probabilities[:, output.positive]

    def draw(ax: Any) -> None:
        steps = []
        for code in range(2):
            own = output.truth == code
            counts, edges = np.histogram(given[own], 20, (0, 1), weights=output.weights[own])
            steps.append(ax.stairs(counts / counts.sum(), edges, fill=True, alpha=0.55))
        add_legend(ax, steps, shorten(classes, LONGEST_CLASS_NAME), title="True class")
        ax.set(xlabel="Predicted probability", ylabel="Share of the class's rows")

    return picture(
        draw,
        f"The probability of {quoted(classes[output.positive])} that the rows of each class get. "
        "The less the two overlap, the better the forest tells them apart.",
        (HALF, 3.6),
    )
