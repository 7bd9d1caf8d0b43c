"""Seeded random combinations of options. Each works throughout, or is refused by name."""

import pickle

import numpy as np
import pandas as pd
import pytest
from combinations import pick, works
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import rfcore
from rfcore import importance

N_ROWS = 150
EITHER = {
    "bootstrap": [True, True, False],
    "replace": [False],
    "max_samples": [0.5, 9],
    "keep_rows": [True],
    "oob_score": [True],
    "max_features": ["oob", None, 1],
    "min_samples_leaf": ["oob", 4],
    "min_weight_fraction_leaf": [0.02],
    "max_leaf_nodes": [6],
    "ccp_alpha": [0.002],
    "monotonic_cst": [[1, 0, 0, 0]],
}
CLASSIFIER = EITHER | {
    "criterion": ["entropy"],
    "oob_score": [True, "neg_log_loss", "roc_auc"],
    "class_sampling": ["balanced"],
    "class_weight": ["balanced", "balanced_subsample"],
    "calibration": ["oob"],
    "voting": ["hard"],
    "decision_threshold": [0.3, "oob"],
}
REGRESSOR = EITHER | {"criterion": ["absolute_error", "poisson"]}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_rows(rng, classifies):
    X = rng.normal(size=(N_ROWS, 4)).round(2).astype(np.float32)
    X[:, 3] = rng.integers(0, 12, N_ROWS)
    y = np.abs(X[:, 0] + X[:, 3] % 3 + rng.normal(size=N_ROWS))
    if classifies:
        y = np.digitize(y, pick(rng, [[1.5], [1.5], [1, 2]]))
    if rng.random() < 0.15:
        y = np.c_[y, y[::-1]]
    form = pick(rng, ["array", "gaps", "frame", "sparse"])
    if form in ("gaps", "frame"):
        X[rng.random(X.shape) < 0.1] = np.nan
    if form == "frame":
        X = pd.DataFrame(X, columns=list("abcd"))
        X["d"] = X.d.map(lambda level: f"level {level}", na_action="ignore")
    return sparse.csr_array(np.where(X > 0, X, 0)) if form == "sparse" else X, y


def random_case(seed):
    rng = np.random.default_rng(seed)
    classifies = rng.random() < 0.6
    choices = CLASSIFIER if classifies else REGRESSOR
    options = {name: pick(rng, each) for name, each in choices.items() if rng.random() < 0.2}
    options.setdefault("bootstrap", bool(rng.random() < 0.85))
    name = pick(rng, ["RandomForest", "ExtraTrees"]) + ("Classifier" if classifies else "Regressor")
    extras = {
        "sample_weight": rng.uniform(0.5, 2, N_ROWS) * (rng.random(N_ROWS) < 0.95),
        "groups": rng.integers(0, 30, N_ROWS),
    }
    extras = {name: each for name, each in extras.items() if rng.random() < 0.35}
    forest = getattr(rfcore, name)(12, random_state=seed, n_jobs=1, **options)
    return forest, *random_rows(rng, classifies), extras, [*options, *extras]


def answers(forest, X):
    found = getattr(forest, "predict_proba", forest.predict)(X)
    return np.hstack(found) if isinstance(found, list) else found


@pytest.mark.parametrize("seed", range(250))
def test_a_random_combination(seed, tmp_path):
    forest, X, y, extras, names = random_case(seed)
    if not works(lambda: forest.fit(X, y, **extras), names):
        assert not hasattr(forest, "n_features_in_")
        return
    expected = answers(forest, X)
    assert np.isfinite(expected).all()

    forest.save(tmp_path / "forest")
    grown = clone(forest).set_params(n_jobs=3).fit(X, y, **extras)
    for twin in (grown, rfcore.load(tmp_path / "forest"), pickle.loads(pickle.dumps(forest))):
        assert_array_equal(answers(twin, X), expected)
        if twin is grown or not {"class_weight", "class_sampling"} & set(names):
            assert_array_equal(twin.estimators_samples_[-1], forest.estimators_samples_[-1])
        assert getattr(twin, "oob_error_", None) == getattr(forest, "oob_error_", None)

    if "oob" not in (forest.max_features, forest.min_samples_leaf):
        warm = clone(forest).set_params(n_estimators=10, warm_start=True)
        if works(lambda: warm.fit(X, y, **extras), names):
            assert_allclose(
                answers(warm.set_params(n_estimators=12).fit(X, y, **extras), X), expected
            )
    if merged := works(lambda: rfcore.merge([forest, grown]), names):
        assert_allclose(answers(merged, X), expected)
    if works(lambda: grown.partial_fit(X, y, **extras), names):
        assert_array_equal(grown.apply(X)[:, :12], forest.apply(X))
    if exported := works(forest.to_sklearn, [*names, "categor"]):
        assert_allclose(answers(exported, X), expected, atol=1e-12)

    for measure in (importance.oob_impurity_importance, importance.oob_permutation_importance):
        if found := works(lambda measure=measure: measure(forest, X, y), names):
            assert np.isfinite(found.importances_mean).all()
    if y.ndim == 1 and getattr(forest, "calibration", None) is None:
        why = importance.shap_values(forest, X[:5])
        assert_allclose(why.values.sum(axis=1) + why.base_values, expected[:5], atol=1e-9)
    if forest.keep_rows:
        assert_allclose(forest.similar_rows(X[:5], N_ROWS)[1].sum(axis=1), 1)


def test_most_combinations_are_accepted():
    cases = map(random_case, range(60))
    fitted = [works(lambda c=case: c[0].fit(*c[1:3], **c[3]), case[4]) for case in cases]
    assert sum(map(bool, fitted)) > 35
