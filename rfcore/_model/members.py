"""Which training rows each leaf of a tree holds."""

from typing import NamedTuple

import numpy as np


class Members(NamedTuple):
    """One tree's in-bag rows, leaf after leaf. `Trees.leaf_rows` has each leaf's count.

    Only the grower can tell them: it sees a cross-fitted score for a row's category, so a training
    row may be routed to another leaf than the one whose value it helped to set.
    """

    rows: np.ndarray  # uint32
    weights: np.ndarray  # uint8 where that is exact, as for counts of draws; else float64


def members_by_tree(
    node_counts: np.ndarray, leaf_rows: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> tuple[Members, ...]:
    """Copy each tree's part out of arrays that run on through the trees."""
    members, leaf, start = [], 0, 0
    for n_leaves in ((node_counts + 1) // 2).tolist():
        end = start + int(leaf_rows[leaf : leaf + n_leaves].sum())
        own = weights[start:end]
        counts = np.minimum(own, 255).astype(np.uint8)
        own = counts if np.array_equal(counts, own) else own.astype(float)
        members.append(Members(rows[start:end].astype(np.uint32), own))
        leaf, start = leaf + n_leaves, end
    return tuple(members)
