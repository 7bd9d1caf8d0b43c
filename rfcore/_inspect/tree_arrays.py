"""One tree as scikit-learn's arrays by node. Inner nodes' statistics follow from the leaves'."""

from functools import cached_property
from typing import Any

import numpy as np

from .._input import Schema, read_like
from .._model.inner_nodes import add_down, add_up, pool_means
from .._model.prediction import find_leaves
from .._model.routing import Router
from .._model.trees import Trees
from .._storage.columns import restore_columns, store_columns
from .._storage.entries import Entries
from .._storage.trees import restore_trees, store_trees
from .pickles import unpickling, versioned

_NO_CHILD, _NO_SPLIT = -1, -2


class TreeArrays:
    """A tree's nodes as read-only arrays, each computed on first use.

    Node 0 is the root. Children come after their parent, and the right one follows the left one.

    Attributes
    ----------
    node_count, max_depth : int
    children_left, children_right : ndarray of shape (nodes,)
        -1 in a leaf.
    feature : ndarray of shape (nodes,)
        -2 in a leaf.
    threshold : ndarray of shape (nodes,)
        Values up to it go left; -2 in a leaf. Infinity parts present values from missing ones.
        It counts microseconds in a date or duration column, and places in an ordered column. In
        a category column it is on this tree's own score for each level, not on the level's code.
    missing_go_to_left : ndarray of shape (nodes,)
    impurity : ndarray of shape (nodes,)
        Gini impurity, entropy in bits, mean squared or absolute error, or half the mean Poisson
        deviance; the mean over the outputs.
    value : ndarray of shape (nodes, outputs, most classes of an output)
        The class shares, whatever the voting. In regression the last axis holds the prediction.
    n_node_samples : ndarray of shape (nodes,)
        Distinct training rows.
    weighted_n_node_samples : ndarray of shape (nodes,)
        Their weight, in which a row counts as often as it was drawn.
    """

    _tree: Trees
    _criterion: str
    _schema: Schema | None  # None reads every column as numbers, and a category as its codes

    def __init__(self, tree: Trees, criterion: str, schema: Schema | None = None) -> None:
        vars(self).update(_tree=tree, _criterion=criterion, _schema=schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_tree_arrays, versioned(
            tree=store_trees(self._tree),
            level_counts=self._tree.level_counts,
            class_counts=self._tree.class_counts,
            criterion=self._criterion,
            columns=self._schema and store_columns(self._schema),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{name} is read-only. Edit the trees of to_sklearn() instead.")

    def apply(self, X: Any) -> np.ndarray:
        """Return the node where each row ends. X is read as the forest reads it."""
        schema = self._schema or Schema.of_numbers(self._tree.n_columns)
        return find_leaves(self._router, read_like(X, schema, "The tree"), 1).ravel()

    @cached_property
    def _router(self) -> Router:
        return self._tree.router()

    @cached_property
    def _unpacked(self) -> tuple[np.ndarray, ...]:
        return self._tree.unpacked()

    @property
    def _left(self) -> np.ndarray:
        return self._unpacked[1]

    @cached_property
    def _is_leaf(self) -> np.ndarray:
        return self._left < 0

    @property
    def node_count(self) -> int:
        return len(self._tree.nodes)

    @cached_property
    def max_depth(self) -> int:
        lengths = np.ones(self.node_count, np.int64)
        add_down(self._left, lengths)
        return int(lengths.max()) - 1

    @cached_property
    def children_left(self) -> np.ndarray:
        return _read_only(self._left.astype(np.intp))

    @cached_property
    def children_right(self) -> np.ndarray:
        return _read_only(np.where(self._is_leaf, _NO_CHILD, self.children_left + 1))

    @cached_property
    def feature(self) -> np.ndarray:
        return _read_only(np.where(self._is_leaf, _NO_SPLIT, self._unpacked[0].astype(np.intp)))

    @cached_property
    def threshold(self) -> np.ndarray:
        return _read_only(np.where(self._is_leaf, _NO_SPLIT, self._unpacked[2]))

    @cached_property
    def missing_go_to_left(self) -> np.ndarray:
        return _read_only(self._unpacked[3].astype(np.uint8))

    @cached_property
    def n_node_samples(self) -> np.ndarray:
        return _read_only(self._subtree_sums(self._tree.leaf_rows, np.int64))

    @cached_property
    def weighted_n_node_samples(self) -> np.ndarray:
        return _read_only(self._subtree_sums(self._tree.leaf_weight, np.float64))

    @cached_property
    def value(self) -> np.ndarray:
        stored = self._tree.node_stats
        if len(stored):
            return _read_only(stored[:, 1:].reshape(len(stored), self._tree.n_outputs, -1).copy())
        return _read_only(self._pooled(self._leaf_values()))

    @cached_property
    def impurity(self) -> np.ndarray:
        if len(self._tree.node_stats):
            return _read_only(self._tree.node_stats[:, 0].copy())
        if len(self._tree.class_counts):
            return _read_only(_class_impurity(self.value, self._criterion))
        return _read_only(self._mean_losses())

    def _subtree_sums(self, by_leaf: np.ndarray, dtype: type) -> np.ndarray:
        sums: np.ndarray = np.zeros(self.node_count, dtype)
        sums[self._is_leaf] = by_leaf
        add_up(self._left, sums)
        return sums

    def _leaf_values(self) -> np.ndarray:
        """`value` with zeros at the inner nodes."""
        tree, counts = self._tree, self._tree.class_counts
        values = np.zeros((self.node_count, tree.n_outputs, counts.max(initial=1)))
        if len(counts):
            nodes = np.repeat(np.flatnonzero(self._is_leaf), tree.leaf_classes)
            outputs, codes = np.nonzero(np.arange(counts.max()) < counts[:, None])  # by slot
            values[nodes, outputs[tree.share_slot], codes[tree.share_slot]] = tree.share_value
        else:
            values[self._is_leaf, :, 0] = tree.leaf_value
        return values

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        """Overwrite the inner nodes of `values` with the weighted means of their leaves."""
        pool_means(self._left, self.weighted_n_node_samples, values.reshape(len(values), -1))
        return values

    def _mean_losses(self) -> np.ndarray:
        """A node's loss is its children's, plus that of their means against its own.

        No term is negative, so nothing cancels however far the targets are from zero.
        """
        means, weights = self.value[:, :, 0], self.weighted_n_node_samples
        losses = np.zeros(self.node_count)
        losses[self._is_leaf] = self._tree.leaf_weight * self._tree.leaf_impurity
        inner = np.flatnonzero(~self._is_leaf)
        loss = _half_deviance if self._criterion == "poisson" else _squared_error
        for child in (self._left[inner], self._left[inner] + 1):
            losses[inner] += weights[child] * loss(means[child], means[inner]).mean(axis=1)
        add_up(self._left, losses)
        return losses / weights


def restore_tree_arrays(state: dict[str, Any]) -> TreeArrays:
    with unpickling(state, "tree"):
        counts = (np.array(state[name], np.int32) for name in ("level_counts", "class_counts"))
        tree = restore_trees(Entries(state["tree"], "tree"), *counts)
        schema = state["columns"] and restore_columns(state["columns"])
        return TreeArrays(tree, state["criterion"], schema)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _class_impurity(shares: np.ndarray, criterion: str) -> np.ndarray:
    if criterion == "gini":
        costs = 1 - shares
    else:
        costs = -np.log2(shares, out=np.zeros_like(shares), where=shares > 0)
    return np.einsum("nok,nok->n", shares, costs) / shares.shape[1]


def _squared_error(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (values - means) ** 2


def _half_deviance(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """``v·log(v/m) − v + m``, through log1p so that it stays precise where v is close to m."""
    gaps = values - means
    ratios = np.divide(gaps, means, out=np.zeros_like(gaps), where=means > 0)
    logs = np.log1p(ratios, out=np.zeros_like(gaps), where=ratios > -1)
    return np.maximum(values * logs - gaps, 0)
