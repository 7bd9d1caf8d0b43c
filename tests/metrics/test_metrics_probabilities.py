"""The Brier score and the log loss, by hand and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as reference

from rfcore import metrics

pytestmark = pytest.mark.filterwarnings("error")
LOSSES = ["brier_score_loss", "log_loss"]


def test_worked_losses():
    assert metrics.brier_score_loss([0, 1], [0.1, 0.7]) == approx((0.01 + 0.09) / 2)
    assert metrics.brier_score_loss([0, 0], [0.1, 0.3]) == approx((0.01 + 0.09) / 2)
    assert metrics.brier_score_loss(["a", "b"], [0.9, 0.3], pos_label="a") == approx(0.05)
    assert metrics.brier_score_loss([0, 1, 2], np.full((3, 3), 1 / 3)) == approx(2 / 3)
    assert metrics.log_loss(["a", "b"], [0.5, 0.25], normalize=False) == approx(np.log(8))
    assert metrics.log_loss([0, 1], [0, 0]) == approx(52 * np.log(2) / 2)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    name=st.sampled_from(LOSSES),
    classes=st.sampled_from([[0, 1], [-1, 1], [3, 7], [False, True], ["a", "b", "c"], [1, 2, 5]]),
    layout=st.sampled_from(["matrix", "indicators", "flat", "column"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    flag=st.sampled_from([None, True, False]),
    seed=st.integers(0, 1000),
)
def test_losses_equal_scikit_learns(name, classes, layout, dtype, flag, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(classes), size=rng.integers(2, 9))
    true, options = np.array(classes)[codes], {"labels": classes}
    proba = rng.multinomial(4, np.full(len(classes), 1 / len(classes)), len(codes)) / 4
    if layout == "indicators":
        true, options = np.eye(len(classes), dtype=int)[codes], {}
    elif layout != "matrix" and len(classes) == 2:
        proba = proba[:, 1] if layout == "flat" else proba[:, 1:]
    if seed % 2:
        options["sample_weight"] = rng.random(len(codes))
    if flag is not None:
        options["normalize" if name == "log_loss" else "scale_by_half"] = flag
    ours, theirs = (
        getattr(m, name)(true, proba.astype(dtype), **options) for m in (metrics, reference)
    )
    assert ours == approx(theirs, rel=1e-5 if dtype is np.float32 else 1e-12)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(
    ("true", "proba", "options", "message"),
    [
        ([0, 1], [0.5, 1.5], {}, "from 0 to 1, but has 1.5"),
        ([0, 1], [0.5, np.nan], {}, "y_proba contains NaN"),
        ([0, 1], [0.5], {}, "y_proba have unequal lengths"),
        ([0, 1, 2], [0.5] * 3, {}, "column (of y_proba )?for each class"),
        ([0, 0], np.eye(2), {}, "list all in labels"),
        ([0, 5], np.eye(2), {"labels": [0, 1]}, "every class of y_true"),
        (np.eye(3), np.full((3, 2), 0.5), {}, "for 2 classes, but y_true has 3"),
    ],
)
def test_bad_probabilities(name, true, proba, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(true, proba, **options)


@pytest.mark.parametrize("name", LOSSES)
def test_doubtful_probabilities_warn(name):
    with pytest.warns(UserWarning, match="do not sum to one"):
        getattr(metrics, name)([0, 1], [[0.2, 0.2], [0, 1]])
    with pytest.warns(UserWarning, match="sorted order"):
        assert getattr(metrics, name)([0, 1], np.eye(2), labels=[1, 0]) == approx(0)


def test_the_brier_score_of_text_needs_its_positive_class():
    with pytest.raises(ValueError, match="Name it with pos_label"):
        metrics.brier_score_loss(["a", "b"], [0.2, 0.8])
    with pytest.raises(ValueError, match="pos_label='c' is not a valid label"):
        metrics.brier_score_loss(["a", "b"], [0.2, 0.8], pos_label="c")
