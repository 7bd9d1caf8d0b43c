"""Figures that would mislead are refused, and a threshold is never silently ignored."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rfcore import DataWarning, RandomForestClassifier, metrics

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1000, 3))
RISK = X[:, 0] + RNG.normal(size=1000) / 2
pytestmark = pytest.mark.filterwarnings("error")


def labels(share):
    return np.where(np.quantile(RISK, 1 - share) < RISK, "fraud", "ok")


def fit(share=0.1, weights=None, **options):
    return RandomForestClassifier(random_state=0, **options).fit(X, labels(share), weights)


@pytest.mark.parametrize(
    "options",
    [
        {"oob_score": True},
        {"max_features": "oob"},
        {"calibration": "oob"},
        {"decision_threshold": "oob", "pos_label": "fraud"},
    ],
)
def test_no_way_of_balancing_keeps_a_class_in_every_bag(options):
    for way in (
        {"class_weight": "balanced"},
        {"class_weight": "balanced", "replace": False},
        {"class_weight": "balanced_subsample"},
        {"class_sampling": "balanced"},
        {"weights": 1 + 20 * (labels(0.1) == "fraud")},
    ):
        assert not np.isnan(fit(**way, **options).oob_decision_function_).any()


def test_drawing_a_class_many_times_over_is_refused():
    with pytest.raises(ValueError, match=r"oob_score.*class 'fraud'.*lower max_samples"):
        fit(oob_score=True, class_sampling="balanced", max_samples=4.0)


def test_mild_class_weights_do_not_warn():
    assert fit(0.3, class_weight="balanced", oob_score=True).oob_score_ > 0.8


@pytest.mark.parametrize(
    "options",
    [
        {"decision_threshold": "oob"},
        {"decision_threshold": 0.2},
        {"oob_score": "f1"},
        {"oob_score": "average_precision"},
    ],
)
def test_a_rare_class_that_sorts_first(options):
    with pytest.raises(ValueError, match=r"would be 'ok'.*pos_label='fraud'"):
        fit(**options)
    for quiet in (fit(pos_label="ok", **options), fit(0.5, **options), fit(0.9, **options)):
        assert quiet.predict(X[:1]) in quiet.classes_


def test_with_threshold_equals_a_fit_with_it():
    first = fit(pos_label="fraud", oob_score=True)
    second = first.with_threshold(0.1)
    assert_array_equal(second.predict(X), fit(pos_label="fraud", decision_threshold=0.1).predict(X))
    assert second._model.trees is first._model.trees
    assert second.decision_threshold == second.decision_threshold_ == 0.1
    assert first.decision_threshold is first.decision_threshold_ is None
    assert_array_equal(second.with_threshold(None).predict(X), first.predict(X))


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
def test_with_threshold_withdraws_the_figures_that_depend_on_it(metric):
    first = fit(pos_label="fraud", oob_score=metric)
    second = pickle.loads(pickle.dumps(first.with_threshold(0.1)))
    for name in ["oob_error_", "oob_error_curve_", "oob_report_"] + ["oob_score_"] * (
        metric == "f1"
    ):
        with pytest.raises(AttributeError, match="with_threshold"):
            getattr(second, name)
    assert_array_equal(second.oob_decision_function_, first.oob_decision_function_)
    assert metric == "f1" or second.oob_score_ == first.oob_score_


@pytest.mark.parametrize("value", ["oob", 1.5, np.nan])
def test_with_threshold_refuses(value):
    with pytest.raises(ValueError, match="from 0 to 1"):
        fit(n_estimators=2).with_threshold(value)
    with pytest.raises(ValueError, match="two classes"):
        RandomForestClassifier(2).fit(X, np.arange(1000) % 3).with_threshold(0.5)


@pytest.mark.parametrize(
    ("at_fit", "later"),
    [(None, 0.1), (None, "oob"), (0.3, 0.1), (0.3, None), (0.3, "oob"), ("oob", 0.1)],
)
def test_predict_warns_of_a_threshold_that_is_not_in_use(at_fit, later):
    forest = fit(pos_label="fraud", decision_threshold=at_fit)
    before = forest.predict(X)
    with pytest.warns(DataWarning, match="set after the fit.*with_threshold"):
        assert_array_equal(forest.set_params(decision_threshold=later).predict(X), before)


def test_predict_warns_of_a_positive_class_that_is_not_in_use():
    forest = fit(pos_label="ok", decision_threshold=0.3).set_params(pos_label="fraud")
    with pytest.warns(DataWarning, match="still applies to class 'ok'"):
        forest.predict(X)
    found = forest.with_threshold(0.3).predict(X)
    assert metrics.recall_score(labels(0.1), found, pos_label="fraud") == 1


@pytest.mark.parametrize(("name", "fixed"), [("max_features", 2), ("min_samples_leaf", 7)])
def test_a_warm_start_without_new_trees_reports_the_value_in_use(name, fixed):
    forest = fit(warm_start=True, **{name: fixed})
    for later in ("oob", 3):
        with warnings.catch_warnings(action="ignore"):
            forest.set_params(**{name: later}).fit(X, labels(0.1))
        assert getattr(forest, f"{name}_") == fixed
        assert not hasattr(forest, "max_features_search_")


def test_constraints_that_carry_names_are_matched_by_them():
    frame, named = pd.DataFrame(X, columns=["a", "b", "c"]), pd.Series({"c": 0, "b": 0, "a": -1})
    forests = [
        RandomForestClassifier(5, monotonic_cst=each, random_state=0).fit(frame, labels(0.5))
        for each in (named, [-1, 0, 0])
    ]
    assert_array_equal(*(forest.predict_proba(frame) for forest in forests))
