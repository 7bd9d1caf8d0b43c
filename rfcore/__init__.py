"""Exact random forests with compiled kernels."""

from . import metrics
from ._classifier import RandomForestClassifier
from ._regressor import RandomForestRegressor

__all__ = ["RandomForestClassifier", "RandomForestRegressor", "metrics"]

# Pickles name a class by its module, so they stay valid however the private modules move.
RandomForestClassifier.__module__ = RandomForestRegressor.__module__ = __name__
