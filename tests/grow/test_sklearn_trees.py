"""Unbootstrapped trees against scikit-learn's, node by node, and monotonic constraints.

Continuous weights and targets leave no two partitions of a node with the same gain. Two columns
can still make the same partition of a small node, so a node is known by its rows.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import ensemble

from rfcore import RandomForestClassifier, RandomForestRegressor

CLASS_CRITERIA = ["gini", "entropy", "log_loss"]
CRITERIA = [*CLASS_CRITERIA, "squared_error", "absolute_error", "poisson"]
OPTIONS = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 0.2},
    {"min_samples_leaf": 0.08},
    {"min_weight_fraction_leaf": 0.07},
    {"min_impurity_decrease": 0.01},
    {"ccp_alpha": 0.01},
    {"max_leaf_nodes": 9},
    {"max_leaf_nodes": 9, "max_depth": 3, "ccp_alpha": 0.005},
]
N_ROWS = 150


def make_data(criterion, seed, n_classes=3, n_outputs=1, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 4)).astype(np.float32)
    y = (X[:, 0] - X[:, 1] + np.sin(3 * X[:, 2]))[:, None] + rng.normal(size=(N_ROWS, n_outputs))
    if criterion in CLASS_CRITERIA:
        y = y.argsort(axis=0).argsort(axis=0) * (n_classes + np.arange(n_outputs)) // N_ROWS
    elif criterion == "poisson":
        y = np.exp(y / 2)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y.squeeze(), rng.uniform(0.5, 2, N_ROWS)


def kind_for(criterion):
    return RandomForestClassifier if criterion in CLASS_CRITERIA else RandomForestRegressor


def pair(criterion, **options):
    kind = kind_for(criterion)
    shared = {"n_estimators": 1, "bootstrap": False, "max_features": None, "random_state": 0}
    options = shared | {"criterion": criterion, "n_jobs": 1} | options
    return kind(**options), getattr(ensemble, kind.__name__)(**options)


def nodes_by_rows(forest, X, index):
    paths, starts = forest.decision_path(X)
    inside = paths[:, starts[index] : starts[index + 1]].toarray().T
    return {tuple(np.flatnonzero(rows).tolist()): node for node, rows in enumerate(inside)}


def assert_same_tree(ours, theirs, X, index=0):
    our_nodes, their_nodes = nodes_by_rows(ours, X, index), nodes_by_rows(theirs, X, index)
    # Rounding can leave a pure node of scikit-learn's just impure enough to be split.
    their_tree = theirs[index].tree_
    pure = [set(rows) for rows, at in their_nodes.items() if their_tree.impurity[at] < 1e-12]
    wanted = {rows for rows in their_nodes if not any(set(rows) < other for other in pure)}
    assert our_nodes.keys() == wanted
    assert len(wanted) > 3
    matching = [their_nodes[rows] for rows in our_nodes]
    for name in "value", "impurity", "n_node_samples", "weighted_n_node_samples":
        found, expected = getattr(ours[index].tree_, name), getattr(their_tree, name)[matching]
        assert_allclose(found, expected, atol=1e-9, err_msg=name)


def fit_and_compare(criterion, data, **options):
    ours, theirs = (forest.fit(*data) for forest in pair(criterion, **options))
    assert_same_tree(ours, theirs, data[0])
    return ours, theirs


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_growth_limits(criterion, options):
    fit_and_compare(criterion, make_data(criterion, 0), **options)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=st.integers(0, 999), n_outputs=st.integers(1, 3), gaps=st.sampled_from([0, 0.15]))
def test_outputs_and_gaps(criterion, seed, n_outputs, gaps):
    data = make_data(criterion, seed, n_outputs=n_outputs, gaps=gaps)
    fit_and_compare(criterion, data, min_samples_split=15)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_new_rows_and_importances(criterion):
    ours, theirs = fit_and_compare(criterion, make_data(criterion, 1), min_samples_leaf=12)
    rows = make_data(criterion, 2, gaps=0.1)[0]
    method = "predict_log_proba" if criterion in CLASS_CRITERIA else "predict"
    with np.errstate(divide="ignore"):
        assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.filterwarnings("ignore:.*warm_start")
@pytest.mark.parametrize(
    ("class_weight", "n_outputs"),
    [
        ("balanced", 1),
        ("balanced_subsample", 1),
        ({0: 3, 2: 0.2}, 1),
        ("balanced", 2),
        ([{0: 3, 1: 1, 2: 1}, {0: 1, 1: 1, 2: 0.5, 3: 2}], 2),
    ],
)
def test_class_weights(class_weight, n_outputs):
    X, y, weights = make_data("gini", 3, n_outputs=n_outputs)
    y[:40] = 0
    fit_and_compare("gini", (X, y, weights), class_weight=class_weight, min_samples_split=15)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_warm_start_adds_a_tree_of_the_new_rows(criterion):
    first, second = make_data(criterion, 4), make_data(criterion, 5)
    forests = pair(criterion, warm_start=True, max_depth=3)
    for forest in forests:
        forest.fit(*first).set_params(n_estimators=2, max_depth=4).fit(*second)
    assert_same_tree(*forests, first[0], 0)
    assert_same_tree(*forests, second[0], 1)


@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 8}], ids=str)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_monotonic_trees(criterion, options):
    data = make_data(criterion, 6, n_classes=2)
    fit_and_compare(criterion, data, monotonic_cst=[1, -1, 1, 0], min_samples_split=15, **options)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("gap_target", [-5, 5])
def test_gaps_are_free_of_a_monotonic_constraint(direction, gap_target):
    """scikit-learn is no oracle here: it holds gaps to the constraint as if they were highest."""
    X, y = [[0], [1], [np.nan], [np.nan]], [0, direction, gap_target, gap_target]
    forest = pair("squared_error", monotonic_cst=[direction])[0]
    assert forest.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(derandomize=True, deadline=None, max_examples=6)
@given(
    seed=st.integers(0, 999),
    gaps=st.sampled_from([0, 0.2]),
    options=st.sampled_from([{}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.003}]),
)
def test_forests_are_monotonic(criterion, seed, gaps, options):
    directions = [1, -1, -1, 0]
    forest = kind_for(criterion)(5, criterion=criterion, monotonic_cst=directions, **options)
    forest.set_params(random_state=seed, n_jobs=1)
    forest.fit(*make_data(criterion, seed, n_classes=2, gaps=gaps))
    starts = make_data(criterion, seed + 1, gaps=gaps)[0][:40]
    grid = np.r_[-np.inf, np.linspace(-3, 3, 40), np.inf]
    for j, direction in enumerate(directions[:3]):
        rows = np.repeat(starts, len(grid), axis=0)
        rows[:, j] = np.tile(grid, len(starts))
        is_class = criterion in CLASS_CRITERIA
        found = forest.predict_proba(rows)[:, 1] if is_class else forest.predict(rows)
        assert (direction * np.diff(found.reshape(len(starts), -1))).min() >= 0
