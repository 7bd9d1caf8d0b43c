"""The forest for real targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._uncertainty import neighbours
from .answers import Regressor
from .forest import PARAMETER_DOCS, Forest


class ForestRegressor(Regressor, Forest):
    __doc__ = f"""A forest that predicts numbers.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson", default="squared_error"
        The impurity that splits lower.\
{PARAMETER_DOCS}"""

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
        text_features: Any = None,
        time_feature: str | int | None = "auto",
        max_trees: int | None = None,
        replace: bool = True,
        keep_rows: bool = False,
    ) -> None:
        self._keep_parameters(locals())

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
        return neighbours.predict_quantiles(self._fitted(), self._read(X), quantiles, self.n_jobs)
