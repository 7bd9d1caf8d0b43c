"""Cut, altered, foreign and newer files and pickles are refused, with the reason."""

import copy
import io
import pickle
import re
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import column, one_tree
from stored import CASES, DOCUMENT, fitted, from_state, read_members, write_members

import rfcore
from rfcore._storage.versions import FORMAT_VERSION

SEEDS = "model.members.0.trees.seeds.npy"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "forest.rfcore"
    fitted("narrow")[0].save(path)
    return path


def refuses(path, reason):
    with pytest.raises(ValueError, match=reason) as caught:
        rfcore.load(path)
    return path.name in str(caught.value)


def test_a_cut_file(path):
    whole = path.read_bytes()
    for size in {*range(50), *range(0, len(whole), 97), *range(len(whole) - 30, len(whole))}:
        path.write_bytes(whole[:size])
        assert refuses(path, "is cut short")


def test_a_changed_byte_is_reported_or_changes_nothing(path):
    forest, X, _ = fitted("narrow")
    whole, reasons = path.read_bytes(), []
    for at in range(0, len(whole), 17):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            loaded = rfcore.load(path)
        except ValueError as error:
            reasons.append(str(error))
        else:  # a zip has fields that nothing reads, such as dates
            assert loaded.get_params() == forest.get_params()
            assert_array_equal(loaded.predict_proba(X), forest.predict_proba(X))
    assert len(reasons) > len(whole) / 17 / 2
    # A changed byte in the zip's last record can hide it, as if the end were missing.
    assert all(re.search("altered or damaged|would unpack|is cut short", each) for each in reasons)


def test_foreign_files(path):
    np.savez(buffer := io.BytesIO(), a=np.arange(3))
    for content in (b"a,b\n1,2\n", bytes(100), buffer.getvalue(), buffer.getvalue()[:99]):
        path.write_bytes(content)
        assert refuses(path, "not an rfcore model file")
    path.write_bytes(pickle.dumps(fitted("narrow")[0]))
    assert refuses(path, "not an rfcore model file. It looks like a pickle")


def test_a_newer_version_is_told_before_anything_else_is_read(path):
    newer = FORMAT_VERSION + 1
    write_members(path, {DOCUMENT: {"format_version": newer}})
    assert refuses(path, f"newer rfcore: it has format version {newer}.*Upgrade")
    with pytest.raises(ValueError, match="pickled forest comes from a newer rfcore"):
        from_state(rfcore.RandomForestClassifier, {"_format_version": newer, "_model": "unknown"})


def test_a_missing_parameter_takes_its_default(path):
    written = read_members(path)[DOCUMENT]["parameters"]
    assert written.keys() == {"n_estimators", "random_state", "n_jobs", *CASES["narrow"][3]}
    assert rfcore.load(path).voting == "soft"
    state = fitted("narrow")[0].__getstate__()
    del state["voting"]
    assert from_state(rfcore.RandomForestClassifier, state).voting == "soft"


@pytest.mark.parametrize("admits_its_size", [True, False])
def test_a_zip_bomb_is_refused_without_being_unpacked(admits_its_size, path):
    write_members(path, read_members(path) | {SEEDS: bytes(20 << 20)}, zipfile.ZIP_DEFLATED)
    if not admits_its_size:
        path.write_bytes(path.read_bytes().replace(*(struct.pack("<I", n) for n in (20 << 20, 99))))
    tracemalloc.start()
    try:
        assert refuses(path, "would unpack to .* past the limit" if admits_its_size else "checksum")
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def _npy(descr, shape, data=b""):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue() + data


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        (SEEDS, np.array([print], object), "not a plain array"),
        (SEEDS, _npy("<u8", (10**11,), bytes(24)), "not a plain array"),
        (SEEDS, _npy("<u8", (0, 10**12 - 1)), "has the shape"),
        (SEEDS, _npy("<U99999999", (0, 10**12 - 1)), "not a plain array"),
        (SEEDS, _npy("<u8", (-1,), bytes(24)), "not a plain array"),
        (SEEDS, _npy([("a", "<u8")], (3,), bytes(24)), "not a plain array"),
        (SEEDS, _npy("<u8", (3,), bytes(24)).replace(b"}", b"("), "not a plain array"),
        (SEEDS, _npy("<U1", (), b"\xff" * 4), "not Unicode"),
        (DOCUMENT, b"{", "not JSON"),
        (DOCUMENT, b"[]", "not a set of named entries"),
        (DOCUMENT, b"[" * 100_000, "nested too deeply|not JSON"),
    ],
    ids=range(11),
)
def test_malformed_members(name, content, reason, path):
    assert refuses(write_members(path, read_members(path) | {name: content}), reason)


_MT = {"bit_generator": "MT19937", "state": {"key": [1] * 624, "pos": 10**6}}


@pytest.mark.parametrize(
    ("parameter", "reason"),
    [
        ({"predict": 1}, "not those of a forest"),
        ({"n_jobs": "all"}, "not those of a forest"),
        ({"oob_score": {"$function": "print"}}, "is unknown"),
        ({"pos_label": {"$array": SEEDS}}, "used twice"),
        ({"pos_label": {"$array": "absent.npy"}}, "is missing"),
        ({"pos_label": {"$date": "soon"}}, "malformed"),
        ({"random_state": {"$Generator": {"bit_generator": "seed"}}}, "malformed"),
        ({"random_state": {"$Generator": _MT}}, "malformed"),
    ],
)
def test_malformed_parameters(parameter, reason, path):
    members = read_members(path)
    members[DOCUMENT]["parameters"] |= parameter
    assert refuses(write_members(path, members), reason)


def test_big_endian_arrays_load(path):
    forest, X, _ = fitted("classes")
    forest.save(path)
    members = read_members(path)
    for name in members.keys() - {DOCUMENT}:
        members[name] = members[name].astype(members[name].dtype.newbyteorder(">"))
    loaded = rfcore.load(write_members(path, members))
    assert_array_equal(loaded.predict_proba(X), forest.predict_proba(X))
    assert_array_equal(loaded.predict(X), forest.predict(X))


@pytest.fixture(params=["file", "pickle"])
def open_changed(request, tmp_path):
    """Reopens a forest after `change` has replaced the entry at a dotted place in its model."""

    def reopen(forest, place, change):
        path = tmp_path / "changed.rfcore"
        forest.save(path)
        members, state = read_members(path), copy.deepcopy(forest.__getstate__())
        in_file = request.param == "file"
        holder = members[DOCUMENT]["model"] if in_file else state["_model"]
        *parents, key = (int(each) if each.isdigit() else each for each in place.split("."))
        for parent in parents:
            holder = holder[parent]
        if in_file and f"model.{place}.npy" in members:
            holder, key = members, f"model.{place}.npy"
        holder[key] = change(holder[key])
        if in_file:
            return rfcore.load(write_members(path, members))
        return from_state(type(forest), state)

    return reopen


def first(value, dtype=np.uint64):
    def change(array):
        array = array.astype(dtype)
        array.flat[0] = value
        return array

    return change


@pytest.mark.parametrize(
    ("distances", "reason"),
    [
        (np.uint8([1, 2, 99]), "outside the tree"),
        (np.uint8([1, 2, 4]), "outside the tree"),  # only the right child is
        (np.uint8([0, 2, 3]), "back up it"),
        (np.int8([1, 2, -2]), "right type"),
        (np.uint32([1, 2, 2**32 - 2]), "values outside"),  # -2 once it wraps
        (np.uint32([1, 2, 2**31 - 1]), "outside the tree"),
        (np.uint8([1, 2, 1]), "another branch"),
        (np.uint8([3, 2, 3]), "child of no node"),
    ],
)
def test_a_child_index_cannot_leave_its_place(distances, reason, open_changed):
    forest = one_tree(rfcore.RandomForestRegressor).fit(column(range(4)), [0, 1, 10, 11])
    place = "members.0.trees.split_distance"
    # The tree is laid out anew, so that the cases do not depend on the order of growth.
    state = forest.__getstate__()
    state["_model"]["members"][0]["trees"] |= {
        "is_split": np.packbits([1, 1, 1, 0, 0, 0, 0]),
        "split_distance": np.uint8([1, 2, 3]),
    }
    forest = from_state(type(forest), state)
    with pytest.raises(ValueError, match=f"damaged: .*{reason}"):
        open_changed(forest, place, lambda _: distances)


CHANGES = [
    ("classes", "members.0.trees.split_column", first(6)),
    ("classes", "members.0.trees.decrease_column", first(6)),
    ("classes", "members.0.trees.decrease_counts", first(7)),
    ("classes", "members.0.trees.share_slot", first(3)),
    ("classes", "members.0.trees.node_counts", first(0)),
    ("classes", "members.0.trees.node_counts", first(2)),
    ("classes", "members.0.trees.node_counts", first(2**64 - 1)),
    ("classes", "members.0.trees.is_split", np.invert),
    ("classes", "members.0.trees.leaf_weight", first(0)),
    ("classes", "members.0.trees.level_scores", first(np.nan, float)),
    ("classes", "members.0.trees.level_scores", lambda scores: scores[:, 1:]),
    ("classes", "task.outputs.0.classes", lambda labels: labels[::-1]),
    ("classes", "oob.confusions.0.cells", first(3)),
    ("weighted", "runs.0.odds", np.zeros_like),
    ("weighted", "runs.0.odds", first(-1, float)),
    ("weighted", "runs.0.weights.by_row", first(-1, float)),
    ("classes", "runs.0.rows", lambda _: 0),
    ("classes", "runs.0.trees", lambda n: n + 1),
    ("classes", "runs.0.criterion", lambda _: "poisson"),
    ("classes", "bagging.max_features", lambda _: 7),
    ("classes", "task.decision_threshold", lambda _: 0.5),
    ("classes", "columns.kinds", first(99, np.uint8)),
    ("classes", "columns.unseen_3", lambda _: 3.0),
    ("tuned", "task.positive_class", lambda _: 2),
    ("narrow", "members.0.trees.leaf_classes.values", first(0)),
    ("narrow", "members.0.trees.leaf_classes.values", first(4)),
    ("narrow", "members.0.trees.share_value.values", first(2, float)),
    ("two labels", "members.0.trees.leaf_classes.values", first(1)),
    ("two labels", "members.0.trees.has_node_stats", np.invert),
    ("one leaf", "task.outputs.0.classes", lambda _: np.array([np.nan])),
    ("reals", "members.0.trees.leaf_value", first(np.inf, float)),
    ("reals", "task.name", lambda _: "ranking"),
    ("classes", "task.outputs", lambda _: []),
    ("reals", "link.name", lambda _: "softmax"),
    ("calibrated", "link.power", lambda _: 0.0),
]


@pytest.mark.parametrize(("case", "place", "change"), CHANGES, ids=[each[1] for each in CHANGES])
def test_a_bad_entry_is_named(case, place, change, open_changed):
    name = "runs" if place == "runs.0.trees" else place.rpartition(".")[2]
    with pytest.raises(ValueError, match=f"damaged: .*{name}"):
        open_changed(fitted(case)[0], place, change)


def test_a_nan_threshold_cannot_pose_as_a_leaf(open_changed):
    with pytest.raises(ValueError, match=r"damaged: .*NaN threshold"):
        open_changed(fitted("narrow")[0], "members.0.trees.split_threshold", first(np.nan, float))


@pytest.mark.parametrize("case", ["monotonic", "medians"])
def test_no_array_of_the_trees_may_be_a_row_too_long(case, open_changed):
    forest = fitted(case)[0]
    for name, entry in forest.__getstate__()["_model"]["members"][0]["trees"].items():
        for part in (".where", ".values") if isinstance(entry, dict) else ("",):
            with pytest.raises(ValueError, match=r"damaged: .*shape"):
                open_changed(
                    forest,
                    f"members.0.trees.{name}{part}",
                    lambda a: np.resize(a, (len(a) + 1, *a.shape[1:])),
                )


def test_a_checked_forest_shares_no_memory_with_its_state():
    forest, X, _ = fitted("classes")
    state = copy.deepcopy(forest.__getstate__())
    restored = from_state(type(forest), state)
    for entry in state["_model"]["members"][0]["trees"].values():
        if isinstance(entry, np.ndarray):
            entry.fill(99)
    assert_array_equal(restored.predict_proba(X), forest.predict_proba(X))
