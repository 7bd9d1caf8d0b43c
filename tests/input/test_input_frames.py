"""One table gives one schema and one matrix, whichever library holds it."""

import datetime as dt
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rfcore._input import SparseMatrix, read_like, read_training

NAN = np.nan
DAY = 86_400e6
TOKYO = dt.timezone(dt.timedelta(hours=9))
# Cells, kind, and the floats worked by hand.
COLUMNS = {
    "float": ([1.5, None, -np.inf], "number", [1.5, NAN, -np.inf]),
    "int": ([3, 4, None], "number", [3, 4, NAN]),
    "full": ([3, 4, 5], "number", [3, 4, 5]),
    "bool": ([None, True, False], "number", [NAN, 1, 0]),
    "decimal": ([Decimal("0.10"), None, Decimal("2.00")], "number", [0.1, NAN, 2]),
    "empty": ([None, None, None], "number", [NAN, NAN, NAN]),
    "text": (["é", None, "b"], "category", [1, NAN, 0]),
    "digits": (["1", "2.5", None], "number", [1, 2.5, NAN]),
    "date": ([dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)], "datetime", [DAY, NAN, -DAY]),
    "naive": ([dt.datetime(1970, 1, 1, 0, 0, 0, 7), None, None], "datetime", [7, NAN, NAN]),
    "zoned": ([None, dt.datetime(1970, 1, 2, 9, tzinfo=TOKYO), None], "datetime", [NAN, DAY, NAN]),
    "span": ([dt.timedelta(days=-1), None, dt.timedelta(0)], "duration", [-DAY, NAN, 0]),
    "time": ([dt.time(12), None, dt.time(0, 0, 1)], "duration", [DAY / 2, NAN, 1e6]),
}


def in_chunks(columns):
    table = pa.table(columns)
    return pa.concat_tables([table[:1], table[:0], table[1:]])


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


HOLDERS = {
    "pandas": pd.DataFrame,
    "pandas-object": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas-nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas-arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow-chunks": in_chunks,
    "arrow-batch": pa.record_batch,
    "narwhals": lambda columns: nw.from_native(pl.DataFrame(columns)),
    "dicts": records,
}
every_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def assert_reads_as(X, schema, expected):
    """Check the whole table, and single rows, which take a shorter way."""
    assert_array_equal(read_like(X, schema), expected)
    for i in range(3):
        assert_array_equal(read_like(X[i : i + 1], schema), np.asarray(expected)[i : i + 1])


@every_holder
@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("names", [list(COLUMNS), *([name, "full"] for name in COLUMNS)], ids=str)
def test_every_library_gives_the_same_matrix(hold, repeats, names):
    X = hold({name: COLUMNS[name][0] * repeats for name in names})
    names = tuple(dict.fromkeys(names))
    expected = np.array([COLUMNS[name][2] * repeats for name in names]).T
    schema, matrix = read_training(X)
    assert schema.names == names
    assert schema.kinds == tuple(COLUMNS[name][1] for name in names)
    assert_array_equal(matrix, expected)
    assert_reads_as(X, schema, expected)


@every_holder
def test_any_column_can_be_marked_as_a_category(hold):
    columns = {name: cells * 4 for name, (cells, _, _) in COLUMNS.items()}
    expected_schema, expected = read_training(records(columns), list(columns))
    schema, matrix = read_training(hold(columns), list(columns))
    assert schema == expected_schema
    assert schema.levels[1].dtype == np.int64
    assert schema.levels[8].tolist() == [dt.datetime(1969, 12, 31), dt.datetime(1970, 1, 2)]
    assert matrix.dtype == np.float32
    assert_array_equal(matrix, expected)
    assert_reads_as(hold(columns), schema, expected)


@every_holder
@pytest.mark.parametrize("n_rows", [1, 20])
def test_an_all_missing_column_fits_any_kind(hold, n_rows):
    schema, _ = read_training(records({name: entry[0] for name, entry in COLUMNS.items()}))
    for gap in (None, NAN):
        X = hold({name: [gap] * n_rows for name in COLUMNS})
        assert np.isnan(read_like(X, schema)).all()


def test_every_marker_of_a_gap_is_missing():
    gaps = [None, NAN, pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN"), np.float32("nan")]
    schema, matrix = read_training(pd.DataFrame({"c": ["a", *gaps]}, dtype=object))
    assert schema.levels[0].tolist() == ["a"]
    assert_array_equal(matrix[:, 0], [0] + [NAN] * len(gaps))


def categoricals(cells, order, ordered):
    frame = pd.DataFrame({"c": pd.Categorical(cells, order, ordered=ordered)})
    dtype = pl.Enum(order) if ordered else pl.Categorical
    return [frame, pa.table(frame), pl.DataFrame({"c": cells}, schema={"c": dtype})]


@pytest.mark.parametrize("repeats", [1, 400])
def test_unordered_levels_are_those_that_occur_sorted(repeats):
    for X in categoricals(["7", None, "12", "?"] * repeats, ["?", "unused", "7", "12"], False):
        schema, matrix = read_training(X)
        assert schema.levels[0].tolist() == ["12", "7", "?"]
        assert_array_equal(matrix[:, 0], [1, NAN, 0, 2] * repeats)


def test_levels_are_matched_by_value():
    schema, _ = read_training([{"c": "ant"}, {"c": "bee"}, {"c": "cow"}])
    for ordered in (False, True):
        for X in categoricals(["cow", "z", None] * 4, ["z", "cow"], ordered):
            assert_reads_as(X, schema, [[2], [-1], [NAN]] * 4)
    codes, _ = read_training(pd.DataFrame({"c": pd.Categorical([5, 1])}))
    assert_reads_as(pl.DataFrame({"c": [1.0, 5.0, 1.5]}), codes, [[0], [1], [-1]])


def test_ordered_levels_keep_their_declared_places():
    order = ["low", "mid", "high"]
    for X in categoricals(["low", "low", None, "low", "high"], order, True):
        schema, matrix = read_training(X)
        assert schema.kinds == ("ordered",)
        assert schema.levels[0].tolist() == order
        assert schema.level_counts.tolist() == [-1]
        assert_array_equal(matrix[:, 0], [0, 0, NAN, 0, 2])
        later = pd.DataFrame({"c": ["mid", "new", None] * 4})
        assert_reads_as(later, schema, [[1], [0.5], [NAN]] * 4)


def test_arrow_chunks_may_have_their_own_dictionaries():
    chunks = [
        pa.DictionaryArray.from_arrays(pa.array([0, 1, None], pa.uint8()), ["b", None]),
        pa.DictionaryArray.from_arrays(pa.array([None, 1, 0], pa.uint8()), ["a", "b"]),
    ]
    schema, matrix = read_training(pa.table({"c": pa.chunked_array(chunks)}))
    assert schema.levels[0].tolist() == ["a", "b"]
    assert_array_equal(matrix[:, 0], [1, NAN, NAN, NAN, 1, 0])


def ordered_chunks(*orders):
    chunks = [pa.DictionaryArray.from_arrays([0], list(order), ordered=True) for order in orders]
    return pa.table({"c": pa.chunked_array(chunks)})


@pytest.mark.parametrize("orders", [("SL", "SML"), ("ML", "SM"), ("SML", "M")])
def test_ordered_chunks_get_the_order_that_agrees_with_all(orders):
    assert read_training(ordered_chunks(*orders))[0].levels[0].tolist() == list("SML")


@pytest.mark.parametrize("orders", [("SL", "SM"), ("SML", "LM")])
def test_ordered_chunks_that_settle_no_order_are_refused(orders):
    with pytest.raises(ValueError, match=r"column 'c'.*order of '[LM]' and '[LM]'"):
        read_training(ordered_chunks(*orders))
    assert read_like(ordered_chunks(*orders), read_training([{"c": "S"}])[0])[0, 0] == 0


@pytest.mark.parametrize("used", [["a"], ["a", "odd"]])
@pytest.mark.parametrize("dtype", [pa.string_view(), pa.binary_view(), pa.large_binary()])
def test_one_row_of_any_arrow_type_reads_as_among_many(used, dtype):
    table = pa.table({"a": [1, 2] * 6, "odd": pa.array([None, "x"] * 6, dtype)})
    X = table.to_pandas(types_mapper=pd.ArrowDtype)
    schema, matrix = read_training(X[used])
    assert_reads_as(X, schema, matrix)


@pytest.mark.parametrize("beside", [0.5, 1, True, "a"])
@pytest.mark.parametrize("dtype", ["Int64", "category", "int64[pyarrow]", object])
def test_long_identifiers_stay_apart_beside_any_column(beside, dtype):
    ids = pd.Series([2**60 + 1, None, 2**60], dtype="Int64").astype(dtype)
    X = pd.DataFrame({"id": ids, "other": beside})
    schema, matrix = read_training(X, ["id"])
    assert_array_equal(matrix[:, 0], [1, NAN, 0])
    assert_reads_as(X, schema, matrix)


def test_pandas_intervals_periods_and_sparse_columns():
    X = pd.DataFrame(
        {
            "bin": pd.cut([15, NAN, 5], [0, 9, 20]),
            "month": pd.PeriodIndex(["1970-02", None, "1970-01"], freq="M"),
            "sparse": pd.arrays.SparseArray([0, 2, 0]),
        }
    )
    schema, matrix = read_training(X)
    assert schema.levels[0].tolist() == ["(0, 9]", "(9, 20]"]
    assert_array_equal(matrix, [[1, 31 * DAY, 0], [NAN, NAN, 2], [0, 0, 0]])
    assert_reads_as(X, schema, matrix)


ONE_HOT = pd.get_dummies(np.arange(60) % 20, prefix="is", sparse=True)
FEW = np.where(np.arange(60) % 7, 0, np.where(np.arange(60) % 2, 2.5, NAN))


@pytest.mark.parametrize(
    ("extra", "stays_sparse"),
    [
        ({}, True),
        ({"x": pd.arrays.SparseArray(FEW, fill_value=0, kind="block")}, True),
        ({"x": pd.arrays.SparseArray(FEW)}, True),  # NaN is its fill value
        ({"x": pd.arrays.SparseArray(FEW, fill_value=2.5)}, True),
        ({"x": FEW, "y": pd.array([2**40 + 1, None] * 30, "Int64")}, True),
        ({f"x{j}": np.arange(60) for j in range(20)}, False),
        ({"x": ["a", "b"] * 30}, False),
        ({"x": pd.Timestamp(0)}, False),
    ],
)
def test_sparse_columns_stay_sparse_where_the_frame_allows(extra, stays_sparse):
    X = ONE_HOT.assign(**extra)
    is_sparse = {name: isinstance(X[name].dtype, pd.SparseDtype) for name in X}
    dense = pd.DataFrame({n: np.asarray(X[n]) if is_sparse[n] else X[n] for n in X})
    expected_schema, expected = read_training(dense)
    schema, matrix = read_training(X)
    assert schema == expected_schema
    for read in (matrix, read_like(X.iloc[:, ::-1], schema)):
        assert isinstance(read, SparseMatrix) == stays_sparse
        assert_array_equal(read.as_dense() if stays_sparse else read, expected)
    assert_array_equal(read_like(X[:1], schema), expected[:1])
    assert read_training(X, ["is_0"])[0].kinds[0] == "category"


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", "Mm")
def test_time_units_do_not_matter(hold, kind):
    nanoseconds = np.array([-1500, 1500, 10**9], dtype=f"{kind}8[ns]")
    X = hold({"t": nanoseconds, "s": ["a"] * 3})
    schema, matrix = read_training(X)
    assert_array_equal(matrix[:, 0], [-2, 1, 1e6])
    assert_reads_as(X, schema, matrix)
    seconds = pd.DataFrame({"t": np.array([1, 2, 3], dtype=f"{kind}8[s]"), "s": "a"})
    assert_reads_as(seconds, schema, [[1e6, 0], [2e6, 0], [3e6, 0]])


@every_holder
@pytest.mark.parametrize("n_rows", [1, 20])
@pytest.mark.parametrize(
    ("fitted", "later"),
    [("text", "int"), ("int", "text"), ("date", "int"), ("int", "date"), ("span", "date")],
)
def test_another_kind_is_refused_by_name(hold, n_rows, fitted, later):
    schema, _ = read_training(records({"a": [1, 2, 3], "c": COLUMNS[fitted][0]}))
    with pytest.raises(ValueError, match=r"column 'c'.*at fit"):
        read_like(hold({"c": COLUMNS[later][0][:1] * n_rows, "a": [1] * n_rows}), schema)


@every_holder
def test_columns_are_matched_by_name(hold):
    schema, _ = read_training([{"a": 1, "b": 2, "c": "x"}])
    X = hold({"c": ["x"] * 12, "extra": ["1,5"] * 12, "b": [2] * 12, "a": [1] * 12})
    assert_reads_as(X, schema, [[1, 2, 0]] * 12)
    with pytest.raises(ValueError, match=r"lacks columns.*'a', 'c'.*other columns: 'A'"):
        read_like(hold({"b": [1], "A": [1]}), schema)


def test_columns_without_string_names_are_matched_by_position():
    schema, matrix = read_training(pd.DataFrame([[1, "a", 3]], columns=[7, 7, "z"]))
    assert schema.names is None
    assert_array_equal(read_like(pl.DataFrame({"z": [1], "y": ["a"], "x": [3]}), schema), matrix)
    named, _ = read_training([{"a": 1, "b": 2}])
    assert_array_equal(read_like(pd.DataFrame([[3, 4]]), named), [[3, 4]])
    assert_array_equal(read_like(pd.DataFrame({"b": [4], 0: [9], "a": [3]}), named), [[3, 4]])


def test_repeated_names_are_refused_where_they_matter():
    X = pd.DataFrame([[1, 2, 3]], columns=["a", "a", "b"])
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        read_training(X)
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        read_like(X, read_training([{"a": 1}])[0])
    assert_array_equal(read_like(X, read_training([{"b": 1}])[0]), [[3]])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (pl.LazyFrame({"c": [1]}), TypeError, r"lazy.*collect\(\)"),
        (pl.DataFrame({"c": [[1]]}), TypeError, "column 'c'.*list"),
        (pa.table({"c": [{"x": 1}]}), TypeError, "column 'c'.*dict"),
        (pd.DataFrame({"c": [1j]}), ValueError, "column 'c'.*Complex"),
        (pd.Series([1, 2]), ValueError, "Reshape your data"),
        (pl.Series([1, 2]), ValueError, "Reshape your data"),
        (pd.DataFrame({"c": []}), ValueError, "0 sample"),
        (pd.DataFrame(index=[0]), ValueError, "0 feature"),
        ({"c": [1]}, TypeError, "dict"),
    ],
)
def test_bad_frames_are_refused(X, error, message):
    with pytest.raises(error, match=message):
        read_training(X)


def test_a_dask_frame_is_not_gathered():
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(TypeError, match=r"lazy.*rfcore\.dask"):
        read_training(dd.from_pandas(pd.DataFrame({"c": [1]}), npartitions=1))


def test_frames_are_not_modified():
    X = pd.DataFrame({name: entry[0] for name, entry in COLUMNS.items()})
    before = X.copy(deep=True)
    read_like(X, read_training(X, ["float"])[0])
    pd.testing.assert_frame_equal(X, before)


cell_lists = st.sampled_from(
    [st.text("ab\0é", max_size=2), st.integers(-3, 3), st.floats(-2, 2), st.booleans()]
).flatmap(lambda cells: st.lists(st.none() | cells, min_size=3, max_size=19))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(cell_lists)
def test_codes_are_positions_among_the_sorted_values(cells):
    levels = sorted(set(cells) - {None})
    expected = [[NAN if cell is None else levels.index(cell)] for cell in cells]
    for hold in HOLDERS.values():
        X = hold({"c": cells})
        schema, matrix = read_training(X, ["c"])
        assert schema.levels[0].tolist() == levels
        assert_array_equal(matrix, expected)
        assert_reads_as(X, schema, expected)
