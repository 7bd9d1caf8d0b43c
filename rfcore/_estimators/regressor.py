"""The forest for real targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import metrics
from .._base.sklearn import RegressorMixin
from .._input.pairing import warn_of_other_order
from .forest import PARAMETER_DOCS, Forest
from .uncertainty import RegressorUncertainty


class ForestRegressor(RegressorMixin, RegressorUncertainty, Forest):
    __doc__ = f"""A forest that predicts numbers.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson", default="squared_error"
        The impurity that splits lower.\
{PARAMETER_DOCS}"""

    _classifies = False

    def __init__(
        self,
        n_estimators: int | str = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | str | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_trees: int | None = None,
        replace: bool = True,
        keep_rows: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def oob_prediction_(self) -> np.ndarray:
        """Each row's out-of-bag prediction; NaN for a row that every tree drew."""
        means = self._out_of_bag().means
        return self._model.copy_of("oob", lambda: means[:, 0] if means.shape[1] == 1 else means)

    def predict(self, X: Any) -> np.ndarray:
        """Return the mean of the trees' predictions, of shape (rows,) or (rows, outputs)."""
        means = self._means(X)
        return means.ravel() if means.shape[1] == 1 else means

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(metrics.r2_score(y, self.predict(X), sample_weight=sample_weight))
