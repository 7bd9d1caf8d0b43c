"""AutoForest's `loss` and `monotonic_cst`, through the whole blend."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from rfcore import AutoForestClassifier, AutoForestRegressor, RandomForestRegressor, load
from rfcore._auto import forests, growth, stacking

ONE = {"n_jobs": 1, "random_state": 0}
MEASURES = {
    "squared_error": metrics.mean_squared_error,
    "absolute_error": metrics.mean_absolute_error,
    "quantile": partial(metrics.mean_pinball_loss, alpha=0.8),
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.3),
}


def regressor(loss, **options):
    options |= {"quantile": {"quantile": 0.8}, "tweedie": {"tweedie_power": 1.3}}.get(loss, {})
    return AutoForestRegressor(loss=loss, **ONE, **options)


@pytest.mark.parametrize("loss", MEASURES)
def test_a_loss_finds_its_own_figure_and_is_reported(loss):
    """Amounts with an exponential law, whose mean, median and quantile lie far apart."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (3000, 2)) + rng.random((3000, 2)) / 10
    law = stats.expon(scale=np.where(X[:, 0] > 0.5, 30, 10))
    model = regressor(loss).fit(X, y := law.rvs(random_state=rng))
    right = {"absolute_error": law.median(), "quantile": law.ppf(0.8)}.get(loss, law.mean())
    assert np.abs(model.predict(X) / right - 1).mean() < 0.12
    reported = model.summary_.steps[-1].loss
    assert reported == pytest.approx(MEASURES[loss](y, model.oob_prediction_), rel=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_log_loss_is_reported(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = (X + rng.normal(size=X.shape))[:, :n_classes].argmax(axis=1)
    model = AutoForestClassifier(loss="log_loss", **ONE).fit(X, y)
    expected = metrics.log_loss(y, model.oob_decision_function_)
    assert model.summary_.metric == "log loss"
    assert model.summary_.steps[-1].loss == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "least", "message"),
    [
        ({"loss": "huber"}, 1, "loss"),
        ({"loss": "quantile", "quantile": 1}, 1, "quantile"),
        ({"loss": "tweedie", "tweedie_power": 2.5}, 1, "tweedie_power"),
        ({"loss": "poisson"}, -1, "no negative value"),
        ({"loss": "gamma"}, 0, "above 0"),
        ({"monotonic_cst": [1, 1]}, 1, "monotonic_cst"),
        ({"monotonic_cst": {"age": 1}}, 1, "names 'age', but the columns of X have no names"),
    ],
)
def test_what_a_loss_cannot_take_is_refused(options, least, message):
    with pytest.raises(ValueError, match=message):
        AutoForestRegressor(**options).fit(np.arange(60)[:, None], np.arange(60.0) + least)


@pytest.mark.parametrize("loss", [*MEASURES, "brier", "log_loss"])
def test_constraints_hold_through_a_blend_of_every_recipe(loss, monkeypatch):
    monkeypatch.setattr(forests, "TREES", 30)
    monkeypatch.setattr(growth, "MOST_ROUNDS", 30)
    monkeypatch.setattr(stacking, "choose_weights", lambda _, s, *__: np.full(len(s), 1 / len(s)))
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["up", "down", "free"])
    hours = rng.integers(0, 2000, 400)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    X["shop"] = pd.Categorical(rng.integers(0, 12, 400))
    waves = np.sin(4 * X.up) + np.sin(3 * X.down) * X.free + (hours % 24 < 12)
    y = np.exp((X.up - X.down + hours / 700 + waves) / 3).to_numpy()
    X.loc[::9, "up"] = np.nan
    options = {"monotonic_cst": {"up": 1, "down": -1, "day": 1}, "time_feature": None}
    if loss in MEASURES:
        predict = regressor(loss, **options).fit(X, y).predict
    else:
        model = AutoForestClassifier(loss=loss, **ONE, **options).fit(X, y > np.median(y))
        predict = lambda rows: model.predict_proba(rows)[:, 1]  # noqa: E731
    for name, direction in options["monotonic_cst"].items():
        values = np.sort(X[name].dropna())
        grid = X.iloc[np.arange(20).repeat(len(values))].assign(**{name: np.tile(values, 20)})
        steps = direction * np.diff(predict(grid).reshape(20, -1))
        assert steps.min() >= -1e-12 and steps.sum() > 0.1


@pytest.mark.parametrize("kind", [AutoForestRegressor, RandomForestRegressor])
def test_a_dict_of_constraints_is_the_list_in_column_order(kind, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=["a", "b", "c"])
    kind(monotonic_cst={"c": -1, "a": 1}, **ONE).fit(X, X.a * X.c).save(tmp_path / "model")
    by_name, listed = load(tmp_path / "model"), kind(monotonic_cst=[1, 0, -1], **ONE)
    assert by_name.monotonic_cst == {"c": -1, "a": 1}
    assert np.array_equal(by_name.predict(X), listed.fit(X, X.a * X.c).predict(X))
