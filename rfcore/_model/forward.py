"""What a model learned by fitting on earlier rows and predicting later ones."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Forward:
    """The figures of a forward check. Each period is scored by a fit on all rows before it."""

    score: float
    error: float
    ends: np.ndarray  # times: of the first fit's last row, and then of each period's
    n_rows: np.ndarray  # by period
    # By period, as shares of the loss of always giving the mean of all training rows:
    losses: np.ndarray
    oob_losses: np.ndarray  # of the same rows, out of bag


@dataclass(frozen=True, eq=False)
class Horizons:
    """How far a row lies past the training rows."""

    column: int
    last: float  # the time of the last training row
    knots: np.ndarray  # ascending distances in time, at which errors were measured

    def of(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are later, and by how much."""
        rows = np.flatnonzero(times > self.last)
        return rows, times[rows] - self.last


def grown(horizons: np.ndarray, knots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The size of errors. Past the last knot its square goes on rising, as a random walk's does."""
    squares = (sizes / sizes[-1]) ** 2
    beyond = (horizons / knots[-1] - 1).clip(0, _FURTHEST)
    return sizes[-1] * np.sqrt(np.interp(horizons, knots, squares) + beyond * (1 - squares[0]))


_FURTHEST = 1e4  # times the last knot, so that a placeholder date gives finite bounds
