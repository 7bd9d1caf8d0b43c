"""Sparse rows go down the trees as sets, and must end where the same dense rows do."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from rfcore import RandomForestClassifier, RandomForestRegressor

VALUES = {
    "ones": [1.0],
    "counts": [1.0, 2.0, 3.0],
    "signed": [-2.5, -0.1, 0.0, 0.1, 0.1 + 1e-12, 7.0],  # a stored 0, and one float32 for two
    "extreme": [np.nan, -np.inf, np.inf, 1e300, 1.0],
}


def sparse_rows(rng, n_rows, fill, values):
    row, column = np.nonzero(rng.random((n_rows, 30)) < fill)
    return csr_array((rng.choice(VALUES[values], len(row)), (row, column)), (n_rows, 30))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([63, 64, 65, 511, 512, 513, 1100]),
    fill=st.sampled_from([0, 0.02, 0.25, 0.6]),
    trained_on=st.sampled_from(list(VALUES)),
    served=st.sampled_from(list(VALUES)),
    kind=st.sampled_from([RandomForestClassifier, RandomForestRegressor]),
)
@example(
    seed=0, n_rows=5000, fill=0.1, trained_on="counts", served="signed", kind=RandomForestRegressor
)
def test_sparse_rows_end_where_dense_ones_do(seed, n_rows, fill, trained_on, served, kind):
    rng = np.random.default_rng(seed)
    X = sparse_rows(rng, 200, 0.2, trained_on)
    forest = kind(7, random_state=seed, n_jobs=2).fit(X, rng.integers(3, size=200))
    rows = sparse_rows(rng, n_rows, fill, served)
    for each in (rows, rows.astype(np.float32) if served != "extreme" else rows.tocsc()):
        assert_array_equal(forest.apply(each), forest.apply(each.toarray()))
        assert_array_equal(forest._outputs(each), forest._outputs(each.toarray()))


def test_every_row_of_a_group_may_end_in_a_leaf_of_its_own():
    X = csr_array(np.eye(512))
    forest = RandomForestRegressor(1, bootstrap=False).fit(X, np.arange(512))
    assert_array_equal(forest.predict(X), np.arange(512))
