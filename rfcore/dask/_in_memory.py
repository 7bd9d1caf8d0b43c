"""Shares out the trees of a table that every worker can hold."""

import copy
import threading
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numpy as np
from distributed import Client, Future, get_worker

from .._base.threads import Workers, spans
from .._estimators.forest import Forest
from .._fit.training import train
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks, rank_columns
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import SparseMatrix
from .._model.trees import Trees
from ._cluster import awake, collect, join_received, worker_threads

_TASKS_PER_THREAD = 4  # so that fast workers can take over from slow or lost ones
_SENDS = 3  # of the table, if every worker that holds it is lost


def fit_in_memory(
    client: Client, forest: Forest, X: Any, y: Any, sample_weight: Any, groups: Any
) -> None:
    settings = forest._settings()
    data, earlier = forest._read_for_fit(settings, X, y, sample_weight, groups)
    builder = _ClusterTreeBuilder(client, data)
    try:
        forest._model = train(settings, data, earlier, builder.grow)
    finally:
        builder.release()


class _WorkerCopy:
    """A worker's copy of the training set. The first task to need the ranks makes them for all."""

    def __init__(self, data: TrainingSet) -> None:
        self._data, self._lock = data, threading.Lock()
        self._ranks: Ranks | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self._data,)

    def __sizeof__(self) -> int:
        matrix = self._data.matrix  # Dask weighs transfers by this
        return (matrix.data if isinstance(matrix, SparseMatrix) else matrix).nbytes

    def grow(self, rules: Rules, seeds: np.ndarray) -> Trees:
        data = self._data
        with self._lock:
            if self._ranks is None:
                with Workers(get_worker().state.nthreads) as workers:  # the other tasks wait
                    counts, by_value = data.schema.level_counts, rules.random_thresholds
                    self._ranks = rank_columns(data.matrix, counts, workers, by_value)
        with Workers(1) as workers:
            return TreeBuilder(data, workers, self._ranks).grow(rules, seeds)


def _received(data: TrainingSet) -> _WorkerCopy:
    # Dask unpacks arrays in place in its network buffer, where they need not be aligned.
    return _WorkerCopy(copy.deepcopy(data))


class _ClusterTreeBuilder:
    """Grows trees on the workers. A tree depends on its seed alone, so any worker may grow it."""

    def __init__(self, client: Client, data: TrainingSet) -> None:
        self._client, self._data = client, data
        self._copies: Future | None = None
        self._holds: list[Future] = []

    def grow(self, rules: Rules, seeds: np.ndarray, workers: Workers) -> Trees:
        for _ in range(_SENDS):
            try:
                return join_received(self._grow_batches(rules, seeds, workers))
            except CancelledError:  # how Dask ends the tasks whose input no worker has any more
                if self._client.status != "running":
                    raise
                self.release()
        raise RuntimeError(
            f"Every worker that held X was lost, {_SENDS} times over. Give the workers more "
            "memory, or pass X as a Dask array or frame."
        )

    def _grow_batches(self, rules: Rules, seeds: np.ndarray, workers: Workers) -> list[Trees]:
        client = self._client
        if self._copies is None:
            with awake(client):
                self._send_table()
        n_threads = sum(worker_threads(client))
        batches = [
            seeds[a:b] for a, b in spans(len(seeds), len(seeds), _TASKS_PER_THREAD * n_threads)
        ]
        futures = [client.submit(grow_trees, self._copies, rules, b, pure=False) for b in batches]
        return collect(futures, list(map(len, batches)), workers)

    def _send_table(self) -> None:
        """Spread the table by tasks, which outlive a worker's loss, unlike Dask's broadcast."""
        client, addresses = self._client, list(self._client.nthreads())
        self._copies = client.scatter(_WorkerCopy(self._data), hash=False)
        touch = partial(client.submit, touch_table, self._copies, pure=False)
        # Dask drops the copies that no task waits for, as between the rounds of a search. These
        # tasks keep one for each worker: they ask for a resource that none has, so never start.
        self._holds = [touch(resources={"rfcore-hold": 1}) for _ in addresses]
        for wave in range(len(addresses).bit_length()):  # each doubles the workers that can send
            takers = addresses[2**wave - 1 : 2 ** (wave + 1) - 1]
            client.gather([touch(workers=[each], allow_other_workers=True) for each in takers])

    def release(self) -> None:
        for future in filter(None, [*self._holds, self._copies]):
            future.release()
        self._copies, self._holds = None, []


def touch_table(table: _WorkerCopy) -> None:
    """Dask brings a task's input to its worker, which is all that this is for."""


def grow_trees(table: _WorkerCopy, rules: Rules, seeds: np.ndarray) -> Trees:
    return table.grow(*copy.deepcopy((rules, seeds)))  # aligned, as in _received
