"""The forest for right-censored times to an event."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import metrics
from .._fit.settings import Settings
from .._grow.training_set import TrainingSet
from .._input.lifetimes import read_lifetimes
from .._input.pairing import warn_of_other_order
from .._model.model import Model
from .._tasks.survival import Survival
from .._uncertainty import curves
from .forest import Forest


def _lacking(name: str, remedy: str) -> Any:
    """In place of something that other forests have, so that `hasattr` is False."""

    def refuse(forest: Forest) -> None:
        raise AttributeError(f"{type(forest).__name__} has no {name}. {remedy}")

    return property(refuse, doc=f"Not available. {remedy}")


class SurvivalForest(Forest):
    """A forest that predicts when an event will happen, from rows of which some are censored.

    `fit` takes as y a structured array or a table of two columns: whether the event happened, then
    the time of the event or of the censoring.

    Parameters
    ----------
    n_estimators : int or "auto", default=100
        The number of trees. "auto" doubles it, from 100 up to 1,000, while that still lowers
        `oob_error_`.
    max_depth : int, optional
        The most splits from the root to a leaf.
    min_samples_split : int or float, default=6
        The fewest distinct rows, or share of rows, that a node needs to be split.
    min_samples_leaf : int, float, "auto" or "oob", default="auto"
        The fewest distinct rows, or share of rows, in a leaf. "auto" is the cube root of the row
        count. "oob" chooses among 1, 3, 10, 30, ... by `oob_score`.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_features : int, float, "auto", "sqrt", "log2", "oob" or None, default="auto"
        Candidate columns at each node: a count, a share, a rule, or None for all. "auto" is 1.5
        times the square root of their number. "oob" chooses the count with the best `oob_score`.
    max_leaf_nodes : int, optional
        The most leaves. The best splits are made first.
    bootstrap : bool, default=True
        Whether each tree grows on rows drawn at random, or on all rows.
    oob_score : bool, "concordance" or callable, default=False
        Whether to compute out-of-bag figures, and by which metric. A function gets a structured
        array with the fields "event" and "time", and the risks.
    n_jobs : int, optional
        Threads. By default joblib's setting, else all usable cores. It never changes a result.
    random_state : int, RandomState or Generator, optional
        The seed.
    verbose : int, default=0
        From 1 up, `fit` shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` adds to the trees of the last fit, which must have had the same times.
    max_samples : int or float, optional
        The draws per tree, as a count or a share of the total weight. By default the row count.
        With `groups` it counts groups.
    low_memory : bool, default=False
        With True the leaves keep only their risk, so the forest predicts no curves.
    replace : bool, default=True
        With False, a tree draws distinct rows, by default 63.2% of them.
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    text_features : names, positions or a mask, optional
        Columns to read by their words, beside those that hold free text.
    """

    _task = Survival

    def __init__(
        self,
        n_estimators: int | str = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "auto",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: bool | str | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        max_samples: float | None = None,
        low_memory: bool = False,
        replace: bool = True,
        categorical_features: Any = "from_dtype",
        text_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    partial_fit = _lacking("partial_fit", "Risks are scaled to one set of rows, so call fit.")
    similar_rows = _lacking("similar_rows", "It keeps no row numbers; compare rows by apply.")
    to_sklearn = _lacking("to_sklearn", "scikit-learn has no survival forest; use to_onnx.")
    oob_report_ = _lacking("oob_report_", "Use oob_score_ and oob_prediction_.")

    def _read_for_fit(
        self, settings: Settings, X: Any, y: Any, weights: Any, groups: Any = None
    ) -> tuple[TrainingSet, Model | None]:
        data, earlier = super()._read_for_fit(settings, X, y, weights, groups)
        lives: Any = data.targets
        return replace(data, targets=replace(lives, with_curves=not settings.low_memory)), earlier

    @property
    def unique_times_(self) -> np.ndarray:
        """The distinct training times, of events and of censoring, ascending."""
        task: Any = self._fitted().task
        return self._attribute("times", lambda: task.times)

    @property
    def oob_prediction_(self) -> np.ndarray:
        """Each row's out-of-bag risk; NaN for a row that every tree drew."""
        means = self._out_of_bag().means
        return self._attribute("oob", lambda: means[:, 0])

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's risk, from 0 to 1. Higher fails sooner.

        It is the chance of having failed by the time of a training event drawn at random.
        """
        return self._outputs(X)[:, 0]

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, times: Any = None
    ) -> np.ndarray:
        """Return each row's chance of outliving each time: its leaves' mean Kaplan-Meier curve.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, columns)
        return_array : bool, default=False
            Whether to return the values at `unique_times_`, in place of functions.
        times : float or list of floats, optional
            Return the values at these times, in any order. Past the last training time a curve
            stays level.

        Returns
        -------
        ndarray of shape (rows, times), or of shape (rows,) with a step function for each
            A step function can be called with times, and has the attributes `x` and `y`.
        """
        return self._curves(X, return_array, times, survival=True)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, *, times: Any = None
    ) -> np.ndarray:
        """Return each row's hazard summed up to each time: its leaves' mean Nelson-Aalen curve.

        The arguments and the form of the result are those of `predict_survival_function`.
        """
        return self._curves(X, return_array, times, survival=False)

    def _curves(self, X: Any, as_array: Any, times: Any, survival: bool) -> np.ndarray:
        model: Any = self._fitted()
        if not model.task.has_curves:
            raise NotImplementedError(
                "This forest was fitted with low_memory=True, so it kept no curves. Fit it with "
                "low_memory=False."
            )
        if not isinstance(as_array, int | np.bool_) or as_array not in (0, 1):
            raise TypeError(
                f"return_array must be True or False, not {as_array!r}. Pass times by name, as in "
                "times=[30, 365]."
            )
        predict = (
            curves.predict_curves if as_array or times is not None else curves.predict_functions
        )
        times = model.task.times if times is None else curves.read_times(times)
        return predict(model, self._read(X), times, survival, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        risks = self.predict(X)
        return metrics.concordance_index(*read_lifetimes(y), risks, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.target_tags.multi_output = True, False
        return tags
