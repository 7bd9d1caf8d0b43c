"""The race's forests, exported by `to_onnx()` and run in onnxruntime on the same two threads."""

from functools import partial

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio
from .harness.contestants import fit
from .harness.serving import open_session
from .harness.tracking import Cache, measure_all, tracker

CASES = data.available(data.RACE_TREES)
TABLES = {
    "Predicting the test rows": [
        ratio("Predict vs onnxruntime", "onnxruntime", "rfcore"),
        amount("rfcore", "ms"),
        amount("onnxruntime", "ms"),
    ]
}


def measure(case: str) -> Row:
    work = data.load(case)
    forest = fit("rfcore", work, data.RACE_TREES[case])
    session = open_session(forest.to_onnx())
    (matrix,) = session.get_inputs()
    rows = work.X_test.astype(float if matrix.type == "tensor(double)" else "float32")
    run = partial(session.run, None, {matrix.name: rows})
    return in_turns({"rfcore": partial(forest.predict, work.X_test), "onnxruntime": run}, 1)[0]


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
