"""A few rows and many are read by different paths, which must agree."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from serving import HOURS, MONTHS

from rfcore._input import read_like, read_training

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")


def arrow(cells, arrow_type=None):
    return pd.arrays.ArrowExtensionArray(pa.array(cells, arrow_type))


DTYPES = {
    "cut": pd.cut([5, math.nan, 15], [0, 9, 20]),
    "other cut": pd.cut([5, 1, math.nan], [0, 2, 7]),
    "intervals": pd.arrays.IntervalArray.from_breaks([0, 1, 2, 3]),
    "long": np.array([2**60 + 1, 2**60, 3]),
    "nullable long": pd.array([2**60 + 1, None, 2**60], "Int64"),
    "long category": pd.Categorical([2**60 + 1, None, 2**60]),
    "float32": np.array([0.1, math.nan, 2], np.float32),
    "bool": np.array([True, False, True]),
    "objects": np.array(["a", None, "b"], object),
    "string": pd.array(["a", None, "b"], "string"),
    "text category": pd.Categorical(["a", None, "b"]),
    "zoned": HOURS[:3],
    "periods": MONTHS[:3],
    "period category": pd.Categorical(MONTHS[:3]),
    "sparse": pd.arrays.SparseArray([0, 2**60 + 1, 2**60]),
    "arrow empty": arrow([None] * 3),
    "arrow long": arrow([2**60 + 1, None, 2**60]),
    "arrow float": arrow([0.5, 1.5, None]),
    "arrow text": arrow(["a", None, "b"]),
    "arrow date": arrow([dt.date(2024, 3, 4), None, dt.date(1960, 1, 1)]),
    "arrow dictionary": arrow(["a", None, "b"], pa.dictionary(pa.int8(), pa.string())),
}


def assert_same_at_any_row_count(names):
    X = pd.DataFrame({name: DTYPES[name] for name in names})
    schema, matrix = read_training(X, [name for name in names if "long" in name])
    for rows in ([0], [1], [2], [0, 1, 2], [0, 1, 2] * 3):
        assert_array_equal(read_like(X.iloc[rows], schema), matrix[rows])


@pytest.mark.parametrize(
    "names", [["cut", "other cut"], ["arrow empty", "arrow long", "arrow float"], list(DTYPES)]
)
def test_the_row_count_changes_nothing(names):
    assert_same_at_any_row_count(names)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(list(DTYPES)), min_size=1, max_size=3, unique=True))
def test_the_row_count_changes_nothing_in_any_mix_of_dtypes(names):
    assert_same_at_any_row_count(names)
