"""A date gives the trees its calendar parts, and users go on seeing one column."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import rfcore
from rfcore import AutoForestRegressor, RandomForestRegressor, importance
from rfcore._input import read_training
from rfcore._input.calendar import calendar_of


def hourly(n_rows=1200, start="2024-03-01", zone=None):
    when = pd.date_range(start, periods=n_rows, freq="h", tz=zone)
    x = np.random.default_rng(0).random(n_rows)
    y = 2.0 * (when.day_of_week >= 5) + 3.0 * ((when.hour > 8) & (when.hour < 18)) + x
    return pd.DataFrame({"start": when, "x": x}), y


def fit(X, y, n_trees=10, **parameters):
    return RandomForestRegressor(n_trees, random_state=0, n_jobs=1, **parameters).fit(X, y)


def parts_of(dates):
    return [part.name for part in read_training(pd.DataFrame({"d": dates}))[0].parts.get(0, ())]


def test_parts_agree_with_pandas():
    seconds = np.random.default_rng(0).integers(-9 * 10**9, 9 * 10**9, 20_000)
    dates = pd.to_datetime(seconds, unit="s")
    parts = calendar_of(seconds * 1e6)
    assert (parts["time of day"] == dates.hour * 3600 + dates.minute * 60 + dates.second).all()
    assert (parts["weekday"] == dates.day_of_week).all()
    assert (parts["day of month"] == dates.day).all()
    skipped_leap_day = ~dates.is_leap_year & (dates.month > 2)
    assert (parts["day of year"] == dates.day_of_year + skipped_leap_day).all()


def test_only_parts_that_vary_and_recur_are_derived():
    assert parts_of(pd.date_range("2024-01-01", periods=600, freq="min")) == []
    assert parts_of(pd.date_range("2024-01-01", periods=72, freq="h")) == ["time of day"]
    assert parts_of(pd.date_range("2024-01-01", periods=90)) == ["weekday", "day of month"]
    weekly = pd.date_range("2024-01-01", periods=120, freq="W")
    assert parts_of(weekly) == ["day of month", "day of year"]
    assert parts_of(pd.to_datetime([None, None])) == []


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_later_hours_are_predicted_by_the_clock_of_the_fit(zone):
    X, y = hourly(zone=zone)  # summer time starts within it
    forest = fit(X[:900], y[:900])
    assert forest.score(X[900:], y[900:]) > 0.97
    assert forest.n_features_in_ == len(forest.feature_importances_) == 2
    assert forest.feature_importances_[0] > 0.9
    expected = forest.predict(X[900:])
    assert forest.predict(X[900:901]) == expected[0]
    assert np.array_equal(pickle.loads(pickle.dumps(forest)).predict(X[900:]), expected)
    if zone:
        elsewhere = X.assign(start=X["start"].dt.tz_convert("Asia/Tokyo"))
        assert np.array_equal(forest.predict(elsewhere[900:]), expected)


def test_parts_that_say_nothing_are_dropped():
    rng = np.random.default_rng(0)
    dates = pd.to_datetime(rng.integers(15 * 10**8, 16 * 10**8, 800), unit="s")
    X, noise = pd.DataFrame({"d": dates, "x": rng.normal(size=800)}), rng.normal(size=800)
    as_number = X.assign(d=dates.as_unit("us").astype("int64"))
    assert np.array_equal(
        fit(X, X["x"] + noise).predict(X), fit(as_number, X["x"] + noise).predict(as_number)
    )
    is_weekend = dates.day_of_week >= 5
    for y in X["x"] + is_weekend / 2, X["x"] * np.where(is_weekend, 1, -1):
        assert [part.name for part in fit(X, y + noise)._model.schema.parts[0]] == ["weekday"]


def test_auto_forest_sees_the_parts():
    X, y = hourly(600)
    forest = AutoForestRegressor(random_state=0, n_jobs=1).fit(X[:450], y[:450])
    assert forest.score(X[450:], y[450:]) > 0.9
    assert pickle.loads(pickle.dumps(forest)).feature_importances_.shape == (2,)


def test_rules_name_the_part():
    text = fit(*hourly(), 1).estimators_[0].to_text()
    assert "weekday of start <= Friday" in text
    assert "time of day of start <= 08:30" in text


def test_importances_take_a_date_with_its_parts():
    X, y = hourly()
    forest = fit(X, y)
    shuffled = importance.oob_permutation_importance(forest, X, y, random_state=0)
    assert shuffled.importances_mean[0] == pytest.approx(2 * np.var(y - X["x"]), rel=0.15)
    by_splits = importance.oob_impurity_importance(forest, X, y)
    assert by_splits.importances_mean[0] == pytest.approx(np.var(y - X["x"]), rel=0.1)


def test_partial_dependence_moves_the_parts_with_the_date():
    X, y = hourly(400)
    forest = fit(X, y)
    result = importance.partial_dependence(forest, X, ["x", "start"], grid_size=4)
    expected = [
        forest.predict(X.assign(x=x, start=start)).mean()
        for x, start in itertools.product(*result.grid)
    ]
    np.testing.assert_allclose(result.average.ravel(), expected)


def test_a_date_is_one_player_in_shapley_values():
    X, y = hourly(400)
    forest = fit(X, y * (1 + X["x"]), 1)
    tree, rows = forest.estimators_[0].tree_, read_training(X)[1]

    def worth(row, known, node=0):
        left, right, j = tree.children_left[node], tree.children_right[node], tree.feature[node]
        if left < 0:
            return tree.value[node, 0, 0]
        if ("x" if j == 1 else "start") in known:
            return worth(row, known, left if row[j] <= tree.threshold[node] else right)
        weights = tree.weighted_n_node_samples[[left, right]]
        return np.average([worth(row, known, left), worth(row, known, right)], weights=weights)

    values = importance.shap_values(forest, X[:40:8]).values
    for row, (of_date, of_x) in zip(rows[:40:8], values, strict=True):
        none, date, x, both = (worth(row, k) for k in ([], ["start"], ["x"], ["start", "x"]))
        assert of_date == pytest.approx((date - none + both - x) / 2)
        assert of_x == pytest.approx((x - none + both - date) / 2)


def test_a_constrained_date_keeps_its_order():
    X, y = hourly()
    forest = fit(X, y + np.arange(len(y)) / 300, monotonic_cst=[1, 0])
    assert (np.diff(forest.predict(X.assign(x=0.5))) >= 0).all()


def test_trees_with_other_parts_join():
    X, y = hourly(zone="Europe/Oslo")
    X["end"] = X["start"] + pd.to_timedelta(X["x"], unit="D")
    in_lima = X.assign(start=X["start"].dt.tz_convert("America/Lima"))
    forests = [fit(X[:72], y[:72]), fit(X, y), fit(in_lima, y)]
    expected = np.mean([each.predict(X) for each in forests[1:]], axis=0)
    np.testing.assert_allclose(rfcore.merge(forests[1:]).predict(X), expected)
    first = forests[0].estimators_[0]
    for joined in rfcore.merge(forests), forests[0].partial_fit(X, y):
        assert np.array_equal(joined.estimators_[0].predict(X), first.predict(X))
        assert np.allclose(joined.estimators_[0].feature_importances_, first.feature_importances_)
        assert joined.score(X, y) > 0.95


@pytest.mark.parametrize("zone", [None, "UTC", "Australia/Lord_Howe"])
def test_onnx_computes_the_parts(zone):
    runtime = pytest.importorskip("onnxruntime")
    rng = np.random.default_rng(0)
    counts = rng.integers(-(10**9), 3 * 10**9, 600) * 1e6
    counts[::50] = np.nan
    dates = pd.to_datetime(counts, unit="us", utc=bool(zone))
    X = pd.DataFrame({"d": dates.tz_convert(zone) if zone else dates})
    clock = X["d"].dt
    forest = fit(X, (clock.hour + clock.day_of_week * 3 + clock.day + clock.month * 2).fillna(0))
    session = runtime.InferenceSession(forest.to_onnx().SerializeToString())
    np.testing.assert_allclose(session.run(None, {"d": counts})[0].ravel(), forest.predict(X))


def test_to_sklearn_refuses_parts_by_name():
    pytest.importorskip("sklearn")
    with pytest.raises(ValueError, match=r"calendar parts.*'start'"):
        fit(*hourly(100)).to_sklearn()
