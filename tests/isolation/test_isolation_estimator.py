"""IsolationForest as an estimator: parameters, files, export and the tools around it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.utils.estimator_checks import parametrize_with_checks

import rfcore
from rfcore import IsolationForest, importance

DRAWN = "weights are the odds of a draw, as in scikit-learn's class"


@parametrize_with_checks(
    [IsolationForest(n_estimators=10)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": DRAWN,
        "check_sample_weight_equivalence_on_sparse_data": DRAWN,
    },
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_has_the_parameters_and_defaults_of_scikit_learn():
    assert ensemble.IsolationForest().get_params().items() <= IsolationForest().get_params().items()


@pytest.fixture(scope="module")
def X():
    rng, n = np.random.default_rng(0), 1500
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(n) < 0.02, np.nan, rng.lognormal(size=n)),
            "items": rng.poisson(3, n) * 1.0,
            "way": rng.choice(["card", "cash", "wire", None], n, p=[0.6, 0.38, 0.01, 0.01]),
            "account": [f"account {k}" for k in range(n)],
        }
    )


@pytest.fixture(scope="module")
def forest(X):
    return IsolationForest(n_estimators=30, contamination=0.05, random_state=0).fit(X)


def test_threads_change_no_bit(X):
    for table in X, X[["amount", "items"]]:
        one, three = (
            IsolationForest(n_estimators=250, n_jobs=n, random_state=0).fit(table) for n in (1, 3)
        )
        assert_array_equal(one.score_samples(table), three.score_samples(table))


@pytest.mark.parametrize("bootstrap", [False, True])
def test_trees_grow_on_the_rows_and_columns_that_they_name(bootstrap):
    X = np.random.default_rng(0).normal(size=(200, 6))
    options = {"max_samples": 0.4, "max_features": 2, "bootstrap": bootstrap}
    forest = IsolationForest(n_estimators=5, random_state=0, **options).fit(X)
    assert forest.max_samples_ == 80
    assert len(forest) == 5
    drawn = forest, forest.estimators_samples_, forest.estimators_features_
    for tree, rows, columns in zip(*drawn, strict=True):
        nodes, leaves = tree.tree_, tree.tree_.feature < 0
        assert (len(set(rows)) < len(rows) == 80) if bootstrap else len(set(rows)) == 80
        assert set(nodes.feature[~leaves]) == set(columns)
        reached = np.bincount(tree.apply(X[rows]), minlength=nodes.node_count)
        assert_array_equal(reached[leaves], nodes.n_node_samples[leaves])
        assert "is missing" in tree.to_text()


def test_a_warm_start_ends_as_one_fit_does(X, forest):
    grown = IsolationForest(n_estimators=10, contamination=0.05, random_state=0, warm_start=True)
    grown.fit(X).set_params(n_estimators=30).fit(X)
    assert_array_equal(grown.decision_function(X), forest.decision_function(X))
    with pytest.warns(UserWarning, match="does not fit new trees"):
        grown.fit(X)
    with pytest.raises(ValueError, match="must be larger or equal to the 30 trees"):
        grown.set_params(n_estimators=20).fit(X)
    with pytest.raises(ValueError, match="Keep it as it was"):
        grown.set_params(n_estimators=40, max_features=1).fit(X)
    assert_array_equal(grown.decision_function(X), forest.decision_function(X))


def test_a_warm_start_takes_new_levels_and_fewer_rows(X):
    grown = IsolationForest(n_estimators=10, random_state=0, warm_start=True).fit(X)
    later = X[:60].assign(way="phone")
    before = grown.score_samples(later[:2])
    grown.set_params(n_estimators=60).fit(later)
    assert (grown.score_samples(later[:2]) > before).all()


def test_files_and_pickles_give_the_same_scores_and_name_no_row(X, forest, tmp_path):
    forest.save(tmp_path / "odd.rfcore")
    stored = pickle.dumps(forest)
    assert b"account 1" not in stored
    for twin in rfcore.load(tmp_path / "odd.rfcore"), pickle.loads(stored):
        assert type(twin) is IsolationForest
        assert twin.get_params() == forest.get_params()
        assert_array_equal(twin.decision_function(X), forest.decision_function(X))
        assert_array_equal(twin.estimators_samples_, forest.estimators_samples_)


@pytest.mark.parametrize("entry", ["usual_length", "offset"])
def test_a_damaged_state_is_refused(forest, entry):
    state = forest.__getstate__()
    state["_model"]["task"][entry] = np.nan
    with pytest.raises(ValueError, match=entry):
        IsolationForest().__setstate__(state)


@pytest.mark.parametrize("n_rows", [1, 1500])
def test_onnx_gives_the_same_answers(X, n_rows):
    runtime = pytest.importorskip("onnxruntime")
    forest = IsolationForest(n_estimators=20, contamination=0.1, random_state=0)
    forest.fit(X[:n_rows].drop(columns="account"))
    session = runtime.InferenceSession(forest.to_onnx().SerializeToString())
    rows = X[:300].copy()
    rows.loc[0, "way"], rows.loc[1, "items"] = "new", np.nan
    feed = {each.name: rows[each.name].to_numpy() for each in session.get_inputs()}
    feed["way"] = rows.way.fillna("").to_numpy(object)
    labels, scores, decisions = session.run(["label", "score_samples", "decision_function"], feed)
    assert_array_equal(labels, forest.predict(rows))
    assert_allclose(scores, forest.score_samples(rows), rtol=1e-12)
    assert_allclose(decisions, forest.decision_function(rows), atol=1e-12)


def test_partial_dependence_is_of_the_path_length(X, forest):
    result = importance.partial_dependence(forest, X[:200], "way")
    lengths = dict(zip(result.grid[0], result.average, strict=True))
    assert lengths["wire"] < lengths["card"] - 2


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": "auto"},
        {"max_samples": 0},
        {"max_samples": 1.5},
        {"contamination": 0.0},
        {"contamination": 0.6},
        {"max_features": "sqrt"},
        {"max_features": 5},
        {"bootstrap": "yes"},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named(X, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        IsolationForest(**options).fit(X)


def test_max_samples_is_at_most_the_rows(X):
    with pytest.warns(UserWarning, match="max_samples=500 is more than the 40 rows"):
        assert IsolationForest(max_samples=500).fit(X[:40]).max_samples_ == 40


@pytest.mark.parametrize(
    "tool",
    [importance.oob_permutation_importance, importance.oob_impurity_importance, rfcore.report],
)
def test_tools_that_need_a_target_say_so(X, forest, tool):
    with pytest.raises(TypeError, match="IsolationForest"):
        tool(forest, X, np.zeros(len(X)))


def test_merge_refuses_it(forest):
    with pytest.raises(TypeError, match="merge cannot take an IsolationForest"):
        rfcore.merge([forest, forest])
