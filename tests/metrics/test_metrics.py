"""Hand-worked values, hard cases and bad input for the label and regression metrics."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pytest import approx
from scipy import sparse

from rfcore import metrics

pytestmark = pytest.mark.filterwarnings("error")

TRUE = [1, 0, 0, 1, 1, 1, 0, 1, 1, 1]
PREDICTED = [0, 1, 1, 1, 1, 0, 1, 0, 1, 0]
LABEL_METRICS = [
    metrics.accuracy_score,
    metrics.balanced_accuracy_score,
    metrics.classification_report,
    metrics.confusion_counts,
    metrics.confusion_matrix,
    metrics.f1_score,
    metrics.precision_recall_fscore_support,
    metrics.precision_score,
    metrics.recall_score,
    metrics.specificity_score,
]


def test_worked_example():
    counts = metrics.confusion_counts(TRUE, PREDICTED)
    assert counts._asdict() == {"tp": 3, "fp": 3, "fn": 4, "tn": 0}
    assert all(type(count) is int for count in counts)
    assert metrics.accuracy_score(TRUE, PREDICTED) == 0.3
    assert metrics.recall_score(TRUE, PREDICTED) == 3 / 7
    assert metrics.precision_score(TRUE, PREDICTED) == 0.5
    assert metrics.f1_score(TRUE, PREDICTED) == 6 / 13
    assert metrics.specificity_score(TRUE, PREDICTED) == 0
    assert metrics.specificity_score(TRUE, PREDICTED, pos_label=0) == 3 / 7


def test_one_positive_in_a_hundred():
    true, never, always = [1] + [0] * 99, [0] * 100, [1] * 100
    assert metrics.accuracy_score(true, never) == 0.99
    assert metrics.recall_score(true, never) == 0
    assert metrics.recall_score(true, always) == 1
    assert metrics.precision_score(true, always) == 0.01
    assert metrics.f1_score(true, always) == 2 / 101


def test_zero_division_does_not_touch_a_defined_f1():
    assert metrics.f1_score([1, 1, 0, 0], [0, 0, 1, 1], zero_division=1) == 0
    assert np.isnan(metrics.precision_score([1, 0], [0, 0], zero_division=np.nan))
    assert metrics.f1_score([1, 0], [0, 0], zero_division=np.nan) == 0


@pytest.mark.parametrize(
    ("metric", "labels"),
    [
        (metrics.precision_score, [0, 0]),
        (metrics.recall_score, [0, 0]),
        (metrics.f1_score, [0, 0]),
        (metrics.specificity_score, [1, 1]),
    ],
)
def test_an_undefined_ratio_warns_once_at_the_callers_line(metric, labels):
    with pytest.warns(UserWarning, match="ill-defined.*zero_division") as caught:
        assert metric(labels, labels) == 0
    assert [warning.filename for warning in caught] == [__file__]
    assert metric(labels, labels, zero_division=1) == 1


def test_warn_for_picks_the_metrics_that_warn():
    with pytest.warns(UserWarning, match="Recall") as caught:
        metrics.precision_recall_fscore_support([0], [0], average="binary", warn_for=["recall"])
    assert len(caught) == 1


def test_other_warnings():
    with pytest.warns(UserWarning, match="pos_label=0 is ignored"):
        metrics.f1_score(TRUE, PREDICTED, pos_label=0, average="macro")
    with pytest.warns(UserWarning, match="single label"):
        assert metrics.confusion_matrix([1], [1]).tolist() == [[1]]
    with pytest.warns(UserWarning, match="classes not in y_true"):
        assert metrics.balanced_accuracy_score([0, 0], [0, 1]) == 0.5
    with pytest.warns(UserWarning, match="only one class"):
        assert np.isnan(metrics.balanced_accuracy_score([0], [0], adjusted=True))
    with pytest.warns(UserWarning, match="1 names for 2 classes"):
        metrics.classification_report(TRUE, PREDICTED, labels=[0, 1], target_names=["no"])
    with pytest.warns(UserWarning, match="fewer than two rows"):
        assert np.isnan(metrics.r2_score([1], [1]))


def test_counts_when_only_one_class_occurs():
    assert metrics.confusion_counts([0, 0], [0, 0]) == (0, 0, 0, 2)
    assert metrics.confusion_counts([1, 1], [1, 1]) == (2, 0, 0, 0)
    assert metrics.confusion_counts(["no"], ["no"], pos_label="yes") == (0, 0, 0, 1)


def test_tiny_weights_are_not_lost_beside_large_ones():
    true, predicted, weights = [1, 0, 0], [1, 0, 1], [1, 3e-20, 1e-20]
    assert metrics.specificity_score(true, predicted, sample_weight=weights) == approx(0.75)


@pytest.mark.parametrize("weights", [None, [0.1, 0.7, 0.3], [0, 0.7, 0.3]])
def test_a_constant_truth_that_is_missed_has_r2_zero(weights):
    true = [0.1 if weights is None or weights[0] else 5.0, 0.1, 0.1]
    assert metrics.r2_score(true, [0.2] * 3, sample_weight=weights) == 0
    assert metrics.r2_score(true, [0.1] * 3, sample_weight=weights) == 1
    assert metrics.r2_score(true, [0.2] * 3, sample_weight=weights, force_finite=False) == -np.inf


@pytest.mark.parametrize("name", ["accuracy", "macro avg"])
def test_a_class_named_like_a_summary_line_overwrites_nothing(name):
    labels = [name, "other"]
    with pytest.raises(ValueError, match=f"{name}.*target_names"):
        metrics.classification_report(labels, labels, output_dict=True)
    assert metrics.classification_report(labels, labels).count(name) == 2
    renamed = metrics.classification_report(labels, labels, output_dict=True, target_names="ab")
    assert renamed["a"]["support"] == renamed["accuracy"] == 1


@pytest.mark.parametrize("metric", LABEL_METRICS)
def test_nullable_integers_against_booleans(metric):
    expected = metric(TRUE, PREDICTED)
    nullable = pd.Series(TRUE, dtype="Int64")
    booleans = np.array(PREDICTED, dtype=bool)
    for predicted in (booleans, pd.Series(booleans, dtype="boolean"), pl.DataFrame([booleans])):
        assert_array_equal(metric(nullable, predicted), expected)


def test_labels_match_by_value_across_containers():
    days = [datetime.datetime(2024, 3, 4), datetime.datetime(2024, 3, 5)]
    nanoseconds = np.array(days, dtype="datetime64[ns]")
    for positive in (days[1], nanoseconds[1], pd.Timestamp(days[1])):
        assert metrics.confusion_counts(nanoseconds, days, pos_label=positive) == (1, 0, 0, 1)
    text = pd.Series(["no", "yes"], dtype="category")
    assert metrics.f1_score(text, pl.Series(["yes", "yes"]), pos_label=np.str_("yes")) == 2 / 3
    large = np.array([2**62, 2**62 + 1])
    assert metrics.accuracy_score(large, large[::-1].astype(np.uint64)) == 0


def test_sparse_indicators():
    true, predicted = sparse.csr_array([[1, 0], [1, 1]]), sparse.csc_matrix([[1, 1], [0, 1]])
    assert metrics.f1_score(true, predicted, average="micro") == 2 / 3


def test_many_classes_need_no_square_table():
    labels = np.arange(200_000)
    assert metrics.f1_score(labels, labels, average="macro") == 1


@pytest.mark.parametrize("metric", LABEL_METRICS)
@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([1, None], [1, 0], "y_true contains NaN, None"),
        (["a", "b"], ["a", None], "y_pred contains NaN, None"),
        (["0", "1"], [0, 1], "y_true holds text but y_pred holds numbers"),
        ([0, 1], [0, 1, 1], "unequal lengths: 2 and 3"),
        ([], [], "y_true is empty"),
        ([0, 1], [0.2, 0.9], "continuous. y_pred"),
        ([0, 1], [[0, 1], [1, 0]], "shape"),
        ([[0, 2], [1, 0]], [[0, 1], [1, 0]], "y_true has 2 columns"),
    ],
)
def test_bad_labels(metric, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted)


@pytest.mark.parametrize(
    ("metric", "labels", "options", "message"),
    [
        (metrics.f1_score, [0, 1, 2], {}, "multiclass.*average"),
        (metrics.f1_score, np.eye(2), {}, "multilabel.*average"),
        (metrics.f1_score, ["no", "yes"], {}, "pos_label=1 .*'no', 'yes'"),
        (metrics.f1_score, ["yes"], {}, "pos_label=1 "),
        (metrics.f1_score, [0, 1], {"pos_label": 2}, "pos_label=2 "),
        (metrics.f1_score, [0, 1], {"pos_label": None}, "pos_label=None "),
        (metrics.f1_score, [0, 1], {"average": "mean"}, "average must be"),
        (metrics.f1_score, [0, 1], {"average": "samples"}, "needs multilabel"),
        (metrics.f1_score, [0, 1], {"zero_division": 2}, "zero_division"),
        (metrics.f1_score, [0, 1], {"sample_weight": [1, -1]}, "sample_weight"),
        (metrics.f1_score, [0, 1], {"average": None, "labels": ["0"]}, "labels holds text"),
        (metrics.f1_score, [0, 1], {"average": None, "labels": [[0]]}, "flat list"),
        (metrics.f1_score, np.eye(2), {"average": None, "labels": [2]}, "positions from 0 to 1"),
        (metrics.fbeta_score, [0, 1], {"beta": -1}, "beta"),
        (metrics.fbeta_score, [0, 1], {"beta": np.nan}, "beta"),
        (metrics.accuracy_score, [0, 1], {"normalize": "no"}, "normalize"),
        (metrics.confusion_counts, [0, 1, 2], {}, "confusion_matrix"),
        (metrics.confusion_matrix, np.eye(2), {}, "one label per row"),
        (metrics.confusion_matrix, [0, 1], {"normalize": True}, "normalize"),
        (metrics.confusion_matrix, [0, 1], {"labels": []}, "labels is empty"),
        (metrics.confusion_matrix, [0, 1], {"labels": [5]}, "must occur in y_true"),
        (metrics.confusion_matrix, [0, 1], {"labels": [1, 1]}, "each class once"),
        (metrics.classification_report, [0, 1], {"target_names": ["a"]}, "1 names for 2"),
        (metrics.classification_report, [0, 1], {"digits": -1}, "digits"),
        (metrics.mean_absolute_error, [0, 1], {"multioutput": "variance_weighted"}, "multioutput"),
        (metrics.mean_squared_error, np.eye(2), {"multioutput": [1]}, "each of the 2 outputs"),
        (metrics.r2_score, [0, 1], {"multioutput": "mean"}, "variance_weighted"),
        (metrics.r2_score, [0, np.nan], {}, "y_true contains NaN"),
    ],
)
def test_bad_options(metric, labels, options, message):
    with pytest.raises(ValueError, match=message):
        metric(labels, labels, **options)


def test_regression_shapes_never_broadcast():
    assert metrics.mean_squared_error([1, 2], [[1], [4]]) == 2
    with pytest.raises(ValueError, match="1 outputs but y_pred has 2"):
        metrics.mean_squared_error([1, 2], np.eye(2))
    with pytest.raises(ValueError, match="unequal lengths"):
        metrics.r2_score([1, 2], [1])


def test_metrics_and_plot_import_without_optional_libraries():
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'pandas', 'matplotlib']))\n"
        "from rfcore import metrics, plot\n"
        "print(metrics.f1_score([1, 0], [1, 0]), metrics.roc_auc_score([1, 0], [1, 0]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1.0 1.0\n"


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_counts_do_not_wrap_past_the_largest_integer(dtype):
    true, predicted = [1, 1, 1, 0], [1, 1, 1, 1]
    options = {"sample_weight": np.full(4, 2**62, dtype)}
    matrix = metrics.confusion_matrix(true, predicted, **options)
    assert matrix.tolist() == [[0, 2**62], [0, 3 * 2**62]]
    assert metrics.confusion_matrix([0, 0, 1, 1], [0, 1, 0, 1], **options).sum() == 2**64
    assert metrics.confusion_counts(true, predicted, **options) == (3 * 2**62, 2**62, 0, 0)
    assert metrics.accuracy_score(true, predicted, normalize=False, **options) == 3 * 2**62
    assert metrics.precision_score(true, predicted, **options) == 0.75
    assert metrics.roc_auc_score(true, [1, 2, 0, 0], **options) == pytest.approx(5 / 6)
    report = metrics.classification_report(
        true, predicted, output_dict=True, zero_division=0, **options
    )
    assert report["macro avg"]["support"] == 2**64
