"""Partial dependence against predicting every grid point in turn."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import TASKS, forest_for, make_problem, sparse_problem
from scipy import sparse

from rfcore import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from rfcore.importance import _dependence, partial_dependence


def mean_prediction(forest, X):
    found = getattr(forest, "predict_proba", forest.predict)(X)
    return (np.hstack(found) if isinstance(found, list) else found).mean(axis=0)


def assert_matches_predicting(forest, X, columns, given=None, **options):
    result = partial_dependence(forest, X if given is None else given, columns, **options)
    expected = []
    for point in itertools.product(*result.grid):
        changed = X.copy() if isinstance(X, pd.DataFrame) else X.astype(float)
        for column, value in zip(columns, point, strict=True):
            changed[column if isinstance(X, pd.DataFrame) else (slice(None), column)] = value
        expected.append(mean_prediction(forest, changed))
    shape = (*map(len, result.grid), *np.shape(expected[0]))
    assert result.average.shape == shape
    assert_allclose(result.average, np.reshape(expected, shape), rtol=1e-11, atol=1e-12)
    return result


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    task=st.sampled_from(list(TASKS)),
    seed=st.integers(0, 1000),
    gaps=st.sampled_from([0, 0.2]),
    dtype=st.sampled_from([np.float32, np.float64]),
    categories=st.sampled_from([[], [1, 2]]),
    columns=st.lists(st.integers(0, 4), min_size=1, max_size=2, unique=True),
    n_rows=st.sampled_from([9, 120]),
)
def test_it_is_the_mean_prediction(task, seed, gaps, dtype, categories, columns, n_rows):
    X, y = make_problem(task, 120, gaps=gaps, seed=seed)
    X = X.astype(dtype)
    forest = forest_for(task, n_estimators=3, categorical_features=categories).fit(X[:90], y[:90])
    assert_matches_predicting(forest, X[-n_rows:], columns, grid_size=5)


@pytest.mark.filterwarnings("ignore:.*never out of bag")
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("calibration", [None, "oob"])
@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_calibration_and_hard_votes(kind, calibration, voting, monkeypatch):
    monkeypatch.setattr(_dependence, "_BLOCK_ROWS", 4)  # 38 blocks, the last of one row
    monkeypatch.setattr(_dependence, "_WAITING_BYTES", 10_000)
    X, y = make_problem("seven classes", 149, gaps=0.1)
    options = {"calibration": calibration, "voting": voting, "min_samples_leaf": 3}
    forest = kind(12, bootstrap=True, random_state=0, **options).fit(X, y)
    assert_matches_predicting(forest, X, [0])
    assert_matches_predicting(forest, X, [3, 1], grid_size=3)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_rows_and_several_outputs(kind, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6)) * (rng.random((100, 6)) < 0.4)
    y = np.c_[X[:, 0] > 0, np.sign(X[:, 0] + X[:, 5])].astype(int)
    forest = kind(4, random_state=0).fit(form(X), y)
    result = assert_matches_predicting(forest, X, [0, 5], form(X), grid_size=4)
    assert 0 in result.grid[0]
    assert result.output_names[-1] == ("y1" if kind is RandomForestRegressor else "y1 = 1")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [[23], [19, 4]])
def test_sparse_rows_in_several_blocks(dtype, columns, monkeypatch):
    monkeypatch.setattr(_dependence, "_BLOCK_ROWS", 130)
    X, y = sparse_problem("regression", 400)
    X = X.astype(dtype)
    forest = RandomForestRegressor(3, max_features=5, random_state=0).fit(X, y)
    assert_matches_predicting(forest, X, columns, sparse.csr_array(X), grid_size=3)


def test_very_wide_sparse_rows_are_never_spread_out():
    n_columns, rows = 1_000_000, np.arange(300)
    X = sparse.csr_array((1.0 + rows, (rows, rows % 3 * 400_000)), (300, n_columns))
    forest = RandomForestRegressor(1, random_state=0, n_jobs=1).fit(X, rows % 7)
    tracemalloc.start()
    try:
        partial_dependence(forest, X, 400_000, grid_size=100)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * n_columns  # the grid's rows alone would take 800 bytes a column


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    sizes = ["small", "medium", "large"]
    X = pd.DataFrame(
        {
            "city": rng.choice(list("abcdef"), 300, p=[0.05, 0.3, 0.05, 0.3, 0.05, 0.25]),
            "size": pd.Categorical(rng.choice(sizes, 300), sizes, ordered=True),
            "day": np.datetime64("2024-01-01", "us") + rng.integers(400, size=300).astype("m8[D]"),
            "wait": rng.integers(90, size=300).astype("m8[m]").astype("m8[us]"),
            "gain": (rng.random(300) < 0.2) * rng.random(300),
        }
    )
    y = (X.city < "c") + X["size"].cat.codes + X.day.dt.month + X.wait.dt.seconds / 4000 + X.gain
    X = X.mask(rng.random(X.shape) < 0.05)
    return RandomForestRegressor(5, random_state=0).fit(X, y), X


@pytest.mark.parametrize("columns", [["city"], ["size"], ["day"], ["wait"], ["day", "city"]])
def test_every_kind_of_column_in_its_own_values(raw, columns):
    forest, X = raw
    result = assert_matches_predicting(forest, X, columns, X[X.columns[::-1]], grid_size=4)
    assert result.feature_names == columns
    assert np.ptp(result.average) > 0.3
    assert pd.Series(result.grid[0]).isin(X[columns[0]]).all()


def test_the_grid(raw):
    forest, X = raw
    assert partial_dependence(forest, X, "city", grid_size=3).grid[0].tolist() == ["b", "d", "f"]
    assert partial_dependence(forest, X[:1], 1).grid[0].tolist() == ["small", "medium", "large"]
    gains = partial_dependence(forest, X, "gain").grid[0]  # 80% are 0, which takes one place
    assert len(set(gains)) == 20
    assert gains[0] == 0


@settings(derandomize=True, deadline=None)
@given(counts=st.lists(st.sampled_from([1, 2, 3, 50]), min_size=1), size=st.integers(1, 8))
def test_a_grid_of_numbers_is_full_and_rising(counts, size):
    grid = _dependence.spread_values(np.arange(len(counts)), np.array(counts), size)
    assert len(grid) == min(size, len(counts))
    assert (np.diff(grid) > 0).all()


def test_threads_change_no_bit_and_results_pickle(raw, monkeypatch):
    monkeypatch.setattr(_dependence, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(_dependence, "_BRIEF_WALKS", 0)
    forest, X = raw
    one, three = (partial_dependence(forest.set_params(n_jobs=n), X, "gain") for n in (1, 3))
    assert_array_equal(one.average, pickle.loads(pickle.dumps(three)).average)


def test_a_very_deep_tree():
    X = np.eye(601, 600)
    forest = RandomForestRegressor(1, bootstrap=False).fit(X, np.sin(np.arange(601)))
    assert_matches_predicting(forest, X, [0, 300])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("town", {}, "columns holds 'town'.*such as 'city'"),
        (5, {}, "from 0 to 4"),
        (None, {}, "columns holds None"),
        ([], {}, "one column or two"),
        ([0, 1, 2], {}, "one column or two"),
        (["city", 0], {}, "two different"),
        (0, {"grid_size": 0}, "grid_size must be"),
        (0, {"grid_size": 2.5}, "grid_size must be"),
        ("gain", {}, "'gain' has no finite values"),
    ],
)
def test_bad_arguments(raw, columns, options, message):
    forest, X = raw
    with pytest.raises(ValueError, match=message):
        partial_dependence(forest, X.assign(gain=np.nan), columns, **options)


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")
def test_an_unseen_level_is_not_counted_as_the_middle_one_of_an_order():
    grades = pd.Categorical(list("abc") * 30, ordered=True)
    X = pd.DataFrame({"grade": grades, "x": np.arange(90) % 2})
    forest = RandomForestRegressor(5, random_state=0).fit(X, grades.codes + X["x"])
    new = pd.DataFrame({"grade": ["a"] * 10 + ["z"] * 50, "x": 0})
    assert partial_dependence(forest, new, "grade", grid_size=1).grid[0].tolist() == ["a"]
    by_x = partial_dependence(forest, new, "x")
    assert_allclose(by_x.average, [forest.predict(new).mean()])


@pytest.mark.parametrize("calibration", [None, "oob"])
@pytest.mark.parametrize("columns", ["x", "shop", ["x", "shop"]])
def test_weights_count_as_repeated_rows(calibration, columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(5000), "z": rng.random(5000)})
    X["shop"] = rng.choice(list("abcdefgh"), 5000)
    forest = RandomForestClassifier(30, calibration=calibration, random_state=0)
    forest.fit(X[:300], (X.x + X.z + (X.shop < "d") > 1.3)[:300])
    weights = np.where(X.index < 4100, 0, (4 * X.z).astype(int) * (1 + (X.shop > "e")))
    found = partial_dependence(forest, X, columns, grid_size=4, sample_weight=weights)
    expected = partial_dependence(forest, X.loc[X.index.repeat(weights)], columns, grid_size=4)
    for grids in zip(found.grid, expected.grid, strict=True):
        assert_array_equal(*grids)
    assert_allclose(found.average, expected.average, atol=1e-12)
    with pytest.raises(ValueError, match="sample_weight has shape"):
        partial_dependence(forest, X, columns, sample_weight=weights[1:])
