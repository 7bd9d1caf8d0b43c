"""The forest that finds odd rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._base.sklearn import OutlierMixin
from .._fit.parameters import check_values
from .._input.pairing import warn_of_other_order
from .._inspect.tree_view import TreeView, tree_views
from .._isolation.fitting import OPTIONS, IsolationSettings, fit_isolation
from .._isolation.growing import drawn_columns
from .._isolation.scoring import path_lengths
from .._tasks.isolation import Isolation
from .attributes import ColumnAttributes
from .base import Estimator
from .forest import Forest


class Isolator(OutlierMixin, Estimator, ColumnAttributes):
    """A forest that finds odd rows.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        The rows that each tree draws: 256, a count or a share, and at most all.
    contamination : "auto" or float, default="auto"
        The share of the training rows, up to 0.5, that `predict` is to call outliers. "auto" calls
        a row an outlier if its mean path is shorter than in a table without structure.
    max_features : int or float, default=1.0
        The columns that each tree draws, as a count or a share.
    bootstrap : bool, default=False
        Whether a tree may draw a row more than once.
    n_jobs : int, optional
        Threads. By default joblib's setting, else all usable cores. It never changes a result.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : int, default=0
        From 1 up, `fit` shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` adds to the trees of the last fit.
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    text_features : names, positions or a mask, optional
        Columns to read as free text, beside those that look like it.
    """

    _task = Isolation
    _is_bagged = True

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: float | str = "auto",
        contamination: float | str = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        categorical_features: Any = "from_dtype",
        text_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _settings(self) -> IsolationSettings:
        parameters, owner = self._parameters(), type(self).__name__
        check_values(owner, parameters, OPTIONS)
        return IsolationSettings(owner=owner, task=Isolation, **parameters)

    def _isolation(self) -> Isolation:
        task = self._fitted().task
        assert isinstance(task, Isolation)
        return task

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the forest. If this fails or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
            May hold text, categories, dates and gaps.
        y : None
            Not read. Pipelines pass it.
        sample_weight : array-like of shape (rows,), optional
            The odds that a row is drawn, and its part in how common its levels and gaps are.

        Returns
        -------
        self
        """
        warn_of_other_order(X, sample_weight=sample_weight)
        settings = self._settings()
        earlier = vars(self).get("_model") if settings.warm_start else None
        self._model = fit_isolation(settings, X, sample_weight, earlier)
        return self

    def fit_predict(self, X: Any, y: Any = None, **kwargs: Any) -> np.ndarray:
        """Fit on X, with these keyword arguments, and return `predict` of X."""
        return self.fit(X, **kwargs).predict(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return a score from -1 to 0 for each row. The lower it is, the odder is the row."""
        return self._isolation().scores(path_lengths(self._model, self._read(X), self.n_jobs))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return `score_samples` less `offset_`, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """Return -1 for each outlier, and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        return self._isolation().offset

    @property
    def max_samples_(self) -> int:
        """The rows that each tree of the last fit drew."""
        return self._fitted().runs[-1].sampling.n_draws

    @property
    def estimators_(self) -> Sequence[TreeView]:
        """Read-only views of the trees. Each predicts the length of a row's path."""
        return tree_views(self._fitted(), type(self).__name__)

    # It has trees like any forest's, though not the rest of a forest's methods.
    n_estimators_, estimators_samples_ = Forest.n_estimators_, Forest.estimators_samples_
    __len__, __bool__ = Forest.__len__, Forest.__bool__
    __getitem__, __iter__ = Forest.__getitem__, Forest.__iter__

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """The columns that each tree drew, drawn again from its seed."""
        model = self._fitted()
        return drawn_columns(model.schema, model.trees.seeds, model.bagged.max_features)
