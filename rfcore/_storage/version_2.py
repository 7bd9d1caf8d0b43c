"""From a model of format version 2 to one of version 3, with the same results.

Version 2 had one form for forests and another, with "members", for AutoForests.
"""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from .entries import Entries

_NO_WEIGHTS = dict.fromkeys(["by_row", "by_class", "class_weight", "counted"]) | {
    "most_odds": math.inf
}
_PLAIN_DRAWS = {"replace": True, "weights": None, "groups": None, "classes": None}


def from_version_2(state: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    old = Entries(state, "model")
    new = _auto_forest(old) if "members" in state else _forest(old, parameters)
    runs = Entries(new, "model").items("runs", 1, math.inf)
    new |= {"task": _task(old, new), "runs": [_run(each, old.has("outputs")) for each in runs]}
    if not isinstance(old.raw("oob"), str):
        oob, names = old.part("oob"), () if old.has("outputs") else ("r2", "rmse", "mae")
        fit = [{"value": oob.real(name)} for name in names]
        new["oob"] = oob.copy() | {"fit": fit, "forward": None}
    return old.copy() | new | {"time_column": None, "step_loss": None}


def _forest(old: Entries, parameters: dict[str, Any]) -> dict[str, Any]:
    names = "max_features", "min_leaf", "search", "trees_grown", "batch_trees", "kept_rows"
    bagging, chosen = {name: old.raw(name) for name in names}, old.raw("chosen")
    if not old.has("min_leaf"):  # a model of version 1, which recorded neither of these
        bagging["min_leaf"] = _leaf_size(parameters.get("min_samples_leaf"), old)
        if isinstance(parameters.get("n_estimators"), str) and isinstance(chosen, list):
            chosen = [*chosen, "n_estimators"]
    link, margins = {"name": "identity"}, None
    if old.has("calibration"):
        link = old.part("calibration").copy() | {"name": "calibration"}
    if old.has("kept_rows") and old.part("kept_rows").has("margins"):
        margins = _margins(old.part("kept_rows").part("margins"))
    return {
        "members": [{"trees": old.raw("trees"), "weight": 1.0, "floor": None}],
        "runs": old.raw("runs"),
        "link": link,
        "margins": margins,
        "bagging": bagging,
        "chosen": chosen,
        "steps": [],
        "notes": [],
    } | dict.fromkeys(["offsets", "importances"])


def _leaf_size(asked: Any, old: Entries) -> int:
    if isinstance(asked, Integral):
        return int(asked)
    n_rows = old.items("runs", 1, math.inf)[-1].whole("rows", 1, 2**31)
    return (
        math.ceil(float(asked) * n_rows) if isinstance(asked, Real) and 0 < float(asked) < 1 else 1
    )


def _auto_forest(old: Entries) -> dict[str, Any]:
    members = old.items("members", 1, math.inf)
    n_trees = sum(len(each.part("trees").array("seeds", np.uint64, (None,))) for each in members)
    run = _PLAIN_DRAWS | {
        "trees": n_trees,
        "criterion": "gini" if old.has("outputs") else "squared_error",
        "rows": old.raw("rows"),
        "draws": old.raw("rows"),
        "digest": old.raw("digest"),
    }
    return {
        "members": old.raw("members"),
        "runs": [run],
        "link": {"name": "softmax" if old.has("outputs") else "identity"},
        "margins": _margins(old.part("margins")),
        "bagging": None,
    }


def _task(old: Entries, new: dict[str, Any]) -> dict[str, Any]:
    if old.has("outputs"):
        defaults = {"positive_unsure": False, "classes_fixed": False}
        return defaults | old.copy() | {"name": "classification"}
    trees = Entries(new, "model").items("members", 1, math.inf)[0].part("trees")
    return {
        "name": "regression",
        "n_outputs": trees.array("leaf_value", float, (None, None)).shape[1],
    }


def _run(run: Entries, classifies: bool) -> dict[str, Any]:
    """Its odds and classes stay by row, since nothing else says how they came about."""
    odds = run.optional("weights", float, (None,))
    # A classifier's odds may hold class weights, so they only say which rows had none.
    by_row = odds if odds is None or not classifies else (odds > 0) * 1.0
    weights = _NO_WEIGHTS | {"by_row": by_row}
    added = {"withheld": False, "balanced": False, "probes": None}
    return run.copy() | added | {"odds": odds, "weights": weights}


def _margins(old: Entries) -> dict[str, Any]:
    """Every row becomes a rung of its ladder."""
    new: dict[str, Any] = old.copy() | {"holds_answer": False, "unseen": [], "later": None}
    if "class_rows" in new:
        rising = old.array("probabilities", float, (None,))
        counts = old.array("class_rows", np.int64, (None,), (0, len(rising)))
        old.check(len(counts) and counts.sum() == len(rising), "class_rows", "miscounts the rows")
        ladders = [-each[::-1] for each in np.split(rising, counts.cumsum()[:-1])]
    else:
        every, unsure = (
            old.array(name, float, (None,)) for name in ("distances", "unsure_distances")
        )
        ladders = [every, unsure] if len(unsure) else [every]
        ends = np.array([old.real("least_target"), old.real("greatest_target")])
        new |= {"limits": ends, "bounds": ends}
    return new | {
        "rungs": np.array(list(map(len, ladders)), np.uint64),
        "values": np.concatenate(ladders),
        "ranks": np.concatenate([np.arange(len(each)) + 1.0 for each in ladders]),
    }
