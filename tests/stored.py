"""Small forests of every stored shape, and the means to tamper with what they store."""

import io
import json
import zipfile
from functools import cache

import numpy as np
from numpy.testing import assert_equal

from rfcore import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

DOCUMENT = "rfcore.json"
N_ROWS = 60


def numbers(seed=0, dtype=np.float64):
    """Four columns with gaps, and a real target."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2]
    X[rng.random(X.shape) < 0.1] = np.nan
    return X.astype(dtype), y


def table(seed=0):
    """Every kind of column, and a real target."""
    import pandas as pd

    X, y = numbers(seed)
    rng = np.random.default_rng(seed)
    sizes = ["small", "medium", "large"]
    frame = {
        "amount": X[:, 0],
        "town": rng.choice(np.array(["Ås", "Bø", "Hell", None]), N_ROWS),
        "code": pd.Categorical(rng.integers(0, 12, N_ROWS)),
        "size": pd.Categorical(rng.choice(sizes, N_ROWS), sizes, ordered=True),
        "day": np.datetime64("2024-01-01") + rng.integers(0, 99, N_ROWS).astype("m8[D]"),
        "wait": rng.integers(0, 99, N_ROWS).astype("m8[s]"),
    }
    return pd.DataFrame(frame), y + (frame["town"] == "Ås")


def thirds(y):
    return np.array(["low", "mid", "top"])[y.argsort().argsort() * 3 // len(y)]


def _sparse():
    from scipy.sparse import csr_array

    X, y = numbers()
    return csr_array(np.where(X > 0, X, 0)), y


def _narrow():
    return numbers(dtype=np.float32)


def _two_labels(y):
    return np.c_[y > 0, y.argsort() % 3]


_C, _R, _OOB = RandomForestClassifier, RandomForestRegressor, {"oob_score": True}
_TUNED = {"max_features": "oob", "decision_threshold": "oob", "oob_score": "f1", "pos_label": False}
_SAMPLED = {"class_sampling": "balanced", "replace": False}
_KEPT = {"bootstrap": True, "keep_rows": True, "max_depth": 3}
CASES = {  # name: (class, data, from the real target to y, parameters)
    "classes": (_C, table, thirds, _OOB | {"class_weight": {"low": 1.5, "mid": 1, "top": 1}}),
    "weighted": (_R, numbers, np.asarray, {"sample_weight": np.arange(N_ROWS) % 3}),
    "reals": (_R, table, np.asarray, _OOB),
    "narrow": (_C, _narrow, thirds, {"criterion": "entropy", "min_samples_leaf": 3}),
    "tuned": (_C, numbers, lambda y: y > 0, _TUNED),
    "two labels": (_C, numbers, _two_labels, _OOB | {"max_depth": 3}),
    "hard votes": (_C, numbers, _two_labels, {"voting": "hard", "max_depth": 3}),
    "two reals": (_R, _narrow, lambda y: np.c_[y, y * 1e-9], _OOB),
    "medians": (_R, numbers, np.asarray, {"criterion": "absolute_error", "max_depth": 4}),
    "counts": (_R, numbers, lambda y: np.floor(y.clip(0)), {"criterion": "poisson"}),
    "monotonic": (_C, numbers, lambda y: y > 0, {"monotonic_cst": [1, 0, 0, 0]}),
    "sparse": (_R, _sparse, np.asarray, {"bootstrap": False, "max_features": 2}),
    "calibrated": (
        _C,
        numbers,
        thirds,
        _OOB | _SAMPLED | {"calibration": "oob", "keep_rows": True},
    ),
    "extra trees": (ExtraTreesRegressor, table, np.asarray, _OOB | _KEPT),
    "one leaf": (_C, numbers, lambda y: np.ones(len(y), int), {}),
}


@cache
def fitted(case):
    """A forest with its X and y. They are shared, so leave them as they are."""
    kind, make, to_y, options = CASES[case]
    X, y = make()
    n_trees = 24 if options.get("oob_score") else 3  # enough to leave every row out of some bag
    weights = (options := dict(options)).pop("sample_weight", None)
    return kind(n_trees, random_state=0, n_jobs=1, **options).fit(X, to_y(y), weights), X, to_y(y)


_ATTRIBUTES = """classes_ n_classes_ n_features_in_ feature_names_in_ n_outputs_ n_estimators_
feature_importances_ estimators_samples_ feature_kinds_ categories_ max_features_ oob_score_
max_features_search_ decision_threshold_ oob_error_ oob_error_curve_ oob_decision_function_
oob_prediction_ oob_report_ min_samples_leaf_ is_categorical_"""
_TREE_ARRAYS = """children_left children_right feature threshold missing_go_to_left impurity value
n_node_samples weighted_n_node_samples"""


def tree_arrays(tree):
    return {name: getattr(tree.tree_, name) for name in _TREE_ARRAYS.split()}


def _exact(value):
    if isinstance(value, list):
        return list(map(_exact, value))
    if not isinstance(value, np.ndarray):
        return repr(value)
    cells = repr(value.tolist()) if value.dtype == object else value.tobytes()
    return str(value.dtype), value.shape, cells


def everything(forest, X):
    """All that a user can read from a fitted forest, down to the types and the bits."""
    seen = {name: getattr(forest, name, "absent") for name in _ATTRIBUTES.split()}
    if any(run.balanced or run.weights.tells_labels for run in forest._model.runs):
        del seen["estimators_samples_"]  # a file withholds them
    for method in ("predict", "predict_proba", "apply"):
        seen[method] = getattr(forest, method)(X) if hasattr(forest, method) else None
    seen["trees"] = [list(tree_arrays(tree).values()) for tree in (forest[0], forest[-1])]
    return {name: _exact(value) for name, value in seen.items()}


def assert_same_forest(first, second, X):
    assert type(first) is type(second)
    assert_equal(first.get_params(), second.get_params())
    assert everything(first, X) == everything(second, X)


def from_state(kind, state):
    """What unpickling does."""
    forest = kind.__new__(kind)
    forest.__setstate__(state)
    return forest


def read_members(path):
    """A model file as its parsed document and its arrays, by name."""
    with zipfile.ZipFile(path) as archive:
        return {
            name: (json.load if name == DOCUMENT else np.load)(io.BytesIO(archive.read(name)))
            for name in archive.namelist()
        }


def write_members(path, members, method=zipfile.ZIP_STORED):
    """Undo `read_members`, with valid checksums. Bytes are written as they are."""
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, member in members.items():
            if isinstance(member, np.ndarray):
                np.save(buffer := io.BytesIO(), member)
                member = buffer.getvalue()
            elif not isinstance(member, bytes):
                member = json.dumps(member, default=repr)
            archive.writestr(name, member)
    return path
