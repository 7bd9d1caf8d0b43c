"""The steps of AutoForest's search: each against an oracle, and together on held-out rows."""

import math
from dataclasses import replace
from functools import partial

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
from rfcore._auto import boosting, columns, forests, recipes, stacking
from rfcore._auto.folds import N_FOLDS, Fold, Folds, count_trial_folds, random_folds
from rfcore._auto.objective import Judge
from rfcore._auto.search import Search
from rfcore._auto.table import Table
from rfcore._auto.training import OBJECTIVES
from rfcore._base.threads import Workers
from rfcore._fit.drawing import plan_even_draws
from rfcore._fit.resolving import resolve_rules
from rfcore._fit.settings import Settings
from rfcore._fit.training import read_table
from rfcore._model.prediction import predict_means
from rfcore._tasks import Classification, Regression

ONE = {"n_jobs": 1, "random_state": 0}


def make_table(X, y, weights=None, groups=None, loss=None, seed=0, workers=None):
    task = Regression if y.dtype.kind == "f" else Classification
    settings = Settings(owner="", task=task, loss=loss or task.losses[0], quantile=0.8)
    data = plan_even_draws(settings, *read_table(settings, X, y), weights, groups)
    weights = data.sampling.has_weight() * 1.0 if data.row_weights is None else data.row_weights
    objective = OBJECTIVES[settings.loss](data.targets, weights, settings)
    rules = resolve_rules(settings, data.schema, data.targets)
    return Table(data, objective, rules, seed, math.inf, workers)


@pytest.fixture
def table_of():
    with Workers(1) as workers:
        yield partial(make_table, workers=workers)


def squared_error(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def scores_of(table, fitted, X):
    terms = (each.term(predict_means(each.router, X, 1)) for each in fitted.members)
    return table.objective.narrow(fitted.offsets + sum(terms))


def folds_by_number(of_row):
    return Folds(tuple(Fold(of_row != fold, of_row == fold) for fold in range(N_FOLDS)), True)


@pytest.mark.parametrize(
    ("loss", "n_classes"),
    [(loss, n) for loss in Classification.losses for n in (2, 4)]
    + [(loss, 0) for loss in Regression.losses],
)
def test_the_weights_are_the_best_that_are_not_negative(table_of, loss, n_classes):
    rng = np.random.default_rng(n_classes)
    signal = rng.normal(size=(1500, n_classes or 1))
    noisy = signal + rng.normal(size=signal.shape)
    y = noisy.argmax(axis=1) if n_classes else np.exp(noisy[:, 0] / 3)
    objective = table_of(signal, y, rng.random(len(y)) * 2, loss=loss).objective
    judge, signal = (
        Judge(objective, np.ones(1500, bool)),
        objective.narrow(signal) * objective.scale,
    )
    scores = np.array([sign * signal + rng.normal(size=signal.shape) for sign in (1, 0.5, -1)])
    scores *= 1 if n_classes else 0.3

    def mean(weights):
        return judge.loss(stacking.combine(weights, scores))

    found = stacking.fit_weights(judge, scores)
    assert found[2] == 0
    assert mean(found) < 1.002 * minimize(mean, [0.3] * 3, bounds=[(0, None)] * 3).fun


def test_a_member_must_pay_its_price(table_of):
    """Either one alone has twice the loss of both."""
    rng = np.random.default_rng(0)
    objective = table_of(rng.normal(size=(2000, 1)), rng.normal(size=2000)).objective
    scores = objective.truth + rng.normal(0, 0.1, (2, 2000, 1))
    choose = partial(stacking.choose_weights, Judge(objective, np.ones(2000, bool)), scores)
    assert_allclose(choose(np.array([0, 0.8])), [0.5, 0.5], atol=0.03)
    assert_allclose(choose(np.array([0, 1.2])), [1, 0], atol=0.03)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.booleans())
def test_folds_hold_each_row_once_and_keep_groups_whole(seed, grouped):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(90, 2)), rng.integers(0, 4, 90)
    groups = rng.integers(0, 15, 90) if grouped else None
    folds = random_folds(make_table(X, X[:, 0], weights, groups, seed=seed))
    assert_array_equal(sum(fold.held * 1 for fold in folds.each), 1)
    for fold in folds.each:
        assert_array_equal(fold.training, ~fold.held & (weights > 0))
        assert not grouped or not set(groups[fold.held]) & set(groups[fold.training])


def test_a_rare_class_is_tried_on_all_folds(table_of):
    X = np.random.default_rng(0).normal(size=(20_000, 1))
    for bar, n_folds in (0, 1), (2.5, 5):
        table = table_of(X, X[:, 0] > bar)
        assert count_trial_folds(table, random_folds(table)) == n_folds


def test_a_chain_scores_a_row_without_its_target(table_of):
    X, y = make_friedman1(200, 5, noise=1, random_state=0)
    X = pd.DataFrame(X).assign(code=pd.Categorical(np.arange(200) % 23)).rename(columns=str)
    of_row, scores = np.arange(200) % N_FOLDS, []
    for _ in range(2):
        table, folds = table_of(X, y.round(1)), folds_by_number(of_row)
        start = boosting.Chains(table, recipes.boosting_recipes(table)[0], folds, 15, (), None)
        scores.append(start.refitted(folds).scores)
        y[of_row == 0] = y[of_row == 0][::-1]  # keeps the mean and the scale
    assert_allclose(scores[0][of_row == 0], scores[1][of_row == 0], atol=1e-6)
    assert not np.allclose(scores[0][of_row == 1], scores[1][of_row == 1], atol=1e-2)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_completed_trial_is_the_mean_of_its_folds(table_of, n_classes):
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    y = y.argsort().argsort() * n_classes // 150 if n_classes else y
    table, folds = table_of(X, y), folds_by_number(np.arange(150) % N_FOLDS)
    trial = boosting.try_chains(table, recipes.boosting_recipes(table)[0], folds.part(0, 2))
    assert_array_equal(np.isnan(trial.scores[:, 0]), np.arange(150) % N_FOLDS >= 2)
    whole = trial.completed(folds)
    assert (
        not np.isnan(whole.scores).any() and len(whole.fitted().members[0].trees) == whole.n_trees
    )
    rest = replace(whole, links=whole.links[len(trial.links) :])
    parts = [scores_of(table, each.fitted(), X) for each in (trial, rest, whole)]
    assert_allclose(parts[2], 0.4 * parts[0] + 0.6 * parts[1], atol=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "gamma", "quantile", "brier"])
def test_a_blend_is_refitted_on_earlier_rows(table_of, loss):
    """The later rows' scores are what the refitted members say of them."""
    X, y = make_friedman1(300, 10, noise=0.1, random_state=0)
    table, later = table_of(X, y > 14 if loss == "brier" else y, loss=loss), np.arange(300) >= 200
    search = Search(table, Folds((Fold(np.arange(300) < 150, later),)))
    search.run()
    everything = stacking.Blend(tuple(search.trials), (0.2,) * len(search.trials))
    again = everything.refitted(Folds((Fold(~later, later),)))
    assert np.isnan(again.scores[~later]).all()
    assert_allclose(again.scores[later], scores_of(table, again.fitted(), X[later]), atol=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "quantile"])
def test_a_search_on_later_rows_cannot_see_their_level(table_of, loss):
    """The mean of all rows fits the held ones exactly, but earlier rows cannot know it."""
    rng = np.random.default_rng(0)
    y, rows = np.repeat([10.0, 20, 30], 100) + rng.random(300), np.arange(300)
    table = table_of(rng.normal(size=(300, 2)), y, loss=loss)
    search = Search(table, Folds((Fold(rows < 100, rows // 100 == 1),)))
    blend = search.run()
    assert sum(blend.weights) == pytest.approx(1)
    for each in blend, *search.trials:
        assert table.objective.outputs(each.scores[100:200]).max() < 11.5


def test_noise_gains_nothing_however_many_values_it_has(table_of):
    rng = np.random.default_rng(0)
    flag, number = rng.integers(0, 2, 2000), rng.normal(size=2000)
    X = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("noise")
    X = X.assign(code=pd.Categorical(rng.integers(0, 300, 2000)), flag=flag, number=number)
    table = table_of(X, flag + number + rng.normal(size=2000))
    for fold in columns.screened(table, random_folds(table)).each:
        assert fold.columns[13:].all() and fold.columns.sum() < 7


def test_useful_features_are_above_the_mirror_of_the_worst_number():
    gains, is_number = np.array([9, -2, 1.5, 3, 0, -8]), np.arange(6) < 5
    assert np.flatnonzero(columns.useful_features(gains, is_number)).tolist() == [0, 3]
    assert columns.useful_features(np.array([-1.0, 0.5]), is_number[:2]).all()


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


@pytest.mark.parametrize(("n_columns", "n_trees"), [(5, 4), (12_000, 1)])
def test_out_of_time_only_a_small_table_gets_several_trees(n_columns, n_trees):
    X = np.random.default_rng(0).normal(size=(400, n_columns))
    auto = AutoForestClassifier(time_limit=1e-9, **ONE).fit(X, X[:, 0] > 0)
    assert auto.summary_.steps[-1].n_trees == n_trees


def test_a_completed_forest_keeps_its_trial(table_of):
    table = table_of(*make_friedman1(2500, 5, random_state=0))
    trial = forests.try_forests(table, recipes.plain_shape(table), folds := random_folds(table))
    whole, judge = trial.completed(folds), Judge(table.objective, folds.held)
    assert_array_equal(whole.forests[0].trees.seeds[: trial.n_trees], trial.forests[0].trees.seeds)
    assert whole.n_trees == forests.TREES and judge.loss(whole.scores) < judge.loss(trial.scores)


@pytest.mark.parametrize(("longer", "expected"), [(1, 1 / 3), (4, 1 / 6)])
def test_a_loss_that_falls_as_a_power_is_foreseen(longer, expected):
    assert boosting._foreseen(list(np.arange(1, 10) ** -0.5), longer) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_importances_find_the_column_that_matters(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = X[:, 2] + 0.3 * rng.normal(size=400)
    y = np.digitize(y, [-0.4, 0.4][: n_classes - 1]) if n_classes else y
    auto = (AutoForestClassifier if n_classes else AutoForestRegressor)(**ONE).fit(X, y)
    assert auto.feature_importances_[2] > 0.5
