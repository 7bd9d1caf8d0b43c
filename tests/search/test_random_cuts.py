"""Extra trees: where their thresholds fall, and which of them wins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_trees, nodes_with_rows, side_costs, use_build
from problems import FAST_TASKS, TASKS, column, extra_trees_for, make_problem, sparse_problem
from scipy import sparse, stats

from rfcore._grow import ranks

INF, NAN = np.inf, np.nan


def roots(task, X, y, n_trees, **options):
    """The column, threshold and side for gaps of many stumps."""
    trees = (
        extra_trees_for(task, n_estimators=n_trees, max_depth=1, **options).fit(X, y)._model.trees
    )
    columns, _, thresholds, gaps_left = (each[trees.node_start[:-1]] for each in trees.unpacked())
    return columns, thresholds, gaps_left


@pytest.mark.parametrize("task", ["two classes", "regression", "entropy"])
@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("extremes", [[], [NAN], [-INF, INF, NAN]], ids=str)
def test_thresholds_are_uniform_among_the_values_not_the_ranks(task, layout, extremes):
    X = column([-2.1, 0, 0, *np.geomspace(0.001, 30, 40), *extremes])
    _, thresholds, _ = roots(task, layout(X), np.arange(len(X)) % 2, 2000)
    assert stats.kstest(thresholds, stats.uniform(-2.1, 32.1).cdf).pvalue > 0.001


@pytest.mark.parametrize("listed", [3, 1 << 16])
def test_thresholds_are_uniform_within_each_node(listed, monkeypatch):
    monkeypatch.setattr(ranks, "_MOST_LISTED", listed)
    X, y = make_problem("regression", 1500, (0, 0, 50))
    X, places = np.exp(X * [9, 1, 0.1]), []
    forest = extra_trees_for("regression", n_estimators=2, max_features=1).fit(X, y)
    for tree in (view.tree_ for view in forest.estimators_):
        for node, rows, left in nodes_with_rows(tree, X, np.arange(len(X))):
            if left is not None:
                values = X[rows, tree.feature[node]]
                places.append((tree.threshold[node] - values.min()) / np.ptp(values))
    assert stats.kstest(places, "uniform").pvalue > 0.001


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gaps", [[], [NAN]], ids=str)
@pytest.mark.parametrize(
    "close",
    [
        2.0**29 + np.r_[:40, 1000],
        20240100 + np.r_[1:32, 101:129],
        1.7e9 + np.r_[:40, 1000] / 8,
        2.0**23 + np.r_[:40, 100],
    ],
    ids=["numbers", "dates", "seconds", "whole floats"],
)
def test_thresholds_are_uniform_among_doubles_that_floats_hardly_tell_apart(close, gaps, sign):
    X, places = sign * np.c_[[0, *close, *gaps], np.full(1 + len(close) + len(gaps), 0.1)], []
    forest = extra_trees_for("regression", n_estimators=30).fit(X, np.arange(len(X)))
    np.testing.assert_array_equal(forest.predict(X), np.arange(len(X)))
    for tree in (view.tree_ for view in forest.estimators_):
        for node, rows, left in nodes_with_rows(tree, X, np.arange(len(X))):
            if left is not None and tree.threshold[node] < INF:
                least, greatest = np.nanmin(X[rows, 0]), np.nanmax(X[rows, 0])
                places.append((tree.threshold[node] - least) / (greatest - least))
    assert stats.kstest(places, "uniform").pvalue > 0.001


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("sign", "share"), [(1, 1 / 3), (-1, 2 / 3)])
def test_a_cut_between_floats_of_unequal_steps_follows_their_distances(layout, sign, share):
    X = sign * column([2**24 - 1, 2**24, 2**24 + 2], np.float32)
    _, thresholds, _ = roots("regression", layout(X), [0, 1, 2], 3000)
    assert np.mean(thresholds < X[1]) == pytest.approx(share, abs=0.03)


def test_the_thresholds_of_one_node_are_independent():
    """Of two equal columns the cut nearer the step wins: the lesser of two uniform distances."""
    X = np.tile(column(np.linspace(0, 1, 1000), np.float32), 2)
    columns, thresholds, _ = roots("two classes", X, X[:, 0] > 0.5, 3000, max_features=2)
    assert stats.kstest(2 * abs(thresholds - 0.5), stats.beta(1, 2).cdf).pvalue > 0.001
    assert 0.46 < columns.mean() < 0.54


def test_gaps_take_either_side_of_a_threshold():
    _, thresholds, gaps_left = roots("regression", column([0, 1, 2, NAN]), [0, 1, 2, 3], 1000)
    assert thresholds.max() < 2
    assert 0.45 < gaps_left.mean() < 0.55


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "values",
    [
        [-INF, INF],
        [1, INF],
        [-INF, 0],
        [-INF, 0, INF],
        [0, NAN],
        [INF, NAN],
        [-INF, -1, 0, 3, INF, NAN],
        [-1.7e308, 1.7e308, 0],
        [0, 5e-324, 1, np.nextafter(1, 2)],
    ],
    ids=str,
)
def test_any_two_values_end_in_different_leaves(values, layout):
    for repeats in (1, 3):
        X, y = layout(column(values * repeats)), np.tile(np.arange(len(values)), repeats)
        forest = extra_trees_for("regression", n_estimators=30).fit(X, y)
        np.testing.assert_array_equal(forest.predict(X), y)


@pytest.mark.parametrize("gaps", [[], [NAN]], ids=str)
@pytest.mark.parametrize(
    "values",
    [
        np.add.outer(np.linspace(-3, 3, 21), np.arange(9) * 1e-12),  # doubles that share a float
        np.add.outer([-1e9, 1e9], np.arange(100) * 1e-3),  # too many of them
        np.float32([-1e-17, -3e-18, 0, 2e-18, 1e-17, 1e17]),
        np.float32([-1e-30, 0, 1e-40, 0.5, 1e30]),
        np.float32([0, 1, 2**24, 2**24 + 2, 2**29]),
        np.float32([0, 2**24 - 3, 2**24 - 2, 2**24 - 1]),
        np.float32([-3e38, -1, 1e-45, 3e38]),
        [0, 1, 2**29 + 1, 2**29 + 2, 2**30 - 1],
    ],
)
def test_keys_made_of_values_tell_all_values_apart(values, gaps):
    X = column([*np.ravel(values), *gaps] * 2)
    y = np.tile(np.arange(len(X) // 2), 2)
    forest = extra_trees_for("regression", n_estimators=16).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), y)


def test_a_category_is_cut_anywhere_in_its_order():
    X = column(np.repeat(np.arange(5), 40))
    y = np.array([100, 1, 3, 0, 2.0])[X[:, 0].astype(int)]
    forest = extra_trees_for("regression", n_estimators=400, max_depth=1, categorical_features=[0])
    leaves = forest.fit(X, y).apply(column([3, 1, 4, 2, 0]))
    assert (np.diff(leaves, axis=0) >= 0).all()
    assert stats.chisquare(np.bincount((leaves == 1).sum(axis=0))[1:]).pvalue > 0.001


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_best_candidate_wins(task, weighted):
    """Two-valued columns leave nothing to chance, so brute force knows the winner."""
    X, y = make_problem(task, 200, (2,) * 11)
    weights = np.random.default_rng(0).exponential(size=200) if weighted else np.ones(200)
    options = {"n_estimators": 1, "max_features": None, "max_depth": 4, "min_samples_leaf": 9}
    forest = extra_trees_for(task, **options).fit(X, y, weights if weighted else None)
    for _, rows, left in nodes_with_rows(forest.estimators_[0].tree_, X, np.arange(200)):
        if left is not None:
            sides = np.vstack([left, X[rows].T == 0])
            sides = sides[np.minimum(sides.sum(axis=1), (~sides).sum(axis=1)) >= 9]
            costs = sum(
                side_costs(forest.criterion, y[rows], weights[rows], each)
                for each in (sides, ~sides)
            )
            assert (sides[0] == left).all()
            assert costs[0] <= costs.min() * (1 + 1e-9)


HARD_TARGETS = {
    "plain": lambda y: y,
    "far from zero": lambda y: 1e12 + y,
    "huge": lambda y: 1e98 * y,
    "tiny": lambda y: 1e-100 * y,
    "one outlier": lambda y: np.r_[1e7, y[1:]],
    "heavy tails": lambda y: y**9,
}


@pytest.mark.parametrize("target", HARD_TARGETS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "most_count"), [(5, 1), (5000, 1), (300, 3), (300, 10_000)])
def test_the_decrease_of_squared_error_is_exact(target, layout, n_rows, most_count):
    X, y = make_problem("regression", n_rows, (2,) * 11)
    y, counts = HARD_TARGETS[target](y), np.random.default_rng(0).integers(most_count, size=n_rows)
    options = {"n_estimators": 1, "max_features": None, "max_depth": 1}
    trees = extra_trees_for("regression", **options).fit(layout(X), y, counts + 1)._model.trees
    y, weights = y - np.median(y), (counts + 1) / (counts + 1).sum()
    y = y - weights @ y
    sides = X.T[np.ptp(X, axis=0) > 0] == 0
    decreases = (sides @ (weights * y)) ** 2 / (sides @ weights * (~sides @ weights))
    assert trees.decrease_value[0] == pytest.approx(decreases.max(), abs=1e-11 * weights @ y**2)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(FAST_TASKS),
    st.lists(st.sampled_from([0, 0, 0, 2, 5, 3000]), min_size=1, max_size=45),
    st.floats(0.1, 1),
    st.sampled_from([0, 0.1]),
    st.booleans(),
)
def test_lanes_draw_what_sparse_columns_draw_one_by_one(task, spans, share, gaps, bootstrap):
    """The rows take from one word to more than three vectors."""
    X, y = make_problem(task, 150, spans, gaps)
    options = {"n_estimators": 2, "max_features": share, "bootstrap": bootstrap}
    dense, stored = (
        extra_trees_for(task, **options).fit(layout(X.astype(np.float32)), y)
        for layout in (np.asarray, sparse.csr_array)
    )
    assert_same_trees(dense, stored)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("min_leaf", [1, 5])
def test_stored_thresholds_route_the_training_rows_as_growth_did(task, min_leaf):
    X, y = make_problem(task, 300, gaps=0.1)
    X[::30, 3], X[1::30, 3], X[:, 4] = INF, -INF, X[:, 4] ** 9
    tree = extra_trees_for(task, n_estimators=1, min_samples_leaf=min_leaf).fit(X, y)
    tree = tree.estimators_[0].tree_
    for node, rows, _ in nodes_with_rows(tree, X, np.arange(300)):
        assert tree.n_node_samples[node] == len(rows) >= min_leaf


@pytest.mark.parametrize("task", ["two classes", "regression"])
def test_monotonic_constraints(task):
    X, y = make_problem(task, 500, (0, 0, 5))
    forest = extra_trees_for(task, n_estimators=5, monotonic_cst=[1, -1, 0]).fit(X, y)
    before, after = (forest._outputs(rows)[:, -1] for rows in (X, np.add(X, [0.2, -0.2, 0])))
    assert (after >= before - 1e-12).all()
    assert np.ptp(before) > 0.05


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("options", [{}, {"max_features": 3, "min_samples_leaf": 3}], ids=str)
def test_sparse_input_and_the_portable_build_grow_the_same_trees(task, options, monkeypatch):
    X, y = sparse_problem(task, 1000 if task in FAST_TASKS else 300)
    X = X.astype(np.float32)  # dense columns of many doubles get thresholds rounded to floats
    dense = extra_trees_for(task, n_estimators=2, **options).fit(X, y)
    other = extra_trees_for(task, n_estimators=2, **options)
    assert_same_trees(other.fit(sparse.csr_array(X), y), dense)
    use_build(monkeypatch, "")
    assert_same_trees(other.fit(X, y), dense)
