"""Out-of-bag figures, against a tree-by-tree computation from the public attributes."""

import numpy as np
import pytest
from problems import column, forest_for, make_problem
from scipy import sparse
from sklearn import metrics as reference

from rfcore import RandomForestClassifier, RandomForestRegressor


def running_means(forest, X):
    """Yield each row's OOB mean after 1, 2, ... trees."""
    sums, counts = 0, np.zeros((len(X), 1))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        values = tree.tree_.value[tree.apply(X), 0]
        if getattr(forest, "voting", None) == "hard":
            values = np.eye(values.shape[1])[values.argmax(axis=1)]
        unseen = ~np.isin(np.arange(len(X)), drawn)[:, None]
        sums, counts = sums + values * unseen, counts + unseen
        yield sums / np.where(counts, counts, np.nan)


@pytest.mark.parametrize(
    "options",
    [{}, {"voting": "hard"}, {"categorical_features": [2]}, {"max_samples": 0.3, "n_jobs": 2}],
)
@pytest.mark.parametrize("task", ["two classes", "seven classes"])
def test_classifier_figures(task, options):
    X, y = make_problem(task, 900, gaps=0.1)
    forest = forest_for(task, n_estimators=140, oob_score=True, max_depth=5, **options).fit(X, y)
    curve = []
    for means in running_means(forest, X):
        scored = ~np.isnan(means[:, 0])
        curve.append((means[scored].argmax(axis=1) != y[scored]).mean())
    np.testing.assert_allclose(forest.oob_decision_function_, means, atol=1e-12)
    np.testing.assert_allclose(forest.oob_error_curve_, curve, atol=0.003)  # rounding splits ties
    assert forest.oob_error_ == pytest.approx(curve[-1])
    assert forest.oob_score_ == pytest.approx(1 - curve[-1])
    report, predicted = forest.oob_report_.as_dict(), means.argmax(axis=1)
    assert report["confusion_matrix"] == reference.confusion_matrix(y, predicted).tolist()
    expected = np.transpose(reference.precision_recall_fscore_support(y, predicted, average=None))
    np.testing.assert_allclose([list(c.values()) for c in report["classes"].values()], expected)
    assert f"accuracy  {forest.oob_score_:.4f}" in str(forest.oob_report_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_regressor_figures(layout):
    X, y = make_problem("regression", 600, gaps=0.1)
    forest = forest_for("regression", n_estimators=30, oob_score=True).fit(layout(X), y)
    all_means = [means[:, 0] for means in running_means(forest, X)]
    np.testing.assert_allclose(forest.oob_prediction_, all_means[-1])
    np.testing.assert_allclose(
        forest.oob_error_curve_, [np.nanmean((m - y) ** 2) for m in all_means]
    )
    assert forest.oob_report_.as_dict() == pytest.approx(
        {
            "n_rows": 600,
            "n_scored": 600,
            "r2": reference.r2_score(y, all_means[-1]),
            "rmse": reference.root_mean_squared_error(y, all_means[-1]),
            "mae": reference.mean_absolute_error(y, all_means[-1]),
        }
    )
    assert f"{forest.oob_score_:.4g}" in str(forest.oob_report_)


def test_several_outputs():
    X, y = make_problem("two classes", 200)
    Y = np.c_[y, X[:, 1] > 2]
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, Y)
    assert forest.oob_decision_function_.shape == (200, 2, 2)
    predicted = forest.oob_decision_function_.argmax(axis=1)
    assert forest.oob_score_ == reference.accuracy_score(Y, predicted)
    assert len(forest.oob_report_.as_dict()["outputs"]) == 2
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, Y)
    assert forest.oob_score_ == pytest.approx(reference.r2_score(Y, forest.oob_prediction_))


@pytest.mark.parametrize(
    ("name", "scorer"),
    [
        ("balanced_accuracy", lambda y, p: reference.balanced_accuracy_score(y, p >= 0.5)),
        ("precision", lambda y, p: reference.precision_score(y, p >= 0.5)),
        ("recall_macro", lambda y, p: reference.recall_score(y, p >= 0.5, average="macro")),
        ("f1", lambda y, p: reference.f1_score(y, p >= 0.5)),
        ("f1_weighted", lambda y, p: reference.f1_score(y, p >= 0.5, average="weighted")),
        ("roc_auc", reference.roc_auc_score),
        ("average_precision", reference.average_precision_score),
    ],
)
def test_named_metrics_follow_pos_label(name, scorer):
    X, y = make_problem("seven classes", 300)
    forest = RandomForestClassifier(40, oob_score=name, pos_label="a", random_state=0)
    forest.fit(X, np.where(y < 2, "a", "b"))
    assert forest.oob_score_ == pytest.approx(scorer(y < 2, forest.oob_decision_function_[:, 0]))


def test_a_callable_gets_the_users_labels():
    seen = []
    X, y = make_problem("two classes", 100)
    labels = np.array(["no", "yes"])[y]
    forest = RandomForestClassifier(40, oob_score=lambda *a: seen.extend(a) or 7, random_state=0)
    assert forest.fit(X, labels).oob_score_ == 7
    np.testing.assert_array_equal(seen[0], labels)
    np.testing.assert_array_equal(seen[1], forest.classes_[forest.oob_decision_function_.argmax(1)])


def test_rows_of_weight_zero_are_not_scored():
    y, weights = np.r_[np.zeros(20), np.arange(20) % 2], np.repeat([1, 0], 20)
    forest = RandomForestClassifier(oob_score=True, random_state=0)
    assert forest.fit(column(range(40)), y, weights).oob_score_ == 1
    assert forest.oob_report_.as_dict()["n_scored"] == 20


def test_in_bag_rows_are_nan_and_not_scored():
    X, y = column(range(30)), 100.0 + np.arange(30)
    with pytest.warns(UserWarning, match="too few trees") as caught:
        forest = RandomForestRegressor(1, oob_score=True, random_state=0).fit(X, y)
    assert caught[0].filename == __file__
    drawn = np.isin(np.arange(30), forest.estimators_samples_[0])
    np.testing.assert_array_equal(np.isnan(forest.oob_prediction_), drawn)
    assert forest.oob_score_ == pytest.approx(
        reference.r2_score(y[~drawn], forest.predict(X)[~drawn])
    )


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_no_row_out_of_bag(kind):
    with pytest.warns(UserWarning, match="never out of bag"):
        forest = kind(3, oob_score=True).fit([[1]], [1])
    assert np.isnan(forest.oob_score_)
    assert "0 of 1 rows" in str(forest.oob_report_)


@pytest.mark.parametrize(
    "tuned", [{"max_features": "oob"}, {"n_estimators": "auto"}, {"decision_threshold": "oob"}]
)
def test_a_class_that_is_never_out_of_bag(tuned):
    X, y = column(range(200)), np.array(["common"] * 199 + ["rare"])
    with pytest.raises(ValueError, match=r"class 'rare'.*add rows"):
        RandomForestClassifier(class_sampling="balanced", random_state=0, **tuned).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_samples": 0.3},
        {"max_samples": 1200},
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": {0: 1, 1: 2}},
        {"categorical_features": [0]},
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_random_labels_score_a_half(options, weighted):
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.integers(200, size=800), rng.random(800)], rng.integers(2, size=800)
    forest = RandomForestClassifier(150, oob_score=True, random_state=0, **options)
    forest.fit(X, y, rng.uniform(0.6, 1, 800) if weighted else None)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.06)


def test_a_refit_without_oob_leaves_no_stale_figure():
    X, y = make_problem("two classes", 60)
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    forest.set_params(oob_score=False).fit(X, y)
    for name in ("oob_score_", "oob_error_", "oob_report_", "oob_decision_function_"):
        with pytest.raises(AttributeError, match="oob_score=True"):
            getattr(forest, name)


def test_a_warm_start_equals_one_fit():
    X, y = make_problem("seven classes", 200)
    warm = forest_for("seven classes", n_estimators=30, oob_score=True, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=50).fit(X, y)
    whole = forest_for("seven classes", n_estimators=50, oob_score=True).fit(X, y)
    np.testing.assert_array_equal(warm.oob_decision_function_, whole.oob_decision_function_)
    np.testing.assert_array_equal(warm.oob_error_curve_, whole.oob_error_curve_)
    with pytest.raises(ValueError, match="same order"):
        warm.set_params(n_estimators=60).fit(X[::-1], y[::-1])
    assert warm.n_estimators_ == 50


def test_a_warm_start_refuses_other_classes():
    forest = RandomForestClassifier(2, warm_start=True).fit([[0], [1]], ["a", "b"])
    with pytest.raises(ValueError, match="classes of the earlier fit"):
        forest.set_params(n_estimators=4).fit([[0], [1]], ["b", "c"])
