"""Exact random forests with compiled kernels."""

from . import metrics
from ._classifier import RandomForestClassifier
from ._regressor import RandomForestRegressor

__all__ = ["RandomForestClassifier", "RandomForestRegressor", "metrics"]
