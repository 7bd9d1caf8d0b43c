"""Numbers and splits that have broken other forests."""

import pickle

import numpy as np
import pytest
from oracle import assert_same_trees
from problems import STEP, column, forest_for, make_problem, one_tree

from rfcore import RandomForestClassifier, RandomForestRegressor


def assert_learns(X, y, kind=RandomForestClassifier, **options):
    forest = one_tree(kind, **options).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), y)
    np.testing.assert_array_equal([forest.predict(X[i : i + 1])[0] for i in (0, -2)], y[[0, -2]])
    return forest


@pytest.mark.parametrize("values", [np.arange(1, 9) * 1e-9, 1_700_000_000 + np.arange(8)])
def test_close_values(values):
    assert_learns(values.reshape(-1, 1), STEP)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [1, -1, 0, 0.1, -0.3, 3e38, 1e-45, -np.inf])
def test_neighbouring_floats(dtype, value):
    upper = np.nextafter(dtype(value), dtype(np.inf))
    assert_learns(column([value, upper], dtype), np.array([0, 1]))


def test_huge_values_get_a_finite_threshold():
    forest = assert_learns(column([1.5e308, 1.7e308]), np.array([0, 1]))
    assert forest.estimators_[0].tree_.threshold[0] == 1.6e308


@pytest.mark.parametrize("y", [STEP * 1e-9, STEP + 1e9, STEP * 1e-100])
def test_tiny_steps_in_the_target(y):
    assert_learns(column(range(8)), y, RandomForestRegressor)


def test_infinity_is_an_ordinary_value():
    forest = one_tree().fit(column(range(8)), STEP)
    assert forest.predict(column([np.inf, -np.inf, 1e300, -1e300])).tolist() == [1, 0, 1, 0]
    assert_learns(column([-np.inf, 0, np.inf, np.nan]), np.arange(4))
    assert_learns(column([-np.inf, np.inf]), np.arange(2))


def test_float64_rows_meet_float32_thresholds_exactly():
    forest = one_tree().fit(column([1, 2], np.float32), [0, 1])
    rows = column([1.5, np.nextafter(1.5, 2), np.nextafter(1.5, 1)] * 4)
    assert forest.predict(rows).tolist() == [0, 1, 0] * 4


def test_identical_columns_share_the_roots():
    forest = one_tree(n_estimators=800, max_features=None).fit(np.tile(column(range(8)), 8), STEP)
    roots = np.bincount([tree.tree_.feature[0] for tree in forest.estimators_])
    assert len(roots) == 8
    assert 70 < roots.min() <= roots.max() < 130


def test_drawing_goes_on_past_constant_columns():
    assert_learns(np.c_[np.ones((8, 29)), np.arange(8)], STEP, max_features=1)


def test_constant_columns_count_as_candidates():
    """Of 2 draws from 10, the better column is one in 2/10 + (28/45) / 2 = 23/45 of the roots."""
    X = np.c_[STEP, [0, 0, 0, 1, 0, 1, 1, 1], np.ones((8, 8))]
    forest = one_tree(n_estimators=3000, max_features=2, max_depth=1).fit(X, STEP)
    assert forest.feature_importances_[0] == pytest.approx(23 / 45, abs=0.03)


def test_three_rows_among_five_thousand():
    assert_learns(column(range(5000)), np.isin(np.arange(5000), [2101, 2102, 2103]))


def test_layout_of_the_array_does_not_matter():
    X, y = make_problem("regression", 300, gaps=0.1)
    X = X.astype(np.float32)
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3]
    backwards = X[::-1, ::-1].copy()[::-1, ::-1]
    expected = forest_for("regression", n_estimators=3).fit(X, y)
    for table in (
        frozen,
        strided,
        backwards,
        np.asfortranarray(X),
        X.astype(">f4"),
        X.astype("f8"),
    ):
        forest = forest_for("regression", n_estimators=3).fit(table, y)
        assert_same_trees(forest, expected)
        np.testing.assert_array_equal(forest.predict(table), expected.predict(X))
        np.testing.assert_array_equal(table, X)


def test_a_tree_9999_deep():
    X, y = column(range(10_000)), np.arange(10_000) % 2
    forest = assert_learns(X, y)
    assert forest.estimators_[0].get_depth() == 9999
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(X), y)


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]])
def test_missing_against_present(y):
    forest = assert_learns(column([5, 5, 5, np.nan, np.nan, np.nan]), np.array(y))
    assert forest.predict(column([-np.inf, 99, np.inf])).tolist() == y[:3]


def test_impurities_around_a_gap():
    stump = one_tree(RandomForestRegressor, max_depth=1)
    stump.fit(column([np.nan, 1, 2, 8, 9]), [3, 3, 3, 7, 7])
    np.testing.assert_allclose(stump.estimators_[0].tree_.impurity, [3.84, 0, 0])


@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1], [1, 1, 0, 0, 0]])
def test_unseen_gaps_follow_the_larger_child(y):
    assert one_tree().fit(column(range(5)), y).predict([[np.nan]]) == [0]


def test_many_classes_stay_small():
    forest = assert_learns(column(range(600)), np.arange(600) // 2)
    assert len(pickle.dumps(forest)) < 30_000


def test_poisson_impurity_of_huge_counts():
    stump = one_tree(RandomForestRegressor, criterion="poisson", max_depth=1)
    stump.fit(column([0, 0, 1, 1]), 1e9 + np.array([0, 1, 4, 5]))
    np.testing.assert_allclose(stump.estimators_[0].tree_.impurity[1:], 1.25e-10, rtol=1e-5)
