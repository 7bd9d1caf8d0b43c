"""The stored form of the trees, which owes nothing to their layout in memory."""

import math
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._input import MAX_ROWS
from .._model import packing
from .._model.level_scores import keys_at, places_of
from .._model.trees import MAX_TREES, Trees
from .entries import (
    LARGEST,
    DamageError,
    Entries,
    exceptions,
    narrow_floats,
    narrow_integers,
)

_MAX_NODES = 2 * MAX_ROWS - 1  # in one tree
_CELLS_PER_SCORE = 2  # up to here a table of level scores is as small as their list
_FINITE = (-LARGEST, LARGEST)
_FINITE_FLOAT32 = (float(np.finfo(np.float32).min), float(np.finfo(np.float32).max))


def store_trees(trees: Trees) -> dict[str, Any]:
    column, child, threshold, missing_left = trees.unpacked()
    is_split = column >= 0
    splits = np.flatnonzero(is_split)
    stored: dict[str, Any] = {
        "seeds": trees.seeds,
        "node_counts": narrow_integers(trees.node_counts),
        "is_split": np.packbits(is_split),
        "split_column": narrow_integers(column[splits]),
        # Most children closely follow their parent, so distances compress well.
        "split_distance": narrow_integers(child[splits] - _in_tree(splits, trees.node_counts)),
        "split_threshold": narrow_floats(threshold[splits]),
        "split_missing_left": np.packbits(missing_left[splits]),
        "level_scores": _store_scores(trees.tabled(_CELLS_PER_SCORE)),
        "has_node_stats": np.packbits(trees.stat_counts > 0),
        "node_stats": narrow_floats(trees.node_stats),
        "leaf_rows": narrow_integers(trees.leaf_rows),
        "leaf_weight": narrow_floats(trees.leaf_weight),
        "decrease_counts": narrow_integers(trees.decrease_counts),
        "decrease_column": narrow_integers(trees.decrease_column),
        "decrease_value": narrow_floats(trees.decrease_value),
    }
    if len(trees.class_counts):
        stored["leaf_classes"] = exceptions(trees.leaf_classes, trees.n_outputs)
        stored["share_slot"] = narrow_integers(trees.share_slot)
        stored["share_value"] = exceptions(trees.share_value, 1)
    else:
        stored["leaf_value"] = narrow_floats(trees.leaf_value)
        stored["leaf_impurity"] = exceptions(trees.leaf_impurity, 0)
    if len(trees.leaf_steps):
        stored["steps"] = _store_steps(trees)
    return stored


def _store_steps(trees: Trees) -> dict[str, Any]:
    """Sizes are ratios of small counts, so the same few recur."""
    sizes = np.unique(trees.step_size)
    return {
        "counts": narrow_integers(trees.leaf_steps),
        "places": narrow_integers(trees.step_place),
        "sizes": sizes,
        "size_codes": narrow_integers(sizes.searchsorted(trees.step_size)),
    }


def _steps(stored: Entries, n_leaves: int, n_places: int) -> dict[str, Any]:
    counts = stored.array("counts", np.uint32, (n_leaves,), (0, n_places))
    by_step = (int(counts.sum(dtype=np.int64)),)
    places = stored.array("places", np.uint32, by_step, (0, n_places - 1))
    falls = np.flatnonzero(places[1:] <= places[:-1]) + 1
    stored.check(np.isin(falls, starts_of(counts)).all(), "places", "does not rise within a leaf")
    sizes = stored.array("sizes", float, (None,), (0, 1))
    codes = stored.array("size_codes", np.uint32, by_step, (0, len(sizes) - 1))
    return {"leaf_steps": counts, "step_place": places, "step_size": sizes[codes]}


def _store_scores(trees: Trees) -> Any:
    """A table, or the list of its cells that are not 0."""
    if not trees.is_listed:
        return narrow_floats(trees.level_scores)
    return {
        "counts": narrow_integers(trees.listed_counts),
        "places": narrow_integers(places_of(trees.listed_keys, trees.score_start)),
        "values": narrow_floats(trees.listed_scores),
    }


def _scores(stored: Entries, n_trees: int, level_counts: np.ndarray) -> dict[str, Any]:
    score_start = starts_of(np.maximum(level_counts, 0))
    n_levels = int(score_start[-1])
    if not isinstance(stored.raw("level_scores"), dict):
        table = stored.array("level_scores", np.float32, (n_trees, n_levels), _FINITE_FLOAT32)
        return {"level_scores": table}
    part = stored.part("level_scores")
    counts = part.array("counts", np.int64, (n_trees,), (0, n_levels))
    places = part.array("places", np.int64, (int(counts.sum()),), (0, n_levels - 1))
    cells = np.repeat(np.arange(n_trees), counts) * n_levels + places
    part.check((np.diff(cells) > 0).all(), "places", "does not rise within each tree")
    return {
        "level_scores": np.empty((n_trees, 0), np.float32),
        "listed_counts": counts,
        "listed_keys": keys_at(places, score_start),
        "listed_scores": part.array("values", np.float32, places.shape, _FINITE_FLOAT32),
    }


def _in_tree(splits: np.ndarray, node_counts: np.ndarray) -> np.ndarray:
    """Each split's index within its tree, from its index in the forest."""
    return splits - np.repeat(node_counts.cumsum() - node_counts, node_counts // 2)


def restore_trees(
    stored: Entries, level_counts: np.ndarray, class_counts: np.ndarray, *, n_step_places: int = 0
) -> Trees:
    """Impurities get no bounds: they steer no kernel, and extreme weights can overflow them."""
    seeds = stored.array("seeds", np.uint64, (None,))
    n_trees, n_columns = len(seeds), len(level_counts)
    stored.check(1 <= n_trees <= MAX_TREES, "seeds", f"is not for 1 to {MAX_TREES:,} trees")
    node_counts = stored.array("node_counts", np.int64, (n_trees,), (1, _MAX_NODES))
    stored.check((node_counts % 2).all(), "node_counts", "has an even count")
    n_leaves = int((node_counts + 1).sum()) // 2
    # These have a byte or more for each leaf, so they vouch for the counts before those are used.
    leaf_rows = stored.array("leaf_rows", np.uint32, (n_leaves,), (0, MAX_ROWS))
    leaf_weight = stored.array("leaf_weight", float, (n_leaves,), (math.ulp(0), LARGEST))
    if len(class_counts):
        values = _class_leaves(stored, n_leaves, class_counts)
    else:
        values = _real_leaves(stored, n_leaves)
    if n_step_places:
        values |= _steps(stored.part("steps"), n_leaves, n_step_places)
    width = int(class_counts.sum()) or values["leaf_value"].shape[1]
    stat_counts = node_counts * stored.bits("has_node_stats", n_trees)
    fits = len(class_counts) < 2 or not stat_counts.any()
    stored.check(fits, "has_node_stats", "is set for a classifier with several outputs")
    decrease_counts = stored.array("decrease_counts", np.int64, (n_trees,), (0, n_columns))
    by_decrease = (int(decrease_counts.sum()),)
    return Trees(
        level_counts=level_counts,
        class_counts=class_counts,
        seeds=seeds,
        node_counts=node_counts,
        stat_counts=stat_counts,
        decrease_counts=decrease_counts,
        nodes=_nodes(stored, node_counts, n_columns),
        node_stats=stored.array("node_stats", float, (int(stat_counts.sum()), 1 + width)),
        leaf_rows=leaf_rows,
        leaf_weight=leaf_weight,
        decrease_column=stored.array("decrease_column", np.int32, by_decrease, (0, n_columns - 1)),
        decrease_value=stored.array("decrease_value", float, by_decrease),
        **values,
        **_scores(stored, n_trees, level_counts),
    )


def _nodes(stored: Entries, node_counts: np.ndarray, n_columns: int) -> np.ndarray:
    n_nodes, n_splits = int(node_counts.sum()), int((node_counts // 2).sum())
    splits = np.flatnonzero(stored.bits("is_split", n_nodes))
    by_tree = np.diff(splits.searchsorted(node_counts.cumsum()), prepend=0)
    stored.check((by_tree == node_counts // 2).all(), "is_split", "does not mark binary trees")
    by_split = (n_splits,)
    column, child = np.full(n_nodes, -1, np.int32), np.zeros(n_nodes, np.int32)
    threshold, missing_left = np.zeros(n_nodes), np.zeros(n_nodes, bool)
    column[splits] = stored.array("split_column", np.int32, by_split, (0, n_columns - 1))
    # A sum past int32 wraps below zero, and `pack` refuses it like any other bad child.
    distance = stored.array("split_distance", np.int32, by_split, (0, _MAX_NODES))
    child[splits] = _in_tree(splits, node_counts) + distance
    threshold[splits] = stored.array("split_threshold", float, by_split)
    missing_left[splits] = stored.bits("split_missing_left", n_splits)
    try:
        return packing.pack(column, child, threshold, missing_left, node_counts, n_columns)
    except ValueError as error:
        raise DamageError(str(error)) from None


def _class_leaves(stored: Entries, n_leaves: int, class_counts: np.ndarray) -> dict[str, Any]:
    n_outputs, width = len(class_counts), int(class_counts.sum())
    # Prediction takes a leaf with one share for a pure leaf of a forest with one output.
    counts = stored.exceptions("leaf_classes", n_outputs, np.uint32, n_leaves, (n_outputs, width))
    n_shares = int(counts.sum(dtype=np.int64))
    return {
        "leaf_classes": counts,
        "share_slot": stored.array("share_slot", np.int32, (n_shares,), (0, width - 1)),
        "share_value": stored.exceptions("share_value", 1, float, n_shares, (0, 1)),
        "leaf_value": np.empty((0, n_outputs)),
        "leaf_impurity": np.empty(0),
    }


def _real_leaves(stored: Entries, n_leaves: int) -> dict[str, Any]:
    values = stored.array("leaf_value", float, (n_leaves, None), _FINITE)
    stored.check(values.size, "leaf_value", "has no outputs")
    return {
        "leaf_classes": np.empty(0, np.uint32),
        "share_slot": np.empty(0, np.int32),
        "share_value": np.empty(0),
        "leaf_value": values,
        "leaf_impurity": stored.exceptions("leaf_impurity", 0, float, n_leaves),
    }
