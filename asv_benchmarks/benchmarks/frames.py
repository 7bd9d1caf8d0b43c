"""Raw pandas frames with categories. Fit: rfcore on the frame against rfcore on its integer codes,
with the race's tree counts or 100. One row: rfcore on a row of the raw frame against scikit-learn
on a row of a numeric frame, each with 100 trees fitted on at most 10,000 rows.
"""

from functools import partial

import pandas as pd

from .harness import data
from .harness.clock import in_turns, one_row_seconds
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, fit
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(data.WITH_CATEGORIES)
TABLES = {
    "The cost of a frame": [
        ratio("Fit time, frame over codes", "frame fit", "codes fit", worst=max),
        ratio("One row vs scikit-learn", "scikit-learn one row", "rfcore one row"),
        amount("frame fit", "s"),
        *(amount(f"{name} one row", "µs") for name in PAIR),
    ]
}


def measure(case: str) -> Row:
    frame, y = data.read(case)
    codes = data.as_codes(frame)
    forms = {"frame": data.split(frame, y), "codes": data.split(codes, y)}
    trees = data.RACE_TREES.get(case, 100)
    fits = {form: partial(fit, "rfcore", work, trees) for form, work in forms.items()}
    row = named("fit", in_turns(fits, 2)[0])
    numeric = data.split(pd.DataFrame(codes, columns=frame.columns), y)
    for name, work in ("rfcore", forms["frame"]), ("scikit-learn", numeric):
        forest = fit(name, work.capped(10_000, 0), 100)
        row[f"{name} one row"] = one_row_seconds(forest, work.X_test)
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
