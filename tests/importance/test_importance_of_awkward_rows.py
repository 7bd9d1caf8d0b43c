"""Out-of-bag importances where rows have weights or copies."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import get_scorer

from rfcore import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from rfcore._tasks import Classification
from rfcore.importance import _permutation, oob_impurity_importance, oob_permutation_importance

pytestmark = pytest.mark.filterwarnings("error")


def permutation(forest, X, y, **options):
    return oob_permutation_importance(forest, X, y, random_state=0, **options)


BOTH = pytest.mark.parametrize("importance", [permutation, oob_impurity_importance])


def linear(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=n_rows)


@BOTH
@pytest.mark.parametrize("oob_score", [False, True])
@pytest.mark.parametrize(("n_copied", "times"), [(20, 2), (100, 2), (300, 2), (300, 5)])
def test_copies_give_noise_no_importance(importance, oob_score, n_copied, times):
    X, y = linear(300)
    expected = importance(RandomForestRegressor(60, random_state=0).fit(X, y), X, y)
    rows = np.r_[np.arange(300), np.tile(np.arange(n_copied), times - 1)]
    forest = RandomForestRegressor(60, oob_score=oob_score, random_state=0).fit(X[rows], y[rows])
    found = importance(forest, X[rows], y[rows])
    assert found.importances.shape == (5, 60)
    assert_allclose(found.importances_mean[:2], expected.importances_mean[:2], rtol=0.25)
    assert abs(found.importances_mean[2:].mean()) < 0.06


@pytest.mark.parametrize(
    ("options", "grouped", "form"),
    [
        ({"replace": False}, False, np.asarray),
        ({"max_samples": 0.9}, True, np.asarray),
        ({"keep_rows": False}, False, sparse.csr_array),
        ({"n_estimators": 1}, False, np.float32),
    ],
)
def test_copies_go_with_other_ways_to_draw_and_any_threads(options, grouped, form):
    X, y = (each.repeat(5, axis=0) for each in linear(200))
    X, groups = form(X), np.arange(1000) // 10 + 100 * (np.arange(1000) % 2) if grouped else None
    forest = ExtraTreesRegressor(**{"n_estimators": 30} | options, bootstrap=True, random_state=0)
    found = oob_impurity_importance(forest.fit(X, y, groups=groups), X, y)
    assert found.importances_mean.argmax() == 0
    assert abs(found.importances_mean[2:].mean()) < 0.15
    other = oob_impurity_importance(forest.set_params(n_jobs=2), X, y)
    assert_array_equal(found.importances, other.importances)


@BOTH
def test_a_thinned_table_gives_the_importances_of_the_whole(importance):
    X, y = linear(12_000)
    y = y > np.quantile(y, 0.9)
    forest = RandomForestClassifier(60, max_depth=4, max_features=None, random_state=0)
    expected = importance(forest.fit(X, y), X, y).importances_mean
    kept = y | (np.arange(len(y)) % 10 == 0)
    X, y = X[kept], y[kept]
    found = importance(forest.fit(X, y, np.where(y, 1, 10)), X, y).importances_mean
    assert_allclose(found, expected, rtol=0.35, atol=0.002)
    assert_array_equal(importance(pickle.loads(pickle.dumps(forest)), X, y).importances_mean, found)


@pytest.mark.parametrize("name", [*Classification.metrics, "r2"])
def test_a_shuffled_row_counts_by_its_weight_and_its_donors(name, monkeypatch):
    X, y = linear(150)
    kind, y = (RandomForestRegressor, y) if name == "r2" else (RandomForestClassifier, y > 0)
    weights = 1 + np.arange(150) % 3 / 2
    forest = kind(1, min_samples_leaf=4, random_state=0).fit(X, y, weights)
    monkeypatch.setattr(_permutation, "shuffle", lambda rows, _: None)
    rows = np.setdiff1d(np.arange(150), forest.estimators_samples_[0])
    own = (weights / (1 - weights / weights.sum()) ** 150)[rows]
    pairs, shuffled = own * np.roll(own, 1), X[rows]
    shuffled[:, 0] = np.roll(shuffled[:, 0], 1)
    before, after = (
        get_scorer(name)(forest, each, y[rows], sample_weight=pairs) for each in (X[rows], shuffled)
    )
    found = permutation(forest, X, y, scoring=name).importances_mean[0]
    assert found == pytest.approx(before - after, abs=1e-7)


def test_a_class_that_is_in_nearly_every_bag_is_still_judged():
    X, _ = linear(1000)
    y = X[:, 0] > 1.65
    forest = RandomForestClassifier(20, class_weight="balanced", random_state=0).fit(X, y)
    recall_lost = permutation(forest, X, y, scoring="recall").importances_mean
    assert recall_lost[0] > 0.5 and np.abs(recall_lost[1:]).max() < 0.1
    gini = 2 * y.mean() * (1 - y.mean())
    assert oob_impurity_importance(forest, X, y).importances_mean[0] == pytest.approx(gini, rel=0.3)
