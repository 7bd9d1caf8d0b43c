"""Importances, partial dependence and Shapley values, for 100 trees on 5,000 rows."""

from functools import partial

import numpy as np
from sklearn import ensemble, inspection

import rfcore
from rfcore import importance

from ..benchmarks.workloads import available, load, sized
from .common import Part, Row, command_line, matching, ratio, run, timed

TABLES = ["adult", "letter", "magic", "california", "friedman"]
RIVALS = {"Permutation": "scikit-learn", "Dependence": "scikit-learn", "Shapley": "shap"}


def measure(peers: list[str], table: str) -> Row:
    work = load(table).capped(5000, 20)
    X, y, X_test, _ = work
    ours, calls = work.forest(rfcore, 100).fit(X, y), {}
    if "scikit-learn" in peers:  # each library explains its own forest
        theirs, column = work.forest(ensemble, 100).fit(X, y), ours.feature_importances_.argmax()
        brute = partial(inspection.partial_dependence, grid_resolution=20, method="brute")
        calls["rfcore Permutation"] = partial(importance.oob_permutation_importance, ours, X, y)
        calls["peer Permutation"] = partial(inspection.permutation_importance, theirs, X, y)
        dependence = partial(importance.partial_dependence, grid_size=20)
        calls["rfcore Dependence"] = partial(dependence, ours, X, int(column))
        calls["peer Dependence"] = partial(brute, theirs, X, [column])
    row = {name: timed(call, repeats=sized(2, 1)) for name, call in calls.items()}
    if "shap" in peers:  # the same trees, on one thread
        import shap

        explainer = shap.TreeExplainer(ours.set_params(n_jobs=1).to_sklearn())
        peer = partial(explainer.shap_values, X_test, check_additivity=False)
        own, expected = partial(importance.shap_values, ours, X_test), peer()
        np.testing.assert_allclose(own().values, expected, atol=1e-3 * np.abs(expected).max())
        row |= {"rfcore Shapley": timed(own, repeats=2), "peer Shapley": timed(peer, repeats=2)}
    return row


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    peers = matching(options.peers, RIVALS.values())
    columns = [ratio(f"{job} vs {RIVALS[job]}", f"peer {job}", f"rfcore {job}") for job in RIVALS]
    run({"explain": Part(available(TABLES), partial(measure, peers), columns)}, options)
