from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import TASKS, column, forest_for, make_problem, one_tree
from scipy import sparse

from rfcore import RandomForestClassifier, RandomForestRegressor
from rfcore.importance import _shapley, shap_values


def prediction(forest, X):
    if isinstance(forest, RandomForestRegressor):
        return forest.predict(X)
    shares = forest.predict_proba(X)
    return np.hstack(shares) if forest.n_outputs_ > 1 else shares


def assert_adds_up(forest, X, atol=1e-12):
    result = shap_values(forest, X)
    total = result.values.sum(axis=1) + result.base_values
    assert_allclose(total, prediction(forest, X), rtol=0, atol=atol)
    return result


def expectation(nodes, cells, known, node=0):
    """A tree's prediction from only the known columns."""
    left, right = nodes.children_left[node], nodes.children_right[node]
    if left < 0:
        return nodes.value[node].ravel()
    if known[nodes.feature[node]]:
        cell = cells[nodes.feature[node]]
        is_left = (
            nodes.missing_go_to_left[node] if np.isnan(cell) else cell <= nodes.threshold[node]
        )
        return expectation(nodes, cells, known, left if is_left else right)
    weights = nodes.weighted_n_node_samples
    sides = [weights[child] * expectation(nodes, cells, known, child) for child in (left, right)]
    return sum(sides) / weights[node]


def brute_force(forest, row):
    """Shapley's formula over every subset of columns."""
    n, trees, total = len(row), forest._model.trees, 0
    for t, tree in enumerate(forest):
        cells, nodes = row.astype(float), tree.tree_
        for j in np.flatnonzero((trees.level_counts >= 0) & ~np.isnan(row)):
            seen = np.flatnonzero(forest.categories_[j] == row[j])
            cells[j] = trees.level_scores[t, trees.score_start[j] + seen].sum()
        worth = {known: expectation(nodes, cells, known) for known in product([0, 1], repeat=n)}
        total += np.array([
            sum(
                (worth[*known[:j], 1, *known[j + 1 :]] - worth[known]) / comb(n - 1, sum(known))
                for known in worth
                if not known[j]
            )
            for j in range(n)
        ])  # fmt: skip
    return total / n / len(forest)


def test_hand_worked_conjunction():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    result = shap_values(one_tree(RandomForestRegressor).fit(X, [0, 0, 0, 80]), X)
    assert_allclose(result.base_values, [20] * 4)
    assert_allclose(result.values, [[-10, -10], [-30, 10], [10, -30], [30, 30]])
    assert result.feature_names == ["x0", "x1"]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    task=st.sampled_from(list(TASKS)),
    seed=st.integers(0, 1000),
    gaps=st.sampled_from([0, 0.2]),
    dtype=st.sampled_from([np.float32, np.float64]),
    categories=st.sampled_from([[], [1, 2]]),
    leaf=st.sampled_from([1, 4]),
)
def test_matches_brute_force(task, seed, gaps, dtype, categories, leaf):
    X, y = make_problem(task, 63, gaps=gaps, seed=seed)
    X = X.astype(dtype)
    forest = forest_for(
        task, n_estimators=2, categorical_features=categories, min_samples_leaf=leaf
    )
    forest.fit(X[3:], y[3:], 1 + np.arange(60) % 3)
    X[0, 1], X[1, 3], X[2, 4] = 99, np.nan, np.inf
    for row, values in zip(X[:3], assert_adds_up(forest, X).values, strict=False):
        assert_allclose(values.reshape(5, -1), brute_force(forest, row), atol=1e-12)


@pytest.mark.parametrize("task", ["two classes", "regression"])
def test_several_outputs(task):
    X, y = make_problem(task, 50)
    forest = forest_for(task, n_estimators=2).fit(X, np.c_[y, X[:, 3] > 0])
    assert_allclose(assert_adds_up(forest, X).values[0], brute_force(forest, X[0]), atol=1e-12)


@pytest.mark.parametrize("task", ["two classes", "seven classes", "regression"])
def test_matches_the_shap_package(task):
    shap = pytest.importorskip("shap")
    X, y = make_problem(task, 400, spans=(2, 5, 40, 0, 0, 0, 3, 0, 0, 0), gaps=0.1)
    X = X.astype(np.float32)
    forest = forest_for(task, n_estimators=5).fit(X[:360], y[:360])
    theirs = shap.TreeExplainer(forest.to_sklearn())(X[340:])
    ours = shap_values(forest, X[340:]).to_shap()
    assert_allclose(ours.values, theirs.values, atol=1e-10)
    assert_allclose(ours.base_values, theirs.base_values, atol=1e-10)
    assert ours[0].shape == theirs[0].shape
    assert ours[:, "x3"].values.tolist() == ours.values[:, 3].tolist()


def chain(depth):
    """A tree that peels off one row at each split, each on a column of its own."""
    X = np.eye(depth + 1, depth)
    forest = one_tree(RandomForestRegressor).fit(X, np.sin(np.arange(depth + 1)))
    assert forest[0].get_depth() == depth
    return forest, X


def exact_values(nodes, row):
    """Shapley's sum over subset sizes, leaf by leaf, in fractions. Paths repeat no column."""
    values, weights = [Fraction(0)] * len(row), nodes.n_node_samples.tolist()
    stack = [(0, [], [Fraction(1)])]
    while stack:
        node, path, by_size = stack.pop()
        left, right, j = nodes.children_left[node], nodes.children_right[node], nodes.feature[node]
        for child in (left, right) if left >= 0 else ():
            z = Fraction(weights[child], weights[node])
            o = int((row[j] <= nodes.threshold[node]) == (child == left))
            grown = [a * z + b * o for a, b in zip([*by_size, 0], [0, *by_size], strict=True)]
            stack.append((child, [*path, (j, z, o)], grown))
        for j, z, o in path if left < 0 else ():
            n, without, total = len(path), 0, 0
            for size in range(n):
                without = (by_size[size] - o * without) / z
                total += without / (n * comb(n - 1, size))
            values[j] += (o - z) * total * Fraction(nodes.value[node].item())
    return np.array(values, float)


def test_a_path_of_64_columns_matches_exact_arithmetic():
    forest, X = chain(64)
    values = assert_adds_up(forest, np.r_[X, X[::-1] + X]).values
    assert_allclose(values[64], exact_values(forest[0].tree_, X[64]), rtol=0, atol=1e-13)


def test_the_shorter_rule_for_very_long_paths_loses_nothing(monkeypatch):
    forest, X = chain(400)
    rows = np.r_[X[-3:], np.ones((1, 400)), np.random.default_rng(0).random((4, 400)) < 0.1]
    short = assert_adds_up(forest, rows, atol=1e-11).values
    monkeypatch.setattr(_shapley, "count_points", lambda n_columns: (n_columns + 1) // 2)
    assert_allclose(short, shap_values(forest, rows).values, rtol=0, atol=1e-11)


def test_depth_9999():
    X = column(range(10_000))
    forest = one_tree().fit(X, np.arange(10_000) % 2)
    assert forest[0].get_depth() == 9999
    assert_adds_up(forest, X[::499], atol=1e-10)


def test_hard_votes_add_up_to_shares_of_votes():
    X, y = make_problem("seven classes", 200)
    forest = forest_for("seven classes", n_estimators=7, voting="hard", max_depth=4).fit(X, y)
    assert_adds_up(forest, X)


def test_extreme_weights_and_offsets():
    X, y = make_problem("regression", 100)
    weights = np.where(np.arange(100) % 2, 1e-200, 1)
    assert_adds_up(one_tree(RandomForestRegressor).fit(X, y, weights), X)
    values = assert_adds_up(one_tree(RandomForestRegressor).fit(X, 1e9 + X[:, 0]), X, 1e-6).values
    assert not values[:, 1:].any()


def test_trees_without_a_split():
    result = assert_adds_up(RandomForestClassifier(3).fit([[0], [1]], ["a", "a"]), [[5]])
    assert result.values.tolist() == [[[0]]]


def test_batches_with_other_classes_and_levels():
    first = pd.DataFrame({"pet": ["ant", "bee", None] * 9, "size": np.arange(27)})
    second = first.assign(pet=["cow", "ant", "ant"] * 9)
    forest = RandomForestClassifier(4, random_state=0).partial_fit(first, list("abb") * 9)
    forest.partial_fit(second, list("caa") * 9)
    result = assert_adds_up(forest, second[["size", "pet"]].replace("ant", "yak"))
    assert result.feature_names == ["pet", "size"]
    assert result.values.shape == (27, 2, 3)


def test_threads_blocks_and_sparse_forms_give_the_same_bits(monkeypatch):
    X, y = make_problem("seven classes", 101, spans=(2, 2, 3, 0, 5), gaps=0.05)
    forest = forest_for("seven classes", n_estimators=5).fit(X, y)
    expected = shap_values(forest, X).values
    assert_array_equal(shap_values(forest, X[70:71]).values, expected[70:71])
    for n_jobs, form in [(3, np.array), (2, sparse.csr_array), (1, sparse.csc_matrix)]:
        assert_array_equal(shap_values(forest.set_params(n_jobs=n_jobs), form(X)).values, expected)
    monkeypatch.setattr(_shapley, "_SCRATCH_BYTES", 1)
    assert_array_equal(shap_values(forest, X).values, expected)
