"""The trees of a forest, as flat arrays that run on from one tree to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from typing import Annotated, get_args, get_origin

import numpy as np

from .._base.arrays import starts_of
from .._base.builds import builds_of
from . import packing
from .level_scores import Listed, places_of, recoded, to_list, to_table
from .members import Members
from .pile import Piles
from .routing import Router

MAX_TREES = 1_000_000
# Prediction reads a table of level scores faster than a list, so it makes one of up to this many
# cells for each listed score: four times the list's bytes.
_CELLS_PER_SCORE = 12
_VECTOR_DESCENT = next(
    (import_module(name).VectorDescent for name in builds_of("rfcore._model.descent")), None
)

# Each array has one row for each of some unit, by which it is cut and joined.
ByTree = Annotated[np.ndarray, "tree"]
ByNode = Annotated[np.ndarray, "node"]
ByStat = Annotated[np.ndarray, "stat"]
ByLeaf = Annotated[np.ndarray, "leaf"]
ByShare = Annotated[np.ndarray, "share"]
ByStep = Annotated[np.ndarray, "step"]
ByDecrease = Annotated[np.ndarray, "decrease"]
ByListedScore = Annotated[np.ndarray, "listed score"]


@dataclass(frozen=True, eq=False)
class Trees:
    """Statistics live at the leaves, in node order; those of inner nodes are derived on demand.

    A slot is a class, numbered on through the outputs. A share is one class's part of one leaf.
    A decrease is what one column takes off one tree's impurity. An array that does not apply is
    empty. Kernels trust every index in here.
    """

    level_counts: np.ndarray  # int32 by column; -1 unless an unordered category
    class_counts: np.ndarray  # int32 by output; empty for regression

    seeds: ByTree  # uint64
    node_counts: ByTree  # int64
    stat_counts: ByTree  # int64: its rows in node_stats, all nodes or none
    decrease_counts: ByTree  # int64
    level_scores: ByTree  # float32, trees x levels; trees x 0 if they are listed
    nodes: ByNode  # packed; see nodes.pxd
    node_stats: ByStat  # impurity, then values, for medians and monotonic bounds
    leaf_rows: ByLeaf  # uint32
    leaf_weight: ByLeaf
    leaf_impurity: ByLeaf  # regression only
    leaf_value: ByLeaf  # regression only; leaves x outputs
    leaf_classes: ByLeaf  # uint32, classification only: how many shares it has
    share_slot: ByShare  # int32
    share_value: ByShare
    decrease_column: ByDecrease  # int32
    decrease_value: ByDecrease
    # The other form of the level scores; see level_scores.py.
    listed_counts: ByTree = field(default_factory=lambda: np.empty(0, np.int64))
    listed_keys: ByListedScore = field(default_factory=lambda: np.empty(0, np.int64))
    listed_scores: ByListedScore = field(default_factory=lambda: np.empty(0, np.float32))
    # For a task whose leaves also hold a step function, such as a hazard over time.
    leaf_steps: ByLeaf = field(default_factory=lambda: np.empty(0, np.uint32))  # how many it has
    step_place: ByStep = field(default_factory=lambda: np.empty(0, np.uint32))  # rises in a leaf
    step_size: ByStep = field(default_factory=lambda: np.empty(0))  # from 0 to 1

    members: tuple[Members, ...] = ()  # by tree; empty unless the rows are kept
    room: Piles | None = None  # for trees that expect more; see `extensible`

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

    @property
    def is_listed(self) -> bool:
        return len(self.listed_counts) > 0

    @cached_property
    def node_start(self) -> np.ndarray:
        return starts_of(self.node_counts)

    @cached_property
    def step_start(self) -> np.ndarray:
        """By leaf."""
        return starts_of(self.leaf_steps)

    @cached_property
    def score_start(self) -> np.ndarray:
        """Each column's start in `scores_of`."""
        return starts_of(np.maximum(self.level_counts, 0))

    @cached_property
    def _starts(self) -> dict[str, np.ndarray]:
        """Each tree's start in the arrays of each unit."""
        leaves = starts_of((self.node_counts + 1) // 2)
        nowhere = np.zeros_like(leaves)
        return {
            "tree": np.arange(len(leaves)),
            "node": self.node_start,
            "stat": starts_of(self.stat_counts),
            "leaf": leaves,
            "share": starts_of(self.leaf_classes)[leaves] if len(self.leaf_classes) else nowhere,
            "step": self.step_start[leaves] if len(self.leaf_steps) else nowhere,
            "decrease": starts_of(self.decrease_counts),
            "listed score": starts_of(self.listed_counts) if self.is_listed else nowhere,
        }

    def take(self, first: int, last: int) -> "Trees":
        """A view of trees `first` to `last`."""
        parts = {unit: slice(starts[first], starts[last]) for unit, starts in self._starts.items()}
        arrays = {name: getattr(self, name)[parts[unit]] for name, unit in TREE_ARRAYS.items()}
        return replace(self, **arrays, members=self.members[first:last], room=None)

    def copy(self) -> "Trees":
        """The same trees in arrays of their own, which keep no others alive."""
        arrays = {name: getattr(self, name).copy() for name in TREE_ARRAYS}
        return replace(self, **arrays, room=None)

    def extensible(self) -> "Trees":
        """The same trees, to which `join_trees` adds others in the time that those take."""
        return replace(self, room=Piles()) if self.room is None else self

    def router(self, hard: bool = False) -> Router:
        """The kernels' view of the trees. With `hard`, each leaf votes for its largest class."""
        scored = self.tabled(_CELLS_PER_SCORE)
        return Router(
            nodes=self.nodes,
            node_start=self.node_start,
            level_counts=self.level_counts,
            score_start=self.score_start,
            level_scores=scored.listed_scores if scored.is_listed else scored.level_scores,
            listed_keys=scored.listed_keys if scored.is_listed else None,
            listed_start=starts_of(scored.listed_counts) if scored.is_listed else None,
            class_counts=self.class_counts,
            leaf_value=self.leaf_value,
            leaf_classes=self.leaf_classes,
            share_slot=self.share_slot,
            share_value=self.share_value,
            hard=hard,
            vectors=_VECTOR_DESCENT,
        )

    def scores_of(self, tree: int) -> np.ndarray:
        """One tree's score for each level, column after column from `score_start`."""
        if self.is_listed:
            return to_table(self.take(tree, tree + 1).score_list(), self.score_start)[0]
        return self.level_scores[tree]

    def score_list(self) -> Listed:
        if self.is_listed:
            return Listed(self.listed_counts, self.listed_keys, self.listed_scores)
        return to_list(self.level_scores, self.score_start)

    def scored_levels(self) -> np.ndarray:
        """For each place in `scores_of`, whether any tree tells that level from an unseen one."""
        if not self.is_listed:
            return np.count_nonzero(self.level_scores, axis=0) > 0
        places = places_of(self.listed_keys, self.score_start)
        return np.bincount(places, minlength=self.score_start[-1]) > 0

    def listed(self, scores: Listed | None = None) -> "Trees":
        """The same trees with their level scores, or these, in a list."""
        counts, keys, values = scores or self.score_list()
        return replace(
            self,
            level_scores=self.level_scores if self.is_listed else _no_table(len(self)),
            listed_counts=counts,
            listed_keys=keys,
            listed_scores=values,
        )

    def tabled(self, cells_per_score: float) -> "Trees":
        """The same trees with their level scores in a table, unless it would be larger than so."""
        n_cells = len(self) * int(self.score_start[-1])
        if not self.is_listed or n_cells > cells_per_score * len(self.listed_keys):
            return self
        return replace(
            self,
            level_scores=to_table(self.score_list(), self.score_start),
            listed_counts=np.empty(0, np.int64),
            listed_keys=np.empty(0, np.int64),
            listed_scores=np.empty(0, np.float32),
        )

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

    def with_columns(self, places: np.ndarray, width: int) -> "Trees":
        """The same trees among other derived columns, where column j has become places[j]."""
        if width == self.n_columns and (places == np.arange(width)).all():
            return self
        column, child, threshold, missing_left = self.unpacked()
        column = np.where(column < 0, column, places[column])
        added = np.full(width, -1, np.int32)
        return replace(
            self,
            level_counts=np.r_[self.level_counts, added][:width],
            nodes=packing.pack(column, child, threshold, missing_left, self.node_counts, width),
            decrease_column=places[self.decrease_column],
        )

    def with_levels(
        self, level_counts: np.ndarray, new_codes: Mapping[int, np.ndarray] | None = None
    ) -> "Trees":
        """The same trees among other levels, of which the new ones count as unseen.

        `new_codes` holds, for every category column, the new code at the index of each old one. By
        default codes stay.
        """
        scores = None
        if new_codes and any((each != np.arange(len(each))).any() for each in new_codes.values()):
            codes = np.concatenate([new_codes[j] for j in sorted(new_codes)])
            scores = recoded(self.score_list(), self.score_start, codes)
        elif np.array_equal(level_counts, self.level_counts):
            return self
        return replace(self.listed(scores), level_counts=level_counts)


# The name and the unit of each array that runs on through the trees.
TREE_ARRAYS = {
    each.name: get_args(each.type)[1]
    for each in fields(Trees)
    if get_origin(each.type) is Annotated
}


def _no_table(n_trees: int) -> np.ndarray:
    return np.empty((n_trees, 0), np.float32)


def join_trees(parts: list[Trees]) -> Trees:
    """One `Trees` from parts with the same levels and classes. Empties `parts` to save memory."""
    if len(parts) == 1:
        return parts.pop()
    _make_alike(parts)
    layout, earlier = (parts[0].level_counts, parts[0].class_counts), parts[0].room
    kept = all(part.members for part in parts)
    members = tuple(each for part in parts for each in part.members) if kept else ()
    piles = {n: (earlier or Piles()).starting_with(n, getattr(parts[0], n)) for n in TREE_ARRAYS}
    for name, pile in piles.items():
        for i in range(1, len(parts)):
            pile.add(getattr(parts[i], name))
    parts.clear()
    arrays = {name: pile.close(spare=earlier is not None) for name, pile in piles.items()}
    room = None if earlier is None else Piles({n: (arrays[n], piles[n]) for n in TREE_ARRAYS})
    return Trees(*layout, **arrays, members=members, room=room)


def _make_alike(parts: list[Trees]) -> None:
    """Give all parts one form of level scores and one type of node."""
    if any(part.is_listed for part in parts):
        parts[:] = [part.listed() for part in parts]
    if len({part.nodes.dtype for part in parts}) > 1:
        parts[:] = [replace(part, nodes=packing.widen(part.nodes)) for part in parts]
