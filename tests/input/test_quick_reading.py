"""The shortcuts for wide frames of categories give what the long ways do."""

import numpy as np
import pandas as pd
import pytest

from rfcore._input import read_training
from rfcore._input.columns import Coded
from rfcore._input.digest import digest_dense


@pytest.mark.parametrize("n_values", [0, 1, 20, 128])
@pytest.mark.parametrize("n_rows", [1, 4, 1003])
def test_small_codes_are_counted(n_values, n_rows):
    codes = np.random.default_rng(0).integers(-1, n_values, 2 * n_rows, np.int8)[::2]
    expected = [np.count_nonzero(codes == code) for code in range(n_values)]
    assert Coded(codes, list(range(n_values))).counts.tolist() == expected


def test_a_later_column_widens_the_matrix():
    dates = pd.to_datetime(["2020-01-01 00:00:01", "2020-01-01 00:00:02"] * 2)
    frame = pd.DataFrame({"c": pd.Categorical(list("baab")), "x": np.float32(0.1), "t": dates})
    matrix = read_training(frame)[1]
    np.testing.assert_array_equal(matrix[:, 0], [1, 0, 0, 1])
    np.testing.assert_array_equal(matrix[:, 1], np.float32(0.1))
    np.testing.assert_array_equal(np.diff(matrix[:, 2]), [1e6, -1e6, 1e6])


def test_the_digest_is_the_same_by_rows_and_by_columns():
    X = np.random.default_rng(0).random((7, 5))
    assert digest_dense(np.asfortranarray(X), 3, 2) == digest_dense(X, 3, 2)
