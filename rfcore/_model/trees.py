"""The trees of a forest, as flat arrays that run on from one tree to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers
from . import packing
from .members import Members

MAX_TREES = 1_000_000
_BRIEF_NODES = 200_000


@dataclass(frozen=True, eq=False)
class Trees:
    """Statistics live at the leaves, in node order; those of inner nodes are derived on demand.

    A slot is a class, numbered on through the outputs. Kernels trust every index in here.
    """

    level_counts: np.ndarray  # int32 by column; -1 unless an unordered category
    class_counts: np.ndarray  # int32 by output; empty for regression
    # By tree.
    seeds: np.ndarray  # uint64
    node_counts: np.ndarray  # int64
    stat_counts: np.ndarray  # int64: its rows in node_stats, all or none
    decrease_counts: np.ndarray  # int64
    level_scores: np.ndarray  # float32, trees x all levels: the number that stands for a level
    # By node.
    nodes: np.ndarray  # packed; see nodes.pxd
    node_stats: np.ndarray  # impurity, then values, for medians and for monotonic bounds
    # By leaf.
    leaf_rows: np.ndarray  # uint32
    leaf_weight: np.ndarray
    leaf_impurity: np.ndarray  # regression only
    leaf_value: np.ndarray  # regression only; leaves x outputs
    leaf_classes: np.ndarray  # uint32, classification only: how many shares it has
    # By class in a leaf.
    share_slot: np.ndarray  # int32
    share_value: np.ndarray
    # By column that lowers a tree's impurity.
    decrease_column: np.ndarray  # int32
    decrease_value: np.ndarray
    members: tuple[Members, ...] = ()  # by tree; empty unless the rows are kept

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def n_columns(self) -> int:
        return len(self.level_counts)

    @property
    def n_outputs(self) -> int:
        return self.leaf_value.shape[1]

    @property
    def width(self) -> int:
        """The length of one row's prediction: its slots, or its outputs."""
        return int(self.class_counts.sum()) or self.n_outputs

    @cached_property
    def node_start(self) -> np.ndarray:
        return starts_of(self.node_counts)

    @cached_property
    def score_start(self) -> np.ndarray:
        """Each column's start in a row of `level_scores`."""
        return starts_of(np.maximum(self.level_counts, 0))

    @cached_property
    def _starts(self) -> dict[str, np.ndarray]:
        """Each tree's start in the arrays whose names begin with the key."""
        leaves = starts_of((self.node_counts + 1) // 2)
        return {
            "nodes": self.node_start,
            "node_stats": starts_of(self.stat_counts),
            "leaf": leaves,
            "share": starts_of(self.leaf_classes)[leaves if len(self.leaf_classes) else 0 * leaves],
            "decrease_column": starts_of(self.decrease_counts),
            "decrease_value": starts_of(self.decrease_counts),
        }

    def take(self, first: int, last: int) -> "Trees":
        """A view of trees `first` to `last`."""
        arrays = {}
        for name in TREE_ARRAYS:
            starts = self._starts.get(name, self._starts.get(name.partition("_")[0]))
            part = slice(first, last) if starts is None else slice(starts[first], starts[last])
            arrays[name] = getattr(self, name)[part]
        return replace(self, **arrays, members=self.members[first:last])

    def scores_of(self, tree: int) -> np.ndarray:
        """One tree's score for each level, column after column from `score_start`."""
        return self.level_scores[tree]

    def unpacked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """By node: column, left child within the tree, threshold, and whether gaps go left."""
        return packing.unpack(self.nodes, self.n_columns)

    def importances(self) -> np.ndarray:
        """The mean share of the impurity decrease, over the trees that have any."""
        tree = np.repeat(np.arange(len(self)), self.decrease_counts)
        shares = self.decrease_value / np.bincount(tree, self.decrease_value)[tree]
        total = np.bincount(self.decrease_column, shares, self.n_columns)
        return total / max(1, int(np.count_nonzero(self.decrease_counts)))

    def with_classes(self, class_counts: np.ndarray, new_slots: np.ndarray) -> "Trees":
        """The same trees among more classes, where slot i has become new_slots[i]."""
        stats = np.zeros((len(self.node_stats), 1 + class_counts.sum()))
        stats[:, np.r_[0, 1 + new_slots]] = self.node_stats
        slots = new_slots.astype(np.int32)[self.share_slot]
        return replace(self, class_counts=class_counts, share_slot=slots, node_stats=stats)

    def with_levels(
        self, level_counts: np.ndarray, new_codes: Mapping[int, np.ndarray] | None = None
    ) -> "Trees":
        """The same trees among more levels, which they treat as unseen. Codes stay by default."""
        starts = starts_of(np.maximum(level_counts, 0))
        scores = np.zeros((len(self), starts[-1]), np.float32)
        for j in np.flatnonzero(self.level_counts > 0).tolist():
            codes = new_codes[j] if new_codes else np.arange(self.level_counts[j])
            old = slice(*self.score_start[j : j + 2])
            scores[:, starts[j] + codes] = self.level_scores[:, old]
        return replace(self, level_counts=level_counts, level_scores=scores)


TREE_ARRAYS = tuple(field.name for field in fields(Trees))[2:-1]


def join_trees(parts: list[Trees], workers: Workers | None = None) -> Trees:
    """One `Trees` from parts with the same levels and classes. Empties `parts` to save memory."""
    if len({part.nodes.dtype for part in parts}) > 1:
        parts[:] = _with_one_node_type(parts)
    first = parts[0]
    layout = first.level_counts, first.class_counts
    kept = all(part.members for part in parts)
    members = tuple(each for part in parts for each in part.members) if kept else ()
    if workers is None or sum(len(part.nodes) for part in parts) < _BRIEF_NODES:
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in TREE_ARRAYS}
        parts.clear()
        return Trees(*layout, **arrays, members=members)
    starts, arrays = {}, {}
    for name in TREE_ARRAYS:
        like = getattr(first, name)
        starts[name] = starts_of(np.array([len(getattr(part, name)) for part in parts]))
        arrays[name] = np.empty((starts[name][-1], *like.shape[1:]), like.dtype)
    waiting = dict(enumerate(parts))
    parts.clear()

    def move(i: int) -> None:
        part = waiting.pop(i)
        for name, array in arrays.items():
            array[starts[name][i] : starts[name][i + 1]] = getattr(part, name)

    workers.map(move, list(waiting))
    return Trees(*layout, **arrays, members=members)


def _with_one_node_type(parts: Sequence[Trees]) -> list[Trees]:
    columns = (np.concatenate(each) for each in zip(*(p.unpacked() for p in parts), strict=True))
    column, child, threshold, missing_left = columns
    counts = np.concatenate([part.node_counts for part in parts])
    nodes = packing.pack(column, child, threshold, missing_left, counts, parts[0].n_columns)
    pieces = np.split(nodes, np.cumsum([len(part.nodes) for part in parts])[:-1])
    return [replace(part, nodes=piece) for part, piece in zip(parts, pieces, strict=True)]
