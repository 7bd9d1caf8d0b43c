"""Python threads over kernels that release the GIL, with progress and prompt interruption."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from multiprocessing.dummy import DummyProcess
from typing import Any, Self, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1  # on Windows, Ctrl-C only arrives between waits


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`; -1 is all usable cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    if n_jobs is None and configured in (None, -1) and _in_dask_task():
        return 1  # Dask runs a task on each core, and joblib's backend for it always says -1
    if (n_jobs := configured if n_jobs is None else n_jobs) is not None:
        return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
    text = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cap = int(text) if text.isdecimal() else 0
    cores = min(joblib.cpu_count(), cap or joblib.cpu_count())
    return _share_in_worker(cores, capped=cap > 0) if backend.nesting_level else cores


def _in_dask_task() -> bool:
    worker = sys.modules.get("distributed.worker")
    return hasattr(getattr(worker, "thread_state", None), "execution_state")


def _share_in_worker(cores: int, capped: bool) -> int:
    """The cores of one of joblib's workers. Only its default backend, loky, sets a cap for each."""
    if multiprocessing.parent_process() is not None and not capped:
        return 1  # a process cannot tell how many others its pool has
    pooled = sum(isinstance(each, DummyProcess) for each in threading.enumerate())
    return max(1, cores // max(1, pooled))


def spans(n: int, most: int, n_threads: int, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut range(n) into even spans of at most about `most`, the same number for each thread."""
    n_spans = -(-n // (max(most, 1) * n_threads)) * n_threads
    size = -(-n // (n_spans * multiple)) * multiple
    return [(start, min(n, start + size)) for start in range(0, n, size)]


class Workers:
    """The threads of one call. None outlives it, so the process may fork afterwards."""

    def __init__(self, n_jobs: int | None, verbose: int = 0) -> None:
        self.n_threads = thread_count(n_jobs)
        self.stop = np.zeros(1, np.uint8)  # long kernels poll this and return early
        self._pool = ThreadPoolExecutor(self.n_threads, "rfcore")
        self._bar: Any = None
        if verbose and sys.stderr is not None:  # pythonw has none
            from tqdm.auto import tqdm

            self._bar = tqdm(total=0, unit="tree", desc="Growing")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop[0] = 1
        self._pool.shutdown()
        if self._bar is not None:
            self._bar.close()

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], brief: bool = False
    ) -> list[Result]:
        """Do `work` on each item; here if it is too `brief` to repay a thread's wake-up."""
        if brief:
            return [work(item) for item in items]
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def take_items() -> None:
            while not self.stop[0]:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(item)

        pending = {self._pool.submit(take_items) for _ in range(min(self.n_threads, len(results)))}
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
        return results

    def expect_trees(self, n: int) -> None:
        if self._bar is not None:
            self._bar.total += n
            self._bar.refresh()

    def report_trees(self, n: int) -> None:
        if self._bar is not None:
            with self._bar.get_lock():
                self._bar.update(n)
