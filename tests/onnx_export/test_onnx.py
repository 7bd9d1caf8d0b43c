"""An exported forest gives the answers of `predict` in onnxruntime."""

import datetime as dt
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from onnx.reference import ReferenceEvaluator
from scipy.sparse import csr_array

import rfcore
from rfcore import (
    DataWarning,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from rfcore._model.model import Member
from rfcore._onnx import ensembles, graph

pytestmark = pytest.mark.filterwarnings("ignore::rfcore.DataWarning", "ignore:.*out of bag")

REGRESSORS = [RandomForestRegressor, ExtraTreesRegressor]
CLASSIFIERS = [RandomForestClassifier, ExtraTreesClassifier]
SIZES = ["small", "medium", "large", "huge"]


def small(kind=RandomForestRegressor, n_trees=7, **options):
    return kind(n_trees, random_state=0, n_jobs=1, **options)


def table(seed=0, n=300, new=False):
    """Every kind of column, with gaps. If `new`, also with levels that training lacks."""
    rng = np.random.default_rng(seed)
    day = np.datetime64("2024-01-01T00:00:00.000001") + rng.integers(99, size=n).astype("m8[D]")
    town, amount = rng.integers(40 + 9 * new, size=n), rng.normal(size=n)
    frame = pd.DataFrame(
        {
            "amount": amount,
            "town": [f"town {each}" for each in town],
            "code": pd.Categorical(rng.integers(-3, 4 + new, n) / 2),
            "size": pd.Categorical(rng.choice(SIZES[: 3 + new], n), SIZES[: 3 + new], ordered=True),
            "floor": pd.Categorical(rng.integers(4 + new, size=n) * 10, ordered=True),
            "day": day,
            "holiday": pd.Categorical(np.datetime64("2024-05-01") + rng.integers(3 + new, size=n)),
            "wait": rng.integers(99, size=n).astype("m8[s]"),
            "member": pd.Categorical(rng.random(n) < 0.5),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    return frame, amount + town % 3 + frame["code"].isna().to_numpy() + rng.normal(size=n)


def as_input(column, kind):
    if kind == "tensor(string)":
        return column.astype(object).fillna("").to_numpy(object)
    column = pd.Series(np.asarray(column))
    if column.dtype.kind in "Mm":
        origin = pd.Timestamp(0) if column.dtype.kind == "M" else pd.Timedelta(0)
        return ((column - origin) / pd.Timedelta(microseconds=1)).to_numpy(float)
    return column.to_numpy(float)


def open_session(forest):
    model = forest.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} <= {"", "ai.onnx.ml"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def feed(session, X):
    names = json.loads(session.get_modelmeta().custom_metadata_map.get("inputs", "null"))
    if names is None:
        return {"X": np.asarray(X, float)}
    kinds = {each.name: each.type for each in session.get_inputs()}
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    return {name: as_input(frame[column], kinds[name]) for column, name in names.items()}


def run(forest, X):
    session = open_session(forest)
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feed(session, X)), strict=True))


def assert_same_answers(forest, X):
    found, predicted = run(forest, X), forest.predict(X)
    if not hasattr(forest, "classes_"):
        assert list(found) == ["prediction"]
        assert found["prediction"].shape == predicted.shape
        assert_allclose(found["prediction"], predicted, rtol=1e-11, atol=1e-11)
        return
    outputs = {"": (predicted, forest.predict_proba(X))}
    if predicted.ndim > 1:
        pairs = zip(predicted.T, forest.predict_proba(X), strict=True)
        outputs = {f"_{k}": pair for k, pair in enumerate(pairs)}
    assert list(found) == [name + end for end in outputs for name in ("label", "probabilities")]
    for end, (labels, shares) in outputs.items():
        assert_allclose(found["probabilities" + end], shares, atol=1e-11)
        # Whole votes add up exactly, ties included. Other shares may tie by rounding.
        top = np.sort(np.c_[shares, -np.ones(len(shares))])
        sure = (top[:, -1] - top[:, -2] > 1e-9) | (getattr(forest, "voting", "") == "hard")
        sure |= getattr(forest, "decision_threshold", None) is not None
        assert_array_equal(found["label" + end][sure], labels[sure])


def thirds(y):
    return np.array(["low", "mid", "top"])[np.digitize(y, [0.5, 1.8])]


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize(
    ("to_y", "options"),
    [
        (np.asarray, {}),
        (lambda y: y * 1e6 + 1e12, {"ccp_alpha": 1e9}),
        (lambda y: np.c_[y, y**2, -y], {}),
        (np.asarray, {"criterion": "absolute_error", "max_depth": 4}),
        (np.asarray, {"monotonic_cst": [1] + [0] * 8}),
        (np.zeros_like, {}),
        (lambda y: np.ones((len(y), 2)), {}),
    ],
)
def test_regressors_on_every_kind_of_column(kind, to_y, options):
    X, y = table()
    assert_same_answers(small(kind, **options).fit(X, to_y(y)), table(1, new=True)[0])


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    ("to_y", "options"),
    [
        (thirds, {}),
        (lambda y: (y * 3).round().astype(int), {"min_samples_leaf": 6}),
        (thirds, {"voting": "hard", "min_samples_leaf": 2, "n_trees": 4}),
        (thirds, {"calibration": "oob", "bootstrap": True, "n_trees": 20}),
        (thirds, {"calibration": "oob", "bootstrap": True, "voting": "hard", "max_depth": 3}),
        (lambda y: y > 2, {"decision_threshold": 0.25, "n_trees": 8}),
        (lambda y: y < 2, {"decision_threshold": 0.25, "n_trees": 8, "pos_label": False}),
        (lambda y: y > 2, {"decision_threshold": "oob", "calibration": "oob", "bootstrap": True}),
        (lambda y: np.c_[y > 1, y.round()], {"max_depth": 4}),
        (lambda y: np.c_[y > 1, y.round()], {"max_depth": 4, "voting": "hard"}),
        (thirds, {"min_samples_split": 999}),
        (np.zeros_like, {}),
    ],
)
def test_classifiers_on_every_kind_of_column(kind, to_y, options):
    X, y = table()
    assert_same_answers(small(kind, **options).fit(X, to_y(y)), table(1, new=True)[0])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(REGRESSORS + CLASSIFIERS),
    st.integers(0, 999),
    st.integers(2, 60),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([(0, 1), (1e9, 1e-3), (0, 1e-40), (0, 1e36)]),
)
def test_values_on_and_beside_thresholds(kind, seed, n, dtype, place):
    rng = np.random.default_rng(seed)
    X = (place[0] + place[1] * rng.normal(size=(n, 3))).astype(dtype)
    odd = rng.random(X.shape) < 0.15
    X[odd] = rng.choice([np.nan, np.inf, -np.inf, 0], odd.sum())
    forest = small(kind, 3).fit(X, rng.integers(3, size=n))
    X_new = np.empty((400, 3))
    for j in range(3):
        on = np.concatenate([each.tree_.threshold[each.tree_.feature == j] for each in forest])
        beside = [np.nextafter(on, side) for side in (-np.inf, np.inf)]
        extremes = [np.nan, np.inf, -np.inf, 1e308, -1e308, -0.0]
        X_new[:, j] = rng.choice(np.r_[on, *beside, X[:, j], extremes], len(X_new))
    assert_same_answers(forest, X_new)


@pytest.mark.parametrize("calibration", [None, "oob"])
def test_a_probability_exactly_on_the_threshold(calibration):
    X, y = table()
    forest = small(RandomForestClassifier, 12, calibration=calibration).fit(X, y > 1)
    for value in np.unique(forest.predict_proba(X)[:, 1]):
        assert_same_answers(forest.with_threshold(value), X)


def test_an_auto_forests_probability_exactly_on_the_threshold():
    X, y = table(n=40)
    forest = rfcore.AutoForestClassifier(n_jobs=1, random_state=0).fit(X, y > 1)
    for value in np.unique(forest.predict_proba(X)[:, 1])[:8]:
        assert_same_answers(forest.with_threshold(value), X)


def test_mixed_leaves_are_added_in_the_order_of_predict():
    X = np.random.default_rng(0).normal(size=(300, 3))
    forest = small(RandomForestClassifier, 20, min_samples_leaf=3).fit(X, np.arange(300) % 3)
    assert_array_equal(run(forest, X)["probabilities"], forest.predict_proba(X))


def test_trees_in_several_batches(monkeypatch):
    monkeypatch.setattr(ensembles, "_BATCH_CELLS", 5)
    (X, y), X_new = table(), table(1, new=True)[0]
    for forest in (small().fit(X, np.c_[y, -y]), small(RandomForestClassifier).fit(X, thirds(y))):
        assert sum(node.op_type == "TreeEnsemble" for node in forest.to_onnx().graph.node) > 2
        assert_same_answers(forest, X_new)


def test_a_root_with_one_leaf_and_a_very_deep_tree():
    X = np.arange(1000.0)[:, None]
    for n in (3, len(X)):
        for y in (np.arange(n) % 2, np.arange(n) ** 9.0, -(np.arange(n)[::-1] ** 9.0)):
            assert_same_answers(small(n_trees=3, bootstrap=False).fit(X[:n], y), X[:n])


@pytest.mark.parametrize("kind", ["AutoForestClassifier", "AutoForestRegressor"])
@pytest.mark.parametrize("n", [4, 400])
def test_auto_forests(kind, n):
    (X, y), X_new = table(n=n), table(1, new=True)[0]
    forest = getattr(rfcore, kind)(n_jobs=1, random_state=0)
    assert_same_answers(forest.fit(X, y if kind.endswith("Regressor") else thirds(y)), X_new)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_blend_with_every_kind_of_member(n_classes):
    (X, y), X_new = table(), table(1, new=True)[0]
    labels = np.digitize(y, [0.5, 1.8][: n_classes - 1])
    threshold = 0.3 if n_classes == 2 else None
    forest = rfcore.AutoForestClassifier(n_jobs=1, random_state=0, decision_threshold=threshold)
    shares = small(ExtraTreesClassifier, min_samples_leaf=4).fit(X, labels)
    numbers = small(max_depth=3).fit(X, 100 * np.eye(n_classes)[labels])
    members = Member(shares._model.trees, 0.7, 0.01), Member(numbers._model.trees, 0.02, None)
    forest.fit(X[:6], np.arange(6) % n_classes)
    offsets = np.linspace(-1, 1, n_classes)
    forest._model = replace(
        forest._model, schema=shares._model.schema, members=members, offsets=offsets
    )
    assert_same_answers(forest, X_new)


def test_merged_and_updated_forests():
    (X, y), (X_new, y_new) = table(), table(1, new=True)
    columns = ["amount", "town", "code"]
    first = small(RandomForestClassifier).fit(X[columns], y.round())
    second = small(RandomForestClassifier, max_depth=2).fit(X_new[columns], y_new.round() + 3)
    assert_same_answers(rfcore.merge([first, second]), X_new[columns])
    assert_same_answers(first.partial_fit(X_new[columns], y_new.round()), X_new[columns])


def test_the_standards_own_evaluator_agrees():
    (X, y), X_new = table(), table(1, 20, new=True)[0]
    forest = small(RandomForestClassifier, 3, max_depth=4).fit(X, thirds(y))
    inputs = feed(open_session(forest), X_new)
    _, probabilities = ReferenceEvaluator(forest.to_onnx()).run(None, inputs)
    assert_allclose(probabilities, forest.predict_proba(X_new), atol=1e-11)


def signature(forest):
    return [(each.name, each.type[7:-1], each.shape) for each in open_session(forest).get_inputs()]


def test_unnamed_columns():
    rng = np.random.default_rng(0)
    X, y = rng.integers(-1, 3, (80, 2)).astype(float), rng.normal(size=80)
    X_new = np.r_[X, [[7, np.nan], [-0.0, 0.5], [np.nan, -0.0], [np.inf, np.inf]]]
    for forest in (small(categorical_features=[1]).fit(X, y), small().fit(csr_array(X), y)):
        assert signature(forest) == [("X", "double", ["rows", 2])]
        assert_same_answers(forest, X_new)
    mixed = np.array([[row[0], f"level {row[1]}"] for row in X], object)
    forest = small().fit(mixed, y)
    assert signature(forest) == [("x0", "double", ["rows"]), ("x1", "string", ["rows"])]
    assert_same_answers(forest, mixed)


def test_any_text_as_names_and_levels():
    names = [
        "",
        "_",
        "label",
        "label_",
        "probabilities",
        "t12",
        "t30",
        "a\0b",
        "\udc80",
        "ø 🌲/:\n",
    ]
    levels = np.array(["a", "A", " a", "a\0b", "a\0c", "🌲", "nan", "_Unused", "<b>\n"], object)
    rng = np.random.default_rng(0)
    cells = rng.choice(levels, (200, len(names)))
    X = pd.DataFrame(cells, columns=pd.Index(names, object), dtype=object)
    forest = small(RandomForestClassifier).fit(X, rng.choice(levels, 200))
    renamed = {"": "__", "label": "label__", "probabilities": "probabilities_", "a\0b": "a_b"}
    expected = {name: name for name in names} | renamed | {"\udc80": "___"}
    metadata = open_session(forest).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["inputs"]) == expected
    assert json.loads(metadata["classes"]) == sorted(levels)
    assert_same_answers(forest, X)


def test_columns_that_were_empty_in_training():
    X = pd.DataFrame({"a": np.arange(20.0), "b": pd.Categorical([None] * 20), "c": np.nan})
    assert_same_answers(small().fit(X, X["a"]), X)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.int8([-3, 5]), np.int64([-3, 5])),
        (np.uint64([1, 2**64 - 1]), np.uint64([1, 2**64 - 1])),
        (np.float32([1, 2]), np.float64([1, 2])),
        (np.array([False, True]), np.array([False, True])),
        (np.array([b"a", "ø".encode()]), np.array(["a", "ø"], object)),
        (np.array([0, 1], "M8[D]"), np.array([0, 864e8])),
        (np.array([dt.date(1970, 1, 1), dt.date(1970, 1, 2)]), np.array([0, 864e8])),
        (np.array([1, 2**70]), np.array(["1", str(2**70)], object)),
    ],
)
def test_types_of_label(labels, expected):
    forest = small(RandomForestClassifier, bootstrap=False).fit([[0], [1]], labels)
    assert_array_equal(run(forest, [[0], [1]])["label"], expected, strict=True)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_real_empty_level_is_exported_only_without_gaps(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"note": rng.choice(np.array(["", "a", "b", None]), 200), "x": range(200)})
    y = (X["note"] == "") + rng.normal(size=200)
    with pytest.raises(ValueError, match=r"'note' has a real level .* from gaps.*Replace"):
        small(kind).fit(X, y).to_onnx()
    X["note"] = X["note"].fillna("c")
    with pytest.warns(DataWarning, match="'note' has a real level.*cannot take gaps"):
        assert_same_answers(small(kind).fit(X, y), X)


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("ordered", [False, True])
def test_float_levels_in_another_precision(fitted, ordered):
    levels = np.array([0.1, 0.2, 0.3, 0.7, 0.7 + 1e-9, 1e30])
    X = pd.DataFrame({"dose": pd.Categorical(np.tile(levels, 9).astype(fitted), ordered=ordered)})
    forest = small().fit(X, np.tile([5, 1, 9, 3, 7, 2], 9))
    sent = np.r_[levels, levels.astype(np.float32), levels + 1e-10, 0.1 + 0.2, 0.4, np.nan]
    assert_same_answers(forest, pd.DataFrame({"dose": sent}))
    assert_allclose(run(forest, pd.DataFrame({"dose": levels[:3]}))["prediction"], [5, 1, 9])


def test_the_deepest_tree_loads_on_a_small_stack_and_a_deeper_one_is_refused(tmp_path):
    X, y = np.arange(1200.0)[:, None], np.arange(1200) % 2
    with pytest.raises(ValueError, match=r"1,199 levels deep.*max_depth=1000"):
        small(n_trees=1, bootstrap=False).fit(X, y).to_onnx()
    forest = small(n_trees=1, bootstrap=False, max_depth=1000).fit(X, y)
    onnx.save(forest.to_onnx(), tmp_path / "deep.onnx")
    code = """
import concurrent.futures, sys, threading, onnxruntime
threading.stack_size(1 << 20)
concurrent.futures.ThreadPoolExecutor().submit(onnxruntime.InferenceSession, sys.argv[1]).result()
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "deep.onnx"], check=True)


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("9999-12-31", "s", 253402214400e6),
        ("2024-03-04 05:06:07.123", "ms", 1709528767123000),
        ("1970-01-01 09:00:00.000001999+09:00", "ns", 1),
    ],
)
def test_the_manuals_recipe_for_dates_is_exact(text, unit, expected):
    page = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text("utf-8")
    recipe = re.search(r"def microseconds.*?\n\n", page, re.DOTALL)[0]
    exec(recipe, variables := {"np": np})
    dates = pd.Series(pd.to_datetime([text, None])).dt.as_unit(unit)
    assert_array_equal(variables["microseconds"](dates), [expected, np.nan])


def test_the_file_holds_no_target_beyond_its_leaves():
    """Targets that move within their leaves leave the file as it was."""
    X, files = pd.DataFrame({"name": np.repeat(list("abcd"), 5)}), []
    for y in ([10, 30, 1000, 1100], [19, 21, 1040, 1060]):
        forest = small(n_trees=1, bootstrap=False, max_depth=1).fit(X, np.repeat(y, 5))
        files.append(forest.to_onnx().SerializeToString())
    assert files[0] == files[1]


def test_what_onnx_cannot_spell_is_refused():
    def export(cells, y=(0, 1)):
        X = pd.DataFrame({"id": pd.Series(cells, dtype=object)})
        small(RandomForestClassifier, categorical_features=["id"]).fit(X, y).to_onnx()

    with pytest.raises(ValueError, match=r"'id' are too long for a double.*to text"):
        export([2**62, 2**62 + 1])
    with pytest.raises(ValueError, match=r"'id' there is the level.*not valid Unicode"):
        export(["a", "\udc80"])
    with pytest.raises(ValueError, match=r"y has the label.*not valid Unicode"):
        export(["a", "b"], [b"a", b"\xff"])


def test_the_size_limit_is_met_closely(monkeypatch):
    X, y = table()
    forest = small(RandomForestClassifier, min_samples_leaf=3).fit(X, thirds(y))
    size = forest.to_onnx().ByteSize()
    monkeypatch.setattr(graph, "MAX_BYTES", int(1.02 * size))
    assert forest.to_onnx().ByteSize() == size
    for limit in (size - 1, size // 2, 1000):
        monkeypatch.setattr(graph, "MAX_BYTES", limit)
        with pytest.raises(ValueError, match=r"2 GB.*lower n_estimators"):
            forest.to_onnx()


def test_a_threshold_that_is_not_in_use_is_not_exported_silently():
    X, y = table()
    forest = small(RandomForestClassifier).fit(X, y > 2)
    assert run(forest.with_threshold(0), X)["label"].all()
    with pytest.warns(DataWarning, match="set after the fit"):
        forest.set_params(decision_threshold=0.1).to_onnx()


def test_without_a_fit_or_the_package(monkeypatch):
    with pytest.raises(ValueError, match="not fitted"):
        small().to_onnx()
    monkeypatch.delitem(sys.modules, "rfcore._onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'rfcore\[onnx\]'"):
        small().fit([[0], [1]], [0, 1]).to_onnx()
