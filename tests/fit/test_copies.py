"""Whatever reads out-of-bag rows takes the copies of a row for one."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from linear_table import coverage, linear, repeated
from scipy.sparse import csc_array, csr_array

from rfcore import (
    AutoForestClassifier,
    AutoForestRegressor,
    DataWarning,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from rfcore._base.threads import Workers
from rfcore._fit.alike import _spreads
from rfcore._fit.copies import find_copies
from rfcore._input import read_training
from rfcore._tasks import Classification, Regression
from rfcore.metrics import log_loss

X_NEW, Y_NEW = linear(3000, 99)
KEPT = {"bootstrap": True, "keep_rows": True}
ESTIMATORS = {
    RandomForestRegressor: KEPT,
    ExtraTreesRegressor: KEPT,
    AutoForestRegressor: {},
    RandomForestClassifier: KEPT | {"calibration": "oob"},
    ExtraTreesClassifier: KEPT | {"calibration": "oob"},
    AutoForestClassifier: {},
}


def copies_in(X, y):
    matrix = read_training(X)[1]
    with Workers(1) as workers:
        return find_copies(
            matrix, (Regression if y.dtype.kind == "f" else Classification).read(y, len(y)), workers
        )


@pytest.mark.parametrize("kind", ESTIMATORS, ids=lambda kind: kind.__name__)
def test_claims_hold_on_new_rows(kind):
    cases = itertools.product(["none", "some", "all", "one class"], [False, True], [False, True])
    held = []
    for seed, (copies, weighted, grouped) in enumerate(cases):
        X, y = linear(300, seed)
        rows, classifies = repeated(copies, y, 2 + seed % 3, seed), hasattr(kind, "predict_set")
        y, y_new = (y > 0, Y_NEW > 0) if classifies else (y, Y_NEW)
        weights = np.random.default_rng(seed).uniform(0.5, 2, len(rows)) if weighted else None
        groups = np.arange(len(rows)) // 3 if grouped else None  # these part the copies
        model = kind(random_state=seed, n_jobs=1, **ESTIMATORS[kind])
        model.fit(X[rows], y[rows], weights, groups=groups)
        held.append(coverage(model, X_NEW, y_new))
        assert 0.83 < held[-1] < 0.97, (copies, weighted, grouped)
        assert abs(model.oob_score_ - model.score(X_NEW, y_new)) < 0.09
        if classifies:
            assert log_loss(y_new, model.predict_proba(X_NEW)) < 0.42
    assert 0.885 < np.mean(held) < 0.935


@pytest.mark.parametrize("options", [{}, {"replace": False}, {"class_sampling": "balanced"}])
def test_noise_scores_as_noise(options):
    X, _ = linear(300)
    y, rows = np.random.default_rng(1).random(300) < 0.5, np.tile(np.arange(300), 3)
    forest = RandomForestClassifier(oob_score=True, random_state=0, **options).fit(X[rows], y[rows])
    assert abs(forest.oob_score_ - 0.5) < 0.08
    assert forest.oob_report_.as_dict()["n_scored"] == 300


def test_tuning_chooses_large_leaves_for_noise():
    X, y = linear(300)
    y, rows = y + 6 * np.random.default_rng(1).normal(size=300), np.tile(np.arange(300), 2)
    forest = RandomForestRegressor(min_samples_leaf="oob", random_state=0).fit(X[rows], y[rows])
    assert forest.min_samples_leaf_ >= 10


def test_a_plain_fit_draws_rows_and_max_samples_counts_rows():
    X, y = (np.concatenate([each] * 2) for each in linear(200))
    first, second = np.bincount(
        RandomForestRegressor(1).fit(X, y).estimators_samples_[0], None, 400
    ).reshape(2, -1)
    assert (first != second).any()
    forest = RandomForestRegressor(20, max_samples=100, oob_score=True).fit(X, y)
    assert {len(rows) for rows in forest.estimators_samples_} == {100}


def few_values():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (3000, 3))
    noisy = bits.sum(axis=1) + rng.normal(size=3000) > 1.5
    shop = rng.integers(0, 400, 3000)
    return {
        "bits": (bits, noisy),
        "bits that decide": (bits, bits.sum(axis=1) % 2),
        "bits and amounts": (bits, bits[:, 0] + rng.normal(size=3000)),
        "small integers": (rng.integers(0, 5, (3000, 4)), noisy),
        "a rare class": (rng.integers(0, 5, (3000, 4)), rng.random(3000) < 0.03),
        "one column that decides": (shop[:, None], shop % 3),
        "looked-up columns": (rng.normal(size=(400, 4))[shop], noisy),
        "one crowded column": (rng.normal(size=(3000, 1)), noisy),
        "heavy tails": (rng.lognormal(0, 6, (3000, 2)), noisy),
        "prices": (np.c_[bits, rng.lognormal(2, 1, 3000).round(2)], noisy),
        "clusters": (rng.normal(size=(400, 4))[shop] + rng.normal(0, 1e-5, (3000, 4)), noisy),
        "a slow drift": (rng.normal(size=(3000, 3)).cumsum(axis=0), np.arange(3000) > 1500),
        "ratings": (rng.integers(0, 5, (3000, 4)), rng.integers(1, 6, 3000) * 1.0),
    }


@pytest.mark.parametrize("name", few_values())
def test_repeats_by_chance_are_not_copies(name):
    assert copies_in(*few_values()[name]) is None


@pytest.mark.parametrize("real", [False, True])
def test_copies_are_found_among_repeats_by_chance(real):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (2000, 6)), rng.normal(size=2000)
    found = copies_in(np.r_[X, X], np.tile(y if real else y > 0, 2))
    assert np.mean(found.groups[:2000] == found.groups[2000:]) > (0.99 if real else 0.7)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([np.asfortranarray, csr_array, csc_array]))
def test_any_layout_has_the_copies_of_brute_force(seed, layout):
    rng = np.random.default_rng(seed)
    X, y = linear(60, seed)
    X[:, 2:] *= rng.choice([0, 1, np.nan], (60, 3))  # zeros of both signs, and gaps
    rows = rng.integers(0, 60, 100)
    found = copies_in(layout(X[rows].astype(np.float32)), y[rows])
    assert np.array_equal(found.groups[:, None] == found.groups, rows[:, None] == rows)
    assert sorted(rows[found.counted]) == sorted(set(rows))


ROUNDINGS = {
    "float32": lambda cells: cells.astype(np.float32),
    "3 decimals": lambda cells: cells.round(3),
    "6 digits": np.vectorize(lambda cell: float(f"{cell:.6g}")),
}


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
@pytest.mark.parametrize("rounded", ["X", "y", "both"])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_a_rounded_copy_is_a_copy(name, rounded, layout):
    X, y = linear(300)
    X[:, 3], X[::9, 4] = X[:, 3] > 0, np.nan
    X_again = X if rounded == "y" else ROUNDINGS[name](X)
    y_again = y if rounded == "X" else ROUNDINGS[name](y)
    found = copies_in(layout(np.r_[X, X_again]), np.r_[y, y_again])
    assert len(set(found.groups[:300])) == 300
    assert np.mean(found.groups[:300] == found.groups[300:]) > 0.99
    assert found.counted.sum() < 305


def test_intervals_hold_after_a_second_export():
    X, y = (np.r_[each, each.round(4)] for each in linear(300))
    forest = RandomForestRegressor(random_state=0, **KEPT).fit(X, y)
    assert 0.86 < coverage(forest, X_NEW, Y_NEW) < 0.95


def customers(n, each, seed, named):
    rng, who = np.random.default_rng(seed), np.arange(n).repeat(each)
    X, y = linear(n * each, seed)
    frame = pd.DataFrame(X).add_prefix("x")
    if named:
        return frame.assign(who=[f"{seed}-{k}" for k in who]), y + 4 * rng.normal(size=n)[who]
    traits, y = linear(n, seed + 1)
    return frame.join(pd.DataFrame(traits[who]).add_prefix("t")), y[who] > 0


@pytest.mark.filterwarnings("ignore:.*not seen at fit")
@pytest.mark.parametrize("kind", [k for k in ESTIMATORS if "Extra" not in k.__name__])
def test_an_unseen_customer_gets_the_errors_of_unseen_customers(kind):
    (X, y), (X_new, y_new) = customers(400, 12, 0, True), customers(1500, 2, 1, True)
    if hasattr(kind, "predict_set"):
        y, y_new = y > 0, y_new > 0
    known = np.arange(len(y)) % 12 == 0
    model = kind(random_state=0, **ESTIMATORS[kind]).fit(X[~known], y[~known])
    assert 0.86 < coverage(model, X_new, y_new) < 0.95
    assert 0.86 < coverage(model, X[known], y[known]) < 0.96


def test_customers_without_a_name_have_two_meanings():
    X, y = customers(500, 6, 0, False)
    for model in RandomForestClassifier(oob_score=True), AutoForestClassifier(time_limit=0.2):
        with pytest.warns(DataWarning, match="500 sets that share .* groups"):
            model.fit(X, y)
    with warnings.catch_warnings(action="error"):
        RandomForestClassifier(10).fit(X, y)
        forest = RandomForestClassifier(oob_score=True)
        forest.fit(X, y, groups=range(len(X))).fit(X, y, groups=np.arange(len(X)) // 6)
        forest.fit(X, X["x0"] > 0)  # the shared columns say nothing of this label


def test_the_spread_of_a_column_is_the_middle_half_of_its_distinct_fractions():
    column = np.array([-8.5, -2.5, -2.5, -2.5, -0.5, 1.5, 7, 9.5])
    X = np.c_[column, np.arange(8), -1e-60 * column, np.full(8, 1e9 + 0.5)]
    np.testing.assert_allclose(_spreads(X), [4, 0, 9.5e-60, 1e7], rtol=1e-9)
