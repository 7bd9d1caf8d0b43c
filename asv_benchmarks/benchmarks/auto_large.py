"""AutoForest on whole tables: 80% of the rows to fit and the rest to test, on one thread. The plain
forest is rfcore's default. "Stopped LightGBM" holds a tenth of its rows aside, and adds up to 2,000
rounds until 50 bring no gain there. The others run on their defaults. The loss is the Brier score
or squared error, and the error is the share misclassified or the mean absolute error.
"""

from .harness import data
from .harness.accuracy import fit_and_score
from .harness.columns import Column, Row, amount
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available(["covertype", "flights"])
_RIVALS = ["AutoForest", "plain forest", "LightGBM", "stopped LightGBM", "CatBoost"]


def _in_own_units(figure: str) -> Column:
    return Column(figure, [figure], float, "{:.4g}".format)


TABLES = {
    "Test loss": [_in_own_units(f"{name} loss") for name in [*_RIVALS, "AutoForest OOB"]],
    "Error": [_in_own_units(f"{name} error rate") for name in _RIVALS],
    "Cost": [
        *(amount(f"{name} CPU", "s") for name in _RIVALS),
        *(amount(f"{name} size", "MB") for name in _RIVALS[:2]),
    ],
}


def measure(case: str) -> Row:
    work = data.split(*data.read(case))
    return {key: value for name in _RIVALS for key, value in fit_and_score(name, work).items()}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
