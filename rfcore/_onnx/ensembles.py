"""Trees as `TreeEnsemble` operators.

Only plain comparisons are used, since runtimes have got sets wrong. A category is compared by its
score in the tree, which is gathered into a column of its own for each tree that splits on it.
A score follows the targets of the level's rows, so only its place among the thresholds is written.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper

from .._base.arrays import starts_of
from .._model.inner_nodes import add_down, add_up
from .._model.trees import Trees
from .graph import ML, Graph
from .inputs import Columns

# Trees go into operators in batches, so that the runtime can use its working memory again.
_BATCH_CELLS = 256  # of gathered scores and leaf values, for each row to predict
_BATCH_NODES = 500_000
_LEAST_SPLIT_BYTES = 31  # two doubles, seven integers with their tags, and a mode
_SUM, _AT_MOST = 1, 0  # the operator's codes
# onnxruntime 1.21 takes a root for a leaf if its two branches have the same number, even where
# one is a leaf's and the other a split's. Leaves that are numbered from 2 stay ahead of splits.
_SPARE_LEAVES = 2
# onnxruntime loads a tree by recursion, and overflows a stack of 1 MiB at a depth of about 1,700.
_MAX_DEPTH = 1000


class _Nodes(NamedTuple):
    """Of a batch, numbered on from one tree to the next."""

    roots: np.ndarray
    feature: np.ndarray
    left: np.ndarray  # -1 in a leaf
    threshold: np.ndarray
    missing_left: np.ndarray


class _Layer(NamedTuple):
    """One number for each of some leaves. A leaf of the operator adds to one target only."""

    leaves: np.ndarray
    targets: np.ndarray
    values: np.ndarray


def mean_of_trees(graph: Graph, columns: Columns, trees: Trees, hard: bool = False) -> str:
    """The mean leaf value or vote, rows x width."""
    graph.require_room(_LEAST_SPLIT_BYTES * (len(trees.nodes) // 2))
    total = None
    for first, last in _batches(trees):
        sums = _sum_of_batch(graph, columns, trees.take(first, last), hard)
        total = sums if total is None else graph.op("Add", total, sums)
    return graph.op("Div", total, float(len(trees)))


def _batches(trees: Trees) -> Iterator[tuple[int, int]]:
    leaf_cells = trees.width if _has_vector_leaves(trees) else 0
    first = n_cells = n_nodes = 0
    for i in range(len(trees)):
        if n_cells >= _BATCH_CELLS or n_nodes >= _BATCH_NODES:
            yield first, i
            first, n_cells, n_nodes = i, 0, 0
        column = trees.take(i, i + 1).unpacked()[0]
        n_cells += leaf_cells + len(np.unique(column[_on_categories(trees, column)]))
        n_nodes += len(column)
    yield first, len(trees)


def _has_vector_leaves(trees: Trees) -> bool:
    return trees.width > 1 and not len(trees.class_counts)


def _on_categories(trees: Trees, column: np.ndarray) -> np.ndarray:
    return np.flatnonzero((column >= 0) & (trees.level_counts[column] >= 0))


def _sum_of_batch(graph: Graph, columns: Columns, trees: Trees, hard: bool) -> str:
    feature, left, threshold, missing_left = trees.unpacked()
    tree = np.repeat(np.arange(len(trees)), trees.node_counts)
    threshold = threshold.copy()
    features = _with_level_scores(graph, columns, trees, tree, feature, threshold)
    roots, leaves = trees.node_start[:-1], np.flatnonzero(left < 0)
    left = np.where(left < 0, -1, left + roots[tree]).astype(np.int32)
    _check_depth(left)
    nodes = _Nodes(roots, np.maximum(feature, 0), left, threshold, missing_left)
    if len(trees.class_counts):
        return _ensemble(graph, features, nodes, _class_layers(trees, leaves, hard), trees.width)
    if not _has_vector_leaves(trees):
        layer = _Layer(leaves, np.zeros_like(leaves), trees.leaf_value[:, 0])
        return _ensemble(graph, features, nodes, [layer], 1)
    # Each tree gives its leaf's number, which saves a copy of the tree for each output.
    layer = _Layer(leaves, tree[leaves], np.arange(len(leaves), dtype=float))
    numbers = _ensemble(graph, features, nodes, [layer], len(trees))
    values = graph.op("Gather", trees.leaf_value, graph.op("Cast", numbers, to=TensorProto.INT64))
    return graph.op("ReduceSum", values, np.array([1], np.int64), keepdims=0)


def _check_depth(left: np.ndarray) -> None:
    depth = np.zeros(len(left), np.int64)
    children = left[left >= 0]
    depth[children] = depth[children + 1] = 1
    add_down(left, depth)
    if depth.max() > _MAX_DEPTH:
        raise ValueError(
            f"A tree is {depth.max():,} levels deep, which can crash onnxruntime as it loads the "
            f"model. Fit with max_depth={_MAX_DEPTH} or less, or pass one-hot columns as one "
            "category column."
        )


def _with_level_scores(
    graph: Graph,
    columns: Columns,
    trees: Trees,
    tree: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
) -> str:
    """The matrix with the scores beside it. Adapts `feature` and `threshold`, in place."""
    splits = _on_categories(trees, feature)
    if not len(splits):
        return columns.matrix
    pairs, places = np.unique(
        feature[splits] * np.int64(len(trees)) + tree[splits], return_inverse=True
    )
    feature[splits] = trees.n_columns + places
    categories, users = np.divmod(pairs, len(trees))
    scores = {i: trees.scores_of(i) for i in np.unique(users).tolist()}
    splits_of = np.split(splits[places.argsort()], np.bincount(places).cumsum()[:-1])
    gathered = []
    for j in np.unique(categories).tolist():
        levels, table = slice(*trees.score_start[j : j + 2]), []
        for pair in np.flatnonzero(categories == j):
            own = splits_of[pair]
            cuts, threshold[own] = np.unique(threshold[own], return_inverse=True)
            with_unseen = np.r_[scores[users[pair]][levels], 0]
            table.append(np.r_[cuts.searchsorted(with_unseen), np.nan].astype(np.float32))
        gathered.append(graph.op("Gather", np.stack(table, axis=1), columns.codes[j]))
    wide = graph.op("Cast", graph.op("Concat", *gathered, axis=1), to=TensorProto.DOUBLE)
    return graph.op("Concat", columns.matrix, wide, axis=1)


def _class_layers(trees: Trees, leaves: np.ndarray, hard: bool) -> list[_Layer]:
    """Every leaf's first share, then the second of those that have one, and so on."""
    counts, slots, values = trees.leaf_classes, trees.share_slot, trees.share_value
    if hard:
        slots = _votes(trees)
        counts, values = np.full(len(leaves), trees.n_outputs), np.ones(len(slots))
    starts, holders = starts_of(counts), np.arange(len(leaves))
    layers: list[_Layer] = []
    while len(holders):
        shares = starts[holders] + len(layers)
        layers.append(_Layer(leaves[holders], slots[shares], values[shares]))
        holders = holders[counts[holders] > len(layers)]
    return layers


def _votes(trees: Trees) -> np.ndarray:
    """By leaf and output, the slot of the largest share, the first of those that tie."""
    leaf = np.repeat(np.arange(len(trees.leaf_classes)), trees.leaf_classes)
    output = np.repeat(np.arange(trees.n_outputs), trees.class_counts)[trees.share_slot]
    ballot = leaf * trees.n_outputs + output
    order = np.lexsort((trees.share_slot, -trees.share_value, ballot))
    votes = np.zeros(len(trees.leaf_classes) * trees.n_outputs, np.int32)
    ballots, winners = np.unique(ballot[order], return_index=True)
    votes[ballots] = trees.share_slot[order[winners]]
    return votes


def _ensemble(
    graph: Graph, features: str, nodes: _Nodes, layers: list[_Layer], n_targets: int
) -> str:
    parts, n_splits, n_leaves = [], 0, _SPARE_LEAVES
    for layer in layers:
        parts.append(_copy_for_layer(nodes, layer, n_splits, n_leaves))
        n_splits += len(parts[-1]["nodes_splits"])
        n_leaves += len(parts[-1]["leaf_weights"])
        graph.require_room(_LEAST_SPLIT_BYTES * n_splits)
    lists = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # A tree's copies stay together, so that each class's shares add up in the order of `predict`.
    lists["tree_roots"] = lists["tree_roots"][lists.pop("root_nodes").argsort(kind="stable")]
    return graph.op(
        "TreeEnsemble",
        features,
        domain=ML,
        n_targets=n_targets,
        aggregate_function=_SUM,
        nodes_modes=numpy_helper.from_array(np.full(n_splits, _AT_MOST, np.uint8)),
        nodes_splits=numpy_helper.from_array(lists.pop("nodes_splits")),
        leaf_weights=numpy_helper.from_array(np.pad(lists.pop("leaf_weights"), (_SPARE_LEAVES, 0))),
        leaf_targetids=np.pad(lists.pop("leaf_targetids"), (_SPARE_LEAVES, 0)),
        **lists,
    )


def _copy_for_layer(
    nodes: _Nodes, layer: _Layer, first_split: int, first_leaf: int
) -> dict[str, np.ndarray]:
    """The operator's lists for the trees, with each branch that the layer lacks cut to a 0."""
    n_nodes = len(nodes.left)
    held, targets, values = (np.zeros(n_nodes, each) for each in (np.int64, np.int64, float))
    held[layer.leaves], targets[layer.leaves], values[layer.leaves] = 1, layer.targets, layer.values
    add_up(nodes.left, held)
    roots = nodes.roots[held[nodes.roots] > 0]
    is_split = (held > 0) & (nodes.left >= 0)
    is_leaf = np.zeros(n_nodes, bool)
    is_leaf[np.r_[roots, nodes.left[is_split], nodes.left[is_split] + 1]] = True
    is_leaf &= ~is_split
    # A tree of one leaf becomes a split with that leaf twice. The standard's way, both branches on
    # one leaf, loses the leaf's target in onnxruntime 1.21 to 1.24.
    is_split[roots] = True
    splits = np.flatnonzero(is_split)
    is_lone = is_leaf[splits]
    left = np.where(is_lone, splits, nodes.left[splits])
    right = left + ~is_lone
    n_uses = is_leaf.astype(np.int64) + (is_leaf & is_split)
    split_number = first_split + is_split.cumsum() - 1
    number = np.where(is_leaf, first_leaf + starts_of(n_uses)[:-1], split_number)
    return {
        "root_nodes": roots,
        "tree_roots": split_number[roots],
        "nodes_featureids": nodes.feature[splits],
        "nodes_splits": nodes.threshold[splits],
        "nodes_missing_value_tracks_true": nodes.missing_left[splits],
        "nodes_truenodeids": number[left],
        "nodes_trueleafs": is_leaf[left],
        "nodes_falsenodeids": number[right] + is_lone,
        "nodes_falseleafs": is_leaf[right],
        "leaf_targetids": targets.repeat(n_uses),
        "leaf_weights": values.repeat(n_uses),
    }
