"""Fits AutoForest and its peers to one raw table on one thread, and scores them on new rows."""

import pickle
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble

import rfcore

from .columns import Row
from .data import Workload, as_codes
from .scale import sized

_ONE_THREAD = {"n_jobs": 1, "random_state": 0}


def fit_and_score(name: str, work: Workload) -> Row:
    """The contestant's test loss, CPU time and, for classes, error rate."""
    model, X, X_test = _contestant(name, work)
    start = time.process_time()
    _fit(name, model, X, work.y)
    figures = {"CPU": time.process_time() - start}
    if work.classifies:
        shares, truth = model.predict_proba(X_test), work.y_test[:, None] == model.classes_
        unseen = ~truth.any(axis=1)  # a class that no training row had
        figures["loss"] = np.mean(np.square(shares - truth).sum(axis=1) + unseen)
        figures["error rate"] = np.mean(model.classes_[shares.argmax(axis=1)] != work.y_test)
    else:
        errors = model.predict(X_test) - work.y_test
        figures["loss"], figures["error rate"] = np.mean(errors**2), np.mean(np.abs(errors))
    if name == "AutoForest":
        is_halved = work.classifies and len(model.classes_) == 2  # as a Brier score is reported
        figures["OOB loss"] = model.summary_.steps[-1].loss * (1 + is_halved)
    if name in ("AutoForest", "plain forest"):
        figures["size"] = len(pickle.dumps(model))
    return {f"{name} {figure}": float(value) for figure, value in figures.items()}


def _contestant(name: str, work: Workload) -> tuple[Any, Any, Any]:
    """The model at its defaults, and the training and test rows in the form that it takes."""
    task, X, X_test = "Classifier" if work.classifies else "Regressor", work.X, work.X_test
    if name == "AutoForest":
        return getattr(rfcore, f"AutoForest{task}")(**_ONE_THREAD), X, X_test
    if name == "plain forest":
        return getattr(rfcore, f"RandomForest{task}")(**_ONE_THREAD), X, X_test
    if name == "scikit-learn":
        codes = as_codes(pd.concat([X, X_test]))
        model = getattr(ensemble, f"RandomForest{task}")(**_ONE_THREAD)
        return model, codes[: len(X)], codes[len(X) :]
    if name == "CatBoost":
        import catboost

        levels = list(X.select_dtypes("category"))
        options = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        model = getattr(catboost, f"CatBoost{task}")(sized(None, 5), cat_features=levels, **options)
        # It refuses gaps in a category, so they become the level -1.
        X, X_test = (f.assign(**{c: f[c].cat.codes for c in levels}) for f in (X, X_test))
        return model, X, X_test
    import lightgbm

    rounds = {} if name == "LightGBM" else {"n_estimators": sized(2000, 20)}
    return getattr(lightgbm, f"LGBM{task}")(verbose=-1, **rounds, **_ONE_THREAD), X, X_test


def _fit(name: str, model: Any, X: Any, y: np.ndarray) -> None:
    if name != "stopped LightGBM":
        model.fit(X, y)
        return
    import lightgbm

    cut, stop = 9 * len(y) // 10, lightgbm.early_stopping(50, verbose=False)
    model.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])], callbacks=[stop])
