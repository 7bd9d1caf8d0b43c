"""Moves the rows to the leaves of a grove's top, and grows each tree's exact subtrees there."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .._base.threads import Workers
from .._model.trees import Trees
from ._grove import Bag, Branching, Drawn, Grove, Steps, below, joined
from ._summaries import Summary, pooled, summarise
from ._table import Partition, Table
from ._tops import SLACK, Census

_STAYS = -2  # the bucket of a leaf that is too large to move, and that nothing could divide


class Grown(NamedTuple):
    """At one leaf of the top."""

    summary: Summary
    subtrees: dict[int, Trees]  # by tree, unless its rows here stay one leaf


def grow_below(table: Table, bags: list, grove: Grove, census: Census) -> Steps[dict[int, Grown]]:
    tasks, columns, buckets = table.tasks, [table.parts, bags], _buckets(grove, census.rows)
    moving, staying = [], []
    if n_buckets := max(0, int(buckets.max()) + 1):
        shared = grove, buckets, census.weight[:, 0]
        moving = tasks.exchange(deal_rows, columns, grow_subtrees, n_buckets, *shared)
    if (buckets == _STAYS).any():
        staying = tasks.each(sum_leaves, columns, grove, buckets)
    results = yield moving + staying

    grown = {leaf: own for found in results[:n_buckets] for leaf, own in found.items()}
    parts = defaultdict(list)
    for found in results[n_buckets:]:
        for leaf, summary in found.items():
            parts[leaf].append(summary)
    for leaf, own in parts.items():
        grown[leaf] = Grown(pooled(own, grove.rules.criterion, table.whole.n_outputs), {})
    return grown


def _buckets(grove: Grove, n_rows: np.ndarray) -> np.ndarray:
    """By node, the task that gets its rows: largest first, into the first that has room.

    The extra last entry is for the label -1.
    """
    leaves = grove.top.leaves
    buckets, room = np.full(grove.top.size + 1, -1), np.full(len(leaves), float(grove.capacity))
    for leaf in leaves[(-n_rows[leaves]).argsort(kind="stable")].tolist():
        if n_rows[leaf] > SLACK * grove.capacity:
            buckets[leaf] = _STAYS
        else:
            buckets[leaf] = (room >= min(n_rows[leaf], grove.capacity)).argmax()
            room[buckets[leaf]] -= n_rows[leaf]
    return buckets


def deal_rows(
    part: Partition, bag: Bag, grove: Grove, buckets: np.ndarray, _: np.ndarray
) -> dict[int, dict[int, Drawn]]:
    """By bucket and leaf."""
    rows, pieces = grove.view(part, bag), defaultdict[int, dict](dict)
    for leaf, own in rows.split_by(np.where(buckets[rows.labels] < 0, -1, rows.labels)):
        pieces[int(buckets[leaf])][leaf] = own
    return pieces


def sum_leaves(part: Partition, bag: Bag, grove: Grove, buckets: np.ndarray) -> dict[int, Summary]:
    rows = grove.view(part, bag)
    leaves = np.where(buckets[rows.labels] == _STAYS, rows.labels, -1)
    return {leaf: summarise(own, grove) for leaf, own in rows.split_by(leaves)}


def grow_subtrees(
    pieces: list[dict[int, Drawn]],
    place: int,
    grove: Grove,
    _: np.ndarray,
    tree_weights: np.ndarray,
) -> dict[int, Grown]:
    depths, grown = grove.top.depths(), {}
    with Workers(1) as workers:
        for leaf in set().union(*pieces):
            rows = joined([own.pop(leaf) for own in pieces if leaf in own])
            summary, branching = summarise(rows, grove), Branching(rows, workers)
            grown[leaf] = Grown(summary, {})
            for tree in np.flatnonzero(summary.rows).tolist():
                share = summary.weight[tree] / tree_weights[tree]
                rules = below(grove.rules, int(depths[leaf]), share)
                bag = rows.counts[tree], grove.factors(rows, tree)
                grown[leaf].subtrees[tree] = branching.grow(
                    rules, *bag, int(grove.seeds[tree]), leaf
                )
    return grown
