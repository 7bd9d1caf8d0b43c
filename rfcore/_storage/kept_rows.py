"""The stored form of kept rows, and of what calibrates intervals and sets."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._input import MAX_ROWS, Schema
from .._input.targets import MAX_TARGET, Classes, class_counts
from .._model.kept_rows import Intervals, KeptRows, Margins, Sets, Trend
from .._model.members import members_by_tree
from .._model.model import Model
from .entries import LARGEST, Entries, narrow_floats, narrow_integers
from .trees import restore_trees, store_trees

_WEIGHTS = (math.ulp(0), LARGEST / (2 * MAX_ROWS))  # so that a leaf's sum is finite and positive
_AMOUNTS = (-1e6 * MAX_TARGET, 1e6 * MAX_TARGET)  # predictions and errors; products stay finite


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


def store_margins(margins: Margins) -> dict[str, Any]:
    if isinstance(margins, Sets):
        return {
            "class_rows": narrow_integers(margins.counts),
            "probabilities": margins.probabilities,
            "groups": margins.n_groups,
        }
    return {
        "knots": margins.trend.knots,
        "shifts": margins.trend.shifts,
        "scales": margins.trend.scales,
        "spread": store_trees(margins.spread),
        "oob_spread": margins.oob_spread,
        "distances": margins.distances,
        "unsure_distances": margins.unsure_distances,
        "groups": margins.n_groups,
        "least_target": margins.bounds[0],
        "greatest_target": margins.bounds[1],
    }


def restore_margins(stored: Entries, schema: Schema, classes: Classes | None) -> Margins:
    return _intervals(stored, schema) if classes is None else _sets(stored, len(classes[0]))


def _sets(stored: Entries, n_classes: int) -> Sets:
    counts = stored.array("class_rows", np.int64, (n_classes,), (0, MAX_ROWS))
    probabilities = stored.array("probabilities", float, (int(counts.sum()),), (0, 1 + 1e-9))
    falls = np.flatnonzero(np.diff(probabilities) < 0) + 1
    stored.check(np.isin(falls, counts.cumsum()).all(), "probabilities", "is not sorted by class")
    return Sets(counts, probabilities, _count_of_groups(stored))


def _intervals(stored: Entries, schema: Schema) -> Intervals:
    knots = stored.array("knots", float, (None,), _AMOUNTS)
    stored.check(len(knots) and (np.diff(knots) > 0).all(), "knots", "is empty or does not ascend")
    trend = Trend(
        knots,
        stored.array("shifts", float, knots.shape, _AMOUNTS),
        stored.array("scales", float, knots.shape, (math.ulp(0), _AMOUNTS[1])),
    )
    spread = restore_trees(stored.part("spread"), schema.level_counts, class_counts(None))
    sizes = spread.n_outputs == 1 and spread.leaf_value.min() >= 0
    stored.check(sizes, "spread", "does not predict one size of 0 or more")
    oob_spread = stored.array("oob_spread", np.float32, (None,), (0, MAX_ROWS))
    distances, unsure = _distances(stored, "distances"), _distances(stored, "unsure_distances")
    bounds = stored.real("least_target"), stored.real("greatest_target")
    stored.check(bounds[0] <= bounds[1], "least_target", "is not at most the greatest")
    return Intervals(trend, spread, oob_spread, distances, unsure, bounds, _count_of_groups(stored))


def _distances(stored: Entries, name: str) -> np.ndarray:
    distances = stored.array(name, float, (None,), (0, LARGEST))
    stored.check((np.diff(distances) >= 0).all(), name, "is not sorted")
    return distances


def _count_of_groups(stored: Entries) -> int | None:
    return stored.whole("groups", 0, MAX_ROWS) if stored.has("groups") else None
