"""The rarer options, with 20 trees on at most 20,000 rows. Generated tables have 20 columns."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio, score
from .harness.contestants import PAIR, forest
from .harness.tracking import Cache, measure_all, named, tracker

ROWS, TREES = 20_000, 20
ENTROPY = {"criterion": "entropy"}
OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "entropy, letter": ("letter", ENTROPY),
    "entropy, adult": ("adult", ENTROPY),
    "entropy, covertype": ("covertype", ENTROPY),
    "entropy, 10 classes": ("dense", ENTROPY),
    "real weights, no bootstrap": ("friedman", {"bootstrap": False}),
    "min_weight_fraction_leaf=0.001": ("friedman", {"min_weight_fraction_leaf": 1e-3}),
    "class_weight balanced": ("dense", {"class_weight": "balanced"}),
    "class_weight balanced_subsample": ("dense", {"class_weight": "balanced_subsample"}),
    "poisson": ("friedman", {"criterion": "poisson"}),
    "monotonic_cst": ("friedman", {"monotonic_cst": [0, 0, 0, 1, 1] + [0] * 15}),
    "4 regression outputs": ("friedman", {}),
    "5 labels": ("dense", {}),
    "100 regression outputs": ("friedman", {}),
    "absolute_error": ("friedman", {"criterion": "absolute_error"}),
    "ccp_alpha=0.0001": ("dense", {"ccp_alpha": 1e-4}),
    "max_leaf_nodes=1000": ("friedman", {"max_leaf_nodes": 1000}),
    "min_samples_leaf=5": ("friedman", {"min_samples_leaf": 5}),
}
CASES = [case for case, (source, _) in OPTIONS.items() if data.available([source])]
TABLES = {
    "Fit time, and test accuracy or R²": [
        ratio("Fit vs scikit-learn", "scikit-learn fit", "rfcore fit"),
        *(amount(f"{name} fit", "s") for name in PAIR),
        *(score(f"{name} score") for name in PAIR),
    ]
}


def mixtures(X: np.ndarray, n: int) -> np.ndarray:
    """Standardised sums of the first five columns, with the same random factors for any rows."""
    mixed = X[:, :5] @ np.random.default_rng(0).normal(size=(5, n))
    return (mixed - mixed.mean(axis=0)) / mixed.std(axis=0)


def targets_for(case: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    if case == "poisson":
        return np.maximum(y, 0)
    if case.startswith("class_weight"):
        return y * (X[:, 0] > 0)  # so that the classes are uneven
    if case.endswith("10 classes"):
        return 5 * y + np.digitize(mixtures(X, 1)[:, 0], [-0.84, -0.25, 0.25, 0.84])  # quintiles
    if case.endswith("labels"):
        return np.column_stack([y, mixtures(X, 4) > 0])
    if case.endswith("outputs"):
        more = 5 * np.sin(mixtures(X, int(case.split()[0]) - 1))
        return np.column_stack([y, more + np.random.default_rng(1).normal(size=more.shape)])
    return y


def workload_for(case: str, source: str) -> data.Workload:
    if source not in data.GENERATED:
        return data.load(source).capped(ROWS, ROWS)
    work = data.tall(source, ROWS)
    y = targets_for(case, np.concatenate([work.X, work.X_test]), np.r_[work.y, work.y_test])
    return replace(work, y=y[: len(work.y)], y_test=y[len(work.y) :])


def measure(case: str) -> Row:
    source, options = OPTIONS[case]
    work = workload_for(case, source)
    weights = np.random.default_rng(0).uniform(0.1, 2, len(work.y)) if "real" in case else None

    def fit_one(name: str) -> Any:
        return forest(name, work, TREES, **options).fit(work.X, work.y, sample_weight=weights)

    times, forests = in_turns({name: partial(fit_one, name) for name in PAIR}, 1.5)
    scores = {name: fitted.score(work.X_test, work.y_test) for name, fitted in forests.items()}
    return named("fit", times) | named("score", scores)


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
