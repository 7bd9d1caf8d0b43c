"""Quantiles against quantile-forest, and the coverage of 90% intervals and sets."""

import warnings
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import rfcore

from ..benchmarks.workloads import Workload, as_codes, available, read, reshuffled, split
from .common import Part, Row, command_line, figure, matching, named, ratio, run
from .contestants import cost, new_process

NUMBERS = ["california", "diamonds", "ames", "flights", "insteval", "friedman"]
CLASSES = ["adult", "covertype", "letter", "magic", "satimage", "shuttle", "hiva", "dense", "glass"]
CLASSES += ["breast_cancer", "diabetes", "sonar", "ionosphere", "vehicle", "votes"]
PEER = "quantile-forest"
QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def unfitted(library: str, work: Workload) -> Any:
    """Both libraries keep all rows."""
    if library == "rfcore":
        return work.forest(rfcore, 100, keep_rows=True)
    module = import_module("quantile_forest")
    return work.forest(module, 100, "RandomForestQuantile", max_samples_leaf=None)


def pinball_loss(forest: Any, work: Workload) -> float:
    forest.fit(work.X, work.y)
    predict = getattr(forest, "predict_quantiles", partial(forest.predict, weighted_leaves=True))
    errors = work.y_test[:, None] - predict(work.X_test, QUANTILES.tolist())
    return np.mean(errors * (QUANTILES - (errors < 0)))


def quantiles(libraries: list[str], table: str) -> Row:
    frame, y = read(table)
    X, row = as_codes(frame), {}
    work = split(X, y).capped(5000, 1250)
    for library in libraries:
        with new_process() as process:
            job = partial(pinball_loss, unfitted(library, work), work)
            figures = process.submit(cost, job).result()
        losses = [pinball_loss(unfitted(library, w), w) for w in reshuffled(X, y, 3, 1500)]
        row |= named(library, figures | {"pinball": np.mean(losses)})
    return row


def intervals(table: str) -> Row:
    """The band is the interval of one width that holds 90% of the out-of-bag residuals."""
    splits = []
    for seed, (X, y, X_test, y_test) in enumerate(reshuffled(*read(table), 4, 5000)):
        forest = rfcore.RandomForestRegressor(keep_rows=True, n_jobs=2, random_state=seed).fit(X, y)
        (lower, upper), predicted = forest.predict_interval(X_test).T, forest.predict(X_test)
        band = np.quantile(np.abs(y - forest.oob_prediction_), 0.9)
        hits = (lower <= y_test) & (y_test <= upper), np.abs(y_test - predicted) <= band
        quarters = np.array_split(predicted.argsort(), 4)
        covered = [hit[rows].mean() for hit in hits for rows in quarters]
        splits.append([*covered, np.mean(upper - lower), 2 * band])
    ours, bands, (width, band_width) = np.split(np.mean(splits, axis=0), [4, 8])
    row = {"Coverage": ours.mean(), "Worst quarter": ours.min(), "The band's": bands.min()}
    return row | {"width": width, "band width": band_width}


def sets(table: str) -> Row:
    frame, y = read(table)
    (covered, tested), sizes = np.zeros((2, y.max() + 1)), []
    for seed, work in enumerate(reshuffled(frame, y, 30 if len(y) < 1000 else 4, 5000)):
        forest = rfcore.RandomForestClassifier(keep_rows=True, n_jobs=2, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=rfcore.DataWarning):  # rare classes
            chosen = forest.fit(work.X, work.y).predict_set(work.X_test)
        truth = work.y_test[:, None] == forest.classes_
        covered[forest.classes_] += (chosen & truth).sum(axis=0)
        tested[forest.classes_] += truth.sum(axis=0)
        sizes.append(chosen.sum(axis=1).mean())
    least = np.min(covered[tested > 0] / tested[tested > 0])
    return {"Coverage": covered.sum() / tested.sum(), "Worst class": least, "Size": np.mean(sizes)}


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    libraries = ["rfcore", *matching(options.peers, [PEER])]
    share = partial(figure, form="{:.1%}", worst=min)
    leads = [
        ratio("Times as fast", f"{PEER} fit", "rfcore fit"),
        ratio("Times less memory", f"{PEER} peak", "rfcore peak"),
        ratio("Pinball loss, as a share", "rfcore pinball", f"{PEER} pinball", max),
        figure("rfcore pinball")._replace(mean=None),
    ]
    of_intervals = [share("Coverage"), share("Worst quarter"), share("The band's")]
    of_intervals.append(ratio("Width over the band's", "width", "band width", max))
    of_sets = [share("Coverage"), share("Worst class"), figure("Size", "{:.2f}", max)]
    parts = {
        "quantiles": Part(available(NUMBERS), partial(quantiles, libraries), leads),
        "intervals": Part(available(NUMBERS), intervals, of_intervals),
        "sets": Part(available(CLASSES), sets, of_sets),
    }
    run(parts, options)
