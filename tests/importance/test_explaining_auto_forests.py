"""Shapley values, partial dependence and the report of an AutoForest."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import logit, softmax

import rfcore
from rfcore import AutoForestClassifier, AutoForestRegressor, importance, plot

matplotlib.use("Agg")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((400, 2)), columns=["a", "b"]).assign(constant=1.0)
X["city"] = RNG.choice(["Lima", "Oslo", None], 400)
AMOUNT = (4 * X.a + 2 * X.b + (X.city == "Oslo") + RNG.normal(0, 0.3, 400)).to_numpy()
TARGETS = {"number": AMOUNT, "two": AMOUNT > 3.3, "three": np.digitize(AMOUNT, [2.5, 4])}


@pytest.fixture(scope="module", params=TARGETS)
def fitted(request):
    kind = AutoForestRegressor if request.param == "number" else AutoForestClassifier
    forest = kind(random_state=0, n_jobs=1).fit(X, TARGETS[request.param])
    return forest, getattr(forest, "predict_proba", forest.predict), TARGETS[request.param]


def test_shapley_values_add_up(fitted):
    forest, predict, _ = fitted
    result = importance.shap_values(forest, X[:20])
    total = result.values.sum(axis=1) + result.base_values
    assert_allclose(
        total if total.ndim == 1 else softmax(total, axis=1), predict(X[:20]), atol=1e-9
    )
    assert not result.values[:, 2].any()
    assert np.abs(result.values).reshape(20, 4, -1).sum(axis=(0, 2)).argmax() == 0
    if total.shape[1:] == (2,):
        top = plot.waterfall(result, 3, Figure().subplots()).patches[0]
        assert top.get_x() + top.get_width() == pytest.approx(
            logit(predict(X[:20])[3, 1]), rel=1e-5
        )


def test_partial_dependence_is_the_mean_prediction(fitted):
    forest, predict, _ = fitted
    result = importance.partial_dependence(forest, X[:100], ["city", "a"], grid_size=3)
    expected = [
        [predict(X[:100].assign(city=city, a=a)).mean(axis=0) for a in result.grid[1]]
        for city in result.grid[0]
    ]
    assert_allclose(result.average, expected, atol=1e-10)


@pytest.mark.parametrize("fitted", ["number", "two"], indirect=True)
def test_the_report_has_the_search_and_the_reasons_for_what_it_lacks(fitted):
    forest, _, y = fitted
    page = rfcore.report(forest, X, y)._page
    assert f"{forest.oob_score_:{'.3f' if y is AMOUNT else '.1%'}}" in page
    assert "The steps of its search" in page
    assert "no one tree stands for it" in page
    assert "measured on a random forest grown on the same rows" in page
    assert ("Highest quarter" in page) == (y is AMOUNT)
    with pytest.raises(ValueError, match="many of them are training rows"):
        rfcore.report(forest, X, y[::-1])


def test_functions_that_cannot_serve_it_refuse_by_name(fitted):
    forest, _, y = fitted
    for function in (importance.oob_impurity_importance, importance.oob_permutation_importance):
        with pytest.raises(TypeError, match=f"{function.__name__} needs one plain.*AutoForest"):
            function(forest, X, y)
    for function in (plot.oob_curve, plot.max_features_search):
        with pytest.raises(TypeError, match=f"{function.__name__} needs one plain.*AutoForest"):
            function(forest)


def test_the_report_leaves_out_rows_without_weight():
    rows, y = X[["a"]][:40], AMOUNT[:40]
    forest = AutoForestRegressor(random_state=0).fit(rows, y, np.arange(40) >= 5)
    assert f"cover {len(y) - 5} rows" in rfcore.report(forest, rows, y)._page


def test_explanations_follow_predictions_that_are_held_to_the_targets_range():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    forest = AutoForestRegressor(random_state=0).fit(X, (2 * X[:, 0] + X[:, 1]).clip(0))
    predicted, result = forest.predict(X), importance.shap_values(forest, X)
    assert (predicted == 0).any()
    assert_allclose(result.values.sum(axis=1) + result.base_values, predicted, atol=1e-9)
    found = importance.partial_dependence(forest, X, 0, grid_size=4)
    expected = [forest.predict(np.c_[np.full(500, x), X[:, 1:]]).mean() for x in found.grid[0]]
    assert_allclose(found.average, expected, atol=1e-9)
