"""Curves, risks and splits against the textbook estimators."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifetimes import lifetimes, outcome, textbook_curves
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import RandomSurvivalForest
from rfcore._tasks.life_tables import LifeTable
from rfcore.metrics import integrated_brier_score

X, Y = lifetimes()
WEIGHT = st.sampled_from([1, 1, 2, 0.3, 1e-9, 0])
ROW = st.tuples(st.integers(0, 1), st.booleans(), st.integers(0, 6), WEIGHT)


def small(n_estimators=8, **options):
    return RandomSurvivalForest(n_estimators, **{"random_state": 0, "n_jobs": 1} | options)


def both_curves(forest, X):
    methods = forest.predict_survival_function, forest.predict_cumulative_hazard_function
    return np.stack([method(X, return_array=True) for method in methods], axis=1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ROW, max_size=80))
def test_a_stump_has_the_kaplan_meier_and_nelson_aalen_curves_of_its_sides(rows):
    side, event, time, weights = map(np.array, zip((0, True, 2, 1.0), *rows, strict=True))
    X, y = side[:, None], outcome(event, time)
    stump = small(1, max_depth=1, bootstrap=False, min_samples_leaf=1, min_samples_split=2)
    leaves, curves = stump.fit(X, y, weights).apply(X)[:, 0], both_curves(stump, X)
    assert_array_equal(stump.unique_times_, np.unique(time))
    for leaf in np.unique(leaves):
        own = leaves == leaf
        expected = textbook_curves(y[own], weights[own], stump.unique_times_)
        assert_allclose(curves[own][0], expected, atol=1e-12)


def test_a_forest_averages_the_curves_of_its_bags_leaves():
    forest = small(3).fit(X, Y)
    leaves, times, expected = forest.apply(X), forest.unique_times_, 0
    for own, drawn in zip(leaves.T, forest.estimators_samples_, strict=True):
        counts = np.bincount(drawn, minlength=len(X))
        expected += np.array([textbook_curves(Y, counts * (own == k), times) for k in own[:4]]) / 3
    assert_allclose(both_curves(forest, X[:4]), expected, atol=1e-12)


def test_the_risk_is_the_chance_of_failing_by_the_time_of_a_training_event():
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    forest, events = small().fit(X, Y, weights), Y["event"]
    alive = forest.predict_survival_function(X, times=Y["time"][events])
    assert_allclose(forest.predict(X), 1 - np.average(alive, 1, weights[events]), atol=1e-12)


def test_rows_outcomes_average_to_the_risk_of_one_leaf():
    forest = small(1, bootstrap=False, min_samples_leaf=len(X)).fit(X, Y)
    outcomes = forest._task.read(Y, len(Y)).values
    assert forest.predict(X[:1])[0] == pytest.approx(outcomes.mean())
    assert forest[0].tree_.impurity[0] == pytest.approx(outcomes.var())


def test_scores_sum_to_the_numerators_of_weighted_log_rank_tests():
    lives, left = small()._task.read(Y, len(Y)), X[:, 0] < 0
    expected, before = np.zeros(2), 0
    for time in lives.times:
        failing, at_risk = Y["event"] & (Y["time"] == time), Y["time"] >= time
        progress, before = (before + failing.sum() / 2) / Y["event"].sum(), before + failing.sum()
        excess = failing[left].sum() - failing.sum() * at_risk[left].sum() / at_risk.sum()
        expected += excess * np.array([max(2 - 4 * progress, 0), 1 - progress**2])
    scores = LifeTable(lives.turns, len(lives.times)).log_rank_scores()
    assert_allclose(scores[left].sum(axis=0), expected)


def test_whole_weights_are_repeated_rows_and_a_weight_of_zero_is_no_row():
    counts, options = np.arange(len(X)) % 3, {"bootstrap": False, "max_depth": 2}
    forest = small(2, min_samples_leaf=1, min_samples_split=2, max_features=None, **options)
    found = []
    for arguments in (X, Y, counts), (X.repeat(counts, 0), Y.repeat(counts)):
        curves = forest.fit(*arguments).predict_survival_function(X, times=[0.1, 0.5, 2])
        found.append(np.c_[curves, forest.predict(X)])
    assert_allclose(*found, atol=1e-12)


def test_functions_arrays_and_times_agree():
    forest = small().fit(X, Y)
    known = forest.unique_times_
    times = [known[-1] + 9, known[3], 0, (known[3] + known[4]) / 2, known[3]]
    for name in "predict_survival_function", "predict_cumulative_hazard_function":
        predict = getattr(forest, name)
        table, functions = predict(X[:9], True), pickle.loads(pickle.dumps(predict(X[:9])))
        assert_allclose(predict(X[:9], times=times), table[:, [-1, 3, 0, 3, 3]], atol=1e-12)
        assert_allclose(predict(X[:9], times=known[5]), table[:, [5]], atol=1e-12)
        for function, row in zip(functions, table, strict=True):
            assert_array_equal([function.x, function.y], [known, row])
            assert_array_equal(function(times), row[[-1, 3, 0, 3, 3]])
            assert function(known[5]) == row[5]
            assert np.isscalar(function(1))
            assert function.domain == (0, known[-1])


def test_curves_start_from_no_hazard():
    forest = small().fit(X, outcome(Y["event"], Y["time"] + 1))
    assert forest.predict_survival_function(X[:1])[0](0.5) == 1
    assert forest.predict_cumulative_hazard_function(X[:1])[0](0.5) == 0
    assert (forest.predict_survival_function(X, times=[0, 0.5]) == 1).all()


def test_hazards_that_cross_give_curves_that_cross():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 5))
    # One side has most of the earliest and of the latest events.
    extreme = rng.random(1500) < np.where(X[:, 0] > 0, 0.9, 0.1)
    ranks = np.where(extreme, rng.choice([0, 0.85], 1500, p=[0.65, 0.35]), 0.35)
    y = outcome(np.ones(1500), ranks + rng.random(1500) * np.where(extreme, 0.15, 0.5))
    forest, times = small(40).fit(X[:1000], y[:1000]), np.linspace(0.05, 0.9, 18)
    curves, right = forest.predict_survival_function(X[1000:], times=times), X[1000:, 0] > 0
    gap = curves[right].mean(axis=0) - curves[~right].mean(axis=0)
    assert gap[3] < -0.4
    assert gap[-2] > 0.15
    truth = np.array([(y["time"][(X[:, 0] > 0) == k, None] > times).mean(0) for k in right])
    ours, best = (integrated_brier_score(y, y[1000:], each, times) for each in (curves, truth))
    assert ours < 1.06 * best


def test_a_column_that_only_shortens_follow_up_does_not_move_the_risk():
    rng = np.random.default_rng(0)
    X, (lives, follow_up) = rng.normal(size=(3000, 2)), rng.exponential(size=(2, 3000))
    lives, follow_up = lives / np.exp(X[:, 0]), follow_up * np.where(X[:, 1] > 0, 1, 20)
    forest = small(30).fit(X, outcome(lives <= follow_up, np.minimum(lives, follow_up)))
    risks = [forest.predict(X * [1, 0] + [0, each]).mean() for each in (-1, 1)]
    assert abs(risks[0] - risks[1]) < 0.05


def test_memory_follows_the_rows_when_all_times_differ():
    rng, n_rows = np.random.default_rng(0), 40_000
    X = rng.normal(size=(n_rows, 2))
    y = np.c_[rng.random(n_rows) < 0.7, rng.exponential(np.exp(X[:, 0]))]
    tracemalloc.start()
    forest = small(3).fit(X, y)
    forest.predict_survival_function(X, times=[1, 2])
    forest.predict_survival_function(X[:200])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * n_rows  # a dense curve for each of those 200 rows takes 1,600
