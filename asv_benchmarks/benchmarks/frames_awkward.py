"""Tables that are costly to read, each given to both libraries as it is, with 20 trees: objects and
numeric text (20,000 x 20), `category` columns of three integer levels (4,000 x 600), and pandas'
sparse columns (20,000 x 2,000, one cell in 500 stored). The peak is what a fit adds to a process.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import PAIR, fit, forest
from .harness.isolation import fit_alone
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, named, tracker

TREES = 20
CASES = ["object floats", "object booleans", "numeric text", "600 categories", "sparse columns"]
TABLES = {
    "Against scikit-learn": [
        *(
            ratio(step.title(), f"scikit-learn {step}", f"rfcore {step}")
            for step in ("fit", "predict")
        ),
        amount("rfcore fit", "ms"),
        amount("rfcore predict", "ms"),
        amount("rfcore peak", "MB"),
    ]
}


def sparse_column(matrix: Any, j: int) -> pd.arrays.SparseArray:
    return pd.arrays.SparseArray(matrix[:, [j]].toarray().ravel(), fill_value=0.0)


def table(case: str) -> tuple[Any, np.ndarray]:
    """The table, and a real score for each row."""
    rng, n_rows = np.random.default_rng(0), sized(25_000, 200)
    if case == "600 categories":
        codes = rng.integers(3, size=(n_rows // 5, 600))
        return pd.DataFrame(codes).add_prefix("c").astype("category"), codes[:, :5].sum(axis=1)
    if case == "sparse columns":
        matrix = scipy.sparse.random(n_rows, sized(2000, 100), 0.002, "csc", random_state=rng)
        frame = pd.DataFrame({f"c{j}": sparse_column(matrix, j) for j in range(matrix.shape[1])})
        return frame, matrix @ rng.normal(size=matrix.shape[1])
    X = rng.normal(size=(n_rows, 20)).round(4)
    cells = {"object floats": X, "object booleans": X > 0, "numeric text": X.astype(str)}[case]
    return cells.astype(object), X[:, :5].sum(axis=1)


def measure(case: str) -> Row:
    X, score = table(case)
    noisy = score + np.random.default_rng(1).normal(0, score.std() / 4, len(score))
    work = data.split(X, np.digitize(noisy, np.quantile(noisy, [1 / 3, 2 / 3])))
    times, fitted = in_turns({name: partial(fit, name, work, TREES) for name in PAIR}, 2)
    predictions = {name: partial(fitted[name].predict, work.X_test) for name in PAIR}
    row = named("fit", times) | named("predict", in_turns(predictions, 0.5)[0])
    return row | {"rfcore peak": fit_alone(forest("rfcore", work, TREES), work)[1]}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
