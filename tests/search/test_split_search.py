"""Every search path against brute force, and against the other paths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_every_split_is_best, assert_same_trees, use_build
from problems import FAST_TASKS, TASKS, forest_for, make_problem, sparse_problem
from scipy import sparse
from sklearn.base import clone

from rfcore._base.processor import usable_suffixes

COLUMN_MIXES = {
    "two values": (2, 2, 2),
    "few values": (3, 9, 16),
    "all distinct": (0, 0),
    "mixed": (2, 5, 40, 300, 0),
}


def check(task, X, y, weights=None, **options):
    forest = forest_for(task, **{"n_estimators": 1, "max_features": None} | options)
    assert_every_split_is_best(forest.fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("spans", COLUMN_MIXES.values(), ids=COLUMN_MIXES)
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_whole_trees_pass_through_every_node_size(task, spans, gaps):
    check(task, *make_problem(task, 700, spans, gaps))


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("spans", [(2, 2), (4, 12), (0, 30)])
def test_roots_on_both_sides_of_each_switch_over(task, spans):
    edges = (16, 17, 19, 22, 29, 32, 40, 46, 64, 128, 256)
    for n_rows in [2, 3, 4, 5, *(edge + step for edge in edges for step in (0, 1))]:
        X, y = make_problem(task, n_rows, spans, seed=n_rows)
        check(task, X, y, bootstrap=False, max_depth=1)


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("noise", [0.01, 100])
def test_bins_never_hide_the_best_split(task, noise):
    for seed in range(4):
        X, y = make_problem(task, 1200, (0, 700), gaps=0.05 * (seed % 2), noise=noise, seed=seed)
        if task == "regression" and seed > 1:
            y = y**5  # heavy tails put the best split next to an outlier
        check(task, X, y, max_depth=2, random_state=seed)


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("min_leaf", [2, 7, 150])
def test_least_leaf_size(task, min_leaf):
    check(task, *make_problem(task, 600, gaps=0.1), min_samples_leaf=min_leaf)


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("draws", [4096, 4097, 8192, 8193, 3_000_000])
def test_rows_drawn_very_often(task, draws):
    X, y = make_problem(task, 60, gaps=0.1)
    check(task, X, y, np.geomspace(1, 1000, 60), max_samples=draws)


@pytest.mark.parametrize("task", FAST_TASKS)
def test_more_candidates_than_lanes(task):
    check(task, *make_problem(task, 400, (2, 0, 7, 2) * 5, gaps=0.1), max_depth=4)


def test_many_classes():
    X, y = make_problem("regression", 700, (0, 20))
    check("seven classes", X, y.argsort().argsort() // 10, max_depth=3)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "options", [{}, {"min_samples_leaf": 4}, {"min_weight_fraction_leaf": 0.07}]
)
@pytest.mark.parametrize("bootstrap", [False, True])
def test_general_path(task, options, bootstrap):
    X, y = make_problem(task, 90, gaps=0.1)
    weights = np.random.default_rng(0).exponential(size=90) * (np.arange(90) % 11 != 5)
    check(task, X, y, weights, bootstrap=bootstrap, **options)


@pytest.mark.parametrize("task", ["two classes", "regression", "entropy"])
def test_weights_twenty_orders_apart(task):
    check(task, *make_problem(task, 80), np.tile([1e-20, 1], 40), bootstrap=False)


@pytest.mark.parametrize("task", TASKS)
def test_several_outputs(task):
    X, y = make_problem(task, 70, gaps=0.1)
    other = make_problem(task, 70, seed=1)[1]
    offset = 1 if task == "poisson" else 0
    check(task, X, np.c_[y, other] + offset)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e9), (1e90, 0), (1e-99, 0)])
def test_targets_of_any_scale(scale, offset):
    X, y = make_problem("regression", 400)
    check("regression", X, y * scale + offset)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    task=st.sampled_from(list(TASKS)),
    n_rows=st.integers(1, 45),
    spans=st.lists(st.sampled_from([0, 1, 2, 3, 10]), min_size=1, max_size=10),
    gaps=st.sampled_from([0, 0.3, 1]),
    min_leaf=st.integers(1, 3),
    seed=st.integers(0, 10**6),
)
def test_any_small_table(task, n_rows, spans, gaps, min_leaf, seed):
    X, y = make_problem(task, n_rows, spans, gaps, seed=seed)
    check(task, X, y, min_samples_leaf=min_leaf, random_state=seed)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("max_features", [1, 3, 6, None])
def test_all_builds_give_the_same_bits(task, max_features, monkeypatch):
    X, y = make_problem(task, 3000, (2, 5, 40, 0, 0, 2, 2, 300, 0, 7, 1), gaps=0.05)
    options = {"n_estimators": 2, "max_features": max_features, "categorical_features": [2, 7]}
    vector = forest_for(task, **options).fit(X, y)
    for suffix in usable_suffixes()[1:]:
        use_build(monkeypatch, suffix)
        assert_same_trees(vector, forest_for(task, **options).fit(X, y))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_features": 2},
        {"min_samples_leaf": 3},
        {"max_leaf_nodes": 30, "max_features": 5},
        {"bootstrap": False, "max_features": 5},
        {"min_weight_fraction_leaf": 0.01},
    ],
    ids=str,
)
def test_sparse_matrices_grow_the_dense_forest(task, options):
    X, y = sparse_problem(task, 1500 if task in FAST_TASKS else 400)
    weights = np.random.default_rng(1).random(len(y))
    dense = forest_for(task, n_estimators=3, **options).fit(X, y, weights)
    for layout in (sparse.csr_array, sparse.csc_matrix):
        forest = forest_for(task, n_estimators=3, **options).fit(layout(X), y, weights)
        assert_same_trees(forest, dense)
        np.testing.assert_array_equal(forest.predict(layout(X)), dense.predict(X))
        np.testing.assert_array_equal(forest.apply(layout(X)), dense.apply(X))


@pytest.mark.parametrize("task", ["two classes", "regression"])
@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 300}, {"max_depth": 11}], ids=str)
@pytest.mark.parametrize("n_rows, n_columns, filled", [(1500, 2000, 0.05), (12, 70_000, 0.01)])
def test_subtrees_of_a_wide_sparse_matrix(task, options, n_rows, n_columns, filled):
    """The root has too many cells for one copy. In the second shape, so has one row alone."""
    rng = np.random.default_rng(0)
    X = rng.choice(np.float32([-2, 1, 3, np.nan]), (n_rows, n_columns))
    X[1:][rng.random(X[1:].shape) > filled] = 0
    y = np.nan_to_num(X[:, :300]).sum(axis=1) + rng.normal(size=n_rows)
    y = y if task == "regression" else y > 0
    forest = forest_for(task, n_estimators=3, max_features="sqrt", bootstrap=False, **options)
    assert_same_trees(clone(forest).fit(sparse.csr_array(X), y), forest.fit(X, y))


def test_a_sparse_row_that_is_drawn_more_often_than_there_are_rows():
    """Draw counts lie past the bag's end, and this one just where a 67th sample's row would."""
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(1000) % 2, rng.random((1000, 2))]
    y = 100 * X[:, 0] + rng.random(1000)
    weights = np.zeros(1000)
    weights[:65], weights[4 * 66] = 40, 3e7
    forest = forest_for("regression", n_estimators=1, max_features=1.0, max_samples=1.0)
    assert_same_trees(clone(forest).fit(sparse.csr_array(X), y, weights), forest.fit(X, y, weights))


@pytest.mark.parametrize("task", ["two classes", "regression"])
def test_sparse_matrices_under_constraints(task):
    X, y = sparse_problem(task, 400)
    options = {"n_estimators": 3, "monotonic_cst": [1, 0, -1] * 8}
    forest = forest_for(task, **options).fit(sparse.csr_array(X), y)
    assert_same_trees(forest, forest_for(task, **options).fit(X, y))
