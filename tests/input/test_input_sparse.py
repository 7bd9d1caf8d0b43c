"""Sparse X, against SciPy's toarray()."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from rfcore._input import MAX_COLUMNS, Schema, read_extending, read_like, read_training

DENSE = np.array([[0, -2, 0, 1], [0, 0, 0, 0], [np.nan, 0, np.inf, 0], [0, 5, 0, 7]])[
    :, [0, 1, 2, 3, 1, 0]
]
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]


def assert_holds(matrix, expected):
    for form, by_column in ((matrix.as_rows(), False), (matrix.as_columns(), True)):
        assert (form.shape, form.by_column) == (expected.shape, by_column)
        assert (form.indices.dtype, form.indptr.dtype) == (np.int32, np.int64)
        assert form.data.dtype in (np.float32, np.float64)
        assert all(array.flags.c_contiguous for array in (form.data, form.indices, form.indptr))
        assert len(form.data) == len(form.indices) == form.indptr[-1]
        dense = np.zeros(form.shape)
        for i, line in enumerate(dense.T if by_column else dense):
            stored = slice(form.indptr[i], form.indptr[i + 1])
            assert (np.diff(form.indices[stored]) > 0).all()
            line[form.indices[stored]] = form.data[stored]
        assert_array_equal(dense, expected)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("container", [sparse.coo_array, sparse.coo_matrix])
@pytest.mark.parametrize("dense", [DENSE, DENSE.T, DENSE > 0, np.zeros((2, 3))])
def test_every_format_is_read(name, container, dense):
    X = container(dense).asformat(name)
    schema, matrix = read_training(X)
    assert schema == Schema.of_numbers(dense.shape[1])
    for result in (matrix, read_like(X, schema), read_extending(X, schema)[1]):
        assert_holds(result, dense)


def test_blocks_larger_than_a_cell():
    assert_holds(read_training(sparse.bsr_array(DENSE, blocksize=(2, 3)))[1], DENSE)


def test_a_well_formed_matrix_is_not_copied():
    X = sparse.csc_array(DENSE)
    _, matrix = read_training(X)
    assert np.shares_memory(matrix.data, X.data)
    assert np.shares_memory(matrix.indices, X.indices)
    assert matrix.as_columns() is matrix


def test_a_matrix_too_large_to_be_dense():
    X = sparse.coo_array(([3.0], ([99_999], [999_999])), shape=(100_000, 1_000_000))
    matrix = read_training(X)[1].as_columns()
    assert (matrix.indices.tolist(), matrix.indptr[-2:].tolist()) == ([99_999], [0, 1])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.integers(0, 2**16),
    st.integers(0, 150),
    st.sampled_from(["?", "i1", "u8", "f4", "f8"]),
    st.sampled_from([np.int32, np.int64]),
)
def test_duplicates_add_up_as_in_toarray(seed, count, dtype, index_dtype):
    rng = np.random.default_rng(seed)
    data = (
        (rng.integers(-9, 9, count) * 13.1).astype(dtype if dtype[0] == "f" else int).astype(dtype)
    )
    rows, columns = rng.integers(0, [[3], [4]], (2, count))
    arrays = (data, columns, np.r_[0, np.bincount(rows, minlength=3).cumsum()])
    compressed = [sparse.csr_array(arrays, shape=(3, 4)), sparse.csc_array(arrays, shape=(4, 3))]
    for X in compressed:
        X.indices, X.indptr = X.indices.astype(index_dtype), X.indptr.astype(index_dtype)
    for X in (*compressed, sparse.coo_array((data, (rows, columns)), shape=(3, 4))):
        before = pickle.dumps(X)
        _, matrix = read_training(X)
        assert pickle.dumps(X) == before
        assert_holds(matrix, X.toarray())


def with_first(value):
    return lambda array: np.concatenate([[value], array[1:]])


BREAKAGES = [
    ("indices", with_first(-1)),
    ("indices", with_first(6)),
    ("indices", with_first(2**32)),
    ("indices", with_first(0.5)),
    ("indices", lambda array: array[1:]),
    ("data", lambda array: array[1:]),
    ("data", lambda array: array[:, None]),
    ("indptr", with_first(1)),
    ("indptr", lambda array: array[:-1]),
    ("indptr", lambda array: array * 9),
    ("indptr", lambda array: np.r_[0, 99, array[2:]]),
]


@pytest.mark.parametrize(
    ("name", "attribute", "damage"),
    [
        *((name, *breakage) for name in ("csr", "csc", "bsr") for breakage in BREAKAGES),
        ("coo", "row", with_first(4)),
        ("coo", "col", with_first(-1)),
        ("coo", "data", lambda array: array[1:]),
        ("dia", "offsets", lambda array: array[1:]),
        ("lil", "rows", lambda rows: [[99] * len(row) for row in rows]),
        ("lil", "rows", lambda rows: [[0] for _ in rows]),
        ("lil", "rows", lambda rows: rows[1:]),
    ],
)
def test_broken_arrays_are_refused(name, attribute, damage):
    X = sparse.coo_array(DENSE).asformat(name)
    setattr(X, attribute, damage(getattr(X, attribute)))
    with pytest.raises(ValueError, match="Sparse X is broken"):
        read_training(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (sparse.csr_array([[1j]]), "Complex data not supported"),
        (sparse.coo_array([1, 2]), "Reshape your data"),
        (sparse.csr_array((0, 3)), "0 sample"),
        (sparse.coo_array((1, MAX_COLUMNS + 1)), "limit"),
    ],
)
def test_bad_matrices_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        read_training(X)


def test_sparse_matrices_hold_no_categories():
    X = sparse.csr_array(np.eye(2))
    with pytest.raises(ValueError, match=r"column 1.*sparse"):
        read_training(X, [1])
    with pytest.raises(ValueError, match=r"Sparse.*column 'b'"):
        read_like(X, read_training([{"a": 1, "b": "x"}])[0])
    with pytest.raises(ValueError, match="X has 2 features"):
        read_like(X, Schema.of_numbers(3))
