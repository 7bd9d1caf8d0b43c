"""The stored form of kept rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._input import MAX_ROWS
from .._input.targets import MAX_TARGET
from .._model.kept_rows import KeptRows
from .._model.members import members_by_tree
from .._model.model import Model
from .entries import LARGEST, Entries, narrow_floats, narrow_integers
from .margins import restore_margins, store_margins

_WEIGHTS = (math.ulp(0), LARGEST / (2 * MAX_ROWS))  # so that a leaf's sum is finite and positive


def store_kept_rows(model: Model) -> dict[str, Any] | None:
    kept, members = model.kept, model.trees.members
    if kept is None:
        return None
    weights = np.concatenate([each.weights for each in members])
    return {
        "member_rows": narrow_integers(np.concatenate([each.rows for each in members])),
        "member_weights": weights if weights.dtype == np.uint8 else narrow_floats(weights),
        "targets": None if kept.targets is None else narrow_floats(kept.targets),
        "margins": kept.margins and store_margins(kept.margins),
    }


def restore_kept_rows(state: Entries, model: Model) -> Model:
    """The model with the rows that its `state` kept, if any."""
    if not state.has("kept_rows"):
        return model
    stored, trees, n_rows = state.part("kept_rows"), model.trees, model.runs[0].sampling.n_rows
    one_table = all(run.sampling.n_rows == n_rows for run in model.runs)
    state.check(one_table, "kept_rows", "is set, but the trees did not grow on one set of rows")
    first_leaves = starts_of((trees.node_counts + 1) // 2)[:-1]
    by_tree = np.add.reduceat(trees.leaf_rows, first_leaves, dtype=np.int64)
    state.check(by_tree.max() <= n_rows, "kept_rows", "has more rows in a tree than in the table")
    by_member = (int(by_tree.sum()),)
    rows = stored.array("member_rows", np.uint32, by_member, (0, n_rows - 1))
    weights = stored.array("member_weights", float, by_member, _WEIGHTS)
    members = members_by_tree(trees.node_counts, trees.leaf_rows, rows, weights)
    targets = margins = None
    if model.classes is None:
        shape = n_rows, trees.n_outputs
        targets = stored.array("targets", float, shape, (-MAX_TARGET, MAX_TARGET))
    if stored.has("margins"):
        stored.check(trees.n_outputs == 1, "margins", "is set for several outputs")
        margins = restore_margins(stored.part("margins"), model.schema, model.classes)
    kept = KeptRows(n_rows, targets, margins)
    return replace(model, trees=replace(trees, members=members), kept=kept)
