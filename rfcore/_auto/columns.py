"""Finds the columns whose splits do nothing for out-of-bag rows.

A split moves its rows' prediction from the parent's mean to a child's. Its gain is the product of
that move, learned in bag, and the move that the out-of-bag rows show. For a column of noise the
product is as often negative as positive, however many values the column has (Li et al., 2019).
"""

from dataclasses import replace

import numpy as np

from .._base.threads import Workers
from .._model.inner_nodes import add_up, pool_means
from .._model.prediction import find_leaves
from .._model.trees import Trees
from .folds import Folds
from .leaf_sums import sum_by_leaf
from .table import Bag, Shape, Table

_TREES = 16
_MOST_LEAVES = 1000  # roughly, in a tree
_LEAST_GAIN = 0.05  # of the mean column's
_LEAST_DROPPED = 0.1  # of the columns; fewer are not worth a trial


def screened(folds: Folds) -> Folds | None:
    """The folds with the columns that each finds useful in its own rows. None if nearly all are."""
    table, bags = folds.table, folds.bags()
    shape = Shape(1 / 3, max(5, table.n_rows // (2 * _MOST_LEAVES)))

    def choose(fold: int, seeds: np.ndarray, workers: Workers) -> np.ndarray:
        trees = table.grow(bags[fold], shape, seeds, workers, keep_rows=True)
        return useful_columns(column_gains(table, bags[fold], trees))

    narrowed = replace(folds, columns=tuple(folds.map(choose, _TREES)))
    return narrowed if narrowed.n_columns <= (1 - _LEAST_DROPPED) * table.n_columns else None


def useful_columns(gains: np.ndarray) -> np.ndarray:
    """Noise is about as far above 0 as the worst column is below it."""
    useful = gains > max(-gains.min(), _LEAST_GAIN * gains.mean())
    return np.flatnonzero(useful if useful.any() else ~useful).astype(np.int32)


def column_gains(table: Table, bag: Bag, trees: Trees) -> np.ndarray:
    """By column, summed over trees that kept their rows."""
    objective, gains = table.objective, np.zeros(table.n_columns)
    by_row = np.c_[np.ones(table.n_rows), objective.truth]
    ends = find_leaves(trees.router(), table.data.matrix, 1)
    bits = np.zeros((len(trees), (table.n_rows + 7) // 8), np.uint8)
    bag.sampling.sampler.mark_in_bag(trees.seeds, bits)
    for i, members in enumerate(trees.members):
        tree = trees.take(i, i + 1)
        column, child, _, _ = tree.unpacked()
        left = np.where(column < 0, -1, child).astype(np.int32)
        leaves = np.flatnonzero(column < 0).repeat(tree.leaf_rows)
        rows, weights = members.rows.astype(np.int64), members.weights.astype(float)
        _, learned = _pooled(left, sum_by_leaf(by_row, rows, weights, leaves, len(left)))
        in_bag = np.unpackbits(bits[i], count=table.n_rows, bitorder="little").view(bool)
        rows = np.flatnonzero(bag.rows & ~in_bag)
        sums = sum_by_leaf(by_row, rows, objective.weights[rows], ends[rows, i], len(left))
        weight, seen = _pooled(left, sums)
        splits = np.flatnonzero(column >= 0)
        low, high = left[splits], left[splits] + 1
        products = ((learned[low] - learned[high]) * (seen[low] - seen[high])).sum(axis=1)
        products *= weight[low] * weight[high] / weight[splits]
        gains += np.bincount(column[splits], products, table.n_columns)
    return gains


def _pooled(left: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every node's weight and means, from the leaves' weights and sums."""
    weights = sums[:, 0] + 1e-100 * (left < 0)  # an empty leaf must not divide by zero
    add_up(left, weights)
    means = sums[:, 1:] / weights[:, None]
    pool_means(left, weights, means)
    return weights, means
