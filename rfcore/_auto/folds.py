"""Forests that each leave out one fold of the rows, in every tree.

A forest on the out-of-bag residuals of another cannot be judged on its own out-of-bag rows: a
row's target has shaped its neighbours' residuals, and so returns with the wrong sign. A fold that
is out of bag for a whole chain of forests has no such way back.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._base.threads import Workers
from .table import N_FOLDS, Bag, Table

Result = TypeVar("Result")


class _OneThread(Workers):
    """Stands in for the workers inside one of their own threads."""

    def __init__(self, stop: np.ndarray) -> None:
        self.n_threads, self.stop, self._bar = 1, stop, None

    def map(self, work: Callable, items: Iterable, brief: bool = False) -> list[Any]:
        results = [work(item) for item in items]
        if self.stop[0]:  # the results are incomplete, and the main thread has left already
            raise InterruptedError
        return results


@dataclass(frozen=True, eq=False)
class Folds:
    table: Table
    of_row: np.ndarray
    columns: tuple[np.ndarray | None, ...] = (None,) * N_FOLDS  # chosen without the fold

    @property
    def n_columns(self) -> int:
        """The usable columns of a typical fold."""
        counts = [self.table.n_columns if each is None else len(each) for each in self.columns]
        return sorted(counts)[N_FOLDS // 2]

    def bags(self, replace: bool = True) -> list[Bag]:
        bags = (self.table.bag(self.of_row != fold, replace) for fold in range(N_FOLDS))
        return [Bag(b.rows, b.sampling, c) for b, c in zip(bags, self.columns, strict=True)]

    def map(self, work: Callable[[int, np.ndarray, Workers], Result], n_trees: int) -> list[Result]:
        """Call ``work(fold, seeds, workers)`` for each fold, where it grows `n_trees` trees."""
        workers, seeds = self.table.workers, self.table.seeds(N_FOLDS * n_trees)
        by_fold, alone = seeds.reshape(N_FOLDS, n_trees), _OneThread(workers.stop)
        workers.expect_trees(len(seeds))
        results = workers.map(lambda fold: work(fold, by_fold[fold], alone), range(N_FOLDS))
        workers.report_trees(len(seeds))
        return results

    def held_out(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """Each row's values from the fold that left it out."""
        values = by_fold[0].copy()
        for fold in range(1, N_FOLDS):
            np.copyto(values, by_fold[fold], where=(self.of_row == fold)[:, None])
        return values
