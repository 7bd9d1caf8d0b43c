"""Fit time of 20 trees on 4,000 rows of 600 `category` columns, with 3 classes. rfcore reads the
raw frame within its time; scikit-learn gets ready integer codes.
"""

from functools import partial

import numpy as np
import pandas as pd

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio, score
from .harness.contestants import PAIR, fit
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, named, tracker

LEVELS = {"3 levels": 3, "20 levels": 20}
CASES = list(LEVELS)
TABLES = {
    "Fit time, and test accuracy": [
        ratio("Fit vs scikit-learn", "scikit-learn fit", "rfcore fit"),
        *(amount(f"{name} fit", "s") for name in PAIR),
        *(score(f"{name} score") for name in PAIR),
    ]
}


def measure(case: str) -> Row:
    rng, n_levels = np.random.default_rng(0), LEVELS[case]
    codes = rng.integers(n_levels, size=(sized(5000, 200), sized(600, 20)))
    effects = rng.normal(size=(10, n_levels, 3))  # the first ten columns matter
    y = effects[np.arange(10), codes[:, :10]].sum(axis=1).argmax(axis=1)
    names = [f"level {k}" for k in range(n_levels)]
    frame = pd.DataFrame(
        {f"x{j}": pd.Categorical.from_codes(column, names) for j, column in enumerate(codes.T)}
    )
    work = {"rfcore": data.split(frame, y), "scikit-learn": data.split(codes.astype(np.float32), y)}
    times, forests = in_turns({name: partial(fit, name, work[name], 20) for name in PAIR}, 2)
    scores = {name: forests[name].score(work[name].X_test, work[name].y_test) for name in PAIR}
    return named("fit", times) | named("score", scores)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
