"""How often 90% sets hold the true class, on raw tables with 100 trees.

Each split fits on 70% of the rows, at most 5,000, and tests on up to 10,000 others. Coverage is
pooled over 4 splits, or 30 of a table under 1,000 rows. The shortfall is that of the class which
lies most standard errors below 90%; among 26 classes, chance alone makes it about 2. A class on
which the trees mostly agree is covered more often, since tied rows are all in or all out.
"""

import warnings

import numpy as np

from rfcore import DataWarning, RandomForestClassifier

from .harness import data
from .harness.columns import Column, Row, score
from .harness.contestants import THREADS
from .harness.tracking import Cache, measure_all, tracker

LARGER = ["adult", "covertype", "letter", "magic", "satimage", "shuttle", "hiva", "dense"]
CASES = data.available([*LARGER, *data.BREIMAN])
SHORTFALL = "Largest shortfall, in standard errors"
TABLES = {
    "90% sets": [
        score("Coverage", "{:.1%}"),
        score("Least covered class", "{:.1%}"),
        Column(SHORTFALL, [SHORTFALL], float, "{:.1f}".format, np.mean, max),
        score("Classes in a set", "{:.2f}"),
    ]
}


def measure(case: str) -> Row:
    frame, y = data.read(case)
    works = data.shuffled_splits(frame, y, 30 if len(y) < 1000 else 4, 5000)
    covered, tested, fitted = np.zeros((3, y.max() + 1))
    sizes = []
    for seed, work in enumerate(works):
        forest = RandomForestClassifier(keep_rows=True, n_jobs=THREADS, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # of rare classes
            sets = forest.fit(work.X, work.y).predict_set(work.X_test)
        truth = work.y_test[:, None] == forest.classes_
        covered[forest.classes_] += (sets & truth).sum(axis=0)
        tested[forest.classes_] += truth.sum(axis=0)
        fitted += np.bincount(work.y, minlength=len(fitted))
        sizes.append(sets.sum(axis=1).mean())
    seen = tested > 0
    coverage = covered[seen] / tested[seen]
    # Both the rows that set a class's bar and the rows that test it are samples.
    error = np.sqrt(0.9 * 0.1 * (1 / fitted[seen] + 1 / tested[seen]))
    return {
        "Coverage": covered.sum() / tested.sum(),
        "Least covered class": coverage.min(),
        SHORTFALL: max(0, np.max((0.9 - coverage) / error)),
        "Classes in a set": np.mean(sizes),
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
