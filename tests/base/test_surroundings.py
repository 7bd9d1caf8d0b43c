"""Other libraries, odd processes and odd disks."""

import errno
import inspect
import os
import stat
import subprocess
import sys
import warnings

import joblib
import pytest
from problems import STEP, column
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils._param_validation import InvalidParameterError

import rfcore
from rfcore import RandomForestClassifier, metrics
from rfcore._base.threads import thread_count

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork and file modes")
KINDS = [getattr(rfcore, name) for name in rfcore.__all__ if name.endswith(("ifier", "essor"))]
X = column(range(8))


@pytest.mark.parametrize("kind", KINDS)
def test_the_source_of_each_class_is_found(kind):
    assert f"class {kind.__name__}(" in inspect.getsource(kind)


@pytest.mark.parametrize("kind", KINDS)
def test_the_tags_that_scikit_learn_read_before_1_6(kind):
    forest, tags = kind(), {}
    for base in reversed(kind.__mro__):  # as its BaseEstimator._get_tags gathers them
        if hasattr(base, "_more_tags"):
            tags |= base._more_tags(forest)
    assert tags["allow_nan"]
    assert tags.get("multioutput", False) == forest.__sklearn_tags__().target_tags.multi_output


def test_filters_on_scikit_learns_warning_catch_ours():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UndefinedMetricWarning)
        with pytest.raises(UndefinedMetricWarning):
            metrics.precision_score([0, 1], [0, 0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: RandomForestClassifier(max_depth=0).fit(X, STEP),
        lambda: RandomForestClassifier(criterion="best").partial_fit(X, STEP),
        lambda: metrics.f1_score(STEP, STEP, average="mean"),
    ],
)
def test_a_bad_parameter_raises_scikit_learns_error(call):
    with pytest.raises(InvalidParameterError):
        call()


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
    assert len(RandomForestClassifier(3, verbose=1).fit(X, STEP)) == 3


def refuse(*_, **__):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_save_where_modes_cannot_be_set(tmp_path, monkeypatch):
    path = tmp_path / "forest"
    path.write_text("an earlier file")
    monkeypatch.setattr(os, "chmod", refuse)
    RandomForestClassifier(3).fit(X, STEP).save(path)
    assert len(rfcore.load(path)) == 3
    assert list(tmp_path.iterdir()) == [path]


@POSIX
def test_save_syncs_the_file_and_then_tries_its_folder(tmp_path, monkeypatch):
    path, synced = tmp_path / "forest", []

    def sync(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        synced.append((is_folder, path.exists()))
        if is_folder:
            refuse()

    monkeypatch.setattr(os, "fsync", sync)
    RandomForestClassifier(3).fit(X, STEP).save(path)
    assert synced == [(False, False), (True, True)]


# Uninterrupted, a single block of these rows takes half a minute of CPU time.
DEEP_PREDICTION = """
import os, signal, threading, time, numpy as np, rfcore
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.arange(6000)[:, None]
tree = rfcore.RandomForestClassifier(1, bootstrap=False).fit(rows, rows[:, 0] % 2)
forest = rfcore.merge([tree] * 60)
deepest = np.full((130_000, 1), rows[tree.apply(rows).argmax(), 0], np.float32)
forest.predict(deepest[:1])
for n_jobs, method in (1, "predict"), (2, "predict"), (2, "apply"), (1, "decision_path"):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    try:
        getattr(forest.set_params(n_jobs=n_jobs), method)(deepest)
    except KeyboardInterrupt:
        print(time.process_time() - start < 5)
"""


@POSIX
def test_ctrl_c_ends_a_prediction_in_very_deep_trees():
    command = [sys.executable, "-c", DEEP_PREDICTION]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True"] * 4, done.stderr
