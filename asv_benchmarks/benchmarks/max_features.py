"""`max_features="oob"` against a grid of five values, spaced geometrically from 1 to all columns,
with 100 trees on at most 2,000 rows. Scores are accuracy or R² on at most 20,000 test rows, as the
mean of three seeds. The best of the grid is picked with hindsight, from rfcore's test scores. The
time is against one 5-fold `GridSearchCV` of scikit-learn's forest, in two warmed-up processes.
"""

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


def measure(case: str) -> Row:
    work = data.load(case).capped(sized(2000, 60), 20_000)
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
    row = named("time", in_turns({"oob": ours, "GridSearchCV": search_and_refit}, 0)[0])
    best = max(mean_score(work, count) for count in grid)
    return row | {"oob": mean_score(work, "oob"), "best of grid": best}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
