"""Extra trees on the race's workloads, beside scikit-learn's: fully grown, without a bootstrap,
and with the race's `max_features` and tree counts. rfcore is also timed on the tables' float64
values, against the same fit of scikit-learn, which works in float32.
"""

from functools import partial

from sklearn import ensemble

import rfcore

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio, score
from .harness.contestants import PAIR, THREADS
from .harness.scale import sized
from .harness.speed import against_peers
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(data.RACE_TREES)
TABLES = {
    "How many times faster rfcore is, and test accuracy or R²": [
        against_peers("fit")[0],
        ratio("From float64", "scikit-learn fit", "float64 fit"),
        *(amount(f"{name} fit", "s") for name in PAIR),
        *(score(f"{name} score") for name in PAIR),
    ]
}


def measure(case: str) -> Row:
    work, trees = data.load(case), sized(data.RACE_TREES[case], 5)
    kind = "ExtraTreesClassifier" if work.classifies else "ExtraTreesRegressor"
    options = {"max_features": work.max_features, "n_jobs": THREADS, "random_state": 0}
    fits = {
        name: partial(getattr(library, kind)(trees, **options).fit, work.X, work.y)
        for name, library in zip(PAIR, (rfcore, ensemble), strict=True)
    }
    doubles = data.as_codes(data.read(case)[0], float)[: len(work.y)]
    fits["float64"] = partial(getattr(rfcore, kind)(trees, **options).fit, doubles, work.y)
    times, forests = in_turns(fits, seconds=12)
    scores = {name: forests[name].score(work.X_test, work.y_test) for name in PAIR}
    return named("fit", times) | named("score", scores)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
