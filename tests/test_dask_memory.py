"""A fit on more data than a worker may hold."""

import numpy as np
import pytest

import rfcore

da = pytest.importorskip("dask.array")
dask_cluster = pytest.importorskip("dask_cluster")

LIMIT = 700_000_000  # Dask ends a worker that passes 95% of this; its imports take about 200 MB


def test_data_larger_than_any_workers_memory(tmp_path):
    shape, chunks = (2_000_000, 50), (50_000, -1)
    X = da.random.default_rng(0).integers(0, 100, shape, chunks=chunks) / 10
    assert X.nbytes > LIMIT
    forest = rfcore.RandomForestClassifier(40, max_depth=3, max_features=None, max_samples=2000)
    with dask_cluster.local_client(tmp_path, threads=1, memory_limit=LIMIT) as client:
        workers = set(client.nthreads())
        rfcore.dask.fit(forest.set_params(random_state=0), X, X[:, 7] > 5, client=client)
        assert set(client.nthreads()) == workers  # none was ended and replaced
    assert sum(run.sampling.n_rows for run in forest._model.runs) == len(X)
    rows = np.random.default_rng(1).integers(0, 100, (500, 50)) / 10
    assert forest.score(rows, rows[:, 7] > 5) == 1


def test_no_client():
    with pytest.raises(ValueError, match="There is no Dask client"):
        rfcore.dask.fit(rfcore.RandomForestRegressor(), [[0]], [0])
