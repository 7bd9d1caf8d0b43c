"""`to_sklearn`, alone and through the tools that need scikit-learn's own classes."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import STEP, TASKS, column, forest_for, make_problem, one_tree
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.tree import export_text, plot_tree
from sklearn.utils import check_random_state

from rfcore import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from rfcore._inspect import sklearn_export

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def outputs(forest, X):
    return forest.predict_proba(X) if hasattr(forest, "classes_") else forest.predict(X)


@pytest.mark.parametrize("task", TASKS)
def test_the_export_is_the_same_forest(task):
    X, y = make_problem(task, 150, gaps=0.2)
    forest = forest_for(task, n_estimators=4, min_samples_leaf=2).fit(X, y)
    exported = forest.to_sklearn()
    assert type(exported) is getattr(ensemble, type(forest).__name__)
    rows = make_problem(task, 200, gaps=0.3, seed=1)[0].astype(np.float32)
    rows[::9, 2] = np.nan  # a column that had no gaps
    for each in exported, pickle.loads(pickle.dumps(exported)):
        assert_allclose(outputs(each, rows), outputs(forest, rows), atol=1e-12)
    assert_array_equal(exported.apply(rows), forest.apply(rows))
    assert (exported.decision_path(rows)[0] != forest.decision_path(rows)[0]).nnz == 0
    assert_allclose(exported.feature_importances_, forest.feature_importances_, atol=1e-9)
    assert [tree.get_depth() for tree in exported] == [view.get_depth() for view in forest]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True))
def test_float32_values_beside_a_threshold_keep_their_side(values):
    forest = one_tree().fit(column(values), [0, 1])
    most = np.finfo(np.float32).max
    nearest = np.float32(np.clip(forest[0].tree_.threshold[0], -most, most))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "scikit-learn casts X")
        exported = forest.to_sklearn()
    for cell in np.nextafter(nearest, [-most, nearest, most]):
        assert exported.predict([[cell]]) == forest.predict([[cell]])


def test_a_split_of_missing_from_present():
    forest = one_tree().fit(column([5, 5, 5, np.nan, np.nan, np.nan]), [0, 0, 0, 1, 1, 1])
    exported = forest.to_sklearn()
    assert exported[0].tree_.threshold[0] == np.inf
    assert exported.predict(column([-1e38, 1e38, np.nan])).tolist() == [0, 0, 1]


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_votes_and_labels(voting, n_outputs):
    X, y = make_problem("seven classes", 120)
    labels = np.array(list("gfedcba"))[y if n_outputs == 1 else np.c_[y % 2, y]]
    forest = RandomForestClassifier(4, voting=voting, max_depth=3, random_state=0).fit(X, labels)
    exported = forest.to_sklearn()
    for ours, theirs in zip(forest.predict_proba(X), exported.predict_proba(X), strict=True):
        assert_allclose(theirs, ours)
    assert_array_equal(exported.predict(X), forest.predict(X))
    assert_allclose(exported[0].tree_.value.sum(axis=2), 1)


def test_several_real_outputs():
    X, y = make_problem("regression", 80)
    forest = forest_for("regression", n_estimators=3).fit(X, np.c_[y, y**2])
    assert_allclose(forest.to_sklearn().predict(X), forest.predict(X))


def test_monotonic_bounds_carry_over():
    X, y = make_problem("two classes", 150)
    forest = forest_for("two classes", n_estimators=3, monotonic_cst=[0, 0, 1, -1, 0]).fit(X, y)
    assert_allclose(forest.to_sklearn().predict_proba(X), forest.predict_proba(X))


@pytest.mark.parametrize("seed", [2**40, np.random.default_rng(0)])
def test_parameters_become_ones_that_scikit_learn_can_fit_with(seed):
    X, y = make_problem("two classes", 60)
    options = {"max_features": "oob", "oob_score": "f1", "max_depth": 2, "random_state": seed}
    forest = RandomForestClassifier("auto", n_jobs=1, **options).fit(X, y)
    exported = forest.to_sklearn()
    assert exported.n_estimators == len(exported.estimators_) == forest.n_estimators_
    assert (exported.max_features, exported.max_depth) == (forest.max_features_, 2)
    assert clone(exported).set_params(n_estimators=30).fit(X, y).score(X, y) > 0.5


def test_trees_of_all_batches_are_counted():
    X = column(range(8))
    forest = RandomForestClassifier(2, random_state=0).partial_fit(X, STEP)
    exported = forest.set_params(criterion="entropy").partial_fit(X, STEP + 1).to_sklearn()
    assert exported.n_estimators == 4
    assert [tree.criterion for tree in exported] == ["gini"] * 2 + ["entropy"] * 2
    assert_allclose(exported.predict_proba(X), forest.predict_proba(X))


def test_editing_the_export_leaves_the_forest_alone():
    X = column(range(8))
    forest = one_tree().fit(X, STEP)
    exported = forest.to_sklearn()
    exported[0].tree_.value[:] = exported[0].tree_.threshold[:] = exported.classes_[:] = 0
    assert_array_equal(forest.predict(X), STEP)
    assert forest[0].tree_.value[0].tolist() == [[0.5, 0.5]]


def test_feature_names_carry_over():
    X = pd.DataFrame({"flat": 1.0, "age": range(8)})
    exported = one_tree().fit(X, STEP).to_sklearn()
    assert exported.feature_names_in_.tolist() == ["flat", "age"]
    assert_array_equal(exported.predict(X), STEP)


def test_ordered_and_date_columns_become_numbers():
    rng = np.random.default_rng(0)
    places, days = rng.integers(0, 3, 80), rng.integers(19_000, 19_004, 80)
    sizes = pd.Categorical.from_codes(places, [30, 10, 20], ordered=True)
    X = pd.DataFrame({"size": sizes, "day": pd.to_datetime(days, unit="D")})
    forest = one_tree(RandomForestRegressor).fit(X, places * 100 + days)
    with pytest.warns(UserWarning, match="only numbers, so convert column 'size', column 'day'"):
        exported = forest.to_sklearn()
    numbers = pd.DataFrame({"size": places, "day": days * 86_400e6})
    assert_array_equal(exported.predict(numbers), forest.predict(X))


def test_refusals():
    with pytest.raises(NotFittedError):
        RandomForestClassifier().to_sklearn()
    with pytest.raises(ValueError, match=r"unordered categories.*'town'.*Encode"):
        one_tree().fit(pd.DataFrame({"town": list("aaaabbbb")}), STEP).to_sklearn()
    with pytest.raises(ValueError, match=r"decision_threshold=None.*0\.3"):
        one_tree(decision_threshold=0.3).fit(column(range(8)), STEP).to_sklearn()


@pytest.mark.parametrize(
    ("values", "y", "options"),
    [
        (1_700_000_000 + np.arange(8), STEP, {}),
        (1_700_000_000 + np.arange(8), np.arange(8) % 2, {}),
        ([-5, 1, 1 + 1e-10, 1 + 2e-10, 7], [0, 1, 0, 1, 0], {}),
        (1 + 1e-10 * np.arange(8), STEP, {"n_estimators": 30, "bootstrap": True}),
        ([1e300, 2e300, 3e300], [0, 1, 0], {}),
    ],
)
def test_a_warning_where_float32_is_too_coarse(values, y, options):
    forest = one_tree(**options).fit(pd.DataFrame({"flat": 0.1, "time": values}), y)
    with pytest.warns(UserWarning, match="float32, which merges .* in column 'time', so"):
        forest.to_sklearn()


def test_no_warning_for_thresholds_that_meet_by_chance():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random(400), rng.random(400).round(1), rng.random(400) * 1e9]
    forest = RandomForestRegressor(20, random_state=0, n_jobs=1).fit(X, rng.random(400))
    splits = np.unique(np.concatenate([view.tree_.threshold for view in forest]))
    assert len(np.unique(splits.astype(np.float32))) < len(splits)
    assert len(forest.to_sklearn()) == 20


CONSUMED = [("regression", {}), ("two classes", {}), ("seven classes", {"voting": "hard"})]


@pytest.mark.parametrize(("task", "options"), CONSUMED)
def test_shap_explains_the_export(task, options):
    import shap

    X, y = make_problem(task, 120, gaps=0.1)
    X = X.astype(np.float32)
    forest = forest_for(task, n_estimators=1, max_depth=5, **options).fit(X, y)
    explainer = shap.TreeExplainer(forest.to_sklearn())
    totals = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    assert_allclose(totals, outputs(forest, X), atol=1e-9)
    # The base value is the mean over the drawn rows only if the node weights are true.
    drawn = outputs(forest, X[forest.estimators_samples_[0]])
    assert_allclose(explainer.expected_value, drawn.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize(("task", "options"), CONSUMED)
def test_onnx_runs_the_export(task, options):
    import onnxruntime

    # skl2onnx lags behind scikit-learn, and cannot be imported beside a release that it lacks.
    to_onnx = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx
    forest = forest_for(task, n_estimators=5, max_depth=5, **options).fit(*make_problem(task, 120))
    rows = make_problem(task, 200, seed=1)[0].astype(np.float32)
    plain = None if task == "regression" else {"zipmap": False}
    graph = to_onnx(forest.to_sklearn(), rows[:1], options=plain).SerializeToString()
    runtime = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    found = runtime.run(None, {"X": rows})[-1]
    assert_allclose(found.squeeze(), outputs(forest, rows), atol=1e-5)


def test_plot_tree_and_export_text_show_the_export():
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    ax = FigureCanvasAgg(Figure()).figure.subplots()
    tree = one_tree().fit(column(range(8)), STEP).to_sklearn()[0]
    boxes = plot_tree(tree, feature_names=["age"], filled=True, ax=ax)
    assert boxes[0].get_text() == "age <= 3.5\ngini = 0.5\nsamples = 8\nvalue = [4, 4]"
    assert "age >  3.50\n|   |--- class: 1" in export_text(tree, feature_names=["age"])


@pytest.mark.parametrize("kind", [ExtraTreesClassifier, ExtraTreesRegressor])
def test_extra_trees_become_extra_trees(kind):
    X, y = make_problem("two classes", 150, gaps=0.2)
    X = X.astype(np.float32)
    forest = kind(4, min_samples_leaf=3, random_state=0).fit(X, y)
    exported = pickle.loads(pickle.dumps(forest.to_sklearn()))
    assert type(exported) is getattr(ensemble, kind.__name__)
    assert exported[0].splitter == "random"
    assert_allclose(outputs(exported, X), outputs(forest, X), atol=1e-12)
    assert_array_equal(exported[1].apply(X), forest[1].apply(X))


def test_calibration_is_refused_and_other_new_options_leave_parameters_that_fit():
    X, y = make_problem("two classes", 150)
    with pytest.raises(ValueError, match="no calibration"):
        RandomForestClassifier(40, calibration="oob", random_state=0).fit(X, y).to_sklearn()
    options = {"min_samples_leaf": "oob", "class_sampling": "balanced", "keep_rows": True}
    forest = RandomForestClassifier(40, replace=False, random_state=0, **options).fit(X, y)
    exported = forest.to_sklearn()
    assert exported.min_samples_leaf == forest.min_samples_leaf_
    assert clone(exported).fit(X, y).score(X, y) > 0.5


def test_the_export_claims_no_bootstrap():
    """forestci, for one, draws each tree's rows again from its random_state."""
    X, y = make_problem("regression", 60)
    exported = forest_for("regression", n_estimators=3).fit(X, y).to_sklearn()
    for tree in exported:
        with pytest.raises(ValueError, match=r"no seed draws .*estimators_samples_"):
            check_random_state(tree.random_state)
    assert not hasattr(exported, "estimators_samples_")
    assert clone(exported).fit(X, y).score(X, y) > 0.5


def test_an_untested_release_has_to_pass_a_trial(monkeypatch):
    X, y = make_problem("regression", 80, gaps=0.2)
    forest = forest_for("regression", n_estimators=2).fit(X.astype(np.float32), y)
    monkeypatch.setattr("sklearn.__version__", "1.8.0")
    assert len(forest.to_sklearn()) == 2
    monkeypatch.setattr("sklearn.__version__", "2.1.dev0")
    assert len(forest.to_sklearn()) == 2
    monkeypatch.delitem(sklearn_export._NODE_FIELDS, "missing_go_to_left")
    with pytest.raises(RuntimeError, match="routes rows otherwise"):
        forest.to_sklearn()
    monkeypatch.setattr("sklearn.tree._tree.Tree", lambda another_signature: None)
    with pytest.raises(RuntimeError, match=r"2\.1\.dev0 cannot take the export.*1\.9 or 1\.10"):
        forest.to_sklearn()
