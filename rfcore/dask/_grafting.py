"""Joins a grove's top and the subtrees below it into ordinary trees."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._model.trees import TREE_ARRAYS, Trees
from ._grove import Grove
from ._shapes import NodeValues, Shape, as_tree
from ._subtrees import Grown
from ._summaries import pooled
from ._survey import Survey
from ._trimming import decreases_of, spans_the_tree, trimmed


def graft(grove: Grove, grown: dict[int, Grown], whole: Survey) -> Iterator[Trees]:
    """One tree after the other. Empties the subtrees of `grown` to save memory."""
    summaries = {leaf: own.summary for leaf, own in grown.items()}
    for node in grove.top.splits[::-1].tolist():
        sides = [summaries[grove.top.child[node] + side] for side in (0, 1)]
        summaries[node] = pooled(sides, grove.rules.criterion, whole.n_outputs)
    by_node = [np.array([summaries[node][k] for node in range(grove.top.size)]) for k in range(4)]
    scores = [np.empty(0, np.float32), *(own.in_prediction[1:] for own in grove.levels.values())]

    for number, seed in enumerate(grove.seeds):
        top, old = grove.top.without(by_node[0][:, number] == 0)
        values = NodeValues(*(each[old, number] for each in by_node))
        found = {leaf: grown[old[leaf]].subtrees.pop(number, None) for leaf in top.leaves.tolist()}
        subtrees = {leaf: tree for leaf, tree in found.items() if tree is not None}
        tree, decreases = _joined(top, values, subtrees, grove, whole)
        if spans_the_tree(grove.rules):
            tree, decreases = trimmed(tree, grove.rules)
        columns = np.flatnonzero(decreases > 0).astype(np.int32)
        yield replace(
            tree,
            level_counts=whole.schema.level_counts,
            level_scores=np.concatenate(scores)[None],
            seeds=np.array([seed]),
            decrease_counts=np.array([len(columns)], np.int64),
            decrease_column=columns,
            decrease_value=decreases[columns] / values.weight[0],
        )


def _joined(
    top: Shape, values: NodeValues, subtrees: dict[int, Trees], grove: Grove, whole: Survey
) -> tuple[Trees, np.ndarray]:
    """The tree, and by column its decrease of weight x impurity."""
    width, rules = whole.schema.width, grove.rules
    layout = np.full(width, -1, np.int32), whole.class_counts
    has_stats = rules.criterion == "absolute_error" or rules.monotonic is not None
    splits = top.splits
    decreases = np.zeros(width)
    np.add.at(decreases, top.column[splits], decreases_of(top, values)[splits])
    stats = np.column_stack([values.impurity, values.value])[: None if has_stats else 0]

    # Leaves are listed in the order of their nodes, so those among the top's nodes come first.
    leaves, branches = [], {}
    for leaf in top.leaves.tolist():
        if (tree := subtrees.get(leaf)) is None:
            own = NodeValues(*(each[leaf : leaf + 1] for each in values))
            tree = as_tree(Shape.leaf(), own, *layout, has_stats)
        stats[leaf : leaf + 1] = tree.node_stats[:1]
        decreases[tree.decrease_column] += tree.decrease_value * values.weight[leaf]
        if len(tree.nodes) == 1:
            leaves.append(tree)
        else:
            branches[leaf] = tree
    parts = [*leaves, *branches.values()]
    shape = top.grafted({leaf: Shape(*tree.unpacked()) for leaf, tree in branches.items()})
    stats = np.concatenate([stats, *(tree.node_stats[1:] for tree in branches.values())])
    by_leaf = [name for name, unit in TREE_ARRAYS.items() if unit in ("leaf", "share")]
    arrays: dict = {name: np.concatenate([vars(part)[name] for part in parts]) for name in by_leaf}
    return replace(
        parts[0],
        **arrays,
        nodes=shape.packed(width),
        node_counts=np.array([shape.size], np.int64),
        node_stats=stats,
        stat_counts=np.array([len(stats)], np.int64),
    ), decreases
