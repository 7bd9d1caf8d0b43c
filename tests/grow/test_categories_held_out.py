"""A category must never be clearly worse than its integer codes, nor flatter the OOB figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.metrics import average_precision_score, r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from rfcore import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def held_out(kind, codes, numbers, y, n_trees=30, weights=None, **options):
    """The scores on the second half of the rows: with categories, and with their codes."""
    X, middle = np.c_[codes, numbers], len(y) // 2
    weights = None if weights is None else weights[:middle]

    def score(categories):
        forest = kind(n_trees, categorical_features=categories, random_state=0, **options)
        forest.fit(X[:middle], y[:middle], weights)
        if not is_classifier(forest):
            return forest.score(X[middle:], y[middle:])
        shares, hits = forest.predict_proba(X[middle:]), y[middle:, None] == forest.classes_
        return average_precision_score(hits[:, 1:], shares[:, 1:])

    return score(list(range(X.shape[1] - numbers.shape[1]))), score(None)


def draw_levels(rng, n_levels, size, zipf=False):
    shares = 1 / rng.permutation(np.arange(1, n_levels + 1)) if zipf else np.ones(n_levels)
    return rng.choice(n_levels, size, p=shares / shares.sum())


def test_noise_levels_leave_a_rare_class_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 4))
    y = x[:, 0] + x[:, 1] + 0.7 * rng.normal(size=40_000) > 3.7
    own, codes = held_out(RandomForestClassifier, rng.integers(300, size=(40_000, 3)), x, y, 60)
    assert own > max(0.35, codes - 0.03)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("sorted_by_target", [False, True])
def test_an_identifier_does_no_harm(bootstrap, sorted_by_target):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = x + 0.5 * rng.normal(size=4000) > 0
    number = y.argsort().argsort() if sorted_by_target else np.arange(4000)
    X = pd.DataFrame({"id": [f"row {k:04}" for k in number], "x": x})
    forest = RandomForestClassifier(40, bootstrap=bootstrap, random_state=0).fit(X[:2000], y[:2000])
    assert forest.score(X[2000:], y[2000:]) > 0.78


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_noise_levels_leave_a_regression_without_a_bootstrap_alone(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 4))
    y = x[:, 0] + x[:, 1] + rng.normal(size=8000)
    own, codes = held_out(kind, rng.integers(1500, size=8000), x, y, 10, bootstrap=False)
    assert own > codes - 0.02


SAMPLINGS = {
    "bootstrap": (RandomForestClassifier, {}),
    "none": (RandomForestClassifier, {"bootstrap": False}),
    "class weights": (RandomForestClassifier, {"class_weight": "balanced"}),
    "class weights by tree": (RandomForestClassifier, {"class_weight": "balanced_subsample"}),
    "balanced": (RandomForestClassifier, {"class_sampling": "balanced"}),
    "distinct rows": (RandomForestClassifier, {"replace": False}),
    "extra trees": (ExtraTreesClassifier, {}),
}


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize(("effect", "least_lead"), [(0, -0.04), (1, 0.05)])
def test_a_rare_class_under_every_sampling(sampling, effect, least_lead):
    rng, (kind, options) = np.random.default_rng(0), SAMPLINGS[sampling]
    levels, x = rng.integers(200, size=(12_000, 2)), rng.normal(size=(12_000, 3))
    risk = x[:, 0] + effect * rng.normal(size=200)[levels[:, 0]] + 0.6 * rng.normal(size=12_000)
    own, codes = held_out(kind, levels, x, risk > np.quantile(risk, 0.96), **options)
    assert own > codes + least_lead


@pytest.mark.parametrize("n_levels", [20, 1000])
@pytest.mark.parametrize("n_classes", [3, 25])
def test_noise_levels_leave_many_classes_alone(n_classes, n_levels):
    """A direction that is picked among many classes makes noise look like effects."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    y = (x @ rng.normal(size=(3, n_classes)) * 2 + rng.gumbel(size=(6000, n_classes))).argmax(1)
    y[:n_classes] = y[-n_classes:] = np.arange(n_classes)
    own, codes = held_out(RandomForestClassifier, rng.integers(n_levels, size=(6000, 2)), x, y)
    assert own > codes - 0.015


@pytest.mark.parametrize("zipf", [False, True])
@pytest.mark.parametrize(("effect", "least_lead"), [(0, -0.02), (1, 0.05)])
def test_heavy_tails_and_uneven_weights(zipf, effect, least_lead):
    rng = np.random.default_rng(0)
    levels, x = draw_levels(rng, 400, 8000, zipf), rng.normal(size=(8000, 3))
    y = x[:, 0] + effect * rng.normal(size=400)[levels] + 0.5 * rng.standard_t(3, 8000)
    own, codes = held_out(RandomForestRegressor, levels, x, y, weights=rng.lognormal(size=8000))
    assert own > codes + least_lead


@pytest.mark.parametrize("n_levels", [150, 1500])
def test_a_level_that_stands_in_for_a_number_does_not_push_it_aside(n_levels):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(n_levels, size=8000), rng.normal(size=(8000, 3))
    x[:, 0] = rng.normal(size=n_levels)[levels] + 0.1 * x[:, 0]
    own, codes = held_out(RandomForestRegressor, levels, x, x[:, 0] + rng.normal(size=8000))
    assert own > codes - 0.015


def test_levels_of_twenty_rows_keep_their_interactions_beside_a_main_effect():
    rng = np.random.default_rng(0)
    levels, x = rng.integers(200, size=8000), rng.normal(size=(8000, 2))
    means, slopes = rng.normal(size=(2, 200))
    y = 0.5 * means[levels] + slopes[levels] * x[:, 0] + 0.3 * rng.normal(size=8000)
    own, codes = held_out(RandomForestRegressor, levels, x, y)
    assert own > codes


@pytest.mark.parametrize("role", ["main effect", "interaction"])
def test_an_order_in_the_codes_is_not_lost(role):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(400, size=8000), rng.normal(size=(8000, 2))
    signal = np.sin(levels / 40) * (x[:, 0] if role == "interaction" else 1) + 0.3 * x[:, 1]
    own, codes = held_out(RandomForestRegressor, levels, x, signal + 0.5 * rng.normal(size=8000))
    assert own > codes - 0.02


@pytest.mark.parametrize("options", [{}, {"replace": False}])
def test_thin_levels_with_effects_do_not_flatter_the_oob_score(options):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(1500, size=10_000), rng.normal(size=10_000)
    X, y = np.c_[levels, x], x + rng.normal(size=1500)[levels] + rng.normal(size=10_000)
    forest = RandomForestRegressor(60, oob_score=True, categorical_features=[0], random_state=0)
    forest.set_params(**options).fit(X[:5000], y[:5000])
    assert -0.06 < forest.oob_score_ - forest.score(X[5000:], y[5000:]) < 0.03


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")  # of the unseen cities
@pytest.mark.parametrize("effects", ["none", "random", "in code order"])
def test_the_grouped_oob_score_holds_when_the_group_is_a_column(effects):
    rng = np.random.default_rng(0)
    city, x = rng.integers(80, size=2400), rng.normal(size=2400)
    by_city = {"none": np.zeros(80), "random": rng.normal(size=80)}.get(effects, np.arange(80) / 25)
    X, y = np.c_[city, x], 1.5 * x + by_city[city] + 0.5 * rng.normal(size=2400)
    forest = RandomForestRegressor(60, categorical_features=[0], random_state=0)
    folds = cross_val_predict(forest, X, y, cv=GroupKFold(5), groups=city, params={"groups": city})
    forest.set_params(oob_score=True).fit(X, y, groups=city)
    assert forest.oob_score_ == pytest.approx(r2_score(y, folds), abs=0.04)
