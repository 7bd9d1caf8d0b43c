"""rfcore's fits of the race on one thread and on two, without and with out-of-bag (OOB) scoring.
Times are medians. On shared cores the best time flatters one thread, which needs only one of them
to be undisturbed.
"""

import warnings
from functools import partial
from statistics import median

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import fit
from .harness.tracking import Cache, measure_all, tracker

SETTINGS = {
    "one thread": {"n_jobs": 1},
    "two threads": {"n_jobs": 2},
    "two threads with OOB": {"n_jobs": 2, "oob_score": True},
}
CASES = data.available(data.RACE_TREES)
TABLES = {
    "Fit time": [
        ratio("Speed-up from two threads", "one thread", "two threads"),
        ratio("Time with OOB over without", "two threads with OOB", "two threads", worst=max),
        *(amount(name, "s") for name in SETTINGS),
    ]
}


def measure(case: str) -> Row:
    fit_case = partial(fit, "rfcore", data.load(case), data.RACE_TREES[case])
    with warnings.catch_warnings(action="ignore"):  # 20 trees leave a few rows never out of bag
        fits = {name: partial(fit_case, **how) for name, how in SETTINGS.items()}
        return in_turns(fits, 25, median)[0]


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
