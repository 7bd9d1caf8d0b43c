"""A regressor's scores, residuals and intervals."""

from functools import partial
from typing import Any

import numpy as np

from .. import metrics
from .._model.margins import Intervals
from .._uncertainty.margins import out_of_bag_intervals, predict_interval
from . import blocks
from .blocks import (
    HALF,
    Block,
    Gallery,
    Paragraph,
    Table,
    UnavailableError,
    amounts,
    percent,
    picture,
)
from .privacy import CROWD, quantiles
from .subject import Output, Subject

GUESS = "the mean"
OUTPUTS = "predictions"

_MOST_BANDS, _BAND_ROWS = 20, 3 * CROWD
_COVERAGE = 0.9
_LEAST_INTERVAL_ROWS = 40
_QUARTERS = ("Lowest quarter", "Second quarter", "Third quarter", "Highest quarter")
_GUIDE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 1}


def headline(output: Output) -> str:
    error, guess = _beside_guess(metrics.mean_absolute_error, output)
    (mean,) = amounts(output.mean(output.truth), spread=10 * guess)
    texts = amounts(error, guess)
    return (
        f"On rows that its trees did not see, it is off by {texts[0]} on average. Always "
        f"guessing the mean, {mean}, is off by {texts[1]}."
    )


def skill(output: Output) -> Any:
    return metrics.r2_score(output.truth, output.predicted, sample_weight=output.weights)


def scores(output: Output) -> list[list[str]]:
    """Rows of: the name, the forest's score, that of guessing, and the meaning."""
    return [
        [
            "R²",
            *blocks.scores(skill(output), 0),
            "The share of the target's variance that the predictions account for. 1 is perfect.",
        ],
        [
            "Mean absolute error",
            *amounts(*_beside_guess(metrics.mean_absolute_error, output)),
            "How far off a prediction is on average, in the target's unit.",
        ],
        [
            "Root mean squared error",
            *amounts(*_beside_guess(metrics.root_mean_squared_error, output)),
            "The same, with large errors counting for more.",
        ],
    ]


def _beside_guess(metric: Any, output: Output) -> list[float]:
    guess = np.full(len(output.truth), output.mean(output.truth))
    return [
        metric(output.truth, each, sample_weight=output.weights)
        for each in (output.predicted, guess)
    ]


def errors(output: Output) -> list[Block]:
    residuals, weights = output.truth - output.predicted, output.weights
    if len(residuals) < _BAND_ROWS:
        raise UnavailableError(f"With fewer than {_BAND_ROWS} rows, it would show single ones.")
    order = output.predicted.argsort(kind="stable")
    bands = np.array_split(order, min(_MOST_BANDS, len(order) // _BAND_ROWS))
    middles = [quantiles(output.predicted[each], weights[each], [0.5])[0] for each in bands]

    def draw(values: np.ndarray, label: str, guide: Any, ax: Any) -> None:
        shares = [0.1, 0.25, 0.5, 0.75, 0.9]
        found = np.array([quantiles(values[each], weights[each], shares) for each in bands]).T
        ax.vlines(middles, found[0], found[4], linewidth=1)
        ax.vlines(middles, found[1], found[3], linewidth=4, alpha=0.5)
        ax.plot(middles, found[2], "o", markersize=4)
        ax.plot(middles, guide, **_GUIDE)
        ax.set(xlabel="Predicted", ylabel=label)
        ax.locator_params(axis="x", nbins=4)

    half, most = amounts(*quantiles(np.abs(residuals), weights, [0.5, 0.9]))
    text = (
        f"Half of the predictions are within {half} of the truth, and nine in ten within {most}. "
        "The pictures gather rows with similar predictions. A dot is their median, a thick line "
        "holds half of them, and a thin one eight in ten."
    )
    pictures = [
        picture(
            partial(draw, output.truth, "True", middles),
            "The true value against the prediction. On the dashed line they agree.",
            (HALF, 3.6),
        ),
        picture(
            partial(draw, residuals, "Residual (true − predicted)", np.zeros(len(bands))),
            "The residuals. A slope or a bend is an error that follows a pattern. A funnel means "
            "that some predictions are less sure than others.",
            (HALF, 3.6),
        ),
    ]
    return [Paragraph(text), Gallery(pictures)]


def intervals(subject: Subject) -> list[Block]:
    model, means, output = subject.model, subject.out_of_bag().means, subject.outputs[0]
    if means.shape[1] > 1:
        raise UnavailableError("Intervals need a forest with one output.")
    if not isinstance(margins := model.margins, Intervals):
        raise UnavailableError("The forest keeps nothing for intervals. Fit with keep_rows=True.")
    if subject.is_held_out:
        bounds = predict_interval(model, subject.rows.matrix, _COVERAGE, subject.forest.n_jobs)
        source = "The table shows how often it does on the held-out rows, and"
    else:
        bounds = out_of_bag_intervals(margins, means[:, 0], _COVERAGE)
        source = "The ranges were sized on these rows, so the overall share is met by design. "
        if margins.later:
            source += (
                "It says nothing of later rows, whose ranges come from the forward check and widen "
                "with the distance. To check those, make a report on held-out later rows. "
            )
        source += "The quarters show"
    bounds = bounds[subject.scored]
    rows = np.flatnonzero(~np.isnan(bounds[:, 0]))
    if len(rows) < _LEAST_INTERVAL_ROWS:
        raise UnavailableError(f"It takes {_LEAST_INTERVAL_ROWS} scored rows to check them.")
    rows = rows[np.argsort(output.predicted[rows], kind="stable")]
    passed = output.weights[rows].cumsum() - output.weights[rows] / 2
    ends = passed.searchsorted(output.weights[rows].sum() * np.array([0.25, 0.5, 0.75]))
    ends = ends.clip(CROWD * np.arange(1, 4), len(rows) - CROWD * np.arange(3, 0, -1))
    ends = np.maximum.accumulate(ends - CROWD * np.arange(3)) + CROWD * np.arange(3)
    figures = []
    for part in (rows, *np.split(rows, ends)):
        (low, high), truth = bounds[part].T, output.truth[part]
        by_row = output.predicted[part], (low <= truth) & (truth <= high), high - low
        figures.append([np.average(each, weights=output.weights[part]) for each in by_row])
    middles, covered, widths = np.transpose(figures)
    cells = amounts(*middles), map(percent, covered), (amounts(each)[0] for each in widths)
    table = list(map(list, zip(("All", *_QUARTERS), *cells, strict=True)))
    text = (
        f"The forest can give each prediction a range that should hold the true value "
        f"{_COVERAGE:.0%} of the time. {source} whether it also holds for low and high predictions."
    )
    return [
        Paragraph(text),
        Table(["Rows", "Mean prediction", "Covered", "Mean width"], table, (1, 2, 3)),
    ]


SECTIONS = (("intervals", "Prediction intervals", intervals),)
