"""Predicts numbers: trees split on the targets themselves."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import metrics
from .._input.labels import as_real_targets
from .._input.lifetimes import warn_of_lifetimes
from .._input.targets import Targets, as_columns
from .base import Task

MAX_TARGET = 1e100  # weighted squares stay finite
_LEAST_SPREAD = 1e-100  # and above zero
_FIT = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    criteria: ClassVar = {name: name for name in ("squared_error", "absolute_error", "poisson")} | {
        "friedman_mse": "squared_error"
    }
    metrics = ("r2",)
    loss_name = "squared error"
    losses = ("squared_error", "absolute_error", "quantile", "poisson", "gamma", "tweedie")
    figure_names = ("r2", "rmse", "mae")
    read_cells = staticmethod(as_real_targets)

    @classmethod
    def read(cls, y: Any, n_rows: int) -> Targets:
        values = as_columns(y, n_rows, as_real_targets)
        if values.shape[1] == 2:
            warn_of_lifetimes(y, values)
        low, high = values.min(axis=0), values.max(axis=0)
        if max(-low.min(), high.max()) > MAX_TARGET:
            raise ValueError(f"y has values beyond ±{MAX_TARGET:g}. Divide it by a constant.")
        if ((low < high) & (high - low < _LEAST_SPREAD)).any():
            raise ValueError(f"y varies by less than {_LEAST_SPREAD:g}. Multiply it by a constant.")
        return Targets(np.ascontiguousarray(values), None)

    @classmethod
    def of(cls, targets: Targets, settings: Any, weights: np.ndarray | None = None) -> Self:
        values = targets.values
        if settings.criterion == "poisson" and (values.min() < 0 or not values.any()):
            raise ValueError(
                'criterion="poisson" needs a y with no negative value and a positive sum. '
                'Use "squared_error" for other targets.'
            )
        return cls(values.shape[1])

    def figures(
        self, truth: Targets, outputs: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...], tuple[float, ...]]:
        fit = tuple(float(f(truth.values, outputs)) if len(outputs) else np.nan for f in _FIT)
        return (outputs - truth.values) ** 2, (), fit
