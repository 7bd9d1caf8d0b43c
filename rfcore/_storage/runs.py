"""How a run of trees drew its rows, as plain values and arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._input import MAX_ROWS
from .._input.targets import MAX_CLASSES
from .._model.row_weights import RowWeights
from .._model.runs import Run
from .._model.sampling import Sampling
from .._model.trees import MAX_TREES
from .._tasks import Task
from .entries import LARGEST, Entries, narrow_floats, narrow_integers

_WEIGHTS = (0, LARGEST / (2 * MAX_ROWS))


def store_run(run: Run, with_labels: bool) -> dict[str, Any]:
    """Odds and classes by row would tell the labels, which only `keep_rows` may."""
    sampling = run.sampling
    tells = sampling.n_draws > 0 and (run.balanced or run.weights.tells_labels)
    if tells and not with_labels:
        sampling = replace(sampling, weights=None, classes=None, withheld=True)
    return {
        "trees": int(run.n_trees),
        "criterion": str(run.criterion),
        "rows": int(sampling.n_rows),
        "draws": int(sampling.n_draws),
        "odds": _narrow(sampling.weights),
        "replace": bool(sampling.replace),
        "groups": None if sampling.groups is None else narrow_integers(sampling.groups),
        "classes": None if sampling.classes is None else narrow_integers(sampling.classes),
        "withheld": sampling.withheld,
        "balanced": run.balanced,
        "weights": store_weights(run.weights),
        "digest": int(run.digest),
        "probes": run.probes,
    }


def store_weights(weights: RowWeights) -> dict[str, Any]:
    return {
        "by_row": _narrow(weights.by_row),
        "by_class": _narrow(weights.by_class),
        "class_weight": _narrow(weights.class_weight),
        "most_odds": float(weights.most_odds),
        "counted": None if weights.counted is None else np.packbits(weights.counted),
    }


def _narrow(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None else narrow_floats(weights)


def restore_run(stored: Entries, task: Task) -> Run:
    sampling = _sampling(stored)
    return Run(
        n_trees=stored.whole("trees", 1, MAX_TREES),
        criterion=stored.text("criterion", sorted(set(task.criteria.values()))),
        sampling=sampling,
        digest=stored.whole("digest", 0, 2**64 - 1),
        weights=restore_weights(stored.part("weights"), sampling.n_rows, task),
        balanced=stored.flag("balanced"),
        probes=stored.optional("probes", np.uint32, (None,), (0, 2**32 - 1)),
    )


def restore_weights(stored: Entries, n_rows: int, task: Task) -> RowWeights:
    for name in "by_class", "class_weight":
        stored.check(task.class_counts.any() or not stored.has(name), name, "needs classes")
    stored.check(stored.real("most_odds") > 0, "most_odds", "is not positive")
    return RowWeights(
        by_row=stored.optional("by_row", float, (n_rows,), _WEIGHTS),
        by_class=stored.optional("by_class", float, (None,), _WEIGHTS),
        class_weight=stored.optional("class_weight", float, (None,), _WEIGHTS),
        most_odds=stored.real("most_odds"),
        counted=stored.bits("counted", n_rows) if stored.has("counted") else None,
    )


def _sampling(stored: Entries) -> Sampling:
    n_rows = stored.whole("rows", 1, MAX_ROWS)
    odds = stored.optional("odds", float, (n_rows,), _WEIGHTS)
    stored.check(odds is None or odds.any(), "odds", "is all zero")
    sampling = Sampling(
        n_rows=n_rows,
        n_draws=stored.whole("draws", 0, MAX_ROWS),
        weights=odds,
        replace=stored.flag("replace"),
        groups=stored.optional("groups", np.int32, (n_rows,), (0, n_rows - 1)),
        classes=stored.optional("classes", np.int32, (n_rows,), (0, MAX_CLASSES - 1)),
        withheld=stored.flag("withheld"),
    )
    stored.check(sampling.is_drawable(), "draws", "cannot be made from these rows")
    return sampling
