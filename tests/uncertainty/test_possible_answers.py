"""No answer is one that the training targets rule out."""

import numpy as np
import pytest
from linear_table import linear

from rfcore import (
    AutoForestClassifier,
    AutoForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

X, Y = linear(1000)
X_NEW, Y_NEW = linear(2000, 1)
SKEWED = {
    "counts": np.random.default_rng(0).poisson(np.exp(0.7 * Y - 2)),
    "prices": np.exp(0.75 * Y),
    "losses": -np.exp(0.75 * Y),
}


@pytest.mark.parametrize("name", SKEWED)
@pytest.mark.parametrize("model", [AutoForestRegressor(), RandomForestRegressor(keep_rows=True)])
def test_range_and_sign(model, name):
    y = SKEWED[name]
    predictions = model.set_params(random_state=0).fit(X, y).predict(X_NEW)
    for each in predictions, model.oob_prediction_:
        assert y.min() <= each.min() <= each.max() <= y.max()
    for share in 0.1, 0.9, 0.9999:
        bounds = model.predict_interval(X_NEW, share)
        assert ((bounds[:, 0] <= predictions) & (predictions <= bounds[:, 1])).all()
        assert set(np.sign(bounds).ravel()) <= set(np.sign(y))


@pytest.mark.parametrize("strays", [[99_999], [-1e12], [99_999, 99_999, -9999]])
def test_a_wild_target_moves_few_predictions(strays):
    y = np.r_[strays, Y[len(strays) :]]
    auto = AutoForestRegressor(random_state=0).fit(X, y)
    assert np.median(np.abs(auto.predict(X_NEW) - Y_NEW)) < 0.8
    assert np.median(np.diff(auto.predict_interval(X_NEW))) < 4.5
    assert "pulled in" in str(auto.summary_)


def test_wild_targets_that_a_column_explains_are_learned():
    marked = np.arange(1000) < 8
    auto = AutoForestRegressor(random_state=0).fit(np.c_[X, marked], Y + 1e4 * marked)
    assert auto.predict(np.c_[X_NEW, np.ones(2000)]).mean() > 8000


@pytest.mark.parametrize(
    "model", [AutoForestClassifier(), RandomForestClassifier(keep_rows=True, calibration="oob")]
)
def test_a_set_holds_the_most_probable_class(model):
    model.set_params(random_state=0).fit(X, np.digitize(X[:, 0], [-1, 1]))
    top = model.predict_proba(X_NEW).argmax(axis=1)
    assert model.predict_set(X_NEW, 0.5)[np.arange(2000), top].all()


@pytest.mark.parametrize("times", [1, 15])
def test_too_few_rows_leave_an_interval_unbounded(times):
    y = np.repeat([1, 1, 2, 3, 3], times)
    for model in AutoForestRegressor(), RandomForestRegressor(keep_rows=True):
        lower, upper = model.fit(X[: len(y)], y).predict_interval(X_NEW[:3], 0.99).T
        assert ((lower > 0) & (lower < 1)).all()
        assert (upper == np.inf).all()
