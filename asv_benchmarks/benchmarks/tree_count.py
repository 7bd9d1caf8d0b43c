"""`n_estimators="auto"` against 1,000 trees, on at most 10,000 rows, with one seed. Scores are
accuracy or R² on at most 20,000 test rows.
"""

from .harness import data
from .harness.columns import Row, count, lead, score
from .harness.contestants import fit
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available(data.REAL)
TABLES = {
    "Trees chosen, and test score": [
        count("trees"),
        score("auto"),
        score("1000 trees"),
        lead("Lead", "auto", "1000 trees"),
    ]
}


def measure(case: str) -> Row:
    work = data.load(case).capped(10_000, 20_000)
    auto, many = fit("rfcore", work, "auto"), fit("rfcore", work, 1000)
    return {
        "trees": auto.n_estimators_,
        "auto": auto.score(work.X_test, work.y_test),
        "1000 trees": many.score(work.X_test, work.y_test),
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
