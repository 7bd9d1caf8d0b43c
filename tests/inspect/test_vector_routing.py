"""Rows that go down the trees in vectors must end where single rows do."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rfcore import RandomForestClassifier, RandomForestRegressor

TABLES = {  # columns, options
    "crowned": (6, {}),
    "leaves only": (6, {"min_samples_split": 10_000}),
    "all in the crown": (6, {"max_depth": 4}),
    "a full crown": (6, {"max_leaf_nodes": 32}),
    "categories": (6, {"categorical_features": [1, 2]}),
    "too wide for a crown": (40, {}),
    "columns beyond a byte": (300, {"n_estimators": 150, "max_depth": 7, "max_features": 3}),
}


def table(rng, n_rows, n_columns, gaps):
    X = rng.normal(size=(n_rows, n_columns)).astype(np.float32)
    X[:, 1:3] = rng.integers(12, size=(n_rows, 2))
    X[rng.random(X.shape) < gaps] = np.nan
    return X


def assert_ends_as_single_rows(forest, rows):
    assert forest._model.trees.router().narrow
    singles = [rows[i : i + 1] for i in range(len(rows))]
    assert_array_equal(forest.apply(rows), np.concatenate(list(map(forest.apply, singles))))
    assert_array_equal(forest.predict(rows), np.concatenate(list(map(forest.predict, singles))))


@pytest.mark.parametrize(("n_columns", "options"), TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_blocks_of_any_size(n_columns, options, gaps):
    rng = np.random.default_rng(0)
    X = table(rng, 400, n_columns, gaps)
    y = np.nan_to_num(X[:, :4]).sum(axis=1) + rng.normal(size=400)
    forest = RandomForestRegressor(**{"n_estimators": 4, "random_state": 0, "n_jobs": 1} | options)
    forest.fit(X, y)
    rows = table(rng, 529, n_columns, gaps)
    rows[0, 0], rows[1, 0] = np.inf, -np.inf
    rows[2, 0] = forest.estimators_[0].tree_.threshold[0]
    assert_ends_as_single_rows(forest, rows)
    leaves = forest.apply(rows)
    for n_rows in 8, 15, 16, 17, 127, 128, 129, 256, 257:
        assert_array_equal(forest.apply(rows[:n_rows]), leaves[:n_rows])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_crown_that_is_one_long_chain(sign):
    X = sign * np.arange(200, dtype=np.float32)[:, None]
    forest = RandomForestClassifier(1, bootstrap=False).fit(X, np.arange(200) % 2)
    assert forest.estimators_[0].tree_.max_depth > 32
    assert_ends_as_single_rows(forest, np.r_[X, X + 0.5])


def test_large_trees_among_small_ones():
    rng = np.random.default_rng(0)
    X, y = rng.random((60_000, 2), np.float32), rng.random(60_000)
    forest = RandomForestRegressor(1, bootstrap=False, max_depth=3, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=2, max_depth=None).fit(X, y)
    forest.set_params(n_estimators=3, max_depth=3).fit(X, y)
    assert forest.estimators_[1].tree_.node_count > 100_000
    assert_ends_as_single_rows(forest, X[:300])
