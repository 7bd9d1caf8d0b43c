"""The test Brier score with `calibration="oob"`, as a share of that without.

Raw tables and 100 trees. Each split fits on 70% of the rows, at most 8,000, and tests on up to
10,000 others. The scores are summed over 30 splits of a table under 1,000 rows, and 4 of the rest.
Balanced sampling fits without any class that has one row, which it could never leave out of bag.
"""

from typing import Any

import numpy as np

from rfcore import RandomForestClassifier

from .harness import data
from .harness.columns import Row, ratio, score
from .harness.contestants import THREADS
from .harness.tracking import Cache, measure_all, tracker

LARGER = ["adult", "covertype", "letter", "magic", "satimage", "shuttle", "hiva", "dense"]
CASES = data.available([*LARGER, *data.BREIMAN])
SETUPS = {"plain": {}, "balanced": {"class_sampling": "balanced"}}
TABLES = {
    "Lower is better": [
        score("plain Brier"),
        ratio("Calibrated", "plain calibrated", "plain Brier", max),
        ratio("The same with balanced sampling", "balanced calibrated", "balanced Brier", max),
    ]
}


def brier(forest: RandomForestClassifier, work: data.Workload) -> float:
    """Summed over the classes, of which the fit may have missed a rare one."""
    truth = work.y_test[:, None] == forest.classes_
    errors = np.square(forest.predict_proba(work.X_test) - truth).sum(axis=1)
    return float(np.mean(errors + ~truth.any(axis=1)))


def training_rows(work: data.Workload, setup: str) -> tuple[Any, np.ndarray]:
    _, classes, counts = np.unique(work.y, return_inverse=True, return_counts=True)
    kept = counts[classes] > (setup == "balanced")
    return work.X[kept], work.y[kept]


def measure(case: str) -> Row:
    frame, y = data.read(case)
    works = data.shuffled_splits(frame, y, 30 if len(y) < 1000 else 4, 8000)
    row: Row = {}
    for setup, options in SETUPS.items():
        for name, calibration in (("Brier", None), ("calibrated", "oob")):
            forest = RandomForestClassifier(calibration=calibration, n_jobs=THREADS, **options)
            scores = [
                brier(forest.set_params(random_state=seed).fit(*training_rows(work, setup)), work)
                for seed, work in enumerate(works)
            ]
            row[f"{setup} {name}"] = float(np.mean(scores))
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
