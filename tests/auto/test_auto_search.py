"""The steps of AutoForest's search: each against an oracle, and together on held-out rows."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.datasets import make_classification, make_friedman1

from rfcore import (
    AutoForestClassifier,
    AutoForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    metrics,
)
from rfcore._auto import chains, columns, search, stacking
from rfcore._auto.folds import Folds
from rfcore._auto.leaf_sums import sum_by_leaf
from rfcore._auto.objective import Objective
from rfcore._auto.table import N_FOLDS, Shape, Table
from rfcore._base.threads import Workers
from rfcore._fit.drawing import plan_even_draws
from rfcore._fit.settings import Settings
from rfcore._fit.training import read_table
from rfcore._tasks import Classification, Regression

ONE = {"n_jobs": 1, "random_state": 0}


def read_data(X, y, weights, groups):
    settings = Settings(owner="", task=Regression if y.dtype.kind == "f" else Classification)
    return plan_even_draws(settings, *read_table(settings, X, y), weights, groups)


@pytest.fixture
def table_of():
    with Workers(1) as workers:

        def make(X, y, weights=None, groups=None):
            data = read_data(X, y, weights, groups)
            return Table(data, 0, math.inf, workers)

        yield make


def squared_error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def test_sums_by_leaf():
    rng = np.random.default_rng(0)
    by_row, weights = rng.normal(size=(20, 3)), rng.random(50)
    rows, leaves, expected = rng.integers(20, size=50), rng.integers(7, size=50), np.zeros((8, 3))
    np.add.at(expected, leaves, by_row[rows] * weights[:, None])
    assert_allclose(sum_by_leaf(by_row, rows, weights, leaves, 8), expected)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_weights_are_the_best_that_are_not_negative(n_classes):
    rng = np.random.default_rng(n_classes)
    signal = rng.normal(size=(1500, n_classes or 1))
    noisy = signal + rng.normal(size=signal.shape)
    y = noisy.argmax(axis=1) if n_classes else noisy[:, 0]
    objective = Objective(
        (Classification if n_classes else Regression).read(y, len(y)), rng.random(len(y)) * 2
    )
    signal = objective.narrow(signal)
    scores = [sign * signal + rng.normal(size=signal.shape) for sign in (1, 0.5, -1)]

    def loss(weights):
        return objective.loss(stacking.combine(weights, scores))

    found = stacking.fit_weights(objective, scores)
    assert found[2] == 0
    assert loss(found) < 1.001 * minimize(loss, [0.3] * 3, bounds=[(0, None)] * 3).fun


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.booleans(), st.booleans())
def test_no_tree_of_a_fold_draws_its_rows_or_rows_without_weight(seed, grouped, replace):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(90, 2)), rng.integers(0, 4, 90)
    groups = rng.integers(0, 15, 90) if grouped else None
    with Workers(1) as workers:
        table = Table(read_data(X, X[:, 0], weights, groups), seed, math.inf, workers)
        folds = Folds(table, table.folds())
        for fold, bag in enumerate(folds.bags(replace)):
            trees = table.grow(bag, Shape(1), table.seeds(40), workers, keep_rows=True)
            drawn = np.unique(np.concatenate([each.rows for each in trees.members]))
            assert_array_equal(drawn, np.flatnonzero((folds.of_row != fold) & (weights > 0)))
    if grouped:
        assert all(len(set(folds.of_row[groups == group])) == 1 for group in set(groups))


@pytest.mark.parametrize("out_of_bag", [False, True])
def test_a_chain_scores_a_row_without_its_target(table_of, out_of_bag):
    X, y = make_friedman1(200, 5, noise=1, random_state=0)
    recipe = chains.Recipe("", (Shape(0.5, 3),) * 2, 4, 0.5, 2, out_of_bag)
    of_row = np.arange(200) % N_FOLDS
    scores = []
    for _ in range(2):
        table = table_of(X, y.round(1))
        scores.append(chains.boost(Folds(table, of_row), recipe, math.inf).scores)
        y[of_row == 0] = y[of_row == 0][::-1]  # keeps the mean and the scale
    assert_allclose(scores[0][of_row == 0], scores[1][of_row == 0], atol=1e-6)
    assert not np.allclose(scores[0][of_row == 1], scores[1][of_row == 1], atol=1e-2)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_chains_member_is_the_mean_of_its_folds(table_of, n_classes):
    """Rows without weight are unseen by every fold, and those of fold 0 get its chain's scores."""
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    y = y.argsort().argsort() * n_classes // 150 if n_classes else y
    table = table_of(X, y)
    recipe = chains.Recipe("", (Shape(0.5, 3, 3),), 2, 0.3, 3, False)
    of_row = np.arange(150) % N_FOLDS
    chain = chains.boost(Folds(table, of_row), recipe, math.inf)
    (member,) = chain.members
    by_forest = [member.trees.take(i, i + 2).router().means(X, 0, 150) for i in range(0, 30, 2)]
    by_fold = member.weight * np.reshape(by_forest, (3, N_FOLDS, 150, -1)).mean(axis=0)
    assert_allclose(table.objective.narrow(by_fold[of_row, np.arange(150)]), chain.scores, 0, 1e-9)


def test_noise_gains_nothing_however_many_values_it_has(table_of):
    rng = np.random.default_rng(0)
    flag, number = rng.integers(0, 2, 2000), rng.normal(size=2000)
    X = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("noise")
    X = X.assign(code=pd.Categorical(rng.integers(0, 300, 2000)), flag=flag, number=number)
    table = table_of(X, flag + number + rng.normal(size=2000))
    for kept in columns.screened(Folds(table, table.folds())).columns:
        assert {13, 14} <= set(kept.tolist()) and len(kept) < 7


def test_useful_columns_are_above_the_mirror_of_the_worst():
    assert columns.useful_columns(np.array([9, -2, 1.5, 3, 0])).tolist() == [0, 3]
    assert columns.useful_columns(np.array([-1.0, 0.5])).tolist() == [0, 1]


def test_regression_beats_a_forest_and_knows_its_loss():
    X, y = make_friedman1(4000, 12, noise=1, random_state=0)
    auto = AutoForestRegressor(**ONE).fit(X[:1000], y[:1000])
    forest = RandomForestRegressor(**ONE).fit(X[:1000], y[:1000])
    loss = squared_error(auto, X[1000:], y[1000:])
    assert loss < 0.5 * squared_error(forest, X[1000:], y[1000:])
    assert 0.9 < auto.oob_error_ / loss < 1.35
    assert auto.summary_.steps[-1].loss == pytest.approx(auto.oob_error_, rel=0.01)
    assert set(auto.feature_importances_.argsort()[-5:]) == set(range(5))
    for coverage in 0.5, 0.9:
        low, high = auto.predict_interval(X[1000:], coverage).T
        assert -0.03 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) - coverage < 0.07


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_beats_a_forest_and_knows_its_loss(n_classes):
    X, y = make_classification(5000, 24, n_informative=6, n_classes=n_classes, random_state=1)
    auto = AutoForestClassifier(**ONE).fit(X[:1000], y[:1000])
    forest = RandomForestClassifier(**ONE).fit(X[:1000], y[:1000])
    X, y, trained = X[1000:], y[1000:], y[:1000]
    loss = metrics.brier_score_loss(y, auto.predict_proba(X))
    assert loss < 0.85 * metrics.brier_score_loss(y, forest.predict_proba(X))
    assert auto.score(X, y) > forest.score(X, y)
    reported = auto.summary_.steps[-1].loss
    assert reported == pytest.approx(metrics.brier_score_loss(trained, auto.oob_decision_function_))
    # A few wrong rows make up most of so small a loss, so it is only known to within their noise.
    by_row = np.square(auto.oob_decision_function_ - np.eye(n_classes)[trained]).sum(axis=1)
    assert abs(loss / reported - 1) < 3 * by_row.std() / by_row.mean() / math.sqrt(len(by_row))
    sets = auto.predict_set(X)
    assert all(0.84 < sets[y == k, k].mean() < 0.99 for k in range(n_classes))


@pytest.mark.parametrize("n_columns", [5, 300])
def test_nothing_is_learned_from_noise(n_columns):
    """Choosing columns or stacking on the rows that judge them would find signal here."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1300, n_columns)), rng.normal(size=1300)
    auto = AutoForestRegressor(**ONE).fit(X[:300], y[:300])
    assert auto.oob_score_ < 0.04
    assert auto.score(X[300:], y[300:]) > -0.04


def test_groups_keep_the_figures_about_unseen_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 60, 600)
    X = np.c_[groups, rng.normal(size=600)]
    y = 2 * rng.normal(size=60)[groups] + X[:, 1]
    assert AutoForestRegressor(**ONE).fit(X, y).oob_score_ > 0.7
    assert 0.05 < AutoForestRegressor(**ONE).fit(X, y, groups=groups).oob_score_ < 0.4


@pytest.mark.parametrize("kind", [AutoForestClassifier, AutoForestRegressor])
def test_weights_move_the_answer_and_zero_weights_remove_rows(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 2)), rng.integers(0, 2, 500)
    weights = np.where(y, 4, 1) * (np.arange(500) < 400)
    y[400:] = 0

    def answers(y, weights):
        model = kind(**ONE).fit(X, y, weights)
        return (
            model.predict_proba(X + 0.1)[:, 1]
            if hasattr(model, "classes_")
            else model.predict(X + 0.1)
        )

    found = answers(y, weights)
    assert found.mean() == pytest.approx(np.average(y, weights=weights), abs=0.03)
    assert_array_equal(answers(np.where(weights, y, 1), weights * 2.0**70), found)


def test_a_rare_class_keeps_its_ranking():
    """With some 25 positives one table is noisy: the plain forest wins about one in twelve."""
    precisions, losses = [], []
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(9000, 4))
        y = X[:, 0] + X[:, 1] + 0.7 * rng.normal(size=9000) > 3.3
        for kind in (AutoForestClassifier, RandomForestClassifier):
            risks = kind(**ONE).fit(X[:1500], y[:1500]).predict_proba(X[1500:])[:, 1]
            precisions.append(metrics.average_precision_score(y[1500:], risks))
            losses.append(metrics.brier_score_loss(y[1500:], risks))
    assert np.mean(precisions[::2]) > np.mean(precisions[1::2]) + 0.02
    assert np.mean(losses[::2]) < np.mean(losses[1::2])


def test_a_long_table_is_searched_on_a_sample(monkeypatch):
    monkeypatch.setattr(search, "SAMPLE_ROWS", 100)
    X, y = make_friedman1(400, 5, random_state=0)
    summary = AutoForestRegressor(**ONE).fit(X, y).summary_
    assert summary.notes == ("The trials grew on 100 sampled rows.",)
    trials = [step.loss for step in summary.steps if step.name.startswith("trial")]
    forests = [step.loss for step in summary.steps if step.name in ("random forest", "extra trees")]
    assert max(forests) < min(trials)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_importances_find_the_column_that_matters(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = X[:, 2] + 0.3 * rng.normal(size=400)
    y = np.digitize(y, [-0.4, 0.4][: n_classes - 1]) if n_classes else y
    auto = (AutoForestClassifier if n_classes else AutoForestRegressor)(**ONE).fit(X, y)
    assert auto.feature_importances_[2] > 0.5
