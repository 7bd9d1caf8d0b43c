"""Forests of 100 trees with `keep_rows=True`.

quantile-forest keeps all rows (`max_samples_leaf=None`, `weighted_leaves=True`), and both get the
race's matrix and settings. Each fits on at most 5,000 rows in a process of its own, and predicts
the 5%, 25%, 50%, 75% and 95% quantiles of 1,250 others. rfcore's fit includes its out-of-bag
figures and the calibration of intervals. The pinball loss is a mean over those quantiles and over
3 splits that fit on 1,500 rows.

Intervals are fitted on the raw tables with default settings. Each of 4 splits fits on 70% of the
rows, at most 5,000, and tests on up to 10,000 others. The band is the interval of one width that
holds 90% of the OOB residuals.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcore import RandomForestRegressor

from .harness import data
from .harness.columns import Column, Row, amount, ratio
from .harness.contestants import THREADS, forest
from .harness.isolation import fit_alone
from .harness.tracking import Cache, measure_all, tracker

REGRESSION = ["california", "diamonds", "ames", "flights", "insteval", "friedman"]
CASES = data.available(REGRESSION)
PEER = "quantile-forest"
QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def share(figure: str, worst: Any = min) -> Column:
    return Column(figure, [figure], float, "{:.1%}".format, np.mean, worst)


TABLES = {
    f"Fit plus quantiles, against {PEER}": [
        ratio("Times as fast", f"{PEER} time", "rfcore time"),
        ratio("Times less memory", f"{PEER} peak", "rfcore peak"),
        ratio("Pinball loss, as a share", "rfcore pinball", f"{PEER} pinball", max),
        amount("rfcore time", "s"),
        amount("rfcore peak", "MB"),
    ],
    "90% intervals": [
        share("Coverage"),
        share("In the worst quarter of the predictions"),
        share("The band's worst quarter"),
        ratio("Mean width, as a share of the band's", "width", "band width", max),
    ],
}


@dataclass
class Quantiles:
    """A library's whole job, as the one `fit` that `fit_alone` measures."""

    forest: Any
    X_test: np.ndarray
    options: dict[str, Any]

    def fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        fitted = self.forest.fit(X, y)
        predict = getattr(fitted, "predict_quantiles", fitted.predict)
        return predict(self.X_test, QUANTILES, **self.options)


def jobs(work: data.Workload) -> dict[str, Quantiles]:
    from quantile_forest import RandomForestQuantileRegressor

    ours = forest("rfcore", work, 100, keep_rows=True)
    shared = {name: getattr(ours, name) for name in ("max_features", "n_jobs", "random_state")}
    theirs = RandomForestQuantileRegressor(ours.n_estimators, max_samples_leaf=None, **shared)
    return {
        "rfcore": Quantiles(ours, work.X_test, {}),
        PEER: Quantiles(theirs, work.X_test, {"weighted_leaves": True}),
    }


def race(X: np.ndarray, y: np.ndarray) -> Row:
    row, work = {}, data.split(X, y).capped(5000, 1250)
    for name, job in jobs(work).items():
        row[f"{name} time"], row[f"{name} peak"] = fit_alone(job, work)
        row[f"{name} pinball"] = 0
    splits = data.shuffled_splits(X, y, 3, 1500)
    for work in splits:
        for name, job in jobs(work).items():
            errors = work.y_test[:, None] - job.fit(work.X, work.y)
            row[f"{name} pinball"] += np.mean(errors * (QUANTILES - 1.0 * (errors < 0))) / len(
                splits
            )
    return row


def intervals(works: list[data.Workload]) -> Row:
    quarters, band_quarters, widths, band_widths = [], [], [], []
    for seed, work in enumerate(works):
        fitted = RandomForestRegressor(keep_rows=True, n_jobs=THREADS, random_state=seed)
        lower, upper = fitted.fit(work.X, work.y).predict_interval(work.X_test).T
        predicted, y = fitted.predict(work.X_test), work.y_test
        band = np.quantile(np.abs(work.y - fitted.oob_prediction_), 0.9)
        parts = np.array_split(predicted.argsort(), 4)
        quarters.append([np.mean(((lower <= y) & (y <= upper))[rows]) for rows in parts])
        band_quarters.append([np.mean(np.abs(y - predicted)[rows] <= band) for rows in parts])
        widths.append(np.mean(upper - lower))
        band_widths.append(2 * band)
    return {
        "Coverage": np.mean(quarters),
        "In the worst quarter of the predictions": np.mean(quarters, axis=0).min(),
        "The band's worst quarter": np.mean(band_quarters, axis=0).min(),
        "width": np.mean(widths),
        "band width": np.mean(band_widths),
    }


def measure(case: str) -> Row:
    frame, y = data.read(case)
    return race(data.as_codes(frame), y) | intervals(data.shuffled_splits(frame, y, 4, 5000))


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
