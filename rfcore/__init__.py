"""Exact random forests with compiled kernels."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import metrics
from ._classifier import RandomForestClassifier
from ._merge import merge
from ._regressor import RandomForestRegressor
from ._storage import load

__version__ = "0.1.0"
__all__ = ["RandomForestClassifier", "RandomForestRegressor", "load", "merge", "metrics"]

# Pickles name a class by its module, so they stay valid however the private modules move.
RandomForestClassifier.__module__ = RandomForestRegressor.__module__ = __name__


def __getattr__(name: str) -> _ModuleType:
    """Import the larger and the optional modules on first use."""
    if name in ("dask", "importance", "plot"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
