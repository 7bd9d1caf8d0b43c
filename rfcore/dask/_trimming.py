"""Applies to a grafted tree the rules that its parts cannot keep by themselves."""

import heapq

import numpy as np

from .._grow.rules import Rules
from .._inspect.tree_arrays import TreeArrays
from .._model.trees import Trees
from ._shapes import NodeValues, Shape, as_tree

_ROUNDING = 1e-9


def spans_the_tree(rules: Rules) -> bool:
    is_pruned = rules.max_leaves or rules.min_decrease or rules.ccp_alpha
    return bool(is_pruned) or rules.monotonic is not None


def decreases_of(shape: Shape, values: NodeValues) -> np.ndarray:
    """By node, what its split takes off weight x impurity."""
    losses = values.weight * values.impurity
    left = shape.child.clip(0)
    remaining = losses[left] + losses[(left + 1) % shape.size]
    return np.where(shape.child < 0, 0, losses - remaining).clip(0)


def trimmed(tree: Trees, rules: Rules) -> tuple[Trees, np.ndarray]:
    """The tree, and by column its decrease of weight x impurity."""
    shape, values = Shape(*tree.unpacked()), _values(tree, rules.criterion)
    decreases, weight = decreases_of(shape, values), values.weight[0]
    keeps = (shape.child >= 0) & (decreases >= rules.min_decrease * weight * (1 - _ROUNDING))
    if rules.max_leaves:
        keeps = _best_first(shape, keeps, decreases, rules.max_leaves)
    if rules.ccp_alpha:
        keeps = _worth_their_leaves(shape, keeps, decreases - rules.ccp_alpha * weight)
    shape, old = shape.cut(keeps)
    values, splits = NodeValues(*(each[old] for each in values)), shape.splits
    if rules.monotonic is not None:
        value = _monotonic(shape, values.value[:, -1], rules.monotonic)[:, None]
        values = values._replace(value=np.c_[1 - value, value] if len(tree.class_counts) else value)
    by_column = np.bincount(shape.column[splits], decreases[old[splits]], tree.n_columns)
    layout = tree.level_counts, tree.class_counts
    return as_tree(shape, values, *layout, len(tree.node_stats) > 0), by_column


def _values(tree: Trees, criterion: str) -> NodeValues:
    arrays, counts = TreeArrays(tree, criterion), tree.class_counts
    value = arrays.value
    value = value[:, np.arange(counts.max()) < counts[:, None]] if len(counts) else value[:, :, 0]
    return NodeValues(arrays.n_node_samples, arrays.weighted_n_node_samples, value, arrays.impurity)


def _best_first(shape: Shape, allowed: np.ndarray, gains: np.ndarray, n_leaves: int) -> np.ndarray:
    keeps, waiting = np.zeros_like(allowed), [(0.0, 0)] if allowed[0] else []
    while waiting and (n_leaves := n_leaves - 1):
        node = heapq.heappop(waiting)[1]
        keeps[node] = True
        for child in shape.child[node], shape.child[node] + 1:
            if allowed[child]:
                heapq.heappush(waiting, (-gains[child], child))
    return keeps


def _worth_their_leaves(shape: Shape, allowed: np.ndarray, net_gains: np.ndarray) -> np.ndarray:
    """As in `_grow/pruning.pxi`."""
    worth, lefts, gains = [0.0] * shape.size, shape.child.tolist(), net_gains.tolist()
    for node in np.flatnonzero(allowed)[::-1].tolist():
        worth[node] = max(0, gains[node] + worth[lefts[node]] + worth[lefts[node] + 1])
    return np.array(worth) > 0


def _monotonic(shape: Shape, values: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Below a constrained split, the two sides stay on either side of their midpoint.

    A subtree knew nothing of the bounds that the top sets, and a sample may have misled the top.
    """
    values = values.copy()
    nodes, low, high = np.zeros(1, int), np.full(1, -np.inf), np.full(1, np.inf)
    while (is_split := shape.child[nodes] >= 0).any():  # one level at a time
        nodes, low, high = nodes[is_split], low[is_split], high[is_split]
        sides = shape.child[nodes] + np.arange(2)[:, None]
        middle = values[sides].clip(low, high).mean(axis=0)
        stands = np.array([[-1], [1]]) * directions[shape.column[nodes]]  # above or below it
        low, high = np.where(stands > 0, middle, low), np.where(stands < 0, middle, high)
        nodes, low, high = sides.ravel(), low.ravel(), high.ravel()
        values[nodes] = values[nodes].clip(low, high)
    return values
