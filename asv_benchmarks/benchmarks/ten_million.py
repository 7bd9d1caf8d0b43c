"""One rfcore fit of 6 trees on 10,000,000 rows of 20 columns, which take 800 MB, in its own
process. Peak is the memory that the fit adds.
"""

import os

from .harness import data
from .harness.columns import Row, amount
from .harness.contestants import forest
from .harness.isolation import fit_alone
from .harness.tracking import Cache, measure_all, tracker

CASES = data.GENERATED if os.environ.get("RFCORE_TEN_MILLION") else []
TABLES = {"Fit time and peak memory": [amount("fit", "s"), amount("peak", "MB")]}


def measure(case: str) -> Row:
    work = data.tall(case, 10_000_000)
    seconds, peak = fit_alone(forest("rfcore", work, 6), work)
    return {"fit": seconds, "peak": peak}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
