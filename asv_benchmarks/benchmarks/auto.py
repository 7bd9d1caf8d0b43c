"""AutoForest and its peers at their defaults, on one thread and one split of the raw tables: 70% of
the rows to fit, at most 8,000, and up to 10,000 of the rest to test. Each figure is a share of that
of scikit-learn's forest on integer codes, so less is better. The loss is the Brier score or squared
error. The error is the share misclassified, or the mean absolute error.
"""

from .harness import data
from .harness.accuracy import fit_and_score
from .harness.columns import Row, ratio
from .harness.tracking import Cache, measure_all, tracker

_CLASSES = ["adult", "covertype", "diabetes", "letter", "magic", "satimage", "vehicle", "dense"]
_NUMBERS = ["ames", "california", "diamonds", "flights", "insteval", "friedman"]
CASES = data.available(_CLASSES + _NUMBERS)
_RIVALS = ["AutoForest", "plain forest", "LightGBM", "CatBoost"]
TABLES = {
    title: [ratio(name, f"{name} {figure}", f"scikit-learn {figure}", max) for name in _RIVALS]
    for title, figure in [("Test loss", "loss"), ("Error", "error rate"), ("CPU time", "CPU")]
}
TABLES["Test loss"].append(ratio("OOB / test", "AutoForest OOB loss", "AutoForest loss", max))


def measure(case: str) -> Row:
    frame, y = data.read(case)
    cut = min(7 * len(y) // 10, 8000)
    work = data.Workload(frame[:cut], y[:cut], frame[cut:], y[cut:]).capped(cut, 10_000)
    return {
        k: v for name in [*_RIVALS, "scikit-learn"] for k, v in fit_and_score(name, work).items()
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
