"""What a model knows of its own errors, for intervals and for sets of classes."""

from dataclasses import dataclass

import numpy as np

from .._base.arrays import starts_of
from .forward import Horizons
from .trees import Trees

# The part of a row's scale that follows the spread forest; the rest damps that forest's noise.
# From 0.6 to 0.9, mean widths moved by under 3% on six benchmark and five other tables.
_SPREAD_SHARE = 0.75
ROUNDING = 1e-13  # relative, of a mean over trees


@dataclass(frozen=True, eq=False)
class Ladders:
    """Some quantiles of each of several samples of errors, one ladder after another."""

    counts: np.ndarray  # by ladder: its rungs
    values: np.ndarray  # by rung, ascending within a ladder
    ranks: np.ndarray  # by rung: the rows at or below it, of which the last rung has all

    def at(self, coverage: float) -> np.ndarray:
        """By ladder, the value that this share of new rows stays within; infinite if none does.

        A new row is equally likely to take each of n + 1 places among n rows like it.
        """
        starts, found = starts_of(self.counts), np.full(len(self.counts), np.inf)
        for k in np.flatnonzero(self.counts).tolist():
            ranks = self.ranks[starts[k] : starts[k + 1]]
            rung = ranks.searchsorted(coverage * (ranks[-1] + 1) * (1 - ROUNDING))
            if rung < len(ranks):
                found[k] = self.values[starts[k] + rung]
        return found


@dataclass(frozen=True, eq=False)
class Trend:
    """How errors depend on the prediction: in straight lines between knots, level beyond them."""

    knots: np.ndarray  # ascending predictions
    shifts: np.ndarray  # the mean error
    scales: np.ndarray  # the mean distance from it; positive

    def centre(self, predictions: np.ndarray) -> np.ndarray:
        return predictions + np.interp(predictions, self.knots, self.shifts)

    def scale(self, predictions: np.ndarray, spread: np.ndarray | float = 1) -> np.ndarray:
        factor = _SPREAD_SHARE * spread + (1 - _SPREAD_SHARE)
        return np.interp(predictions, self.knots, self.scales) * factor


@dataclass(frozen=True, eq=False)
class Unseen:
    """For rows with a new level in one column: trees without it, judged on levels left out."""

    column: int
    trees: Trees
    margins: "Margins"


@dataclass(frozen=True, eq=False)
class LaterIntervals:
    """Around the prediction, a later row's scale is its size by horizon times its own scale."""

    horizons: Horizons
    sizes: np.ndarray  # by knot: the mean error; positive, and never falling
    power: float  # to which the row's out-of-bag scale is raised, over the mean one
    distances: Ladders


@dataclass(frozen=True, eq=False)
class LaterSets:
    horizons: Horizons  # each knot ends a band
    doubts: Ladders  # by band, and within it by class


@dataclass(frozen=True, eq=False)
class Intervals:
    """An interval reaches the same number of its row's scales either way from its centre."""

    trend: Trend
    # From centre to target, in scales. A second ladder leaves out the ranges of predictions that
    # are exact, as 0 may be for a claim, whose rows would use up the coverage.
    distances: Ladders
    limits: tuple[float, float]  # that no target can pass, going by their sign; else infinite
    bounds: tuple[float, float]  # that many targets lie on, or the limits
    spread: Trees | None = None  # predict how far errors exceed the trend's scale; 1 on average
    oob_spread: np.ndarray | None = None  # float32 by training row: that prediction, out of bag
    unseen: tuple[Unseen, ...] = ()
    holds_answer: bool = True  # whether an interval stretches to hold the prediction
    later: LaterIntervals | None = None


@dataclass(frozen=True, eq=False)
class Sets:
    """A class is in the set if it is as probable as it was for most of its own rows."""

    doubts: Ladders  # by class: minus the out-of-bag probability
    unseen: tuple[Unseen, ...] = ()
    holds_answer: bool = True  # whether the most probable class is in every set
    later: LaterSets | None = None


Margins = Intervals | Sets
