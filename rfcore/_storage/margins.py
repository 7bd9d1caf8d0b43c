"""The stored form of what calibrates intervals and sets."""

import math
from typing import Any

import numpy as np

from .._input import MAX_ROWS, Schema
from .._input.targets import class_counts
from .._model.margins import (
    Intervals,
    Ladders,
    LaterIntervals,
    LaterSets,
    Margins,
    Sets,
    Trend,
    Unseen,
)
from .._tasks import Task
from .._tasks.regression import MAX_TARGET
from .entries import LARGEST, Entries, narrow_floats, narrow_integers
from .forward import restore_horizons, store_horizons
from .trees import restore_trees, store_trees

_AMOUNTS = (-1e6 * MAX_TARGET, 1e6 * MAX_TARGET)  # predictions and errors; products stay finite
_DOUBTS = (-1 - 1e-9, 0)
_MOST_UNSEEN = 16


def store_margins(margins: Margins) -> dict[str, Any]:
    ladders = margins.doubts if isinstance(margins, Sets) else margins.distances
    stored = _store_ladders(ladders) | {
        "later": margins.later and _store_later(margins.later),
        "holds_answer": margins.holds_answer,
        "unseen": [
            {"column": u.column, "trees": store_trees(u.trees), "margins": store_margins(u.margins)}
            for u in margins.unseen
        ],
    }
    if isinstance(margins, Sets):
        return stored
    return stored | {
        "knots": margins.trend.knots,
        "shifts": margins.trend.shifts,
        "scales": margins.trend.scales,
        "spread": margins.spread and store_trees(margins.spread),
        "oob_spread": margins.oob_spread,
        "limits": np.array(margins.limits),
        "bounds": np.array(margins.bounds),
    }


def _store_ladders(ladders: Ladders) -> dict[str, Any]:
    return {
        "rungs": narrow_integers(ladders.counts),
        "values": narrow_floats(ladders.values),
        "ranks": narrow_floats(ladders.ranks),
    }


def _store_later(later: LaterIntervals | LaterSets) -> dict[str, Any]:
    stored = store_horizons(later.horizons)
    if isinstance(later, LaterSets):
        return stored | _store_ladders(later.doubts)
    return stored | _store_ladders(later.distances) | {"sizes": later.sizes, "power": later.power}


def _later_sets(stored: Entries, schema: Schema, n_classes: int) -> LaterSets:
    horizons, doubts = restore_horizons(stored, schema), _ladders(stored, _DOUBTS)
    n_ladders = len(horizons.knots) * n_classes
    stored.check(len(doubts.counts) == n_ladders, "rungs", "miscounts the bands and classes")
    return LaterSets(horizons, doubts)


def _later_intervals(stored: Entries, schema: Schema) -> LaterIntervals:
    horizons, distances = restore_horizons(stored, schema), _ladders(stored, (0, LARGEST))
    sizes = stored.array("sizes", float, horizons.knots.shape, (math.ulp(0), _AMOUNTS[1]))
    stored.check((np.diff(sizes) >= 0).all(), "sizes", "falls")
    stored.check(0 <= stored.real("power") <= 1, "power", "is not from 0 to 1")
    stored.check(len(distances.counts) == 1, "rungs", "is not for one ladder")
    return LaterIntervals(horizons, sizes, stored.real("power"), distances)


def restore_margins(stored: Entries, schema: Schema, task: Task) -> Margins:
    unseen = tuple(_unseen(u, schema, task) for u in stored.items("unseen", 0, _MOST_UNSEEN))
    holds_answer = stored.flag("holds_answer")
    later = stored.part("later") if stored.has("later") else None
    if task.classes is not None:
        doubts = _ladders(stored, _DOUBTS)
        stored.check(len(doubts.counts) == task.width, "rungs", "miscounts the classes")
        return Sets(
            doubts, unseen, holds_answer, _later_sets(later, schema, task.width) if later else None
        )
    knots = stored.array("knots", float, (None,), _AMOUNTS)
    stored.check(len(knots) and (np.diff(knots) > 0).all(), "knots", "is empty or does not ascend")
    trend = Trend(
        knots,
        stored.array("shifts", float, knots.shape, _AMOUNTS),
        stored.array("scales", float, knots.shape, (math.ulp(0), _AMOUNTS[1])),
    )
    spread = oob_spread = None
    if stored.has("spread"):
        spread = restore_trees(stored.part("spread"), schema.level_counts, class_counts(None))
        sizes = spread.n_outputs == 1 and spread.leaf_value.min() >= 0
        stored.check(sizes, "spread", "does not predict one size of 0 or more")
        oob_spread = stored.array("oob_spread", np.float32, (None,), (0, MAX_ROWS))
    distances = _ladders(stored, (0, LARGEST))
    usable = len(distances.counts) == 1 or (len(distances.counts) == 2 and distances.counts[1])
    stored.check(usable, "rungs", "is not for one or two ladders")
    ends = stored.span("limits"), stored.span("bounds")
    ahead = _later_intervals(later, schema) if later else None
    return Intervals(trend, distances, *ends, spread, oob_spread, unseen, holds_answer, ahead)


def _ladders(stored: Entries, bounds: tuple[float, float]) -> Ladders:
    counts = stored.array("rungs", np.int64, (None,), (0, MAX_ROWS))
    values = stored.array("values", float, (int(counts.sum()),), bounds)
    ranks = stored.array("ranks", float, values.shape, (0, 2 * MAX_ROWS))
    for name, rising in (("values", values), ("ranks", ranks)):
        falls = np.flatnonzero(np.diff(rising) < 0) + 1
        stored.check(np.isin(falls, counts.cumsum()).all(), name, "is not sorted in each ladder")
    return Ladders(counts, values, ranks)


def _unseen(stored: Entries, schema: Schema, task: Task) -> Unseen:
    column = stored.whole("column", 0, schema.n_columns - 1)
    stored.check(schema.level_counts[column] >= 0, "column", "is not a category")
    trees = restore_trees(stored.part("trees"), schema.level_counts, task.class_counts)
    stored.check(trees.n_outputs == 1, "trees", "has several outputs")
    return Unseen(column, trees, restore_margins(stored.part("margins"), schema, task))
