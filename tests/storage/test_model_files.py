"""Model files and pickles give back everything, and saving is atomic."""

import copy
import errno
import io
import itertools
import os
import pickle
import re
import stat
import sys
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from problems import STEP, column, one_tree
from stored import CASES, DOCUMENT, assert_same_forest, fitted, numbers, read_members, table

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor, importance

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and links")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "forest.rfcore"


@pytest.fixture(params=["file", "pickle"])
def reopen(request, path):
    def through_file(forest):
        forest.save(path)
        return rfcore.load(path)

    return through_file if request.param == "file" else lambda f: pickle.loads(pickle.dumps(f))


@pytest.mark.parametrize("case", CASES)
def test_everything_returns(case, reopen):
    forest, X, _ = fitted(case)
    assert_same_forest(forest, reopen(forest), X)


@pytest.mark.parametrize("case", ["classes", "two reals", "tuned", "monotonic"])
def test_a_reopened_forest_explains_and_grows_like_the_original(case, reopen):
    forest, X, y = fitted(case)
    twin, reopened = copy.copy(forest), reopen(forest)
    twin._model = forest._model  # never stored
    results = [importance.oob_impurity_importance(f, X, y).importances for f in (twin, reopened)]
    assert_array_equal(*results)
    assert_same_forest(twin.partial_fit(X[:30], y[:30]), reopened.partial_fit(X[:30], y[:30]), X)


def test_a_stream_resumes_where_it_was_saved(reopen):
    forest = RandomForestClassifier(2, max_trees=3, random_state=0)
    for seed in range(3):
        X, y = table(seed)
        forest.partial_fit(X, np.sign(y), classes=[-1, 0, 1])
    reopened = reopen(forest)
    with pytest.raises(AttributeError, match="partial_fit has changed"):
        _ = reopened.oob_score_
    with pytest.raises(ValueError, match="not in classes"):
        reopened.partial_fit(X, 2 * np.sign(y))
    assert_same_forest(forest.partial_fit(X, np.sign(y)), reopened.partial_fit(X, np.sign(y)), X)


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error", "poisson"])
def test_extreme_weights_and_values_pass_the_checks_on_load(criterion, bootstrap, reopen):
    rng = np.random.default_rng(0)
    X = rng.choice([-np.inf, -1e308, -0.0, 5e-324, 1, 1.7e308, np.inf, np.nan], (80, 3))
    weights = rng.choice([0, 1e-300, 1e-20, 1, 1e39], 80)
    kind, y = RandomForestRegressor, rng.choice([0, 1e-300, 1, 1e100], 80)
    if criterion == "gini":
        kind, y = RandomForestClassifier, rng.integers(0, 3, 80)
    forest = kind(4, criterion=criterion, bootstrap=bootstrap, random_state=0).fit(X, y, weights)
    with np.errstate(all="ignore"):
        assert_same_forest(forest, reopen(forest), X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-3, 7], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array([1, 10**30], object),
        np.array(["", "日本"]),
        np.array(["a\0", "\ud800"], object),
        np.array([np.str_(""), np.str_("b")], object),
        np.array([b"a", b"\xff"]),
        np.array([b"a", b"\xff"], object),
        np.array(["2024-01-01", "2025-01-01"], "M8[ns]"),
        np.array([1, 2], "m8[D]"),
        np.array([date(2024, 1, 1), date(2025, 1, 1)]),
        np.array([datetime(2024, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)]),
        np.array([timedelta(-1, 2, 3), timedelta(4)]),
    ],
    ids=ascii,
)
def test_labels_keep_their_type(labels, reopen):
    forest = one_tree().fit(column([0, 1]), labels)
    reopened = reopen(forest)
    assert_same_forest(forest, reopened, column([0, 1]))
    assert_array_equal(reopened.predict(column([0, 1])), labels)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_features", 1),
        ("max_features", 1.0),
        ("max_depth", np.int16(3)),
        ("ccp_alpha", float("inf")),
        ("random_state", 2**64 - 1),
        ("class_weight", {0: 1, 1: 2.5}),
        ("class_weight", [{"$array": 1}, {"a b": 2, np.int8(1): 3}]),
        ("monotonic_cst", (1, 0, -1, 0)),
        ("categorical_features", np.array([True, False, False, False])),
        ("categorical_features", {"town"}),
    ],
    ids=repr,
)
def test_parameters_keep_their_type(name, value, reopen):
    forest = copy.copy(fitted("narrow")[0]).set_params(**{name: value})
    assert repr(getattr(reopen(forest), name)) == repr(value)


def test_other_containers_are_saved_as_lists_and_dicts(path):
    forest = copy.copy(fitted("narrow")[0])
    forest.set_params(categorical_features=pd.Index(["a"]), class_weight=defaultdict(int, a=2))
    forest.save(path)
    loaded = rfcore.load(path)
    assert (loaded.categorical_features, loaded.class_weight) == (["a"], {"a": 2})


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("wrap", [np.random.RandomState, np.random.Generator])
def test_a_random_generator_goes_on_from_its_state(wrap, bits, path):
    random = wrap(getattr(np.random, bits)(0))
    RandomForestRegressor(1, random_state=random).fit(*numbers()).save(path)
    loaded = rfcore.load(path).random_state
    assert type(loaded) is wrap
    assert loaded.bytes(64) == random.bytes(64)


def test_a_callable_is_saved_as_true_with_its_score(path):
    forest = RandomForestRegressor(24, oob_score=lambda *_: 0.125, random_state=0).fit(*numbers())
    with pytest.warns(UserWarning, match="oob_score function is saved as True"):
        forest.save(path)
    loaded = rfcore.load(path)
    assert (loaded.oob_score, loaded.oob_score_) == (True, 0.125)
    assert callable(forest.oob_score)


class Grade(int, Enum):
    LOW = 0


def test_what_a_file_cannot_hold_is_named(path):
    periods = pd.period_range("2024", periods=2, freq="M")
    with pytest.raises(TypeError, match=r"the Period in classes_.*pickle the forest"):
        one_tree().fit(column([0, 1]), periods).save(path)
    with pytest.raises(TypeError, match="the Grade in pos_label"):
        one_tree(pos_label=Grade.LOW).fit(column([0, 1]), [0, 1]).save(path)
    with pytest.raises(ValueError, match="not fitted"):
        one_tree().save(path)
    assert not list(path.parent.iterdir())


class Subclass(RandomForestRegressor):
    pass


def test_a_pickle_keeps_a_subclass_and_a_file_does_not(path):
    forest = Subclass(2).fit(*numbers())
    forest.note = "mine"
    unpickled = pickle.loads(pickle.dumps(forest))
    assert (type(unpickled), unpickled.note) == (Subclass, "mine")
    forest.save(str(path))
    assert type(rfcore.load(str(path))) is RandomForestRegressor


def test_an_unfitted_forest_pickles():
    unpickled = pickle.loads(pickle.dumps(RandomForestClassifier(7)))
    assert unpickled.n_estimators == 7
    assert not hasattr(unpickled, "classes_")


def test_a_pickle_names_nothing_private():
    assert b"rfcore._" not in pickle.dumps(fitted("classes")[0])


def test_joblib_may_map_the_arrays(path):
    forest, X, _ = fitted("classes")
    joblib.dump(forest, path)
    assert_same_forest(forest, joblib.load(path, mmap_mode="r"), X)


def test_a_very_deep_tree_returns(reopen):
    X, y = column(range(3000)), np.arange(3000) % 2
    assert_array_equal(reopen(one_tree().fit(X, y)).predict(X), y)


def test_many_classes_take_little_room():
    forest = one_tree().fit(column(range(600)), np.arange(600) // 2)
    assert len(pickle.dumps(forest)) < 20_000


def test_one_forest_always_gives_the_same_bytes(path):
    fitted("classes")[0].save(path)
    first = path.read_bytes()
    rfcore.load(path).save(path)
    assert path.read_bytes() == first


def test_a_forest_that_packs_past_the_unpack_limit_still_loads(path):
    forest = one_tree().fit(column([0, 1]), [0, 1]).set_params(monotonic_cst=np.zeros(300_000))
    forest.save(path)
    assert_equal(rfcore.load(path).get_params(), forest.get_params())


def test_the_docs_name_every_entry(path):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    names = set()
    for case in ("classes", "reals", "tuned", "calibrated", "extra trees"):
        fitted(case)[0].save(path)
        names |= keys(read_members(path)[DOCUMENT] | {"parameters": None})
    text = (Path(__file__).parents[2] / "docs" / "model-files.md").read_text("utf-8")
    documented = set(re.findall(r"[`\"]([$\w]+)[`\"]", text))
    assert {re.sub(r"_\d+$", "_j", name) for name in names} <= documented


def _full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def _fill_disk_after(n_bytes, monkeypatch):
    class SmallDisk(io.FileIO):
        def write(self, data):
            return super().write(data) if self.tell() + len(data) <= n_bytes else _full_disk()

    monkeypatch.setattr(Path, "open", lambda self, mode: io.BufferedWriter(SmallDisk(self, mode)))


@pytest.mark.parametrize("existed", [True, False])
@pytest.mark.parametrize("failure", ["first byte", "middle", "last byte", "fsync", "rename"])
def test_a_full_disk_leaves_the_folder_as_it_was(failure, existed, path, monkeypatch):
    forest = fitted("classes")[0]
    forest.save(path)
    size = path.stat().st_size
    path.write_bytes(b"old")
    if not existed:
        path.unlink()
    with monkeypatch.context() as patch:
        if failure == "fsync":
            patch.setattr(os, "fsync", _full_disk)
        elif failure == "rename":
            patch.setattr(Path, "replace", _full_disk)
        else:
            _fill_disk_after({"middle": size // 2, "last byte": size - 1}.get(failure, 0), patch)
        with pytest.raises(OSError, match=r"No space left.*forest\.rfcore"):
            forest.save(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"] * existed


def test_an_interrupt_leaves_the_old_file(path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path.write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted("narrow")[0].save(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def _interrupted_at(step, call):
    """Whether `call` was still running at this line of the code that handles its file."""
    lines = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_name == "__del__":  # Python ignores what a finaliser raises
            sys.settrace(None)
        if not frame.f_code.co_filename.endswith(
            ("zipfile.py", "zipfile/__init__.py", "archive.py")
        ):
            return None
        if event == "line" and next(lines) == step:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


# The finaliser of a ZipFile that was interrupted as it opened misses its attributes.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("action", ["save", "load"])
def test_ctrl_c_at_any_line_comes_through(action, path):
    forest = RandomForestRegressor(1).fit([[0], [1]], [0, 1])
    forest.save(path)
    saved = path.read_bytes()
    call = {"save": lambda: forest.save(path), "load": lambda: rfcore.load(path)}[action]
    for step in itertools.chain(range(0, 400, 2), itertools.count(400, 211)):
        if not _interrupted_at(step, call):
            break
        assert path.read_bytes() == saved
    assert step > 400 and list(path.parent.iterdir()) == [path]


def test_a_bad_path_is_named(tmp_path):
    forest = fitted("narrow")[0]
    with pytest.raises(FileNotFoundError, match=r"absent.+forest\.rfcore"):
        forest.save(tmp_path / "absent" / "forest.rfcore")
    with pytest.raises(ValueError, match="is a folder"):
        forest.save(tmp_path)
    with pytest.raises(FileNotFoundError):
        rfcore.load(tmp_path / "absent.rfcore")


@posix_only
def test_saving_keeps_a_link_and_the_old_mode(path):
    path.write_bytes(b"old")
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    fitted("narrow")[0].save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert len(rfcore.load(path)) == 3


def refuse(*_, **__):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_save_where_modes_cannot_be_set(path, monkeypatch):
    path.write_text("an earlier file")
    monkeypatch.setattr(os, "chmod", refuse)
    RandomForestClassifier(3).fit(column(range(8)), STEP).save(path)
    assert len(rfcore.load(path)) == 3
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_save_syncs_the_file_and_then_tries_its_folder(path, monkeypatch):
    synced = []

    def sync(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        synced.append((is_folder, path.exists()))
        if is_folder:
            refuse()

    monkeypatch.setattr(os, "fsync", sync)
    RandomForestClassifier(3).fit(column(range(8)), STEP).save(path)
    assert synced == [(False, False), (True, True)]
