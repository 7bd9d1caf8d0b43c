"""One call of an AutoForest's `fit`: from a training set to a model."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._fit.entities import warn_of_unnamed_entities
from .._fit.margins import fit_margins
from .._fit.oob import oob_figures
from .._fit.settings import Settings
from .._fit.side_forests import SideForests
from .._fit.training import task_of
from .._grow.training_set import TrainingSet
from .._input.fingerprint import digest_rows
from .._model.links import Bounded, Link, Softmax
from .._model.model import Member, Model
from .._model.runs import Run
from .candidate import Candidate
from .extremes import blurred, bounds_of, without_strays
from .forests import grow_forest, usual_shape
from .search import Search
from .table import Shape, Table

_LEAST_ROWS = 50  # with fewer, out-of-bag losses are too noisy to choose by
_LEAST_GROUPS = 10  # two for each fold
_PLAIN_TREES = 100
_NO_FLOOR = 1e-15  # keeps a logarithm finite, and a share as it is


def search_model(settings: Settings, data: TrainingSet) -> Model:
    """`data` is from `plan_even_draws`."""
    deadline = time.monotonic() + float(settings.time_limit or math.inf)
    targets, seed = data.targets, draw_seed(settings.random_state)
    task: Any = task_of(settings, data)
    if task.n_outputs > 1:
        raise ValueError(
            f"An AutoForest needs one output, and y has {task.n_outputs}. Fit one for each column "
            "of y, or use a random forest."
        )
    with Workers(settings.n_jobs, settings.verbose) as workers:
        tamed, notes = targets, []
        link: Link = Softmax()
        if targets.classes is None:
            tamed, n_strays = without_strays(SideForests(data, seed, workers))
            link = Bounded(*bounds_of(tamed.values[data.figure_weights > 0, 0]))
            notes = [f"{n_strays} target(s) lay far beyond all others, and were pulled in."] * bool(
                n_strays
            )
        table = Table(replace(data, targets=tamed), seed, deadline, workers)
        search = Search(table, notes=notes)
        if reason := _why_plain(table):
            found, outputs = _plain_forest(table)
            search.record(found, kept=True)
            search.notes.append(f"This is a plain forest, because {reason}.")
        else:
            found = search.run()
            outputs = link.apply(table.objective.widened(found.scores))
        side = SideForests(data, seed, workers, table.ranks(False, workers))
        warn_of_unnamed_entities(side)
        margins = fit_margins(task, side, outputs, found.importances)
        digest = digest_rows(data.matrix, targets, workers)

    loss = search.steps[-1].loss
    members = tuple(
        blurred(each, math.sqrt(loss)) if isinstance(link, Bounded) else each
        for each in found.members
    )
    scored = table.has_weight & ~np.isnan(outputs[:, 0])
    if "decision_threshold" in settings.self_tuned:
        weights = data.figure_weights[scored]
        task = task.with_best_threshold(targets.take(scored), outputs[scored], weights)
    n_trees, drawn = sum(len(each.trees) for each in members), replace(data.sampling, weights=None)
    return Model(
        schema=data.schema,
        task=task,
        members=members,
        runs=(Run(n_trees, targets.usual_criterion, drawn, digest, data.weights),),
        oob=oob_figures(task, targets, outputs, scored, True, np.full(1, np.nan), np.full(1, loss)),
        offsets=table.objective.base + found.offsets,
        link=link,
        chosen=frozenset(settings.self_tuned),
        margins=margins,
        stated_importances=found.importances,
        steps=tuple(search.steps),
        notes=tuple(search.notes),
    )


def _why_plain(table: Table) -> str | None:
    targets = table.data.targets.values[table.has_weight]
    if targets.min() == targets.max():
        return "y has one class" if table.objective.classifies else "y is constant"
    if len(targets) < _LEAST_ROWS:
        return f"a search needs {_LEAST_ROWS} rows"
    if table.n_units < _LEAST_GROUPS:
        return f"a search needs {_LEAST_GROUPS} groups"
    return None


def _plain_forest(table: Table) -> tuple[Candidate, np.ndarray]:
    """A random forest's defaults, and its out-of-bag means, which are NaN where it has none."""
    objective, bag = table.objective, table.bag(table.has_weight)
    shape = usual_shape(table) if objective.classifies else Shape(1.0)
    forest = grow_forest(table, bag, shape, table.seeds(_PLAIN_TREES), table.workers, True)
    member = Member(forest.trees, 1.0, _NO_FLOOR if objective.classifies else None)
    scores = objective.narrow(member.term(means := forest.means(table)) - objective.base)
    candidate = Candidate(
        name="random forest",
        settings=shape.describe(table.n_columns),
        members=(member,),
        offsets=-objective.base,
        scores=scores,
        loss=objective.loss(scores),
        importances=forest.trees.importances(),
    )
    return candidate, np.where(forest.counts[:, None] > 0, means, np.nan)
