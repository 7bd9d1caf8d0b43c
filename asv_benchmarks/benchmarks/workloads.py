"""The tables: generated ones, and the Parquet files in the folder RFCORE_DATA."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn import datasets

Size = TypeVar("Size")

FOLDER = os.environ.get("RFCORE_DATA")
GENERATED = ["dense", "friedman"]
TREES = {  # the main race's tables, and the size of their forests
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


class Workload(NamedTuple):
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray

    @property
    def classifies(self) -> bool:
        return self.y.dtype.kind == "i"

    def estimator(self, module: Any, kind: str = "RandomForest") -> Any:
        return getattr(module, kind + ("Classifier" if self.classifies else "Regressor"))

    def forest(self, module: Any, trees: int, kind: str = "RandomForest", **options: Any) -> Any:
        """An unfitted forest of any library, with the settings that all get."""
        n_columns = self.X.shape[1]
        drawn = math.isqrt(n_columns) if self.classifies else n_columns // 3
        settings = {"max_features": drawn, "n_jobs": 2, "random_state": 0}
        return self.estimator(module, kind)(sized(trees, min(trees, 4)), **settings | options)

    def capped(self, rows: int, test_rows: int) -> "Workload":
        X, y, X_test, y_test = self
        return Workload(X[:rows], y[:rows], X_test[:test_rows], y_test[:test_rows])


def sized(full: Size, smoke: Size) -> Size:
    """RFCORE_SMOKE=1 shrinks everything, to check the benchmarks themselves."""
    return smoke if os.environ.get("RFCORE_SMOKE") else full


def available(names: Iterable[str]) -> list[str]:
    return [name for name in names if FOLDER or name in GENERATED]


def generate(name: str, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    if name == "friedman":
        return datasets.make_friedman1(n_rows, n_columns, noise=1, random_state=0)
    shape = {"n_informative": 2 * n_columns // 5, "n_clusters_per_class": 4, "flip_y": 0.05}
    return datasets.make_classification(n_rows, n_columns, **shape, random_state=0)


def read(name: str, shuffle: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
    """The raw table, and its class codes or real targets."""
    if name in GENERATED:
        X, y = generate(name, sized(125_000, 400), 50 if name == "dense" else 20)
        frame = pd.DataFrame(X).add_prefix("x")
    else:
        frame = pd.read_parquet(Path(str(FOLDER), f"{name}.parquet"))
        target = frame.pop("target")
        y = (target.cat.codes.astype(int) if target.dtype == "category" else target).to_numpy()
    order = np.random.default_rng(0).permutation(len(y)) if shuffle else np.arange(len(y))
    order = order[: sized(None, 400)]
    return frame.iloc[order].reset_index(drop=True), y[order]


def as_codes(frame: pd.DataFrame) -> np.ndarray:
    """The matrix that every library takes: categories as codes, gaps as the median."""
    levels = frame.select_dtypes("category")
    codes = {name: column.cat.codes.where(column.notna()) for name, column in levels.items()}
    numbers = frame.assign(**codes)
    return np.ascontiguousarray(numbers.fillna(numbers.median()), np.float32)


def split(X: Any, y: np.ndarray, percent: int = 80, most_rows: float = math.inf) -> Workload:
    cut = int(min(percent * len(y) // 100, most_rows))
    return Workload(X[:cut], y[:cut], X[cut:], y[cut:])


def reshuffled(X: Any, y: np.ndarray, n_splits: int, most_rows: int) -> Iterable[Workload]:
    """Splits that fit on 70% of the rows, at most `most_rows`, and test on up to 10,000 others."""
    for seed in range(sized(n_splits, 1)):
        order = np.random.default_rng(seed).permutation(len(y))[: most_rows + 10_000]
        yield split(X.take(order, axis=0), y[order], 100, min(most_rows, 7 * len(y) // 10))


def load(name: str) -> Workload:
    frame, y = read(name)
    return split(as_codes(frame), y)


def tall(name: str, n_rows: int) -> Workload:
    """A generated table of 20 columns, with this many rows to fit."""
    X, y = generate(name, 5 * sized(n_rows, 200 + n_rows // 500) // 4, 20)
    return split(X.astype(np.float32), y)


def many_categories(n_levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    """600 category columns, of which ten decide among three classes."""
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=(sized(5000, 200), sized(600, 20)))
    effects = rng.normal(size=(10, n_levels, 3))
    y = effects[np.arange(10), codes[:, :10]].sum(axis=1).argmax(axis=1)
    names = [f"level {k}" for k in range(n_levels)]
    columns = {f"x{j}": pd.Categorical.from_codes(each, names) for j, each in enumerate(codes.T)}
    return pd.DataFrame(columns), y


def word_counts() -> Workload:
    """Words drawn by Zipf's law. Two classes follow a noisy sum of the 500 commonest."""
    rng = np.random.default_rng(0)
    n_rows, n_words, length = sized(25_000, 500), 50_000, 124
    odds = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, n_rows * length, p=odds / odds.sum())
    rows = np.repeat(np.arange(n_rows), length)
    X = csr_matrix((np.ones(len(words), np.float32), (rows, words)), (n_rows, n_words))
    signal = X[:, :500].sign() @ rng.normal(size=500)
    signal += rng.normal(0, 0.3 * signal.std(), n_rows)
    return split(X, (signal > np.median(signal)).astype(int))
