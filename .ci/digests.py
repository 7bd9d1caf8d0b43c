"""Prints a digest of each of many seeded forests. Every build must print the same."""

import hashlib

import numpy as np

import rfcore

rng = np.random.default_rng(0)
X = rng.random((3000, 9))
X[:, 6:] = (X[:, 6:] * [2, 7, 40]).round()
y = X[:, 0] + X[:, 1] * X[:, 7] + X[:, 8] % 3 + rng.random(len(X))
whole = X.astype(np.float32)  # without gaps, for which extra trees have a path of their own
X[rng.random(X.shape) < 0.03] = np.nan
weights, labels = rng.random(len(X)), y.astype(int)

COMMON = [
    {},
    {"max_features": None, "min_samples_leaf": 3},
    {"categorical_features": [7, 8]},
    {"bootstrap": False, "min_weight_fraction_leaf": 0.001},
    {"bootstrap": True, "replace": False},
]
MONOTONIC = {"monotonic_cst": [1] + [0] * 8}
CASES = [
    *(("Classifier", labels, options) for options in [*COMMON, {"criterion": "entropy"}]),
    *(("Classifier", y > 4, options) for options in [{}, {"criterion": "entropy"}, MONOTONIC]),
    ("Classifier", np.c_[labels, y > 4], {}),
    *(("Regressor", y, options) for options in [*COMMON, MONOTONIC]),
    *(("Regressor", y, {"criterion": name}) for name in ("poisson", "absolute_error")),
    ("Regressor", np.c_[y, labels, weights], {}),
]

for family in ("RandomForest", "ExtraTrees"):
    for task, target, options in CASES:
        digest = hashlib.sha256()
        for sample_weight in (None, weights):
            forest = getattr(rfcore, family + task)(3, random_state=0, **options)
            forest.fit(X, target, sample_weight)
            digest.update(forest.apply(X).tobytes() + forest.predict(X).tobytes())
        digest.update(forest.fit(whole, target).predict(whole).tobytes())
        print(digest.hexdigest()[:16], family + task, target.shape, options)
