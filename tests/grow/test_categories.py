"""What forests learn from unordered categories."""

import numpy as np
import pytest

from rfcore import RandomForestClassifier, RandomForestRegressor

OPTIONS = {"categorical_features": [0], "random_state": 0, "max_features": None}


def halves(X, y):
    middle = len(y) // 2
    return (X[:middle], y[:middle]), (X[middle:], y[middle:])


def test_one_split_separates_any_set_of_levels():
    levels = np.arange(200).repeat([5, 6] * 100)[:, None]  # equal counts would be taken for copies
    y = np.random.default_rng(0).integers(2, size=200)[levels[:, 0]]
    stump = RandomForestClassifier(1, max_depth=1, bootstrap=False, **OPTIONS).fit(levels, y)
    np.testing.assert_array_equal(stump.predict(levels), y)


@pytest.mark.parametrize("n_classes", [3, 10])
def test_levels_of_one_class_end_up_side_by_side(n_classes):
    rng = np.random.default_rng(0)
    levels = np.arange(100).repeat(10)[:, None]
    y = rng.permutation(100)[levels[:, 0]] % n_classes
    forest = RandomForestClassifier(5, bootstrap=False, **OPTIONS).fit(levels, y)
    np.testing.assert_array_equal(forest.predict(levels), y)
    assert [tree.get_n_leaves() for tree in forest.estimators_] == [n_classes] * 5


def test_several_outputs_share_one_order():
    rng = np.random.default_rng(0)
    levels = rng.integers(30, size=(4000, 1))
    train, test = halves(levels, rng.normal(size=(30, 3))[levels[:, 0]] + 1e6)
    assert RandomForestRegressor(10, **OPTIONS).fit(*train).score(*test) > 0.99


def test_full_levels_keep_their_interactions():
    """Every level has the same mean and its own slope."""
    rng = np.random.default_rng(0)
    level, x = rng.integers(20, size=8000), rng.normal(size=8000)
    train, test = halves(np.c_[level, x], rng.normal(size=20)[level] * x)
    assert RandomForestRegressor(20, **OPTIONS).fit(*train).score(*test) > 0.95


def test_thousands_of_noise_levels_neither_hurt_nor_leak():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(2000, size=10_000), rng.normal(size=(10_000, 3))]
    (X, y), (X_test, y_test) = halves(X, X[:, 1] + X[:, 2] + rng.normal(size=10_000))
    clean = RandomForestRegressor(random_state=0).fit(X[:, 1:], y).score(X_test[:, 1:], y_test)
    forest = RandomForestRegressor(oob_score=True, **OPTIONS).fit(X, y)
    assert forest.score(X_test, y_test) > clean - 0.01
    assert forest.oob_score_ == pytest.approx(forest.score(X_test, y_test), abs=0.03)


def test_an_unseen_level_is_an_average_one():
    levels = np.arange(3).repeat(50)[:, None]
    forest = RandomForestRegressor(20, **OPTIONS).fit(levels, np.array([9, 1, 5])[levels[:, 0]])
    assert forest.predict([[7]]) == pytest.approx(5)


@pytest.mark.parametrize("n_levels", [2, 3, 12])
def test_levels_with_equal_means_can_be_separated(n_levels):
    X = np.indices((n_levels, n_levels)).reshape(2, -1).T.repeat(3, axis=0)
    y = X.sum(axis=1) % n_levels
    options = {"bootstrap": False, "categorical_features": [0, 1], "random_state": 0}
    for kind in RandomForestClassifier, RandomForestRegressor:
        np.testing.assert_array_equal(kind(1, **options).fit(X, y).predict(X), y)


def test_a_huge_level_does_not_hide_a_small_step_between_others():
    X, y = np.tile([0, 1, 2], 20)[:, None], [1, 2, 1e9] * 20
    forest = RandomForestRegressor(1, bootstrap=False, **OPTIONS).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), y)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_unseen_levels_average_over_levels_that_differ_only_in_slope(bootstrap):
    rng = np.random.default_rng(0)
    level, x = np.arange(20).repeat(100), np.tile(np.linspace(-1, 1, 100), 20)
    slopes = rng.permutation(np.linspace(-1, 3, 20))
    forest = RandomForestRegressor(100, bootstrap=bootstrap, **OPTIONS)
    forest.fit(np.c_[level, x], slopes[level] * x)
    assert forest.predict([[99, 0.9]]) == pytest.approx(0.9, abs=0.4)


def test_a_level_outside_the_bag_scores_as_an_unseen_one():
    rng = np.random.default_rng(0)
    levels = rng.permutation(np.arange(300).repeat(3))
    for y in rng.normal(size=900), rng.normal(size=300)[levels], levels / 100:
        noisy = y + rng.normal(0, 0.3, 900)  # or a level's rows would pass for copies of one
        forest = RandomForestRegressor(5, **OPTIONS).fit(levels[:, None], noisy)
        for tree, rows in enumerate(forest.estimators_samples_):
            absent = np.setdiff1d(levels, levels[rows])
            assert len(absent)
            assert not forest._model.trees.scores_of(tree)[absent].any()


def test_out_of_bag_targets_never_touch_a_tree():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(5, size=600), rng.integers(40, size=600), rng.normal(size=600)]
    y = rng.normal(size=40)[X[:, 1].astype(int)] + X[:, 0] + rng.normal(size=600)
    forest = RandomForestRegressor(1, categorical_features=[0, 1], random_state=0)
    expected = forest.fit(X, y).predict(X)
    y[np.setdiff1d(np.arange(600), forest.estimators_samples_[0])] = 1000
    np.testing.assert_array_equal(forest.fit(X, y).predict(X), expected)


def test_gaps_with_a_target_of_their_own_lend_the_levels_no_effect():
    """Without effects the levels keep the order of their codes."""
    rng = np.random.default_rng(0)
    level, x = np.arange(50.0).repeat(40), np.tile([-1, 1], 1000)
    gap = np.repeat(rng.random(1000) < 0.4, 2)
    X = np.where(gap, np.nan, level)[:, None]
    forest = RandomForestRegressor(10, bootstrap=False, **OPTIONS).fit(X, x + 5 * gap)
    for tree in range(10):
        np.testing.assert_array_equal(np.diff(forest._model.trees.scores_of(tree)), 1)
