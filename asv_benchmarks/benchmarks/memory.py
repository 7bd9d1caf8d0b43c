"""The race's fits again, each in its own process: how far the fit raises the peak of resident
memory, once the library and the data are loaded.
"""

from .harness import data
from .harness.columns import Row, amount
from .harness.contestants import LIBRARIES, forest
from .harness.isolation import fit_alone
from .harness.speed import against_peers
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available(data.RACE_TREES)
TABLES = {
    "How many times less rfcore needs": [
        *against_peers("peak"),
        *(amount(f"{name} peak", "MB") for name in LIBRARIES),
    ]
}


def measure(case: str) -> Row:
    work, trees = data.load(case), data.RACE_TREES[case]
    return {f"{name} peak": fit_alone(forest(name, work, trees), work)[1] for name in LIBRARIES}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
