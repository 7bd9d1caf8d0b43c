"""The speed race's cases for the rarer options: 20 trees on at most 20,000 rows."""

from typing import Any

import numpy as np

from ..benchmarks import workloads
from .contestants import Job

ROWS = 20_000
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
CASES = [case for case, (table, _) in OPTIONS.items() if workloads.available([table])]


def job(case: str) -> Job:
    table, options = OPTIONS[case]
    if table not in workloads.GENERATED:
        return Job(workloads.load(table).capped(ROWS, ROWS), 20, options)
    X, y = workloads.generate(table, workloads.sized(5 * ROWS // 4, 300), 20)
    X = X.astype(np.float32)
    work = workloads.split(X, _targets(case, X, y))
    weights = np.random.default_rng(0).uniform(0.1, 2, len(work.y)) if "real" in case else None
    return Job(work, 20, options, weights)


def _targets(case: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    if case == "poisson":
        return np.maximum(y, 0)
    if case.startswith("class_weight"):
        return y * (X[:, 0] > 0)  # so that the classes are uneven
    if case.endswith("10 classes"):
        return 5 * y + np.digitize(_mixtures(X, 1)[:, 0], [-0.84, -0.25, 0.25, 0.84])  # quintiles
    if case.endswith("labels"):
        return np.column_stack([y, _mixtures(X, 4) > 0])
    if case.endswith("outputs"):
        more = 5 * np.sin(_mixtures(X, int(case.split()[0]) - 1))
        return np.column_stack([y, more + np.random.default_rng(1).normal(size=more.shape)])
    return y


def _mixtures(X: np.ndarray, n: int) -> np.ndarray:
    """Standardised random sums of the first five columns."""
    mixed = X[:, :5] @ np.random.default_rng(0).normal(size=(5, n))
    return (mixed - mixed.mean(axis=0)) / mixed.std(axis=0)
