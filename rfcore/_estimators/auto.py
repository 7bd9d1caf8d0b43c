"""The estimators that choose their own forests."""

from typing import Any, Self

from .._auto.summary import Summary
from .._auto.training import search_model
from .._fit.drawing import plan_even_draws
from .._fit.screening import without_idle_parts
from .._fit.training import read_table
from .._input.pairing import warn_of_other_order
from .answers import Classifier, Regressor
from .attributes import ForwardAttributes

_PARAMETER_DOCS = """
    monotonic_cst : array-like of -1, 0 and 1, or a dict by column name, optional
        With 1 the prediction never falls as that column rises, and with -1 it never rises. For a
        classifier it needs two classes, and is about the probability of ``classes_[1]``.
    categorical_features : "from_dtype", None, names, positions or a mask, default="from_dtype"
        Columns to read as categories, beside those of text or category type.
    text_features : names, positions or a mask, optional
        Columns to read by their words, beside those that hold free text.
    time_feature : "auto", a name, a position or None, default="auto"
        The column that orders the rows, for the forward check. "auto" takes the date column that
        they follow best. If it is named, the search also chooses by the loss on later rows.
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


class AutoForest(ForwardAttributes):
    _is_bagged = False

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
        settings = self._settings()
        data = plan_even_draws(settings, *read_table(settings, X, y), sample_weight, groups)
        data = without_idle_parts(data, settings.n_jobs)
        self._model = search_model(settings, data)
        return self

    @property
    def summary_(self) -> Summary:
        """Prints as a table: each step tried, its settings, its OOB loss, and if it was kept."""
        model = self._fitted()
        notes, oob = model.notes, self._out_of_bag()
        if oob.forward and oob.decided:
            notes += (
                f"Out of bag, between the training rows, {oob.metric} is {oob.score:.3f}. In the "
                f"forward check, on rows later in {self.time_feature_!r}, it is "
                f"{oob.forward.score:.3f}.",
            )
        return Summary(model.steps, notes, model.step_loss or model.task.loss_name)


class AutoClassifier(Classifier, AutoForest):
    __doc__ = f"""Forests and boosted trees that choose and blend themselves.

    Parameters
    ----------
    loss : "brier" or "log_loss", default="brier"
        What the search and the blend lower.
    pos_label : optional
        The positive one of two classes; by default ``classes_[1]``.
    decision_threshold : float or "oob", optional
        Predict the positive class from this probability up. "oob" takes the best OOB F1.\
{_PARAMETER_DOCS}"""

    def __init__(
        self,
        *,
        loss: str = "brier",
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        text_features: Any = None,
        time_feature: str | int | None = "auto",
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        pos_label: Any = None,
        decision_threshold: float | str | None = None,
    ) -> None:
        self._keep_parameters(locals())


class AutoRegressor(Regressor, AutoForest):
    __doc__ = f"""Forests and boosted trees that choose and blend themselves.

    Parameters
    ----------
    loss : str, default="squared_error"
        What the trees, the search and the blend lower. "squared_error", "poisson", "gamma" and
        "tweedie" predict the mean, "absolute_error" the median, and "quantile" a quantile.
    quantile : float, default=0.5
        For ``loss="quantile"``: above 0 and below 1.
    tweedie_power : float, default=1.5
        For ``loss="tweedie"``: from 1, which is "poisson", to 2, which is "gamma".\
{_PARAMETER_DOCS}"""

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        quantile: float = 0.5,
        tweedie_power: float = 1.5,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        text_features: Any = None,
        time_feature: str | int | None = "auto",
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())
