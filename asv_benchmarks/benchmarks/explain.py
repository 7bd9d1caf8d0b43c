"""100 trees on 5,000 rows. Permutation: `oob_permutation_importance` against scikit-learn's
`permutation_importance`, at its defaults, of its own two-thread forest on the same rows. Shapley:
`shap_values` on one thread against `shap.TreeExplainer` on the same trees, for 20 rows. Building
the explainer is not timed.
"""

from functools import partial

import numpy as np
from sklearn.inspection import permutation_importance

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, fit
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(["adult", "letter", "magic", "california", "friedman"])
TABLES = {
    "Time": [
        ratio("Permutation vs scikit-learn", "scikit-learn permutation", "rfcore permutation"),
        ratio("Shapley vs shap", "shap Shapley", "rfcore Shapley"),
        amount("rfcore permutation", "s"),
        amount("rfcore Shapley", "s"),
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
    explainer = shap.TreeExplainer(ours.set_params(n_jobs=1).to_sklearn())
    explanations = {
        "rfcore": partial(importance.shap_values, ours, work.X_test),
        "shap": partial(explainer.shap_values, work.X_test, check_additivity=False),
    }
    times, results = in_turns(explanations, 2)
    largest = np.abs(results["shap"]).max()
    np.testing.assert_allclose(results["rfcore"].values, results["shap"], atol=1e-3 * largest)
    return row | named("Shapley", times)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
