"""Seeded tables with ties, gaps and columns of every cardinality."""

import numpy as np

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor

STEP = np.array([0, 0, 0, 0, 1, 1, 1, 1])
TASKS = {  # name: (criterion, classes)
    "two classes": ("gini", 2),
    "seven classes": ("gini", 7),
    "regression": ("squared_error", 0),
    "entropy": ("entropy", 3),
    "absolute error": ("absolute_error", 0),
    "poisson": ("poisson", 0),
}
FAST_TASKS = list(TASKS)[:3]


def column(values, dtype=float):
    return np.array(values, dtype).reshape(-1, 1)


def one_tree(kind=RandomForestClassifier, **options):
    return kind(**{"n_estimators": 1, "bootstrap": False, "random_state": 0} | options)


def forest_for(task, **options):
    criterion, n_classes = TASKS[task]
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    return kind(**{"criterion": criterion, "random_state": 0, "n_jobs": 1} | options)


def extra_trees_for(task, **options):
    criterion, n_classes = TASKS[task]
    kind = rfcore.ExtraTreesClassifier if n_classes else rfcore.ExtraTreesRegressor
    return kind(**{"criterion": criterion, "random_state": 0, "n_jobs": 1} | options)


def make_problem(task, n_rows, spans=(2, 5, 40, 0, 0), gaps=0.0, noise=1.0, seed=0):
    """A span is a column's number of values, or 0 for all distinct."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, len(spans)))
    signal = np.sin(5 * X) @ rng.normal(size=len(spans)) + noise * rng.normal(size=n_rows)
    for j, span in enumerate(spans):
        X[:, j] = np.floor(X[:, j] * span) if span else X[:, j] - 0.5
    missing = rng.random(X.shape) < gaps * (np.arange(len(spans)) % 3 != 2)
    X[missing] = np.nan
    signal += missing @ rng.normal(size=len(spans))
    criterion, n_classes = TASKS[task]
    if n_classes:
        return X, signal.argsort().argsort() * n_classes // n_rows
    if criterion == "poisson":
        return X, rng.poisson(np.exp(np.clip(signal, -3, 3))) + (np.arange(n_rows) == 0.0)
    return X, signal


def sparse_problem(task, n_rows, seed=0):
    X, y = make_problem(task, n_rows, (2, 0, 5, 0, 40, 2) * 4, gaps=0.1, seed=seed)
    filled = np.geomspace(0.002, 1, X.shape[1])
    X[np.random.default_rng(seed).random(X.shape) > filled] = 0
    return X, y
