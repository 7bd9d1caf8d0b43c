"""How text columns are read."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rfcore._input import read_like, read_training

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
        (["1,5", "2,25", "3"], "1,5"),
        (["12", "7", "?"], "?"),
        (["12", "7", ""], ""),
        (["1,234.50", "2.000,5", "1 000"], "1 000"),
        (["$5", "7 €", "12%"], "$5"),
        (["03/04/2024", "13/04/2024"], "03/04/2024"),
        (["4 Mar 2024", "March 5, 2024", "06-Mar-24 10:00"], "06-Mar-24 10:00"),
        (["2024-03-04", "2024-03-05", "soon"], "soon"),
        (["2024-02-28", "2024-02-30"], "2024-02-30"),
        (["2024/02/28", "2024/13/01"], "2024/13/01"),
        (["1 Dec 2024", "1 Decimal 2024"], "1 Decimal 2024"),
        (["1 Dec 2024", "1 Dec 2024 13:00 pm"], "1 Dec 2024 13:00 pm"),
        (["1", "2", "3", "4", "5", "?", "n/a", "unknown", "#DIV/0!"], "#DIV/0!"),
        (["1", "2", "3", "4", "5", "6", "12 kg", "5K", "<5", "about 9", "3mg"], "12 kg"),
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
