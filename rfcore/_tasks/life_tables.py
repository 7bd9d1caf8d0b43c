"""The hazard of all training rows together, and how each row's fate differs from it."""

import numpy as np


class LifeTable:
    """Its arrays have an entry for each distinct time. `turns` are those of `Lifetimes`."""

    def __init__(self, turns: np.ndarray, n_times: int, weights: np.ndarray | None = None) -> None:
        leaving = np.bincount(turns, weights, 2 * n_times).astype(float)
        at_risk, events = _from_the_end(leaving)[::2], leaving[::2]
        self._places, self._failed = turns // 2, turns % 2 == 0
        self._hazards = _ratios(events, at_risk)
        self._shares = _ratios(events, events.sum())
        self.later_events = _from_the_end(self._shares).clip(max=1)  # the share from that time on

    def log_rank_scores(self) -> np.ndarray:
        """Rows x tests: a row's event, less the hazard that it was exposed to, weighted over time.

        Summed over one side of a split, a column is the numerator of a weighted log-rank test.
        One test looks at the first half of the events, so it sees hazards that later cross. The
        other looks at all, and less at the last, where few rows are left and scores are noisy. A
        third gained little on a dozen tables. Their sum alone fits in 0.6 of the time, but its
        Brier score is up to 2% worse where curves cross early.
        """
        progress = 1 - self.later_events + self._shares / 2  # the share of the events so far
        weights = np.column_stack([np.maximum(2 - 4 * progress, 0), 1 - progress**2])
        expected = np.cumsum(weights * self._hazards[:, None], axis=0)
        return weights[self._places] * self._failed[:, None] - expected[self._places]

    def outcomes(self) -> np.ndarray:
        """By row, the share of all events that came no earlier than its own.

        For a censored row it is the mean of that over those who outlived it, by Kaplan-Meier.
        """
        alive = np.cumprod(1 - self._hazards)
        falls = -np.diff(alive, prepend=1)
        ahead = np.append(_from_the_end(falls * self.later_events)[1:], 0)
        if_censored = _ratios(ahead, alive)
        return np.where(self._failed, self.later_events[self._places], if_censored[self._places])


def _from_the_end(values: np.ndarray) -> np.ndarray:
    return values[::-1].cumsum()[::-1]


def _ratios(parts: np.ndarray, wholes: np.ndarray | float) -> np.ndarray:
    """0 where there is no whole, as after the last row that has weight."""
    return np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes > 0)
