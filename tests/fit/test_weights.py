"""Sampling, weights and impurity importance."""

import numpy as np
import pytest
from oracle import assert_same_trees
from problems import STEP, column, forest_for, make_problem, one_tree
from scipy import sparse

from rfcore import RandomForestClassifier, RandomForestRegressor

BOTH = pytest.mark.parametrize("task", ["two classes", "regression"])


@BOTH
def test_importances_under_extreme_weights(task):
    forest = forest_for(task, n_estimators=5, bootstrap=False)
    shares = forest.fit(*make_problem(task, 200), np.tile([1e-20, 1], 100)).feature_importances_
    assert (shares >= 0).all()
    assert shares.sum() == pytest.approx(1)


@BOTH
def test_trees_without_a_split_are_left_out_of_importances(task):
    forest, X = forest_for(task, n_estimators=50), column(range(8))
    assert forest.fit(X, np.zeros(8)).feature_importances_.tolist() == [0]
    assert forest.fit(X, [0] * 7 + [1]).feature_importances_.tolist() == [1]


def test_importances_worked_by_hand():
    """The root's decrease is 25; the children's are 1/2 x 1 and 1/2 x 4."""
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 8, 12]
    shares = one_tree(RandomForestRegressor).fit(X, y).feature_importances_
    np.testing.assert_allclose(shares, np.array([25, 2.5]) / 27.5)


@BOTH
@pytest.mark.parametrize("bootstrap", [True, False])
def test_only_the_last_row_has_weight(task, bootstrap):
    X = column(range(8))
    forest = forest_for(task, n_estimators=5, bootstrap=bootstrap).fit(X, STEP, [0] * 7 + [2])
    assert forest.predict(X).tolist() == [1] * 8


@BOTH
@pytest.mark.parametrize("options", [{}, {"bootstrap": False}, {"max_samples": 0.5}])
def test_weights_of_one_change_nothing(task, options):
    X, y = make_problem(task, 100)
    plain, weighted = (forest_for(task, n_estimators=4, **options) for _ in range(2))
    assert_same_trees(plain.fit(X, y), weighted.fit(X, y, np.ones(100)))


@pytest.mark.parametrize("weights", [None, np.array([0, 1, 2, 0, 0, 5, 1e-30, 0])])
def test_rows_are_drawn_in_proportion_to_weight(weights):
    forest = RandomForestClassifier(2, max_samples=80_000, random_state=0)
    first, second = forest.fit(column(range(8)), STEP, weights).estimators_samples_
    odds = np.full(8, 1 / 8) if weights is None else weights / weights.sum()
    np.testing.assert_allclose(np.bincount(first, minlength=8) / 80_000, odds, atol=0.006)
    assert (odds[first] > 1e-9).all()
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("max_samples", "weight", "draws"), [(None, 3, 8), (5, 3, 5), (0.5, 1, 4), (0.5, 3, 12)]
)
def test_number_of_draws(max_samples, weight, draws):
    forest = RandomForestClassifier(1, max_samples=max_samples)
    forest.fit(column(range(8)), STEP, np.full(8, weight))
    assert len(forest.estimators_samples_[0]) == draws
    assert forest.estimators_[0].tree_.weighted_n_node_samples[0] == draws


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ([1] * 7 + [-1], {}),
        ([0] * 8, {}),
        ([np.nan] * 8, {}),
        ([1e300] * 8, {}),
        ([1e-3] * 8, {"max_samples": 0.5}),
        ([1e12] * 8, {"max_samples": 0.5}),
    ],
)
def test_bad_weights_are_named(weights, options):
    with pytest.raises(ValueError, match="sample_weight"):
        RandomForestClassifier(**options).fit(column(range(8)), STEP, weights)


@pytest.mark.parametrize(
    ("class_weight", "share"),
    [("balanced", 0.5), ("balanced_subsample", 0.5), ({"10": 1, "20": 9}, 0.75), ({"10": 0}, 1)],
)
def test_class_weights_on_text_labels(class_weight, share):
    X, y = np.zeros((8, 1)), ["10"] * 6 + ["20"] * 2
    assert one_tree(class_weight=class_weight).fit(X, y).predict_proba([[0]])[
        0, 1
    ] == pytest.approx(share)


def test_balanced_subsample_balances_every_tree():
    X, y = make_problem("regression", 200)
    forest = RandomForestClassifier(5, class_weight="balanced_subsample", random_state=0)
    for tree in forest.fit(X, np.digitize(y, np.quantile(y, [0.1, 0.3]))).estimators_:
        np.testing.assert_allclose(tree.tree_.value[0, 0], 1 / 3)
        assert tree.tree_.weighted_n_node_samples[0] == pytest.approx(200)


@pytest.mark.parametrize(("n_outputs", "odds"), [(1000, [0.98, 0.01, 0.01]), (300, [0.5, 0.5])])
def test_balancing_many_outputs_keeps_weights_finite(n_outputs, odds):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(200, 3)), random.choice(len(odds), (200, n_outputs), p=odds)
    Y[:3] = 9  # rare in every output, so their factors multiply up
    forest = RandomForestClassifier(3, class_weight="balanced_subsample", random_state=0).fit(X, Y)
    assert forest.feature_importances_.sum() == pytest.approx(1)
    np.testing.assert_allclose(np.hstack(forest.predict_proba(X)).sum(axis=1), n_outputs)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize(
    ("y", "weights"), [([1e17, 1, 2, 3], [1e-30, 1, 1, 1]), ([3, 0], [1e-20, 0.1])]
)
def test_a_light_row_does_not_cancel_a_leaf_mean(criterion, y, weights):
    forest = RandomForestRegressor(1, bootstrap=False, criterion=criterion)
    predicted = forest.fit(np.zeros((len(y), 1)), y, weights).predict([[0]])
    np.testing.assert_allclose(predicted, np.average(y, weights=weights), rtol=1e-12)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error", "entropy"])
@pytest.mark.parametrize("decay", [50, 740])
def test_weights_that_decay_to_almost_nothing(criterion, decay):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(500, 3)), random.poisson(1, 500)
    kind = RandomForestClassifier if criterion == "entropy" else RandomForestRegressor
    forest = kind(2, bootstrap=False, criterion=criterion, min_samples_leaf=3, random_state=0)
    forest.fit(X, y, np.exp(-np.linspace(decay, 0, 500)))
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert np.isfinite(forest.estimators_[0].tree_.impurity).all()
    assert forest.predict(X).min() > 0 if criterion == "poisson" else forest.predict(X).min() >= 0


def test_the_smallest_step_under_the_smallest_weights():
    X, y = column(range(200)), (np.arange(200) >= 103) * 1e-100
    stump = RandomForestRegressor(1, bootstrap=False, max_depth=1)
    np.testing.assert_array_equal(stump.fit(X, y, np.full(200, 1e-50)).predict(X), y)
    assert stump.fit(X, y).feature_importances_.tolist() == [1]
    with pytest.raises(ValueError, match="y varies by less than"):
        stump.fit(X, y / 10)


def test_sparse_poisson_keeps_a_side_whose_sum_is_tiny():
    X = np.c_[[0, 0, 0, 0, 1, 1, 1, 1.0], [0, 0, 1, 1, 0, 1, 1, 1]]
    stump = RandomForestRegressor(1, bootstrap=False, criterion="poisson", max_depth=1)
    stump.fit(sparse.csr_array(X), [0, 0, 0, 1, 5, 5, 5, 5], [1, 1, 1, 1e-20, 1, 1, 1, 1])
    assert stump.estimators_[0].tree_.feature[0] == 0


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7, 3])
def test_a_leaf_may_hold_exactly_the_least_weight(weight):
    X, y = column(range(40)), np.arange(40) < 2
    forest = RandomForestClassifier(1, bootstrap=False, min_weight_fraction_leaf=0.05)
    np.testing.assert_array_equal(forest.fit(X, y, np.full(40, weight)).predict(X), y)


@pytest.mark.parametrize("criterion", ["entropy", "absolute_error", "poisson"])
def test_a_split_that_gains_nothing_earns_no_importance(criterion):
    kind = RandomForestClassifier if criterion == "entropy" else RandomForestRegressor
    stump = kind(1, bootstrap=False, criterion=criterion, max_depth=1)
    for repeats in range(1, 12):
        y = [0, 1, 1, 0] if criterion == "entropy" else [0.1, 0.7, 0.7, 0.1]
        stump.fit([[0, 0], [0, 1], [1, 0], [1, 1]] * repeats, y * repeats)
        assert stump.feature_importances_.tolist() == [0, 0]
