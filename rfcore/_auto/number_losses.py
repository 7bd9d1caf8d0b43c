"""The losses of a regressor."""

import math

import numpy as np

from .._base.solving import minimise
from .._boost import losses
from .._fit.settings import Settings
from .._fit.side_forests import SideForests
from .._input.targets import Targets
from .._model.links import Bounded
from .._model.model import Member
from .extremes import blurred, bounds_of, rounded, without_strays
from .objective import Judge, Objective, Term

_LEAST_SLOPE = 0.1  # of a forest's term
_LEAST_RATIO = 1e-3  # of some rows' mean to that of all
_LARGEST_LOG = 200  # of a prediction over the mean; its powers stay finite


class NumberLoss(Objective):
    constant = "y is constant"
    plain_share = 1.0
    kernel_start = np.zeros(1)

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        super().__init__(targets, weights, settings)
        self.link = Bounded(*bounds_of(targets.values[weights > 0, 0]))
        self.base = self.prior = np.average(targets.values, axis=0, weights=weights)

    @classmethod
    def tamed(cls, side: SideForests, settings: Settings) -> tuple[Targets, list[str]]:
        targets, n_strays = without_strays(side)
        note = f"{n_strays} target(s) lay far beyond all others, and were pulled in."
        return targets, [note] if n_strays else []

    def _set_truth(self, truth: np.ndarray) -> None:
        self.truth, self.kernel_targets = truth, truth[:, 0]

    def discreet(self, member: Member, error: float) -> Member:
        return blurred(member, error)


class SquaredError(NumberLoss):
    name = "squared error"
    kernel_loss = losses.Loss()

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        super().__init__(targets, weights, settings)
        away = targets.values - self.base
        self.scale = math.sqrt(np.average(away[:, 0] ** 2, weights=weights)) or 1.0
        self.loss_unit = self.scale**2
        self._set_truth(away / self.scale)

    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.square(scores - truth)[:, 0]

    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return 2 * (scores - truth)

    def constant_for(self, weights: np.ndarray) -> np.ndarray:
        return np.average(self.truth, axis=0, weights=weights)

    def calibrated(self, means: np.ndarray, judge: Judge) -> Term:
        scores, shares = self.narrow(means[judge.rows] - self.base)[:, 0], judge.shares
        noise = np.square(shares).sum()  # one row's worth of pull toward a slope of 1
        slope = (shares * scores * judge.truth[:, 0]).sum() + noise
        slope = max(_LEAST_SLOPE, float(slope / ((shares * scores**2).sum() + noise)))
        return Term(slope, None, -slope * self.base)

    def plain(self, means: np.ndarray, judge: Judge) -> Term:
        return Term(1.0, None, -self.base)


class Quantile(NumberLoss):
    """The pinball loss. At the median, twice that is the absolute error."""

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        super().__init__(targets, weights, settings)
        is_absolute = settings.loss == "absolute_error"
        self.name = "absolute error" if is_absolute else "pinball loss"
        self.quantile = 0.5 if is_absolute else float(settings.quantile)
        self.kernel_loss = losses.Pinball(self.quantile)
        values = targets.values[:, 0]
        centre = self._quantile_of(values, weights)
        self.scale = float(np.average(np.abs(values - centre), weights=weights)) or 1.0
        if np.count_nonzero(values[weights > 0] == centre) == 1:  # it would give a row away
            centre = rounded(centre, self.scale / 64)
        self.base, self.loss_unit = np.array([centre]), self.scale * (1 + is_absolute)
        self._set_truth((targets.values - self.base) / self.scale)

    def _quantile_of(self, values: np.ndarray, weights: np.ndarray) -> float:
        return float(np.quantile(values, self.quantile, weights=weights, method="inverted_cdf"))

    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (self.slopes(scores, truth) * (scores - truth))[:, 0]

    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (scores > truth) - self.quantile

    def constant_for(self, weights: np.ndarray) -> np.ndarray:
        return np.array([self._quantile_of(self.kernel_targets, weights)])

    def calibrated(self, means: np.ndarray, judge: Judge) -> Term:
        """A forest predicts means, so it is shifted by the quantile of its errors."""
        errors = (self.targets.values - means)[judge.rows, 0]
        shift = rounded(self._quantile_of(errors, judge.shares), self.scale / 256)
        return Term(1.0, None, shift - self.base)

    plain = calibrated


class Deviance(NumberLoss):
    """Of Tweedie's family, from Poisson's (power 1) to the gamma (2). Scores are logarithms."""

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        super().__init__(targets, weights, settings)
        self.power = self._power(settings)
        self.name = {1.0: "Poisson", 2.0: "gamma"}.get(self.power, "Tweedie") + " deviance"
        self.kernel_loss = losses.Tweedie(self.power)
        self.link = Bounded(*bounds_of(targets.values[weights > 0, 0]), exponential=True)
        self.base, self.loss_unit = np.log(self.prior), float(self.prior[0] ** (2 - self.power))
        self._set_truth(np.where(weights[:, None] > 0, targets.values / self.prior, 1))

    @staticmethod
    def _power(settings: Settings) -> float:
        return {"poisson": 1.0, "gamma": 2.0}.get(str(settings.loss), float(settings.tweedie_power))

    @classmethod
    def tamed(cls, side: SideForests, settings: Settings) -> tuple[Targets, list[str]]:
        values = side.data.targets.values[side.rows]
        if cls._power(settings) == 2 and values.min() <= 0:
            raise ValueError(
                f"loss={settings.loss!r} needs a y above 0, and y has {values.min():g}. Use "
                'loss="tweedie" with a tweedie_power below 2 if y has zeros, or "squared_error".'
            )
        if values.min() < 0 or not values.any():
            raise ValueError(
                f"loss={settings.loss!r} needs a y with no negative value and a positive sum. "
                'Use "squared_error" for other targets.'
            )
        return super().tamed(side, settings)

    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        own = np.log(np.where(truth > 0, truth, 1))
        least = np.where(truth > 0, self._likelihood(own, truth), 0)
        return 2 * (self._likelihood(scores, truth) - least)[:, 0]

    def _likelihood(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Its negative logarithm, but for terms without the scores."""
        scores, below, above = (
            scores.clip(-_LARGEST_LOG, _LARGEST_LOG),
            self.power - 1,
            2 - self.power,
        )
        expected = np.exp(above * scores) / above if above else scores
        return expected + truth * (np.exp(-below * scores) / below if below else -scores)

    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        scores = scores.clip(-_LARGEST_LOG, _LARGEST_LOG)
        return 2 * np.exp((1 - self.power) * scores) * (np.exp(scores) - truth)

    def constant_for(self, weights: np.ndarray) -> np.ndarray:
        return np.log(np.average(self.truth, axis=0, weights=weights).clip(_LEAST_RATIO))

    def calibrated(self, means: np.ndarray, judge: Judge) -> Term:
        """A slope and a shift for the logarithm of the means, which a floor keeps finite."""
        ratios = means[judge.rows] / self.prior
        floor = float(np.quantile(ratios[ratios > 0], 0.05)) / 2 if ratios.any() else 1.0
        logs = np.log(ratios + floor)

        def loss(numbers: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = judge.slopes(scores := numbers[0] * logs + numbers[1])
            return judge.mean(scores), np.array([(slopes * logs).sum(), slopes.sum()])

        slope, shift = minimise(loss, np.array([1.0, 0]), [(_LEAST_SLOPE, 2), (-5, 5)]).tolist()
        return Term(slope, floor * float(self.prior[0]), shift - slope * self.base)

    def plain(self, means: np.ndarray, judge: Judge) -> Term:
        return Term(1.0, 1e-9 * float(self.prior[0]), -self.base)

    def discreet(self, member: Member, error: float) -> Member:
        """A forest's leaves are in the target's units. A chain's are steps of a logarithm."""
        return member if member.floor is None else blurred(member, min(error, member.floor))
