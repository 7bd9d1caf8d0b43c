"""Choices and claims that rest on out-of-bag rows are about the weighted table."""

import numpy as np
import pandas as pd
import pytest
from linear_table import coverage, linear, thinned

from rfcore import (
    AutoForestClassifier,
    DataWarning,
    RandomForestClassifier,
    RandomForestRegressor,
    metrics,
)


@pytest.mark.parametrize("kind", [RandomForestClassifier, AutoForestClassifier])
def test_the_threshold(kind):
    X, y, weights = thinned(8000)
    model = kind(decision_threshold="oob", random_state=0).fit(X, y, weights)
    shares = model.oob_decision_function_[:, 1]
    assert model.decision_threshold_ == metrics.best_threshold(y, shares, sample_weight=weights)[0]
    X_new, y_new, _ = thinned(10_000, 1, thin=False)
    assert metrics.f1_score(y_new, model.predict(X_new)) > 0.39


@pytest.mark.parametrize("metric", ["f1", metrics.f1_score])
def test_tuning(metric):
    X, y, weights = thinned(4000)
    forest = RandomForestClassifier(max_features="oob", oob_score=metric, random_state=0)
    decided = forest.fit(X, y, weights).oob_decision_function_.argmax(axis=1)
    weighted = metrics.f1_score(y, decided, sample_weight=weights)
    assert forest.max_features_search_[forest.max_features_] == pytest.approx(weighted, abs=0.01)


def test_intervals():
    def table(n, seed):  # the noise is wide in rows that nothing marks
        X, y = linear(n, seed)
        wide = np.random.default_rng(seed + 1).random(n) < 0.5
        return X, y + 6 * wide * np.random.default_rng(seed + 2).normal(size=n), wide

    X, y, wide = table(6000, 0)
    kept = ~wide | (np.arange(6000) % 5 == 0)
    forest = RandomForestRegressor(keep_rows=True, min_samples_leaf=5, random_state=0)
    forest.fit(X[kept], y[kept], np.where(wide, 5, 1)[kept])
    assert 0.87 < coverage(forest, *table(4000, 10)[:2]) < 0.93


@pytest.mark.parametrize("replace", [True, False])
def test_a_heavy_rare_class_is_still_left_out(replace):
    (X, y), (X_new, y_new) = linear(3000), linear(20_000, 1)
    options = {"class_weight": "balanced", "min_samples_leaf": 5, "replace": replace}
    forest = RandomForestClassifier(oob_score="recall", random_state=0, **options).fit(X, y > 4.5)
    assert not np.isnan(forest.oob_decision_function_).any()
    recall = metrics.recall_score(y_new > 4.5, forest.predict(X_new))
    assert recall > 0.6
    assert forest.oob_score_ == pytest.approx(recall, abs=0.1)


@pytest.mark.parametrize("kind", [RandomForestClassifier, AutoForestClassifier])
def test_a_far_commoner_positive_class_must_be_named(kind):
    X, y = linear(400)
    labels = np.where(y > 3.5, "bad", "good")
    with pytest.raises(ValueError, match="pos_label='bad'"):
        kind(decision_threshold="oob").fit(X, labels)
    model = kind(random_state=0).fit(X, labels)
    with pytest.raises(ValueError, match="pos_label='bad'"):
        model.with_threshold(0.1)
    flagging = model.with_threshold(0.1, pos_label="bad")
    assert flagging.pos_label == "bad"
    for forest, bar in (flagging, 0.1), (flagging.with_threshold(0.3), 0.3):
        assert np.array_equal(forest.predict(X) == "bad", model.predict_proba(X)[:, 0] >= bar)
    for usual in (y < 3.5), (y < 3.5) * 1, np.where(y < 3.5, 1, -1):
        assert kind(random_state=0).fit(X, usual).with_threshold(0.1).decision_threshold_ == 0.1


def test_an_index_in_another_order_has_two_meanings():
    X, y = linear(50)
    frame, forest = pd.DataFrame(X).sort_values(0), RandomForestRegressor(3)
    for method in forest.fit, forest.partial_fit, forest.score:
        with pytest.warns(DataWarning, match=r"y\.loc\[X\.index\]"):
            method(frame, pd.Series(y))
