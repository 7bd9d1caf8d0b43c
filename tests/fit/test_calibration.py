"""`calibration="oob"`, and the two loss metrics."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import metrics as oracle
from sklearn.datasets import make_classification

import rfcore
from rfcore import RandomForestClassifier
from rfcore._fit.calibrating import fit_calibration
from rfcore._model.links import Calibration


def table(n_rows, n_classes=2, **options):
    options = {"n_informative": 6, "n_redundant": 0, "random_state": 0} | options
    return make_classification(n_rows, 8, n_classes=n_classes, **options)


def forest(trees=60, **options):
    return RandomForestClassifier(trees, **{"calibration": "oob", "random_state": 0} | options)


def test_the_map_by_hand():
    calibration = Calibration(2.0, 0.1, np.log([1, 3]))
    assert_allclose(calibration.apply(np.array([[0.9, 0.1]])), [[1 / 1.12, 0.12 / 1.12]])
    assert calibration.share_at(0.12 / 1.12, 1) == pytest.approx(0.1)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(20_000, 2), (100_000, 5)])
def test_a_known_map_is_recovered(n_rows, n_classes):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(n_classes, 0.5), n_rows)
    truth = softmax(2.5 * np.log(shares + 0.05), axis=1)
    codes = (truth.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)
    assert np.abs(fit_calibration(shares, codes).apply(shares) - truth).max() < 0.02


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(1, 4), st.sampled_from([1e-3, 1, 1e3]), st.integers(0, 99))
def test_any_shares_give_probabilities(n_rows, n_classes, evenness, seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(n_classes, evenness), n_rows)
    weights = 10.0 ** rng.integers(-300, 40, n_rows)
    calibration = fit_calibration(shares, rng.integers(0, n_classes, n_rows), weights)
    assert calibration.power > 0
    assert_allclose(calibration.apply(np.eye(n_classes)).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("data", "options", "most"),
    [
        ({"n_classes": 8, "n_clusters_per_class": 1, "class_sep": 2}, {}, 0.9),
        ({"weights": [0.97]}, {}, 1.01),
        ({"weights": [0.97]}, {"class_sampling": "balanced"}, 0.5),
        ({"weights": [0.9, 0.08], "n_classes": 3}, {"class_sampling": "balanced"}, 0.5),
        ({}, {"class_weight": {0: 1, 1: 3}, "min_samples_leaf": 10}, 0.8),
        ({"flip_y": 0.6}, {"min_samples_leaf": 10, "replace": False}, 1.01),
        ({"flip_y": 1}, {"voting": "hard"}, 1.0),
    ],
)
def test_held_out_brier_score(data, options, most):
    X, y = table(8000, **data)
    fits = [forest(calibration=c, **options).fit(X[:2000], y[:2000]) for c in ("oob", None)]
    losses = [oracle.brier_score_loss(y[2000:], f.predict_proba(X[2000:])) for f in fits]
    assert losses[0] < most * losses[1]


def test_sample_weight_counts_and_class_weight_is_undone():
    X, y = table(3000, flip_y=1)
    weighed = forest(min_samples_leaf=20).fit(X, y, 1 + 2 * y)
    assert weighed.predict_proba(X)[:, 1].mean() == pytest.approx(0.75, abs=0.03)
    undone = forest(min_samples_leaf=20, class_weight={0: 1, 1: 3}).fit(X, y)
    assert undone.oob_decision_function_[:, 1].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [(2, {}), (2, {"decision_threshold": 0.2}), (2, {"decision_threshold": "oob"}), (4, {})],
)
def test_every_figure_uses_the_calibration(n_classes, options, tmp_path):
    X, y = table(400, n_classes, weights=[0.7] + [0.3 / (n_classes - 1)] * (n_classes - 1))
    options = options | {"class_sampling": "balanced", "oob_score": "neg_log_loss"}
    fitted, plain = (forest(calibration=c, **options).fit(X, y) for c in ("oob", None))
    apply, threshold = fitted._model.link.apply, fitted.decision_threshold_

    def decide(shares):
        return shares.argmax(axis=1) if threshold is None else shares[:, 1] >= threshold

    assert_array_equal(fitted.predict_proba(X), apply(plain.predict_proba(X)))
    assert_array_equal(fitted.predict(X), decide(fitted.predict_proba(X)))
    assert_array_equal(fitted.oob_decision_function_, apply(plain.oob_decision_function_))
    assert fitted.oob_score_ == pytest.approx(-oracle.log_loss(y, fitted.oob_decision_function_))
    half = forest(30, calibration=None, **options).fit(X, y).oob_decision_function_
    assert fitted.oob_error_curve_[29] == pytest.approx(np.mean(decide(apply(half)) != y))
    fitted.save(tmp_path / "forest")
    assert_array_equal(rfcore.load(tmp_path / "forest").predict_proba(X), fitted.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("leaf", [1, 5])
def test_the_brier_score_and_its_curve(n_classes, leaf):
    X, y = table(300, n_classes)
    options = {"calibration": None, "oob_score": "neg_brier_score", "min_samples_leaf": leaf}
    whole, part = (forest(trees, **options).fit(X, y) for trees in (50, 30))
    for each in (whole, part):
        expected = oracle.brier_score_loss(y, each.oob_decision_function_)
        assert each.oob_score_ == pytest.approx(-expected)
        assert whole._model.oob.loss_curve[len(each) - 1] == pytest.approx(expected)


def test_one_class_and_several_outputs():
    X, y = table(50)
    assert_array_equal(forest().fit(X, 0 * y).predict_proba(X), np.ones((50, 1)))
    with pytest.raises(ValueError, match=r"needs one output.*calibration=None"):
        forest().fit(X, np.c_[y, y])
    with pytest.raises(ValueError, match="Set bootstrap=True"):
        forest(bootstrap=False).fit(X, y)
