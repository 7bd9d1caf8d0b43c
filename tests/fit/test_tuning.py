"""The parameters that a forest chooses for itself."""

import numpy as np
import pytest
from oracle import assert_same_trees
from problems import forest_for, make_problem
from sklearn.metrics import f1_score

from rfcore import RandomForestClassifier, RandomForestRegressor
from rfcore._fit.tuning import AUTO_CAP, AUTO_FLOOR, Search


@pytest.mark.parametrize(
    ("scores", "best"),
    [
        ({10: 1, 20: 2, 40: 3, 100: 4, 5: 0}, 100),
        ({10: 2, 20: 1, 40: 3, 100: 0, 5: 0}, 40),  # one bad step does not end the search
        ({10: 2, 20: 1, 40: 1, 5: 1, 2: 3, 1: 0}, 2),
        ({10: 2, 20: 1, 40: 1, 5: 1, 2: 1}, 10),
    ],
)
def test_order_of_the_search(scores, best):
    search = Search(10, 1, lambda count, leaf: (scores[count], 0, count))
    search.vary_max_features(100)
    assert search.best == best
    assert list(search.scores_by_count().items()) == list(scores.items())


def test_candidates_are_the_forests_of_a_plain_fit():
    rng = np.random.default_rng(0)
    X = rng.random((300, 25))
    y = 5 * X[:, 0] + rng.normal(size=300) / 10
    forest = RandomForestRegressor(40, max_features="oob", random_state=0).fit(X, y)
    search = forest.max_features_search_
    assert next(iter(search)) == 5
    assert forest.max_features_ == max(search, key=search.get) > 5
    for count, score in search.items():
        plain = RandomForestRegressor(40, max_features=count, oob_score=True, random_state=0)
        assert plain.fit(X, y).oob_score_ == score
        if count == forest.max_features_:
            assert_same_trees(forest, plain)
            assert forest.oob_score_ == score


@pytest.mark.parametrize("task", ["seven classes", "regression"])
@pytest.mark.parametrize("max_features", [2, "oob"])
def test_auto_gives_the_forest_of_its_tree_count(task, max_features):
    X, y = make_problem(task, 300)
    forest = forest_for(task, n_estimators="auto", max_features=max_features).fit(X, y)
    assert AUTO_FLOOR < forest.n_estimators_ <= AUTO_CAP
    chosen = {"n_estimators": forest.n_estimators_, "max_features": forest.max_features_}
    plain = forest_for(task, oob_score=True, **chosen).fit(X, y)
    assert_same_trees(forest, plain)
    np.testing.assert_allclose(forest.oob_error_curve_, plain.oob_error_curve_)


def test_auto_stops_at_its_floor_on_an_easy_task():
    X = np.repeat([[0], [1]], 50, axis=0)
    assert RandomForestClassifier("auto").fit(X, X[:, 0]).n_estimators_ == AUTO_FLOOR


@pytest.mark.parametrize("threshold", [0, 0.2, 1, "oob"])
@pytest.mark.parametrize("positive", ["a", "z"])
def test_everything_follows_the_threshold(threshold, positive):
    X, y = make_problem("seven classes", 400)
    labels = np.where(y == 0, positive, "m")
    options = {"decision_threshold": threshold, "pos_label": positive, "oob_score": "f1"}
    forest = RandomForestClassifier(50, random_state=0, **options).fit(X, labels)
    k, used = forest.classes_.tolist().index(positive), forest.decision_threshold_
    shares = forest.oob_decision_function_[:, k]
    if threshold == "oob":
        assert forest.oob_score_ == pytest.approx(
            max(f1_score(y == 0, shares >= t) for t in set(shares))
        )
    else:
        assert used == threshold
    np.testing.assert_array_equal(
        forest.predict(X) == positive, forest.predict_proba(X)[:, k] >= used
    )
    assert forest.oob_score_ == pytest.approx(f1_score(y == 0, shares >= used))
    assert forest.oob_error_ == pytest.approx(np.mean((shares >= used) != (y == 0)))
    fewer = RandomForestClassifier(35, random_state=0, **options | {"decision_threshold": used})
    assert forest.oob_error_curve_[34] == pytest.approx(fewer.fit(X, labels).oob_error_)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"bootstrap": False, "oob_score": True}, "bootstrap=True"),
        ({"bootstrap": False, "max_features": "oob"}, "bootstrap=True"),
        ({"bootstrap": False, "n_estimators": "auto"}, "bootstrap=True"),
        ({"bootstrap": False, "decision_threshold": "oob"}, "bootstrap=True"),
        ({"oob_score": "f2"}, "'f1_macro'"),
        ({"oob_score": "f1"}, "'f1_macro'"),
        ({"decision_threshold": 0.3}, "decision_threshold=None"),
        ({"pos_label": 1}, "pos_label=None"),
    ],
)
def test_errors_name_the_remedy(options, remedy):
    with pytest.raises(ValueError, match=remedy):
        RandomForestClassifier(**options).fit(*make_problem("entropy", 30))


def test_the_leaf_size_is_searched_up_and_then_down():
    scores = {(4, 10): 1, (4, 30): 0, (4, 100): 0, (4, 3): 2, (4, 1): 1}
    search = Search(4, 10, lambda count, leaf: (scores.pop((count, leaf)), 0, leaf))
    search.vary_leaf_size(10_000)
    assert (search.best, scores, search.scores_by_count()) == (3, {}, {4: 2})


@pytest.mark.parametrize("max_features", [2, "oob"])
@pytest.mark.parametrize(("noise", "large"), [(0, False), (4, True)])
def test_the_leaf_size_follows_the_noise(noise, large, max_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    y = X[:, 0] + X[:, 1] + noise * rng.normal(size=4000)
    forest = RandomForestRegressor(40, max_features=max_features, random_state=0)
    forest.set_params(min_samples_leaf="oob").fit(X[:1500], y[:1500])
    assert (forest.min_samples_leaf_ >= 10) == large
    plain = RandomForestRegressor(40, max_features=forest.max_features_, random_state=0)
    small = plain.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    assert forest.score(X[1500:], y[1500:]) >= small + (0.05 if large else -0.005)
    plain.set_params(min_samples_leaf=forest.min_samples_leaf_).fit(X[:1500], y[:1500])
    np.testing.assert_array_equal(forest.predict(X), plain.predict(X))
