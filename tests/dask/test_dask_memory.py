"""A fit on more data than a worker may hold."""

import os

import numpy as np
import pytest

import rfcore

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dask_cluster = pytest.importorskip("dask_cluster")

LIMIT = 560_000_000  # a worker is ended at 95% of this; its imports alone take 250 MB


@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="the address sanitizer holds on to freed memory, which alone passes the limit",
)
def test_data_larger_than_any_workers_memory(tmp_path):
    X = da.random.default_rng(0).random((1_440_000, 50), chunks=(24_000, -1))
    assert X.nbytes > LIMIT
    forest = rfcore.RandomForestClassifier(1, bootstrap=False, max_features=2, min_samples_leaf=50)
    y = X[:, 0] + X[:, 1] > 1
    with (
        # By default a worker may queue 1 GiB for sending, if its peer is slow to take it.
        dask.config.set({"distributed.p2p.comm.buffer": "32 MiB"}),
        dask.config.set({"distributed.worker.memory.pause": False}),  # to fail, not to hang
        dask_cluster.local_client(tmp_path, threads=1, memory_limit=LIMIT) as client,
    ):
        workers = set(client.nthreads())
        rfcore.dask.fit(forest.set_params(random_state=0), X, y, client=client)
        assert set(client.nthreads()) == workers  # none was ended and replaced
    assert forest[0].tree_.n_node_samples[0] == len(X)
    rows = np.random.default_rng(1).random((500, 50))
    assert forest.score(rows, rows[:, 0] + rows[:, 1] > 1) > 0.7


def test_no_client():
    with pytest.raises(ValueError, match="There is no Dask client"):
        rfcore.dask.fit(rfcore.RandomForestRegressor(), [[0]], [0])
