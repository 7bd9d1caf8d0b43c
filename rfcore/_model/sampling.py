"""How the trees of a fit drew their rows."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .sampler import Sampler


@dataclass(frozen=True, eq=False)
class Sampling:
    """With a tree's seed, all that is needed to draw its rows again."""

    n_rows: int
    n_draws: int  # of groups if there are any, else of rows; 0 without bootstrap: every row once
    weights: np.ndarray | None  # by row: the odds of a draw; None if all are equal
    replace: bool = True
    groups: np.ndarray | None = None  # by row, int32, numbered in order of first appearance
    classes: np.ndarray | None = None  # by row, int32: the classes to draw in equal numbers
    withheld: bool = False  # from a file that left out `weights` or `classes`, which tell labels

    @cached_property
    def sampler(self) -> Sampler:
        if self.withheld:
            raise AttributeError(
                "These trees drew their rows by class, which would give the labels away, so a "
                "file or pickle does not say which rows they drew. Read estimators_samples_ "
                "before saving, or fit with keep_rows=True."
            )
        return Sampler(*self._values()[:-1])

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, each.name) for each in fields(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampling, self._values()

    def has_weight(self) -> np.ndarray:
        """By row, whether it counts at all, in the trees and in the out-of-bag figures."""
        return np.ones(self.n_rows, bool) if self.weights is None else self.weights > 0

    def unit_odds(self) -> np.ndarray:
        """The odds of each row, or with groups of each group: the mean of its rows'."""
        odds = np.ones(self.n_rows) if self.weights is None else self.weights
        if self.groups is None:
            return odds
        return np.bincount(self.groups, odds) / np.bincount(self.groups)

    def strata(self) -> list[np.ndarray]:
        """The units that can be drawn, in the sets that each get an even part of the draws."""
        units = np.flatnonzero(self.unit_odds())
        if self.classes is None or self.groups is not None:
            return [units]
        units = units[self.classes[units].argsort(kind="stable")]
        return np.split(units, np.flatnonzero(np.diff(self.classes[units])) + 1)

    def is_drawable(self) -> bool:
        """Whether the sampler can do as asked. It checks nothing itself."""
        if self.groups is None and self.classes is None:
            if self.replace:
                return self.weights is None or bool(self.weights.any())
            if self.weights is None:
                return 0 < self.n_draws <= self.n_rows
        if self.groups is not None:
            steps = np.diff(np.maximum.accumulate(self.groups), prepend=-1)
            if steps.max() > 1:
                return False
        sizes = [len(each) for each in self.strata()]
        each, rest = divmod(self.n_draws, len(sizes))
        return each > 0 and rest == 0 and min(sizes) >= (1 if self.replace else each)

    def out_of_bag_chances(self) -> np.ndarray:
        """By row, the chance that a tree leaves it out; approximate without replacement."""
        odds, strata = self.unit_odds(), self.strata()
        chances, n_draws = np.ones(len(odds)), self.n_draws // len(strata)
        for units in strata:
            shares = odds[units] / odds[units].sum()
            chances[units] = (1 - shares) ** n_draws if self.replace else _left(shares, n_draws)
        return chances if self.groups is None else chances[self.groups]


def even_odds(rows: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
    """Odds by row that draw every unit of these rows equally often, and no other."""
    if rows.all():
        return None
    if groups is None:
        return rows.astype(float)
    # A group's odds are the mean of its rows'.
    return rows * (np.bincount(groups) / np.bincount(groups, rows).clip(1))[groups]


def _left(shares: np.ndarray, n_draws: int) -> np.ndarray:
    """1 − min(1, c · share), with the c that makes the units drawn add up to `n_draws`."""
    rising = np.sort(shares)
    # If the k heaviest are always drawn, the others share the rest. The right k gives the most.
    rest = n_draws - np.arange(len(shares))[::-1]
    with np.errstate(all="ignore"):
        factor = np.max(rest / rising.cumsum(), where=rest > 0, initial=0)
        return 1 - np.fmin(1, factor * shares)
