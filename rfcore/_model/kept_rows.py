"""What a forest remembers of its training rows, to say how sure it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .trees import Trees

# The part of a row's scale that follows the spread forest; the rest damps that forest's noise.
# From 0.6 to 0.9, mean widths moved by under 3% on six benchmark and five other tables.
_SPREAD_SHARE = 0.75
ROUNDING = 1e-13  # relative, of a mean over trees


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
class Intervals:
    """An interval reaches the same number of its row's scales either way from its centre."""

    trend: Trend
    spread: Trees  # predict from the columns how far errors exceed the trend's scale; 1 on average
    oob_spread: np.ndarray  # float32 by training row: that prediction, out of bag
    distances: np.ndarray  # ascending: from centre to target, in scales, of each out-of-bag row
    # The same without the ranges of predictions that are exact, as 0 may be for a claim. Those
    # rows would use up the coverage, and leave too little for the others. Empty if there are none.
    unsure_distances: np.ndarray
    bounds: tuple[float, float]  # of the target, where it seems to have any; else infinite
    n_groups: int | None  # among the out-of-bag rows


@dataclass(frozen=True, eq=False)
class Sets:
    """The out-of-bag probability of each row's own class."""

    counts: np.ndarray  # rows by class
    probabilities: np.ndarray  # class after class, ascending within each
    n_groups: int | None = None  # among those rows


Margins = Intervals | Sets


@dataclass(frozen=True, eq=False)
class KeptRows:
    """Goes with `Trees.members`."""

    n_rows: int
    targets: np.ndarray | None  # regression: rows x outputs
    margins: Margins | None  # with a bootstrap and one output

    @cached_property
    def target_ranks(self) -> np.ndarray:
        """Outputs x rows: each row's place among the sorted targets."""
        assert self.targets is not None
        ranks = np.empty(self.targets.shape[::-1], np.uint32)
        for own, targets in zip(ranks, self.targets.T, strict=True):
            own[targets.argsort(kind="stable")] = np.arange(self.n_rows)
        return ranks
