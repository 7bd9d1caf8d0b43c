"""Raw tables through the real forests."""

import datetime as dt
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from problems import STEP, one_tree

from rfcore import RandomForestClassifier, RandomForestRegressor

DOCS = Path(__file__).parents[2] / "docs"


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def objects(columns):
    return np.array(list(zip(*columns.values(), strict=True)), object)


NAMED = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table, "dicts": records}
HOLDERS = NAMED | {"objects": objects}
every_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def small(kind=RandomForestClassifier, **options):
    return kind(**{"n_estimators": 10, "random_state": 0, "n_jobs": 1} | options)


def assert_same_forest(first, second):
    assert first.feature_kinds_ == second.feature_kinds_
    for one, other in zip(first, second, strict=True):
        for name in "children_left", "feature", "threshold", "missing_go_to_left", "value":
            assert_array_equal(getattr(one.tree_, name), getattr(other.tree_, name))


@every_holder
def test_levels_are_matched_by_value(hold):
    X = hold({"animal": ["ant", "bee", "cow"] * 20})
    forest = small(RandomForestRegressor).fit(X, [1, 5, 9] * 20)
    assert forest.predict(hold({"animal": ["cow"]})).tolist() == [9]
    for n_rows in 1, 50:
        reordered = pd.Categorical(["cow"] * n_rows, ["cow", "ant", "bee"])
        assert forest.predict(pd.DataFrame({"animal": reordered})).tolist() == [9] * n_rows


@every_holder
def test_an_unseen_level_is_not_missing(hold):
    forest = small().fit(hold({"letter": ["a", "b", None] * 20}), [0, 0, 1] * 20)
    assert forest.predict(hold({"letter": ["z", None, "a"]})).tolist() == [0, 1, 0]


LEVELS = np.repeat(np.arange(1000), 20)
MANY_LEVELS = pd.DataFrame({"shop": [f"shop {level}" for level in LEVELS]})


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_thousand_levels_are_learnt(kind):
    forest = small(kind).fit(MANY_LEVELS, LEVELS % 2)
    assert_array_equal(forest.predict(MANY_LEVELS).round(), LEVELS % 2)


def test_a_thousand_levels_of_noise_do_not_leak_into_the_oob_score():
    y = np.random.default_rng(0).integers(0, 2, len(LEVELS))
    forest = small(n_estimators=30, oob_score=True).fit(MANY_LEVELS, y)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.02)


DAYS = pd.date_range("2024-03-04", periods=40)


def test_the_unit_of_dates_does_not_matter():
    y = np.arange(40) % 3
    forest = one_tree().fit(pd.DataFrame({"day": DAYS.as_unit("ns")}), y)
    assert_array_equal(forest.predict(pd.DataFrame({"day": DAYS.as_unit("s")})), y)


@every_holder
def test_iso_text_gives_the_forest_of_real_dates(hold):
    y = np.arange(40) % 3
    from_text = small().fit(hold({"day": DAYS.strftime("%Y-%m-%d").tolist()}), y)
    assert from_text.feature_kinds_ == ["datetime"]
    assert_same_forest(from_text, small().fit(pd.DataFrame({"day": DAYS}), y))


@pytest.mark.parametrize("hold", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize(
    "cells", [["1,5", "2.25", "3"], ["12", "7", "<5"], ["03/04/2024", "04/04/2024", "05/04/2024"]]
)
def test_text_that_nearly_is_numbers_or_dates_is_refused(hold, cells):
    X = hold({"fine": [1, 2, 3], "odd": cells})
    with pytest.raises(ValueError, match=r"column 'odd'.*categorical_features") as error:
        small().fit(X, [0, 1, 0])
    assert any(repr(cell) in str(error.value) for cell in cells)
    assert small(categorical_features=["odd"]).fit(X, [0, 1, 0]).feature_kinds_[1] == "category"


@every_holder
@pytest.mark.parametrize("levels", [["18-24", "25-34", "65+"], ["01234", "90210"]])
def test_ranges_and_codes_are_categories(hold, levels):
    X = hold({"group": levels * 20})
    forest = small().fit(X, levels * 20)
    assert (forest.feature_kinds_, forest.categories_[0].tolist()) == (["category"], levels)
    assert forest.predict(X).tolist() == levels * 20


@every_holder
def test_a_column_of_one_level_has_no_importance(hold):
    forest = small().fit(hold({"same": ["x"] * 8, "useful": list(range(8))}), STEP)
    assert forest.feature_importances_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("kind", "y", "message"),
    [
        (RandomForestClassifier, [9.99, 12.5, 3.25], "continuous.*RandomForestRegressor"),
        (RandomForestClassifier, [0, 1, np.nan], "NaN|missing"),
        (RandomForestClassifier, ["a", "b", None], "None|missing"),
        (RandomForestClassifier, pd.Series(["a", "b", None]), "NaN|missing"),
        (RandomForestRegressor, [0.5, 1, np.nan], "NaN|missing"),
        (RandomForestRegressor, [0.5, 1, None], "None|missing"),
    ],
)
def test_bad_targets(kind, y, message):
    with pytest.raises(ValueError, match=message):
        small(kind).fit([[0], [1], [2]], y)


def mixed_columns(seed, n_rows=60):
    rng = np.random.default_rng(seed)
    whole = rng.integers(0, 30, (5, n_rows)).tolist()
    columns = {
        "price": rng.normal(size=n_rows).tolist(),
        "count": whole[0],
        "member": [each < 10 for each in whole[1]],
        "town": [f"town {each % 12}" for each in whole[2]],
        "joined": [dt.datetime(2024, 1, 1 + each, each % 24) for each in whole[3]],
        "waited": [dt.timedelta(minutes=each) for each in whole[4]],
    }
    return {
        name: [None if rng.random() < 0.1 else cell for cell in cells]
        for name, cells in columns.items()
    }


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=st.integers(0, 999))
def test_one_table_gives_one_forest(kind, seed):
    train, test = mixed_columns(seed), mixed_columns(seed + 1)
    y = np.random.default_rng(seed).integers(0, 3, 60)
    first, *others = (small(kind, n_estimators=3).fit(hold(train), y) for hold in HOLDERS.values())
    assert first.feature_kinds_ == ["number"] * 3 + ["category", "datetime", "duration"]
    leaves = first.apply(pd.DataFrame(test))
    for other, hold in zip(others, list(HOLDERS.values())[1:], strict=True):
        assert_same_forest(first, other)
        assert_array_equal(first.apply(hold(test)), leaves)
        assert_array_equal(other.apply(hold(test)[:1]), leaves[:1])


@pytest.mark.parametrize("hold", NAMED.values(), ids=NAMED)
def test_columns_are_matched_by_name(hold):
    columns = mixed_columns(0)
    forest = small().fit(pd.DataFrame(columns), np.arange(60) % 2)
    shuffled = {"extra": [0] * 60} | dict(reversed(columns.items()))
    assert_array_equal(forest.apply(hold(shuffled)), forest.apply(pd.DataFrame(columns)))
    del shuffled["town"]
    with pytest.raises(ValueError, match=r"lacks columns.*'town'"):
        forest.predict(hold(shuffled))


def test_sparse_columns_give_the_forest_of_dense_ones():
    frame = pd.get_dummies(np.arange(200) % 25, prefix="is", sparse=True)
    y, dense = np.arange(200) % 5, frame.sparse.to_dense()
    forest = small().fit(frame, y)
    assert_same_forest(forest, small().fit(dense, y))
    assert_array_equal(forest.apply(frame), forest.apply(dense))


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    return names


def test_the_examples_of_the_page_for_scikit_learn_users():
    names = run_examples("from-scikit-learn.md")
    X, forest, exported = names["X"], names["forest"], names["exported"]
    assert_array_equal(exported.predict(X), forest.predict(X.astype(np.float32)))


def test_the_examples_of_the_input_page():
    names = run_examples("input.md")
    forest, selected = names["forest"], names["selected"]
    assert selected.feature_names_in_.tolist() == ["store", "price"]
    assert selected.feature_kinds_ == ["category", "number"]
    assert forest.feature_kinds_ == ["number", "category", "datetime"]
    assert forest.categories_[1].tolist() == ["Lima", "Oslo"]
    assert names["mail"].feature_kinds_ == ["text"]
    assert names["mail"].predict([{"message": "claim your prize now!"}]) == "spam"
