"""`f1_score` on a million integer labels, a fifth of them guessed at random."""

from functools import partial

import numpy as np
from sklearn import metrics as sklearn_metrics

from rfcore import metrics

from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, tracker

PROBLEMS = {"2 classes": (2, "binary"), "10 classes, macro": (10, "macro")}
CASES = list(PROBLEMS)
TABLES = {
    "Time": [
        ratio("Faster by", "scikit-learn", "rfcore"),
        amount("rfcore", "ms"),
        amount("scikit-learn", "ms"),
    ]
}


def measure(case: str) -> Row:
    n_classes, average = PROBLEMS[case]
    rng = np.random.default_rng(0)
    truth, guesses = rng.integers(n_classes, size=(2, sized(1_000_000, 1000)))
    predicted = np.where(rng.random(len(truth)) < 0.2, guesses, truth)
    functions = {"rfcore": metrics.f1_score, "scikit-learn": sklearn_metrics.f1_score}
    calls = {name: partial(f, truth, predicted, average=average) for name, f in functions.items()}
    times, scores = in_turns(calls, 1)
    np.testing.assert_allclose(scores["rfcore"], scores["scikit-learn"])
    return times


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
