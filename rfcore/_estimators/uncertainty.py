"""The methods of a forest that kept its rows."""

from typing import Any

import numpy as np

from .._input import Matrix, read_like
from .._model.kept_rows import KeptRows
from .._model.margins import Intervals, Margins, Sets
from .._model.model import Model
from .._model.prediction import predict_means
from .._uncertainty import margins, neighbours
from .base import Estimator


class _KeptRowsMethods(Estimator[Model]):
    def _kept(self, method: str) -> KeptRows:
        kept = self._fitted().kept
        if kept is None:
            raise ValueError(
                f"{method} needs the training rows, which this forest did not keep. Call fit with "
                "keep_rows=True. partial_fit, merge and a fit on a Dask collection keep none."
            )
        return kept

    def _margins(self, method: str) -> Margins:
        kept, n_outputs = self._kept(method), self._model.trees.n_outputs
        if n_outputs > 1:
            raise ValueError(
                f"{method} needs one output, and this forest has {n_outputs}. Fit a forest for "
                "each output."
            )
        if kept.margins is None:
            raise ValueError(
                f"{method} is calibrated on out-of-bag rows, and this forest had none. Fit with "
                "bootstrap=True."
            )
        return kept.margins

    def _read_rows(self, X: Any) -> Matrix:
        return read_like(X, self._model.schema, type(self).__name__)

    def similar_rows(self, X: Any, k: int = 10) -> neighbours.SimilarRows:
        """Return the training rows behind each prediction. Needs ``keep_rows=True``.

        A training row's weight is its share of the in-bag weight of the leaf reached, as a mean
        over the trees. Over all training rows the weights sum to 1. They reproduce the prediction,
        unless absolute error, constraints, hard voting or calibration changed it.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        k : int, default=10
            How many training rows to return for each row.

        Returns
        -------
        indices : ndarray of shape (rows, k)
            Positions in the training table, heaviest first. Unused places hold -1.
        weights : ndarray of shape (rows, k)
            Unused places hold 0.
        """
        self._kept("similar_rows")
        return neighbours.similar_rows(self._model, self._read_rows(X), k, self.n_jobs)


class RegressorUncertainty(_KeptRowsMethods):
    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Return quantiles of the training targets under the weights of `similar_rows`.

        Each is the least target with at least that share of the weight at or below it
        (Meinshausen, 2006). Needs ``keep_rows=True``.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        quantiles : float or list of floats
            From 0 to 1, in any order.

        Returns
        -------
        ndarray of shape (rows, quantiles), or (rows, quantiles, outputs) with several outputs
        """
        self._kept("predict_quantiles")
        matrix = self._read_rows(X)
        return neighbours.predict_quantiles(self._model, matrix, quantiles, self.n_jobs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return intervals whose width follows the row, calibrated on the out-of-bag rows.

        Needs ``keep_rows=True``, a bootstrap and one output.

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
        intervals, matrix = self._margins("predict_interval"), self._read_rows(X)
        assert isinstance(intervals, Intervals)
        predictions = predict_means(self._model.router, matrix, self.n_jobs)[:, 0]
        return margins.predict_interval(intervals, matrix, predictions, coverage, self.n_jobs)


class ClassifierUncertainty(_KeptRowsMethods):
    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return the classes that each row may belong to, calibrated on the out-of-bag rows.

        A set holds the most probable class, and any class with too few training rows to judge.
        Needs ``keep_rows=True``, a bootstrap and one output.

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
        sets, matrix = self._margins("predict_set"), self._read_rows(X)
        assert isinstance(sets, Sets)
        shares = predict_means(self._model.router, matrix, self.n_jobs)
        probabilities = self._model.calibrated(shares)
        return margins.predict_set(sets, shares, coverage, probabilities, matrix, self.n_jobs)
