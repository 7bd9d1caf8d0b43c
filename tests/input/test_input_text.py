"""How text columns are read."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rfcore._input import read_extending, read_like, read_training, unite_schemas
from rfcore._storage.columns import restore_columns, store_columns

MARCH_4 = 1_709_510_400e6
HOUR = 3600e6


def table(cells):
    return [{"c": cell} for cell in cells]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", " -2.5 ", "1e3", ".5", "0", None], "number", [1, -2.5, 1000, 0.5, 0, np.nan]),
        (["nan", "inf", "-Infinity", "0.5"], "number", [np.nan, np.inf, -np.inf, 0.5]),
        (["2024-03-04", "2024-03-04 01:00", "2024-W10-1"], "datetime", [0, HOUR, 0]),
        (["2024-03-04T02:00:00+02:00", "2024-03-04T00:00:00.000001Z"], "datetime", [0, 1]),
        (["2024-03", "20240304T01"], "datetime", [-72 * HOUR, HOUR]),
        (["2024/03/04", "2024.3.5", "2024-3-4 1:00"], "datetime", [0, 24 * HOUR, HOUR]),
        (["4 Mar 2024", "March 5th, 2024", "04MAR2024"], "datetime", [0, 24 * HOUR, 0]),
        (["04-Mar-2024 12:00 AM", "Mon, 4 March 2024 1:30 pm"], "datetime", [0, 13.5 * HOUR]),
        (["4 Mar 2024 02:00:00 +0200", "2024/03/04 01:00 GMT"], "datetime", [0, HOUR]),
        (["US$32,370.00", "(US$5.50)", "-US$1", "US$ -"], "number", [32370, -5.5, -1, 0]),
        (["$4.99 ", "0", "$1.2M", "7"], "number", [4.99, 0, 1.2e6, 7]),
        (
            ["1,095.33", "1,250", "12,34,567", "−3", "4-"],
            "number",
            [1095.33, 1250, 1234567, -3, -4],
        ),
        (["1095,33", "1,250", "1.250", "2\xa0000,5"], "number", [1095.33, 1.25, 1250, 2000.5]),
        (["950", "1,250", "32,371"], "number", [950, 1250, 32371]),
        (["0,125", "1,250"], "number", [0.125, 1.25]),
        (["$1,251", "$3,499"], "number", [1251, 3499]),
        (["12.500 €", "1.251 €"], "number", [12500, 1251]),
        (["1.234 kg", "0", "2.345kg"], "number", [1.234, 0, 2.345]),
        (["12%", "7.5 %", "１２.５%"], "number", [12, 7.5, 12.5]),
        (["1 month", "36 months"], "number", [1, 36]),
        (["12", "?", " ", "#DIV/0!", "-", "n/a"], "number", [12, *[np.nan] * 5]),
        ([12, "?", "$3"], "number", [12, np.nan, 3]),
        (["04/03/2024", "13/3/2024", "?"], "datetime", [0, 9 * 24 * HOUR, np.nan]),
        (
            ["3/4/2024 15:30", "3/13/24 1 AM", "2024-03-04"],
            "datetime",
            [15.5 * HOUR, 217 * HOUR, 0],
        ),
        (["04.03.2024", "14.03.2024 00:00:01"], "datetime", [0, 240 * HOUR + 1e6]),
        (["4-Mar-24", "Mar 5, 24", "04MAR2024:01:00:00"], "datetime", [0, 24 * HOUR, HOUR]),
        (["Mon Mar  4 01:00:00 2024", "Mon Mar 04 00:00:00 2024"], "datetime", [HOUR, 0]),
        (["Mar 2024", "03/2024", "2024年3月4日"], "datetime", [-72 * HOUR, -72 * HOUR, 0]),
        ([str(2**62), str(2**63), "1"], "number", [2**62, 2**63, 1]),
        ([2**62, str(2**62 + 1), str(2**62 + 2)], "number", [2**62] * 3),
    ],
)
def test_text_that_spells_numbers_or_dates(cells, kind, expected):
    schema, matrix = read_training(table(cells))
    assert schema.kinds == (kind,)
    assert_array_equal(matrix[:, 0] - (MARCH_4 if kind == "datetime" else 0), expected)
    assert_array_equal(read_like(table(cells), schema), matrix)


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34", "65+"],
        ["01234", "90210"],
        ["1 day", "2 weeks"],
        ["1.2.3", "1.3.0", "2.0.11"],
        ["12A", "14A"],
        ["4th", "5th"],
        ["Room 1", "Room 2"],
        ["-", "?"],
        ["2020_01", "2020_02"],
        ["1990-94", "1995-99"],
        ["10.0.0.1", "10.0.0.2"],
        ["1", "2", "many", "none"],
        ["1"] * 9 + ["a", "b"],
        ["", "a", "a\0"],
        [str(2**62), str(2**62 + 1)],
        ["113803", "373450", "330877", "17463", "A/5 21171", "PC 17599"],
        ["71053", "22752", "21730", "22633", "85123A", "84406B", "?"],
        ["250.01", "428", "414.01", "V45", "E885"],
    ],
)
def test_other_text_is_a_category(cells):
    schema, _ = read_training(table(cells))
    assert schema.kinds == ("category",)
    assert schema.levels[0].tolist() == sorted(set(cells))


@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["2,5", "1,250.75"], "2,5"),
        (["1,250", "3,499"], "1,250"),
        (["0.5", "12%"], "12%"),
        (["$5", "7 €", "12%"], "$5"),
        (["01/02/14", "03/04/14"], "01/02/14"),
        (["25/02/18", "30/02/18"], "30/02/18"),
        (["13/04/2024", "04/13/2024"], "04/13/2024"),
        ([f"24-03-{day}" for day in range(13, 30)], "24-03-13"),
        (["2024-03-04", "2024-03-05", "soon"], "soon"),
        (["2024-02-28", "2024-02-30"], "2024-02-30"),
        (["2024/02/28", "2024/13/01"], "2024/13/01"),
        (["1 Dec 2024", "1 Decimal 2024"], "1 Decimal 2024"),
        (["1 Dec 2024", "1 Dec 2024 13:00 pm"], "1 Dec 2024 13:00 pm"),
        (["1", "2", "3", "4", "5", "6", "12 kg", "5K", "<5", "about 9", "3mg"], "5K"),
        (["1", "2", "3", "1O5"], "1O5"),
    ],
)
def test_near_misses_name_the_column_a_value_and_both_remedies(cells, culprit):
    message = rf"column 'c'.*{re.escape(repr(culprit))}.*Convert.*categorical_features"
    with pytest.raises(ValueError, match=message):
        read_training(table(cells))
    assert read_training(table(cells), ["c"])[0].levels[0].tolist() == sorted(cells)


@pytest.mark.parametrize("marks", ["from_dtype", ["c"]])
def test_text_beside_numbers_is_refused(marks):
    with pytest.raises(ValueError, match=r"column 'c'.*numbers \(1\) and text \('a'\)"):
        read_training(table([1, "a", "b"]), marks)


def test_the_kind_is_fixed_at_fit():
    postcodes, _ = read_training(table(["01234", "90210"]))
    assert_array_equal(read_like(table(["90210"]), postcodes), [[1]])
    numbers, _ = read_training(table([1.5]))
    assert_array_equal(read_like(table(["007"]), numbers), [[7]])


def test_one_error_names_every_column_with_two_readings():
    rows = [{f"c{j}": text for j, text in enumerate(["1,250", "ok", *["01/02/2024"] * 4])}]
    with pytest.raises(ValueError, match=r"(?s)'c0'.*two readings.*'c2'.*'c3'.*'c4'.*'c5'"):
        read_training(rows)


@pytest.mark.parametrize(
    ("cells", "later", "expected", "refused"),
    [
        (["25/03/2024"], "04/03/2024", MARCH_4, "03/25/2024"),
        (["03/25/2024"], "03/04/2024", MARCH_4, "25/03/2024"),
        (["25/3/55", "1/1/80", "1/1/05"], "1/1/68", -731 * 24 * HOUR, "31/2/68"),
        (["1,095.33"], "1,250", 1250, "2,5"),
        (["1095,33"], "1,250", 1.25, "2.5"),
        (["1095,33"], "1.250", 1250, "5 €"),
        (["$5"], "$1,250", 1250, "€5"),
        ([1.5], "1,095.33", 1095.33, "1,250"),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 40])
def test_the_notation_of_the_fit_holds_later(cells, later, expected, refused, n_rows):
    schema = restore_columns(store_columns(read_training(table(cells))[0]))
    for X in table([later] * n_rows), np.full((n_rows, 1), later, object):
        assert_array_equal(read_like(X, schema)[:, 0], expected)
    with pytest.raises(ValueError, match=rf"column 'c'.*{re.escape(repr(refused))}"):
        read_like(table([refused] * n_rows), schema)


def test_a_further_batch_settles_what_the_first_left_open():
    schema = read_extending(table(["25/03/2024"]), read_training(table(["2024-01-01"]))[0])[0]
    assert read_like(table(["04/03/2024"]), schema)[0, 0] == MARCH_4


def test_merged_columns_keep_what_their_notations_agree_on():
    def united(*texts):
        return unite_schemas([read_training(table([text]))[0] for text in texts])[0]

    assert read_like(table(["1,250"]), united("2,5", "7"))[0, 0] == 1.25
    with pytest.raises(ValueError, match="two readings"):
        read_like(table(["1,250"]), united("2,5", "2.5%"))
    with pytest.raises(ValueError, match=r"'c' in '\$' and another in '€'"):
        united("$5", "€5")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text("0129,.-/ ($%)e:Mar", max_size=11), min_size=1, max_size=3))
def test_any_text_is_refused_or_reads_again_as_at_fit(cells):
    try:
        schema, matrix = read_training(table(cells), report=lambda _: None)
    except ValueError as error:
        assert "column 'c'" in str(error)
    else:
        assert_array_equal(read_like(table(cells), schema, report=lambda _: None), matrix)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.floats(), min_size=1, max_size=5), st.lists(st.datetimes(), min_size=1))
def test_written_values_read_as_the_values_themselves(numbers, moments):
    writers = [
        lambda moment: moment.isoformat(),
        lambda moment: f"{moment.day} {moment:%B} {moment.year:04}, {moment:%I:%M:%S.%f %p}",
        lambda moment: f"{moment.year:04}/{moment.month}/{moment.day} {moment.time()}",
    ]
    for values, write in [(numbers, repr), *((moments, write) for write in writers)]:
        schema, matrix = read_training(table(values))
        text_schema, text_matrix = read_training(table(map(write, values)))
        assert text_schema == schema
        assert_array_equal(text_matrix, matrix)
