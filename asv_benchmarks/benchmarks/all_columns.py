"""The race's regressions with every column a candidate, as the regressor has by default. flights
and friedman have 6 trees, the others 30.
"""

from .harness import data, speed
from .harness.columns import Row
from .harness.tracking import Cache, measure_all, tracker

TREES = {"flights": 6, "diamonds": 30, "california": 30, "friedman": 6}
CASES = data.available(TREES)
TABLES = speed.TABLES


def measure(case: str) -> Row:
    return speed.race(data.load(case), TREES[case], seconds=4, max_features=1.0)[0]


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
