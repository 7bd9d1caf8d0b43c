"""Which rows each model trains on, and which it is judged on.

Each boosted tree learns from the errors of those before it, and so from rows that it did not draw.
Only rows that a whole chain leaves out can judge it.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from .objective import Objective
from .table import Table

N_FOLDS = 5
_TELLING_ROWS = 1200  # of even loss: enough to tell which recipes deserve the other folds


class Fold(NamedTuple):
    training: np.ndarray  # a mask
    held: np.ndarray  # a mask; no row is held in two folds, and it may be empty
    columns: np.ndarray | None = None  # a mask, chosen without the held rows; None for all


@dataclass(frozen=True, eq=False)
class Folds:
    each: tuple[Fold, ...]
    # Whether the held rows are a random part of all. A forest's out-of-bag rows then do as well.
    are_random: bool = False

    def __len__(self) -> int:
        return len(self.each)

    @property
    def held(self) -> np.ndarray:
        return reduce(np.logical_or, (fold.held for fold in self.each))

    def start_of(self, fold: Fold, objective: Objective) -> np.ndarray:
        """A chain's first score. The 0 of all rows would tell earlier rows where later ones lie."""
        if self.are_random:
            return np.zeros(objective.width)
        return objective.constant_for(objective.weights * fold.training)

    def part(self, first: int, last: int | None = None) -> Self:
        return replace(self, each=self.each[first:last])


def random_folds(table: Table) -> Folds:
    """Groups stay whole, and without groups each class is spread evenly."""
    units = table.shuffled_units()
    if not table.data.has_groups:
        classes = np.zeros(table.units.max() + 1, np.int32)
        classes[table.units] = table.data.targets.strata[:, 0]
        units = units[classes[units].argsort(kind="stable")]
    by_unit = np.zeros(table.units.max() + 1, np.uint8)
    by_unit[units] = np.arange(len(units)) % N_FOLDS
    held = [by_unit[table.units] == fold for fold in range(N_FOLDS)]
    return Folds(tuple(Fold(~rows & table.has_weight, rows) for rows in held), are_random=True)


def count_trial_folds(table: Table, folds: Folds) -> int:
    """Where a rare class or a heavy tail makes most of the loss, rows tell less (Kish, 1965)."""
    if not folds.are_random:  # the rows of one period err together
        return len(folds)
    objective = table.objective
    parts = objective.weights * objective.row_losses(0 * objective.truth, objective.truth)
    n_telling = min(table.n_units, parts.sum() ** 2 / (np.square(parts).sum() or 1))
    n_held = max(1, n_telling * folds.held.mean()) / len(folds)
    return min(len(folds), math.ceil(_TELLING_ROWS / n_held))
