"""Fits in a process of its own, so that the memory peak belongs to one fit. Needs Linux."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib


def fit_alone(forest: Any, work: Any) -> tuple[float, float]:
    """Return the fit's seconds, and the bytes it adds to the peak of a process holding the data."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "job")
        joblib.dump((forest, work.X, work.y), path)
        # asv hides the rfcore under test from child processes, and the suite's own modules too.
        folders = [*sys.path, str(Path(__file__).parents[2])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
        command = [sys.executable, "-P", __file__, path]
        seconds, peak = subprocess.check_output(command, env=environment).split()
        return float(seconds), float(peak)


def _peak_bytes() -> int:
    # getrusage would report the parent's peak, which a child inherits.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    forest, X, y = joblib.load(sys.argv[1])
    before, start = _peak_bytes(), time.perf_counter()
    forest.fit(X, y)
    print(time.perf_counter() - start, _peak_bytes() - before)
