"""A cluster of worker processes for each test module."""

import pytest


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    dask_cluster = pytest.importorskip("dask_cluster")
    with dask_cluster.local_client(tmp_path_factory.mktemp("dask")) as client:
        yield client
