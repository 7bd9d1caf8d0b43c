"""An imputation as plain values and arrays."""

import math
from typing import Any

import numpy as np

from .._input import Schema
from .._storage.columns import restore_columns, store_columns
from .._storage.entries import Entries, narrow_integers
from .._storage.trees import restore_trees, store_trees
from .imputation import Filler, Imputation, Stage

MOST_PASSES = 100


def store_imputation(model: Imputation) -> dict[str, Any]:
    return {
        "columns": store_columns(model.schema),
        "passes": int(model.n_passes),
        "had_gaps": np.packbits(model.had_gaps),
        "fillers": [{"column": j} | _store_filler(each) for j, each in model.fillers.items()],
    }


def _store_filler(filler: Filler) -> dict[str, Any]:
    return {name: getattr(filler, name) for name in ("usual", "error", "step", "scale")} | {
        "is_flag": filler.is_flag,
        "codes": None if filler.codes is None else narrow_integers(filler.codes),
        "inputs": narrow_integers(filler.inputs),
        "stages": [
            {"trees": store_trees(each.trees), "centre": each.centre, "trust": each.trust}
            for each in filler.stages
        ],
    }


def restore_imputation(state: Any) -> Imputation:
    """Undo `store_imputation`. Raises a DamageError for anything that could mislead a kernel."""
    stored = Entries(state, "model")
    schema, n_passes = (
        restore_columns(stored.raw("columns")),
        stored.whole("passes", 1, MOST_PASSES),
    )
    fillers = {}
    for each in stored.items("fillers", 0, schema.n_columns):
        j = each.whole("column", 0, schema.n_columns - 1)
        each.check(schema.kinds[j] not in ("ignored", "text"), "column", "cannot be filled")
        fillers[j] = _filler(each, schema, schema.levels[j], n_passes)
    return Imputation(schema, fillers, n_passes, stored.bits("had_gaps", schema.n_columns))


def _filler(stored: Entries, schema: Schema, levels: np.ndarray | None, n_passes: int) -> Filler:
    usual, step, scale = (_finite(stored, name) for name in ("usual", "step", "scale"))
    codes, class_counts = None, np.empty(0, np.int32)
    if levels is not None:
        codes = stored.array("codes", np.intp, (None,), (0, len(levels) - 1))
        stored.check(usual in codes and not step, "usual", "is not one of the levels")
        class_counts = np.array([len(codes)], np.int32)
    inputs = stored.array("inputs", np.int32, (None,), (0, schema.width - 1))
    stages = []
    for each in stored.items("stages", 0, n_passes if len(inputs) else 0):
        trees = restore_trees(each.part("trees"), schema.level_counts[inputs], class_counts)
        each.check(trees.n_outputs == 1, "trees", "has several outputs")
        stages.append(Stage(trees, _finite(each, "centre"), _finite(each, "trust")))
    error, is_flag = stored.real("error"), stored.flag("is_flag")
    return Filler(usual, error, step, is_flag, scale, codes, inputs, tuple(stages))


def _finite(stored: Entries, name: str) -> float:
    stored.check(math.isfinite(value := stored.real(name)), name, "is not finite")
    return value
