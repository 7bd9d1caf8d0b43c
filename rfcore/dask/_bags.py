"""Draws the bags that a local fit would, and hands each partition its part of them."""

from itertools import groupby

import numpy as np
from distributed import Future

from .._grow.training_set import TrainingSet
from .._model.sampling import Sampling
from ._table import Table

_BLOCK_ROWS = 1 << 24  # whose counts one task holds, at a byte for each tree
_FITS_A_BYTE = 1e-30  # a row that is left out more often than this is never drawn 256 times


class Bags:
    """`draw` gives a result for each partition: its counts, trees x rows, and its factors."""

    def __init__(self, table: Table, data: TrainingSet) -> None:
        self._table, sampling = table, data.sampling
        self._sampling = table.tasks.hold(sampling)
        factors = data.row_weights
        self._factors: list = [None] * len(table.parts)
        if factors is not None:
            self._factors = table.tasks.each(hold_factors, [table.cut(factors)])
        is_even = sampling.weights is None and sampling.classes is None
        is_plain = is_even and sampling.groups is None and sampling.replace
        if is_plain or not sampling.n_draws:
            least_chance = np.exp(-sampling.n_draws / sampling.n_rows)
        else:
            least_chance = sampling.out_of_bag_chances().min() if sampling.replace else 1
        self._dtype = np.uint8 if least_chance > _FITS_A_BYTE else np.uint32
        # Any other sampler goes through all rows anyway.
        block_rows = _BLOCK_ROWS if is_plain else sampling.n_rows
        starts = table.starts
        blocks = groupby(range(len(table.parts)), lambda i: starts[i] // block_rows)
        self._blocks = [list(parts) for _, parts in blocks]

    def draw(self, seeds: np.ndarray) -> list[Future]:
        tasks, starts = self._table.tasks, self._table.starts
        spans = [(starts[own[0]], starts[own[-1] + 1]) for own in self._blocks]
        drawn = tasks.keep(draw_bags, [spans], self._sampling, seeds, self._dtype)
        rows = [
            (block, slice(starts[i] - first, starts[i + 1] - first), self._factors[i])
            for block, (first, _), own in zip(drawn, spans, self._blocks, strict=True)
            for i in own
        ]
        return tasks.each(cut_bags, list(zip(*rows, strict=True)))


def hold_factors(factors: np.ndarray) -> np.ndarray:
    return factors


def draw_bags(
    span: tuple[int, int], sampling: Sampling, seeds: np.ndarray, dtype: type
) -> np.ndarray:
    first, last = span
    counts: np.ndarray = np.ones((len(seeds), last - first), dtype)
    for tree, seed in enumerate(seeds.tolist() if sampling.n_draws else ()):
        counts[tree] = sampling.sampler.counts(seed, first, last - first)
    return counts


def cut_bags(
    block: np.ndarray, rows: slice, factors: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    return block[:, rows] * (True if factors is None else factors > 0), factors
