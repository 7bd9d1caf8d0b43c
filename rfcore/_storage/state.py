"""A fitted model as plain values and arrays."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._input import MAX_ROWS, Schema
from .._model.links import Bounded, Calibration, Link, Softmax
from .._model.model import Bagging, Member, Model, OutOfBag, Step, members_of
from .._model.runs import Run
from .._model.trees import MAX_TREES, join_trees
from .._tasks import Task
from .columns import restore_columns, store_columns
from .entries import Entries, narrow_floats, narrow_integers, require
from .forward import restore_forward, store_forward
from .kept_rows import restore_kept_rows, store_kept_rows
from .margins import restore_margins, store_margins
from .runs import restore_run, store_run
from .task_forms import restore_task, store_task
from .trees import restore_trees, store_trees
from .versions import FORMAT_VERSION, upgrade_model

_LARGEST = 1e150  # of a weight or an offset
_LINKS = {kind.name: kind for kind in (Link, Bounded, Softmax, Calibration)}


def store_model(model: Model) -> dict[str, Any]:
    bagging, oob = model.bagging, model.oob
    with_labels = bool(bagging and bagging.kept)
    return {
        "columns": store_columns(model.schema),
        "task": store_task(model.task),
        "members": [_store_member(member) for member in model.members],
        "offsets": model.offsets,
        "link": {"name": model.link.name} | vars(model.link),
        "runs": [store_run(run, with_labels) for run in model.runs],
        "oob": oob if isinstance(oob, str) else _store_oob(oob),
        "chosen": sorted(model.chosen),
        "margins": model.margins and store_margins(model.margins),
        "bagging": bagging and _store_bagging(bagging),
        "importances": model.stated_importances,
        "steps": [step._asdict() for step in model.steps],
        "step_loss": model.step_loss,
        "notes": [{"text": note} for note in model.notes],
        "time_column": model.time_column,
    }


def _store_member(member: Member) -> dict[str, Any]:
    floor = None if member.floor is None else float(member.floor)
    return {"trees": store_trees(member.trees), "weight": float(member.weight), "floor": floor}


def _store_bagging(bagging: Bagging) -> dict[str, Any]:
    search = bagging.search
    return {
        "max_features": int(bagging.max_features),
        "min_leaf": int(bagging.min_leaf),
        "search": search and [{"count": int(n), "score": float(s)} for n, s in search.items()],
        "trees_grown": int(bagging.n_grown),
        "batch_trees": int(bagging.batch_trees),
        "kept_rows": store_kept_rows(bagging),
    }


def _store_oob(oob: OutOfBag) -> dict[str, Any]:
    return {
        "means": narrow_floats(oob.means),
        "score": float(oob.score),
        "metric": oob.metric,
        "decided": bool(oob.decided),
        "error_curve": oob.error_curve,
        "loss_curve": oob.loss_curve,
        "rows_scored": int(oob.n_scored),
        "confusions": [{"cells": narrow_integers(cells)} for cells in oob.confusions],
        "fit": [{"value": float(each)} for each in oob.fit],
        "forward": oob.forward and store_forward(oob.forward),
    }


def restore_model(
    state: Any, version: int = FORMAT_VERSION, parameters: dict[str, Any] | None = None
) -> Model:
    """Undo `store_model`. Raises a DamageError for anything that could mislead a kernel.

    `parameters` are the estimator's, which say what an old version did not record.
    """
    stored = Entries(upgrade_model(state, version, parameters or {}), "model")
    schema, task = restore_columns(stored.raw("columns")), restore_task(stored.part("task"))
    is_bagged = stored.has("bagging")
    members = tuple(
        _member(each, schema, task, is_bagged) for each in stored.items("members", 1, MAX_TREES)
    )
    n_trees = sum(len(member.trees) for member in members)
    runs = tuple(restore_run(each, task) for each in stored.items("runs", 1, n_trees))
    stored.check(sum(run.n_trees for run in runs) == n_trees, "runs", "miscounts the trees")
    stored.check(is_bagged or not task.vote.hard, "task.hard_voting", "is set without bagging")
    bagging = None
    if is_bagged:
        bagging = _bagging(stored.part("bagging"), members, runs, task)
        says = [(len(member.trees), member.weight) for member in members]
        members = members_of(bagging.trees, says, task.vote.hard)
    oob = stored.raw("oob")
    if type(oob) is not str:
        oob = _oob(stored.part("oob"), task, runs, n_trees if is_bagged else 1)
    model = Model(
        schema=schema,
        task=task,
        members=members,
        runs=runs,
        oob=oob,
        offsets=stored.optional("offsets", float, (task.width,), (-_LARGEST, _LARGEST)),
        link=_link(stored.part("link"), task),
        chosen=_chosen(stored),
        bagging=bagging,
        stated_importances=stored.optional("importances", float, (schema.width,)),
        steps=tuple(map(_step, stored.items("steps", 0, math.inf))),
        step_loss=stored.text("step_loss") if stored.has("step_loss") else None,
        notes=tuple(each.text("text") for each in stored.items("notes", 0, math.inf)),
    )
    if stored.has("time_column"):
        model = replace(model, time_column=stored.whole("time_column", 0, schema.n_columns - 1))
    if not stored.has("margins"):
        return model
    stored.check(task.n_outputs == 1, "margins", "is set for several outputs")
    return replace(model, margins=restore_margins(stored.part("margins"), schema, task))


def _member(stored: Entries, schema: Schema, task: Task, is_bagged: bool) -> Member:
    weight, floor = stored.real("weight"), stored.real("floor") if stored.has("floor") else None
    stored.check(0 < weight < _LARGEST, "weight", "is not a positive number")
    stored.check(floor is None or 0 < floor < _LARGEST, "floor", "is not a positive number")
    # Trees that only correct others hold numbers, whatever the task.
    counts = task.class_counts[: None if is_bagged or floor is not None else 0]
    trees = restore_trees(
        stored.part("trees"), schema.level_counts, counts, n_step_places=task.n_step_places
    )
    stored.check(trees.width == task.width, "trees", "has another number of outputs than the model")
    return Member(trees, weight, floor)


def _link(stored: Entries, task: Task) -> Link:
    kind = _LINKS[stored.text("name", tuple(_LINKS))]
    if kind is Bounded:
        low, high = stored.real("low"), stored.real("high")
        stored.check(low <= high, "low", "is not at most the high end")
        return Bounded(low, high, stored.flag("exponential"))
    if kind is not Link:
        stored.check(len(task.class_counts) == 1, "name", "is set without one output of classes")
    if kind is not Calibration:
        return Link() if kind is Link else Softmax()
    power, floor = stored.real("power"), stored.real("floor")
    stored.check(0 < power < 1e6, "power", "is not a positive number")
    stored.check(0 < floor < 1e6, "floor", "is not a positive number")
    return Calibration(power, floor, stored.array("offsets", float, (task.width,), (-1e6, 1e6)))


def _bagging(
    stored: Entries, members: tuple[Member, ...], runs: tuple[Run, ...], task: Task
) -> Bagging:
    trees = join_trees([member.trees for member in members])
    search, n_columns = None, trees.n_columns
    if stored.has("search"):
        tried = stored.items("search", 1, n_columns)
        search = {each.whole("count", 1, n_columns): each.real("score") for each in tried}
    bagging = Bagging(
        trees=trees,
        max_features=stored.whole("max_features", 1, n_columns),
        min_leaf=stored.whole("min_leaf", 1, MAX_ROWS + 1),
        n_grown=stored.whole("trees_grown", len(trees), 2**63),
        batch_trees=stored.whole("batch_trees", 1, MAX_TREES),
        search=search,
    )
    return restore_kept_rows(stored, bagging, runs) if stored.has("kept_rows") else bagging


def _chosen(stored: Entries) -> frozenset[str]:
    names = stored.raw("chosen")
    usable = type(names) is list and all(type(name) is str for name in names)
    stored.check(usable, "chosen", "is not a list of names")
    return frozenset(names)


def _step(stored: Entries) -> Step:
    return Step(
        name=stored.text("name"),
        settings=stored.text("settings"),
        n_trees=stored.whole("n_trees", 1, 2**31),
        loss=stored.real("loss"),
        weight=stored.real("weight"),
        kept=stored.flag("kept"),
    )


def _oob(stored: Entries, task: Task, runs: tuple[Run, ...], n_curve: int) -> OutOfBag:
    n_rows, counts, confusions = runs[0].sampling.n_rows, task.class_counts.tolist(), []
    require(
        all(run.sampling.n_rows == n_rows and run.sampling.n_draws for run in runs),
        "it has out-of-bag figures, but its trees were not drawn from one set of rows",
    )
    for output, n in zip(stored.items("confusions", len(counts), len(counts)), counts, strict=True):
        cells = output.array("cells", np.int64, (None, 3), (0, MAX_ROWS))
        output.check((cells[:, :2] < n).all(), "cells", "counts a class that does not exist")
        confusions.append(cells)
    n_figures = len(task.figure_names)
    return OutOfBag(
        means=stored.array("means", float, (n_rows, task.width)),
        score=stored.real("score"),
        error_curve=stored.array("error_curve", float, (n_curve,)),
        n_scored=stored.whole("rows_scored", 0, n_rows),
        confusions=tuple(confusions),
        fit=tuple(each.real("value") for each in stored.items("fit", n_figures, n_figures)),
        loss_curve=stored.optional("loss_curve", float, (n_curve,)),
        metric=stored.text("metric") if stored.has("metric") else None,
        decided=stored.flag("decided"),
        forward=restore_forward(stored.part("forward")) if stored.has("forward") else None,
    )
