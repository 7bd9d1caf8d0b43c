"""Hand-worked values, brute force and bad input for the curves, areas and `best_threshold`."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from rfcore import metrics

pytestmark = pytest.mark.filterwarnings("error")

TRUE = [0, 0, 1, 0, 1, 1]
SCORES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
THIRDS = np.full((3, 3), 1 / 3)


def test_worked_example():
    assert metrics.roc_auc_score(TRUE, SCORES) == approx(8 / 9)
    assert metrics.average_precision_score(TRUE, SCORES) == approx((1 + 1 + 3 / 4) / 3)
    best = metrics.best_threshold(TRUE, SCORES)
    assert best._asdict() == {"threshold": 0.3, "precision": 0.75, "recall": 1, "fbeta": 6 / 7}
    assert metrics.best_threshold(TRUE, SCORES, min_precision=0.8) == (0.5, 1, 2 / 3, 0.8)


def test_best_threshold_leaves_out_rows_without_a_score():
    true = ["yes" if label else "no" for label in [*TRUE, 1, 0]]
    best = metrics.best_threshold(true, [*SCORES, np.nan, None], pos_label="yes")
    assert best == metrics.best_threshold(TRUE, SCORES)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 3)), max_size=12),
    weighted=st.booleans(),
    beta=st.sampled_from([0, 0.5, 1, 2]),
    min_precision=st.sampled_from([None, 0.5, 0.75]),
    min_recall=st.sampled_from([None, 0.5, 1]),
)
def test_best_threshold_against_brute_force(rows, weighted, beta, min_precision, min_recall):
    true, scores, weights = map(np.array, zip(*rows, (True, 2, 1), strict=True))
    weights = weights if weighted else np.ones_like(weights)
    rules = []
    for threshold in set(scores[weights > 0]):
        chosen = scores >= threshold
        tp, predicted, actual = (int(weights[of].sum()) for of in (true & chosen, chosen, true))
        if tp / predicted >= (min_precision or 0) and tp / actual >= (min_recall or 0):
            fbeta = Fraction((1 + beta**2) * tp) / Fraction(beta**2 * actual + predicted)
            rules.append((fbeta, threshold, tp / predicted, tp / actual))
    options = {"beta": beta, "min_precision": min_precision, "min_recall": min_recall}
    options["sample_weight"] = weights if weighted else None
    if rules:
        fbeta, *rest = max(rules)
        assert metrics.best_threshold(true, scores, **options) == approx((*rest, float(fbeta)))
    else:
        with pytest.raises(ValueError, match="No threshold meets"):
            metrics.best_threshold(true, scores, **options)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    rows=st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(1, 3)), max_size=12),
    costs=st.sampled_from([(1, 1), (1, 5), (7, 1), (0, 1), (1, 0), (2.0**1022, 2.0**1023)]),
    min_recall=st.sampled_from([None, 0.5]),
)
def test_the_cheapest_threshold_against_brute_force(rows, costs, min_recall):
    true, scores, weights = map(np.array, zip(*rows, (True, 2, 1), strict=True))

    def cost(threshold):
        errors = (~true & (scores >= threshold), true & (scores < threshold))
        return sum(int(c) * int(weights[e].sum()) for c, e in zip(costs, errors, strict=True))

    found = {t: weights[true & (scores >= t)].sum() for t in [*sorted(scores)[::-1], np.inf]}
    allowed = [t for t in found if found[t] >= (min_recall or 0) * weights[true].sum()]
    options = {"costs": costs, "min_recall": min_recall, "sample_weight": weights}
    with warnings.catch_warnings(record=True, action="always") as caught:
        best = metrics.best_threshold(true, scores, **options)
    assert best.threshold == min(allowed, key=cost)
    assert len(caught) == np.isinf(best.threshold)


def test_costs_can_say_that_no_alarm_pays():
    with pytest.warns(UserWarning, match="calling no row positive costs least"):
        assert metrics.best_threshold([1, 0], [0.2, 0.8], costs=(10, 1)).threshold == np.inf


@pytest.mark.parametrize("costs", [1, (1,), (1, 2, 3), (-1, 2), (0, 0), (1, np.inf), "ab"])
def test_bad_costs(costs):
    with pytest.raises(ValueError, match="costs"):
        metrics.best_threshold(TRUE, SCORES, costs=costs)


def test_floors_that_cannot_be_met_report_what_can():
    with pytest.raises(ValueError, match=r"with min_recall=1 is 0\.75\. Lower"):
        metrics.best_threshold(TRUE, SCORES, min_precision=0.9, min_recall=1)


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], [0.0, 1.0]])
def test_the_positive_class_is_obvious(labels):
    assert metrics.roc_curve(labels, [0.2, 0.8])[1].tolist() == [0, 1, 1]


def test_one_class_warns():
    with pytest.warns(UserWarning, match="Only one class"):
        assert np.isnan(metrics.roc_auc_score([0, 1], [0, 1], sample_weight=[0, 1], max_fpr=0.5))
    with pytest.warns(UserWarning, match="Only one class"):
        assert np.isnan(metrics.roc_auc_score([0] * 3, THIRDS, multi_class="ovo", labels=[0, 1, 2]))
    with pytest.warns(UserWarning, match="No positive class"):
        assert metrics.average_precision_score([0, 0], [0.2, 0.8]) == 0
    with pytest.warns(UserWarning, match="No negative samples"):
        assert np.isnan(metrics.roc_curve([1, 1], [0.2, 0.8])[0]).all()


@pytest.mark.parametrize(
    "metric",
    [
        metrics.average_precision_score,
        metrics.best_threshold,
        metrics.precision_recall_curve,
        metrics.roc_auc_score,
        metrics.roc_curve,
    ],
)
@pytest.mark.parametrize(
    ("true", "scores", "message"),
    [
        ([0, 1], np.eye(2), r"y_score\[:, 1\]"),
        ([0, 1], [0.5], "unequal lengths"),
        ([0, 1], [0.5, np.inf], "y_score contains infinity"),
        ([0, 1], [0.5, np.nan], "NaN"),
        ([0, 1], ["low", "high"], "y_score must hold real numbers"),
        ([0, None], [0.2, 0.8], "y_true contains NaN, None"),
        ([], [], "empty"),
    ],
)
def test_bad_scores(metric, true, scores, message):
    with pytest.raises(ValueError, match=message):
        metric(true, scores)


@pytest.mark.parametrize(
    ("metric", "true", "scores", "options", "message"),
    [
        (metrics.roc_curve, ["a", "b"], [0, 1], {}, "pos_label"),
        (metrics.roc_curve, [1, 2], [0, 1], {}, "pos_label"),
        (metrics.roc_curve, np.eye(2), [0, 1], {}, "multilabel"),
        (metrics.best_threshold, [0, 1, 2], [0, 1, 2], {}, "two classes"),
        (metrics.best_threshold, [0, 0], [0, 1], {}, "pos_label=1"),
        (metrics.best_threshold, [0, 1], [0, 1], {"min_recall": 80}, "min_recall"),
        (metrics.best_threshold, [0, 1], [0, 1], {"beta": -1}, "beta"),
        (metrics.best_threshold, [0, 1], [0, 1], {"sample_weight": [1, 0]}, "no weight"),
        (metrics.average_precision_score, ["a", "b"], [0, 1], {}, "pos_label=1"),
        (metrics.average_precision_score, [0, 1, 2], [0, 1, 2], {}, "each of the 3 classes"),
        (metrics.average_precision_score, [0, 1, 2], THIRDS, {"pos_label": 2}, "two classes"),
        (metrics.roc_auc_score, [0, 1], [0, 1], {"max_fpr": 0}, "max_fpr"),
        (metrics.roc_auc_score, np.eye(3), THIRDS[:, :2], {}, "each of the 3 classes"),
        (metrics.roc_auc_score, [0, 1, 2], THIRDS, {}, "multi_class"),
        (metrics.roc_auc_score, [0, 1, 2], THIRDS * 2, {"multi_class": "ovr"}, "sum to 1"),
        (metrics.roc_auc_score, [0, 1, 1], THIRDS, {"multi_class": "ovr"}, "list all in labels"),
    ],
)
def test_bad_options(metric, true, scores, options, message):
    with pytest.raises(ValueError, match=message):
        metric(true, scores, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_fpr": 0.5}, "max_fpr"),
        ({"labels": [2, 1, 0]}, "sorted and unique"),
        ({"labels": [0, 1, 5]}, "every class"),
        ({"average": None}, "average"),
        ({"sample_weight": [1, 2, 3]}, "sample_weight"),
    ],
)
def test_bad_one_against_one_options(options, message):
    with pytest.raises(ValueError, match=message):
        metrics.roc_auc_score([0, 1, 2], THIRDS, multi_class="ovo", **options)
