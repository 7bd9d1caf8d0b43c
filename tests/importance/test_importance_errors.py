import signal
import threading

import numpy as np
import pytest
from problems import forest_for, make_problem
from sklearn import ensemble

from rfcore import RandomForestClassifier
from rfcore.importance import (
    _shapley,
    oob_impurity_importance,
    oob_permutation_importance,
    shap_values,
)

X, y = make_problem("entropy", 60)
BOTH = pytest.mark.parametrize("importance", [oob_permutation_importance, oob_impurity_importance])


@pytest.fixture(scope="module")
def forest():
    return forest_for("entropy", n_estimators=3).fit(X, y)


@BOTH
@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (X[:50], y[:50], "X has 50 rows"),
        (X[::-1], y[::-1], "in its order"),
        (X + np.eye(60, 5), y, "in a value"),
        (X, np.roll(y, 1), "in a value"),
        (X, y + 1, "labels that"),
        (X, np.array(["a", "b", "c"])[y], "labels that"),
        (X, np.c_[y, y], "2 outputs"),
    ],
)
def test_other_rows_are_refused(importance, forest, rows, labels, cause):
    with pytest.raises(ValueError, match=f"training rows.*{cause}.*Pass the X and y"):
        importance(forest, rows, labels)


@BOTH
def test_forests_without_out_of_bag_rows_are_refused(importance):
    with pytest.raises(ValueError, match="Fit with bootstrap=True"):
        importance(RandomForestClassifier(2, bootstrap=False).fit(X, y), X, y)
    with pytest.raises(ValueError, match="Fit on more rows"):
        importance(RandomForestClassifier(2).fit(X[:1], y[:1]), X[:1], y[:1])


@BOTH
def test_batches_are_refused_until_one_is_left(importance):
    forest = forest_for("entropy", n_estimators=2)
    rows, labels = X[y > 0], y[y > 0]
    forest.partial_fit(X, y).partial_fit(rows, labels)
    with pytest.raises(ValueError, match=r"different rows.*Fit on all rows"):
        importance(forest, rows, labels)
    forest.set_params(max_trees=4).partial_fit(rows, labels)
    assert importance(forest, rows, labels).importances.shape == (5, 4)


@pytest.mark.parametrize(
    "call", [oob_permutation_importance, oob_impurity_importance, lambda f, X, _: shap_values(f, X)]
)
def test_it_must_be_a_fitted_forest_with_these_columns(call, forest):
    with pytest.raises(TypeError, match=r"must be an rfcore.*sklearn"):
        call(ensemble.RandomForestClassifier(), X, y)
    with pytest.raises(ValueError, match="Call fit first"):
        call(RandomForestClassifier(), X, y)
    with pytest.raises(ValueError, match="expecting 5 features"):
        call(forest, X[:, :4], y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "r2"}, "scoring='r2' is not a metric.*'accuracy'"),
        ({"scoring": "f1"}, "Use 'f1_macro'"),
        ({"scoring": len}, "is not a metric"),
        ({"groups": [[0, 1]]}, "groups must map"),
        ({"groups": {}}, "groups must map"),
        ({"groups": {"g": []}}, r"groups\['g'\] is empty"),
        ({"groups": {"g": [5]}}, "holds 5.*from 0 to 4"),
        ({"groups": {"g": [-1]}}, "holds -1"),
        ({"groups": {"g": [True]}}, "holds True"),
        ({"groups": {"g": ["age"]}}, "holds 'age'.*such as 'x0'"),
        ({"random_state": -1}, "random_state must be"),
        ({"random_state": "1"}, "random_state must be"),
    ],
)
def test_bad_options(forest, options, message):
    with pytest.raises(ValueError, match=message):
        oob_permutation_importance(forest, X, y, **options)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_stops_the_kernels(forest, monkeypatch, request):
    # A background job inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    outputs, real = [], _shapley.Explainer

    class Interrupted:
        def __init__(self, *arguments):
            self.explainer, self.stop = real(*arguments), arguments[-1]

        def explain(self, first, last, out):
            if not outputs:
                outputs.append(out)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while not self.stop[0]:
                threading.Event().wait(0.001)
            self.explainer.explain(first, last, out)

    monkeypatch.setattr(_shapley, "Explainer", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        shap_values(forest, X)
    assert not outputs[0].any()
