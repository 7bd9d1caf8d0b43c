"""The metrics against scikit-learn, on small random problems full of ties and absent classes."""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as oracle
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils._param_validation import InvalidParameterError

from rfcore import metrics

pytestmark = pytest.mark.filterwarnings("ignore")
quick = settings(derandomize=True, deadline=None, max_examples=50)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def random_weights(rng, n_rows):
    whole = rng.integers(0, 4, n_rows)
    whole[rng.integers(n_rows)] = 1
    return pick(rng, None, whole, whole * rng.uniform(0.1, 2, n_rows))


def random_problem(rng, kind):
    """Return true labels, predicted labels, the possible classes, and row weights."""
    n_rows = rng.integers(1, 16)
    if kind == "multilabel":
        true, predicted = rng.integers(0, 2, (2, n_rows, 3))
        return true, predicted, np.arange(3), random_weights(rng, n_rows)
    classes = np.array(pick(rng, [0, 1, 2, 3], [7, -1, 10**9, 3], [1.0, 0, 5, 2], list("badc")))
    classes = classes[:2] if kind == "binary" else classes
    true, predicted = rng.choice(classes, (2, n_rows))
    return true, predicted, classes, random_weights(rng, n_rows)


def random_labels(rng, classes):
    return pick(rng, None, rng.permutation(classes)[: rng.integers(1, len(classes) + 1)])


def assert_agrees(name, *args, **options):
    ours, theirs = (getattr(module, name)(*args, **options) for module in (metrics, oracle))
    pairs = zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]
    for actual, expected in pairs:
        if expected is None:
            assert actual is None
        else:
            assert np.shape(actual) == np.shape(expected)
            assert_allclose(actual, expected, rtol=1e-10, atol=1e-12)
    return ours, theirs


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if hasattr(oracle, name)])
def test_signatures(name):
    def describe(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        # scikit-learn is retiring log_loss's y_pred, and until then y_proba has a default.
        return [
            (each.name, each.kind, each.empty if each.name == "y_proba" else each.default)
            for each in parameters
            if each.default != "deprecated"
        ]

    # "warn" marks a default that it is about to change. rfcore keeps the one that it released.
    theirs = [
        (*each[:2], None) if each[::2] == ("average", "warn") else each for each in describe(oracle)
    ]
    assert describe(metrics) == theirs


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@quick
@given(generators)
def test_precision_recall_and_f(kind, rng):
    true, predicted, classes, weights = random_problem(rng, kind)
    special = {"binary": "binary", "multiclass": None, "multilabel": "samples"}[kind]
    options = {
        "average": pick(rng, special, special, None, "micro", "macro", "weighted"),
        "labels": random_labels(rng, classes),
        "pos_label": rng.choice(classes).item(),
        "sample_weight": weights,
        "zero_division": pick(rng, "warn", 0, 1, np.nan),
    }
    beta = pick(rng, 0, 0.5, 1, 2, np.inf)
    assert_agrees("precision_recall_fscore_support", true, predicted, beta=beta, **options)
    assert_agrees("fbeta_score", true, predicted, beta=beta, **options)
    name = pick(rng, "precision_score", "recall_score", "f1_score")
    assert_agrees(name, true, predicted, **options)
    normalize = pick(rng, True, False)
    assert_agrees("accuracy_score", true, predicted, sample_weight=weights, normalize=normalize)


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
@quick
@given(generators)
def test_specificity_is_the_recall_of_the_complement(kind, rng):
    true, predicted, classes, weights = random_problem(rng, kind)
    if kind == "multiclass":
        complements = true[:, None] != classes, predicted[:, None] != classes
    else:
        complements = 1 - true, 1 - predicted
    average = pick(rng, None, "micro", "macro", "samples" if kind == "multilabel" else None)
    options = {"average": average, "sample_weight": weights, "zero_division": pick(rng, 0, 1)}
    assert_allclose(
        metrics.specificity_score(true, predicted, labels=classes, **options),
        oracle.recall_score(*complements, **options),
        atol=1e-12,
    )


@quick
@given(generators)
def test_confusion_matrix_and_balanced_accuracy(rng):
    true, predicted, classes, weights = random_problem(rng, "multiclass")
    labels = random_labels(rng, classes)
    assume(labels is None or np.isin(labels, true).any())
    options = {"labels": labels, "normalize": pick(rng, None, None, "true", "pred", "all")}
    ours, theirs = assert_agrees(
        "confusion_matrix", true, predicted, sample_weight=weights, **options
    )
    assert ours.dtype == theirs.dtype
    counted = true if weights is None else true[weights > 0]
    adjusted = pick(rng, False, len(set(counted)) > 1)
    assert_agrees(
        "balanced_accuracy_score", true, predicted, sample_weight=weights, adjusted=adjusted
    )


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
@settings(quick, max_examples=25)
@given(generators)
def test_report(kind, rng):
    true, predicted, classes, weights = random_problem(rng, kind)
    # With no correct row, scikit-learn prints whole supports as floats.
    predicted[0] = true[0]
    options = {"labels": random_labels(rng, classes), "zero_division": pick(rng, 0, 1, np.nan)}
    digits = pick(rng, 2, 4)
    ours, theirs = (
        module.classification_report(true, predicted, digits=digits, **options)
        for module in (metrics, oracle)
    )
    assert ours == theirs
    options |= {"sample_weight": weights, "output_dict": True}
    ours, theirs = (
        module.classification_report(true, predicted, **options) for module in (metrics, oracle)
    )
    assert list(ours) == list(theirs)
    for name, figures in theirs.items():
        assert ours[name] == pytest.approx(figures, nan_ok=True)


@quick
@given(generators)
def test_two_class_curves_and_areas(rng):
    true, _, classes, weights = random_problem(rng, "binary")
    scores = pick(rng, rng.integers(0, 6, len(true)) / 5, rng.normal(size=len(true)))
    options = {"pos_label": rng.choice(classes).item(), "sample_weight": weights}
    for drop in (False, True):
        assert_agrees("precision_recall_curve", true, scores, drop_intermediate=drop, **options)
        assert_agrees("roc_curve", true, scores, drop_intermediate=drop, **options)
    assert_agrees("average_precision_score", true, scores, **options)
    counted = true if weights is None else true[weights > 0]
    max_fpr = pick(rng, None, 0.1, 0.5, 1) if len(set(counted)) == 2 else None
    assert_agrees("roc_auc_score", true, scores, sample_weight=weights, max_fpr=max_fpr)


@settings(quick, max_examples=30)
@given(generators)
def test_multilabel_areas(rng):
    true, _, _, weights = random_problem(rng, "multilabel")
    scores = rng.integers(0, 6, true.shape) / 5
    average = pick(rng, None, "micro", "macro", "weighted", "samples")
    options = {"average": average, "sample_weight": weights}
    assert_agrees("average_precision_score", true, scores, **options)
    max_fpr = pick(rng, None, 0.4) if weights is None else None
    assert_agrees("roc_auc_score", true, scores, max_fpr=max_fpr, **options)


@settings(quick, max_examples=30)
@given(generators)
def test_multiclass_areas(rng):
    true, _, classes, weights = random_problem(rng, "multiclass")
    present = len(set(true))
    assume(present > 2)
    votes = rng.integers(1, 4, (len(true), len(classes)))
    scores = votes / votes.sum(axis=1, keepdims=True)
    options = {"average": pick(rng, None, "micro", "macro", "weighted"), "sample_weight": weights}
    assert_agrees("average_precision_score", true, scores[:, :present], **options)
    labels = None if present == len(classes) else np.sort(classes)
    assert_agrees("roc_auc_score", true, scores, multi_class="ovr", labels=labels, **options)
    average = pick(rng, "macro", "weighted")
    assert_agrees("roc_auc_score", true, scores, multi_class="ovo", labels=labels, average=average)


@quick
@given(generators)
def test_regression(rng):
    n_rows, n_outputs = rng.integers(2, 12), pick(rng, 1, 3)
    true, predicted = rng.normal(size=(2, n_rows, n_outputs))
    true[:, 0] *= pick(rng, 1, 1, 0)
    weights = pick(rng, None, rng.uniform(0.1, 2, n_rows))
    custom = rng.uniform(size=3) if n_outputs == 3 else "uniform_average"
    multioutput = pick(rng, "raw_values", "uniform_average", custom)
    for name in ("mean_squared_error", "root_mean_squared_error", "mean_absolute_error"):
        assert_agrees(name, true, predicted, sample_weight=weights, multioutput=multioutput)
    options = {
        "multioutput": pick(rng, multioutput, "variance_weighted", None),
        "force_finite": pick(rng, True, False),
    }
    assert_agrees("r2_score", true, predicted, sample_weight=weights, **options)


def test_filters_on_scikit_learns_warning_catch_ours():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UndefinedMetricWarning)
        with pytest.raises(UndefinedMetricWarning):
            metrics.precision_score([0, 1], [0, 0])


def test_a_bad_parameter_raises_scikit_learns_error():
    with pytest.raises(InvalidParameterError):
        metrics.f1_score([0, 1], [0, 1], average="mean")
