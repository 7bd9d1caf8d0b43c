"""Boosted trees: a chain in each fold, which grows for as long as its held rows gain."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._boost.chains import Links, as_trees
from .._model.model import Member
from .candidate import Candidate, Fitted, size_of
from .columns import screened
from .folds import N_FOLDS, Folds
from .growth import Growth
from .recipes import LONGEST_STEP, Recipe, length_of
from .table import OutOfTimeError, Table

# The last fifth of a chain must take this share off the loss, and more for its size: the second
# figure for each number that the chain holds per row of the table.
_LEAST_GAIN, _PRICE = 0.002, 0.0003
_MOST_UNITS = 32_767  # in a leaf's value, which then takes two bytes in a file
_REACH = 1.1  # of the best loss so far: a chain that will not get this close adds nothing
_PATIENCE = 3  # times its own rounds, or those of the longest earlier chain, in which it must
_HASTE = 2  # times the step, for half the rounds
_SETTLED = 3  # the sum of steps after which a loss falls about as a power of the rounds


@dataclass(frozen=True, eq=False)
class Chains(Candidate):
    table: Table
    recipe: Recipe
    folds: Folds
    n_rounds: int
    links: tuple[Links, ...]
    scores: np.ndarray

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.recipe.name

    @property
    def n_trees(self) -> int:  # type: ignore[override]
        return self.n_rounds * len(self.folds)

    @property
    def size(self) -> float:  # type: ignore[override]
        n_leaves = sum(len(each.values) for each in self.links) * N_FOLDS / len(self.folds)
        return size_of(self.table, n_leaves, self.table.objective.width)

    @property
    def settings(self) -> str:  # type: ignore[override]
        own = self.recipe.settings
        words = f"{own.n_leaves:,} leaves, {self.n_rounds:,} steps of {own.step:.2g}"
        if (columns := self.folds.each[0].columns) is None:
            return words
        return f"{words}, {np.count_nonzero(columns):,} of {len(self.table.columns):,} columns"

    def completed(self, folds: Folds) -> "Chains":
        if len(folds) == len(self.folds):
            return self
        rest = self.refitted(folds.part(len(self.folds)))
        scores = np.where(np.isnan(self.scores), rest.scores, self.scores)
        folds = replace(folds, each=self.folds.each + rest.folds.each)
        return replace(self, folds=folds, links=self.links + rest.links, scores=scores)

    def refitted(self, folds: Folds, hasty: bool = False) -> "Chains":
        if self.folds.each[0].columns is not None:
            folds = screened(self.table, folds)
        own = self.recipe.settings
        pace = min(_HASTE, LONGEST_STEP / own.step) if hasty else 1
        own = own._replace(step=own.step * pace, hurry=own.hurry * pace**2)  # the same sum of steps
        growth = Growth(self.table, own, folds)
        growth.extend(n_rounds := math.ceil(self.n_rounds / pace))
        links, scores = tuple(growth.links), growth.scores()
        return Chains(self.table, Recipe(self.name, own), folds, n_rounds, links, scores)

    def fitted(self) -> Fitted:
        objective, trees = self.table.objective, as_trees(self.links, self.table.bins)
        decreases = np.bincount(trees.decrease_column, trees.decrease_value, trees.n_columns)
        steps = objective.widen(trees.leaf_value)
        unit = float(np.abs(steps).max() / _MOST_UNITS) or 1.0
        values = np.round(steps / unit) + 0.0  # without -0.0, whole numbers are stored as such
        trees = replace(trees, leaf_value=values, node_stats=np.empty((0, 1 + values.shape[1])))
        member = Member(trees, objective.scale * unit * self.n_rounds)
        start = np.mean([self.folds.start_of(fold, objective) for fold in self.folds.each], axis=0)
        offsets = objective.scale * objective.widen(start)
        return Fitted((member,), offsets, decreases / (decreases.sum() or 1))


def try_chains(
    table: Table, recipe: Recipe, folds: Folds, rival_loss: float = math.inf, rival_rounds: int = 0
) -> Chains:
    """Out of time, it keeps what has grown, or raises if nothing has."""
    growth, losses = Growth(table, recipe.settings, folds), []
    least_gain = _LEAST_GAIN * math.sqrt(length_of(table))  # a round costs more there
    try:
        for loss in growth.losses():
            losses.append(loss)
            size = size_of(table, growth.n_leaves / len(folds), table.objective.width)
            if not _goes_on(losses, least_gain + _PRICE * size):
                break
            if growth.n_rounds * recipe.settings.step >= _SETTLED:
                longer = _PATIENCE * max(1, rival_rounds / growth.n_rounds)
                if _foreseen(losses, longer) > _REACH * rival_loss:
                    break
    except OutOfTimeError:
        if not growth.n_rounds:
            raise
    return Chains(table, recipe, folds, growth.n_rounds, tuple(growth.links), growth.scores())


def _goes_on(losses: list[float], least_gain: float) -> bool:
    """The last trees stay: the mean of the folds' chains overfits later than one chain does."""
    if len(losses) <= (recent := max(2, len(losses) // 5)):
        return True
    return min(losses[-recent:]) < (1 - least_gain) * min(losses[:-recent])


def _foreseen(losses: list[float], longer: float) -> float:
    """The loss after so many times the rounds, if it falls as it did in the last half of them."""
    if not (half := len(losses) // 2) or min(losses) <= 0:
        return 0
    fall = min(losses) / min(losses[:half])
    return min(losses) * fall ** math.log(longer, len(losses) / half)
