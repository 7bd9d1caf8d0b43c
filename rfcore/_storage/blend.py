"""A fitted AutoForest as plain values and arrays."""

import math
from typing import Any

import numpy as np

from .._input import MAX_ROWS, Schema
from .._input.targets import class_counts
from .._model.blend import Blend, Member, Step
from .._model.trees import MAX_TREES
from .columns import restore_columns, store_columns
from .entries import Entries, require
from .margins import restore_margins, store_margins
from .runs import restore_weights, store_weights
from .state import (
    restore_chosen,
    restore_classes,
    restore_oob,
    restore_vote,
    store_oob,
)
from .trees import restore_trees, store_trees
from .versions import upgrade_model

_MOST_MEMBERS = 64
_LARGEST = 1e150  # of a weight or an offset


def store_blend(blend: Blend) -> dict[str, Any]:
    vote = blend.vote
    return {
        "columns": store_columns(blend.schema),
        "outputs": blend.classes and [{"classes": each} for each in blend.classes],
        "hard_voting": False,
        "positive_class": int(vote.positive),
        "positive_unsure": bool(vote.unsure),
        "weights": store_weights(blend.weights),
        "bounds": np.array(blend.bounds),
        "decision_threshold": None if vote.threshold is None else float(vote.threshold),
        "chosen": sorted(blend.chosen),
        "members": [_store_member(member) for member in blend.members],
        "offsets": blend.offsets,
        "rows": len(blend.oob.means),
        "oob": store_oob(blend.oob),
        "margins": store_margins(blend.margins),
        "importances": blend.importances,
        "steps": [step._asdict() for step in blend.steps],
        "notes": [{"text": note} for note in blend.notes],
        "digest": int(blend.digest),
    }


def _store_member(member: Member) -> dict[str, Any]:
    floor = None if member.floor is None else float(member.floor)
    return {"trees": store_trees(member.trees), "weight": float(member.weight), "floor": floor}


def restore_blend(state: Any, classifies: bool, version: int) -> Blend:
    """Undo `store_blend`. Raises a DamageError for anything that could mislead a kernel."""
    require(version >= 2, "its format version is older than AutoForest")
    stored = Entries(upgrade_model(state, version), "model")
    schema, classes = restore_columns(stored.raw("columns")), restore_classes(stored, classifies)
    counts, vote = class_counts(classes), restore_vote(stored, classes)
    stored.check(len(counts) <= 1, "outputs", "has more than one output")
    stored.check(not vote.hard, "hard_voting", "is set for an AutoForest")
    width, n_rows = int(counts.sum()) or 1, stored.whole("rows", 1, MAX_ROWS)
    members = stored.items("members", 1, _MOST_MEMBERS)
    return Blend(
        schema=schema,
        classes=classes,
        vote=vote,
        members=tuple(_member(each, schema, counts, width) for each in members),
        offsets=stored.array("offsets", float, (width,), (-_LARGEST, _LARGEST)),
        oob=restore_oob(stored.part("oob"), n_rows, counts.tolist(), width, 1),
        margins=restore_margins(stored.part("margins"), schema, classes),
        importances=stored.array("importances", float, (schema.n_columns,)),
        steps=tuple(map(_step, stored.items("steps", 1, math.inf))),
        notes=tuple(each.text("text") for each in stored.items("notes", 0, math.inf)),
        digest=stored.whole("digest", 0, 2**64 - 1),
        chosen=restore_chosen(stored),
        weights=restore_weights(stored.part("weights"), n_rows),
        bounds=stored.span("bounds"),
    )


def _member(stored: Entries, schema: Schema, counts: np.ndarray, width: int) -> Member:
    weight, floor = stored.real("weight"), stored.real("floor") if stored.has("floor") else None
    stored.check(0 < weight < _LARGEST, "weight", "is not a positive number")
    usable = floor is None or (len(counts) and 0 < floor < _LARGEST)
    stored.check(usable, "floor", "is not a positive number for a classifier")
    own_counts = counts[:0] if floor is None else counts
    trees = restore_trees(stored.part("trees"), schema.level_counts, own_counts)
    stored.check(trees.width == width, "trees", "has another number of outputs than the model")
    return Member(trees, weight, floor)


def _step(stored: Entries) -> Step:
    return Step(
        name=stored.text("name"),
        settings=stored.text("settings"),
        n_trees=stored.whole("n_trees", 1, _MOST_MEMBERS * MAX_TREES),
        loss=stored.real("loss"),
        weight=stored.real("weight"),
        kept=stored.flag("kept"),
    )
