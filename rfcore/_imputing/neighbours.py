"""Picks the columns that each forest reads, so that a wide table costs each no more than a narrow.

Columns that go with the target beyond chance come first, and random ones fill up. To take merely
the closest of thousands would pick lucky noise, which out-of-bag rows would then confirm.
"""

import numpy as np

from .._base.threads import spans
from .._input import Schema
from .._model.sampler import tree_seeds
from .judging import centred_ranks
from .sheet import Sheet

MOST_INPUTS = 40
_ROWS = 1000  # that are compared
_REACH = 2500  # a column is compared with so many on either side, and with its own block
_BLOCK = 256
_UNIT = 16  # a standard deviation. Products of whole numbers add up exactly, on any threads.


def some_of(items: np.ndarray, most: int, seed: int) -> np.ndarray:
    """A random choice, in order. NumPy's own draws may change between its releases."""
    if len(items) <= most:
        return items
    return items[np.sort(tree_seeds(seed, 0, len(items)).argpartition(most)[:most])]


def pick_inputs(
    sheet: Sheet, schema: Schema, targets: list[int], seed: int
) -> dict[int, np.ndarray]:
    """For each target, the trees' columns that its forest may split on."""
    columns, sources = schema.drawable, schema.sources[schema.drawable]
    if len(columns) <= MOST_INPUTS + 1:
        return {j: columns[sources != j] for j in targets}
    rows = some_of(np.arange(sheet.n_rows), _ROWS, seed)
    views = np.empty((len(columns), 2, len(rows)), np.int8)
    present = np.empty((len(columns), len(rows)), bool)
    for k, j in enumerate(columns.tolist()):
        cells = sheet.block(rows, columns[k : k + 1])[:, 0]
        present[k], views[k] = ~np.isnan(cells), _views(cells, schema.level_counts[j] >= 0, seed)
    inputs, places = {}, columns.searchsorted(targets)
    for first, last in spans(len(columns), _BLOCK, 1):
        if not len(own := places[(first <= places) & (places < last)]):
            continue
        near = slice(max(0, first - _REACH), last + _REACH)
        strengths = _strengths(views[own], present[own], views[near], present[near])
        # Of this many normal variables, about one target in a thousand has one past the limit.
        strengths[strengths**2 < 2 * np.log(400 * strengths.shape[1])] = 0
        for j, row in zip(columns[own].tolist(), strengths, strict=True):
            others = np.flatnonzero(sources[near] != j)
            lots = tree_seeds(seed, j, len(others)) / 2.0**64
            lots -= columns[near][others] >= schema.n_dense  # a word by chance is worth least
            best = np.argsort(-(row[others] + lots / 1000), kind="stable")[:MOST_INPUTS]
            inputs[j] = np.sort(columns[near][others[best]])
    return inputs


def _views(cells: np.ndarray, is_category: bool, seed: int) -> np.ndarray:
    """A column as two rows of small numbers with the mean 0, and 0 for gaps.

    They are its ranks and their distance from the middle, or two random orders of its levels.
    """
    views, present = np.zeros((2, len(cells))), ~np.isnan(cells)
    if not present.any():
        return views
    if is_category:
        levels, codes = np.unique(cells[present], return_inverse=True)
        own = (tree_seeds(seed, 0, 2 * len(levels)) / 2.0**64).reshape(2, -1)[:, codes]
    else:
        ranks = centred_ranks(cells[present])
        own = np.array([ranks, abs(ranks)])
    own -= own.mean(axis=1, keepdims=True)
    views[:, present] = own * (_UNIT / own.std(axis=1, keepdims=True).clip(1e-6))
    return views.round().clip(-127, 127)


def _strengths(
    views: np.ndarray, present: np.ndarray, other_views: np.ndarray, other_present: np.ndarray
) -> np.ndarray:
    """Columns x other columns: their closest views' correlation, in standard errors."""

    def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = (each.reshape(-1, each.shape[-1]).astype("f4") for each in (left, right))
        return left @ right.T

    sums = abs(products(views, other_views)).reshape(len(views), 2, -1, 2).max(axis=1)
    shared_rows = products(present, other_present).clip(1).astype(float)
    return np.maximum(sums[..., 0], sums[..., 1]) / (_UNIT**2 * np.sqrt(shared_rows))
