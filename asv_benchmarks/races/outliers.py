"""Fits 100 isolation trees and scores all rows. Times are CPU time on one thread."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble

import rfcore

from ..benchmarks.workloads import FOLDER, sized
from .common import Part, Row, amount, command_line, figure, matching, named, ratio, run

TABLES = "vowels cardio wilt optdigits satellite annthyroid mammography shuttle"
GENERATED = ["tall", "wide", "gaps"]


def load(table: str) -> tuple[np.ndarray, np.ndarray]:
    """A generated table is normal noise, of which 2% of the rows are spread half as wide again."""
    if table not in GENERATED:
        frame = pd.read_parquet(Path(str(FOLDER), "outliers", f"{table}.parquet"))
        return frame.drop(columns="target").to_numpy(np.float32), frame.target.to_numpy(bool)
    rng = np.random.default_rng(0)
    n_rows, n_columns = {"tall": (200_000, 20), "wide": (10_000, 500), "gaps": (20_000, 20)}[table]
    is_odd = np.arange(sized(n_rows, 400)) % 50 == 0
    X = rng.normal(size=(len(is_odd), n_columns)) * (1 + is_odd[:, None] / 2)
    if table == "gaps":
        X[rng.random(X.shape) < 0.15] = np.nan
    return X.astype(np.float32), is_odd


def by_class(kind: Any, X: np.ndarray, seed: int) -> np.ndarray:
    return -kind(n_jobs=1, random_state=seed).fit(X).score_samples(X)


def by_isotree(X: np.ndarray, seed: int) -> np.ndarray:
    """Set to the others' algorithm, and to look for gaps only where there are some."""
    import isotree

    gaps = "divide" if np.isnan(X[:100]).any() else "fail"
    options = {"ndim": 1, "sample_size": min(256, len(X)), "missing_action": gaps}
    forest = isotree.IsolationForest(ntrees=100, nthreads=1, random_seed=seed, **options)
    return forest.fit(X).predict(X)


CONTESTANTS = {
    "rfcore": partial(by_class, rfcore.IsolationForest),
    "scikit-learn": partial(by_class, ensemble.IsolationForest),
    "isotree": by_isotree,
}


def measure(peers: list[str], n_seeds: int, table: str) -> Row:
    X, is_odd = load(table)
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in ["rfcore", *peers]}
    for seed in range(n_seeds):
        for name, own in runs.items():
            start = time.process_time()
            scores = CONTESTANTS[name](X, seed)
            seconds = time.process_time() - start
            own.append((seconds, float(rfcore.metrics.roc_auc_score(is_odd, scores))))
    row: Row = {}
    for name, own in runs.items():
        seconds, areas = np.array(own).T
        row |= named(name, {"time": seconds.min(), "AUC": areas.mean()})
    return row


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    peers = matching(options.peers, list(CONTESTANTS)[1:])
    own = partial(measure, peers, options.seeds)
    columns = [amount("rfcore time", "ms")]
    columns += [ratio(f"Speed vs {peer}", f"{peer} time", "rfcore time") for peer in peers]
    columns += [figure(f"{name} AUC") for name in CONTESTANTS]
    tables = {"main": TABLES.split() if FOLDER else [], "generated": GENERATED}
    run({part: Part(names, own, columns) for part, names in tables.items()}, options)
