"""The protocol of Breiman, "Random Forests" (2001), Table 2: hold out a random 10%, grow 100 trees
with 1 and with `int(log2(columns) + 1)` candidates, and keep the forest with the lower out-of-bag
error. Both libraries get the same 100 splits. The published figures are from second-hand
transcriptions of the column "Selection".
"""

import math

import numpy as np

from .harness import data
from .harness.columns import Row, score
from .harness.contestants import PAIR, fit
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, tracker

PUBLISHED = dict(zip(data.BREIMAN, [20.6, 2.9, 24.2, 15.9, 7.1, 25.8, 4.1], strict=True))
CASES = data.available(data.BREIMAN)
TABLES = {"Test error in %": [score(name, "{:.2f}") for name in [*PAIR, "published"]]}


def errors_on_split(X: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
    test, train = np.split(np.random.default_rng(seed).permutation(len(y)), [round(len(y) / 10)])
    work = data.Workload(X[train], y[train], X[test], y[test])
    settings = {"oob_score": True, "n_jobs": 1, "random_state": seed}
    counts, errors = (1, int(math.log2(X.shape[1]) + 1)), []
    for name in PAIR:
        forests = [fit(name, work, 100, max_features=count, **settings) for count in counts]
        best = max(forests, key=lambda forest: forest.oob_score_)
        errors.append(100 * (1 - best.score(work.X_test, work.y_test)))
    return errors


def measure(case: str) -> Row:
    frame, y = data.read(case)
    X = data.as_codes(frame)
    errors = [errors_on_split(X, y, seed) for seed in range(sized(100, 2))]
    return dict(zip(PAIR, np.mean(errors, axis=0), strict=True)) | {"published": PUBLISHED[case]}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
