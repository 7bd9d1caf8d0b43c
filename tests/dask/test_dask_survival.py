"""A survival forest on a cluster."""

import pytest
from lifetimes import lifetimes
from numpy.testing import assert_array_equal

import rfcore

da = pytest.importorskip("dask.array")
pytest.importorskip("distributed")


def test_rows_in_memory_give_the_local_forest_and_a_collection_is_refused(client):
    X, y = lifetimes()
    local, remote = (rfcore.RandomSurvivalForest(6, random_state=0) for _ in range(2))
    rfcore.dask.fit(remote, X, y, client=client)
    curves = [each.predict_survival_function(X, True) for each in (local.fit(X, y), remote)]
    assert_array_equal(*curves)
    parts = da.from_array(X, chunks=(200, 4))
    assert_array_equal(rfcore.dask.predict(remote, parts).compute(), local.predict(X))
    with pytest.raises(TypeError, match="RandomSurvivalForest needs all rows in one place"):
        rfcore.dask.fit(remote, parts, da.from_array(y, chunks=200), client=client)
