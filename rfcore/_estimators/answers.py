"""What a classifier and a regressor answer, however their model was fitted."""

import copy
from typing import Any, Self

import numpy as np

from .. import metrics
from .._base.sklearn import ClassifierMixin, RegressorMixin
from .._fit.thresholds import warn_if_not_in_use, with_threshold
from .._input.pairing import warn_of_other_order
from .._model.model import Model
from .._tasks import Classification, Regression
from .._tasks.voting import split_outputs
from .._uncertainty import margins
from .attributes import ForwardAttributes


class Classifier(ClassifierMixin, ForwardAttributes):
    _task = Classification
    decision_threshold: float | str | None
    pos_label: Any

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of arrays with several outputs."""
        classes = [each.copy() for each in self._fitted().classes or ()]
        return classes[0] if len(classes) == 1 else classes

    @property
    def n_classes_(self) -> Any:
        """The number of classes; a list with several outputs."""
        counts = self._fitted().task.class_counts.tolist()
        return counts[0] if len(counts) == 1 else counts

    @property
    def decision_threshold_(self) -> float | None:
        """The threshold in use, or None where the most probable class wins."""
        return self._fitted().vote.threshold

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """Out-of-bag probabilities, (rows, classes) or (rows, classes, outputs); else NaN."""
        means = self._out_of_bag().means

        def by_output() -> np.ndarray:
            if isinstance(outputs := self._by_output(means), np.ndarray):
                return outputs
            most = max(self.n_classes_)
            return np.dstack([np.pad(p, [(0, 0), (0, most - p.shape[1])]) for p in outputs])

        return self._attribute("oob", by_output)

    def _by_output(self, shares: Any) -> Any:
        classes = self._model.classes or ()
        return shares if len(classes) == 1 else split_outputs(shares, classes)

    def _answering(self) -> Model:
        warn_if_not_in_use(self._fitted(), self.decision_threshold, self.pos_label)
        return self._model

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class: the most probable, or the one that the threshold picks."""
        return self._answering().task.answers(self._outputs(X))

    def predict_proba(self, X: Any) -> Any:
        """Return probabilities of shape (rows, classes); a list of them with several outputs."""
        return self._by_output(self._outputs(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return self._by_output(np.log(self._outputs(X)))

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return the classes that each row may belong to, calibrated on the out-of-bag rows.

        A row later than all training rows also gets the errors of the forward check.
        A set holds the most probable class, and any class with too few training rows to judge.
        A plain forest needs ``keep_rows=True``, a bootstrap and one output.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        coverage : float, default=0.9
            The share of each class's new rows whose set is to hold that class.

        Returns
        -------
        ndarray of bool, of shape (rows, classes)
            The columns follow `classes_`.
        """
        model = margins.with_margins(self._fitted(), "predict_set")
        return margins.predict_set(model, self._read(X), coverage, self.n_jobs)

    def with_threshold(self, value: float | None, *, pos_label: Any = None) -> Self:
        """Return a new classifier that shares these trees, with `value` as `decision_threshold`.

        `pos_label` names the class that it applies to; None keeps this one's. The out-of-bag
        figures that depend on the threshold are withdrawn.
        """
        twin = copy.deepcopy(self)
        twin.pos_label = self.pos_label if pos_label is None else pos_label
        twin._model = with_threshold(self._fitted(), value, twin.pos_label)
        twin.decision_threshold = value
        return twin

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class Regressor(RegressorMixin, ForwardAttributes):
    _task = Regression

    @property
    def oob_prediction_(self) -> np.ndarray:
        """Each row's out-of-bag prediction; NaN for a row that every tree drew."""
        means = self._out_of_bag().means
        return self._attribute("oob", lambda: self._model.task.answers(means))

    def predict(self, X: Any) -> np.ndarray:
        """Return predictions of shape (rows,) or (rows, outputs)."""
        return self._answering().task.answers(self._outputs(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return intervals whose width follows the row, calibrated on the out-of-bag rows.

        A row later than all training rows also gets the errors of the forward check.
        A plain forest needs ``keep_rows=True``, a bootstrap and one output.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        coverage : float, default=0.9
            The share of new rows whose target is to lie inside, bounds included.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bound.
        """
        model = margins.with_margins(self._fitted(), "predict_interval")
        return margins.predict_interval(model, self._read(X), coverage, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(metrics.r2_score(y, self.predict(X), sample_weight=sample_weight))
