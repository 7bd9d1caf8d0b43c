"""`estimators_` and `decision_path`, against statistics taken straight from each node's rows."""

import gc
import pickle
import tracemalloc
import weakref
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import STEP, TASKS, column, forest_for, make_problem, one_tree
from scipy.sparse import csr_array
from scipy.special import xlogy
from sklearn.base import clone

from rfcore import RandomForestClassifier, RandomForestRegressor

ARRAYS = [
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "missing_go_to_left",
    "impurity",
    "value",
    "n_node_samples",
    "weighted_n_node_samples",
]


def rows_by_node(tree, X):
    """A mask, nodes x rows, from walking the public arrays."""
    inside = np.zeros((tree.node_count, len(X)), bool)
    inside[0] = True
    for node in np.flatnonzero(tree.children_left >= 0):
        cells = X[:, tree.feature[node]]
        left = np.where(
            np.isnan(cells), tree.missing_go_to_left[node], cells <= tree.threshold[node]
        )
        inside[tree.children_left[node]] = inside[node] & (left == 1)
        inside[tree.children_right[node]] = inside[node] & (left == 0)
    return inside


def value_and_impurity(criterion, n_classes, y, weights):
    if n_classes:
        shares = np.bincount(y, weights, n_classes) / weights.sum()
        entropy = -xlogy(shares, shares).sum() / np.log(2)
        return shares, 1 - shares @ shares if criterion == "gini" else entropy
    if criterion == "absolute_error":
        return None, min(np.average(abs(y - centre), weights=weights) for centre in y)
    mean = np.average(y, weights=weights)
    losses = xlogy(y, y / (mean or 1)) if criterion == "poisson" else (y - mean) ** 2
    return [mean], np.average(losses, weights=weights)


@pytest.mark.parametrize("task", TASKS)
@settings(derandomize=True, deadline=None, max_examples=8)
@given(seed=st.integers(0, 999), bootstrap=st.booleans(), min_leaf=st.sampled_from([1, 4]))
def test_every_node_describes_its_rows(task, seed, bootstrap, min_leaf):
    X, y = make_problem(task, 50, gaps=0.2, seed=seed)
    weights = np.random.default_rng(seed).exponential(size=50)
    forest = forest_for(task, n_estimators=2, bootstrap=bootstrap, min_samples_leaf=min_leaf)
    view = forest.fit(X, y, weights).estimators_[1]
    if bootstrap:
        weights = np.bincount(forest.estimators_samples_[1], minlength=50)
    tree, inside = view.tree_, rows_by_node(view.tree_, X)
    assert_array_equal(tree.n_node_samples, inside[:, weights > 0].sum(axis=1))
    assert_allclose(tree.weighted_n_node_samples, inside @ weights)
    for node, rows in enumerate(inside):
        value, impurity = value_and_impurity(*TASKS[task], y[rows], weights[rows])
        assert tree.impurity[node] == pytest.approx(impurity, abs=1e-12)
        if value is not None:
            assert_allclose(tree.value[node, 0], value, atol=1e-12)
    assert view.get_depth() == tree.max_depth == inside.sum(axis=0).max() - 1
    assert view.get_n_leaves() == (tree.children_left == -1).sum()
    leaves = np.flatnonzero(tree.feature == -2)
    assert_array_equal(view.apply(X), leaves[inside[leaves].argmax(axis=0)])


def test_a_stump_with_a_gap():
    forest = one_tree(RandomForestRegressor, max_depth=1)
    tree = forest.fit(column([np.nan, 1, 2, 8, 9]), [3, 3, 3, 7, 7])[0].tree_
    expected = {
        "children_left": [1, -1, -1],
        "children_right": [2, -1, -1],
        "feature": [0, -2, -2],
        "threshold": [5, -2, -2],
        "missing_go_to_left": [1, 0, 0],
        "impurity": [3.84, 0, 0],
        "value": [[[4.6]], [[3]], [[7]]],
        "n_node_samples": [5, 3, 2],
        "weighted_n_node_samples": [5, 3, 2],
    }
    for name in ARRAYS:
        assert_allclose(getattr(tree, name), expected[name], err_msg=name)


def test_a_tree_of_one_leaf():
    forest = one_tree().fit(column([1, 1, 1, 1]), list("aaab"))
    view = forest[0]
    assert (view.get_depth(), view.get_n_leaves(), view.tree_.node_count) == (0, 1, 1)
    assert view.tree_.value.tolist() == [[[0.75, 0.25]]]
    assert view.feature_importances_.tolist() == [0]
    assert forest.decision_path(column([5]))[0].toarray().tolist() == [[1]]


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-9), (-1e12, 1)])
def test_variance_survives_an_offset(offset, scale):
    y = np.random.default_rng(0).integers(0, 9, 60) * scale + offset
    tree = one_tree(RandomForestRegressor).fit(column(range(60)), y)[0].tree_
    for impurity, rows in zip(tree.impurity, rows_by_node(tree, column(range(60))), strict=True):
        exact = np.array(list(map(Fraction, y[rows])))
        variance = ((exact - exact.mean()) ** 2).mean()
        assert_allclose(impurity, float(variance), rtol=1e-6 + abs(offset) * 1e-15)


def test_poisson_deviance_survives_an_offset():
    forest = one_tree(RandomForestRegressor, criterion="poisson").fit(column(range(8)), STEP + 1e9)
    assert_allclose(forest[0].tree_.impurity[0], 0.25 / 2e9, rtol=1e-5)  # variance / (2 mean)


def test_a_tiny_weight_on_a_huge_target_leaves_the_mean_precise():
    forest = one_tree(RandomForestRegressor).fit(column([0, 1]), [1e9, 1e-9], [1e-20, 1])
    assert_allclose(forest[0].tree_.value[0, 0], [1e-9 + 1e-11], rtol=1e-12)


def test_a_tree_9999_deep():
    X, y = column(range(10_000)), np.arange(10_000) % 2
    forest = one_tree().fit(X, y)
    tree = forest[0].tree_
    assert (tree.max_depth, tree.n_node_samples[0]) == (9_999, 10_000)
    assert tree.impurity[0] == pytest.approx(0.5)
    assert forest.decision_path(X[[0, -1, 5_000]])[0].sum(axis=1).max() > 4_000


def test_many_classes_cost_no_dense_values_until_asked():
    X, y = column(range(600)), np.arange(600) // 2
    forest = one_tree().fit(X, y)
    tracemalloc.start()
    view = forest[0]
    found = view.get_depth(), view.predict(X[-1:]), view.tree_.n_node_samples[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[1:] == (299, 600)
    assert peak < view.tree_.value.nbytes / 10


def test_outputs_with_fewer_classes_are_padded():
    y = np.array([["a", "x"], ["a", "y"], ["b", "z"], ["b", "z"]])
    view = one_tree().fit(column(range(4)), y)[0]
    assert_allclose(view.tree_.value[0], [[0.5, 0.5, 0], [0.25, 0.25, 0.5]])
    assert view.tree_.impurity[0] == pytest.approx((0.5 + 0.625) / 2)
    assert_array_equal(view.predict(column(range(4))), y)
    assert [each.shape for each in view.predict_proba(column([0]))] == [(1, 2), (1, 3)]


def test_each_tree_keeps_the_criterion_that_grew_it():
    X, y = column(range(4)), [0, 0, 0, 8]
    forest = one_tree(RandomForestRegressor, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=2, criterion="absolute_error").fit(X, y)
    forest.set_params(n_estimators=3, criterion="poisson").fit(X, y)
    assert_allclose([view.tree_.impurity[0] for view in forest], [12, 2, 2 * np.log(4)])
    assert_allclose([view.tree_.value[0, 0, 0] for view in forest], [2, 0, 2])


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_the_forest_is_the_mean_of_its_views(voting):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.random(90), "town": rng.choice(list("pqrst"), 90)})
    y = rng.choice(["no", "yes"], 90)
    options = {"voting": voting, "decision_threshold": 0.1, "min_samples_leaf": 4}
    forest = RandomForestClassifier(7, random_state=0, **options).fit(X, y)
    shares = np.array([view.predict_proba(X[["town", "size"]]) for view in forest])
    labels = np.array([view.predict(X) for view in forest])
    assert_array_equal(labels, forest.classes_[shares.argmax(axis=2)])
    votes = shares if voting == "soft" else labels[:, :, None] == forest.classes_
    assert_allclose(votes.mean(axis=0), forest.predict_proba(X))
    assert_array_equal(np.transpose([view.apply(X) for view in forest]), forest.apply(X))
    importances = [view.feature_importances_ for view in forest]
    assert_allclose(np.mean(importances, axis=0), forest.feature_importances_)


def test_a_regression_view_predicts_numbers_from_sparse_rows_too():
    X, y = make_problem("regression", 60)
    forest = forest_for("regression", n_estimators=4).fit(X, np.c_[y, -y])
    assert_allclose(np.mean([view.predict(csr_array(X)) for view in forest], 0), forest.predict(X))
    assert not hasattr(forest[0], "predict_proba")
    with pytest.raises(ValueError, match="RandomForestRegressor is expecting 5 features"):
        forest[0].predict(X[:, :2])


@pytest.mark.parametrize("task", ["two classes", "absolute error"])
def test_views_are_read_only(task):
    forest = forest_for(task, n_estimators=2).fit(*make_problem(task, 30))
    for name in ARRAYS:
        with pytest.raises(ValueError, match="read-only"):
            getattr(forest[0].tree_, name)[0] = 0
        with pytest.raises(AttributeError, match="read-only"):
            setattr(forest[0].tree_, name, None)
    with pytest.raises(TypeError):
        forest.estimators_[0] = forest[1]


def test_estimators_index_like_a_list():
    forest = forest_for("regression", n_estimators=4).fit(*make_problem("regression", 60))
    views = forest.estimators_
    roots = [view.tree_.impurity[0] for view in views]
    assert len(set(roots)) == len(views) == len(forest) == 4
    assert views[-1].tree_.impurity[0] == views[np.int64(3)].tree_.impurity[0] == roots[3]
    assert [view.tree_.impurity[0] for view in views[::-2]] == roots[::-2]
    assert forest.estimators_[2].tree_.feature is forest.estimators_[2].tree_.feature
    with pytest.raises(IndexError, match="no tree 4"):
        views[4]


def test_a_view_outlives_a_refit_and_lets_the_old_model_go():
    X = column(range(8))
    forest = one_tree().fit(X, STEP)
    view, model = forest[0], weakref.ref(forest._model)
    forest.fit(X, 1 - STEP)
    gc.collect()
    assert model() is None
    assert_array_equal(view.predict(X), STEP)
    assert_array_equal(forest[0].predict(X), 1 - STEP)


def test_views_pickle_after_use():
    X, y = make_problem("two classes", 40)
    forest = forest_for("two classes", n_estimators=3).fit(X, y)
    shares, impurity = forest[2].predict_proba(X), forest[2].tree_.impurity
    alone, together = (pickle.loads(pickle.dumps(each)) for each in (forest[2], forest.estimators_))
    for view in alone, together[2]:
        assert_array_equal(view.predict_proba(X), shares)
        assert_array_equal(view.tree_.impurity, impurity)


def test_decision_path_marks_the_nodes_of_each_row():
    X, y = make_problem("seven classes", 70, gaps=0.2)
    forest = forest_for("seven classes", n_estimators=3).fit(X, y)
    paths, starts = forest.decision_path(X)
    inside = np.vstack([rows_by_node(view.tree_, X) for view in forest])
    assert_array_equal(paths.toarray(), inside.T)
    assert paths.format == "csr" and paths.has_canonical_format
    assert_array_equal(starts, np.cumsum([0] + [view.tree_.node_count for view in forest]))


def test_paths_follow_categories_and_sparse_rows():
    X, y = make_problem("regression", 2000, gaps=0.1)
    for options, rows in ({"categorical_features": [2]}, X), ({}, csr_array(X)):
        forest = forest_for("regression", n_estimators=20, n_jobs=2, **options).fit(X, y)
        paths, starts = forest.decision_path(rows)
        is_leaf = np.concatenate([view.tree_.feature == -2 for view in forest])
        ends = paths.indices[is_leaf[paths.indices]].reshape(-1, 20)
        assert_array_equal(ends - starts[:-1], forest.apply(X))


def test_what_scikit_learns_trees_also_have():
    X = pd.DataFrame({"town": list("aabbccdd") * 5, "age": range(40)})
    forest = RandomForestRegressor(2, criterion="poisson", random_state=0).fit(X, X.age % 8)
    view = forest[1]
    for arrays in (view.tree_, pickle.loads(pickle.dumps(view.tree_))):
        assert_array_equal(arrays.apply(X), forest.apply(X)[:, 1])
    assert view.get_params() == {"criterion": "poisson", "random_state": view.random_state}
    assert view.random_state != forest[0].random_state
    assert clone(view) is view
    with pytest.raises(AttributeError, match="read-only"):
        view.tree_ = None


def test_views_are_kept_between_reads_within_a_budget(monkeypatch):
    forest = forest_for("regression", n_estimators=9).fit(*make_problem("regression", 60))
    values = [view.tree_.value for view in forest]
    assert all(forest.estimators_[k].tree_.value is values[k] for k in range(9))
    monkeypatch.setattr("rfcore._inspect.tree_view._KEPT_BYTES", 0)
    forest.fit(*make_problem("regression", 60))
    alive = [weakref.ref(view) for view in forest]
    assert [each() is not None for each in alive] == [False] * 7 + [True] * 2
    assert_array_equal(forest[0].tree_.value, values[0])
