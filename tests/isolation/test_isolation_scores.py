"""An isolation forest's scores, against a naive implementation and hand-worked cases."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rfcore import IsolationForest, importance


def usual(n):
    return n - 1 if n < 3 else 2 * (math.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


def naive_lengths(sample, rows, depth_left, rng):
    low, high = sample.min(axis=0), sample.max(axis=0)
    if not depth_left or (low == high).all():
        return np.full(len(rows), float(usual(len(sample))))
    j = rng.choice(np.flatnonzero(low < high))
    cut, lengths = rng.uniform(low[j], high[j]), np.empty(len(rows))
    for side in np.less_equal, np.greater:
        own = side(rows[:, j], cut)
        lengths[own] = 1 + naive_lengths(
            sample[side(sample[:, j], cut)], rows[own], depth_left - 1, rng
        )
    return lengths


def tree_lengths(forest, X):
    return np.array([tree.predict(X) for tree in forest.estimators_])


def test_path_lengths_have_the_distribution_of_a_naive_implementation():
    rng, n_trees = np.random.default_rng(0), 700
    X = np.c_[rng.normal(size=60), rng.lognormal(size=60), rng.integers(3, size=60), np.ones(60)]
    samples = (X[rng.choice(60, 16, replace=False)] for _ in range(n_trees))
    naive = np.array([naive_lengths(sample, X, 4, rng) for sample in samples])
    forest = IsolationForest(n_estimators=n_trees, max_samples=16, random_state=0).fit(X)
    own = tree_lengths(forest, X)
    for power in 1, 2:
        a, b = own**power, naive**power
        errors = (a.mean(axis=0) - b.mean(axis=0)) / np.sqrt((a.var(0) + b.var(0)) / n_trees)
        assert abs(errors).max() < 4
    assert_allclose(forest.score_samples(X), -(2 ** (-own.mean(axis=0) / usual(16))), rtol=1e-6)


def test_a_worked_example():
    # The one possible cut leaves one row alone, and three that cannot be parted.
    forest = IsolationForest(n_estimators=3).fit([[0], [0], [0], [1]])
    lengths = np.array([1 + usual(3), 1, 1])
    expected = -(2 ** (-lengths / usual(4)))
    assert_allclose(forest.score_samples([[0], [1], [np.nan]]), expected, rtol=1e-6)


@pytest.mark.parametrize("X", [np.ones((300, 3)), np.full((70, 2), np.nan), [[1.0, 2.0]]])
@pytest.mark.parametrize("contamination", ["auto", 0.3])
def test_rows_that_cannot_be_parted_are_no_outliers(X, contamination):
    forest = IsolationForest(contamination=contamination).fit(X)
    assert (forest.score_samples(X) == -0.5).all()
    assert (forest.predict(X) == 1).all()


CELLS = st.sampled_from(
    [0, -0.0, 1, 1 + 2**-52, 0.1, 5e-324, 1e308, -1e308, np.inf, -np.inf, np.nan]
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 4)), elements=CELLS))
def test_every_way_in_gives_the_same_bits_and_rows_reach_their_own_leaves(X):
    forest = IsolationForest(n_estimators=4, random_state=0).fit(X)
    scores = forest.score_samples(X)
    assert ((scores > -1) & (scores < 0)).all()
    assert_array_equal(forest.score_samples(np.tile(X, (70, 1))[::-1])[::-1], np.tile(scores, 70))
    for other in np.asfortranarray(X), sparse.csc_array(X):
        twin = IsolationForest(n_estimators=4, random_state=0).fit(other)
        assert_array_equal(twin.score_samples(other), scores)
    for tree in forest.estimators_:
        nodes = tree.tree_
        reached, leaves = np.bincount(tree.apply(X), minlength=nodes.node_count), nodes.feature < 0
        assert_array_equal(reached[leaves], nodes.n_node_samples[leaves])


def test_close_timestamps_are_told_apart():
    seconds = np.r_[np.linspace(0, 1, 200), 30]
    X = pd.DataFrame({"at": pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, "s")})
    scores = IsolationForest(random_state=0).fit(X).score_samples(X)
    assert scores[-1] < -0.8 < -0.7 < scores[:-1].min()


def test_an_odd_hour_is_odd():
    rng = np.random.default_rng(0)
    hours = 24 * rng.integers(300, size=250) + np.r_[3, rng.uniform(9, 17, 249)]
    X = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")})
    assert 0 in IsolationForest(random_state=0).fit(X).score_samples(X).argsort()[:5]


def test_odd_texts_are_odd_beside_categories():
    rng = np.random.default_rng(0)
    words = ["parcel", "late", "thanks", "order", "where", "is", "my", "please"]
    notes = [" ".join(rng.choice(words, rng.integers(4, 9))) for _ in range(250)]
    notes[:5] = [f"win a free prize now {k}" for k in range(5)]
    X = pd.DataFrame({"note": notes, "way": rng.choice(["mail", "chat"], 250)})
    X.loc[5, "way"], X.loc[6, "note"] = "fax", None
    forest = IsolationForest(text_features=["note"], random_state=0).fit(X)
    assert set(range(7)) <= set(forest.score_samples(X).argsort()[:12])
    assert importance.shap_values(forest, X[:7]).values.argmin(axis=1).tolist() == [0] * 5 + [1, 0]


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 4000
    return pd.DataFrame(
        {f"x{j}": rng.normal(size=n) for j in range(4)}
        | {
            "flag": rng.integers(2, size=n) * 1.0,
            "seldom_absent": np.where(np.arange(n) < 8, np.nan, rng.normal(size=n)),
            "often_absent": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
            "seldom_present": np.where(np.arange(n) % 1000 == 9, 1.0, np.nan),
            "even": rng.choice(["a", "b"], n),
            "uneven": np.where(np.arange(n) % 1000 == 10, "rare", rng.choice(list("pqr"), n)),
            "constant": "EUR",
            "size": pd.Categorical(rng.choice(["S", "L"], n), ["S", "M", "L"], ordered=True),
            "shop": [f"shop {k}" for k in rng.integers(300, size=n)],
        }
    )


@pytest.fixture(scope="module")
def fitted(table):
    return IsolationForest(n_estimators=200, random_state=0).fit(table)


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")
@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("x0", 9.0),
        ("x1", np.nan),
        ("flag", np.nan),
        ("seldom_absent", np.nan),
        ("seldom_present", 1.0),
        ("even", "new"),
        ("even", None),
        ("uneven", "rare"),
        ("constant", "USD"),
        ("size", "M"),
        ("size", "XL"),
        ("shop", "new"),
    ],
)
def test_a_planted_cell_is_odd_and_gets_the_blame(table, fitted, column, cell):
    rows = table[100:130].assign(**{column: cell})
    usual_scores, scores = fitted.score_samples(table), fitted.score_samples(rows)
    # A new number beyond the range is only as odd as the range's end.
    assert np.mean(usual_scores < np.median(scores)) < (0.2 if column == "x0" else 0.05)
    why = importance.shap_values(fitted, rows)
    assert np.mean(table.columns[why.values.argmin(axis=1)] == column) > 0.9
    assert_allclose(why.values.sum(axis=1) + why.base_values, -np.log2(-scores) * usual(256), 1e-6)


def test_common_gaps_and_many_even_levels_are_not_odd(table, fitted):
    scores, absent = fitted.score_samples(table), table.often_absent.isna()
    assert abs(scores[absent].mean() - scores[~absent].mean()) < 0.02
    assert np.mean(fitted.predict(table) == -1) < 0.3


def test_common_gaps_do_not_hide_odd_numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 10))
    X[:20] *= 3
    X[rng.random(X.shape) < 0.2] = np.nan
    oddest = IsolationForest(random_state=0).fit(X).score_samples(X).argsort()[:40]
    assert np.sum(oddest < 20) >= 17


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_contamination_flags_its_share(table, share):
    forest = IsolationForest(n_estimators=20, contamination=share, random_state=0)
    assert np.sum(forest.fit_predict(table) == -1) == share * len(table)
    assert forest.offset_ == np.percentile(forest.score_samples(table), 100 * share)


@pytest.mark.parametrize(("share", "n_flagged"), [(0.05, 6), (0.02, 0)])
def test_tied_rows_go_to_the_side_that_is_nearer_to_the_share(share, n_flagged):
    X = (np.arange(100) < 6)[:, None]
    assert np.sum(IsolationForest(contamination=share).fit_predict(X) == -1) == n_flagged


def test_weights_decide_what_is_common():
    X = pd.DataFrame({"kind": ["a", "b"] * 1000})
    forest = IsolationForest(random_state=0).fit(X, sample_weight=[1, 0.002] * 1000)
    a, b = forest.score_samples(X[:2])
    assert b < -0.8 < -0.55 < a
    forest.fit(X, sample_weight=[0, 1] * 1000)
    assert all((rows % 2).all() for rows in forest.estimators_samples_)
    assert forest.predict(X[:2]).tolist() == [-1, 1]
