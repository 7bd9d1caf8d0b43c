"""The rarer options, on 20,000 generated rows of 20 columns with 20 trees."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio, score
from .harness.contestants import PAIR, forest
from .harness.tracking import Cache, measure_all, named, tracker

OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "entropy": ("dense", {"criterion": "entropy"}),
    "absolute_error": ("friedman", {"criterion": "absolute_error"}),
    "poisson": ("friedman", {"criterion": "poisson"}),
    "class_weight balanced": ("dense", {"class_weight": "balanced"}),
    "class_weight balanced_subsample": ("dense", {"class_weight": "balanced_subsample"}),
    "real weights, no bootstrap": ("friedman", {"bootstrap": False}),
    "three outputs, classes": ("dense", {}),
    "three outputs, regression": ("friedman", {}),
    "monotonic_cst": ("friedman", {"monotonic_cst": [0, 0, 0, 1, 1] + [0] * 15}),
    "ccp_alpha=0.0001": ("dense", {"ccp_alpha": 1e-4}),
    "max_leaf_nodes=1000": ("friedman", {"max_leaf_nodes": 1000}),
    "min_samples_leaf=5": ("friedman", {"min_samples_leaf": 5}),
}
CASES = list(OPTIONS)
TABLES = {
    "Fit time, and test accuracy or R²": [
        ratio("Fit vs scikit-learn", "scikit-learn fit", "rfcore fit"),
        *(amount(f"{name} fit", "s") for name in PAIR),
        *(score(f"{name} score") for name in PAIR),
    ]
}


def targets_for(case: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    if case == "poisson":
        return np.maximum(y, 0)
    if case.startswith("class_weight"):
        return y * (X[:, 0] > 0)  # so that the classes are uneven
    if case.startswith("three outputs"):
        more = np.column_stack([X[:, 0] * X[:, 1], X[:, 2] - X[:, 3]])
        return np.column_stack([y, more > 0 if y.dtype.kind == "i" else 10 * more])
    return y


def measure(case: str) -> Row:
    source, options = OPTIONS[case]
    work = data.tall(source, 20_000)
    y, y_test = targets_for(case, work.X, work.y), targets_for(case, work.X_test, work.y_test)
    work = replace(work, y=y, y_test=y_test)
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y)) if "real weights" in case else None

    def fit_one(name: str) -> Any:
        return forest(name, work, 20, **options).fit(work.X, y, sample_weight=weights)

    times, forests = in_turns({name: partial(fit_one, name) for name in PAIR}, 1.5)
    scores = {name: fitted.score(work.X_test, y_test) for name, fitted in forests.items()}
    return named("fit", times) | named("score", scores)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
