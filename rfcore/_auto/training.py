"""One call of an AutoForest's `fit`: from the user's table to a blend."""

import math
import time
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.sklearn import InvalidParameterError
from .._base.threads import Workers
from .._fit.drawing import read_weights, require_two_groups, with_copies
from .._fit.entities import warn_of_unnamed_entities
from .._fit.margins import fit_margins
from .._fit.oob import oob_figures
from .._fit.parameters import check_value
from .._fit.resolving import resolve_vote
from .._fit.side_forests import SideForests
from .._fit.tuning import with_best_threshold
from .._grow.training_set import TrainingSet
from .._input import read_training
from .._input.fingerprint import digest_rows
from .._input.groups import read_groups
from .._input.targets import read_targets
from .._input.weights import floored
from .._model.blend import Blend, Member
from .._model.sampling import Sampling, even_odds
from .candidate import Candidate
from .extremes import blurred, bounds_of, without_strays
from .forests import grow_forest, usual_shape
from .search import Search
from .table import Shape, Table

_LEAST_ROWS = 50  # with fewer, out-of-bag losses are too noisy to choose by
_LEAST_GROUPS = 10  # two for each fold
_PLAIN_TREES = 100
_NO_FLOOR = 1e-15  # keeps a logarithm finite, and a share as it is


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """Past the first two, the fields are the public parameters of the same names."""

    owner: str
    classifies: bool
    categorical_features: Any
    time_limit: float | None
    n_jobs: int | None
    random_state: Any
    verbose: int
    pos_label: Any = None
    decision_threshold: float | str | None = None
    voting: str = "soft"
    oob_score: bool = True


def train(settings: Settings, X: Any, y: Any, sample_weight: Any, groups: Any) -> Blend:
    _check(settings)
    data = read_data(
        X,
        y,
        sample_weight,
        groups,
        settings.classifies,
        settings.categorical_features,
        settings.n_jobs,
    )
    deadline = time.monotonic() + float(settings.time_limit or math.inf)
    targets, seed = data.targets, draw_seed(settings.random_state)
    vote = resolve_vote(settings, targets, data.weights.given(targets))
    with Workers(settings.n_jobs, settings.verbose) as workers:
        tamed, n_strays, bounds = targets, 0, (-math.inf, math.inf)
        if targets.classes is None:
            tamed, n_strays = without_strays(SideForests(data, seed, workers))
            bounds = bounds_of(tamed.values[data.figure_weights > 0, 0])
        table = Table(replace(data, targets=tamed), seed, deadline, workers)
        search = Search(table)
        if n_strays:
            search.notes.append(
                f"{n_strays} target(s) lay far beyond all others, and were pulled in."
            )
        if reason := _why_plain(table):
            found, outputs = _plain_forest(table)
            search.record(found, kept=True)
            search.notes.append(f"This is a plain forest, because {reason}.")
        else:
            found = search.run()
            outputs = table.objective.outputs(found.scores).clip(*bounds)
        side = SideForests(data, seed, workers, table.ranks(False, workers))
        if not data.has_groups:
            warn_of_unnamed_entities(side)
        margins = fit_margins(side, outputs, found.importances)
        digest = digest_rows(data.matrix, targets, workers)

    members = found.members
    if targets.classes is None:
        members = tuple(blurred(each, math.sqrt(search.steps[-1].loss)) for each in members)
    scored = table.has_weight & ~np.isnan(outputs[:, 0])
    chosen = frozenset(["decision_threshold"] * (settings.decision_threshold == "oob"))
    if chosen:
        weights = data.figure_weights[scored]
        vote = with_best_threshold(vote, targets.take(scored), outputs[scored], weights)
    curves = np.full(1, np.nan), np.full(1, search.steps[-1].loss)
    return Blend(
        schema=data.schema,
        classes=targets.classes,
        vote=vote,
        members=members,
        offsets=table.objective.base + found.offsets,
        oob=oob_figures(targets, outputs, scored, vote, True, *curves),
        margins=margins,
        importances=found.importances,
        steps=tuple(search.steps),
        notes=tuple(search.notes),
        digest=digest,
        chosen=chosen,
        weights=data.weights,
        bounds=bounds,
    )


def _check(settings: Settings) -> None:
    for name in ["n_jobs", "random_state", "verbose"] + [
        "decision_threshold"
    ] * settings.classifies:
        check_value(name, getattr(settings, name), settings.owner, settings.classifies)
    limit = settings.time_limit
    is_number = isinstance(limit, Real) and not isinstance(limit, bool)
    if limit is not None and not (is_number and limit > 0):
        raise InvalidParameterError(
            f"The 'time_limit' parameter of {settings.owner} must be a number of seconds above 0 "
            f"or None. Got {limit!r} instead."
        )


def read_data(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    classifies: bool,
    categorical_features: Any,
    n_jobs: int | None = 1,
) -> TrainingSet:
    """Weights weigh the rows and leave the draws even, so heavy rows are out of bag too."""
    schema, matrix = read_training(X, categorical_features)
    n_rows = matrix.shape[0]
    targets = read_targets(y, n_rows, classifies)
    if (n_outputs := targets.values.shape[1]) > 1:
        raise ValueError(
            f"An AutoForest needs one output, and y has {n_outputs}. Fit one for each column of y, "
            "or use a random forest."
        )
    given = None if groups is None else read_groups(groups, n_rows)
    row_weights, units = with_copies(
        read_weights(sample_weight, targets), matrix, targets, given, n_jobs
    )
    weights: Any = row_weights.in_figures(targets)
    counted = weights > 0
    even = weights[counted].min() == weights.max()
    weights = None if even else floored(weights / weights[counted].mean())
    n_units = int(np.count_nonzero(counted))
    if units is not None:
        require_two_groups(n_units := len(np.unique(units[counted])))
    sampling = Sampling(n_rows, n_units, even_odds(counted, units), groups=units)
    return TrainingSet(schema, matrix, targets, sampling, weights, row_weights, given is not None)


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
