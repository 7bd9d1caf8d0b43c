"""The main race's forests in use: one row, onnxruntime, size, and saving and loading."""

import pickle
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from sklearn import ensemble

import rfcore

from ..benchmarks.workloads import TREES, available, load, sized
from .common import Part, Row, amount, command_line, matching, named, ratio, run, timed


def in_use(forest: Any, X: Any) -> Row:
    """One row is the median over different rows, at the better thread setting."""
    rows = X[: sized(50, 3), None]
    predict = timed(forest.predict, X, repeats=10)
    one_row = min(
        median(timed(forest.set_params(n_jobs=n).predict, row) for row in rows) for n in (1, 2)
    )
    return {"predict": predict, "one row": one_row, "pickle": len(pickle.dumps(forest, -1))}


def on_disk(save: Any, reopen: Any) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        row = {"save": timed(save, path := Path(folder, "forest"), repeats=2)}
        return row | {"load": timed(reopen, path, repeats=2), "file": path.stat().st_size}


def dump_pickle(forest: Any, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(forest, file, -1)


def load_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def in_onnxruntime(forest: Any, X: Any) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(forest.to_onnx().SerializeToString(), options)
    (matrix,) = session.get_inputs()
    rows = X.astype(float if matrix.type == "tensor(double)" else "float32")
    return timed(session.run, None, {matrix.name: rows}, repeats=10)


def measure(peers: list[str], table: str) -> Row:
    work = load(table)
    ours = work.forest(rfcore, TREES[table]).fit(work.X, work.y)
    row = named("rfcore", in_use(ours, work.X_test) | on_disk(ours.save, rfcore.load))
    if "onnxruntime" in peers:
        row["onnxruntime predict"] = in_onnxruntime(ours, work.X_test)
    if "scikit-learn" in peers:
        theirs = work.forest(ensemble, TREES[table]).fit(work.X, work.y)
        stored = on_disk(partial(dump_pickle, theirs), load_pickle)
        row |= named("scikit-learn", in_use(theirs, work.X_test) | stored)
    return row


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    peers = matching(options.peers, ["scikit-learn", "onnxruntime"])
    columns = [ratio("Predict vs onnxruntime", "onnxruntime predict", "rfcore predict")]
    for what in "one row", "pickle", "file", "save", "load":
        title = f"{what.capitalize()} vs scikit-learn"
        columns.append(ratio(title, f"scikit-learn {what}", f"rfcore {what}"))
    columns += [amount("rfcore one row", "µs"), amount("rfcore file", "MB")]
    columns += [amount("rfcore save", "s"), amount("rfcore load", "s")]
    run({"serving": Part(available(TREES), partial(measure, peers), columns)}, options)
