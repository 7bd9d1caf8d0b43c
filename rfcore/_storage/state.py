"""A fitted model as plain values and arrays."""

import math
from typing import Any

import numpy as np

from .._input import MAX_ROWS, Schema
from .._input.labels import as_labels
from .._input.targets import MAX_CLASSES, Classes, class_counts
from .._model.model import Model, OutOfBag, Run
from .._model.sampling import Sampling
from .._model.trees import MAX_TREES, Trees
from .._model.voting import Vote
from .entries import LARGEST, DamageError, Entries, narrow_floats, narrow_integers, require
from .trees import restore_trees, store_trees
from .versions import FORMAT_VERSION, upgrade_model

_CLASS_CRITERIA = ("gini", "entropy")
_REAL_CRITERIA = ("squared_error", "absolute_error", "poisson")
_FIT_NAMES = ("r2", "rmse", "mae")


def store_model(model: Model) -> dict[str, Any]:
    vote, search, oob = model.vote, model.search, model.oob
    return {
        "columns": model.schema.to_state(),
        "outputs": model.classes and [{"classes": each} for each in model.classes],
        "trees": store_trees(model.trees),
        "runs": [_store_run(run) for run in model.runs],
        "hard_voting": bool(vote.hard),
        "positive_class": int(vote.positive),
        "decision_threshold": None if vote.threshold is None else float(vote.threshold),
        "max_features": int(model.max_features),
        "search": search and [{"count": int(n), "score": float(s)} for n, s in search.items()],
        "oob": oob if isinstance(oob, str) else _store_oob(oob),
        "trees_grown": int(model.n_grown),
        "batch_trees": int(model.batch_trees),
        "classes_fixed": bool(model.classes_fixed),
    }


def _store_run(run: Run) -> dict[str, Any]:
    weights = run.sampling.weights
    return {
        "trees": int(run.n_trees),
        "criterion": str(run.criterion),
        "rows": int(run.sampling.n_rows),
        "draws": int(run.sampling.n_draws),
        "weights": None if weights is None else narrow_floats(weights),
        "digest": int(run.digest),
    }


def _store_oob(oob: OutOfBag) -> dict[str, Any]:
    return {
        "means": narrow_floats(oob.means),
        "score": float(oob.score),
        "error_curve": oob.error_curve,
        "rows_scored": int(oob.n_scored),
        "confusions": [{"cells": narrow_integers(cells)} for cells in oob.confusions],
        **dict(zip(_FIT_NAMES, map(float, oob.fit), strict=False)),
    }


def restore_model(state: Any, classifies: bool, version: int = FORMAT_VERSION) -> Model:
    """Undo `store_model`. Raises a DamageError for anything that could mislead a kernel."""
    stored = Entries(upgrade_model(state, version), "model")
    columns = stored.raw("columns")
    try:
        schema = Schema.from_state(columns)
    except ValueError as error:
        raise DamageError(f"in model.columns, {str(error).partition(': ')[2][:-1]}") from None
    stored.check(stored.has("outputs") == classifies, "outputs", "is for the other kind of forest")
    classes = tuple(map(_classes, stored.items("outputs", 1, math.inf))) if classifies else None
    trees = restore_trees(stored.part("trees"), schema.level_counts, class_counts(classes))
    runs = tuple(_run(each, classifies) for each in stored.items("runs", 1, len(trees)))
    stored.check(sum(run.n_trees for run in runs) == len(trees), "runs", "miscounts the trees")
    oob = stored.raw("oob")
    return Model(
        schema=schema,
        classes=classes,
        trees=trees,
        runs=runs,
        vote=_vote(stored, classes),
        max_features=stored.whole("max_features", 1, schema.n_columns),
        search=_search(stored, schema.n_columns),
        oob=oob if type(oob) is str else _oob(stored.part("oob"), trees, runs),
        n_grown=stored.whole("trees_grown", len(trees), 2**63),
        batch_trees=stored.whole("batch_trees", 1, MAX_TREES),
        classes_fixed=stored.flag("classes_fixed"),
    )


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


def _run(stored: Entries, classifies: bool) -> Run:
    n_rows, weights = stored.whole("rows", 1, MAX_ROWS), None
    if stored.has("weights"):
        weights = stored.array("weights", float, (n_rows,), (0, LARGEST / (2 * MAX_ROWS)))
        stored.check(weights.any(), "weights", "is all zero")
    return Run(
        n_trees=stored.whole("trees", 1, MAX_TREES),
        criterion=stored.text("criterion", _CLASS_CRITERIA if classifies else _REAL_CRITERIA),
        sampling=Sampling(n_rows, stored.whole("draws", 0, MAX_ROWS), weights),
        digest=stored.whole("digest", 0, 2**64 - 1),
    )


def _vote(stored: Entries, classes: Classes | None) -> Vote:
    threshold = None
    if stored.has("decision_threshold"):
        threshold = stored.real("decision_threshold")
        usable = 0 <= threshold <= 1 and class_counts(classes).tolist() == [2]
        stored.check(usable, "decision_threshold", "is not a probability for two classes")
    hard = stored.flag("hard_voting")
    stored.check(classes or not hard, "hard_voting", "is set for a regressor")
    return Vote(hard, stored.whole("positive_class", 0, 1), threshold)


def _search(stored: Entries, n_columns: int) -> dict[int, float] | None:
    if not stored.has("search"):
        return None
    tried = stored.items("search", 1, n_columns)
    return {each.whole("count", 1, n_columns): each.real("score") for each in tried}


def _oob(stored: Entries, trees: Trees, runs: tuple[Run, ...]) -> OutOfBag:
    n_rows, counts = runs[0].sampling.n_rows, trees.class_counts.tolist()
    require(
        all(run.sampling.n_rows == n_rows and run.sampling.n_draws for run in runs),
        "it has out-of-bag figures, but its trees were not drawn from one set of rows",
    )
    confusions = []
    for output, n in zip(stored.items("confusions", len(counts), len(counts)), counts, strict=True):
        cells = output.array("cells", np.int64, (None, 3), (0, MAX_ROWS))
        output.check((cells[:, :2] < n).all(), "cells", "counts a class that does not exist")
        confusions.append(cells)
    return OutOfBag(
        means=stored.array("means", float, (n_rows, trees.width)),
        score=stored.real("score"),
        error_curve=stored.array("error_curve", float, (len(trees),)),
        n_scored=stored.whole("rows_scored", 0, n_rows),
        confusions=tuple(confusions),
        fit=() if counts else tuple(map(stored.real, _FIT_NAMES)),
    )
