"""A fitted model as plain values and arrays."""

import math
from typing import Any

import numpy as np

from .._input import MAX_ROWS
from .._input.labels import as_labels
from .._input.targets import MAX_CLASSES, Classes, class_counts
from .._model.calibration import Calibration
from .._model.model import Model, OutOfBag, Run
from .._model.trees import MAX_TREES, Trees
from .._model.voting import Vote
from .columns import restore_columns, store_columns
from .entries import Entries, narrow_floats, narrow_integers, require
from .kept_rows import restore_kept_rows, store_kept_rows
from .runs import restore_run, store_run
from .trees import restore_trees, store_trees
from .versions import FORMAT_VERSION, upgrade_model

_FIT_NAMES = ("r2", "rmse", "mae")


def store_model(model: Model) -> dict[str, Any]:
    vote, search, oob = model.vote, model.search, model.oob
    return {
        "columns": store_columns(model.schema),
        "outputs": model.classes and [{"classes": each} for each in model.classes],
        "trees": store_trees(model.trees),
        "runs": [store_run(run, model.kept is not None) for run in model.runs],
        "hard_voting": bool(vote.hard),
        "positive_class": int(vote.positive),
        "positive_unsure": bool(vote.unsure),
        "decision_threshold": None if vote.threshold is None else float(vote.threshold),
        "max_features": int(model.max_features),
        "search": search and [{"count": int(n), "score": float(s)} for n, s in search.items()],
        "oob": oob if isinstance(oob, str) else store_oob(oob),
        "trees_grown": int(model.n_grown),
        "batch_trees": int(model.batch_trees),
        "classes_fixed": bool(model.classes_fixed),
        "min_leaf": model.min_leaf and int(model.min_leaf),
        "calibration": model.calibration and store_calibration(model.calibration),
        "chosen": sorted(model.chosen),
        "kept_rows": store_kept_rows(model),
    }


def store_oob(oob: OutOfBag) -> dict[str, Any]:
    return {
        "means": narrow_floats(oob.means),
        "score": float(oob.score),
        "metric": oob.metric,
        "decided": bool(oob.decided),
        "error_curve": oob.error_curve,
        "loss_curve": oob.loss_curve,
        "rows_scored": int(oob.n_scored),
        "confusions": [{"cells": narrow_integers(cells)} for cells in oob.confusions],
        **dict(zip(_FIT_NAMES, map(float, oob.fit), strict=False)),
    }


def restore_model(state: Any, classifies: bool, version: int = FORMAT_VERSION) -> Model:
    """Undo `store_model`. Raises a DamageError for anything that could mislead a kernel."""
    stored = Entries(upgrade_model(state, version), "model")
    schema, classes = restore_columns(stored.raw("columns")), restore_classes(stored, classifies)
    trees = restore_trees(stored.part("trees"), schema.level_counts, class_counts(classes))
    runs = tuple(restore_run(each, classifies) for each in stored.items("runs", 1, len(trees)))
    stored.check(sum(run.n_trees for run in runs) == len(trees), "runs", "miscounts the trees")
    oob = stored.raw("oob")
    model = Model(
        schema=schema,
        classes=classes,
        trees=trees,
        runs=runs,
        vote=restore_vote(stored, classes),
        max_features=stored.whole("max_features", 1, schema.n_columns),
        search=_search(stored, schema.n_columns),
        oob=oob if type(oob) is str else _oob(stored.part("oob"), trees, runs),
        n_grown=stored.whole("trees_grown", len(trees), 2**63),
        batch_trees=stored.whole("batch_trees", 1, MAX_TREES),
        classes_fixed=stored.flag("classes_fixed"),
        min_leaf=stored.whole("min_leaf", 1, MAX_ROWS + 1) if stored.has("min_leaf") else None,
        calibration=restore_calibration(stored, classes),
        chosen=restore_chosen(stored),
    )
    return restore_kept_rows(stored, model)


def restore_classes(stored: Entries, classifies: bool) -> Classes | None:
    stored.check(stored.has("outputs") == classifies, "outputs", "is for the other kind of forest")
    return tuple(map(_classes, stored.items("outputs", 1, math.inf))) if classifies else None


def _classes(output: Entries) -> np.ndarray:
    labels = output.raw("classes")
    output.check(
        isinstance(labels, np.ndarray)
        and labels.dtype.kind in "biufUSOMm"
        and labels.ndim == 1
        and 1 <= len(labels) <= MAX_CLASSES,
        "classes",
        f"is not an array of 1 to {MAX_CLASSES:,} labels",
    )
    labels = np.array(labels, labels.dtype.newbyteorder("="))
    try:
        values = as_labels(labels).tolist()
        usable = len(set(values)) == len(values) and (labels[:-1] < labels[1:]).all()
    except (TypeError, ValueError):
        usable = False
    output.check(usable, "classes", "is not sorted, distinct labels of one type")
    return labels


def restore_vote(stored: Entries, classes: Classes | None) -> Vote:
    threshold = None
    if stored.has("decision_threshold"):
        threshold = stored.real("decision_threshold")
        usable = 0 <= threshold <= 1 and class_counts(classes).tolist() == [2]
        stored.check(usable, "decision_threshold", "is not a probability for two classes")
    hard = stored.flag("hard_voting")
    stored.check(classes or not hard, "hard_voting", "is set for a regressor")
    return Vote(
        hard, stored.whole("positive_class", 0, 1), threshold, stored.flag("positive_unsure")
    )


def store_calibration(calibration: Calibration) -> dict[str, Any]:
    power, floor = float(calibration.power), float(calibration.floor)
    return {"power": power, "floor": floor, "offsets": calibration.offsets}


def restore_calibration(model: Entries, classes: Classes | None) -> Calibration | None:
    if not model.has("calibration"):
        return None
    counts, stored = class_counts(classes).tolist(), model.part("calibration")
    model.check(len(counts) == 1, "calibration", "is set without one output of classes")
    power, floor = stored.real("power"), stored.real("floor")
    stored.check(0 < power < 1e6, "power", "is not a positive number")
    stored.check(0 < floor < 1e6, "floor", "is not a positive number")
    return Calibration(power, floor, stored.array("offsets", float, (counts[0],), (-1e6, 1e6)))


def restore_chosen(stored: Entries) -> frozenset[str]:
    names = stored.raw("chosen")
    usable = type(names) is list and all(type(name) is str for name in names)
    stored.check(usable, "chosen", "is not a list of names")
    return frozenset(names)


def _search(stored: Entries, n_columns: int) -> dict[int, float] | None:
    if not stored.has("search"):
        return None
    tried = stored.items("search", 1, n_columns)
    return {each.whole("count", 1, n_columns): each.real("score") for each in tried}


def _oob(stored: Entries, trees: Trees, runs: tuple[Run, ...]) -> OutOfBag:
    n_rows = runs[0].sampling.n_rows
    require(
        all(run.sampling.n_rows == n_rows and run.sampling.n_draws for run in runs),
        "it has out-of-bag figures, but its trees were not drawn from one set of rows",
    )
    return restore_oob(stored, n_rows, trees.class_counts.tolist(), trees.width, len(trees))


def restore_oob(
    stored: Entries, n_rows: int, counts: list[int], width: int, n_curve: int
) -> OutOfBag:
    """`counts` are the classes of each output, and `n_curve` is the length of the curves."""
    confusions = []
    for output, n in zip(stored.items("confusions", len(counts), len(counts)), counts, strict=True):
        cells = output.array("cells", np.int64, (None, 3), (0, MAX_ROWS))
        output.check((cells[:, :2] < n).all(), "cells", "counts a class that does not exist")
        confusions.append(cells)
    return OutOfBag(
        means=stored.array("means", float, (n_rows, width)),
        score=stored.real("score"),
        error_curve=stored.array("error_curve", float, (n_curve,)),
        n_scored=stored.whole("rows_scored", 0, n_rows),
        confusions=tuple(confusions),
        fit=() if counts else tuple(map(stored.real, _FIT_NAMES)),
        loss_curve=(
            stored.array("loss_curve", float, (n_curve,)) if stored.has("loss_curve") else None
        ),
        metric=stored.text("metric") if stored.has("metric") else None,
        decided=stored.flag("decided"),
    )
