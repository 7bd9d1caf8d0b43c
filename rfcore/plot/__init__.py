"""Plots of a forest's tuning, errors and explanations. They need the ``plot`` extra."""

from .._base.pickling import publish
from ._classification import calibration, confusion_matrix, precision_recall, roc
from ._dependence import partial_dependence
from ._importances import importances
from ._survival import survival
from ._tuning import max_features_search, oob_curve
from ._waterfall import waterfall

__all__ = [
    "calibration",
    "confusion_matrix",
    "importances",
    "max_features_search",
    "oob_curve",
    "partial_dependence",
    "precision_recall",
    "roc",
    "survival",
    "waterfall",
]

publish(__name__, *map(globals().get, __all__))
