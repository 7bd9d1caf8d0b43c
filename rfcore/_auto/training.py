"""One call of an AutoForest's `fit`: from a training set to a model."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._fit.entities import warn_of_unnamed_entities
from .._fit.forward import forecast, with_forward
from .._fit.margins import fit_margins
from .._fit.oob import oob_figures
from .._fit.probes import probes_of
from .._fit.resolving import resolve_rules
from .._fit.settings import Settings
from .._fit.side_forests import SideForests
from .._fit.timeline import find_time_column, timeline_of
from .._fit.training import task_of
from .._grow.training_set import TrainingSet
from .._input.fingerprint import digest_rows
from .._model.model import Model
from .._model.runs import Run
from . import ahead
from .class_losses import Brier, LogLoss
from .folds import random_folds
from .forests import plain_forest
from .number_losses import Deviance, Quantile, SquaredError
from .objective import Objective
from .recipes import plain_shape
from .search import Search, judge_of, step_of
from .stacking import Blend
from .table import Table

OBJECTIVES: dict[str, type[Objective]] = {
    "brier": Brier,
    "log_loss": LogLoss,
    "squared_error": SquaredError,
    "absolute_error": Quantile,
    "quantile": Quantile,
    "poisson": Deviance,
    "gamma": Deviance,
    "tweedie": Deviance,
}
_LEAST_ROWS = 50  # with fewer, out-of-bag losses are too noisy to choose by
_LEAST_GROUPS = 10  # two for each fold


def search_model(settings: Settings, data: TrainingSet) -> Model:
    """`data` is from `plan_even_draws`."""
    began, limit = time.monotonic(), float(settings.time_limit or math.inf)
    time_column = find_time_column(settings, data.schema, data.matrix)
    timeline = timeline_of(settings, data, time_column)
    deadline = began + limit * (ahead.SEARCH_SHARE if timeline else 1)
    targets, seed = data.targets, draw_seed(settings.random_state)
    task: Any = task_of(settings, data)
    if task.n_outputs > 1:
        raise ValueError(
            f"An AutoForest needs one output, and y has {task.n_outputs}. Fit one for each column "
            "of y, or use a random forest."
        )
    rules, kind = resolve_rules(settings, data.schema, targets), OBJECTIVES[str(settings.loss)]
    with Workers(settings.n_jobs, settings.verbose) as workers:
        tamed, notes = kind.tamed(SideForests(data, seed, workers), settings)
        weights = data.sampling.has_weight() * 1.0 if data.row_weights is None else data.row_weights
        objective = kind(tamed, weights, settings)
        table = Table(replace(data, targets=tamed), objective, rules, seed, deadline, workers)
        if reason := _why_plain(table):
            forest = plain_forest(table, plain_shape(table))
            blend, judge = Blend((forest,), (1.0,)), judge_of(table, [forest])
            steps = [step_of(judge, forest.name, forest, kept=True)]
            notes.append(f"This is a plain forest, because {reason}.")
        elif timeline and settings.time_feature != "auto":
            blend, steps, remarks = ahead.search_ahead(table, timeline)
            notes += remarks
        else:
            search = Search(table, random_folds(table))
            blend, steps = search.run(), search.steps
            notes += search.notes
        found, outputs = blend.fitted(), objective.outputs(blend.scores)
        table.deadline, table.ran_out_of_time = began + limit, False
        forecasts = forecast(timeline, ahead.refitting(table, blend)) if timeline else None
        side = SideForests(data, seed, workers, table.ranks)
        warn_of_unnamed_entities(side)
        margins = fit_margins(task, side, outputs, found.importances, forecasts)
        probes = probes_of(data.matrix, workers)
        digest = digest_rows(data.matrix, targets, workers)

    scored = table.has_weight & ~np.isnan(outputs[:, 0])
    if "decision_threshold" in settings.self_tuned:
        weights = data.figure_weights[scored]
        task = task.with_best_threshold(targets.take(scored), outputs[scored], weights)
    squared = _squared_loss(objective, outputs, scored)
    drawn = replace(data.sampling, weights=None)
    model = Model(
        schema=data.schema,
        task=task,
        members=tuple(objective.discreet(each, math.sqrt(squared)) for each in found.members),
        runs=(
            Run(blend.n_trees, targets.usual_criterion, drawn, digest, data.weights, probes=probes),
        ),
        oob=oob_figures(
            task, targets, outputs, scored, True, np.full(1, np.nan), np.full(1, squared)
        ),
        offsets=objective.base + found.offsets,
        link=objective.link,
        chosen=frozenset(settings.self_tuned),
        margins=margins,
        stated_importances=found.importances,
        steps=tuple(steps),
        step_loss=objective.name,
        notes=tuple(notes),
        time_column=time_column,
    )
    return with_forward(model, forecasts, data, True) if forecasts else model


def _squared_loss(objective: Objective, outputs: np.ndarray, scored: np.ndarray) -> float:
    """The task's own loss, whichever the search lowered. Of two classes, one stands for both."""
    errors = (outputs[scored] - objective.targets.take(scored).as_numbers())[:, -objective.width :]
    weights = objective.weights[scored]
    return float(np.einsum("i,ik,ik->", weights / (weights.sum() or 1), errors, errors))


def _why_plain(table: Table) -> str | None:
    targets = table.data.targets.values[table.has_weight]
    if targets.min() == targets.max():
        return table.objective.constant
    if len(targets) < _LEAST_ROWS:
        return f"a search needs {_LEAST_ROWS} rows"
    if table.n_units < _LEAST_GROUPS:
        return f"a search needs {_LEAST_GROUPS} groups"
    return None
