"""A Dask cluster of processes on the loopback address, and ways to watch and to kill them."""

import multiprocessing
import os
import sys
from contextlib import ExitStack, contextmanager, suppress

import dask
import psutil
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.utils import get_mp_context, key_split

from rfcore.dask import _in_memory as in_memory

_watch = {}


def _thrifty_settings():
    """Imports are most of a worker's cost, and the tests start many. So they are forked ready."""
    settings = {"distributed.worker.profile.enabled": False}
    if sys.platform == "linux":
        settings["distributed.worker.multiprocessing-method"] = "forkserver"
        with dask.config.set(settings):
            get_mp_context()  # which sets its own list, once
        multiprocessing.set_forkserver_preload(["rfcore.dask", "dask.dataframe"])
    return settings


@contextmanager
def local_client(folder, n_workers=2, threads=2, memory_limit=0, processes=True):
    # By default Dask gives a worker up for good if it is away 15 s after a death. On a slow
    # machine it can be, since the tests kill it again.
    patience = {"distributed.deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set({"temporary-directory": str(folder)} | patience | _thrifty_settings()),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads,
            memory_limit=memory_limit,
            local_directory=str(folder),
            processes=processes,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            # The health endpoint listens even without a dashboard, so it too gets loopback.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


class DieOnce(WorkerPlugin):
    """The first worker to start its `at`-th `task` exits on the spot, and leaves `marker`."""

    def __init__(self, task, marker, at):
        self.task, self.marker, self.at, self.started = task, marker, at, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing" and key_split(key) == self.task
        if self.started == self.at:
            with suppress(FileExistsError):
                self.marker.touch(exist_ok=False)  # atomic, so that two cannot both be first
                os._exit(1)


@contextmanager
def dying_once(client, task, marker, at=2):
    client.register_plugin(DieOnce(task, marker, at), name=str(marker))  # it strikes only once
    yield
    client.wait_for_workers(len(client.cluster.workers), timeout=120)
    assert marker.exists()


@contextmanager
def dying_in_each(client, tasks, folder):
    """So many deaths would make Dask blame a task that was only running at the time."""
    scheduler = client.cluster.scheduler
    scheduler.allowed_failures += len(tasks)
    with ExitStack() as stack:
        for task in tasks:
            stack.enter_context(dying_once(client, task, folder / task, at=1))
        yield
    scheduler.allowed_failures -= len(tasks)


class LargestValue(WorkerPlugin):
    """Notes the bytes of the largest result that its worker has held."""

    name, n_bytes = "largest", 0

    def setup(self, worker):
        self.tasks = worker.state.tasks

    def transition(self, key, start, finish, **_):
        if finish == "memory":
            self.n_bytes = max(self.n_bytes, self.tasks[key].nbytes or 0)


def largest_value(dask_worker):
    return dask_worker.plugins["largest"].n_bytes


def listening_hosts():
    """Run in a process: the addresses that its own sockets listen on."""
    return {each.laddr.ip for each in psutil.Process().net_connections() if each.status == "LISTEN"}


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
