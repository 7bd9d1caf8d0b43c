"""The folds' chains while they grow side by side."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._boost.chains import Chain, Links, Settings, extend
from .folds import Fold, Folds
from .objective import Judge
from .table import Table

MOST_ROUNDS = 2000
_STRETCH = 10  # rounds between looks at the loss
_STRETCH_CELLS = 20_000_000  # between looks at the clock: some tens of milliseconds


class Growth:
    def __init__(self, table: Table, settings: Settings, folds: Folds) -> None:
        self.table, self.folds, self.n_rounds, self.n_leaves = table, folds, 0, 0
        self.links: list[Links] = []
        self.chains = [self._start(settings, fold) for fold in folds.each]
        bins, width = table.bins, table.objective.width
        n_slots = settings.n_leaves * len(bins.dense) * settings.most_bins
        n_cells = bins.n_rows * (bins.cells_per_row + 4 * width) + n_slots * settings.column_share
        self._at_once = max(1, int(_STRETCH_CELLS / n_cells / len(folds)))

    def _start(self, settings: Settings, fold: Fold) -> Any:
        table, objective = self.table, self.table.objective
        start = objective.kernel_start + self.folds.start_of(fold, objective)
        return Chain(
            table.bins,
            objective.kernel_loss,
            objective.kernel_targets,
            table.kernel_weights * fold.training,
            np.broadcast_to(start, objective.truth.shape),
            settings,
            table.directions,
            table.usable if fold.columns is None else fold.columns,
            table.workers.stop,
        )

    def extend(self, n_rounds: int) -> None:
        table, goal = self.table, self.n_rounds + n_rounds
        while n := min(self._at_once, goal - self.n_rounds):
            table.require_time()
            seeds = table.seeds(n * len(self.chains)).reshape(-1, n)
            self.links += (grown := extend(self.chains, seeds, table.bins, table.workers))
            self.n_leaves += sum(len(each.values) for each in grown)
            self.n_rounds += n

    def scores(self) -> np.ndarray:
        scores = np.full(self.table.objective.truth.shape, np.nan)
        for fold, chain in zip(self.folds.each, self.chains, strict=True):
            scores[fold.held] = chain.scores[fold.held]
        return scores - self.table.objective.kernel_start

    def losses(self) -> Iterator[float]:
        """Grow on, and give the held rows' loss after each stretch."""
        judge = Judge(self.table.objective, self.folds.held)
        places = [np.flatnonzero(fold.held[judge.rows]) for fold in self.folds.each]
        rows, scores = [judge.rows[each] for each in places], np.empty_like(judge.truth)
        while self.n_rounds < MOST_ROUNDS:
            self.extend(min(_STRETCH, MOST_ROUNDS))
            for chain, own, at in zip(self.chains, rows, places, strict=True):
                scores[at] = chain.scores.take(own, axis=0)
            yield judge.mean(scores - self.table.objective.kernel_start)
