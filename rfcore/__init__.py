"""Exact random forests with compiled kernels."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from . import _pickled, metrics  # noqa: F401 (_pickled registers the names that pickles use)
from ._base.version import VERSION as _VERSION
from ._base.warn import DataWarning
from ._estimators.merge import merge
from .ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)

__version__ = _VERSION
__all__ = [
    "DataWarning",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "load",
    "merge",
    "metrics",
]


def __getattr__(name: str) -> _ModuleType:
    """Import the larger and the optional modules on first use."""
    if name in ("dask", "importance", "plot"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
