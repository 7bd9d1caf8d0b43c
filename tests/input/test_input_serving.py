"""Rows to predict that come in another form than the training rows: right, or one warning."""

import datetime as dt
import io
import math
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from serving import HOURS, MONTHS, warned

import rfcore
from rfcore import DataWarning, RandomForestRegressor
from rfcore._input import read_extending, read_like, read_training
from rfcore._input.checks import chance_of_unseen
from rfcore._input.profiles import Profile

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")

TARGETS = [1, 9, 2, 8]
WINDS = ["north", "east", "south", "west"]
HOLDERS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "pandas-arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "dicts": lambda frame: frame.to_dict("records"),
}
every_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def column(values, repeats=1):
    frame = pd.DataFrame({"c": values})
    return pd.concat([frame] * repeats, ignore_index=True)


def fit_four(values, hold=lambda frame: frame, **options):
    """Four values, ten times each, with the targets 1, 9, 2 and 8."""
    forest = RandomForestRegressor(5, random_state=0, n_jobs=1, **options)
    return forest.fit(hold(column(values, 10)), TARGETS * 10)


def assert_right(forest, values, hold=lambda frame: frame):
    """A few rows and many take different paths."""
    for repeats in (1, 5):
        assert forest.predict(hold(column(values, repeats))).tolist() == TARGETS * repeats
    assert forest.predict(hold(column(values)[1:2])).tolist() == [9]


def as_format_1(forest):
    forest._model = replace(forest._model, schema=replace(forest._model.schema, profiles={}))
    return forest


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@every_holder
@pytest.mark.parametrize("n_rows", [1, 4, 40])
@pytest.mark.parametrize("write", [" {}".format, str.upper, "{}\N{NO-BREAK SPACE}".format])
def test_levels_in_other_case_or_spacing_warn(hold, n_rows, write):
    forest = fit_four(list(map(write, WINDS)))
    message = warned(forest.predict, hold(column(WINDS, 10)[:n_rows]))
    assert message.startswith("In column 'c' of X, '") and "same way" in message
    assert any(repr(wind) in message and repr(write(wind)) in message for wind in WINDS)


def test_text_codes_that_lost_their_zeros_warn():
    forest = fit_four(["01", "02", "03", "04"])
    assert "'1' counts as an unseen level" in warned(forest.predict, column(["1"]))


@pytest.mark.parametrize("word", ["", "nan", "NA", "<NA>"])
def test_gaps_that_arrive_as_text_warn(word):
    assert "not as a gap" in warned(fit_four([*WINDS[:3], None]).predict, column([word]))
    fit_four([*WINDS[:3], word]).predict(column([word]))


def test_case_counts_where_training_has_levels_that_differ_only_in_it():
    fit_four(["ab", "aB", "cd", "ef"]).predict(column(["Ab", "CD"]))


@every_holder
@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (WINDS, ["N", "E", "S", "W"]),
        (pd.Categorical(WINDS, WINDS, ordered=True), ["N", "E", "S", "W"]),
        (pd.Categorical([1, 2, 3, 4]), [10, 20, 30, 40]),
    ],
)
def test_many_unseen_levels_warn(hold, repeats, fitted, later):
    message = warned(fit_four(fitted).predict, hold(column(later, repeats)))
    assert f"column 'c' of X, {4 * repeats} of {4 * repeats} rows" in message
    assert any(f"such as {value!r}" in message for value in later) and "fit on rows" in message


def test_one_renamed_level_warns_but_a_rare_new_one_does_not():
    forest = fit_four(WINDS)
    assert "'W'" in warned(forest.predict, column([*WINDS[:3], "W"], 25))
    forest.predict(column(WINDS * 100 + ["centre"] * 5))
    forest.predict(column(["centre", "centre"]))


def test_all_doubts_share_one_warning():
    X = pd.DataFrame(dict.fromkeys("abcde", WINDS * 10))
    schema, _ = read_training(X)
    message = warned(read_like, X.map(str.title), schema)
    assert message.count("In column") == 3 and message.endswith("column 'd', column 'e'.")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([10, 100, 3000]),
    n_levels=st.sampled_from([3, 100, 3000, 10**6]),
    skew=st.sampled_from([0, 1, 2]),
)
def test_held_out_rows_raise_no_warning(seed, n_rows, n_levels, skew):
    rng = np.random.default_rng(seed)
    levels = rng.integers(n_levels, size=n_rows + 1000)
    if skew:
        levels = rng.zipf(1 + skew / 3, len(levels)) % n_levels
    rows = [[f"level {level}", level] for level in levels.tolist()]
    schema, _ = read_training(rows[:n_rows], [1])
    whole = read_like(rows[n_rows:], schema)
    for size in (1, 4, 30):
        for first in range(0, 20 * size, size):
            part = read_like(rows[n_rows + first :][:size], schema)
            assert_array_equal(part, whole[first : first + size])


@pytest.mark.skipif("RFCORE_DATA" not in os.environ, reason="needs the public tables")
@pytest.mark.parametrize("name", ["adult", "ames", "diamonds", "flights", "insteval", "votes"])
@pytest.mark.parametrize("n_rows", [200, 20_000])
def test_held_out_rows_of_real_tables_raise_no_warning(name, n_rows):
    table = pd.read_parquet(Path(os.environ["RFCORE_DATA"], f"{name}.parquet"))
    table = table.sample(min(len(table), n_rows + 5000), random_state=0)
    n_rows = min(n_rows, len(table) * 4 // 5)
    schema, _ = read_training(table[:n_rows])
    later = table[n_rows:]
    whole = read_like(later, schema)
    rows = later[:300].to_dict("records")
    for size in (1, 5):
        parts = [read_like(rows[i : i + size], schema) for i in range(0, len(rows), size)]
        assert_array_equal(np.concatenate(parts), whole[: len(rows)])


@pytest.mark.parametrize(
    "counts", [(4, 4, 40, 0), (10, 40, 40, 0), (30, 50, 1000, 100), (9, 99, 9, 0)]
)
def test_the_chance_is_a_close_bound_on_fishers_test(counts):
    n_unseen, n_rows, n_training, n_novel = counts
    exact = stats.hypergeom.sf(n_unseen - 1, n_rows + n_training, n_unseen + n_novel, n_rows)
    bound = chance_of_unseen(n_unseen, n_rows, Profile(n_training, n_novel))
    assert exact <= bound * (1 + 1e-9) <= 1.01 * exact


def test_the_checks_outlast_files_batches_and_merges(tmp_path):
    def rows(first):
        return column(WINDS, 10).assign(id=[f"id {first + i}" for i in range(40)], t=HOURS[0])

    def fit(first):
        return RandomForestRegressor(2, random_state=0, n_jobs=1).fit(rows(first), TARGETS * 10)

    fit(0).save(tmp_path / "forest")
    warm = fit(0).set_params(warm_start=True)
    for n_trees in range(3, 7):
        warm.set_params(n_estimators=n_trees).fit(rows(0), TARGETS * 10)
    for forest in (
        rfcore.load(tmp_path / "forest"),
        pickle.loads(pickle.dumps(fit(0))),
        fit(0).partial_fit(rows(40), TARGETS * 10),
        rfcore.merge([fit(0), fit(0), fit(40)]),
        warm,
    ):
        forest.predict(rows(1000))
        assert "column 'c'" in warned(forest.predict, rows(1000).assign(c="up"))
        assert "column 't'" in warned(forest.predict, rows(0).assign(t=dt.datetime(2024, 3, 4)))


def test_a_stream_of_new_levels_makes_unseen_ones_ordinary():
    schema, _ = read_training(column(["day 0"], 40))
    for day in range(1, 4):
        schema, _ = read_extending(column([f"day {day}"], 40), schema)
    assert schema.profiles[0] == Profile(160, 120)
    read_like(column(["day 4"], 40), schema)


def test_a_batch_is_checked_too():
    forest = fit_four(WINDS)
    assert "'North'" in warned(forest.partial_fit, column(["North"], 40), [1] * 40)
    forest = fit_four(HOURS)
    assert "no time zone" in warned(forest.partial_fit, column(HOURS.tz_localize(None)), TARGETS)


BINS = pd.qcut([0, 10, 20, 40], 4)


@pytest.mark.parametrize(
    "bins",
    [
        BINS,
        pd.cut([0, 10, 20, 40], [-np.inf, 5, 15, 30, np.inf], right=False),
        pd.cut(HOURS.tz_localize(None), 4),
    ],
)
def test_bins_match_their_text(bins):
    text = through_csv(column(bins))["c"]
    assert_right(fit_four(bins), text)
    assert_right(fit_four(text), bins)
    assert_right(fit_four(bins).partial_fit(column(text, 10), TARGETS * 10), text)
    merged = rfcore.merge([fit_four(text), fit_four(bins.as_unordered())])
    assert len(merged.categories_[0]) == 4
    assert_right(merged, bins)


def test_a_format_1_model_keeps_its_reading_and_skips_what_it_cannot_check():
    forest, text = as_format_1(fit_four(BINS)), through_csv(column(BINS))
    with pytest.warns(DataWarning, match=r"'\(7\.5, 15\.0\]' counts as unseen.*fit again"):
        assert forest.predict(text).tolist() == [1, 9, 9, 9]
    as_format_1(fit_four(WINDS)).predict(column(["North", "up"], 20))
    forest = as_format_1(fit_four(HOURS)).partial_fit(column(HOURS), TARGETS)
    rfcore.merge([fit_four(HOURS), forest]).predict(column(HOURS.tz_localize(None)))


@every_holder
@pytest.mark.parametrize("marks", [None, ["c"]])
@pytest.mark.parametrize("n_rows", [1, 40])
def test_a_time_zone_on_one_side_only_warns(hold, marks, n_rows):
    bare = HOURS.tz_localize(None)
    zoned = fit_four(HOURS, hold, categorical_features=marks)
    message = warned(zoned.predict, hold(column(bare, 10)[:n_rows]))
    assert "column 'c' of X, 2024-03-04 " in message and "has no time zone" in message
    unzoned = fit_four(bare, hold, categorical_features=marks)
    assert "has a time zone" in warned(unzoned.predict, hold(column(HOURS, 10)[:n_rows]))
    assert_right(zoned, HOURS.tz_convert("America/Lima"), hold)
    assert_right(unzoned, bare, hold)
    zoned.predict(hold(column(bare[:1].where([False]), n_rows)))


def test_time_zones_in_text_and_between_forests():
    zoned, bare = HOURS.astype(str), HOURS.tz_localize(None).astype(str)
    assert_right(fit_four(HOURS), zoned)
    assert "no time zone" in warned(fit_four(zoned).predict, column([*zoned[:3], bare[3]]))
    assert "some dates have" in warned(read_training, column([zoned[0], bare[1]]))
    assert "one forest" in warned(rfcore.merge, [fit_four(zoned), fit_four(bare)])


LONG = [2**62 + k for k in range(4)]


@every_holder
def test_integer_text_that_floats_would_merge_is_a_category(hold):
    forest = fit_four(list(map(str, LONG)), hold)
    assert forest.feature_kinds_ == ["category"]
    assert_right(forest, list(map(str, LONG)), hold)
    assert_right(forest, LONG, hold)
    assert fit_four(LONG, hold).feature_kinds_ == ["number"]


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("write", [int, str])
@pytest.mark.parametrize(("first", "dtype"), [(2**62, "float64"), (2**24, "float32")])
def test_integer_levels_that_arrive_rounded_warn(n_rows, write, first, dtype):
    numbers = np.arange(first, first + 4)
    forest = fit_four([write(n) for n in numbers.tolist()], categorical_features=["c"])
    message = warned(forest.predict, column(numbers.astype(dtype), 10)[:n_rows])
    assert f"cannot be told from {first} in {dtype}" in message and "as integers" in message
    if dtype == "float32":
        assert_right(forest, numbers.astype(float))


TICKETS = ["113803", "373450", "330877", "A/5 21171", "PC 17599", "17463"]


@every_holder
def test_a_ticket_that_was_parsed_as_a_number_finds_its_level(hold):
    schema, codes = read_training(column(TICKETS))
    for number in (373450, 373450.0):
        for repeats in (1, 20):
            assert set(read_like(hold(column([number], repeats)), schema).flat) == {codes[1, 0]}
    assert read_like(hold(column([5])), schema).tolist() == [[-1]]
    extended, _ = read_extending(hold(column([373450.0, 5.0])), schema)
    assert extended.levels[0].tolist() == [*sorted(TICKETS), "5"]


DAYS = pd.date_range("2024-03-04", periods=4)
TENTHS = np.array([0.1, 0.2, 0.3, 0.7])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TENTHS, TENTHS.astype(np.float32)),
        (TENTHS, np.nextafter(TENTHS, 1)),
        (TENTHS, TENTHS.astype(str)),
        (["01", "02", "03", "04"], [1, 2, 3, 4]),
        (LONG, list(map(str, LONG))),
        (DAYS, DAYS.astype(str)),
        (DAYS.date, DAYS.as_unit("s")),
    ],
)
def test_levels_match_in_any_dtype_or_precision(one, other):
    for fitted, later in ((one, other), (other, one)):
        forest = fit_four(fitted, categorical_features=["c"])
        assert_right(forest, later)
        forest.partial_fit(column(later, 10), TARGETS * 10)
        assert len(forest.categories_[0]) == 4


def test_a_near_number_is_another_level():
    schema, _ = read_training(column([0.1, 0.1000000001, 0.5]), ["c"])
    assert read_like(column([0.1000000001, 0.5001, np.float32(0.1)]), schema).tolist() == [
        [1],
        [-1],
        [-1],
    ]


def test_booleans_match_their_text():
    flags, words = [True, False, None], ["True", "False", None]
    for marks in (None, ["c"]):
        for fitted, later in ((flags, words), (words, flags)):
            schema, matrix = read_training(column(fitted), marks)
            assert_array_equal(read_like(column(later), schema), matrix)


def test_a_number_that_spells_two_levels_warns():
    forest = fit_four(["007", "7", "08", "09"])
    assert "7 could be the level '007' or '7'" in warned(forest.predict, column([7]))


@pytest.mark.parametrize(
    "dates",
    [
        ["2024/01/10", "2024/01/11", "2024/02/01", "2024/11/30"],
        ["1 Dec 2024", "2 Dec 2024", "10 Dec 2024", "1 Jan 2025"],
    ],
)
def test_dates_with_one_reading_are_dates(dates):
    forest = fit_four(dates)
    assert forest.feature_kinds_ == ["datetime"]
    assert_right(forest, pd.to_datetime(dates))
    with pytest.raises(ValueError, match="'03/04/2024' does not belong"):
        forest.predict(column(["03/04/2024"]))


def test_a_saved_index_warns(tmp_path):
    frame = column(np.arange(30.0)).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "rows.parquet")
    frame.to_csv(tmp_path / "rows.csv")
    for X, name in [
        (pl.read_parquet(tmp_path / "rows.parquet"), "__index_level_0__"),
        (pa.table(frame), "__index_level_0__"),
        (pa.table(frame.rename_axis("row")), "row"),
        (pd.read_csv(tmp_path / "rows.csv"), "Unnamed: 0"),
        (pl.read_csv(tmp_path / "rows.csv"), ""),
        (frame.reset_index(), "index"),
    ]:
        message = warned(read_training, X)
        assert f"In column {name!r} of X, the values look like the index" in message
    read_training(pd.read_parquet(tmp_path / "rows.parquet"))
    read_training(pd.DataFrame({"index": np.arange(30) / 7, "level_0": np.arange(30) % 7}))


EXTENSIONS = {
    "months": MONTHS,
    "weeks": MONTHS.asfreq("W-WED"),
    "cut": pd.cut([15, 5, math.nan, 100], [0, 9, 20, 110]),
    "qcut": BINS,
    "cut dates": pd.cut(DAYS, 2, right=False),
}


@every_holder
@pytest.mark.parametrize("values", EXTENSIONS.values(), ids=EXTENSIONS)
def test_periods_and_bins_read_as_from_pandas(hold, values):
    if hold is pl.from_pandas and not hasattr(pl, "Extension"):
        pytest.skip("this Polars drops the type of such a column")
    schema, matrix = read_training(column(values))
    for n_rows in (1, 4, 12):
        X = hold(column(values, 3)[:n_rows])
        assert_array_equal(read_like(X, schema), np.tile(matrix, (3, 1))[:n_rows])
    if hold is not HOLDERS["dicts"]:  # which have no dtype
        assert read_training(hold(column(values)))[0] == schema


def test_periods_as_categories_and_for_a_forest_that_saw_ordinals():
    frame = column(MONTHS).astype("category")
    months = pa.table(column(MONTHS.dropna()))["c"].chunk(0)
    table = pa.table({"c": pa.DictionaryArray.from_arrays([0, 1, None, 2], months)})
    assert read_training(table)[0] == read_training(frame)[0]
    ordinals = column([648, 649, None, -1])
    for marks in (None, ["c"]):
        schema, matrix = read_training(ordinals, marks)
        assert_array_equal(read_like(pa.table(column(MONTHS)), schema), matrix)


def test_periods_in_a_file_that_is_read_before_pandas_is(tmp_path):
    column(MONTHS).to_parquet(tmp_path / "months")
    code = (
        "import sys, pyarrow.parquet; from rfcore._input import read_training\n"
        "print(read_training(pyarrow.parquet.ParquetFile(sys.argv[1]).read())[1][0, 0])"
    )
    command = [sys.executable, "-c", code, tmp_path / "months"]
    output = subprocess.check_output(command, cwd=Path(rfcore.__file__).parents[1])
    assert float(output) == pd.Timestamp("2024-01-01").timestamp() * 1e6
