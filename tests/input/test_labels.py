import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal
from scipy import sparse

from rfcore._input.labels import as_labels, as_real_targets, encode_labels
from rfcore._input.weights import as_weights


class OnlyArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype=object)


HOLDERS = {
    "list": list,
    "tuple": tuple,
    "objects": lambda values: np.array(values, dtype=object),
    "masked": lambda values: np.ma.array(
        [values[0] if value is None else value for value in values],
        mask=[value is None for value in values],
    ),
    "only __array__": OnlyArray,
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas frame": lambda values: pd.DataFrame({"toarray": pd.array(values)}),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"y": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([pa.array(values)]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow dictionary chunks": lambda values: pa.chunked_array([values]).dictionary_encode(),
    "arrow table": lambda values: pa.table({"y": values}),
    "arrow dictionary table": lambda values: pa.table({"y": pa.array(values).dictionary_encode()}),
}
each_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


@each_holder
@pytest.mark.parametrize(
    ("values", "kinds"),
    [([3, -1, 3], "i"), ([True, False, True], "b"), ([2.0, 1.0, 2.0], "f"), (list("bab"), "OU")],
)
def test_labels_keep_their_values_and_type(hold, values, kinds):
    labels = as_labels(hold(values))
    assert type(labels) is np.ndarray
    assert labels.dtype.kind in kinds
    classes, codes = encode_labels(labels.ravel())
    assert classes.tolist() == sorted(set(values))
    assert codes.tolist() == [1, 0, 1]


@each_holder
@pytest.mark.parametrize("present", [1, True, 1.0, "a", datetime.datetime(2024, 3, 4)])
def test_a_gap_is_refused_with_its_row(hold, present):
    with pytest.raises(ValueError, match=r"truth contains NaN, None.* row 1 "):
        as_labels(hold([present, None, present]), "truth")


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "a"])])
def test_polars_categories_are_read_by_value(dtype):
    assert as_labels(pl.Series(["b", "a"], dtype=dtype)).tolist() == ["b", "a"]
    with pytest.raises(ValueError, match="missing"):
        as_labels(pl.Series(["b", None], dtype=dtype))


def test_text_keeps_the_dtype_that_numpy_gives_it():
    assert encode_labels(as_labels(["no", "yes"]))[0].dtype == "U3"
    assert encode_labels(as_labels(pd.Series(["no", "yes"])))[0].dtype == object


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_give_one_column_per_output(frame):
    table = frame({"a": [1, 2, 3], "b": [4, 5, 6]})
    assert as_labels(table).tolist() == as_real_targets(table).tolist() == [[1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize(
    "values",
    [
        [b"b", b"a"],
        [datetime.date(2024, 3, 5), datetime.date(2024, 3, 4)],
        np.array(["2024-03-05", "2024-03-04"], dtype="datetime64[ns]"),
        pd.Series(pd.to_datetime(["2024-03-05", "2024-03-04"], utc=True)),
        np.array([2, 1], dtype="timedelta64[s]"),
        np.array([2, 1], dtype=">i4"),
        np.array([2**64 - 1, 2**64 - 2], dtype=np.uint64),
        np.array([127, -128], dtype=np.int8),
        [2**70 + 1, 2**70],
        [Decimal(2), Decimal(1)],
        pd.Series([(1, 2), (1, 1)]),
        pd.cut([9, 1], [0, 5, 10]),
    ],
)
def test_unusual_labels_survive_encoding(values):
    classes, codes = encode_labels(as_labels(values))
    assert codes.tolist() == [1, 0]
    assert list(classes[codes]) == list(values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", np.nan], "missing value in row 1"),
        ([1.0, np.inf], "infinity in row 1"),
        (["a", 1], "mixes numbers and text"),
        ([["a", "b"], ["c", 1]], "mixes numbers and text"),
        (["a", b"a"], "mixes bytes and text"),
        ([1.0, 9.99], "Unknown label type: continuous.*9.99.*RandomForestRegressor"),
        ([Decimal("9.99")], "Unknown label type: continuous"),
        ([{}, {}], "Unknown label type"),
        (pd.Series([[1], [1, 2]]), "Unknown label type"),
    ],
)
def test_bad_labels(values, message):
    with pytest.raises(ValueError, match=message):
        as_labels(values)


@pytest.mark.parametrize("read", [as_labels, as_real_targets])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (None, "got None"),
        ([], "empty"),
        (np.zeros((3, 0)), "empty"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ("abc", "single str"),
        ({1, 2}, "single set"),
        ([[1], [1, 2]], "equally many"),
        ([1j], "Complex data not supported"),
        (np.array([1j], dtype=object), "real numbers"),
        (sparse.csr_array(np.eye(2)), "sparse"),
        (np.zeros(2, dtype=[("a", int)]), "structured"),
    ],
)
def test_bad_containers(read, values, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(values, "truth")
    assert "truth" in str(caught.value)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.one_of(
        hnp.arrays(hnp.integer_dtypes() | hnp.unsigned_integer_dtypes(), st.integers(1, 12)),
        hnp.arrays(bool, st.integers(1, 12)),
        st.lists(st.integers(-9, 9), min_size=1),
        st.lists(st.text("abé", max_size=2), min_size=1),
    )
)
def test_encoding_matches_numpy_unique(values):
    labels = as_labels(values)
    classes, codes = encode_labels(labels)
    expected_classes, expected_codes = np.unique(labels, return_inverse=True)
    assert_array_equal(classes, expected_classes, strict=True)
    assert_array_equal(codes, expected_codes.astype(np.int32), strict=True)


@pytest.mark.parametrize("n_classes", [128, 129, 300])
def test_far_apart_labels_on_both_sides_of_the_switch_to_binary_search(n_classes):
    expected = np.random.default_rng(0).permutation(2 * n_classes) // 2
    classes, codes = encode_labels(expected * 10**9)
    assert_array_equal(classes, np.arange(n_classes) * 10**9)
    assert_array_equal(codes, expected.astype(np.int32), strict=True)


@each_holder
def test_real_targets(hold):
    assert_array_equal(as_real_targets(hold([1, 2])).ravel(), [1.0, 2.0], strict=True)
    with pytest.raises(ValueError, match="missing value in row 1"):
        as_real_targets(hold([1.5, None]))
    assert_array_equal(as_real_targets(hold([1.5, None]), allow_missing=True).flat, [1.5, np.nan])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["cheap"], "real numbers.*cheap"),
        ([1, -np.inf], "infinity"),
        ([10**400], "real numbers"),
        (np.array(["2024-03-04"], dtype="datetime64[D]"), "dates"),
    ],
)
def test_bad_real_targets(values, message):
    with pytest.raises(ValueError, match=message):
        as_real_targets(values)


def test_weights():
    assert as_weights(None, 2) is None
    for weights in (2, np.float32(2), np.array(2), [2, 2], pd.Series([2, 2], dtype="Int64")):
        assert_array_equal(as_weights(weights, 2), [2.0, 2.0], strict=True)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative"),
        (-1, "negative"),
        ([1, np.nan], "NaN"),
        ([1, np.inf], "infinity"),
        ([1, 1, 1], "shape"),
        ([[1], [1]], "shape"),
        ([0, 0], "zero"),
        (["a", "b"], "real numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        as_weights(weights, 2)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["US$1,250.50", "(US$3.00)", "US$7.25"], [1250.5, -3, 7.25]),
        (["1.250,5 €", "3,25 €"], [1250.5, 3.25]),
        (np.array(["12%", 0, "7.5%"], object), [12, 0, 7.5]),
    ],
)
def test_targets_may_be_amounts(texts, expected):
    assert as_real_targets(texts).tolist() == expected


@pytest.mark.parametrize("texts", [["2,5", "1,250.75"], ["1.250", "7,5"], ["$5", "?"], ["3/25/24"]])
def test_amounts_without_one_reading_are_no_targets(texts):
    with pytest.raises(ValueError, match=r"^y "):
        as_real_targets(texts)
