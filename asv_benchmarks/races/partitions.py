"""A fit on Dask partitions of rows sorted by label, against ordinary fits on covertype."""

import logging
from functools import cache

import dask.array as da
from distributed import Client, LocalCluster

import rfcore.dask

from ..benchmarks.workloads import available, load
from .common import Part, Row, command_line, figure, run


@cache
def local_score(n_rows: int) -> float:
    work = load("covertype")
    forest = work.forest(rfcore, 100).fit(work.X[:n_rows], work.y[:n_rows])
    return forest.score(work.X_test, work.y_test)


def measure(case: str) -> Row:
    work = load("covertype")
    order, n_rows = work.y.argsort(kind="stable"), -(-len(work.y) // int(case.split()[0]))
    X, y = da.from_array(work.X[order], (n_rows, -1)), da.from_array(work.y[order], n_rows)
    # The seed alone fixes the forest, so a larger cluster would score the same.
    size = {"n_workers": 1, "threads_per_worker": 2, "processes": False}
    local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(**size, **local, silence_logs=logging.ERROR) as cluster,
        Client(cluster) as client,
    ):
        forest = rfcore.dask.fit(work.forest(rfcore, 100), X, y, client=client)
    row = {"Partitioned": forest.score(work.X_test, work.y_test)}
    return row | {"All rows": local_score(len(work.y)), "One shard's worth": local_score(n_rows)}


if __name__ == "__main__":
    cases = [f"{n} partitions" for n in (4, 20, 100) if available(["covertype"])]
    names = "Partitioned", "All rows", "One shard's worth"
    columns = [figure(name)._replace(mean=None) for name in names]
    run({"partitions": Part(cases, measure, columns)}, command_line(__doc__).parse_args())
