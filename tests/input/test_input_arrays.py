"""Arrays and lists as X, and the refusal of bad shapes."""

import re
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rfcore._input import MAX_COLUMNS, MAX_ROWS, Schema, read_extending, read_like, read_training
from rfcore._input.amounts import parse_number
from rfcore._input.labels import as_real_targets
from rfcore._input.parsing import LIKE_CODES, NOT_NUMBERS, parse_numbers
from rfcore._input.weights import as_weights

NAN = np.nan
GRID = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-2, ::2]])
def test_float_arrays_are_not_copied(dtype, view):
    X = view(GRID.astype(dtype))
    X.flags.writeable = False
    schema, matrix = read_training(X)
    assert schema == Schema.of_numbers(X.shape[1])
    assert matrix is X
    assert read_like(X, schema) is X
    assert read_extending(X, schema)[1] is X


@pytest.mark.parametrize(
    ("dtypes", "expected"),
    [("? i1 u1 i2 u2 f2 >f4", np.float32), ("i4 u4 i8 u8 >f8 >i4 g O U8 S8 T", np.float64)],
)
def test_the_narrowest_lossless_float_is_chosen(dtypes, expected):
    for dtype in dtypes.split():
        if dtype == "T" and not hasattr(np.dtypes, "StringDType"):  # new in NumPy 2
            continue
        X = np.eye(3, dtype=int).astype(dtype)
        schema, matrix = read_training(X)
        assert matrix.dtype == expected
        assert_array_equal(matrix, np.eye(3))
        assert_array_equal(read_like(X, schema), np.eye(3))


def test_unaligned_arrays_are_aligned():
    X = np.frombuffer(b"\0" + GRID.tobytes(), offset=1).reshape(4, 3)
    assert not X.flags.aligned
    for matrix in (read_training(X)[1], read_like(X, Schema.of_numbers(3))):
        assert matrix.flags.aligned
        assert_array_equal(matrix, GRID)
    for amounts in as_real_targets(X, "y"), as_weights(X.ravel(), X.size):
        assert amounts.flags.aligned
        assert_array_equal(amounts.ravel(), GRID.ravel())


@pytest.mark.parametrize("dtype", [float, int, object, str])
@pytest.mark.parametrize("container", [lambda X: X, list])
def test_masked_cells_are_missing(dtype, container):
    X = np.ma.array(np.array([[1, 2], [3, 4]]).astype(dtype), mask=[[0, 1], [0, 0]])
    schema, matrix = read_training(container(X))
    assert type(matrix) is np.ndarray
    assert_array_equal(matrix, [[1, NAN], [3, 4]])
    assert_array_equal(read_like(container(X), schema), matrix)
    assert_array_equal(read_training(container(X), [1])[1], [[1, NAN], [3, 0]])
    assert int(X.data[0, 1]) == 2


def test_nested_lists_keep_each_columns_type():
    schema, matrix = read_training([[1, "b", None], (np.inf, "a", "2"), [NAN, None, 3.5]])
    assert schema.kinds == ("number", "category", "number")
    assert_array_equal(matrix, [[1, 1, NAN], [np.inf, 0, 2], [NAN, NAN, 3.5]])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text("0159.eE+-_ x\0\ud800٣", max_size=6)
    | st.sampled_from(["-Inf", "nan", "nan(1)", "1e999"])
)
def test_the_kernel_parses_text_as_python_does(text):
    numbers, flags = parse_numbers(np.array([[text]], object))
    assert bool(flags[0] & NOT_NUMBERS) == (parse_number(text) is None)
    if not flags[0] & NOT_NUMBERS:
        assert_array_equal(numbers[0, 0], float(text))
        assert bool(flags[0] & LIKE_CODES) == bool(re.match(r" *[+-]?0[0-9]", text))


@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-1][::-1]])
def test_objects_are_parsed_in_bulk_unless_a_late_row_says_otherwise(view, monkeypatch):
    monkeypatch.setattr("rfcore._input.filling._BLOCK_CELLS", 500)
    X = np.array([[0.5, True, "1.5", np.int8(3), "1", "1", 1]] * 200, object)
    X[-1] = [None, False, 2, np.float32(0.25), "01", "one", Fraction(1, 4)]
    schema, matrix = read_training(view(X))
    assert schema.kinds == ("number",) * 4 + ("category",) * 2 + ("number",)
    assert_array_equal(matrix[-2:], [[0.5, 1, 1.5, 3, 1, 0, 1], [NAN, 0, 2, 0.25, 0, 1, 0.25]])
    assert_array_equal(read_like(view(X), schema), matrix)


def test_long_integers_beside_floats_stay_apart():
    schema, matrix = read_training([[2**60 + 1, 0.5], [2**60, 1.5]], [0])
    assert schema.levels[0].tolist() == [2**60, 2**60 + 1]
    assert_array_equal(matrix[:, 0], [1, 0])


def test_dicts_are_matched_by_key_and_absent_keys_are_missing():
    schema, matrix = read_training([{"a": 1, "b": "x"}, {"b": "y"}, {"b": "x", "a": 3}])
    assert schema.names == ("a", "b")
    assert_array_equal(matrix, [[1, 0], [NAN, 1], [3, 0]])
    assert_array_equal(read_like([{"c": [], "b": "y", "a": None}], schema), [[NAN, 1]])


def test_structured_arrays_have_names():
    schema, matrix = read_training(np.array([(1, "y"), (2, "x")], dtype=[("n", "i4"), ("t", "U1")]))
    assert schema.names == ("n", "t")
    assert_array_equal(matrix, [[1, 1], [2, 0]])


def test_objects_with_an_array_method_are_read():
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return GRID

    assert_array_equal(read_training(Wrapper())[1], GRID)


@pytest.mark.parametrize("marks", [[1], (1,), {1}, np.array([1]), [False, True, False]])
def test_categorical_features_by_position_or_mask(marks):
    X = GRID.copy()
    schema, matrix = read_training(X, marks)
    assert schema.level_counts.tolist() == [-1, 4, -1]
    assert schema.levels[1].tolist() == [1, 4, 7, 10]
    assert_array_equal(matrix[:, 1], [0, 1, 2, 3])
    assert_array_equal(read_like(np.array([[0, 7.0, 0], [0, 8, 0]]), schema)[:, 1], [2, -1])
    assert_array_equal(X, GRID)


@pytest.mark.parametrize("marks", [None, "from_dtype", [], np.array([]), [False, False]])
def test_categorical_features_that_mark_nothing(marks):
    assert read_training([[1, "a"]], marks)[0].kinds == ("number", "category")


def test_codes_in_a_narrow_range_skip_unused_levels():
    X = np.tile(np.array([[127], [-128], [0]], dtype=np.int8), (1000, 1))
    schema, matrix = read_training(X, [0])
    assert schema.levels[0].tolist() == [-128, 0, 127]
    assert_array_equal(matrix[:, 0], [2, 0, 1] * 1000)


@pytest.mark.parametrize("marks", ["a", 1, [3], [-1], [True], [0.5], ["z"], [0, "a"]])
def test_bad_categorical_features_are_refused(marks):
    with pytest.raises(ValueError, match="categorical_features"):
        read_training([{"a": 1, "b": 2}], marks)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(3), "Reshape your data"),
        ([1, 2, 3], "Reshape your data"),
        (["ab", "cd"], "Reshape your data"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ([[[1, 2]], [[3, 4]]], "3 dimensions"),
        ([], "0 sample"),
        (np.zeros((0, 3)), "0 sample"),
        (
            np.zeros((12, 0)),
            r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required.",
        ),
        ([[], []], "0 feature"),
        ([[1, 2, 3], [3]], "row 0 has 3 cells, but row 1 has 1"),
        ([[1, 2, 3], 3], "row 1 is a int"),
        ([{"a": 1}, [1]], "mixes dicts"),
        ([{1: 1}], "key 1"),
        (np.ones((2, 3)) * 1j, "Complex data not supported"),
        ([[1, 2, 1j]], "column 2.*Complex data not supported"),
        ([[1, 2, 10**400]], "column 2.*too large"),
        (None, "NoneType"),
        ("train.csv", "of type str"),
        (np.broadcast_to(0.0, (MAX_ROWS + 1, 3)), "limit is 1,073,741,824"),
        (np.broadcast_to(0, (3, MAX_COLUMNS + 1)), "limit is 16,777,216"),
        ([range(MAX_COLUMNS + 1)], "limit is 16,777,216"),
    ],
)
def test_bad_tables_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        read_training(X)
    with pytest.raises(ValueError, match=message):
        read_like(X, Schema.of_numbers(3))


def test_a_cell_of_an_unknown_type_is_refused():
    X = GRID.astype(object)
    X[0, 1] = {"foo": "bar"}
    with pytest.raises(TypeError, match=r"column 1.*argument must be .* string.* number"):
        read_training(X)


@pytest.mark.parametrize("read", [read_like, read_extending])
def test_another_width_is_refused(read):
    with pytest.raises(ValueError, match="X has 3 features, but Forest is expecting 4 features as"):
        read(GRID, Schema.of_numbers(4), "Forest")


def test_arrays_and_lists_import_no_other_library():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from rfcore._input import read_like, read_training\n"
        "read_like([[2, 'b']], read_training([[1, 'a']])[0])\n"
        "print(*{'scipy', 'pandas', 'polars', 'pyarrow', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
