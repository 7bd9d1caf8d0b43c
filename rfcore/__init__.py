"""Exact random forests with compiled kernels."""

from importlib import import_module as _import_module
from typing import Any as _Any

from . import _pickled, metrics  # noqa: F401 (_pickled registers the names that pickles use)
from ._base.version import VERSION as _VERSION
from ._base.warn import DataWarning
from ._estimators.merge import merge
from .ensemble import (
    AutoForestClassifier,
    AutoForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    ForestImputer,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomSurvivalForest,
    load,
)

__version__ = _VERSION
__all__ = [
    "AutoForestClassifier",
    "AutoForestRegressor",
    "DataWarning",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ForestImputer",
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "load",
    "merge",
    "metrics",
    "report",
]


def __getattr__(name: str) -> _Any:
    """Import the larger and the optional modules on first use."""
    if name in ("dask", "importance", "plot"):
        return _import_module(f"{__name__}.{name}")
    if name in ("report", "Report"):  # pickles name the class here
        return getattr(_import_module(f"{__name__}._reporting"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
