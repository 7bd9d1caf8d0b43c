"""The libraries, each with the same settings."""

from importlib import import_module, util
from typing import Any
from unittest import mock

from .data import Workload
from .scale import sized

THREADS = 2
PEERS = ["scikit-learn", "oneDAL"] if util.find_spec("sklearnex") else ["scikit-learn"]
LIBRARIES = ["rfcore", *PEERS]
PAIR = ["rfcore", "scikit-learn"]
_MODULES = {"rfcore": "rfcore", "scikit-learn": "sklearn.ensemble", "oneDAL": "sklearnex.ensemble"}


def forest(library: str, work: Workload, trees: int | str, **options: Any) -> Any:
    """An unfitted forest: fully grown trees, with a bootstrap, unless `options` say otherwise."""
    name = "RandomForestClassifier" if work.classifies else "RandomForestRegressor"
    settings = {"max_features": work.max_features, "n_jobs": THREADS, "random_state": 0}
    trees = trees if isinstance(trees, str) else sized(trees, min(trees, 25))
    return getattr(import_module(_MODULES[library]), name)(trees, **settings | options)


def fit(library: str, work: Workload, trees: int | str, **options: Any) -> Any:
    return forest(library, work, trees, **options).fit(work.X, work.y)


def portable_search() -> Any:
    """A context in which rfcore grows trees as it does on a processor without AVX2."""
    return mock.patch("rfcore._grow.bagging.Splitter", import_module("rfcore._splitter").Splitter)


def check_onedal_ran(fitted: Any) -> None:
    """It falls back on scikit-learn silently: in fit, or by converting its trees to predict."""
    if not hasattr(fitted, "_onedal_estimator") or fitted._cached_estimators_ is not None:
        raise RuntimeError("oneDAL fell back on scikit-learn, so its figures would be false.")
