"""The losses of a classifier. Both boost the log loss, and differ in what they judge by."""

import numpy as np

from .._boost import losses
from .._fit.calibrating import fit_calibration
from .._fit.settings import Settings
from .._input.targets import Targets
from .._model.links import Softmax, softmax
from .objective import Judge, Objective, Term

_NO_FLOOR = 1e-15  # keeps a logarithm finite, and a share as it is


class ClassLoss(Objective):
    constant = "y has one class"
    link = Softmax()
    ridge = 1.0

    def __init__(self, targets: Targets, weights: np.ndarray, settings: Settings) -> None:
        super().__init__(targets, weights, settings)
        codes, n_classes = targets.values, int(targets.class_counts[0])
        self.prior, self.is_binary = self._prior_for(weights), n_classes == 2
        self.base = np.log(self.prior)
        self.truth = (codes == np.arange(self.is_binary, n_classes)).astype(float)
        self.kernel_loss = losses.Logistic() if self.is_binary else losses.Softmax(n_classes)
        self.kernel_targets, self.kernel_start = codes[:, 0].astype(float), self.narrow(self.base)

    def _prior_for(self, weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.targets.values[:, 0], weights, self.targets.class_counts[0]) + 0.5
        return counts / counts.sum()

    @property
    def n_examples(self) -> int:
        """Beside a rare class, more rows of the common one add little."""
        counts = np.bincount(self.targets.values[self.weights > 0, 0])
        return int(min(counts.sum(), 4 * (counts.sum() - counts.max())))

    def narrow(self, full: np.ndarray) -> np.ndarray:
        return full[..., 1:] - full[..., :1] if self.is_binary else full

    def widen(self, scores: np.ndarray) -> np.ndarray:
        return scores * [-0.5, 0.5] if self.is_binary else scores

    def shares(self, scores: np.ndarray) -> np.ndarray:
        """Estimates of `truth`."""
        scores = scores + self.kernel_start
        return 0.5 + 0.5 * np.tanh(0.5 * scores) if self.is_binary else softmax(scores)

    def constant_for(self, weights: np.ndarray) -> np.ndarray:
        return self.narrow(np.log(self._prior_for(weights)) - self.base)

    def calibrated(self, means: np.ndarray, judge: Judge) -> Term:
        rows = judge.rows
        fitted = fit_calibration(means[rows], self.targets.values[rows, 0], judge.shares)
        return Term(fitted.power, fitted.floor, fitted.offsets - self.base)

    def plain(self, means: np.ndarray, judge: Judge) -> Term:
        return Term(1.0, _NO_FLOOR, -self.base)


class Brier(ClassLoss):
    name = "Brier score"

    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        errors = self.shares(scores) - truth
        return np.einsum("ik,ik->i", errors, errors)

    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        pulls = 2 * (shares := self.shares(scores)) * (shares - truth)
        return pulls - shares * pulls.sum(axis=1, keepdims=True)


class LogLoss(ClassLoss):
    name = "log loss"

    def row_losses(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        scores = scores + self.kernel_start
        if self.is_binary:
            return np.logaddexp(0, scores * (1 - 2 * truth))[:, 0]
        scores -= scores.max(axis=1, keepdims=True)
        return np.log(np.exp(scores).sum(axis=1)) - np.einsum("ik,ik->i", scores, truth)

    def slopes(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.shares(scores) - truth
