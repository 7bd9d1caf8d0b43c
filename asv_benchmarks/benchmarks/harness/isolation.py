"""Fits in a process of its own, so that the memory peak belongs to one fit."""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import joblib

from .data import Workload

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def fit_alone(forest: Any, work: Workload) -> tuple[float, float]:
    """Return the fit's seconds, and the bytes it adds to the peak of a process holding the data."""
    # A spawned process would inherit this one's peak. A fork of the small server does not.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pandas", "sklearn.datasets", "sklearn.ensemble"])
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
        path = Path(folder, "data")
        joblib.dump((work.X, work.y), path)  # a pipe would hold the data twice and raise the peak
        return pool.submit(_fit, forest, path).result()


def _fit(forest: Any, path: Path) -> tuple[float, float]:
    import resource  # not on Windows, where the other groups still run

    X, y = joblib.load(path)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    forest.fit(X, y)
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * _RSS_UNIT
