"""How a run of trees drew its rows, as plain values and arrays."""

from typing import Any

import numpy as np

from .._input import MAX_ROWS
from .._input.targets import MAX_CLASSES
from .._model.model import Run
from .._model.sampling import Sampling
from .._model.trees import MAX_TREES
from .entries import LARGEST, Entries, narrow_floats, narrow_integers

_CLASS_CRITERIA = ("gini", "entropy")
_REAL_CRITERIA = ("squared_error", "absolute_error", "poisson")


def store_run(run: Run) -> dict[str, Any]:
    sampling = run.sampling
    return {
        "trees": int(run.n_trees),
        "criterion": str(run.criterion),
        "rows": int(sampling.n_rows),
        "draws": int(sampling.n_draws),
        "weights": None if sampling.weights is None else narrow_floats(sampling.weights),
        "replace": bool(sampling.replace),
        "groups": None if sampling.groups is None else narrow_integers(sampling.groups),
        "classes": None if sampling.classes is None else narrow_integers(sampling.classes),
        "digest": int(run.digest),
    }


def restore_run(stored: Entries, classifies: bool) -> Run:
    return Run(
        n_trees=stored.whole("trees", 1, MAX_TREES),
        criterion=stored.text("criterion", _CLASS_CRITERIA if classifies else _REAL_CRITERIA),
        sampling=_sampling(stored),
        digest=stored.whole("digest", 0, 2**64 - 1),
    )


def _sampling(stored: Entries) -> Sampling:
    n_rows = stored.whole("rows", 1, MAX_ROWS)

    def by_row(name: str, dtype: type, most: float) -> np.ndarray | None:
        return stored.array(name, dtype, (n_rows,), (0, most)) if stored.has(name) else None

    weights = by_row("weights", float, LARGEST / (2 * MAX_ROWS))
    stored.check(weights is None or weights.any(), "weights", "is all zero")
    sampling = Sampling(
        n_rows=n_rows,
        n_draws=stored.whole("draws", 0, MAX_ROWS),
        weights=weights,
        replace=stored.flag("replace"),
        groups=by_row("groups", np.int32, n_rows - 1),
        classes=by_row("classes", np.int32, MAX_CLASSES - 1),
    )
    stored.check(sampling.is_drawable(), "draws", "cannot be made from these rows")
    return sampling
