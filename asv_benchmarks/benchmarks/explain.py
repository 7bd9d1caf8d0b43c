"""100 trees on 5,000 rows. Permutation: `oob_permutation_importance` against scikit-learn's
`permutation_importance`, at its defaults, of its own two-thread forest on the same rows. Shapley:
`shap_values` on one thread against `shap.TreeExplainer` on the same trees, for 20 rows. Building
the explainer is not timed. Dependence: `partial_dependence` on the most important column, over the
training rows, against scikit-learn's brute method with a grid of the same size, on its own forest.
Report: `rfcore.report` on the whole raw table, for 100 trees that kept no OOB figures.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.inspection import partial_dependence, permutation_importance

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, fit, forest
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(["adult", "letter", "magic", "california", "friedman"])
TABLES = {
    "Time": [
        ratio("Permutation vs scikit-learn", "scikit-learn permutation", "rfcore permutation"),
        ratio("Shapley vs shap", "shap Shapley", "rfcore Shapley"),
        ratio("Dependence vs scikit-learn", "scikit-learn dependence", "rfcore dependence"),
        amount("rfcore permutation", "s"),
        amount("rfcore Shapley", "s"),
        amount("rfcore dependence", "s"),
        amount("rfcore report", "s"),
    ]
}


def measure(case: str) -> Row:
    import shap  # slow to import, and asv imports this module for every group

    from rfcore import importance

    work = data.load(case).capped(5000, 20)
    ours, theirs = (fit(name, work, 100) for name in PAIR)
    permutations = {
        "rfcore": partial(importance.oob_permutation_importance, ours, work.X, work.y),
        "scikit-learn": partial(permutation_importance, theirs, work.X, work.y),
    }
    row = named("permutation", in_turns(permutations, 2)[0])
    row |= _dependence(ours, theirs, work.X) | _report(case)
    explainer = shap.TreeExplainer(ours.set_params(n_jobs=1).to_sklearn())
    explanations = {
        "rfcore": partial(importance.shap_values, ours, work.X_test),
        "shap": partial(explainer.shap_values, work.X_test, check_additivity=False),
    }
    times, results = in_turns(explanations, 2)
    largest = np.abs(results["shap"]).max()
    np.testing.assert_allclose(results["rfcore"].values, results["shap"], atol=1e-3 * largest)
    return row | named("Shapley", times)


def _dependence(ours: Any, theirs: Any, X: np.ndarray) -> Row:
    from rfcore import importance

    column = int(ours.feature_importances_.argmax())
    calls = {
        "rfcore": partial(importance.partial_dependence, ours, X, column, grid_size=20),
        "scikit-learn": partial(
            partial_dependence, theirs, X, [column], grid_resolution=20, method="brute"
        ),
    }
    times, results = in_turns(calls, 2)
    np.testing.assert_equal(
        len(results["rfcore"].grid[0]), results["scikit-learn"].average.shape[1]
    )
    return named("dependence", times)


def _report(case: str) -> Row:
    import rfcore

    frame, y = data.read(case)
    work = data.Workload(frame, y, None, y)
    fitted = forest("rfcore", work, 100).fit(frame, y)
    return named("report", in_turns({"rfcore": partial(rfcore.report, fitted, frame, y)}, 0)[0])


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
