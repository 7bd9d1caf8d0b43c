"""Shares isolation trees out among threads, and packs them as ordinary `Trees`."""

from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._input import Matrix, Schema
from .._model import packing
from .._model.sampling import Sampling
from .._model.trees import Trees, join_trees
from .._tasks.isolation import depth_limit, usual_lengths
from .cutting import Cutter, columns_of_tree
from .rarity import measure_rarity

_BATCH_DRAWS = 30_000  # of one task's trees: a millisecond or two
_EMPTY_WEIGHT = 2.0**-20  # of a leaf that no row reached, since Shapley values divide by weights


def usable_columns(schema: Schema) -> np.ndarray:
    return schema.used if len(schema.used) else np.zeros(1, np.int32)


def drawn_columns(schema: Schema, seeds: np.ndarray, n_drawn: int) -> list[np.ndarray]:
    usable = usable_columns(schema)
    return [columns_of_tree(seed, usable, min(n_drawn, len(usable))) for seed in seeds]


def grow_trees(
    schema: Schema,
    matrix: Matrix,
    sampling: Sampling,
    n_drawn: int,
    seeds: np.ndarray,
    workers: Workers,
) -> Trees:
    """Each tree cuts only its own `n_drawn` columns. A sparse matrix must be by rows."""
    level_counts, sampler = schema.level_counts, sampling.sampler
    parts = np.zeros((schema.n_columns, 2), np.int32)
    for j, derived in schema.derived.items():
        parts[j] = derived.start, derived.stop
    plan: dict[str, Any] = measure_rarity(matrix, level_counts, sampling.weights)._asdict() | {
        "usable": usable_columns(schema),
        "parts": parts,
        "n_drawn": n_drawn,
        "max_depth": depth_limit(sampling.n_draws),
        "level_counts": level_counts,
        "first_score": starts_of(np.maximum(level_counts, 0)),
        "rest": usual_lengths(np.arange(sampling.n_draws + 1)),
        "stop": workers.stop,
    }

    def grow(span: tuple[int, int]) -> Trees:
        own = seeds[slice(*span)]
        trees = _as_trees(level_counts, own, *Cutter(matrix, sampler, **plan).grow(own))
        workers.report_trees(len(own))
        return trees

    workers.expect_trees(len(seeds))
    batches = spans(len(seeds), _BATCH_DRAWS // sampling.n_draws, workers.n_threads)
    return join_trees(workers.map(grow, batches))


def _as_trees(
    level_counts: np.ndarray,
    seeds: np.ndarray,
    node_counts: np.ndarray,
    level_scores: np.ndarray,
    *by_node: np.ndarray,
) -> Trees:
    column, child, value, gaps_left, n_rows = by_node
    leaves, none = np.flatnonzero(column < 0), np.zeros(len(seeds), np.int64)
    leaf_rows = n_rows[leaves]
    return Trees(
        level_counts=level_counts,
        class_counts=np.empty(0, np.int32),
        seeds=seeds,
        node_counts=node_counts,
        stat_counts=none,
        decrease_counts=none,
        level_scores=level_scores,
        nodes=packing.pack(column, child, value, gaps_left, node_counts, len(level_counts)),
        node_stats=np.empty((0, 2)),
        leaf_rows=leaf_rows,
        leaf_weight=np.maximum(leaf_rows, _EMPTY_WEIGHT),
        leaf_impurity=np.zeros(len(leaves)),
        leaf_value=value[leaves, None],
        leaf_classes=np.empty(0, np.uint32),
        share_slot=np.empty(0, np.int32),
        share_value=np.empty(0),
        decrease_column=np.empty(0, np.int32),
        decrease_value=np.empty(0),
    )
