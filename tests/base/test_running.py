"""Threads, interruption, progress, voting and refused calls."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from oracle import assert_same_trees
from problems import STEP, TASKS, column, forest_for, make_problem

from rfcore import RandomForestClassifier, RandomForestRegressor
from rfcore._base.threads import thread_count

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


@pytest.mark.parametrize("task", TASKS)
def test_threads_and_batch_sizes_change_no_bit(task):
    X, y = make_problem(task, 4000, gaps=0.1)
    options = {"n_estimators": 30, "oob_score": True, "categorical_features": [2], "max_depth": 12}
    serial, threaded = (forest_for(task, n_jobs=n, **options).fit(X, y) for n in (1, 5))
    assert_same_trees(serial, threaded)
    np.testing.assert_array_equal(serial.oob_error_curve_, threaded.oob_error_curve_)
    expected = serial._outputs(X)
    np.testing.assert_array_equal(threaded._outputs(X), expected)
    for size in (1, 7, 8, 257):
        np.testing.assert_array_equal(threaded._outputs(X[:size]), expected[:size])


def test_one_forest_serves_eight_threads():
    X, y = make_problem("seven classes", 3000)
    forest = forest_for("seven classes", n_estimators=20, categorical_features=[2]).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: forest.predict_proba(X[i::8]), range(8)))
    for i, result in enumerate(results):
        np.testing.assert_array_equal(result, forest.predict_proba(X)[i::8])


def fit_and_predict():
    X, y = make_problem("regression", 3000)
    return forest_for("regression", n_estimators=20, n_jobs=2).fit(X, y).predict(X)


@POSIX
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_a_forked_child_can_fit():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_predict).get(120), expected)


INTERRUPTED = """
import os, signal, threading, numpy as np, rfcore
signal.signal(signal.SIGINT, signal.default_int_handler)
forest = rfcore.RandomForestClassifier(1, bootstrap=False).fit([[0], [1]], ["a", "b"])
rows = np.arange({rows})
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    forest.set_params({options}).fit(rows[:, None], rows % 2)
except KeyboardInterrupt:
    print(*forest.predict([[0], [1]]), sum("rfcore" in t.name for t in threading.enumerate()))
"""


@POSIX
@pytest.mark.parametrize(
    ("rows", "options"),
    [(3_000_000, "n_jobs=1"), (3_000_000, "criterion='entropy'"), (9000, "n_estimators=200_000")],
)
def test_ctrl_c_ends_a_fit_that_would_take_hours(rows, options):
    script = INTERRUPTED.format(rows=rows, options=options)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["a", "b", "0"], done.stderr
    assert done.returncode != -signal.SIGINT


def test_default_thread_count(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n) for n in (None, 3, -1, -2, -99)] == [16, 3, 16, 15, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert [thread_count(n) for n in (None, -1)] == [4, 16]
    with joblib.parallel_config(n_jobs=7):
        assert [thread_count(n) for n in (None, 2)] == [7, 2]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")  # of fork
@pytest.mark.parametrize(
    ("backend", "n_workers", "each"),
    [
        ("threading", 4, 4),
        ("threading", 1, 16),
        pytest.param("multiprocessing", 2, 1, marks=POSIX),
    ],
)
def test_joblibs_workers_share_the_cores(monkeypatch, backend, n_workers, each):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    tasks = [joblib.delayed(thread_count)(n_jobs) for n_jobs in (None, None, 3)]
    assert joblib.Parallel(n_workers, backend=backend)(tasks) == [each, each, 3]
    assert thread_count(None) == 16


def test_a_progress_bar_without_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert len(RandomForestClassifier(3, verbose=1).fit(column(range(8)), STEP)) == 3


def test_progress_bar(capsys):
    RandomForestClassifier(12).fit(column(range(8)), STEP)
    assert capsys.readouterr().err == ""
    RandomForestClassifier(12, verbose=1).fit(column(range(8)), STEP)
    assert "12/12" in capsys.readouterr().err


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_voting(voting):
    X, y = make_problem("seven classes", 200)
    forest = forest_for("seven classes", n_estimators=6, min_samples_leaf=4, voting=voting).fit(
        X, y
    )
    shares = np.array([tree.tree_.value[tree.apply(X), 0] for tree in forest.estimators_])
    expected = (np.eye(7)[shares.argmax(axis=2)] if voting == "hard" else shares).mean(axis=0)
    np.testing.assert_allclose(forest.predict_proba(X), expected)
    np.testing.assert_array_equal(forest.predict(X), forest.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize(
    "labels", [["b", "a"], [True, False], [-5, 2**62], [b"x", b"y"], np.array([1, 2], "M8[D]")]
)
def test_labels_of_any_type(labels):
    y = np.asarray(labels)[STEP]
    predicted = (
        RandomForestClassifier(20, random_state=0).fit(column(STEP), y).predict(column(STEP))
    )
    np.testing.assert_array_equal(predicted, y, strict=True)


def test_random_states():
    X, y = make_problem("regression", 50)
    for make in (int, np.random.RandomState, np.random.default_rng):
        same, again, other = (
            RandomForestRegressor(3, random_state=make(seed)).fit(X, y).predict(X)
            for seed in (1, 1, 2)
        )
        np.testing.assert_array_equal(same, again)
        assert (same != other).any()


EIGHT = column(range(8))


@pytest.mark.parametrize(
    ("options", "X", "y", "cause"),
    [
        ({}, np.arange(8), STEP, "eshape"),
        ({}, np.zeros((0, 1)), [], "0 sample"),
        ({}, EIGHT, STEP[:7], "8 rows and 7"),
        ({}, EIGHT, [np.nan] * 8, "NaN"),
        ({}, EIGHT, [None, *"abcdefg"], "None|missing"),
        ({}, EIGHT, np.arange(8) + 0.99, "continuous"),
        ({}, column(range(70_000)), np.arange(70_000), "65,535"),
        ({}, np.broadcast_to(0.0, (2**30 + 1, 1)), STEP, "rows"),
        ({}, np.broadcast_to(0.0, (8, 2**24 + 1)), STEP, "columns"),
        ({"n_estimators": 10**7}, EIGHT, STEP, "1,000,000"),
        ({"n_estimators": 0}, EIGHT, STEP, "n_estimators"),
        ({"max_features": 1.5}, EIGHT, STEP, "max_features"),
        ({"max_depth": 2.5}, EIGHT, STEP, "max_depth"),
        ({"min_samples_leaf": 0}, EIGHT, STEP, "min_samples_leaf"),
        ({"ccp_alpha": np.nan}, EIGHT, STEP, "ccp_alpha"),
        ({"voting": "loud"}, EIGHT, STEP, "voting"),
        ({"n_jobs": 0}, EIGHT, STEP, "n_jobs"),
        ({"pos_label": 5}, EIGHT, STEP, "pos_label"),
        ({"class_weight": {"x": 2}}, EIGHT, STEP, "class_weight"),
        ({"monotonic_cst": [2]}, EIGHT, STEP, "monotonic_cst"),
        ({"bootstrap": False, "max_samples": 3}, EIGHT, STEP, "max_samples"),
        ({"oob_score": lambda *_: int("x"), "n_estimators": 50}, EIGHT, STEP, "invalid literal"),
    ],
)
def test_a_refused_fit_names_the_cause_and_keeps_the_earlier_one(options, X, y, cause):
    forest = RandomForestClassifier(5, random_state=0).fit([[0, 0], [1, 1]] * 9, ["a", "b"] * 9)
    with pytest.raises(ValueError, match=cause):
        forest.set_params(**options).fit(X, y)
    assert forest.predict([[0, 0], [1, 1]]).tolist() == ["a", "b"]


def test_predicting_too_early_or_with_other_columns():
    with pytest.raises(ValueError, match="not fitted"):
        RandomForestRegressor().predict([[1]])
    with pytest.raises(ValueError, match="2 features"):
        RandomForestRegressor(1).fit(EIGHT, STEP).predict([[1, 2]])


def test_limits_far_beyond_the_data():
    huge = {"max_depth": 10**30, "max_leaf_nodes": 10**30, "max_features": 10**30}
    forest = RandomForestRegressor(2, bootstrap=False, **huge).fit(EIGHT, STEP)
    np.testing.assert_array_equal(forest.predict(EIGHT), STEP)
    assert forest.set_params(min_samples_leaf=10**30).fit(EIGHT, STEP).predict([[0]]) == 0.5


def test_rows_of_many_categories_end_where_each_tree_sends_them():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(300, 90)).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    forest = RandomForestRegressor(3, categorical_features=list(range(90)), random_state=0)
    forest.fit(X[:200], rng.random(200))
    paths, starts = forest.decision_path(X)  # scores every column first
    assert paths[np.arange(300)[:, None], forest.apply(X) + starts[:-1]].toarray().all()
