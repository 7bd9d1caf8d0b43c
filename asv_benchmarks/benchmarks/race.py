"""The main workloads. Every library fits the same float32 matrix, 80% of the shuffled rows, and
predicts the rest. Trees are fully grown on a bootstrap; `max_features` is the square root of the
column count, or a third of it for regression. Libraries take turns in one process for equally many
rounds, and each keeps its best time. A peer's fit of under 20 ms does not count as the worst.
"""

import pickle
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import rfcore

from .harness import data, speed
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(data.RACE_TREES)
TABLES = speed.TABLES | {
    "rfcore's model file, beside scikit-learn's pickle": [
        ratio("Smaller by", "scikit-learn file", "rfcore file"),
        *(amount(f"{name} file", "MB") for name in PAIR),
        *(amount(f"{name} {step}", "ms") for step in ("save", "load") for name in PAIR),
    ]
}


def write_pickle(forest: Any, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(forest, file, pickle.HIGHEST_PROTOCOL)


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def measure_files(forests: dict[str, Any]) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "forest.rfcore"), Path(folder, "forest.pickle")
        saves = {
            "rfcore": partial(forests["rfcore"].save, ours),
            "scikit-learn": partial(write_pickle, forests["scikit-learn"], theirs),
        }
        loads = {"rfcore": partial(rfcore.load, ours), "scikit-learn": partial(read_pickle, theirs)}
        row = named("save", in_turns(saves, 0.3)[0]) | named("load", in_turns(loads, 0.3)[0])
        return row | {
            "rfcore file": ours.stat().st_size,
            "scikit-learn file": theirs.stat().st_size,
        }


def measure(case: str) -> Row:
    row, forests = speed.race(data.load(case), data.RACE_TREES[case], seconds=7)
    return row | measure_files(forests)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
