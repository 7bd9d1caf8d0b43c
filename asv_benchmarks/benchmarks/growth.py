"""From 100,000 to 1,000,000 rows of 20 columns. Each fit has its own process, and peak is the
memory that it adds. 40 trees are the race's count for these tables; 6 trees show mostly the work
space. Growth compares the best of three fits at each size.
"""

from .harness import data
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, forest
from .harness.isolation import fit_alone
from .harness.tracking import Cache, measure_all, tracker

ROWS = {"100k": 100_000, "1M": 1_000_000}
FITS = {f"{table}, {n} trees": (table, n) for n in (40, 6) for table in data.GENERATED}
CASES = list(FITS)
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
    table, n_trees = FITS[case]
    row = {}
    for size, n_rows in ROWS.items():
        work = data.tall(table, n_rows)
        for name, repeats in ("rfcore", 3), ("scikit-learn", 1):
            runs = [fit_alone(forest(name, work, n_trees), work) for _ in range(repeats)]
            row[f"{name} {size} fit"] = min(seconds for seconds, _ in runs)
            row[f"{name} {size} peak"] = max(peak for _, peak in runs)
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
