"""The estimators that choose their own forests."""

import copy
from functools import wraps
from typing import Any, Self

import numpy as np

from .. import metrics
from .._auto.summary import Summary
from .._auto.training import Settings, train
from .._base.sklearn import ClassifierMixin, RegressorMixin
from .._fit.thresholds import warn_if_not_in_use, with_threshold
from .._input import Matrix, read_like
from .._input.pairing import warn_of_other_order
from .._model.blend import Blend
from .._model.margins import Intervals, Sets
from .._model.voting import to_labels
from .._storage.blend import restore_blend, store_blend
from .._uncertainty import margins
from .attributes import SharedAttributes

_PARAMETER_DOCS = """
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    time_limit : float, optional
        Seconds, after which the search stops with the best model so far. Without it, the seed
        fixes the result.
    n_jobs : int, optional
        Threads. By default joblib's setting, else all usable cores. It never changes a result.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : int, default=0
        From 1 up, `fit` shows a progress bar.
"""


class AutoForest(SharedAttributes[Blend]):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search for the best blend. If this fails or is interrupted, an earlier fit stays.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
            May hold text, categories, dates and gaps.
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            How much a row counts, in the trees and in the loss.
        groups : array-like of shape (rows,), optional
            A label for each row. Trees draw whole groups, so that every choice and out-of-bag
            figure is about groups that the trees have not seen.

        Returns
        -------
        self
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups)
        owner = type(self).__name__
        settings = Settings(owner=owner, classifies=self._classifies, **self._parameters())
        self._model = train(settings, X, y, sample_weight, groups)
        return self

    @property
    def summary_(self) -> Summary:
        """Prints as a table: each step tried, its settings, its OOB loss, and if it was kept."""
        blend = self._fitted()
        metric = "Brier score" if self._classifies else "squared error"
        return Summary(blend.steps, blend.notes, metric)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity decrease, as a weighted mean over the steps kept."""
        blend = self._fitted()
        return blend.copy_of("importances", lambda: blend.importances)

    def _read(self, X: Any) -> Matrix:
        return read_like(X, self._fitted().schema, type(self).__name__)

    def _outputs(self, X: Any) -> np.ndarray:
        return self._fitted().predict(self._read(X), self.n_jobs)

    def to_onnx(self) -> Any:
        """Return the model as an ``onnx.ModelProto``, as a forest does. Needs `rfcore[onnx]`."""
        from .._onnx import blend_to_onnx

        return blend_to_onnx(self._fitted())

    def _store_model(self, model: Blend) -> dict[str, Any]:
        return store_blend(model)

    def _restore_model(self, stored: Any, version: int) -> Blend:
        return restore_blend(stored, self._classifies, version)


class AutoClassifier(ClassifierMixin, AutoForest):
    __doc__ = f"""Forests that tune, correct and blend themselves to lower the Brier score.

    Parameters
    ----------
    pos_label : optional
        The positive one of two classes; by default ``classes_[1]``.
    decision_threshold : float or "oob", optional
        Predict the positive class from this probability up. "oob" takes the best OOB F1.\
{_PARAMETER_DOCS}"""

    _classifies = True
    decision_threshold: float | str | None
    pos_label: Any

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        pos_label: Any = None,
        decision_threshold: float | str | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels."""
        classes = self._fitted().classes
        assert classes is not None
        return classes[0].copy()

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    @property
    def decision_threshold_(self) -> float | None:
        """The threshold in use, or None where the most probable class wins."""
        return self._fitted().vote.threshold

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """Each training row's probabilities, from trees that never saw it."""
        blend = self._fitted()
        return blend.copy_of("oob", lambda: blend.oob.means)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class: the most probable, or the one that the threshold picks."""
        probabilities, blend = self._outputs(X), self._model
        assert blend.classes is not None
        warn_if_not_in_use(blend, self.decision_threshold, self.pos_label)
        return to_labels(blend.vote.decide(probabilities, blend.classes), blend.classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (rows, classes)."""
        return self._outputs(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._outputs(X))

    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return the classes that each row may belong to, calibrated on the out-of-bag rows.

        A set holds the most probable class, and any class with too few training rows to judge.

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
        blend, matrix = self._fitted(), self._read(X)
        assert isinstance(blend.margins, Sets)
        shares = blend.predict(matrix, self.n_jobs)
        return margins.predict_set(blend.margins, shares, coverage, None, matrix, self.n_jobs)

    @wraps(AutoForest.to_onnx)
    def to_onnx(self) -> Any:
        warn_if_not_in_use(self._fitted(), self.decision_threshold, self.pos_label)
        return super().to_onnx()

    def with_threshold(self, value: float | None, *, pos_label: Any = None) -> Self:
        """Return a new classifier that shares these trees, with `value` as `decision_threshold`.

        `pos_label` names the class that it applies to; None keeps this forest's. The out-of-bag
        figures that depend on the threshold are withdrawn.
        """
        pos_label = self.pos_label if pos_label is None else pos_label
        model = with_threshold(self._fitted(), value, pos_label)
        twin = type(self).__new__(type(self))
        attributes = {name: each for name, each in vars(self).items() if name != "_model"}
        twin.__dict__.update(copy.deepcopy(attributes), decision_threshold=value, _model=model)
        twin.pos_label = pos_label
        return twin

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class AutoRegressor(RegressorMixin, AutoForest):
    __doc__ = f"""Forests that tune, correct and blend themselves to lower the squared error.

    Parameters
    ----------{_PARAMETER_DOCS}"""

    _classifies = False

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def oob_prediction_(self) -> np.ndarray:
        """Each training row's prediction, from trees that never saw it."""
        blend = self._fitted()
        return blend.copy_of("oob", lambda: blend.oob.means[:, 0])

    def predict(self, X: Any) -> np.ndarray:
        """Return one prediction for each row."""
        return self._outputs(X)[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return intervals whose width follows the row, calibrated on the out-of-bag rows.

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
        blend, matrix = self._fitted(), self._read(X)
        assert isinstance(blend.margins, Intervals)
        predictions = blend.predict(matrix, self.n_jobs)[:, 0]
        return margins.predict_interval(blend.margins, matrix, predictions, coverage, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(metrics.r2_score(y, self.predict(X), sample_weight=sample_weight))
