"""Ranks, the layouts of their packed rows, and thresholds with and without lists of values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracle import assert_every_split_is_best, assert_same_trees
from problems import forest_for, make_problem

from rfcore._base.threads import Workers
from rfcore._grow import ranks as _ranks
from rfcore._grow.ranking import place_columns


def assert_ranks_match_numpy(X):
    with Workers(2) as workers:
        ranks = _ranks.rank_columns(X, np.full(X.shape[1], -1, np.int32), workers)
    for j, (byte, shift, mask) in enumerate(ranks.storage.places):
        distinct, expected = np.unique(X[:, j], return_inverse=True)
        words = ranks.storage.packed.view(np.uint8)[:, byte : byte + 4].copy().view(np.int32)[:, 0]
        np.testing.assert_array_equal(words >> shift & mask, expected)
        values = distinct[~np.isnan(distinct)]
        assert ranks.n_values[j] == len(values)
        assert (ranks.first_value[j] < 0) == (len(values) > _ranks._MOST_LISTED)
        if ranks.first_value[j] >= 0:
            listed = ranks.values[ranks.first_value[j] :][: len(values)]
            np.testing.assert_array_equal(listed, values)
    np.testing.assert_array_equal(ranks.has_gaps, np.isnan(X).any(axis=0))
    return ranks


@settings(max_examples=200, deadline=None, derandomize=True)
@given(arrays(st.sampled_from(["f4", "f8"]), st.tuples(st.integers(1, 80), st.integers(1, 4))))
def test_ranks_of_any_floats(X):
    assert_ranks_match_numpy(X)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_ranks_of_long_columns(dtype):
    X, _ = make_problem("regression", 70_000, (1, 2, 3, 255, 256, 257, 16_000, 17_000, 0) * 2, 0.01)
    X[:, -1] = 1e6 + X[:, -1]  # float64 keys that tie in their upper half
    assert_ranks_match_numpy(X.astype(dtype))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 31), min_size=1, max_size=40), st.booleans())
def test_ranks_of_any_width_get_bits_of_their_own(widths, tight):
    places, n_words = place_columns(np.array([2**width - 1 for width in widths], np.int32), tight)
    taken = 0
    for (byte, shift, mask), width in zip(places.tolist(), widths, strict=True):
        assert mask == 2**width - 1
        assert shift + width <= 32
        assert byte + 4 <= 4 * n_words
        assert tight or byte % 4 == 0
        bits = mask << 8 * byte + shift
        assert not taken & bits
        taken |= bits


@pytest.mark.parametrize("task", ["two classes", "regression"])
@pytest.mark.parametrize(("repeats", "tight"), [(8, False), (12, False), (20, False), (25, True)])
def test_splits_on_rows_of_one_to_three_vectors_and_on_ranks_that_cross_words(task, repeats, tight):
    X, y = make_problem(task, 300, (0, 40, 0, 3) * repeats, gaps=0.05)
    assert assert_ranks_match_numpy(X).storage.tight == tight
    forest = forest_for(task, n_estimators=1, max_features=None, max_depth=5).fit(X, y)
    assert_every_split_is_best(forest, X, y)


@pytest.mark.parametrize("task", ["two classes", "regression", "poisson"])
@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 50}, {"categorical_features": [2]}])
@pytest.mark.parametrize(
    "held",
    [
        lambda X: X,
        lambda X: X.astype("f4"),
        lambda X: X.astype("f4").astype("f8"),
        lambda X: np.asfortranarray(X[::-1, ::-1])[::-1, ::-1],
    ],
    ids=["float64", "float32", "widened", "backwards"],
)
def test_values_left_unlisted_give_the_same_forest(task, options, held, monkeypatch):
    X, y = make_problem(task, 600, (2, 5, 40, 0, 0, 0), gaps=0.1)
    X[::7, 4], X[1::7, 4], X[::50, 5], X[1::50, 5] = 0.0, -0.0, np.inf, -np.inf
    listed = forest_for(task, n_estimators=4, **options).fit(held(X), y)
    monkeypatch.setattr(_ranks, "_MOST_LISTED", 3)
    unlisted = forest_for(task, n_estimators=4, **options).fit(held(X), y)
    np.testing.assert_array_equal(unlisted.apply(X), listed.apply(X))
    if "categorical_features" not in options:
        assert_same_trees(unlisted, listed)
