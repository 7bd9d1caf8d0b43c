"""Scores rows that are on the workers. The trees go to them, a batch at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._base.threads import Workers, spans
from .._fit.oob import OutOfBagSums
from .._grow.training_set import TrainingSet
from .._input import Schema
from .._input.matrices import take_rows
from .._model.links import Link
from .._model.model import Member
from .._model.prediction import predict_means
from .._model.sampling import Sampling
from .._model.trees import Trees
from .._tasks.voting import Vote
from ._room import size_of
from ._table import Partition, Table

_BATCH_BYTES, _MOST_TREES = 32 << 20, 128

State = tuple[np.ndarray, ...]  # by row: sums, n_trees and losses


class SpreadSums(OutOfBagSums):
    def __init__(
        self, table: Table, data: TrainingSet, vote: Vote, workers: Workers, link: Link
    ) -> None:
        super().__init__(data, vote, workers, link)
        self._table = table

    def add(self, trees: Trees, sampling: Sampling) -> None:
        table, state = self._table, (self.sums, self.n_trees, self.losses)
        states = list(zip(*map(table.cut, state), strict=True))
        for batch in _batches(trees, self._vote):
            bags = np.zeros((len(batch.trees), (sampling.n_rows + 7) // 8), np.uint8)
            sampling.sampler.mark_in_bag(batch.trees.seeds, bags)
            bits = [bags[:, a // 8 : (b + 7) // 8] for a, b in pairwise(table.starts)]
            columns: list = [table.parts, bits, table.cut(self.is_scored), states]
            futures = table.tasks.each(score_out_of_bag, columns, batch, self._vote, self._link)
            changes = 0
            for own, (new, change) in zip(states, table.tasks.results(futures), strict=True):
                _overwrite(own, new)
                changes += change
            self.changes.append(np.asarray(changes))


def means_of(table: Table, trees: Trees, vote: Vote, rows: np.ndarray) -> np.ndarray:
    """The trees' mean leaf values for some ascending rows."""
    means = np.zeros((len(rows), trees.width))
    for batch in _batches(trees, vote):
        found = np.concatenate(table.ask_about(rows, predict_rows, batch))
        means += found * (len(batch.trees) / len(trees))
    return means


def predict_rows(part: Partition, rows: np.ndarray, batch: Member) -> np.ndarray:
    return predict_means(batch.router, take_rows(part.matrix, rows), 1)


def _batches(trees: Trees, vote: Vote) -> Iterator[Member]:
    most = min(_MOST_TREES, _BATCH_BYTES * len(trees) // size_of(trees))
    return (Member(trees.take(*span), hard=vote.hard) for span in spans(len(trees), most, 1))


def _overwrite(state: State, new: State) -> None:
    for own, values in zip(state, new, strict=True):
        own[:] = values


def score_out_of_bag(
    part: Partition,
    bits: np.ndarray,
    is_scored: np.ndarray,
    before: State,
    batch: Member,
    vote: Vote,
    link: Link,
) -> tuple[State, np.ndarray]:
    """`bits` start at the byte of the partition's first row."""
    in_bag = np.unpackbits(bits, axis=1, bitorder="little")[:, part.first % 8 :][:, : len(part)]
    bags = np.ascontiguousarray(np.packbits(in_bag, axis=1, bitorder="little"))
    schema, sampling = Schema.of_numbers(part.matrix.shape[1]), Sampling(len(part), 0, None)
    data = TrainingSet(schema, part.matrix, part.targets, sampling, None, figure_weights=is_scored)
    with Workers(1) as workers:
        sums = OutOfBagSums(data, vote, workers, link)
        _overwrite(state := (sums.sums, sums.n_trees, sums.losses), before)
        sums.add_bags(batch.router, 0, bags, brief=True)
    return state, sums.changes[0]
