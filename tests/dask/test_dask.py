"""Fits and predictions on a real cluster of worker processes."""

import importlib
import pickle
import re
import sys
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from lifetimes import lifetimes
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from problems import forest_for, make_problem

import rfcore
from rfcore import DataWarning, RandomForestClassifier, RandomForestRegressor
from rfcore._base.threads import thread_count

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
dask_cluster = pytest.importorskip("dask_cluster")
fit_in_parts = pytest.importorskip("dask_in_process").fit_in_parts

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")


def assert_same_forest(one, other):
    assert_equal(one.__getstate__()["_model"], other.__getstate__()["_model"])


def frame_of(parts):
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[0].iloc[:0])


def test_the_cluster_listens_on_loopback_only(client):
    hosts = client.run(dask_cluster.listening_hosts).values()
    assert dask_cluster.listening_hosts().union(*hosts) == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("seven classes", {"categorical_features": [2], "class_weight": "balanced_subsample"}),
        ("absolute error", {"n_estimators": 3, "bootstrap": False}),
        ("two classes", {"max_features": "oob", "decision_threshold": "oob"}),
        ("regression", {"n_estimators": "auto", "max_depth": 3}),
    ],
)
def test_rows_in_memory_give_the_local_forest(client, task, options):
    X, y = make_problem(task, 300, gaps=0.1)
    weights, options = 1 + np.arange(300) % 2, {"n_estimators": 40} | options
    forest = forest_for(task, **options)
    assert rfcore.dask.fit(forest, X, y, sample_weight=weights, client=client) is forest
    assert_same_forest(forest, forest_for(task, **options).fit(X, y, weights))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (rfcore.ExtraTreesClassifier, {"keep_rows": True, "bootstrap": True}),
        (RandomForestClassifier, {"min_samples_leaf": "oob", "calibration": "oob"}),
        (RandomForestClassifier, {"class_sampling": "balanced", "replace": False}),
    ],
)
def test_every_kind_of_sampling_gives_the_local_forest_and_its_predictions(client, kind, options):
    X, y = make_problem("two classes", 200)
    groups = np.arange(200) // 4
    forest = rfcore.dask.fit(kind(30, random_state=0, **options), X, y, groups=groups)
    local = kind(30, random_state=0, **options).fit(X, y, groups=groups)
    assert_same_forest(forest, local)
    chunks = da.from_array(X, (100, -1))
    assert_array_equal(rfcore.dask.predict_proba(forest, chunks).compute(), local.predict_proba(X))
    if forest.keep_rows:
        assert_array_equal(forest.similar_rows(X)[0], local.similar_rows(X)[0])


def test_an_adaptive_cluster_without_workers_is_woken(tmp_path):
    X, y = make_problem("regression", 100)
    with dask_cluster.local_client(tmp_path, n_workers=0, threads=1, processes=False) as asleep:
        asleep.cluster.adapt(minimum=0, maximum=1, interval="50 ms")
        forest = rfcore.dask.fit(forest_for("regression", n_estimators=4), X, y, client=asleep)
    assert_same_forest(forest, forest_for("regression", n_estimators=4).fit(X, y))


def test_sparse_rows_and_a_warm_start(client):
    X, y = make_problem("regression", 200)
    X = scipy.sparse.csr_array(X * (X > 0))
    forest = forest_for("regression", n_estimators=4, warm_start=True).fit(X, y)
    rfcore.dask.fit(forest.set_params(n_estimators=9), X, y)
    local = forest_for("regression", n_estimators=9).fit(X, y)
    assert_array_equal(forest.predict(X), local.predict(X))


def test_each_worker_gets_and_ranks_the_rows_once(client, capsys):
    X, y = make_problem("two classes", 2000)

    def score(truth, predicted):
        client.amm.run_once()  # between rounds, Dask looks for copies to drop
        return np.mean(truth == predicted)

    client.run(dask_cluster.watch_tables)
    options = {"n_estimators": 32, "max_features": "oob", "oob_score": score, "verbose": 1}
    forest = rfcore.dask.fit(forest_for("two classes", **options), X, y)
    assert list(client.run(dask_cluster.stop_watching).values()) == [["received", "ranked"]] * 2
    n_grown = 32 * len(forest.max_features_search_)
    assert n_grown > 32 and f"{n_grown}/{n_grown}" in capsys.readouterr().err


def test_a_worker_killed_during_a_fit_in_memory(client, tmp_path):
    X, y = make_problem("regression", 2000)
    with dask_cluster.dying_once(client, "grow_trees", tmp_path / "died"):
        forest = rfcore.dask.fit(forest_for("regression", n_estimators=32), X, y)
    assert_same_forest(forest, forest_for("regression", n_estimators=32).fit(X, y))


def test_a_worker_killed_while_the_rows_are_sent(client, tmp_path):
    X, y = make_problem("regression", 200)
    with dask_cluster.dying_once(client, "touch_table", tmp_path / "died", at=1):
        forest = rfcore.dask.fit(forest_for("regression", n_estimators=8), X, y)
    assert_same_forest(forest, forest_for("regression", n_estimators=8).fit(X, y))


def test_a_fit_in_memory_that_fails_late_changes_nothing(client):
    X, y = make_problem("regression", 200)
    forest = forest_for("regression", n_estimators=30).fit(X, y)
    model = forest._model
    with pytest.raises(ZeroDivisionError):
        rfcore.dask.fit(forest.set_params(oob_score=lambda *_: 1 / 0), X, -y)
    assert forest._model is model


def test_the_only_holder_of_the_rows_killed(tmp_path):
    X, y = make_problem("regression", 200)
    with (
        dask_cluster.local_client(tmp_path, n_workers=1, threads=1) as alone,
        dask_cluster.dying_once(alone, "grow_trees", tmp_path / "died"),
    ):
        forest = rfcore.dask.fit(forest_for("regression", n_estimators=8), X, y, client=alone)
    assert_same_forest(forest, forest_for("regression", n_estimators=8).fit(X, y))


@pytest.mark.parametrize("by_shuffle", [False, True])
def test_a_worker_killed_in_each_phase_leaves_the_forest_that_one_process_grows(
    client, tmp_path, monkeypatch, by_shuffle
):
    X, y = make_problem("regression", 4000)
    forest = forest_for("regression", n_estimators=2, oob_score=True, categorical_features=[2])
    phases = ["deal_rows", "grow_subtrees"]
    if by_shuffle:
        monkeypatch.setattr("rfcore.dask._tasks._MOST_PIECES", 0)
    else:
        phases += ["survey_partition", "read_partition", "draw_bags", "sum_levels"]
        phases += ["split_sample", "score_out_of_bag"]
    with pytest.warns(DataWarning, match="never out of bag"):
        with dask_cluster.dying_in_each(client, phases, tmp_path):
            rfcore.dask.fit(forest, da.from_array(X, (1000, 3)), da.from_array(y, 1500))
        assert_same_forest(forest, fit_in_parts(forest, X, y, 4))
    other = fit_in_parts(forest.set_params(random_state=1, oob_score=False), X, y, 4)
    assert not np.array_equal(forest.predict(X), other.predict(X))


def test_every_row_reaches_every_tree_with_its_target_and_weight(client):
    ids = np.arange(2003.0)
    X = da.from_array(ids[:, None], ((1000, 0, 2, 1, 1000), 1))
    weights = np.where((ids < 1000) | (ids > 1001), 1 + ids, 0)  # none in the third partition
    forest = RandomForestRegressor(2, bootstrap=False, random_state=0)
    with distributed.get_task_stream() as stream:
        rfcore.dask.fit(forest, X, da.from_array(np.c_[ids, -ids], 700), sample_weight=weights)
    for tree in forest.estimators_:
        leaves = tree.tree_.children_left < 0
        values = tree.tree_.value[leaves, 0, 0]
        assert_array_equal(tree.predict(values[:, None]), np.c_[values, -values])
        assert_array_equal(tree.tree_.weighted_n_node_samples[leaves], 1 + values)
        assert sorted(values) == ids[weights > 0].tolist()
    phases = "survey_partition read_partition count_rows split_sample deal_rows grow_subtrees"
    assert set(phases.split()) <= {dask.utils.key_split(each["key"]) for each in stream.data}


def test_groups_that_span_partitions(client):
    table = pd.DataFrame({"x": np.arange(60.0), "who": [f"c{i % 7}" for i in range(60)]})
    frame, forest = dd.from_pandas(table, 3), forest_for("regression", n_estimators=1)
    local = forest.fit(table[["x"]], table["x"], groups=table["who"]).estimators_samples_
    for groups in frame["who"], [(who, 1) for who in table["who"]]:
        rfcore.dask.fit(forest, frame[["x"]], frame["x"], groups=groups)
        assert_array_equal(forest.estimators_samples_, local)


@pytest.mark.parametrize("form", ["array", "frame"])
def test_no_process_gathers_the_rows(client, form):
    X = da.random.default_rng(0).random((120_000, 50), chunks=(10_000, -1))
    y, partition_bytes = X[:, 0] > 0.5, X.nbytes // 12
    if form == "frame":
        X = dd.from_dask_array(X, columns=[f"x{j}" for j in range(50)])
    client.register_plugin(dask_cluster.LargestValue())
    forest = RandomForestClassifier(1, max_depth=9, max_features=1, random_state=0)
    tracemalloc.start()  # this process is both the client and the scheduler
    try:
        rfcore.dask.fit(forest, X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6 * partition_bytes
    largest = max(client.run(dask_cluster.largest_value).values())
    assert partition_bytes <= largest < 1.5 * partition_bytes
    assert sum(run.sampling.n_rows for run in forest._model.runs) == 120_000


def test_a_frame_with_empty_partitions_and_local_classes_levels_and_gaps(client, tmp_path):
    sizes = pd.CategoricalDtype(["S", "M", "L"], ordered=True)

    def part(n, animal, note, size, label):
        columns = {"animal": animal, "note": note, "size": size, "x": 0.5, "label": label}
        table = pd.DataFrame(columns, index=range(n))
        return table.astype(
            {"animal": "string", "note": "string", "size": sizes, "label": "string"}
        )

    parts = [
        part(0, "ant", None, "S", "a"),
        part(90, "cow", None, "S", "c"),
        part(30, "ant", "tiny", "L", "a"),
        part(0, "ant", None, "S", "a"),
        part(60, "bee", "busy", None, "b"),
    ]
    frame, whole = frame_of(parts), pd.concat(parts)
    X, y = frame.drop(columns="label"), frame["label"]
    forest = rfcore.dask.fit(RandomForestClassifier(3, random_state=0), X, y)
    local = RandomForestClassifier(1).fit(whole.drop(columns="label"), whole["label"])
    assert forest._model.schema == local._model.schema
    assert forest.classes_.tolist() == ["a", "b", "c"]
    assert forest.predict(whole).tolist() == whole["label"].tolist()

    lazy = rfcore.dask.predict(forest, frame)
    assert isinstance(lazy, da.Array) and lazy.numblocks == (5,)
    assert lazy.compute().tolist() == whole["label"].tolist()
    assert_array_equal(rfcore.dask.predict_proba(forest, X).compute(), forest.predict_proba(whole))
    forest.save(tmp_path / "forest")
    assert_same_forest(rfcore.load(tmp_path / "forest"), forest)


def test_booleans_with_gaps_and_sparse_columns_read_as_from_pandas(client):
    table = pd.DataFrame({"flag": [True, False, None] * 20})
    sparse = pd.DataFrame({"c": pd.arrays.SparseArray(np.arange(60) % 6 == 0)})
    for X, y in (table, [1, 9, 2] * 20), (sparse, [1, 0, 0, 0, 0, 0] * 10):
        frame, local = dd.from_pandas(X, 2), RandomForestRegressor(2, bootstrap=False).fit(X, y)
        forest = rfcore.dask.fit(RandomForestRegressor(2, bootstrap=False), frame, y)
        assert forest.feature_kinds_ == ["number"]
        assert forest.predict(X).tolist() == y
        assert rfcore.dask.predict(local, frame).compute().tolist() == y


def test_copies_in_other_partitions_do_not_get_an_identifier_stored(client):
    rows = np.random.default_rng(0).random((60, 2))
    table = pd.DataFrame({"x": rows[:, 0], "mail": [f"user{i}@example.org" for i in range(60)]})
    frame = dd.from_pandas(pd.concat([table] * 2, ignore_index=True), 2)
    forest = rfcore.dask.fit(RandomForestRegressor(1), frame, np.tile(rows[:, 1], 2))
    assert forest.feature_kinds_ == ["number", "ignored"]
    assert b"example.org" not in pickle.dumps(forest)


def test_warnings_about_the_data_reach_the_client(client):
    table = pd.DataFrame({"Unnamed: 0": range(40), "wind": ["north"] * 20 + ["North"] * 20})
    with pytest.warns(DataWarning, match="'wind' of X, the levels 'North' and 'north'") as caught:
        forest = rfcore.dask.fit(RandomForestRegressor(2), dd.from_pandas(table, 2), range(40))
    assert [each.category for each in caught].count(DataWarning) == 1
    assert forest.feature_kinds_ == ["ignored", "category"]
    with pytest.warns(DataWarning, match="column 'wind' of X, 40 of 40 rows"):
        rfcore.dask.predict(forest, dd.from_pandas(table.assign(wind="up"), 1)).compute()
        client.get_events("warn")  # an answer comes only after what the scheduler sent before
    strict = RandomForestClassifier(2, decision_threshold=0.3)
    with pytest.raises(ValueError, match="'a' is the rare one"):
        rfcore.dask.fit(strict, dd.from_pandas(table[["Unnamed: 0"]], 2), ["a"] * 4 + ["b"] * 36)


@pytest.mark.parametrize("labels", [[True, False], [1, 2, 10], ["1", "2", "10"]])
@pytest.mark.parametrize("source", [dd.from_pandas, lambda table, _: frame_of([table, table])])
def test_labels_held_as_objects_give_the_local_classes(client, labels, source):
    table = pd.DataFrame({"x": range(30), "y": pd.Series(labels * 15, dtype=object)[:30]})
    frame, local = source(table, 2), RandomForestClassifier(2).fit(table[["x"]], table["y"])
    forest = rfcore.dask.fit(RandomForestClassifier(2), frame[["x"]], frame["y"])
    assert_array_equal(forest.classes_, local.classes_, strict=True)


@pytest.mark.parametrize("kind", [RandomForestRegressor, rfcore.AutoForestRegressor])
def test_dask_knows_the_size_of_a_forest(kind):
    forest = kind(random_state=0).fit(*make_problem("regression", 200))
    assert 0.5 < dask.sizeof.sizeof(forest) / len(pickle.dumps(forest)) < 5


def test_a_task_of_joblibs_dask_backend_takes_one_thread(client):
    with joblib.parallel_config("dask"):
        tasks = (joblib.delayed(thread_count)(n_jobs) for n_jobs in (None, 3))
        assert joblib.Parallel()(tasks) == [1, 3]


def test_lazy_predictions_equal_local_ones_and_outlast_a_refit(client):
    X, y = make_problem("seven classes", 200)
    chunks = da.from_array(X, ((120, 0, 80), (2, 3)))
    both = forest_for("seven classes", n_estimators=5).fit(X, np.c_[y, y % 2])
    for lazy, local in zip(
        rfcore.dask.predict_proba(both, chunks), both.predict_proba(X), strict=True
    ):
        assert_array_equal(lazy.compute(), local, strict=True)
    strict = forest_for("two classes", n_estimators=5, decision_threshold=0.9).fit(X, y > 3)
    for forest in (both, strict, forest_for("regression", n_estimators=5).fit(X, y)):
        lazy, local = rfcore.dask.predict(forest, chunks), forest.predict(X)
        forest.fit(X, y % 2)
        assert (lazy.shape, lazy.dtype) == (local.shape, local.dtype)
        assert_array_equal(lazy.compute(), local, strict=True)
    some = chunks.rechunk({1: -1})[chunks[:, 0] > 0]
    assert_allclose(rfcore.dask.predict(forest, some).compute(), forest.predict(X[X[:, 0] > 0]))


ROWS, LABELS = np.arange(20.0).reshape(10, 2), np.arange(10) % 2


@pytest.mark.parametrize(
    ("options", "arguments", "error", "message"),
    [
        ({"keep_rows": True, "bootstrap": False}, {}, ValueError, "keep_rows=True needs all"),
        ({}, {"groups": LABELS[:9]}, ValueError, "X has 10 rows and groups has 9"),
        ({"time_feature": 2}, {}, ValueError, "time_feature is 2"),
        ({"class_weight": {7: 1}}, {}, ValueError, "class_weight has the keys"),
        ({"replace": False, "max_samples": 11}, {}, ValueError, "11 distinct draws from 10"),
        ({"class_sampling": "balanced"}, {"y": np.c_[LABELS, LABELS]}, ValueError, "one output"),
        ({"warm_start": True}, {}, ValueError, "rfcore.merge"),
        ({"pos_label": 7}, {}, ValueError, "pos_label=7 is not a class"),
        ({"monotonic_cst": [1]}, {}, ValueError, "monotonic_cst must hold"),
        ({}, {"y": LABELS[:9]}, ValueError, "X has 10 rows and y has 9"),
        ({}, {"y": None}, ValueError, "y: Expected array-like"),
        ({}, {"y": da.from_array(LABELS + 0.5, 5)}, ValueError, "continuous"),
        ({}, {"sample_weight": np.zeros(10)}, ValueError, "zero in every row"),
        ({}, {"sample_weight": -LABELS}, ValueError, "sample_weight is negative"),
        ({}, {"X": da.zeros((0, 2)), "y": da.zeros(0)}, ValueError, "X has no rows"),
        ({}, {"X": da.zeros(10)}, ValueError, r"X has the shape \(10,\)"),
        ({}, {"X": dask.delayed(ROWS)}, TypeError, "Pass a Dask array or frame"),
        ({}, {"X": ROWS, "y": da.from_array(LABELS)}, TypeError, r"Pass y\.compute"),
    ],
)
def test_a_fit_is_refused_before_rows_move_and_changes_nothing(
    client, monkeypatch, options, arguments, error, message
):
    monkeypatch.delattr("rfcore.dask._partitioned.GroveBuilder")
    forest = RandomForestClassifier(2).fit(ROWS, LABELS).set_params(**options)
    model = forest._model
    with pytest.raises(error, match=message):
        rfcore.dask.fit(forest, **{"X": da.from_array(ROWS, 5), "y": LABELS} | arguments)
    assert forest._model is model


def test_partitions_that_read_a_column_differently(client):
    def fit(*texts):
        parts = [pd.DataFrame({"c": text.split()}, dtype="string") for text in texts]
        return rfcore.dask.fit(RandomForestRegressor(2), frame_of(parts), range(3))

    assert fit("01234", "90210 5").categories_[0].tolist() == ["01234", "5", "90210"]
    assert fit(f"{2**62} {2**62 + 1}", "7").feature_kinds_ == ["category"]
    assert fit("1 2", "?").feature_kinds_ == ["number"]
    for stranger in "x", "2024-03-04":
        with pytest.raises(ValueError, match=f"column 'c'.*'{stranger}' does not belong"):
            fit("1 2", stranger)


@pytest.mark.parametrize("change", ["rows", "level", "class"])
def test_a_partition_that_changes_between_the_passes(client, tmp_path, change):
    def read(_):
        first = not (tmp_path / "read").exists()
        (tmp_path / "read").touch()
        table = pd.DataFrame({"level": ["a", "b", "a"], "class": ["a", "b", "a"]})
        if first:
            return table
        return table[:2] if change == "rows" else table.assign(**{change: "z"})

    frame = dd.from_map(read, [0], meta={"level": object, "class": object})
    with pytest.raises(ValueError, match="other rows when it was read a second time"):
        rfcore.dask.fit(RandomForestClassifier(1), frame[["level"]], frame["class"])


@pytest.mark.parametrize("kind", ["AutoForestRegressor", "IsolationForest", "RandomSurvivalForest"])
def test_every_estimator_predicts_lazily(client, kind):
    X, y = make_problem("regression", 60)
    if kind == "RandomSurvivalForest":
        y = np.c_[np.arange(60) % 3 > 0, np.exp(y)]
    forest = getattr(rfcore, kind)(random_state=0).fit(X, y)
    lazy = rfcore.dask.predict(forest, da.from_array(X, ((20, 0, 40), -1)))
    assert lazy.dtype == forest.predict(X).dtype
    assert_array_equal(lazy.compute(), forest.predict(X), strict=True)
    with pytest.raises(TypeError, match=kind):
        rfcore.dask.fit(forest, da.from_array(X), y)


def test_a_survival_forest_takes_rows_in_memory_and_refuses_a_collection(client):
    X, y = lifetimes()
    local, remote = (rfcore.RandomSurvivalForest(6, random_state=0) for _ in range(2))
    rfcore.dask.fit(remote, X, y, client=client)
    curves = [each.predict_survival_function(X, True) for each in (local.fit(X, y), remote)]
    assert_array_equal(*curves)
    parts = da.from_array(X, chunks=(200, 4))
    assert_array_equal(rfcore.dask.predict(remote, parts).compute(), local.predict(X))
    with pytest.raises(TypeError, match="RandomSurvivalForest needs all rows in one place"):
        rfcore.dask.fit(remote, parts, da.from_array(y, chunks=200), client=client)


def test_predictions_compute_nothing_until_asked(client):
    def unreadable():
        raise OSError("the source was read")

    X = da.from_delayed(dask.delayed(unreadable)(), ROWS.shape, float)
    forest = RandomForestClassifier(2).fit(ROWS, LABELS)
    for lazy in rfcore.dask.predict(forest, X), rfcore.dask.predict_proba(forest, X):
        with pytest.raises(OSError, match="the source was read"):
            lazy.compute()


@pytest.mark.parametrize("missing", ["dask", "distributed"])
def test_a_missing_extra_names_the_remedy(missing, monkeypatch):
    monkeypatch.delitem(sys.modules, "rfcore.dask", raising=False)
    monkeypatch.setitem(sys.modules, missing, None)  # so that importing it fails
    with pytest.raises(ImportError, match=rf"needs {missing}\. .* pip install 'rfcore\[dask\]'"):
        importlib.import_module("rfcore.dask")


def test_the_examples_of_the_manual(client, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "dask.md").read_text("utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    monkeypatch.setattr("distributed.Client", lambda *_, **__: client)
    variables = {}
    exec(compile(code, "dask.md", "exec"), variables)
    forest, y = variables["forest"], variables["y"]
    assert forest.oob_score_ > 0.95
    assert np.mean(variables["labels"] == y.compute()) > 0.95


def test_prediction_refuses_what_it_cannot_do():
    forest, chunks = RandomForestRegressor(1), da.from_array(ROWS)
    with pytest.raises(ValueError, match="not fitted"):
        rfcore.dask.predict(forest, chunks)
    with pytest.raises(TypeError, match="not an rfcore estimator with predict_proba"):
        rfcore.dask.predict_proba(forest.fit(ROWS, LABELS), chunks)
    with pytest.raises(TypeError, match="X is a ndarray"):
        rfcore.dask.predict(forest, ROWS)
    with pytest.raises(TypeError, match="not an rfcore estimator"):
        rfcore.dask.predict("forest", chunks)


@pytest.mark.parametrize(
    "kind", ["AutoForestClassifier", "AutoForestRegressor", "IsolationForest", "ForestImputer"]
)
def test_other_estimators_are_refused_by_name(kind):
    for X in ROWS, da.from_array(ROWS):
        with pytest.raises(TypeError, match=f"{kind}, which rfcore.dask.fit does not take"):
            rfcore.dask.fit(getattr(rfcore, kind)(), X, LABELS)
