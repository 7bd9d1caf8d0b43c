"""Intervals and sets hold new rows as often as they say."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from rfcore._model.margins import Ladders, Sets
from rfcore._uncertainty.margins import out_of_bag_intervals, reaching

pytestmark = pytest.mark.filterwarnings("ignore:.*never out of bag")

N = 2000
TARGETS = {
    "even": lambda X, rng: X[:, 0] + rng.normal(size=len(X)),
    "wider with a column": lambda X, rng: X[:, 0] + np.exp(0.7 * X[:, 1]) * rng.normal(size=len(X)),
    "heavy tails": lambda X, rng: X[:, 0] + rng.standard_t(2, len(X)),
    "skewed": lambda X, rng: np.exp(X[:, 0] + rng.normal(size=len(X)) / 2),
    "counts": lambda X, rng: rng.poisson(np.exp(X[:, 0])),
}


def kept(kind=RandomForestRegressor, n_trees=60, **options):
    return kind(n_trees, keep_rows=True, bootstrap=True, random_state=0, n_jobs=1, **options)


def draw(name, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3 * N, 4))
    y = TARGETS[name](X, rng)
    return X[:N], y[:N], X[N:], y[N:]


def inside(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("name", TARGETS)
def test_intervals_cover_in_every_quarter(name, kind):
    X, y, X_new, y_new = draw(name)
    forest = kept(kind, max_features=2).fit(X, y)
    bounds, narrow = forest.predict_interval(X_new), forest.predict_interval(X_new, 0.5)
    covered = inside(bounds, y_new)
    assert 0.88 <= covered.mean() <= 0.93
    assert 0.46 <= inside(narrow, y_new).mean() <= 0.55
    assert covered[forest.predict(X_new).argsort()].reshape(4, -1).mean(axis=1).min() >= 0.85
    assert (np.diff(np.c_[bounds[:, 0], narrow, bounds[:, 1]]) >= 0).all()
    band = 2 * np.quantile(np.abs(y - forest.oob_prediction_), 0.9)
    assert np.diff(bounds).mean() <= 1.03 * band


def test_the_width_follows_a_column_that_the_prediction_ignores():
    X, y, X_new, _ = draw("wider with a column")
    width = np.diff(kept().fit(X, y).predict_interval(X_new))[:, 0]
    assert width[X_new[:, 1] > 1].mean() > 2 * width[X_new[:, 1] < -1].mean()


def test_counts_stay_above_zero_and_other_targets_have_no_bound():
    X, y, X_new, _ = draw("counts")
    assert kept().fit(X, y).predict_interval(X_new).min() == 0
    y = np.random.default_rng(0).random(N)
    assert kept().fit(X, y).predict_interval(X_new, 0.99).max() > y.max()


def test_intervals_follow_the_unit_of_the_target():
    X, y, X_new, _ = draw("skewed")
    plain, tiny, huge = (
        kept(n_trees=20).fit(X, y * unit).predict_interval(X_new) / unit
        for unit in (1, 2.0**-300, 2.0**300)
    )
    assert_allclose(tiny, plain)
    assert_allclose(huge, plain)


def test_groups_make_intervals_hold_for_new_groups():
    def draw_groups(rng, n_groups):
        group = np.arange(n_groups).repeat(20)
        X = np.c_[rng.normal(size=(n_groups, 2))[group], rng.normal(size=len(group))]
        y = X[:, 2] + 2 * rng.normal(size=n_groups)[group] + rng.normal(size=len(group)) / 3
        return X, y, group

    grouped, plain = [], []
    for rng in map(np.random.default_rng, range(8)):
        (X, y, group), (X_new, y_new, _) = draw_groups(rng, 60), draw_groups(rng, 200)
        for found, groups in ((grouped, group), (plain, None)):
            bounds = kept(n_trees=30).fit(X, y, groups=groups).predict_interval(X_new)
            found.append(inside(bounds, y_new).mean())
    assert 0.87 < np.mean(grouped) < 0.94
    assert np.mean(plain) < 0.6


def test_a_new_group_is_one_draw_among_the_groups():
    X, y, _, _ = draw("even")
    forest = kept(n_trees=20).fit(X[:300], y[:300], groups=np.arange(300) % 8)
    assert np.isinf(forest.predict_interval(X)).all()  # 8 groups can promise 8 of 9
    assert np.isfinite(forest.predict_interval(X, 0.88)).all()


def test_rows_that_are_predicted_exactly_leave_the_others_their_coverage():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3 * N, 4))
    claims = X[:, 0] > 1.3
    y = claims * rng.exponential(size=len(X))
    forest = pickle.loads(pickle.dumps(kept().fit(X[:N], y[:N])))
    bounds, y, claims = forest.predict_interval(X[N:]), y[N:], claims[N:]
    assert inside(bounds, y)[claims].mean() > 0.85
    assert inside(bounds, y)[~claims].mean() > 0.99
    assert np.median(np.diff(bounds)[~claims]) < 0.1


def test_rows_without_weight_calibrate_nothing():
    X, y, X_new, _ = draw("even")
    weights = np.arange(N) % 2
    forest = kept(n_trees=20).fit(X, np.where(weights, y, 1000), weights)
    assert np.abs(forest.predict_interval(X_new)).max() < 10


@pytest.mark.parametrize("values", [[0.1], [0.1, 0.7, 1.3]])
def test_targets_without_noise_are_covered_despite_rounding(values):
    X = (np.arange(600) % len(values))[:, None]
    y = np.array(values)[X[:, 0]]
    bounds = kept().fit(X, y).predict_interval(X)
    assert inside(bounds, y).all()
    assert np.diff(bounds).max() < 1e-9


def test_too_few_rows_give_endless_intervals():
    X, y = np.arange(9)[:, None], np.arange(9.0) ** 2
    assert np.isfinite(kept().fit(X, y).predict_interval(X)).all()
    assert kept().fit(X[:8], y[:8] - 1).predict_interval(X[:1]).tolist() == [[-np.inf, np.inf]]
    assert kept().fit(X[:1], [0]).predict_interval(X[:1]).tolist() == [[-np.inf, np.inf]]


def test_out_of_bag_intervals_hold_the_calibrating_rows():
    X, y, _, _ = draw("skewed")
    forest = kept().fit(X, y)
    bounds = out_of_bag_intervals(forest._model.margins, forest.oob_prediction_, 0.9)
    assert 0 <= inside(bounds, y).sum() - np.ceil(0.9 * (N + 1)) < 10


def test_sets_by_hand():
    own = np.r_[0.8, 0.6, 0.4, 0.2, np.arange(9, 0, -1) / 10]
    ladders = Ladders(np.array([4, 9]), -own, np.r_[1:5, 1:10] * 1.0)
    sets, shares = (
        Sets(ladders),
        np.array([[0.2, 0.2], [0.19, 0.19], [0.39, 0.4]]),
    )
    assert reaching(sets, shares, 0.8).tolist() == [[1, 1], [0, 0], [1, 1]]
    assert reaching(sets, shares, 0.6).tolist() == [[0, 0], [0, 0], [0, 1]]
    assert reaching(sets, shares * 0, 0.9).tolist() == [[1, 0]] * 3


@pytest.mark.parametrize(
    "options",
    [{}, {"class_sampling": "balanced"}, {"voting": "hard"}, {"min_samples_leaf": 20}],
    ids=str,
)
def test_sets_cover_each_class(options):
    X, y, X_new, y_new = draw("even")
    labels, new_labels = np.digitize(y, [0, 1.7]), np.digitize(y_new, [0, 1.7])
    forest = kept(RandomForestClassifier, 100, **options).fit(X, labels)
    sets = forest.predict_set(X_new)
    assert sets.dtype == bool
    for k in range(3):
        noise = 0.3 * np.sqrt(1 / np.sum(labels == k) + 1 / np.sum(new_labels == k))
        assert sets[new_labels == k, k].mean() == pytest.approx(0.9, abs=3 * noise)
    assert (sets >= forest.predict_set(X_new, 0.7)).all()


def test_nearly_unanimous_trees_still_cover():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4 * N, 4))
    y = X[:, 0] > 0
    forest = kept(RandomForestClassifier, 100).fit(X[:N], y[:N])
    for coverage in (0.5, 0.6, 0.7, 0.8):
        sets = forest.predict_set(X[N:], coverage)
        assert sets[np.arange(3 * N), y[N:].astype(int)].mean() > coverage - 0.03


def test_sets_do_not_depend_on_calibration_or_the_threshold():
    X, y, X_new, _ = draw("even")
    plain = kept(RandomForestClassifier).fit(X, y > 1)
    calibrated = kept(RandomForestClassifier, calibration="oob").fit(X, y > 1)
    agree = calibrated.predict(X_new) == plain.predict(X_new)  # a set holds the answer
    assert_array_equal(calibrated.predict_set(X_new)[agree], plain.predict_set(X_new)[agree])
    assert_array_equal(plain.with_threshold(0.1).predict_set(X_new), plain.predict_set(X_new))
