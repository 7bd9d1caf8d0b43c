"""Shares out the trees of a table that every worker can hold."""

import copy
import threading
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from distributed import Client, Future, get_worker

from .._bagging import Planter, TrainingSet
from .._input import SparseMatrix
from .._parameters import Rules
from .._ranks import Ranks, rank_columns
from .._threads import Workers, spans
from .._trees import Trees, join_trees
from .cluster import collect, worker_threads

_TASKS_PER_THREAD = 4  # so that fast workers can take over from slow or lost ones
_SENDS = 3  # of the table, if every worker that holds it is lost


def fit_in_memory(client: Client, forest: Any, X: Any, y: Any, sample_weight: Any) -> None:
    data, earlier = forest._read_for_fit(X, y, sample_weight)
    planter = _ClusterPlanter(client, data)
    try:
        forest._fit_data(data, earlier, planter.grow)
    finally:
        planter.release()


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
                    self._ranks = rank_columns(data.matrix, data.schema.level_counts, workers)
        with Workers(1) as workers:
            return Planter(data, workers, self._ranks).grow(rules, seeds)


def _received(data: TrainingSet) -> _WorkerCopy:
    # Dask unpacks arrays in place in its network buffer, where they need not be aligned.
    return _WorkerCopy(copy.deepcopy(data))


class _ClusterPlanter:
    """Grows trees on the workers. A tree depends on its seed alone, so any worker may grow it."""

    def __init__(self, client: Client, data: TrainingSet) -> None:
        self._client, self._data = client, data
        self._copies: Future | None = None

    def grow(self, rules: Rules, seeds: np.ndarray, workers: Workers) -> Trees:
        for _ in range(_SENDS):
            try:
                return join_trees(self._grow_batches(rules, seeds, workers), workers)
            except CancelledError:  # how Dask ends the tasks whose input no worker has any more
                if self._client.status != "running":
                    raise
                self.release()
        raise RuntimeError(
            f"Every worker that held X was lost, {_SENDS} times over. Give the workers more "
            "memory, or pass X as a Dask array or frame."
        )

    def _grow_batches(self, rules: Rules, seeds: np.ndarray, workers: Workers) -> list[Trees]:
        client, n_threads = self._client, sum(worker_threads(self._client))
        if self._copies is None:
            self._copies = client.scatter(_WorkerCopy(self._data), broadcast=True, hash=False)
        batches = [
            seeds[a:b] for a, b in spans(len(seeds), len(seeds), _TASKS_PER_THREAD * n_threads)
        ]
        futures = [client.submit(grow_trees, self._copies, rules, b, pure=False) for b in batches]
        return collect(futures, list(map(len, batches)), workers)

    def release(self) -> None:
        if self._copies is not None:
            self._copies.release()
            self._copies = None


def grow_trees(table: _WorkerCopy, rules: Rules, seeds: np.ndarray) -> Trees:
    return table.grow(rules, np.array(seeds))
