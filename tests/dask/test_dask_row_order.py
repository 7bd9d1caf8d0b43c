"""Rows keep their targets and their order, however Dask plans a frame."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rfcore
from rfcore import RandomForestRegressor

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
    forest = RandomForestRegressor(1, bootstrap=False, random_state=0)
    rfcore.dask.fit(forest, frame[["x"]], y[form])
    for tree in forest.estimators_:
        values = tree.tree_.value[tree.tree_.children_left < 0].ravel()
        assert len(values) == 300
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


def exact():
    return RandomForestRegressor(1, bootstrap=False)


def fitted_rows(forest):
    leaves = [tree.tree_.value[tree.tree_.children_left < 0].ravel() for tree in forest]
    return set(np.concatenate(leaves).tolist())


def echo():
    """Predicts column a."""
    ids = pd.DataFrame({"a": np.arange(120.0)})
    return RandomForestRegressor(1, bootstrap=False).fit(ids, ids["a"])


def joined_to_one_partition(files):
    return dd.from_pandas(pd.DataFrame({"k": np.arange(20.0)}), 1).merge(files, on="k")


@pytest.mark.parametrize("join", [joined, joined_to_one_partition])
def test_columns_of_one_frame_stay_in_step_after_a_join(client, files, join):
    frame = join(files)
    X, weights = frame[list("abcde")].map_partitions(abs), frame["b"] + 1
    forest = rfcore.dask.fit(exact(), X, frame["y"], sample_weight=weights)
    assert is_paired(forest, X) and fitted_rows(forest) == set(range(120))
    tree = forest[0].tree_
    leaves = tree.children_left < 0
    assert_array_equal(tree.weighted_n_node_samples[leaves], tree.value[leaves].ravel() + 1)


@pytest.mark.parametrize("join", [joined, joined_to_one_partition])
@pytest.mark.parametrize("take", [lambda y: y.to_dask_array(), lambda y: y.compute(), persisted])
def test_targets_that_dask_may_order_otherwise_are_refused(client, files, join, take):
    frame = join(files)
    for X in frame[list("abcde")], frame[list("abcde")].to_dask_array():
        with pytest.raises(ValueError, match=r"could meet another row's y.*one Dask frame"):
            rfcore.dask.fit(exact(), X, take(frame["y"]))


def test_an_index_or_one_array_proves_the_pairing(client, files):
    frame = files.set_index("e")
    X = frame[list("abcd")]
    assert is_paired(rfcore.dask.fit(exact(), X, frame["y"].compute()), X)
    array = joined(files)[["a", "y"]].to_dask_array()
    assert is_paired(rfcore.dask.fit(exact(), array[:, :1], array[:, 1]), files[["a"]])


def test_no_row_of_a_random_splits_test_part_is_fitted(client, files, tmp_path):
    frame = dd.read_parquet(tmp_path, columns=["a", "y"])
    train, test = frame.random_split([0.8, 0.2], random_state=0)
    forest, held_out = rfcore.dask.fit(exact(), train[["a"]], train["y"]), test.compute()
    assert fitted_rows(forest) == set(range(120)) - set(held_out["y"])
    assert_array_equal(rfcore.dask.predict(echo(), test).compute(), held_out["a"])


def test_a_sample_has_the_rows_of_compute(client, files, tmp_path):
    frame = dd.read_parquet(tmp_path, columns=["a", "y"]).sample(frac=0.5, random_state=0)
    rows = frame.compute()
    assert_array_equal(rfcore.dask.predict(echo(), frame).compute(), rows["a"])
    forest = rfcore.dask.fit(exact(), frame[["a"]], rows["y"].to_numpy())
    assert is_paired(forest, frame[["a"]]) and fitted_rows(forest) == set(rows["y"])


STEPS = {
    "filter": lambda frame: frame[frame["a"] % 5 > 0],
    "assign": lambda frame: frame.assign(b=frame["a"] + 0),
    "sample": lambda frame: frame.sample(frac=0.8, random_state=0),
    "split": lambda frame: frame.random_split([0.8, 0.2], random_state=0)[0],
    "by partition": lambda frame: frame.map_partitions(lambda part: part.iloc[:1:-1]),
    "repartition": lambda frame: frame.repartition(npartitions=3),
    "renumber": lambda frame: frame.reset_index(drop=True),
    "shuffle": lambda frame: frame.shuffle("k"),
    "sort": lambda frame: frame.sort_values("k"),
    "join": joined,
    "small join": joined_to_one_partition,
    "distinct": lambda frame: frame.drop_duplicates("a"),
}
TAKES = [lambda y: y.to_dask_array(), lambda y: y.compute(), lambda y: y.compute().to_numpy()]


@pytest.mark.parametrize("seed", range(16))
def test_any_chain_of_steps_gives_dasks_rows_paired_or_is_refused(client, files, tmp_path, seed):
    rng = np.random.default_rng(seed)
    frame = dd.read_parquet(tmp_path, columns=[None, list("kaby"), list("kay")][rng.integers(3)])
    for name in (names := rng.choice(list(STEPS), rng.integers(1, 4))):
        frame = STEPS[name](frame)
    X = frame[[name for name in frame.columns if name not in "ky"]]
    for table in X, frame:
        predictions = rfcore.dask.predict(echo(), table).compute()
        assert_array_equal(predictions, table.compute()["a"], err_msg=str(names))
    rows = set(X.compute()["a"])
    forest = rfcore.dask.fit(exact(), X, frame["y"])
    assert is_paired(forest, X) and fitted_rows(forest) == rows, names
    try:
        forest = rfcore.dask.fit(exact(), X, TAKES[seed % 3](frame["y"]))
    except ValueError as error:
        assert "could meet another row's y" in str(error), names
        assert {"shuffle", "sort", "join", "small join", "distinct"} & set(names)
    else:
        assert is_paired(forest, X) and fitted_rows(forest) == rows, names


def test_a_persisted_frame_has_one_order(client, files):
    frame = persisted(joined(files))
    X, y = frame[list("abcde")], frame["y"].compute().to_numpy()
    assert is_paired(rfcore.dask.fit(RandomForestRegressor(1, bootstrap=False), X, y), X)


@pytest.mark.parametrize("step", [joined, STEPS["distinct"], STEPS["sort"], lambda x: x])
def test_predictions_come_in_the_frames_order(client, files, step):
    forest = echo()
    for X in step(files), step(files)[["a"]]:
        assert_array_equal(rfcore.dask.predict(forest, X).compute(), X.compute()["a"])
    assert rfcore.dask.predict(forest, files[["a"]]).numblocks == (files.npartitions,)
