"""An AutoForest on rows in time order: its forward check, and a search for later rows."""

import math
import time

import numpy as np

from .._fit.forward import Refit
from .._fit.timeline import Timeline
from .._model.model import Step
from . import recipes
from .folds import Fold, Folds, random_folds
from .forests import try_forests
from .search import Search, judge_of
from .stacking import Blend
from .table import OutOfTimeError, Table

SEARCH_SHARE = 0.75  # of the time limit; the forward check has the rest


def refitting(table: Table, blend: Blend) -> Refit:
    """Out of time, a small forest stands in for the blend."""

    def refit(earlier: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        later = np.zeros(table.n_rows, bool)
        later[rows] = True
        folds = Folds((Fold(earlier, later),))
        try:
            table.require_time()
            scores = blend.refitted(folds, hasty=True).scores
        except OutOfTimeError:
            scores = try_forests(table, recipes.plain_shape(table), folds).scores
        outputs = table.objective.outputs(scores[rows])
        return outputs, outputs

    return refit


def forward_folds(timeline: Timeline) -> Folds:
    """The latest first, since it is most like what will follow."""
    times, ends = timeline.times, timeline.ends.tolist()
    folds = [
        Fold(times <= start, (start < times) & (times <= end))
        for start, end in zip(ends[-2::-1], ends[:0:-1], strict=True)
    ]
    return Folds(tuple(folds))


def search_ahead(table: Table, timeline: Timeline) -> tuple[Blend, list[Step], list[str]]:
    """Recipes, rounds and weights are chosen on later rows, and then fitted to all."""
    search, deadline = Search(table, forward_folds(timeline)), table.deadline
    table.deadline -= (deadline - time.monotonic()) / 2 if math.isfinite(deadline) else 0
    blend, folds = search.run(), random_folds(table)
    table.deadline, table.ran_out_of_time = deadline, False
    try:
        blend = blend.refitted(folds)
    except OutOfTimeError:
        blend = Blend((try_forests(table, recipes.plain_shape(table), folds),), (1.0,))
        search.notes.append("time_limit left no time to fit the blend, so this is a small forest.")
    loss = judge_of(table, blend.candidates).loss(blend.scores) * table.objective.loss_unit
    steps = [step._replace(name=f"{step.name}, on later rows") for step in search.steps]
    steps.append(Step("blend", "", blend.n_trees, loss, 0.0, True))
    return blend, steps, search.notes
