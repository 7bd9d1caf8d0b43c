"""What Shapley values carry for the plots of the shap package."""

import copy
import pickle
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import DataWarning, ExtraTreesRegressor, RandomForestClassifier
from rfcore.importance import ShapleyValues, shap_values

shap = pytest.importorskip("shap")
matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")
SIZES = ["small", "medium", "large"]


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "city": rng.choice(["Lima", "Oslo", None], 120),
            "size": pd.Categorical(SIZES * 40, SIZES, ordered=True),
            "day": np.datetime64("2024-01-01", "us") + np.arange(120).astype("m8[D]"),
            "age": np.where(rng.random(120) < 0.1, np.nan, rng.integers(90, size=120)),
        }
    )
    y = np.where((X.city == "Lima") | (X.age > 70), "yes", "no")
    return RandomForestClassifier(5, random_state=0).fit(X, y), X


def test_data_follow_the_forests_columns(raw):
    forest, X = raw
    result = shap_values(forest, X[X.columns[::-1]])
    for each in (result, copy.copy(result), pickle.loads(pickle.dumps(result))):
        found = each.to_shap()
        assert found.feature_names == list(X.columns)
        assert found.output_names == ["no", "yes"]
        assert_array_equal(found[:, "age"].data, X.age)
        assert found[:, "city"].display_data.tolist() == X.city.fillna("(missing)").tolist()
        assert str(found.display_data[31, 2]) == "2024-02-01"
        assert_array_equal(found[:, :, "yes"].values, result.values[:, :, 1])
        assert_array_equal(found[:, :, "yes"].base_values, result.base_values[:, 1])


@pytest.mark.parametrize("n_rows", [1, 2, 4])  # as many rows as classes, or as features
def test_axes_of_equal_length_are_not_mixed_up(raw, n_rows):
    forest, X = raw
    one = shap_values(forest, X[:n_rows]).to_shap()[0, :, "yes"]
    assert one.base_values + one.values.sum() == pytest.approx(forest.predict_proba(X[:1])[0, 1])
    assert list(one.feature_names) == list(X.columns)


def test_an_unseen_level_is_not_shown_as_the_level_whose_place_it_takes(raw):
    forest, X = raw
    rows = X[:10].assign(size="huge", city="Rome")
    with pytest.warns(DataWarning, match="not seen at fit"):
        result, expected = shap_values(forest, rows), forest.predict_proba(rows)
    assert result.to_shap().display_data[0, :2].tolist() == ["(unseen)", "(unseen)"]
    assert_allclose(result.values.sum(axis=1) + result.base_values, expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_shaps_plots_take_categories_dates_and_gaps(raw):
    found = shap_values(*raw).to_shap()[:, :, "yes"]

    def labels(draw, *arguments, axis="x", **options):
        draw(*arguments, show=False, **options)
        pyplot.gcf().canvas.draw()
        ticks = getattr(pyplot.gcf().axes[0], f"get_{axis}ticklabels")()
        pyplot.close("all")
        return {tick.get_text() for tick in ticks}

    assert labels(shap.plots.scatter, found[:, "city"]) == {"Lima", "Oslo", "(missing)"}
    assert len(labels(shap.plots.scatter, found[:, "day"], color=found[:, "city"])) < 15
    assert labels(shap.plots.scatter, found[:, "age"], color=found)
    assert labels(shap.plots.beeswarm, found, axis="y") == set(raw[1].columns)
    assert {"small = size", "2024-01-01 = day"} <= labels(shap.plots.waterfall, found[0], axis="y")


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("columns", [["day", "age"], ["city", "day"], ["wait"]])
def test_shaps_plots_of_one_row_take_dates_and_durations(raw, columns):
    X = raw[1].assign(wait=raw[1].day - raw[1].day[0])[columns]
    forest = ExtraTreesRegressor(3, random_state=0).fit(X, np.arange(120.0))
    found = shap_values(forest, X).to_shap()
    for draw in (shap.plots.bar, partial(shap.plots.force, matplotlib=True)):
        draw(found[31], show=False)
        pyplot.gcf().canvas.draw()
        texts = [each.get_text() for each in pyplot.gcf().findobj(matplotlib.text.Text)]
        pyplot.close("all")
        assert any(name in text for text in texts for name in ("day", "wait"))
    days = "19754" if "day" in columns else "31.0"
    assert days in shap.plots.force(found[31]).html()
    assert days in shap.plots.force(found[28:33]).html()


@pytest.mark.parametrize("extra", [{}, {"_quantity": "score", "_unlike_x": None}])
def test_the_state_of_older_pickles_opens(extra):
    state = {"values": np.ones((1, 1)), "base_values": np.zeros(1), "feature_names": ["a"]} | extra
    empty = ShapleyValues.__new__(ShapleyValues)
    vars(empty).update(state)
    old = pickle.loads(pickle.dumps(empty))
    assert (old.feature_names, old._cells) == (["a"], None)


def test_a_later_change_to_x_does_not_reach_the_result():
    X = np.arange(20.0).reshape(10, 2)
    result = shap_values(ExtraTreesRegressor(2).fit(X, X[:, 0]), X)
    X[:] = 0
    assert result.to_shap().data[9, 1] == 19


def test_values_without_their_rows_name_the_remedy():
    old = ShapleyValues(values=np.zeros((1, 1)), base_values=np.zeros(1), feature_names=["a"])
    with pytest.raises(ValueError, match="Call shap_values again"):
        old.to_shap()


def test_values_explain_the_probabilities_before_calibration():
    X = np.random.default_rng(0).random((200, 3))
    plain, calibrated = (
        RandomForestClassifier(30, calibration=each, random_state=0).fit(X, X[:, 0] + X[:, 1] > 1)
        for each in (None, "oob")
    )
    result = shap_values(calibrated, X[:20])
    assert_allclose(
        result.values.sum(1) + result.base_values, plain.predict_proba(X[:20]), atol=1e-12
    )
