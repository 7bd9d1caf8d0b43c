"""`to_text`: worked by hand, and read back as rules that must lead where `apply` does."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import STEP, column, one_tree

from rfcore import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor


def rules(values, y=STEP):
    """The two rules of a stump on one column."""
    text = one_tree(max_depth=1).fit(pd.DataFrame({"c": values}), y)[0].to_text()
    return [line.removeprefix("|   ").rpartition(": ")[0] for line in text.splitlines()[1:]]


def test_a_worked_tree():
    X = column([np.nan, 1, 2, 8, 9, 20])
    tree = one_tree(RandomForestRegressor).fit(X, [3, 3, 3, 17, 17, 20])[0]
    assert tree.to_text().splitlines() == [
        "all rows: 10.5 (6 rows)",
        "|   x0 <= 5 or missing: 3 (3 rows)",
        "|   x0 > 5: 18 (3 rows)",
        "|   |   x0 <= 14.5: 17 (2 rows)",
        "|   |   x0 > 14.5: 20 (1 row)",
    ]
    assert tree.to_text(1).splitlines()[-1] == "|   x0 > 5: 18 (3 rows) ..."
    assert tree.to_text(0) == "all rows: 10.5 (6 rows) ..."


def test_classes_of_several_outputs_and_names_stay_on_one_line():
    y = [["a\nb", "x"], ["a\nb", "y"], ["c", "y"], ["a\nb", "y"]]
    tree = one_tree().fit(pd.DataFrame({"two\nlines": range(4)}), y)[0]
    assert tree.to_text(0) == "all rows: 'a\\nb' 75%, y 75% (4 rows) ..."
    assert tree.to_text(1).splitlines()[1].startswith("|   'two\\nlines' <= ")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.date_range("2024-01-01", periods=8, freq="2D"), "c <= 2024-01-08"),
        (pd.date_range("2024-01-01", periods=8, freq="h"), "c <= 2024-01-01T03:30"),
        (pd.to_timedelta(np.arange(-8, 0), "min"), "c <= -0:04:30"),
        (pd.Categorical(list("SSMMLLXX"), list("SMLX"), ordered=True), "c <= 'M' or unseen"),
        (1_700_000_000 + np.arange(8), "c <= 1700000003.5"),
        (np.float32(np.arange(8) / 10), "c <= 0.35"),
        ([-np.inf] * 4 + [0] * 4, "c <= -inf"),
        ([5] * 4 + [np.nan] * 4, "c is present"),
    ],
)
def test_thresholds_are_in_the_columns_own_terms(values, expected):
    assert rules(values)[0].removesuffix(" or missing") == expected


def test_close_thresholds_get_the_digits_that_part_them():
    tree = one_tree().fit(column(1 + 1e-9 * np.arange(3)), [0, 1, 0])[0]
    assert set(re.findall(r"<= ([\d.]+)", tree.to_text())) == {"1.0000000005", "1.0000000015"}


def test_long_lists_of_levels_are_cut():
    codes = np.arange(4000) % 20
    found = rules(pd.Categorical(codes), codes < 9)
    assert any(rule.startswith("c in {0, 1, 2, 3, 4, 5 and 3 more}") for rule in found)


def holds(rule, row):
    name, test = rule.split(" ", 1)
    value = row[name]
    if pd.isna(value):
        return "missing" in test
    if test.startswith("is "):
        return test == "is present"
    if test.startswith("in "):
        return "unseen" in test if value == "new" else repr(value) in test
    sign, threshold = test.split()[:2]
    return (value <= float(threshold)) == (sign == "<=")


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.sampled_from([RandomForestRegressor, ExtraTreesRegressor]))
def test_the_rules_lead_each_row_to_its_prediction(seed, kind):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"n": rng.integers(9, size=90) / 2, "c": rng.choice(list("abcdef"), 90)})
    X = X.mask(rng.random(X.shape) < 0.15)
    tree = kind(1, random_state=seed).fit(X, rng.random(90))[0]
    X.loc[::9, "c"] = "new"
    lines = [re.match(r"([| ]*)(.*): (\S+) \(", line) for line in tree.to_text(None).splitlines()]
    for row, expected in zip(X.to_dict("records"), tree.predict(X), strict=True):
        depth, value = 1, None
        for line in lines[1:]:
            if len(line[1]) < 4 * depth and value is not None:
                break
            if len(line[1]) == 4 * depth and holds(line[2], row):
                depth, value = depth + 1, float(line[3])
        assert value == pytest.approx(expected, rel=1e-5)


def test_a_tree_deeper_than_python_recurses():
    tree = one_tree().fit(column(range(1100)), np.arange(1100) % 2)[0]
    assert len(tree.to_text(None).splitlines()) == tree.tree_.node_count


@pytest.mark.parametrize("max_depth", [-1, 1.5, "all"])
def test_a_bad_depth_is_refused(max_depth):
    with pytest.raises(ValueError, match="max_depth must be an int from 0 up"):
        RandomForestClassifier(1).fit(column(STEP), STEP)[0].to_text(max_depth)
