"""`to_onnx()` in onnxruntime, against `predict_proba` or `predict`.

Each raw table fits on at most 3,000 rows. Of up to 1,000 others, a tenth of the cells become gaps,
and a tenth of each category's cells an unseen level. The difference is the largest over a random
forest and extra trees of 100 trees each, and an AutoForest on 500 rows. All must pass
`onnx.checker`. Size and times are the random forest's, on two threads.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rfcore

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Column, Row, amount
from .harness.contestants import THREADS
from .harness.serving import open_session
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available([*data.REAL, *data.GENERATED])
TABLES = {
    "The exported forest": [
        Column("Largest difference", ["difference"], float, "{:.0e}".format, None, max),
        Column("Other labels", ["other labels"], float, "{:.0f}".format, None, max),
        amount("size", "MB"),
        amount("export", "s"),
        amount("onnxruntime", "ms"),
        amount("rfcore", "ms"),
    ]
}


def spoiled(frame: pd.DataFrame) -> pd.DataFrame:
    rng, columns = np.random.default_rng(0), {}
    for name, column in frame.items():
        if column.dtype == "category":
            levels = column.cat.categories
            unseen = levels.max() + 1 if levels.dtype.kind in "iuf" else "never seen"
            column = column.cat.add_categories(unseen).mask(rng.random(len(frame)) < 0.1, unseen)
        else:
            column = column.astype(float)
        columns[name] = column.mask(rng.random(len(frame)) < 0.1)
    return pd.DataFrame(columns)


def serve(forest: Any, X: pd.DataFrame) -> Any:
    """A call that runs the exported forest on these rows."""
    import onnx

    model = forest.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    session = open_session(model)
    inputs = {}
    for each, (_, column) in zip(session.get_inputs(), X.items(), strict=True):
        is_text = each.type == "tensor(string)"
        cells = column.astype(object).fillna("") if is_text else column.astype(float)
        inputs[each.name] = cells.to_numpy()
    return partial(session.run, None, inputs)


def measure(case: str) -> Row:
    whole = data.split(*data.read(case))
    X, row = spoiled(whole.X_test[:1000]), {"difference": 0.0, "other labels": 0}
    for kind, n_rows in (("RandomForest", 3000), ("ExtraTrees", 3000), ("AutoForest", 500)):
        estimator = getattr(rfcore, kind + ("Classifier" if whole.classifies else "Regressor"))
        with warnings.catch_warnings(action="ignore", category=rfcore.DataWarning):
            forest = estimator(n_jobs=THREADS, random_state=0)
            forest.fit(whole.X[:n_rows], whole.y[:n_rows])
            predict = partial(getattr(forest, "predict_proba", forest.predict), X)
            run = serve(forest, X)
            outputs = run()
            row["difference"] = np.maximum(row["difference"], np.abs(outputs[-1] - predict()).max())
            if whole.classifies:
                row["other labels"] += np.count_nonzero(outputs[0] != forest.predict(X))
            if kind == "RandomForest":
                calls = {"export": forest.to_onnx, "onnxruntime": run, "rfcore": predict}
                times, results = in_turns(calls, 0.2)
                row |= times | {"size": results["export"].ByteSize()}
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
