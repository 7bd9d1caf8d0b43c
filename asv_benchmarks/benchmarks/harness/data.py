"""The workloads: two generated ones, and the Parquet files in the folder RFCORE_DATA."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import datasets

from .scale import sized

FOLDER = os.environ.get("RFCORE_DATA")
GENERATED = ["dense", "friedman"]
RACE_TREES = {
    "covertype": 20,
    "flights": 20,
    "adult": 100,
    "letter": 100,
    "magic": 100,
    "diamonds": 100,
    "california": 100,
    "zipcode": 100,
    "hiva": 100,
    "sonar": 100,
    "dense": 40,
    "friedman": 40,
}
HELD_OUT = ["shuttle", "satimage", "insteval", "ames"]
BREIMAN = ["glass", "breast_cancer", "diabetes", "sonar", "ionosphere", "vehicle", "votes"]
REAL = sorted({*RACE_TREES, *HELD_OUT, *BREIMAN} - {*GENERATED})
WITH_CATEGORIES = ["flights", "adult", "insteval", "diamonds", "ames"]


@dataclass(frozen=True)
class Workload:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    @property
    def classifies(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def max_features(self) -> int:
        n_columns = self.X.shape[1]
        return math.isqrt(n_columns) if self.classifies else n_columns // 3

    def capped(self, rows: int, test_rows: int) -> Self:
        X_test, y_test = self.X_test[:test_rows], self.y_test[:test_rows]
        return replace(self, X=self.X[:rows], y=self.y[:rows], X_test=X_test, y_test=y_test)


def available(names: Any) -> list[str]:
    return [name for name in names if FOLDER or name in GENERATED]


def generate(name: str, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    if name == "friedman":
        return datasets.make_friedman1(n_rows, n_columns, noise=1, random_state=0)
    return datasets.make_classification(
        n_rows,
        n_columns,
        n_informative=2 * n_columns // 5,
        n_clusters_per_class=4,
        flip_y=0.05,
        random_state=0,
    )


def read(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the shuffled raw table, and its class codes or real targets."""
    if name in GENERATED:
        X, y = generate(name, sized(125_000, 400), 50 if name == "dense" else 20)
        frame = pd.DataFrame(X).add_prefix("x")
    else:
        frame = pd.read_parquet(Path(str(FOLDER), f"{name}.parquet"))
        target = frame.pop("target")
        y = (target.cat.codes.astype(int) if target.dtype == "category" else target).to_numpy()
    order = np.random.default_rng(0).permutation(len(y))[: sized(None, 400)]
    return frame.iloc[order].reset_index(drop=True), y[order]


def as_codes(frame: pd.DataFrame, dtype: type = np.float32) -> np.ndarray:
    """The matrix that every library gets: categories as codes, gaps as the median."""
    levels = frame.select_dtypes("category")
    codes = {name: column.cat.codes.where(column.notna()) for name, column in levels.items()}
    numbers = frame.assign(**codes)
    return np.ascontiguousarray(numbers.fillna(numbers.median()), dtype)


def split(X: Any, y: np.ndarray) -> Workload:
    cut = 4 * len(y) // 5
    return Workload(X[:cut], y[:cut], X[cut:], y[cut:])


def load(name: str) -> Workload:
    frame, y = read(name)
    return split(as_codes(frame), y)


def tall(name: str, n_rows: int) -> Workload:
    """A generated workload of 20 columns, with this many rows to fit."""
    X, y = generate(name, 5 * sized(n_rows, n_rows // 500) // 4, 20)
    return split(X.astype(np.float32), y)


def shuffled_splits(X: Any, y: np.ndarray, n_splits: int, most_rows: int) -> list[Workload]:
    """Each fits on 70% of the rows, at most `most_rows`, and tests on up to 10,000 others."""
    take = X.iloc.__getitem__ if hasattr(X, "iloc") else X.__getitem__
    cut, works = min(most_rows, 7 * len(y) // 10), []
    for seed in range(sized(n_splits, 2)):
        order = np.random.default_rng(seed).permutation(len(y))
        fit, test = order[:cut], order[cut : cut + 10_000]
        works.append(Workload(take(fit), y[fit], take(test), y[test]))
    return works
