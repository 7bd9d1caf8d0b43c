"""What a fit needs beside its trees. Peak is the memory that 10 trees add in their own process, on
5,000 × 5,000 normal float32 values and on 200,000 rows of 20. The calling thread does all that is
not shared out, so its part of the CPU time of 100 trees bounds the gain from many cores.
"""

import time

import numpy as np

from .harness import data
from .harness.columns import Column, Row, amount
from .harness.contestants import PAIR, fit, forest
from .harness.isolation import fit_alone
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, tracker

CASES = ["square", *data.GENERATED]
TABLES = {
    "Memory, and work that threads do not share": [
        amount("input", "MB"),
        *(amount(f"{name} peak", "MB") for name in PAIR),
        Column("Calling thread", ["calling thread"], float, "{:.1%}".format, None, max),
    ]
}


def square() -> data.Workload:
    X = np.random.default_rng(0).standard_normal((sized(5000, 50),) * 2, np.float32)
    y = (X[:, :10].sum(axis=1) > 0).astype(int)
    return data.Workload(X, y, X, y)


def measure(case: str) -> Row:
    work = square() if case == "square" else data.tall(case, 200_000)
    row = {f"{name} peak": fit_alone(forest(name, work, 10), work)[1] for name in PAIR}
    own, whole = time.thread_time(), time.process_time()
    fit("rfcore", work, 100)
    share = (time.thread_time() - own) / (time.process_time() - whole)
    return row | {"input": work.X.nbytes, "calling thread": share}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
