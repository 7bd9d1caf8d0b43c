"""Seeded random combinations of every estimator with dates, words, amounts, copies and options."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from combinations import pick, works
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rfcore
from rfcore import importance

N_ROWS = 160
WORDS = "late early broken fine blue round parcel invoice".split()  # noqa: SIM905
HOLDERS = [
    lambda frame: frame,
    lambda frame: frame.set_axis(frame.index[::-1] * 3),
    pl.from_pandas,
    lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    lambda frame: frame.to_dict("records"),
]
SUPERVISED = {
    "oob_score": [True],
    "max_features": ["oob", None, 0.5],
    "min_samples_leaf": ["oob", 4],
    "max_samples": [0.6],
}
PLAIN = SUPERVISED | {"keep_rows": [True], "time_feature": ["size", None], "bootstrap": [True]}
CLASSES = {"calibration": ["oob"], "class_weight": ["balanced"], "class_sampling": ["balanced"]}
AUTO = {"time_feature": ["size", None], "monotonic_cst": [{"size": 1}]}
OPTIONS = {
    "RandomForestClassifier": PLAIN | CLASSES,
    "ExtraTreesClassifier": PLAIN | CLASSES,
    "RandomForestRegressor": PLAIN | {"criterion": ["poisson", "absolute_error"]},
    "ExtraTreesRegressor": PLAIN,
    "RandomSurvivalForest": SUPERVISED | {"low_memory": [True]},
    "IsolationForest": {"contamination": [0.1], "max_features": [0.5], "bootstrap": [True]},
    "AutoForestClassifier": AUTO | {"loss": ["log_loss"]},
    "AutoForestRegressor": AUTO | {"loss": ["poisson", "quantile", "absolute_error"]},
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def raw_rows(rng, gaps):
    """A frame with some of the awkward columns, and a positive target that follows them all."""
    size, cents = rng.normal(size=N_ROWS), rng.integers(0, 500_000, N_ROWS)
    times = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 4000, N_ROWS), unit="h")
    notes = pd.Series([" ".join(rng.choice(WORDS, 5)) for _ in range(N_ROWS)])
    spellings = [times, times.tz_localize("Asia/Tokyo"), times.strftime("%d/%m/%Y %H:%M")]
    awkward = {
        "when": pick(rng, spellings),
        "note": notes,
        "paid": [f"US${each / 100:,.2f}" for each in cents],
        "shop": rng.choice(list("abcdefghijkl"), N_ROWS),
        "mail": [f"person{k}@example.org" for k in range(N_ROWS)],
    }
    X = pd.DataFrame({"size": size} | {k: v for k, v in awkward.items() if rng.random() < 0.6})
    if gaps:
        X = X.mask(rng.random(X.shape) < 0.1)
    y = np.abs(3 + size + 2 * (times.day_of_week > 4) + notes.str.contains("late") + cents / 3e5)
    rows = np.arange(N_ROWS)
    if rng.random() < 0.3:
        rows = np.r_[rows, rows[: pick(rng, [40, N_ROWS])]]
    return X.iloc[rows].reset_index(drop=True), np.asarray(y)[rows]


def random_case(seed):
    rng, name = np.random.default_rng(seed), list(OPTIONS)[seed % len(OPTIONS)]
    options = {key: pick(rng, each) for key, each in OPTIONS[name].items() if rng.random() < 0.3}
    X, y = raw_rows(rng, gaps=rng.random() < 0.4)
    extras = {"sample_weight": rng.uniform(0.5, 2, len(y)), "groups": rng.integers(0, 40, len(y))}
    extras = {key: each for key, each in extras.items() if rng.random() < 0.3}
    if "Classifier" in name:
        y = np.digitize(y, pick(rng, [[5], [4, 5.5]]))
    elif "Survival" in name:
        y = pd.DataFrame({"event": y * 1000 % 1 < 0.7, "time": y})
    elif "Isolation" in name:
        y, extras = None, {key: each for key, each in extras.items() if key != "groups"}
    size = {} if "Auto" in name else {"n_estimators": 12}
    forest = getattr(rfcore, name)(random_state=seed, n_jobs=1, **size, **options)
    return forest, X, y, extras, [*options, *extras], pick(rng, HOLDERS)


def answers(forest, X):
    methods = [m for m in ("predict_proba", "score_samples", "predict") if hasattr(forest, m)]
    return getattr(forest, methods[0])(X)


@pytest.mark.parametrize("seed", range(64))
def test_a_random_combination(seed, tmp_path):
    forest, X, y, extras, names, hold = random_case(seed)
    if not works(lambda: forest.fit(X, y, **extras), names):
        assert not hasattr(forest, "n_features_in_")
        return
    expected = answers(forest, X)
    assert np.isfinite(expected).all()
    assert_array_equal(answers(forest, hold(X)), expected)
    assert_allclose(answers(forest, hold(X[7:8])), expected[7:8], rtol=1e-12)

    forest.save(tmp_path / "forest")
    grown = clone(forest).set_params(n_jobs=3).fit(hold(X), y, **extras)
    for twin in (grown, rfcore.load(tmp_path / "forest"), pickle.loads(pickle.dumps(forest))):
        assert_array_equal(answers(twin, X), expected)
        assert getattr(twin, "forward_error_", None) == getattr(forest, "forward_error_", None)
    assert b"example.org" not in pickle.dumps(forest)

    kind = type(forest).__name__
    if kind.startswith(("Auto", "Isolation")):
        with pytest.raises(TypeError, match=kind):
            rfcore.merge([forest, grown])
    elif merged := works(lambda: rfcore.merge([forest, grown]), names):
        assert_allclose(answers(merged, X), expected)
    if hasattr(grown, "partial_fit") and works(lambda: grown.partial_fit(X, y, **extras), names):
        assert_array_equal(grown.apply(X)[:, :12], forest.apply(X))
    if hasattr(forest, "to_onnx") and (graph := works(forest.to_onnx, [*names, "'note'"])):
        session = onnxruntime.InferenceSession(graph.SerializeToString())
        assert {each.name for each in session.get_inputs()} <= {*X, "X"}

    why = works(lambda: importance.shap_values(forest, hold(X[:4])), names)
    assert not why or why.values.shape[:2] == (4, X.shape[1])
    for column in X.columns.drop("mail", errors="ignore"):
        assert np.isfinite(importance.partial_dependence(forest, X[:30], column).average).all()
    if not kind.startswith(("Auto", "Isolation")):
        shuffled = lambda: importance.oob_permutation_importance(forest, hold(X), y)  # noqa: E731
        if found := works(shuffled, [*names, "bootstrap"]):
            assert np.isfinite(found.importances_mean).all()
            assert list(found.feature_names) == list(X)


@pytest.mark.parametrize("seed", range(10))
def test_the_imputer_fills_any_such_table(seed, tmp_path):
    X = raw_rows(np.random.default_rng(seed), gaps=True)[0]
    imputer = rfcore.ForestImputer(8, random_state=seed).fit(X)
    filled = imputer.transform(X)
    assert filled.dtypes.equals(X.dtypes)
    assert filled.mask(X.isna()).equals(X)
    assert filled.drop(columns=["note", "mail"], errors="ignore").notna().all(axis=None)
    imputer.save(tmp_path / "imputer")
    assert rfcore.load(tmp_path / "imputer").transform(X).equals(filled)
    assert b"example.org" not in pickle.dumps(imputer)
