"""Rows to predict that come in another form than the training rows: right, or one warning."""

import datetime as dt
import io
import math
import os
import pickle
import subprocess
import sys
import unicodedata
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
from rfcore._input.fields import Profile
from rfcore._storage.columns import restore_columns, store_columns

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


def as_stored_earlier(forest, **entries):
    """As format 1 described the columns, or with further entries, format 2."""
    state = store_columns(forest._model.schema)
    del state["profiles"], state["by_position"], state["labels"]
    forest._model = replace(forest._model, schema=restore_columns(state | entries))
    return forest


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


CITIES = ["Malmö", "São Paulo", "Oslo", "Gießen"]
WRITERS = {
    "upper": str.upper,
    "spaces": " {}\t".format,
    "no-break": "{}\N{NO-BREAK SPACE}".format,
    "invisible": "\ufeff{}\u200b".format,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "wide": lambda text: text.replace("O", "\N{FULLWIDTH LATIN CAPITAL LETTER O}"),
}


@every_holder
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_another_spelling_finds_the_level(hold, write):
    written = list(map(write, CITIES))
    assert_right(fit_four(CITIES), written, hold)
    assert_right(fit_four(written), CITIES, hold)
    assert_right(fit_four(pd.Categorical(CITIES, CITIES, ordered=True)), written, hold)


@pytest.mark.parametrize("write", list(WRITERS.values())[1:], ids=list(WRITERS)[1:])
def test_spaces_and_unicode_form_never_make_a_level(write):
    written = list(map(write, CITIES))
    for forest in (
        RandomForestRegressor(5, random_state=0).fit(column(written + CITIES, 5), TARGETS * 10),
        fit_four(CITIES).partial_fit(column(written, 10), TARGETS * 10),
        rfcore.merge([fit_four(CITIES), fit_four(written)]),
    ):
        assert forest.categories_[0].tolist() == sorted(CITIES)
        assert_right(forest, written)


def test_levels_that_differ_in_case_stay_apart_with_a_warning():
    levels = ["ab", "aB", "cd", "ef"]
    with pytest.warns(DataWarning, match="'aB' and 'ab' differ only in case"):
        forest = fit_four(levels)
    assert_right(forest, ["ab", " aB", "CD", "Ef"])
    assert "'Ab' could be the level 'aB' or 'ab'" in warned(forest.predict, column(["Ab"]))
    forest.partial_fit(column(["gh"], 40), [1] * 40)
    assert "in case" in warned(rfcore.merge, [fit_four(WINDS), fit_four([*WINDS[:3], "WEST"])])
    assert "'North'" in warned(fit_four(WINDS).partial_fit, column(["North"], 40), [1] * 40)


def test_text_codes_that_lost_their_zeros_find_their_level():
    assert_right(fit_four(["01", "02", "03", "04"]), ["1", "2.0", "03", "004"])


@pytest.mark.parametrize("word", ["", " ", "nan", "NA", "<NA>", "None", "NULL"])
@pytest.mark.parametrize(
    "values",
    [
        WINDS[:3],
        [1.5, 2.5, 3.5],
        pd.Categorical([1, 2, 3]),
        ["2024-01-01", "2024-02-01", "2024-03-01"],
    ],
)
def test_words_for_a_gap_are_gaps(word, values):
    marks = ["c"] if isinstance(values, pd.Categorical) else None
    assert_right(fit_four([*values, None], categorical_features=marks), [*map(str, values), word])


def test_a_word_for_a_gap_that_was_a_level_stays_one():
    forest = fit_four(["NO", "NA", None, "SE"])
    assert_right(forest, ["NO", "NA", "", "SE"])
    assert_right(forest, ["no", "na", "nan", "se"])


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
    message = warned(read_like, X.map(lambda wind: wind[0]), schema)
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
        bare = rows(0).assign(t=dt.datetime(2024, 3, 4, 9))
        assert_array_equal(*(read_like(X, forest._model.schema) for X in (bare, rows(0))))


def test_a_stream_of_new_levels_makes_unseen_ones_ordinary():
    schema, _ = read_training(column(["day 0"], 40))
    for day in range(1, 4):
        schema, _ = read_extending(column([f"day {day}"], 40), schema)
    assert schema.profiles[0] == Profile(160, 120)
    read_like(column(["day 4"], 40), schema)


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


def test_a_stored_model_finds_levels_that_it_once_missed():
    assert_right(as_stored_earlier(fit_four(BINS)), through_csv(column(BINS))["c"])
    forest = as_stored_earlier(fit_four(WINDS), levels_0=["north", " north", "south", "west"])
    assert read_like(column([" north", "north", "WEST"]), forest._model.schema).tolist() == [
        [1],
        [0],
        [3],
    ]
    forest.predict(column(["up"], 20))


def test_a_stored_model_goes_on_reading_dates_in_utc():
    bare = HOURS.tz_localize(None)
    in_utc = HOURS.tz_convert(None)
    assert_right(as_stored_earlier(fit_four(HOURS)), in_utc)
    zoned = as_stored_earlier(fit_four(HOURS), profile_0=[0, 0, True])
    with pytest.warns(DataWarning, match="has no time zone"):
        assert_right(zoned, in_utc)
    unzoned = as_stored_earlier(fit_four(bare), profile_0=[0, 0, False])
    with pytest.warns(DataWarning, match="has a time zone"):
        assert_right(unzoned, bare.tz_localize("UTC").tz_convert("Asia/Tokyo"))


def test_a_stored_model_goes_on_matching_integer_labels_by_position():
    frame = pd.DataFrame([[1, 2]])
    forest = as_stored_earlier(RandomForestRegressor(1).fit(frame, [0]), labels=["0", "1"])
    with pytest.warns(DataWarning, match="matched by position"):
        assert read_like(frame[[1, 0]], forest._model.schema).tolist() == [[2, 1]]


@every_holder
@pytest.mark.parametrize("marks", [None, ["c"]])
def test_a_time_zone_on_one_side_only(hold, marks):
    bare = HOURS.tz_localize(None)
    zoned = fit_four(HOURS, hold, categorical_features=marks)
    unzoned = fit_four(bare, hold, categorical_features=marks)
    for later in (bare, bare.astype(str), HOURS.tz_convert("America/Lima")):
        assert_right(zoned, later, hold)
    for later in (bare, HOURS, HOURS.astype(str), bare.tz_localize("America/Lima")):
        assert_right(unzoned, later, hold)
    assert_right(zoned.partial_fit(hold(column(bare, 10)), TARGETS * 10), HOURS)
    zoned.predict(hold(column(bare[:1].where([False]))))


@pytest.mark.parametrize("zone", ["Europe/Oslo", "Australia/Lord_Howe", "dateutil/US/Eastern"])
@pytest.mark.parametrize("write", [lambda times: times, lambda times: times.astype(str)])
def test_bare_times_follow_summer_time(zone, write):
    times = pd.date_range("2023-01-01 12:00", periods=700, freq="D", tz=zone)
    bare = column(times.tz_localize(None))
    schema, matrix = read_training(column(write(times)))
    assert_array_equal(read_like(bare, schema)[:, 0], times.as_unit("us").asi8)
    assert_array_equal(read_like(bare, schema), matrix)
    schema, matrix = read_training(bare)
    assert_array_equal(read_like(column(write(times)), schema), matrix)


def test_zones_that_differ_within_a_column_or_between_forests():
    zoned, bare = HOURS.astype(str), HOURS.tz_localize(None).astype(str)
    assert_right(fit_four([*zoned[:3], bare[3]]), HOURS)
    scattered = fit_four([*HOURS[:2], *HOURS[2:].tz_convert("America/Lima")])
    merged = rfcore.merge([fit_four(HOURS), fit_four(HOURS.tz_convert("America/Lima"))])
    for forest in (scattered, merged):
        assert_right(forest, HOURS)
        assert "no single zone" in warned(forest.predict, column(bare))
    with pytest.raises(ValueError, match="zone in one forest and none in another"):
        rfcore.merge([fit_four(zoned), fit_four(bare)])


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
def test_integer_levels_that_arrive_rounded_warn_if_they_collide(n_rows, write, first, dtype):
    numbers = np.arange(first, first + 4)
    forest = fit_four([write(n) for n in numbers.tolist()], categorical_features=["c"])
    message = warned(forest.predict, column(numbers.astype(dtype), 10)[:n_rows])
    assert "could be the level" in message and "as integers" in message
    apart = first + 1 + np.arange(4) * 4096
    spread = fit_four([write(n) for n in apart.tolist()], categorical_features=["c"])
    assert spread.predict(column(apart.astype(dtype), n_rows)).tolist() == TARGETS * n_rows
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
    with pytest.raises(ValueError, match="'03/04/2024' has two readings"):
        forest.predict(column(["03/04/2024"]))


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
