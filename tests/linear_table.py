"""Five normal columns, `y = 2 x0 + x1 + noise`, and the ways in which real tables repeat rows."""

import numpy as np


def linear(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=n)


def repeated(kind, y, times=2, seed=0):
    """Shuffled row numbers: "none", "some", "all" or "one class" of the rows repeated."""
    rng = np.random.default_rng(seed)
    chosen = {"none": 0, "some": rng.random(len(y)) < 0.3, "all": 1, "one class": y > 0}[kind]
    return rng.permutation(np.arange(len(y)).repeat(1 + (times - 1) * chosen))


def thinned(n, seed=0, thin=True):
    """A 10% class with all its rows, and a tenth of the others, each with weight 10."""
    X, y = linear(n, seed)
    rng = np.random.default_rng(seed + 1000)
    y = y + 2 * rng.normal(size=n) > 4.05
    kept = y | (rng.random(n) < (0.1 if thin else 1))
    return X[kept], y[kept], np.where(y[kept], 1.0, 10.0)


def coverage(model, X, y, share=0.9):
    if hasattr(model, "predict_set"):
        return model.predict_set(X, share)[np.arange(len(y)), model.classes_.searchsorted(y)].mean()
    lower, upper = model.predict_interval(X, share).T
    return np.mean((lower <= y) & (y <= upper))
