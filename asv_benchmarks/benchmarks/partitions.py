"""The accuracy that a fit on a Dask array gives up, on covertype with 100 trees and one seed. The
training rows are sorted by label before they are cut into partitions. "All rows" is an ordinary
fit, and "one sample" is an ordinary fit on as many random rows as one partition has.
"""

import logging
from dataclasses import replace
from functools import cache

import dask.array as da
from distributed import Client, LocalCluster

import rfcore.dask

from .harness import data
from .harness.columns import Row, count, lead, score
from .harness.contestants import THREADS, fit, forest
from .harness.tracking import Cache, measure_all, tracker

TREES = 100
CASES = [f"{n} partitions" for n in (4, 20, 100) if data.available(["covertype"])]
_COLUMNS = [
    count("rows per shard"),
    score("partitioned"),
    score("all rows"),
    score("one sample"),
    lead("Lead over all rows", "partitioned", "all rows"),
]
TABLES = {"Test accuracy": [replace(column, mean=None, worst=None) for column in _COLUMNS]}


@cache
def local_score(n_rows: int) -> float:
    work = data.load("covertype")
    fitted = fit("rfcore", work.capped(n_rows, 0), TREES)
    return fitted.score(work.X_test, work.y_test)


def one_worker() -> LocalCluster:
    """The seed alone fixes the forest, so a larger cluster would score the same."""
    return LocalCluster(
        n_workers=1,
        threads_per_worker=THREADS,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def measure(case: str) -> Row:
    work = data.load("covertype")
    order, n_rows = work.y.argsort(kind="stable"), -(-len(work.y) // int(case.split()[0]))
    X, y = da.from_array(work.X[order], (n_rows, -1)), da.from_array(work.y[order], n_rows)
    with one_worker() as cluster, Client(cluster) as client:
        fitted = rfcore.dask.fit(forest("rfcore", work, TREES), X, y, client=client)
    return {
        "rows per shard": len(work.y) // X.numblocks[0],
        "partitioned": fitted.score(work.X_test, work.y_test),
        "all rows": local_score(len(work.y)),
        "one sample": local_score(n_rows),
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
