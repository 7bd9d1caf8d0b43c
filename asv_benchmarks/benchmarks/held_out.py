"""The race on tables that are not among its workloads, with 100 trees."""

from .harness import data, speed
from .harness.columns import Row
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available(data.HELD_OUT)
TABLES = speed.TABLES


def measure(case: str) -> Row:
    return speed.race(data.load(case), 100, seconds=3)[0]


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
