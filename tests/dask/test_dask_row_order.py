"""Rows keep their targets and their order, however Dask plans a frame."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rfcore
from rfcore import DataWarning, RandomForestRegressor

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")


@pytest.mark.parametrize("form", ["shuffled", "array", "memory"])
def test_targets_stay_with_their_rows(client, form):
    table = pd.DataFrame({"x": np.arange(300.0), "key": np.arange(300) % 7})
    frame = dd.from_pandas(table.assign(y=table["x"] * 2), npartitions=3)
    if form == "shuffled":
        frame = frame.shuffle("key")
    y = {"shuffled": frame["y"], "array": da.arange(0, 600, 2, chunks=70), "memory": table["x"] * 2}
    forest = RandomForestRegressor(3, bootstrap=False, random_state=0)
    rfcore.dask.fit(forest, frame[["x"]], y[form])
    for tree in forest.estimators_:
        values = tree.tree_.value[tree.tree_.children_left < 0].ravel()
        assert len(values) == 100
        assert_array_equal(tree.predict(pd.DataFrame({"x": values / 2})), values)


@pytest.fixture
def files(tmp_path):
    """Dask reads these in fewer partitions, the fewer columns it needs."""
    for first in range(0, 120, 30):
        ids = np.arange(first, first + 30.0)
        table = pd.DataFrame({"k": ids * 7 % 20} | dict.fromkeys("abcdey", ids))
        table.to_parquet(tmp_path / f"{first:03}.parquet")
    return dd.read_parquet(tmp_path)


def joined(files):
    return files.merge(dd.from_pandas(pd.DataFrame({"k": np.arange(20.0)}), 3), on="k")


def persisted(collection):
    # On Python 3.11, Dask can deadlock if it plans one frame while a local scheduler plans another.
    collection = collection.persist()
    distributed.wait(collection)
    return collection


def is_paired(forest, X):
    """Whether every row was fitted to its own target, which equals each of its cells."""
    for tree in forest.estimators_:
        values = tree.tree_.value[tree.tree_.children_left < 0].ravel()
        if not np.array_equal(tree.predict(values[:, None].repeat(len(X.columns), 1)), values):
            return False
    return True


@pytest.mark.parametrize(
    ("columns", "take"),
    [
        ("a", lambda y: y.to_dask_array()),
        ("a", lambda y: y.compute()),
        ("a", persisted),
        ("abcde", lambda y: y),
    ],
)
def test_rows_meet_their_targets_after_a_join(client, files, columns, take):
    frame = joined(files)
    X, forest = frame[list(columns)], RandomForestRegressor(4, bootstrap=False)
    assert is_paired(rfcore.dask.fit(forest, X, take(frame["y"])), X)


@pytest.mark.parametrize("take", [lambda y: y.to_dask_array(), lambda y: y.compute()])
def test_targets_that_dask_itself_orders_otherwise_warn(client, files, take):
    frame = joined(files)
    X, forest = frame[list("abcde")], RandomForestRegressor(4, bootstrap=False)
    if np.array_equal(X.compute()["a"], frame["y"].compute()):
        pytest.skip("this Dask orders both alike")
    with pytest.warns(DataWarning, match=r"Rows of X may meet another row's y.*one Dask frame"):
        rfcore.dask.fit(forest, X, take(frame["y"]))


def test_a_persisted_frame_has_one_order(client, files):
    frame = persisted(joined(files))
    X, y = frame[list("abcde")], frame["y"].compute().to_numpy()
    assert is_paired(rfcore.dask.fit(RandomForestRegressor(4, bootstrap=False), X, y), X)


@pytest.mark.parametrize("step", [joined, lambda frame: frame.drop_duplicates("a"), lambda x: x])
def test_predictions_come_in_the_frames_order(client, files, step):
    ids = pd.DataFrame({"a": np.arange(120.0)})
    forest, X = RandomForestRegressor(1, bootstrap=False).fit(ids, ids["a"]), step(files)[["a"]]
    assert_array_equal(rfcore.dask.predict(forest, X).compute(), X.compute()["a"])
    assert rfcore.dask.predict(forest, files[["a"]]).numblocks == (files.npartitions,)
