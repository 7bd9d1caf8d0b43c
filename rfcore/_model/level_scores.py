"""The two forms of the trees' level scores.

One fit gives a table, trees x levels. Batches and merged forests each know only some of the levels,
so their table would be mostly zeros and grow with the square of their number. They list each
tree's other scores instead, under keys that stay valid when a column gains levels.
"""

from typing import NamedTuple

import numpy as np

_CODE_BITS = 32  # a key is column << 32 | code; descent.pxi builds them too


class Listed(NamedTuple):
    """Scores other than 0, tree after tree, and in a tree by rising key."""

    counts: np.ndarray  # int64 by tree
    keys: np.ndarray  # int64
    scores: np.ndarray  # float32

    @property
    def trees(self) -> np.ndarray:
        """The tree of each score."""
        return np.repeat(np.arange(len(self.counts)), self.counts)


def keys_at(places: np.ndarray, score_start: np.ndarray) -> np.ndarray:
    """The keys of some places in a row of the table."""
    columns = score_start.searchsorted(places, side="right").astype(np.int64) - 1
    return columns << _CODE_BITS | places - score_start[columns]


def places_of(keys: np.ndarray, score_start: np.ndarray) -> np.ndarray:
    return score_start[keys >> _CODE_BITS] + (keys & (1 << _CODE_BITS) - 1)


def to_list(table: np.ndarray, score_start: np.ndarray) -> Listed:
    trees, places = np.nonzero(table)
    counts = np.bincount(trees, minlength=len(table)).astype(np.int64)
    return Listed(counts, keys_at(places, score_start), table[trees, places])


def to_table(listed: Listed, score_start: np.ndarray) -> np.ndarray:
    table = np.zeros((len(listed.counts), score_start[-1]), np.float32)
    table[listed.trees, places_of(listed.keys, score_start)] = listed.scores
    return table


def recoded(listed: Listed, score_start: np.ndarray, new_codes: np.ndarray) -> Listed:
    """The same scores, where the level at each place in a row of the table has a new code."""
    keys = listed.keys >> _CODE_BITS << _CODE_BITS | new_codes[places_of(listed.keys, score_start)]
    order = np.lexsort((keys, listed.trees))
    return Listed(listed.counts, keys[order], listed.scores[order])
