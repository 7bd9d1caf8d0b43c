"""From 100,000 to 1,000,000 rows of 20 columns, with 6 trees. Each fit has its own process. Growth
compares the best of three fits at each size; peak is the memory that the fit adds.
"""

from .harness import data
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, forest
from .harness.isolation import fit_alone
from .harness.tracking import Cache, measure_all, tracker

ROWS = {"100k": 100_000, "1M": 1_000_000}
CASES = data.GENERATED
TABLES = {
    "Fit time and peak memory": [
        ratio("Time grows by", "rfcore 1M fit", "rfcore 100k fit", worst=max),
        *(
            ratio(
                f"{size} peak vs scikit-learn", f"scikit-learn {size} peak", f"rfcore {size} peak"
            )
            for size in ROWS
        ),
        *(amount(f"{name} 1M fit", "s") for name in PAIR),
        *(amount(f"{name} 1M peak", "MB") for name in PAIR),
    ]
}


def measure(case: str) -> Row:
    row = {}
    for size, n_rows in ROWS.items():
        work = data.tall(case, n_rows)
        for name, repeats in ("rfcore", 3), ("scikit-learn", 1):
            runs = [fit_alone(forest(name, work, 6), work) for _ in range(repeats)]
            row[f"{name} {size} fit"] = min(seconds for seconds, _ in runs)
            row[f"{name} {size} peak"] = max(peak for _, peak in runs)
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
