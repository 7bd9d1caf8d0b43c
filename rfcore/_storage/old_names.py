"""Release 0.1.0 pickled private names that have moved since. Stand-in modules hold them."""

import sys
from dataclasses import fields
from types import ModuleType
from typing import Any

from .._model.trees import Trees


class _Fields:
    """A dataclass of 0.1.0, as a holder of its fields."""


def register_old_names(now: Any) -> None:
    """`now` has today's classes and functions, most of which lie in higher layers."""

    def become(old: Any, successor: Any) -> None:
        vars(old).update(vars(successor))
        old.__class__ = type(successor)

    class OldReport:
        def __setstate__(self, state: dict[str, Any]) -> None:
            become(self, now.OutOfBagReport(state["_oob"], state["_classes"]))

    class OldTreeArrays:
        def __setstate__(self, state: dict[str, Any]) -> None:
            old = vars(state["_tree"])  # with caches beside the fields
            tree = Trees(**{f.name: old[f.name] for f in fields(Trees) if f.name in old})
            # By way of the stored form, which is checked.
            restore, arguments = now.TreeArrays(tree, state["_criterion"]).__reduce__()
            become(self, restore(*arguments))

    def restore_view(kind: type, model: dict[str, Any], owner: str) -> Any:
        return now.restore_view({"version": 1, "model": model, "owner": owner})

    def same(*names: str) -> dict[str, Any]:
        return {name: getattr(now, name) for name in names}

    modules = {
        "_classifier": same("RandomForestClassifier"),
        "_forest": same("Forest"),
        "_merge": same("merge"),
        "_model": {"OutOfBag": _Fields},
        "_regressor": same("RandomForestRegressor"),
        "_report": {"OutOfBagReport": OldReport},
        "_sklearn": same("DataConversionWarning", "NotFittedError"),
        "_storage.files": same("load"),
        "_tree_arrays": {"TreeArrays": OldTreeArrays},
        "_tree_view": same("ClassTreeView", "TreeView") | {"_restore_view": restore_view},
        "_trees": {"Trees": _Fields},
    }
    for module, names in modules.items():
        path = f"rfcore.{module}"
        vars(sys.modules.setdefault(path, ModuleType(path))).update(names)
