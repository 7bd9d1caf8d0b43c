import sys
from dataclasses import replace
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import RandomForestClassifier, RandomForestRegressor, importance, plot

matplotlib.use("Agg")
# Matplotlib warns when names leave no room for the axes.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NOT_MATH = r"$\nope{ and $"
FOREST = SimpleNamespace(
    feature_importances_=np.array([0.2, 0.5, 0.3]),
    oob_error_curve_=np.array([np.nan, 0.4, 0.3]),
    max_features_search_={4: 0.8, 8: 0.9, 2: 0.7},
    max_features_=8,
)
CALLS = {
    plot.importances: [FOREST],
    plot.oob_curve: [FOREST],
    plot.max_features_search: [FOREST],
    plot.confusion_matrix: [[0, 1], [1, 1]],
    plot.precision_recall: [[0, 1], [0.2, 0.8]],
    plot.roc: [[0, 1], [0.2, 0.8]],
    plot.calibration: [[0, 1], [0.2, 0.8]],
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def bars(ax):
    widths = [bar.get_width() for bar in ax.patches]
    return list(zip(texts(ax.get_yticklabels()), widths, strict=True))


@pytest.mark.parametrize("draw", CALLS)
def test_draws_on_the_given_axes(draw):
    ax = Figure().subplots()
    assert draw(*CALLS[draw], ax=ax) is ax
    assert ax.has_data()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("draw", CALLS)
def test_a_missing_extra_names_the_remedy(draw, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r'pip install "rfcore\[plot\]"'):
        draw(*CALLS[draw])


@pytest.mark.parametrize("draw", [plot.importances, plot.oob_curve, plot.max_features_search])
def test_the_forests_reason_reaches_the_user(draw):
    class Stale:
        def fit(self): ...

        def __getattr__(self, name):
            raise AttributeError(f"{name} is gone since the merge")

    with pytest.raises(AttributeError, match="gone since the merge"):
        draw(Stale())
    assert not pyplot.get_fignums()


def test_impurity_importances_are_sorted_from_the_top():
    ax = plot.importances(FOREST)
    assert bars(ax) == [("x1", 0.5), ("x2", 0.3), ("x0", 0.2)]
    assert ax.yaxis_inverted()


def test_a_summary_without_the_trees_shows_its_standard_deviations():
    summary = SimpleNamespace(feature_names=["a"], importances_mean=[4], importances_std=[2])
    ax = plot.importances(summary)
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], [2, 6])
    assert ax.get_xlabel() == "OOB importance (± standard deviation)"


def test_oob_importances_keep_their_sign_and_spread():
    by_tree = [[-1.5, np.nan, -0.5], [2, np.nan, 6]]  # standard errors of 0.5 and 2
    result = SimpleNamespace(
        feature_names=["noise", "signal"], importances_mean=[-1, 4], importances=by_tree
    )
    ax = plot.importances(result)
    assert bars(ax) == [("signal", 4), ("noise", -1)]
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], [[2, 6], [-1.5, -0.5]])


@pytest.mark.parametrize("classes", [False, True])
def test_shapley_values_are_drawn_as_mean_sizes(classes):
    values = np.array([[1.0, -4.0], [-3.0, 2.0]])
    values = np.stack([values, -values], axis=2) if classes else values
    result = SimpleNamespace(values=values, base_values=0, feature_names=["a", "b"])
    assert bars(plot.importances(result)) == [("b", 3), ("a", 2)]


def test_many_long_names_stay_apart_and_inside_the_figure():
    names = [f"{NOT_MATH} {'long ' * 40}{index}" for index in range(200)]
    forest = SimpleNamespace(feature_importances_=np.arange(200), feature_names_in_=names)
    ax = plot.importances(forest)
    ax.figure.canvas.draw()
    assert ax.get_title() == "Top 20 of 200 features"
    first, second, *_ = ax.get_yticklabels()
    assert first.get_text().startswith(NOT_MATH)
    assert first.get_text().endswith("199")
    assert first.get_window_extent().x0 >= 0
    assert not first.get_window_extent().overlaps(second.get_window_extent())
    assert len(plot.importances(forest, top=None).patches) == 200


def test_bad_importance_arguments():
    with pytest.raises(TypeError, match=r"fitted forest.*list"):
        plot.importances([0.5, 0.5])
    with pytest.raises(ValueError, match="top"):
        plot.importances(FOREST, top=0)


def test_oob_curve_counts_trees_from_one():
    ax = plot.oob_curve(FOREST)
    assert_array_equal(ax.lines[0].get_xydata(), [[1, np.nan], [2, 0.4], [3, 0.3]])
    assert "squared" in ax.get_ylabel()
    classifier = SimpleNamespace(**vars(FOREST), classes_=[0, 1])
    assert "misclassified" in plot.oob_curve(classifier).get_ylabel()


def test_search_is_sorted_and_marks_the_choice():
    scores, chosen = plot.max_features_search(FOREST).lines
    assert scores.get_xydata().tolist() == [[2, 0.7], [4, 0.8], [8, 0.9]]
    assert chosen.get_xdata() == [8, 8]


def test_close_counts_share_one_tick():
    forest = SimpleNamespace(max_features_search_={11: 0, 44: 1, 88: 2, 90: 3}, max_features_=90)
    assert texts(plot.max_features_search(forest).get_xticklabels()) == ["11", "44", "88"]


def test_confusion_matrix_has_true_classes_as_rows():
    ax = plot.confusion_matrix([NOT_MATH, NOT_MATH, "b"], [NOT_MATH, "c", "c"])
    ax.figure.canvas.draw()
    assert texts(ax.get_xticklabels()) == texts(ax.get_yticklabels()) == [NOT_MATH, "b", "c"]
    assert texts(ax.texts) == list("101001000")
    assert ax.images[0].get_array().tolist() == [[0.5, 0, 0.5], [0, 0, 1], [0, 0, 0]]


def test_many_classes_get_fewer_ticks_and_no_counts():
    labels = np.arange(300) + 1000
    ax = plot.confusion_matrix(labels, labels)
    assert not ax.texts
    assert len(ax.get_yticks()) <= 25
    assert texts(ax.get_yticklabels()) == [str(labels[tick]) for tick in ax.get_yticks()]


def test_precision_recall_leaves_out_rows_without_a_score():
    true = [NOT_MATH, "b", NOT_MATH, NOT_MATH]
    ax = plot.precision_recall(true, [0.1, 0.5, 0.9, np.nan], pos_label=NOT_MATH)
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_xydata(), [[1, 2 / 3], [0.5, 0.5], [0.5, 1], [0, 1]])
    assert texts(ax.get_legend().texts) == ["Average precision 0.833", "Guessing 0.667"]


def test_precision_recall_needs_a_scored_positive():
    with pytest.raises(ValueError, match="pos_label=1"):
        plot.precision_recall(["no", "yes"], [0.2, 0.8])
    with pytest.raises(ValueError, match="more trees"):
        plot.precision_recall([0, 1], [0.2, np.nan])


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_real_forests_and_results(kind):
    X = [{"noise": k % 7, NOT_MATH: "ab"[k % 2]} for k in range(60)]
    y = np.arange(60) % 2
    forest = kind(30, max_features="oob", random_state=0).fit(X, y)
    for source in (
        forest,
        importance.oob_impurity_importance(forest, X, y),
        importance.oob_permutation_importance(forest, X, y, random_state=0),
        importance.shap_values(forest, X),
    ):
        assert [name for name, _ in bars(plot.importances(source))] == [NOT_MATH, "noise"]
    curve = plot.oob_curve(forest)
    assert len(curve.lines[0].get_ydata()) == 30
    assert ("squared" in curve.get_ylabel()) == (kind is RandomForestRegressor)
    searched = plot.max_features_search(forest).lines[0].get_xydata()
    assert dict(searched.tolist()) == forest.max_features_search_


def test_a_forest_without_the_figures_names_the_remedy():
    with pytest.raises(ValueError, match="Call fit first"):
        plot.importances(RandomForestRegressor())
    forest = RandomForestRegressor(2).fit([[0], [1]], [0, 1])
    with pytest.raises(AttributeError, match="oob_score=True"):
        plot.oob_curve(forest)
    with pytest.raises(AttributeError, match='max_features="oob"'):
        plot.max_features_search(forest)


def test_trees_lower_the_curve_and_whiskers_leave_zero_for_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    y = X[:, 0] + rng.normal(size=1500) > 2.4
    forest = RandomForestClassifier(60, oob_score="average_precision", random_state=0).fit(X, y)
    ax = plot.oob_curve(forest)
    losses = ax.lines[0].get_ydata()
    assert ax.get_ylabel() == "OOB Brier score"
    assert losses[-1] == pytest.approx(np.mean((forest.oob_decision_function_[:, 1] - y) ** 2))
    assert losses[-1] < 0.8 * losses[0]
    ax = plot.importances(importance.oob_permutation_importance(forest, X, y, random_state=0))
    (low, _), (high, _) = ax.collections[0].get_segments()[0]
    assert 0.7 * high < low


def test_a_forest_without_a_loss_curve_shows_its_error_curve():
    forest = RandomForestClassifier(30, oob_score=True).fit(np.eye(10), np.arange(10) % 2)
    forest._model = replace(forest._model, oob=replace(forest._model.oob, loss_curve=None))
    ax = plot.oob_curve(forest)
    assert_array_equal(ax.lines[0].get_ydata(), forest.oob_error_curve_)
    assert "misclassified" in ax.get_ylabel()


def test_roc_leaves_out_rows_without_a_score():
    ax = plot.roc([NOT_MATH, "b", NOT_MATH, "b"], [0.1, 0.5, 0.9, np.nan], pos_label=NOT_MATH)
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_xydata(), [[0, 0], [0, 0.5], [1, 0.5], [1, 1]])
    assert texts(ax.get_legend().texts)[0] == "ROC AUC 0.500"
    with pytest.raises(ValueError, match="another class"):
        plot.roc([0, 1], [np.nan, 0.5])


def test_calibration_shows_observed_shares_with_wilson_intervals():
    ax = plot.calibration([1] + [0] * 9 + [1] * 10 + [0], [0.2] * 10 + [0.9] * 10 + [np.nan])
    assert_allclose(ax.lines[0].get_xydata(), [[0.2, 0.1], [0.9, 1]])
    intervals = np.array(ax.collections[0].get_segments())[..., 1]
    assert_allclose(intervals, [[0.0179, 0.4042], [0.7225, 1]], atol=1e-4)
    with pytest.raises(ValueError, match="y_score must hold probabilities"):
        plot.calibration([0, 1], [0, 2])


def test_names_that_differ_only_in_the_middle_stay_apart():
    names = [f"{'a' * 40} {word} {'z' * 40}" for word in ("north", "south")]
    forest = SimpleNamespace(feature_importances_=np.array([2, 1]), feature_names_in_=names)
    first, second = texts(plot.importances(forest).get_yticklabels())
    assert "north" in first
    assert "south" in second
