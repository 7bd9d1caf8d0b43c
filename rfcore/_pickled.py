"""The names that pickles use for private things, past and present. None may ever be removed."""

# ruff: noqa: F401
import sys

from ._auto.summary import Summary
from ._base.pickling import publish
from ._base.sklearn import DataConversionWarning, InvalidParameterError, NotFittedError
from ._estimators.forest import Forest
from ._estimators.merge import merge
from ._inspect.oob_report import OutOfBagReport, restore_report
from ._inspect.tree_arrays import TreeArrays, restore_tree_arrays
from ._inspect.tree_view import ClassTreeView, TreeView, restore_view
from ._model.model import Step
from ._storage.old_names import register_old_names
from ._uncertainty.curves import StepFunction
from ._uncertainty.neighbours import SimilarRows
from .ensemble import RandomForestClassifier, RandomForestRegressor, load

publish(__name__, SimilarRows, Step, Summary, restore_report, restore_tree_arrays, restore_view)
publish(__name__, StepFunction)
publish("rfcore", merge)
register_old_names(sys.modules[__name__])
