"""Small jobs that ordinary programs repeat, on 20,000 rows of 20 numbers with 20 trees. Each loop
reads 2,000 entries, one at a time, from a forest that has been read before.
Then three jobs at two sizes, ten times apart, so that a linear
cost shows as 10×: 40 and 400 batches of 1,000 rows and 10 trees; the pickle after 6 and 60 such
batches that each bring 200 new levels; and a pass over a merge of 400 and 4,000 one-tree forests.
"""

import pickle
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import rfcore

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, THREADS, fit, forest
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, named, tracker

TREES, READS = 20, 2000
JOBS = ["warm starts", "one path", "tree values", "OOB rows", "feature names"]
CASES = ["everyday"]
TABLES = {
    "How many times faster than scikit-learn": [
        ratio(job[0].upper() + job[1:], f"scikit-learn {job}", f"rfcore {job}") for job in JOBS
    ],
    "Ten times the work": [
        ratio("Batches, time", "large batches", "small batches", worst=max),
        ratio("New levels, size", "large levels", "small levels", worst=max),
        ratio("Merged trees, time", "large merge", "small merge", worst=max),
        amount("large batches", "s"),
        amount("large levels", "MB"),
        amount("large merge", "s"),
    ],
}


@cache
def table() -> data.Workload:
    X, y = make_classification(sized(25_000, 1500), 20, n_informative=10, random_state=0)
    return data.split(pd.DataFrame(np.float32(X)).add_prefix("x"), y)


def warm_starts(library: str) -> None:
    work = table()
    growing = forest(library, work, 1, warm_start=True)
    for n_trees in range(1, sized(TREES, 2) + 1):
        growing.set_params(n_estimators=n_trees).fit(work.X, work.y)


def repeated_jobs(fitted: Any) -> dict[str, Callable[[], Any]]:
    row = table().X_test[:1]
    n_rows, n_columns = table().X.shape
    reads = range(READS)
    return {
        "one path": lambda: fitted.decision_path(row),
        "tree values": lambda: [fitted.estimators_[i % TREES].tree_.value[i % 9] for i in reads],
        "OOB rows": lambda: [fitted.oob_decision_function_[i % n_rows] for i in reads],
        "feature names": lambda: [fitted.feature_names_in_[i % n_columns] for i in reads],
    }


def batches(n_batches: int, new_levels: int = 0) -> Any:
    rng = np.random.default_rng(0)
    grown = rfcore.RandomForestClassifier(10, n_jobs=THREADS, random_state=0)
    for batch in range(n_batches):
        X = rng.normal(size=(1000, 5))
        y = X[:, 0] + rng.normal(size=1000) > 0
        if new_levels:
            shops = rng.integers(new_levels, size=1000) + batch * new_levels
            X = pd.DataFrame(X).add_prefix("x").assign(shop=pd.Categorical(shops))
        grown.partial_fit(X, y)
    return grown


def visit_merged(part: Any, n_forests: int) -> int:
    return sum(tree.get_n_leaves() for tree in rfcore.merge([part] * n_forests))


def measure(case: str) -> Row:
    row = named("warm starts", in_turns({name: partial(warm_starts, name) for name in PAIR}, 4)[0])
    jobs = {name: repeated_jobs(fit(name, table(), TREES, oob_score=True)) for name in PAIR}
    for job in JOBS[1:]:
        row |= named(job, in_turns({name: jobs[name][job] for name in PAIR}, 1)[0])
    sizes = {"small": 1, "large": sized(10, 2)}
    streams = {size: partial(batches, sized(40, 2) * n) for size, n in sizes.items()}
    row |= named("batches", in_turns(streams, 5)[0])
    pickles = {size: pickle.dumps(batches(sized(6, 2) * n, 200)) for size, n in sizes.items()}
    row |= named("levels", {size: len(each) for size, each in pickles.items()})
    part = rfcore.RandomForestClassifier(1, random_state=0).fit(table().X[:50], table().y[:50])
    merges = {size: partial(visit_merged, part, sized(400, 9) * n) for size, n in sizes.items()}
    return row | named("merge", in_turns(merges, 2)[0])


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
