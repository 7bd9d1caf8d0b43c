"""Grows a grove's top: the splits of the nodes that have too many rows for one task.

Each round counts all rows by leaf, and gives every leaf that is still too large a sample of its
own, on which a few more levels grow. The counts also undo any split that breaks a tree's limits.
"""

import math
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from .._base.threads import Workers
from .._fit.alike import hash_rows
from .._grow.rules import Rules
from .._input import MAX_ROWS
from ._grove import Bag, Branching, Drawn, Grove, Steps, below, joined
from ._shapes import Shape
from ._table import Partition, Table

SLACK = 1.25  # over the capacity, since a sample only estimates a leaf's rows
# A split needs this share of its round's sample, or this many rows of it.
_LEAST_SHARE, _ENOUGH_ROWS = 1 / 8, 8192
_ERRORS = 3.5  # standard errors, by which a sample's leaves stay clear of a limit

# A sample can miss the few rows that differ from all others. So a leaf that shows no split names
# the hashes of its usual cells and targets, and the rows that differ are sampled by themselves.
Usual = tuple[np.uint64, np.uint64]
_OTHER_CELLS, _OTHER_TARGETS, _N_STRATA = 1, 2, 4


class Census(NamedTuple):
    """The last axis is by node of the top."""

    rows: np.ndarray  # that any tree drew
    distinct: np.ndarray  # trees x nodes
    weight: np.ndarray  # trees x nodes
    strata: np.ndarray  # strata x nodes


class Notes(NamedTuple):
    """What earlier rounds found of a node."""

    usual: Usual | None = None
    n_undone: int = 0
    is_final: bool = False


class Opening(NamedTuple):
    """A leaf to be split further."""

    node: int
    usual: Usual | None
    rates: np.ndarray  # by stratum: the share of its rows that is sampled
    rules: Rules


def grow_top(table: Table, bags: list, grove: Grove) -> Steps[tuple[Grove, Census]]:
    tasks, columns = table.tasks, [table.parts, bags]
    notes: dict[int, Notes] = {}
    for round_ in count(2):  # the grove's first two random streams are for the levels
        usual = {node: own.usual for node, own in notes.items() if own.usual}
        (counts,) = yield tasks.total(count_rows, columns, grove, usual)
        census = Census(*map(grove.top.subtree_sums, counts))
        holds = _keeps_limits(grove.top, census, grove.rules)
        for node in np.flatnonzero(~holds).tolist():
            notes[node] = Notes(n_undone=notes.get(node, Notes()).n_undone + 1)
        top, old = grove.top.cut(holds)
        grove, census = replace(grove, top=top), Census(*(each[..., old] for each in census))
        notes = {node: notes[was] for node, was in enumerate(old.tolist()) if was in notes}

        if not (openings := _openings(grove, census, notes)):
            break
        shared = grove, openings, round_
        grown = yield tasks.exchange(sample_rows, columns, split_sample, len(openings), *shared)
        grove = _extended(grove, openings, grown, notes)
    return grove, census


def _keeps_limits(top: Shape, census: Census, rules: Rules) -> np.ndarray:
    """By node. A tree that drew no row on one side of a split will do without it."""
    splits = top.splits
    sides = top.child[splits] + np.arange(2)[:, None]
    fewest, lightest = census.distinct[:, sides].min(axis=1), census.weight[:, sides].min(axis=1)
    keeps = (fewest >= rules.min_leaf) & (census.distinct[:, splits] >= rules.min_split)
    keeps &= lightest >= rules.min_weight_share * census.weight[:, :1]
    holds = np.ones(top.size, bool)
    holds[splits] = (keeps | (fewest == 0)).all(axis=0)
    return holds


def _openings(grove: Grove, census: Census, notes: dict[int, Notes]) -> list[Opening]:
    top, depths, openings = grove.top, grove.top.depths(), []
    is_open = (top.child < 0) & (census.rows > SLACK * grove.capacity)
    is_open &= depths < grove.rules.max_depth
    is_open &= census.distinct.max(axis=0) >= max(grove.rules.min_split, 2 * grove.rules.min_leaf)
    for node in np.flatnonzero(is_open).tolist():
        own, strata = notes.get(node, Notes()), census.strata[:, node]
        present = np.flatnonzero(strata)
        varies = np.bitwise_or.reduce(present) == _OTHER_CELLS | _OTHER_TARGETS
        if own.is_final or (own.usual and not varies):
            continue
        rates = (grove.capacity / len(present) / strata.clip(1)).clip(max=1)
        share = census.weight[:, node].sum() / census.weight[:, 0].sum()
        rules = below(grove.rules, int(depths[node]), share)
        rules = _for_a_sample(rules, census, node, rates[present], own.n_undone, grove.capacity)
        openings.append(Opening(node, own.usual, rates, rules))
    return openings


def _for_a_sample(
    rules: Rules, census: Census, node: int, rates: np.ndarray, n_undone: int, capacity: int
) -> Rules:
    """Limits on the sample that very likely keep those of every tree."""
    distinct, errors = census.distinct[:, node], _ERRORS * 4**n_undone
    drawn, rate = distinct[distinct > 0].min() / census.rows[node], rates.max()

    def sampled(least: int) -> int:
        rows = (least + errors * math.sqrt(least * (1 - drawn))) / drawn * rate
        return min(MAX_ROWS, math.ceil(rows + errors * math.sqrt(rows * (1 - rate))))

    share = rules.min_weight_share
    too_few = max(capacity * rates.min(), min(_LEAST_SHARE * capacity, _ENOUGH_ROWS))
    return replace(
        rules,
        min_leaf=sampled(rules.min_leaf) if rules.min_leaf > 1 else 1,
        min_split=max(int(too_few), sampled(rules.min_split) if rules.min_split > 2 else 2),
        min_weight_share=min(1, share + errors * math.sqrt(2 * share / capacity)),
        max_leaves=0,
        ccp_alpha=0,
    )


def _extended(
    grove: Grove,
    openings: list[Opening],
    grown: list[tuple[Shape, dict[int, Usual]]],
    notes: dict[int, Notes],
) -> Grove:
    """With the new branches, whose notes go into `notes`."""
    branches, end = {}, grove.top.size
    for (node, was_usual, *_), (branch, usual) in zip(openings, grown, strict=True):
        own, branches[node] = notes.get(node, Notes()), branch
        is_final = branch.size == 1 and (was_usual is not None or not usual)
        notes[node] = Notes(usual.pop(0, None), own.n_undone, is_final)
        notes |= {end - 1 + leaf: Notes(hashes) for leaf, hashes in usual.items()}
        end += branch.size - 1
    return replace(grove, top=grove.top.grafted(branches))


def _hashes(rows: Drawn) -> list[np.ndarray]:
    with Workers(1) as workers:
        return [hash_rows(each, workers) for each in (rows.matrix, rows.targets.values * 1.0)]


def _strata(rows: Drawn, usual: dict[int, Usual], n_nodes: int) -> np.ndarray:
    if not usual:
        return np.zeros(len(rows.labels), np.uint8)
    hashes = np.zeros((n_nodes + 1, 2), np.uint64)
    hashes[list(usual)] = list(usual.values())
    cells, targets = (own != hashes[rows.labels, k] for k, own in enumerate(_hashes(rows)))
    strata = _OTHER_CELLS * cells + _OTHER_TARGETS * targets
    return (strata * np.isin(rows.labels, list(usual))).astype(np.uint8)


def count_rows(
    part: Partition, bag: Bag, grove: Grove, usual: dict[int, Usual]
) -> list[np.ndarray]:
    """The fields of a `Census`, for the leaves."""
    rows, n = grove.view(part, bag), grove.top.size + 1
    places, trees = (rows.labels + 1).astype(np.intp), range(len(grove.seeds))
    cells = _strata(rows, usual, n - 1).astype(np.intp) * n + places
    strata = np.bincount(cells, minlength=_N_STRATA * n).reshape(-1, n)
    room = np.empty(len(places))  # Dask's workers pay for every new array's pages
    distinct = np.array([np.bincount(places, np.greater(own, 0, room), n) for own in rows.counts])
    weight = np.array([np.bincount(places, grove.weights(rows, tree, room), n) for tree in trees])
    return [each[..., 1:] for each in (strata.sum(axis=0), distinct, weight, strata)]


def sample_rows(
    part: Partition, bag: Bag, grove: Grove, openings: list[Opening], round_: int
) -> dict[int, Drawn]:
    rows, n = grove.view(part, bag), grove.top.size
    strata = _strata(rows, {each.node: each.usual for each in openings if each.usual}, n)
    places, rates = np.full(n + 1, -1), np.zeros((n + 1, _N_STRATA))
    for place, opening in enumerate(openings):
        places[opening.node], rates[opening.node] = place, opening.rates
    is_taken = grove.random(round_, part.first).random(len(part)) < rates[rows.labels, strata]
    return dict(rows._replace(labels=strata).split_by(np.where(is_taken, places[rows.labels], -1)))


def split_sample(
    pieces: list[Drawn], place: int, grove: Grove, openings: list[Opening], round_: int
) -> tuple[Shape, dict[int, Usual]]:
    """A branch, and the usual row of each of its large leaves whose sample has nothing to split."""
    rows, opening = joined(pieces), openings[place]
    stands_for = 1 / opening.rates[rows.labels]
    counts, factors = rows.counts.sum(axis=0, dtype=np.int64), rows.factors
    if grove.log_balance is not None or opening.usual or counts.sum() > MAX_ROWS:
        weights = sum(grove.weights(rows, tree) for tree in range(len(grove.seeds))) * stands_for
        counts, factors = np.ones_like(counts), weights / weights.max()
    with Workers(1) as workers:
        seed = int(grove.random(round_).integers(2**63))
        tree = Branching(rows, workers).grow(opening.rules, counts, factors, seed, opening.node)
    branch = Shape(*tree.unpacked())
    leaves = branch.route(rows.matrix)
    is_large = branch.subtree_sums(np.bincount(leaves, stands_for, branch.size)) > grove.capacity
    is_large[0] = True

    usual = {}
    for leaf in np.flatnonzero(is_large & (branch.child < 0)).tolist():
        found = [
            np.unique(h, return_counts=True)
            for h in _hashes(rows.take(np.flatnonzero(leaves == leaf)))
        ]
        if leaf == 0 or min(len(values) for values, _ in found) == 1:
            cells, targets = (values[times.argmax()] for values, times in found)
            usual[leaf] = cells, targets
    branch, old = branch.cut(is_large)
    return branch, {int(old.searchsorted(leaf)): hashes for leaf, hashes in usual.items()}
