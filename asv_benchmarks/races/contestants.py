"""Times one library's fit, here or in another process.

rfcore is imported late, so that a new process can first choose which build that name means.
"""

import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module, util
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from ..benchmarks.workloads import Workload
from .common import Row, timed

MODULES = {"scikit-learn": "sklearn.ensemble", "oneDAL": "sklearnex.ensemble"}
PEERS = list(MODULES) if util.find_spec("sklearnex") else ["scikit-learn"]


class Job(NamedTuple):
    work: Workload
    trees: int
    options: dict[str, Any]
    weights: Any = None


def cost(fit: Callable[[], Any]) -> Row:
    """Its seconds, and the bytes that it adds to the peak, which tells only in a new process."""
    before = _peak_bytes()
    return {"fit": timed(fit), "peak": _peak_bytes() - before}


def measure(library: str, job: Job, fit_only: bool = False) -> Row:
    """Any library but a peer is this process's rfcore."""
    work, trees, options, weights = job
    forest = work.forest(import_module(MODULES.get(library, "rfcore")), trees, **options)
    time.sleep(0.01)  # lets the last library's threads stop spinning
    row = cost(partial(forest.fit, work.X, work.y, sample_weight=weights))
    if not fit_only:
        row["predict"] = timed(forest.predict, work.X_test, repeats=3)
        row["score"] = forest.score(work.X_test, work.y_test)
    # It falls back silently: in fit, or by converting its trees to predict.
    if library == "oneDAL" and (
        not hasattr(forest, "_onedal_estimator") or forest._cached_estimators_ is not None
    ):
        raise RuntimeError("oneDAL fell back on scikit-learn, so its figures would be false.")
    return row


def new_process(build: Path | None = None) -> ProcessPoolExecutor:
    """A process whose rfcore is the one built in that folder, or else this process's."""
    return ProcessPoolExecutor(1, get_context("spawn"), _choose_build, (build,))


def measure_in(process: ProcessPoolExecutor, library: str, job: Job, fit_only: bool = False) -> Row:
    # Through a pipe, the table's second copy would raise the peak before the fit begins.
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(job, path := Path(folder, "job"))
        return process.submit(_measure_stored, library, path, fit_only).result()


def _measure_stored(library: str, path: Path, fit_only: bool) -> Row:
    return measure(library, joblib.load(path), fit_only)


def _choose_build(build: Path | None) -> None:
    if build:
        sys.path.insert(0, str(build))
        if Path(import_module("rfcore").__path__[0]) != build / "rfcore":
            raise ImportError(f"{build} holds no rfcore. Name a checkout that is built in place.")


def _peak_bytes() -> int:
    # getrusage would report the parent's peak, which a child inherits.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
