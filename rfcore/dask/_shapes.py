"""The splits of one tree as plain arrays, and the ways to cut and join them."""

from typing import NamedTuple, Self

import numpy as np

from .._input import Matrix
from .._model import packing
from .._model.inner_nodes import add_down, add_up
from .._model.prediction import find_leaves
from .._model.trees import Trees


class NodeValues(NamedTuple):
    """By node."""

    rows: np.ndarray
    weight: np.ndarray
    value: np.ndarray  # nodes x slots, or x outputs
    impurity: np.ndarray


class Shape(NamedTuple):
    """By node, as `Trees.unpacked` gives them. Children follow their parent."""

    column: np.ndarray
    child: np.ndarray  # the left one; -1 in a leaf
    threshold: np.ndarray
    missing_left: np.ndarray

    @classmethod
    def leaf(cls) -> Self:
        return cls(
            np.full(1, -1, np.int32), np.full(1, -1, np.int32), np.zeros(1), np.zeros(1, bool)
        )

    @property
    def size(self) -> int:
        return len(self.child)

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.child < 0)

    @property
    def splits(self) -> np.ndarray:
        return np.flatnonzero(self.child >= 0)

    def path_sums(self, amounts: np.ndarray) -> np.ndarray:
        sums = amounts.astype(np.int64)
        add_down(self.child, sums)
        return sums

    def depths(self) -> np.ndarray:
        return self.path_sums(np.ones(self.size)) - 1

    def subtree_sums(self, amounts: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        sums = np.array(amounts, float, order="C")
        for own in sums.reshape(-1, self.size):
            add_up(self.child, own)
        return sums

    def packed(self, n_columns: int) -> np.ndarray:
        return packing.pack(*self, np.array([self.size], np.int64), n_columns)

    def route(self, matrix: Matrix) -> np.ndarray:
        """The node where each row of numbers ends."""
        if self.size == 1:
            return np.zeros(matrix.shape[0], np.int64)
        ones, numbers = np.ones(self.size), np.full(matrix.shape[1], -1, np.int32)
        values = NodeValues(ones, ones, ones[:, None], ones)
        tree = as_tree(self, values, numbers, np.empty(0, np.int32))
        return find_leaves(tree.router(), matrix, 1).ravel()

    def cut(self, keeps_split: np.ndarray) -> tuple["Shape", np.ndarray]:
        """The tree with leaves in place of the other splits, and each node's old number."""
        ends = (self.child < 0) | ~keeps_split
        old = np.flatnonzero(self.path_sums(ends) == ends)  # no end lies above them
        child = np.where(ends[old], -1, old.searchsorted(self.child[old])).astype(np.int32)
        column = np.where(ends[old], np.int32(-1), self.column[old])
        return Shape(column, child, self.threshold[old], self.missing_left[old]), old

    def without(self, is_empty: np.ndarray) -> tuple["Shape", np.ndarray]:
        """The tree in which a split with an empty side gives way to its other side."""
        if not is_empty.any():
            return self, np.arange(self.size)
        lefts, old, children = self.child.tolist(), [0], []
        for place, node in enumerate(old):  # it grows as we go
            while (left := lefts[node]) >= 0 and (is_empty[left] or is_empty[left + 1]):
                node = left + int(is_empty[left])
            old[place] = node
            children.append(-1 if left < 0 else len(old))
            old += [] if left < 0 else [left, left + 1]
        child = np.array(children, np.int32)
        return Shape(*(each[old] for each in self))._replace(child=child), np.array(old)

    def grafted(self, branches: dict[int, "Shape"]) -> "Shape":
        """Each branch's root takes the place of a leaf. Its other nodes go to the end, in turn."""
        base, rest, end = [each.copy() for each in self], [], self.size
        for leaf, branch in branches.items():
            child = np.where(branch.child < 0, branch.child, branch.child + np.int32(end - 1))
            branch = branch._replace(child=child)
            for own, new in zip(base, branch, strict=True):
                own[leaf] = new[0]
            rest.append([each[1:] for each in branch])
            end += branch.size - 1
        return Shape(*map(np.concatenate, zip(base, *rest, strict=True)))


def as_tree(
    shape: Shape,
    values: NodeValues,
    level_counts: np.ndarray,
    class_counts: np.ndarray,
    with_stats: bool = False,
) -> Trees:
    """A tree that still lacks its seed, its level scores and its decreases of impurity."""
    leaves, classifies = shape.leaves, len(class_counts) > 0
    value, no_leaves = values.value[leaves], leaves[:0]
    owners, slots = np.nonzero(value if classifies else value[:0])
    stats = np.column_stack([values.impurity, values.value])[: None if with_stats else 0]
    return Trees(
        level_counts,
        class_counts,
        seeds=np.zeros(1, np.uint64),
        node_counts=np.array([shape.size], np.int64),
        stat_counts=np.array([len(stats)], np.int64),
        decrease_counts=np.zeros(1, np.int64),
        level_scores=np.empty((1, 0), np.float32),
        nodes=shape.packed(len(level_counts)),
        node_stats=stats,
        leaf_rows=values.rows[leaves].astype(np.uint32),
        leaf_weight=values.weight[leaves],
        leaf_impurity=values.impurity[no_leaves if classifies else leaves],
        leaf_value=np.empty((0, len(class_counts))) if classifies else value,
        leaf_classes=np.bincount(owners).astype(np.uint32),
        share_slot=slots.astype(np.int32),
        share_value=value[owners, slots],
        decrease_column=np.empty(0, np.int32),
        decrease_value=np.empty(0),
    )
