"""What a fit on Dask partitions costs against a local one: accuracy, time, memory and traffic."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import rfcore.dask

from ..benchmarks.workloads import available, load, sized, tall
from .common import Column, Part, Row, amount, command_line, figure, ratio, run

MEMORY_LIMIT = 700_000_000


@contextmanager
def two_workers(memory_limit: int = 0) -> Iterator[Client]:
    size = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": memory_limit}
    local: dict[str, Any] = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(**size, **local, silence_logs=logging.ERROR) as cluster,
        Client(cluster) as client,
    ):
        client.run(exec, "import rfcore.dask, dask.dataframe")
        yield client


def spread(client: Client, X: np.ndarray, y: np.ndarray, n_parts: int) -> list[da.Array]:
    lazy = []
    for whole in X, y:
        parts = np.split(whole, np.linspace(0, len(whole), n_parts + 1).astype(int)[1:-1])
        held = zip(client.scatter(parts, hash=False), parts, strict=True)
        lazy.append(da.concatenate([da.from_delayed(f, p.shape, p.dtype) for f, p in held]))
    return lazy


@cache
def local_score(name: str) -> float:
    work = load(name)
    return work.forest(rfcore, 40).fit(work.X, work.y).score(work.X_test, work.y_test)


def accuracy(name: str) -> Row:
    work, row = load(name), {"Local": local_score(name)}
    orders = {"Lost, random order": slice(None), "Lost, sorted": work.y.argsort(kind="stable")}
    with two_workers() as client:
        for title, order in orders.items():
            X, y = spread(client, work.X[order], work.y[order], sized(40, 2))
            forest = rfcore.dask.fit(work.forest(rfcore, 40), X, y, client=client)
            row[title] = row["Local"] - forest.score(work.X_test, work.y_test)
    return row


def clocks(client: Client | None = None) -> np.ndarray:
    """The wall clock, and the CPU time of all processes."""
    others = sum(client.run(time.process_time).values()) if client else 0
    return np.array([time.perf_counter(), time.process_time() + others])


def speed(case: str) -> Row:
    work = tall("dense", int(case.split()[0].replace(",", "")))
    forest, test = work.forest(rfcore, 100), (work.X_test[:200_000], work.y_test[:200_000])
    with two_workers() as client:
        lazy, start = spread(client, work.X, work.y, sized(16, 2)), clocks(client)
        rfcore.dask.fit(forest, *lazy, client=client)
        spent, moved = clocks(client) - start, sum(client.run(bytes_sent).values())
    score, forest, start = forest.score(*test), work.forest(rfcore, 100), clocks()
    forest.fit(work.X, work.y)
    names = "Dask", "Dask CPU", "Local", "Local CPU"
    row = dict(zip(names, [*spent, *(clocks() - start)], strict=True))
    return row | {"Lost": forest.score(*test) - score, "Moved": moved}


def peak_bytes() -> int:
    """On Linux."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def bytes_sent(dask_worker: Any) -> int:
    """By tasks' inputs and results, and by shuffles, which also count a worker's own share."""
    metrics = dask_worker.digests_total
    shuffled = [n for key, n in metrics.items() if key[-2:] == ("p2p-shards", "bytes")]
    return dask_worker.transfer_outgoing_bytes_total + sum(shuffled)


def memory(case: str) -> Row:
    shape, n_trees = sized((5_280_000, 100), (4000, 4)), int(case.split()[0])
    X = da.random.default_rng(0).random(shape, np.float32, chunks=(sized(40_000, 2000), -1))
    forest = rfcore.RandomForestClassifier(n_trees, min_samples_leaf=5, random_state=0)
    with (
        dask.config.set({"distributed.p2p.comm.buffer": "32 MiB"}),
        dask.config.set({"distributed.worker.memory.pause": False}),  # to fail, not to hang
        two_workers(MEMORY_LIMIT) as client,
    ):
        workers, start = set(client.nthreads()), clocks(client)
        idle = max(client.run(peak_bytes).values())
        rfcore.dask.fit(forest, X, X[:, :4].sum(axis=1) > 2, client=client)
        if set(client.nthreads()) != workers:
            raise RuntimeError("A worker ran out of memory.")
        row = dict(zip(("Worker 1", "Worker 2"), client.run(peak_bytes).values(), strict=True))
        row |= {"Moved": sum(client.run(bytes_sent).values()), "Client": peak_bytes()}
        row["CPU"] = (clocks(client) - start)[1]
    return row | {"Table": X.nbytes, "Limit": MEMORY_LIMIT, "Idle": idle}


if __name__ == "__main__":
    scores = [
        figure(name)._replace(mean=None) for name in ("Local", "Lost, random order", "Lost, sorted")
    ]
    times: list[Column] = [amount(name, "s") for name in ("Dask", "Local", "Dask CPU", "Local CPU")]
    times.append(ratio("Dask / local", "Dask", "Local", None)._replace(mean=None))
    times += [figure("Lost")._replace(mean=None), amount("Moved", "MB")]
    sizes = [
        amount(name, "MB")
        for name in ("Table", "Limit", "Idle", "Worker 1", "Worker 2", "Client", "Moved")
    ]
    parts = {
        "accuracy": Part(
            available(["covertype", "friedman", "dense", "flights"]), accuracy, scores
        ),
        "time": Part(["400,000 rows", "4,000,000 rows"], speed, times),
        "memory": Part(["2 trees"], memory, [*sizes, amount("CPU", "s")]),
    }
    run(parts, command_line(__doc__).parse_args())
