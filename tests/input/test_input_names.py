"""Anything that carries names is matched by them."""

import pickle
from collections import namedtuple

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from serving import warned

from rfcore._input import read_extending, read_like, read_training, unite_schemas

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")


def test_rows_that_carry_names_are_matched_by_them():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    schema, matrix = read_training(frame)
    swapped = frame[["b", "a"]]
    for rows in (
        list(swapped.itertuples()),
        [swapped.iloc[0], frame.iloc[1]],
        list(swapped.to_records(index=False)),
    ):
        assert_array_equal(read_like(rows, schema), matrix)
    from_tuples, _ = read_training(list(frame.itertuples(index=False)))
    assert_array_equal(read_like(swapped, from_tuples), matrix)
    assert_array_equal(read_like(frame.set_axis(["x", "y"], axis=1), from_tuples), matrix)
    assert_array_equal(read_like([namedtuple("Row", "x y")(1, 3)], schema), matrix[:1])
    assert "matched by position" in warned(read_like, [namedtuple("Row", "x a")(3, 1)], schema)


@pytest.mark.parametrize("labels", [["a", 0], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])])
def test_labels_that_are_not_all_strings_are_matched_too(labels):
    frame = pd.DataFrame([[1, 2]], columns=labels)
    schema = pickle.loads(pickle.dumps(read_training(frame)[0]))
    for kept in (schema, read_extending(frame, schema)[0], unite_schemas([schema, schema])[0]):
        assert read_like(frame.iloc[:, ::-1], kept).tolist() == [[1, 2]]


def test_integer_labels_are_matched_by_label():
    frame = pd.DataFrame([[1, 2, 3]], columns=[1, 2, 3])
    schema, _ = read_training(frame)
    assert read_like(frame[[2, 1, 3]], schema).tolist() == [[1, 2, 3]]
    numbered = pd.DataFrame([[1, 2]])
    assert read_like(numbered[[1, 0]], read_training(numbered)[0]).tolist() == [[1, 2]]
    assert read_like(pd.DataFrame([[4, 5, 6]]), schema).tolist() == [[4, 5, 6]]


def test_a_mask_with_names_is_matched_by_them():
    marks = pd.Series({"b": True, "a": False})
    assert read_training([{"a": 1, "b": 2}], marks)[0].kinds == ("number", "category")
