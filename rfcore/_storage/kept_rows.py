"""The stored form of kept rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._input import MAX_ROWS
from .._model.kept_rows import KeptRows
from .._model.members import members_by_tree
from .._model.model import Bagging
from .._model.runs import Run
from .._tasks.regression import MAX_TARGET
from .entries import LARGEST, Entries, narrow_floats, narrow_integers

_WEIGHTS = (math.ulp(0), LARGEST / (2 * MAX_ROWS))  # so that a leaf's sum is finite and positive


def store_kept_rows(bagging: Bagging) -> dict[str, Any] | None:
    kept, members = bagging.kept, bagging.trees.members
    if kept is None:
        return None
    weights = np.concatenate([each.weights for each in members])
    return {
        "member_rows": narrow_integers(np.concatenate([each.rows for each in members])),
        "member_weights": weights if weights.dtype == np.uint8 else narrow_floats(weights),
        "targets": None if kept.targets is None else narrow_floats(kept.targets),
    }


def restore_kept_rows(state: Entries, bagging: Bagging, runs: tuple[Run, ...]) -> Bagging:
    stored, trees, n_rows = state.part("kept_rows"), bagging.trees, runs[0].sampling.n_rows
    one_table = all(run.sampling.n_rows == n_rows for run in runs)
    state.check(one_table, "kept_rows", "is set, but the trees did not grow on one set of rows")
    first_leaves = starts_of((trees.node_counts + 1) // 2)[:-1]
    by_tree = np.add.reduceat(trees.leaf_rows, first_leaves, dtype=np.int64)
    state.check(by_tree.max() <= n_rows, "kept_rows", "has more rows in a tree than in the table")
    by_member = (int(by_tree.sum()),)
    rows = stored.array("member_rows", np.uint32, by_member, (0, n_rows - 1))
    weights = stored.array("member_weights", float, by_member, _WEIGHTS)
    members = members_by_tree(trees.node_counts, trees.leaf_rows, rows, weights)
    targets = None
    if len(trees.leaf_value):
        shape = n_rows, trees.n_outputs
        targets = stored.array("targets", float, shape, (-MAX_TARGET, MAX_TARGET))
    return replace(bagging, trees=replace(trees, members=members), kept=KeptRows(n_rows, targets))
