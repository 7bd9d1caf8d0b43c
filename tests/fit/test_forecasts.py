"""The forward check, and intervals and sets for later rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import r2_score

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*never out of bag")


def walk(seed=0, n=500, step=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    y = step * rng.normal(size=n).cumsum() + 2 * x + rng.normal(size=n)
    return pd.DataFrame({"day": pd.date_range("2020", periods=n), "x": x}), y


def forest(kind=RandomForestRegressor, n_trees=40, **options):
    return kind(n_trees, random_state=0, n_jobs=1, **({"keep_rows": True} | options))


def inside(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


def test_the_score_is_that_of_fits_on_earlier_rows():
    X, y = walk(n=1000, step=0)
    y += np.arange(1000) / 50
    fitted = forest(n_trees=200).fit(X, y)
    scores, errors = [], []
    for start in 400, 550, 700, 850:
        later = slice(start, start + 150)
        found = forest(keep_rows=False).fit(X[:start], y[:start]).predict(X[later])
        scores.append(r2_score(y[later], found))
        errors.append(np.mean((found - y[later]) ** 2))
    assert fitted.time_feature_ == "day"
    assert fitted.forward_error_ == pytest.approx(np.mean(errors), rel=0.2)
    assert 1 - fitted.forward_score_ == pytest.approx(1 - np.mean(scores), rel=0.2)
    assert fitted.forward_score_ < 0.4 and fitted.oob_score_ > 0.9


def test_intervals_hold_the_later_rows_of_many_walks():
    held, unchecked, widening = [], [], []
    for seed in range(30):
        X, y = walk(seed)
        bounds = forest().fit(X[:400], y[:400]).predict_interval(X[400:])
        held.append(inside(bounds, y[400:]).mean())
        widening.append(np.diff(bounds[-20:]).mean() / np.diff(bounds[:20]).mean())
        if seed < 8:
            bounds = forest(time_feature=None).fit(X[:400], y[:400]).predict_interval(X[400:])
            unchecked.append(inside(bounds, y[400:]).mean())
    assert 0.85 < np.mean(held) < 0.95
    assert np.mean(unchecked) < 0.7 and np.mean(widening) > 1.3


def test_sets_hold_the_later_rows_of_many_walks():
    held = []
    for seed in range(20):
        X, y = walk(seed, 800, 0.2)
        labels = (y > np.median(y[:640])).astype(int)
        sets = forest(RandomForestClassifier).fit(X[:640], labels[:640]).predict_set(X[640:])
        held.append(sets[np.arange(160), labels[640:]].mean())
    assert 0.86 < np.mean(held) < 0.98


def test_a_date_of_noise_hardly_widens_and_rows_between_keep_their_width():
    X, y = walk(n=3000, step=0)
    checked, plain = (forest(time_feature=t).fit(X[:2000], y[:2000]) for t in ("auto", None))
    assert_array_equal(checked.predict(X), plain.predict(X))
    widths = [np.diff(each.predict_interval(X[2000:])).mean() for each in (checked, plain)]
    assert widths[0] < 1.15 * widths[1]
    X, y = walk(n=2000)
    bounds = forest().fit(X[::2], y[::2]).predict_interval(X[1:-1:2])
    assert 0.86 < inside(bounds, y[1:-1:2]).mean() < 0.95


def test_which_column_orders_the_rows():
    X, y = walk()
    rng = np.random.default_rng(0)
    X.insert(0, "born", np.datetime64("1970") + rng.integers(0, 9000, 500).astype("m8[D]"))
    X["due"] = np.datetime64("2030") + rng.integers(0, 900, 500).astype("m8[D]")
    plain = forest(n_trees=2, keep_rows=False)
    assert plain.fit(X, y).time_feature_ == plain.fit(X[::-1], y).time_feature_ == "day"
    assert plain.fit(X.drop(columns="due").sample(frac=1, random_state=0), y).time_feature_ == "day"
    assert not hasattr(plain, "forward_score_")
    for fitted in forest(time_feature=None).fit(X, y), forest().fit(X[["x"]], y):
        assert fitted.time_feature_ is None
        with pytest.raises(AttributeError, match="Name one as time_feature"):
            fitted.forward_score_  # noqa: B018
    with pytest.raises(AttributeError, match="too few rows differ in 'day'"):
        forest().fit(X[:15], y[:15]).forward_error_  # noqa: B018


def test_years_as_numbers_and_rows_in_any_order():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=900), rng.integers(2000, 2004, 900)]
    fitted = forest(time_feature=1).fit(X, X[:, 0] + 5 * (X[:, 1] - 2000))
    assert fitted.time_feature_ == 1 and fitted.forward_error_ == pytest.approx(25, rel=0.05)
    (known, ahead) = fitted.predict_interval([[0, 2003], [0, 2004]])
    assert known[1] < 16 and ahead[1] > 20


def test_gaps_placeholders_and_rows_without_weight_are_no_times():
    X, y = walk()
    X["day"] = X.day.astype("M8[s]")
    odd = X[:30].assign(day=np.repeat(np.array(["NaT", "9999-12-31", "2023"], "M8[s]"), 10))
    weights = np.r_[np.ones(420), np.zeros(10)]
    fitted = forest().fit(pd.concat([X[:400], odd]), np.r_[y[:400], y[:30]], weights)
    assert fitted._model.oob.forward.n_rows.tolist() == [60] * 4
    near, far = np.diff(fitted.predict_interval(X.iloc[[399, 499]].assign(x=0))).ravel()
    assert far > 1.5 * near and np.isfinite(fitted.predict_interval(odd)).all()


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ("when", "the columns of X are 'day'"),
        (3, "numbered 0 to 2"),
        ("town", "'town'.* has no order"),
        (["day"], "must be 'auto', a column's name"),
        (True, "must be 'auto'"),
    ],
)
def test_a_bad_time_feature_is_refused(asked, reason):
    X, y = walk(n=30)
    with pytest.raises(ValueError, match=f"time_feature.*{reason}"):
        forest(time_feature=asked, keep_rows=False).fit(X.assign(town="Oslo"), y)
    with pytest.raises(ValueError, match="no forecast can be checked"):
        forest(time_feature="x").fit(X.assign(x=1), y)


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced", "oob_score": "f1_macro"},
        {"class_weight": "balanced_subsample", "oob_score": "roc_auc", "max_samples": 0.5},
        {"class_sampling": "balanced", "replace": False, "calibration": "oob"},
        {"voting": "hard", "max_features": "oob", "max_samples": 20},
    ],
)
@pytest.mark.parametrize("grouped", [False, True])
def test_a_class_that_comes_late_with_other_options(options, grouped, tmp_path):
    X, y = walk(step=0)
    labels = np.where((np.arange(500) > 300) & (y > 1), 2, y > 0)
    fitted = forest(RandomForestClassifier, **options)
    fitted.fit(X[:450], labels[:450], groups=np.arange(450) % 50 if grouped else None)
    fitted.save(tmp_path / "forest")
    for twin in rfcore.load(tmp_path / "forest"), pickle.loads(pickle.dumps(fitted)):
        assert (twin.forward_score_, twin.time_feature_) == (fitted.forward_score_, "day")
        assert_array_equal(twin.predict_set(X), fitted.predict_set(X))
    assert 0.1 < fitted.forward_error_ < 0.6


def test_the_figures_go_out_of_date_with_the_out_of_bag_ones():
    X, y = walk()
    fitted = forest(RandomForestClassifier, keep_rows=False, oob_score="roc_auc").fit(X, y > 0)
    other = fitted.with_threshold(0.2)
    assert other.forward_score_ == fitted.forward_score_ and not hasattr(other, "forward_error_")
    assert not hasattr(rfcore.merge([fitted]), "forward_score_")
    assert not hasattr(fitted.partial_fit(X, y > 0), "forward_score_")


@pytest.mark.parametrize("time_feature", ["auto", "day"])
def test_an_auto_forest_tells_the_two_scores_apart(time_feature, tmp_path):
    X, y = walk(step=0)
    y += np.arange(500) / 25
    auto = rfcore.AutoForestRegressor(time_feature=time_feature, random_state=0)
    auto.fit(X[:400], y[:400]).save(tmp_path / "auto")
    assert auto.forward_score_ < 0.65 and auto.oob_score_ > 0.9
    assert f"later in 'day', it is {auto.forward_score_:.3f}" in str(auto.summary_)
    assert ("on later rows" in auto.summary_.steps[0].name) == (time_feature == "day")
    bounds = rfcore.load(tmp_path / "auto").predict_interval(X[400:])
    assert inside(bounds, y[400:]).mean() > 0.8


@pytest.mark.parametrize("time_limit", [None, 1e-6])
def test_an_auto_forest_meets_a_late_class_and_a_time_limit(time_limit):
    X, y = walk(step=0)
    labels = np.where((np.arange(500) > 400) & (y > 1), 2, y > 0)
    auto = rfcore.AutoForestClassifier(time_feature="day", time_limit=time_limit, random_state=0)
    auto.fit(X[:450], labels[:450], groups=np.arange(450) % 50)
    assert (0.45 if time_limit else 0.6) < auto.forward_score_ < 0.9
    assert auto.predict_set(X[450:])[np.arange(50), labels[450:]].mean() > 0.8
