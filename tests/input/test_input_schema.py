"""Storing, extending and uniting schemas."""

import copy
import datetime as dt
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rfcore._input import Schema, read_extending, read_like, read_training, unite_schemas
from rfcore._storage.columns import restore_columns, store_columns
from rfcore._storage.entries import DamageError


def table(cells):
    return [{"c": cell} for cell in cells]


def ordered(cells, order):
    return pd.DataFrame({"c": pd.Categorical(list(cells), list(order), ordered=True)})


def schema_of(X):
    return read_training(X, ["c"])[0]


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["a\0", "", "é"], object),
        ([None], object),
        ([True, False], bool),
        ([1.0, -(2**63)], np.int64),
        ([2**64 - 1, 0], np.uint64),
        ([0.5, np.inf, 1], np.float64),
        ([dt.date(2024, 3, 4)], "M8[us]"),
        ([dt.timedelta(1)], "m8[us]"),
    ],
)
def test_levels_come_back_exactly(cells, dtype):
    schema = schema_of(table(cells))
    stored = {}
    for key, entry in store_columns(schema).items():
        if isinstance(entry, np.ndarray):
            assert not entry.dtype.hasobject
            stored[key] = entry.copy()
        else:
            stored[key] = json.loads(json.dumps(entry, allow_nan=False))
    for restored in (restore_columns(stored), pickle.loads(pickle.dumps(schema))):
        assert restored == schema
        assert restored.profiles == schema.profiles
        assert hash(restored) == hash(schema)
        assert restored.levels[0].dtype == dtype
        assert_array_equal(read_like(table(cells), restored), read_like(table(cells), schema))


def test_a_level_that_no_dtype_holds_is_refused():
    with pytest.raises(ValueError, match=r"column 'c'.*Convert the column to text"):
        schema_of(table([2**70 + 1]))


def test_the_state_is_small_and_holds_no_cache():
    assert len(pickle.dumps(store_columns(Schema.of_numbers(50_000)))) < 51_000
    schema = schema_of(ordered("ab", "ab"))
    before = pickle.dumps(schema)
    read_like(table("a"), schema)
    assert pickle.dumps(schema) == before
    assert copy.deepcopy(schema) == schema


def test_schemas_are_immutable_values():
    schema = schema_of(ordered("ab", "ab"))
    for other in (table("ab"), ordered("ab", "ba"), ordered("abb", "ab"), ordered("ab", "abc")):
        assert schema != schema_of(other)
    with pytest.raises(AttributeError):
        schema.names = None
    with pytest.raises(ValueError, match="read-only"):
        schema.levels[0][0] = "z"


@pytest.mark.parametrize(
    "change",
    [
        {"names": ["c", "d"]},
        {"names": [1]},
        {"names": "c"},
        {"kinds": np.array([9], np.uint8)},
        {"kinds": np.array([0], np.uint8)},
        {"kinds": np.array([], np.uint8)},
        {"kinds": [3]},
        {"levels_0": ["a", "a"]},
        {"levels_0": ["a", ["b"]]},
        {"levels_0": np.array([1, 1])},
        {"levels_0": np.array([1, np.nan])},
        {"levels_0": np.array([[1, 2]])},
        {"levels_0": np.array(["a", "b"], object)},
        {"levels_1": ["a"]},
        {"unseen_0": 2.0},
        {"unseen_0": np.nan},
        {"unseen_0": "0"},
        {"profile_1": [2, 1, None]},
        {"profiles": [{"column": 0}]},
        {"by_position": 1},
        {"labels": ["0", "1"]},
        {"labels": [0]},
    ],
    ids=str,
)
def test_a_damaged_state_is_refused(change):
    with pytest.raises(DamageError):
        restore_columns(store_columns(schema_of(ordered("ab", "ab"))) | change)


@pytest.mark.parametrize(
    "change",
    [
        {"column": 1},
        {"n_novel": 3},
        {"n_rows": 2.0},
        {"spellings": [1]},
        {"zone": 9},
        {"doubted": ""},
    ],
    ids=str,
)
def test_a_damaged_profile_is_refused(change):
    state = store_columns(schema_of(ordered("ab", "ab")))
    with pytest.raises(DamageError, match=next(iter(change))):
        restore_columns(state | {"profiles": [state["profiles"][0] | change]})


def test_an_incomplete_state_is_refused():
    state = store_columns(schema_of(ordered("ab", "ab")))
    for absent in set(state) - {"profiles"}:  # which earlier formats lack
        with pytest.raises(DamageError):
            restore_columns({key: state[key] for key in state if key != absent})


def test_new_levels_are_appended():
    schema = schema_of(table("md"))
    extended, matrix = read_extending(table(["z", "m", None, "a"]), schema)
    assert extended.levels[0].tolist() == ["d", "m", "a", "z"]
    assert_array_equal(matrix[:, 0], [3, 1, np.nan, 2])
    assert schema.levels[0].tolist() == ["d", "m"]
    assert read_extending(table("d"), schema)[0] == schema


def test_extending_keeps_to_one_family():
    assert read_extending(table([0.5]), schema_of(table([2])))[0].levels[0].tolist() == [2, 0.5]
    assert read_extending(table("a"), schema_of(table([None])))[0].levels[0].tolist() == ["a"]
    with pytest.raises(ValueError, match="column 'c'"):
        read_extending(table([1]), schema_of(table("a")))


def test_an_order_grows_at_its_end():
    schema = schema_of(ordered("lm", "lm"))
    extended, matrix = read_extending(ordered("hl", "almxh"), schema)
    assert extended.levels[0].tolist() == list("lmxh")
    assert extended.unseen_positions == {0: 0.5}
    assert_array_equal(matrix[:, 0], [3, 0])


@pytest.mark.parametrize(
    "batch", [ordered("x", "lxm"), ordered("x", "x"), ordered("x", "mlx"), table("x")]
)
def test_a_level_with_no_place_at_the_end_is_refused(batch):
    with pytest.raises(ValueError, match=r"column 'c'.*'x' is new"):
        read_extending(batch, schema_of(ordered("lm", "lm")))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(0, 9), min_size=1), min_size=1, max_size=4))
def test_codes_keep_their_meaning_through_extending_and_uniting(batches):
    schemas, matrices = zip(*(read_training(table(cells), ["c"]) for cells in batches), strict=True)
    united, maps = unite_schemas(schemas)
    assert united == schema_of(table(cell for cells in batches for cell in cells))
    extended = schemas[0]
    for cells, matrix, code_map in zip(batches, matrices, maps, strict=True):
        assert united.levels[0][code_map[0][matrix[:, 0].astype(int)]].tolist() == cells
        extended, codes = read_extending(table(cells), extended)
        assert extended.levels[0][codes[:, 0].astype(int)].tolist() == cells
    assert_array_equal(read_like(table(batches[0]), extended), matrices[0])


def test_united_orders_share_one_unseen_position():
    united, maps = unite_schemas([schema_of(ordered("l", "lm")), schema_of(ordered("m", "lm"))])
    assert united == schema_of(ordered("lm", "lm"))
    assert maps == [{}, {}]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (table("a"), [{"d": "a"}], "column 0 is 'c' in one and 'd'"),
        (table("a"), [{"c": "a", "d": 1}], "only one has column 'd'"),
        (table("a"), [["a"]], "one has none"),
        ([[1]], [[1, 2]], "one has 1 and one has 2"),
        (table("a"), table([1]), "column 'c' as 'category' and another as 'number'"),
        (table("a"), pd.DataFrame({"c": pd.Categorical([1])}), "column 'c'.*mix"),
        (ordered("a", "ab"), ordered("a", "ba"), "ordered column 'c'"),
    ],
)
def test_other_columns_are_not_united(first, second, message):
    with pytest.raises(ValueError, match=message):
        unite_schemas([read_training(first)[0], read_training(second)[0]])
