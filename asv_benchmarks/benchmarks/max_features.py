"""`max_features="oob"` against a grid of five values, spaced geometrically from 1 to all columns,
with 100 trees on at most 10,000 rows. Scores are accuracy or R² on at most 20,000 test rows, as the
mean of three seeds. The best of the grid is picked with hindsight, from rfcore's test scores. One
test row of a tiny table is worth over 0.01, so "many splits" repeats the comparison on fresh splits
until 3,000 rows are tested. The time is against one 5-fold `GridSearchCV` of scikit-learn's forest,
in two warmed-up processes.
"""

import math
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, KFold

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, lead, ratio, score
from .harness.contestants import THREADS, fit, forest
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(data.REAL)
TABLES = {
    "Test score and time": [
        score("oob"),
        score("best of grid"),
        lead("Lead", "oob", "best of grid"),
        lead("Lead, many splits", "oob, many splits", "best of grid, many splits"),
        ratio("Faster by", "GridSearchCV time", "oob time"),
        amount("oob time", "s"),
        amount("GridSearchCV time", "s"),
    ]
}


def five_values(n_columns: int) -> list[int]:
    spaced = np.geomspace(1, n_columns, 5)
    return [max(place, round(value)) for place, value in enumerate(spaced, 1)]  # no repeats


def mean_score(work: data.Workload, max_features: int | str) -> float:
    seeds = range(sized(3, 1))
    forests = (fit("rfcore", work, 100, max_features=max_features, random_state=s) for s in seeds)
    return float(np.mean([fitted.score(work.X_test, work.y_test) for fitted in forests]))


def reshuffled(work: data.Workload, seed: int) -> data.Workload:
    X, y = np.r_[work.X, work.X_test], np.r_[work.y, work.y_test]
    order = np.random.default_rng(seed).permutation(len(y))
    return data.split(X[order], y[order])


def compare(work: data.Workload, grid: list[int]) -> Row:
    n_splits = math.ceil(sized(3000, 1) / len(work.y_test))
    splits = [work, *(reshuffled(work, seed) for seed in range(1, n_splits))]
    scores = np.array([[mean_score(each, count) for count in ["oob", *grid]] for each in splits])
    row = {}
    for suffix, means in ("", scores[0]), (", many splits", scores.mean(axis=0)):
        row |= {f"oob{suffix}": means[0], f"best of grid{suffix}": means[1:].max()}
    return row


def measure(case: str) -> Row:
    work = data.load(case).capped(sized(10_000, 60), 20_000)
    grid = five_values(work.X.shape[1])
    peer = forest("scikit-learn", work, sized(100, 2), n_jobs=1)
    # Starts the workers and their imports, which joblib keeps for the search.
    Parallel(THREADS)(delayed(repr)(peer) for _ in range(4 * THREADS))
    # The rows are shuffled, and a class may be too rare to stratify.
    search = GridSearchCV(peer, {"max_features": grid}, cv=KFold(5), n_jobs=THREADS, refit=False)

    def search_and_refit() -> None:  # the refit gets both threads too
        best = search.fit(work.X, work.y).best_params_
        fit("scikit-learn", work, peer.n_estimators, **best)

    ours = partial(fit, "rfcore", work, 100, max_features="oob")
    times = in_turns({"oob": ours, "GridSearchCV": search_and_refit}, 0)[0]
    return named("time", times) | compare(work, grid)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
