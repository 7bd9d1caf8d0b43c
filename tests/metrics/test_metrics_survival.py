"""Concordance and the integrated Brier score, against pairs, hand-worked values and a peer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifetimes import concordance_by_pairs, lifetimes, outcome

from rfcore.metrics import UndefinedMetricWarning, concordance_index, integrated_brier_score

ROW = st.tuples(st.booleans(), st.integers(0, 5), st.integers(-3, 3), st.sampled_from([1, 0.25, 0]))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(ROW, max_size=40))
def test_concordance_counts_every_comparable_pair(rows):
    event, time, risk, weights = map(
        np.array, zip((True, 0, 0, 1), (False, 2, 1, 1), *rows, strict=True)
    )
    for given_weights, counted in (weights, weights), (None, np.ones(len(time))):
        found = concordance_index(event, time, risk, sample_weight=given_weights)
        assert found == pytest.approx(concordance_by_pairs(event, time, risk, counted))


def test_concordance_takes_a_table_too_long_for_pairs():
    time = np.random.default_rng(0).permutation(200_000)
    assert concordance_index(time % 3 > 0, time, -time) == 1


@pytest.mark.parametrize(("event", "time"), [([0, 0], [1, 2]), ([1, 1], [3, 3]), ([0, 1], [2, 3])])
def test_concordance_without_a_comparable_pair_is_nan(event, time):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(concordance_index(event, time, [1, 2]))


@pytest.mark.parametrize(
    ("event", "time", "risk", "words"),
    [
        ([5, 7], [True, False], [1, 2], "swapped"),
        ([1, 0], [2, 3, 4], [1, 2], "2 and 3 rows"),
        ([1, 0], [2, 3], [1], "1 risks for 2"),
        ([1, 0], [2, 3], [1, np.nan], "risk contains NaN"),
        ([1, 0], [2, 3], [[1, 2], [3, 4]], "risk has the shape"),
    ],
)
def test_concordance_refuses(event, time, risk, words):
    with pytest.raises(ValueError, match=words):
        concordance_index(event, time, risk)


TRAIN = outcome([1, 0, 1, 0], [1, 2, 3, 5])  # the chance of no censoring falls to 2/3 at time 2
TEST = outcome([1, 0, 1, 1], [1, 2, 3, 6])
CURVES = np.array([[0.4, 0.3, 0.1], [0.9, 0.5, 0.5], [0.8, 0.6, 0.2], [1.0, 0.9, 0.7]])


def test_brier_score_by_hand():
    first = (0.4**2 + 0.1**2 + 0.2**2) / 4
    second = (0.3**2 + 1.5 * (0.4**2 + 0.1**2)) / 4
    third = (0.1**2 + 1.5 * (0.2**2 + 0.3**2)) / 4
    expected = ((first + second) / 2 + 2 * (second + third) / 2) / 3
    assert integrated_brier_score(TRAIN, TEST, CURVES, [1, 2, 4]) == pytest.approx(expected)
    frames = pd.DataFrame(TRAIN), pd.DataFrame(TEST)
    assert integrated_brier_score(*frames, CURVES, [1, 2, 4]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("curves", "times", "words"),
    [
        (CURVES, [1, 2, 5], "follow-up of y_train ends at 5"),
        (CURVES, [1, 4, 2], "ascending"),
        (CURVES[:, :1], [1], "two or more"),
        (CURVES.T, [1, 2, 4], r"shape \(3, 4\), not \(4, 3\)"),
        (3 * CURVES, [1, 2, 4], "outside 0 to 1"),
        ([abs] * 4, [1, 2, 4], "times=times"),
    ],
)
def test_brier_score_refuses(curves, times, words):
    with pytest.raises(ValueError, match=words):
        integrated_brier_score(TRAIN, TEST, curves, times)


def test_both_equal_those_of_scikit_survival():
    peer = pytest.importorskip("sksurv.metrics")
    (_, train), (X, test), times = lifetimes(), lifetimes(100, 1), np.arange(5, 150, 7) / 100
    test["time"] = test["time"].clip(max=2)
    risk = X[:, 0].round(1)
    expected = peer.concordance_index_censored(test["event"], test["time"], risk)[0]
    assert concordance_index(test["event"], test["time"], risk) == pytest.approx(expected)
    curves = np.exp(-np.outer(np.exp(risk), times))
    expected = peer.integrated_brier_score(train, test, curves, times)
    assert integrated_brier_score(train, test, curves, times) == pytest.approx(expected)
