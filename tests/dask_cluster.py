"""A Dask cluster of processes on the loopback address, and ways to watch and to kill them."""

import os
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.utils import key_split

from rfcore._dask import in_memory

_watch = {}


@contextmanager
def local_client(folder, n_workers=2, threads=2, memory_limit=0):
    # The scheduler's health endpoint listens even without a dashboard, so it too gets loopback.
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
    with (
        dask.config.set({"temporary-directory": str(folder)}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads,
            memory_limit=memory_limit,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


class DieOnce(WorkerPlugin):
    """The first worker to start its second `task` exits on the spot, and leaves `marker`."""

    def __init__(self, task, marker):
        self.task, self.marker, self.started = task, marker, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing" and key_split(key) == self.task
        if self.started == 2 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


@contextmanager
def dying_once(client, task, marker):
    client.register_plugin(DieOnce(task, marker), name="die")
    yield
    client.wait_for_workers(len(client.cluster.workers))
    client.unregister_worker_plugin("die")
    assert marker.exists()


def watch_tables():
    """Run on a worker: note each copy of a table that is made or ranked from now on."""
    copy, calls = in_memory._WorkerCopy, []
    make, rank = copy.__init__, in_memory.rank_columns
    _watch.update(calls=calls, make=make, rank=rank)
    copy.__init__ = lambda *args: calls.append("received") or make(*args)
    in_memory.rank_columns = lambda *args: calls.append("ranked") or rank(*args)


def stop_watching():
    in_memory._WorkerCopy.__init__, in_memory.rank_columns = _watch["make"], _watch["rank"]
    return _watch["calls"]
