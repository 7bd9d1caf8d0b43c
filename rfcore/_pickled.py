"""The names that pickles use for private things, past and present. None may ever be removed.

New pickles name this module or a public one. Release 0.1.0 named private modules that have moved
since, so stand-ins for those are registered here.
"""

import sys
from dataclasses import fields
from types import ModuleType
from typing import Any

from ._auto.summary import Summary
from ._base.pickling import publish
from ._base.sklearn import DataConversionWarning, InvalidParameterError, NotFittedError
from ._estimators.forest import Forest
from ._estimators.merge import merge
from ._inspect.oob_report import OutOfBagReport, restore_report
from ._inspect.tree_arrays import TreeArrays, restore_tree_arrays
from ._inspect.tree_view import ClassTreeView, TreeView, restore_view
from ._model.blend import Step
from ._model.trees import Trees
from ._uncertainty.neighbours import SimilarRows
from .ensemble import RandomForestClassifier, RandomForestRegressor, load

__all__ = [
    "DataConversionWarning",
    "InvalidParameterError",
    "NotFittedError",
    "SimilarRows",
    "Step",
    "Summary",
    "restore_report",
    "restore_tree_arrays",
    "restore_view",
]

publish(__name__, SimilarRows, Step, Summary, restore_report, restore_tree_arrays, restore_view)
publish("rfcore", merge)


class _Fields:
    """A dataclass of 0.1.0, as a holder of its fields."""


class _Outdated:
    """An object of 0.1.0 that turns into its successor as it is unpickled."""

    def _become(self, successor: Any) -> None:
        vars(self).update(vars(successor))
        self.__class__ = type(successor)


class _OldReport(_Outdated):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self._become(OutOfBagReport(state["_oob"], state["_classes"]))


class _OldTreeArrays(_Outdated):
    def __setstate__(self, state: dict[str, Any]) -> None:
        old = vars(state["_tree"])  # with caches beside the fields
        tree = Trees(**{each.name: old[each.name] for each in fields(Trees) if each.name in old})
        # By way of the stored form, which is checked.
        restore, arguments = TreeArrays(tree, state["_criterion"]).__reduce__()
        self._become(restore(*arguments))


def _restore_old_view(kind: type[TreeView], model: dict[str, Any], owner: str) -> TreeView:
    classifies = kind is ClassTreeView
    return restore_view({"version": 1, "model": model, "classifies": classifies, "owner": owner})


_NAMES_OF_0_1_0: dict[str, dict[str, Any]] = {
    "_classifier": {"RandomForestClassifier": RandomForestClassifier},
    "_forest": {"Forest": Forest},
    "_merge": {"merge": merge},
    "_model": {"OutOfBag": _Fields},
    "_regressor": {"RandomForestRegressor": RandomForestRegressor},
    "_report": {"OutOfBagReport": _OldReport},
    "_sklearn": {"DataConversionWarning": DataConversionWarning, "NotFittedError": NotFittedError},
    "_storage.files": {"load": load},
    "_tree_arrays": {"TreeArrays": _OldTreeArrays},
    "_tree_view": {
        "ClassTreeView": ClassTreeView,
        "TreeView": TreeView,
        "_restore_view": _restore_old_view,
    },
    "_trees": {"Trees": _Fields},
}

for _module, _names in _NAMES_OF_0_1_0.items():
    _path = f"rfcore.{_module}"
    vars(sys.modules.setdefault(_path, ModuleType(_path))).update(_names)
