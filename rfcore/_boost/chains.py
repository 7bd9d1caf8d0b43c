"""Grows a few chains side by side, and turns what they grew into ordinary trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import starts_of
from .._base.builds import fastest_build
from .._base.threads import Workers
from .._model import packing
from .._model.level_scores import Listed, to_list
from .._model.trees import Trees
from .bins import Bins

_HELPER_CELLS = 50_000  # for each thread that helps; with fewer it would mostly wait
Chain = fastest_build("rfcore._boost.chain").Chain


class Settings(NamedTuple):
    n_leaves: int = 31
    step: float = 0.1
    hurry: float = 0  # added to the step after each tree, up to a step of a half
    least_bins: int = 255  # of a number, in one tree
    most_bins: int = 255
    min_leaf: float = 5  # drawn rows, as estimated from their curvature
    ridge: float = 1  # added to a leaf's curvature
    row_share: float = 1
    focus: float = 0  # the part of a row's odds that follows the size of its gradient
    column_share: float = 1  # for a tree
    level_ridge: float = 10  # added to a level's curvature
    random_cuts: bool = False
    audits: bool = False  # whether to keep `proven_gains`


class Links(NamedTuple):
    """Consecutive trees of one chain, as the kernel records them."""

    seeds: np.ndarray
    node_counts: np.ndarray
    nodes: np.ndarray
    values: np.ndarray
    levels: Listed


def extend(chains: Sequence[Any], seeds: np.ndarray, bins: Bins, workers: Workers) -> list[Links]:
    """A tree for each seed in each chain's row. Threads without a chain help the others."""
    score_start = starts_of(np.maximum(bins.level_counts, 0))

    def work(task: int) -> Links | None:
        if task >= len(chains):
            for i in range(len(chains)):
                chains[(task + i) % len(chains)].help()
            return None
        counts, nodes, values, levels = chains[task].grow(seeds[task])
        workers.report_trees(len(counts))
        return Links(seeds[task], counts, nodes, values, to_list(levels, score_start))

    for chain in chains:
        chain.expect_help()
    workers.expect_trees(seeds.size)
    n_helpers = min(workers.n_threads - 1, int(bins.n_rows * bins.cells_per_row / _HELPER_CELLS))
    return [links for links in workers.map(work, range(len(chains) + n_helpers)) if links]


def as_trees(parts: Sequence[Links], bins: Bins) -> Trees:
    """Their mean, times their number, is the sum of the steps."""
    seeds, node_counts, nodes, values = (np.concatenate([p[k] for p in parts]) for k in range(4))
    counts, keys, scores = (np.concatenate([p.levels[k] for p in parts]) for k in range(3))
    is_split, n_columns = nodes["feature"] >= 0, len(bins.level_counts)
    splits, leaves = nodes[is_split], nodes[~is_split]
    column, threshold = np.full(len(nodes), -1, np.int32), np.zeros(len(nodes))
    column[is_split] = columns = bins.columns[splits["feature"]]
    of_numbers = bins.thresholds[bins.grade_start[splits["feature"]] + splits["grade"]]
    is_category = bins.level_counts[columns] >= 0
    threshold[is_split] = np.where(is_category, splits["level_threshold"], of_numbers)
    child, gaps_left = nodes["child"].copy(), nodes["gaps_left"].astype(bool)
    tree = np.arange(len(seeds)).repeat(node_counts // 2)
    cells, cell_of_split = np.unique(tree * n_columns + columns, return_inverse=True)
    decreases = np.bincount(cell_of_split, splits["gain"], len(cells)).astype(np.float32)
    cells, decreases = cells[decreases > 0], decreases[decreases > 0]
    return Trees(
        level_counts=bins.level_counts,
        class_counts=np.empty(0, np.int32),
        seeds=seeds,
        node_counts=node_counts,
        stat_counts=np.zeros_like(node_counts),
        decrease_counts=np.bincount(cells // n_columns, minlength=len(seeds)),
        level_scores=np.empty((len(seeds), 0), np.float32),
        nodes=packing.pack(column, child, threshold, gaps_left, node_counts, n_columns),
        node_stats=np.empty((0, 1 + values.shape[1])),
        leaf_rows=leaves["n_drawn"].clip(1),
        leaf_weight=leaves["weight"].astype(float),
        leaf_impurity=np.zeros(len(leaves)),
        leaf_value=values.astype(float),
        leaf_classes=np.empty(0, np.uint32),
        share_slot=np.empty(0, np.int32),
        share_value=np.empty(0),
        decrease_column=(cells % n_columns).astype(np.int32),
        decrease_value=decreases.astype(float),
        listed_counts=counts,
        listed_keys=keys,
        listed_scores=scores.astype(np.float32),
    ).tabled(2)
