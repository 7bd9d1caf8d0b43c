"""A regressor's scores, residuals and intervals."""

from typing import Any

import numpy as np

from .. import metrics
from .._model.blend import Blend
from .._model.margins import Intervals
from .._uncertainty.margins import out_of_bag_intervals
from .blocks import (
    HALF,
    Block,
    Gallery,
    Paragraph,
    Table,
    UnavailableError,
    amount,
    percent,
    picture,
    score,
)
from .subject import Output, Subject, sample_of

_MOST_DOTS = 5000
_COVERAGE = 0.9
_LEAST_INTERVAL_ROWS = 40
_QUARTERS = ("Lowest quarter", "Second quarter", "Third quarter", "Highest quarter")
_GUIDE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 1}


def headline(output: Output) -> str:
    error, guess = (metrics.mean_absolute_error(*each) for each in _with_guess(output))
    return (
        f"On rows that its trees did not see, it is off by {amount(error)} on average. Always "
        f"guessing the mean, {amount(output.truth.mean())}, is off by {amount(guess)}."
    )


def scores(output: Output) -> list[list[str]]:
    """Rows of: the name, the forest's score, that of guessing, and the meaning."""
    pairs = _with_guess(output)
    return [
        [
            "R²",
            *map(score, (metrics.r2_score(*pairs[0]), 0)),
            "The share of the target's variance that the predictions account for. 1 is perfect.",
        ],
        [
            "Mean absolute error",
            *(amount(metrics.mean_absolute_error(*each)) for each in pairs),
            "How far off a prediction is on average, in the target's unit.",
        ],
        [
            "Root mean squared error",
            *(amount(metrics.root_mean_squared_error(*each)) for each in pairs),
            "The same, with large errors counting for more.",
        ],
    ]


def _with_guess(output: Output) -> list[tuple[np.ndarray, np.ndarray]]:
    guess = np.full(len(output.truth), output.truth.mean())
    return [(output.truth, output.predicted), (output.truth, guess)]


def errors(output: Output) -> list[Block]:
    residuals = output.truth - output.predicted
    rows = sample_of(len(residuals), _MOST_DOTS)
    predicted = output.predicted[rows]
    dots = {"s": 9, "linewidths": 0, "alpha": np.clip(20 / len(rows) ** 0.5, 0.2, 0.8)}

    def draw_truth(ax: Any) -> None:
        ax.scatter(predicted, output.truth[rows], rasterized=True, **dots)
        ends = predicted.min(), predicted.max()
        ax.plot(ends, ends, **_GUIDE)
        ax.set(xlabel="Predicted", ylabel="True")
        ax.locator_params(axis="x", nbins=4)

    def draw_residuals(ax: Any) -> None:
        ax.scatter(predicted, residuals[rows], rasterized=True, **dots)
        ax.axhline(0, **_GUIDE)
        ax.set(xlabel="Predicted", ylabel="Residual (true − predicted)")
        ax.locator_params(axis="x", nbins=4)

    half, most = map(amount, np.quantile(np.abs(residuals), [0.5, 0.9]))
    text = f"Half of the predictions are within {half} of the truth, and nine in ten within {most}."
    if len(rows) < len(residuals):
        text += f" The pictures show a random {len(rows):,} of the rows."
    captions = {
        draw_truth: "The true value against the prediction. On the dashed line they agree.",
        draw_residuals: "The residuals. A slope or a bend is an error that follows a pattern. A "
        "funnel means that some predictions are less sure than others.",
    }
    pictures = [picture(draw, caption, (HALF, 3.6)) for draw, caption in captions.items()]
    return [Paragraph(text), Gallery(pictures)]


def intervals(subject: Subject) -> list[Block]:
    model, means, output = subject.model, subject.out_of_bag().means, subject.outputs[0]
    if means.shape[1] > 1:
        raise UnavailableError("Intervals need a forest with one output.")
    margins = model.margins if isinstance(model, Blend) else model.kept and model.kept.margins
    if not isinstance(margins, Intervals):
        raise UnavailableError("The forest keeps nothing for intervals. Fit with keep_rows=True.")
    bounds = out_of_bag_intervals(margins, means[:, 0], _COVERAGE)[subject.scored]
    rows = np.flatnonzero(~np.isnan(bounds[:, 0]))
    if len(rows) < _LEAST_INTERVAL_ROWS:
        raise UnavailableError(f"It takes {_LEAST_INTERVAL_ROWS} out-of-bag rows to check them.")
    rows = rows[np.argsort(output.predicted[rows], kind="stable")]
    table = []
    for name, part in zip(("All", *_QUARTERS), (rows, *np.array_split(rows, 4)), strict=True):
        (low, high), truth = bounds[part].T, output.truth[part]
        span = " to ".join(map(amount, output.predicted[part[[0, -1]]]))
        covered = np.mean((low <= truth) & (truth <= high))
        table.append([name, span, percent(covered), amount(np.mean(high - low))])
    text = (
        f"The forest can give each prediction a range that should hold the true value "
        f"{_COVERAGE:.0%} of the time. The ranges were sized on these rows, so the overall share "
        "is met by design. The quarters show whether it also holds for low and high predictions."
    )
    return [
        Paragraph(text),
        Table(["Rows", "Predictions", "Covered", "Mean width"], table, (1, 2, 3)),
    ]
