import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import RandomForestClassifier, RandomForestRegressor, plot
from rfcore.importance import ShapleyValues, partial_dependence, shap_values

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NOT_MATH = r"_$\nope{ $"
STEPS = np.arange(160)
X = pd.DataFrame(
    {
        NOT_MATH: np.array([NOT_MATH, "b\x00c"], object)[STEPS % 2],
        "age": STEPS % 40,
        "day": np.datetime64("2024-01-01", "us") + (STEPS % 7).astype("m8[D]"),
        "wait": (STEPS % 9).astype("m8[h]").astype("m8[us]"),
    }
)
TWO = RandomForestClassifier(3, pos_label=NOT_MATH, random_state=0)
TWO.fit(X, np.where(STEPS % 2 + X.age / 30 > 1, NOT_MATH, "b"))
MANY = RandomForestClassifier(3, random_state=0).fit(X, [f"{NOT_MATH}{age // 5}" for age in X.age])
REAL = RandomForestRegressor(3, random_state=0).fit(X, X.age + 20 * (STEPS % 2))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_levels_are_dots_for_the_positive_class_the_highest_first():
    result = partial_dependence(TWO, X, NOT_MATH)
    ax = drawn(plot.partial_dependence(result))
    assert texts(ax.get_yticklabels()) == [r"b\x00c", NOT_MATH]
    assert ax.get_xlabel() == f"Mean probability of {NOT_MATH}"
    assert_array_equal(ax.lines[0].get_xdata(), result.average[::-1, 0])
    other = plot.partial_dependence(result, output="b")
    assert_array_equal(other.lines[0].get_xdata(), result.average[:, 1])


@pytest.mark.parametrize(("column", "label"), [(1, "age"), (2, "day"), (3, "wait (hours)")])
def test_numbers_and_times_are_a_line(column, label):
    result = partial_dependence(REAL, X, column)
    ax = drawn(plot.partial_dependence(result))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (label, "Mean prediction")
    assert_array_equal(ax.lines[0].get_ydata(), result.average)


def test_of_many_classes_those_that_vary_most_are_named():
    result = partial_dependence(MANY, X, "age")
    ax = drawn(plot.partial_dependence(result))
    assert ax.get_legend().get_title().get_text() == "5 of 8"
    for line, name in zip(ax.lines, texts(ax.get_legend().texts), strict=True):
        assert_array_equal(line.get_ydata(), result.average[:, result.output_names.index(name)])
    least = min(np.ptp(line.get_ydata()) for line in ax.lines)
    assert least == np.sort(np.ptp(result.average, axis=0))[-5]


def test_two_columns_are_a_map_with_the_first_across():
    result = partial_dependence(TWO, X, ["day", NOT_MATH])
    ax = drawn(plot.partial_dependence(result))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("day", NOT_MATH)
    assert texts(ax.get_xticklabels())[1] == "2024-01-02"
    assert_array_equal(ax.images[0].get_array(), result.average[:, :, 0].T)


@pytest.mark.parametrize("top", [1, None])
@pytest.mark.parametrize("forest", [TWO, MANY, REAL])
def test_a_waterfall_runs_from_the_base_value_to_the_prediction(forest, top):
    result = shap_values(forest, X[:3])
    ax = drawn(plot.waterfall(result, 2, top=top))
    if forest is REAL:
        base, end = result.base_values[2], forest.predict(X)[2]
    else:
        k = 0 if forest is TWO else forest.predict_proba(X)[2].argmax()
        base, end = result.base_values[2, k], forest.predict_proba(X)[2, k]
        assert ax.get_xlabel() == f"Probability of {forest.classes_[k]}"
    starts, steps = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    assert_allclose([end, *starts], [*(starts + steps), base], atol=1e-12)
    labels = texts(ax.get_yticklabels())
    if top:
        assert labels[1:] == ["3 other columns"]
    else:
        assert {f"{NOT_MATH} = {NOT_MATH}", "age = 2", "day = 2024-01-03", "wait = 2:00:00"} == {
            *labels
        }


def test_a_waterfall_of_values_pickled_without_their_rows():
    old = ShapleyValues(values=np.ones((1, 1, 2)), base_values=np.eye(1, 2), feature_names=["a"])
    assert texts(plot.waterfall(old, output=1).get_yticklabels()) == ["a"]


def test_given_axes_are_used():
    left, right = Figure().subplots(1, 2)
    assert plot.waterfall(shap_values(REAL, X[:1]), ax=left) is left
    assert plot.partial_dependence(partial_dependence(REAL, X, 0), right) is right
    assert not pyplot.get_fignums()


def test_bad_arguments_leave_no_figure():
    values, dependence = shap_values(TWO, X[:2]), partial_dependence(REAL, X, 0)
    with pytest.raises(ValueError, match="row must be a position from 0 to 1"):
        plot.waterfall(values, 2)
    with pytest.raises(ValueError, match=r"output='c' is not a class.*'b'"):
        plot.waterfall(values, output="c")
    with pytest.raises(ValueError, match="has only one"):
        plot.partial_dependence(dependence, output=0)
    with pytest.raises(TypeError, match="shap_values"):
        plot.waterfall(dependence)
    with pytest.raises(TypeError, match="partial_dependence"):
        plot.partial_dependence(values)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("values", "last"),
    [(np.array(["2024-01-01", "9999-12-31"], "M8[us]"), "9999-12-31"), ([-1e308, 1e308], "1e+308")],
)
def test_values_beyond_matplotlibs_axes_are_spaced_evenly(values, last):
    rows = pd.DataFrame({"end": np.tile(values, 5)})
    result = partial_dependence(RandomForestRegressor(2).fit(rows, [0, 1] * 5), rows, "end")
    assert texts(drawn(plot.partial_dependence(result)).get_xticklabels())[-1] == last


@pytest.mark.parametrize(("centre", "spread"), [(1e3, 0.01), (2e9, 1.0), (1.0, 1e-6)])
def test_close_numbers_are_told_apart(centre, spread):
    rows = centre + spread * np.random.default_rng(0).random((200, 2))
    forest = RandomForestRegressor(5, random_state=0).fit(rows, rows.mean(axis=1))
    axes = [
        plot.partial_dependence(partial_dependence(forest, rows, columns))
        for columns in (0, [0, 1])
    ]
    for ax in axes:
        ax.figure.canvas.draw()
        for axis in (ax.xaxis, ax.yaxis):
            labels = [each.get_text() for each in axis.get_ticklabels()]
            assert len(set(labels)) == len(labels)
            assert "+" not in axis.get_offset_text().get_text()
    row = int(rows.sum(axis=1).argmax())
    ax = plot.waterfall(shap_values(forest, rows), row)
    start, end = (float(each.replace(",", "")) for each in ax.get_title().split()[3::2])
    assert end - start == pytest.approx(forest.predict(rows)[row] - rows.mean(), rel=0.2)
    cell = ax.get_yticklabels()[0].get_text().split(" = ")[1]
    assert np.abs(float(cell.replace(",", "")) - rows[row]).min() < spread / 100


def test_without_a_named_positive_class_the_rare_one_is_drawn():
    rows = np.random.default_rng(0).random((200, 2))
    forest = RandomForestClassifier(3).fit(rows, np.where(rows[:, 0] > 0.9, "bad", "good"))
    assert plot.waterfall(shap_values(forest, rows[:1])).get_xlabel().endswith("of bad")
    drawn = plot.partial_dependence(partial_dependence(forest, rows, 0))
    assert drawn.get_ylabel().endswith("of bad")
