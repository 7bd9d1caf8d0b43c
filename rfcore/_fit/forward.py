"""The forward check: fits on earlier rows predict later ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input.matrices import take_rows
from .._model.forward import Forward
from .._model.model import Model, OutOfBag
from .._model.prediction import by_rows, predict_means
from .._model.sampler import tree_seeds
from .drawing import plan_part
from .settings import Settings
from .timeline import Timeline

# Of the forest's trees, at each origin. Four origins then cost about a third of the forest.
_TREE_SHARE, _LEAST_TREES, _MOST_TREES = 1 / 8, 8, 50


class Forecast(NamedTuple):
    """What one earlier fit says of all rows after it."""

    origin: float
    rows: np.ndarray
    outputs: np.ndarray
    shares: np.ndarray  # the outputs in the terms in which margins are calibrated


@dataclass(frozen=True, eq=False)
class Forecasts:
    timeline: Timeline
    each: list[Forecast]

    def periods(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows between two origins, with the outputs of the fit just before them."""
        times, ends = self.timeline.times, self.timeline.ends[1:]
        near = (times[each.rows] <= end for each, end in zip(self.each, ends, strict=True))
        return [(f.rows[own], f.outputs[own]) for f, own in zip(self.each, near, strict=True)]


# From a mask of the rows to fit on and the numbers of those to predict: outputs and shares.
Refit = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def forecast(timeline: Timeline, refit: Refit) -> Forecasts:
    found = []
    for origin in timeline.origins.tolist():
        rows = np.flatnonzero(timeline.times > origin)
        found.append(Forecast(origin, rows, *refit(timeline.times <= origin, rows)))
    return Forecasts(timeline, found)


def smaller_forests(
    model: Model,
    settings: Settings,
    data: TrainingSet,
    rules: Rules,
    workers: Workers,
    ranks: Ranks | None = None,
) -> Refit:
    """Forests like `model`, of fewer trees."""
    rules, matrix = replace(rules, keep_rows=False), by_rows(data.matrix)

    def means_of(part: TrainingSet, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
        nonlocal ranks
        builder = TreeBuilder(part, workers, ranks)
        trees, ranks = builder.grow(rules, seeds), builder.ranks_for(rules)
        router = trees.router(model.vote.hard)
        return predict_means(router, take_rows(matrix, rows), settings.n_jobs)

    return refit_by(means_of, model, settings, data)


def refit_by(
    means_of: Callable[[TrainingSet, np.ndarray, np.ndarray], np.ndarray],
    model: Model,
    settings: Settings,
    data: TrainingSet,
) -> Refit:
    """`means_of` grows a tree for each seed, and predicts the rows with these numbers."""
    n_trees, n_grown = len(model.trees), 0
    n_trees = min(max(round(_TREE_SHARE * n_trees), _LEAST_TREES), _MOST_TREES, n_trees)

    def refit(earlier: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal n_grown
        seeds = tree_seeds(int(model.trees.seeds[0]), n_grown, n_trees)
        means, n_grown = (
            means_of(plan_part(settings, data, earlier), seeds, rows),
            n_grown + n_trees,
        )
        shares = model.task.as_whole_forest(means, np.full(len(rows), n_trees))
        return model.link.apply(means), shares

    return refit


def with_forward(
    model: Model, forecasts: Forecasts, data: TrainingSet, metric: str | Callable | bool
) -> Model:
    assert isinstance(model.oob, OutOfBag)
    forward = forward_figures(forecasts, model, data, metric, model.oob.means)
    return replace(model, oob=replace(model.oob, forward=forward))


def forward_figures(
    forecasts: Forecasts,
    model: Model,
    data: TrainingSet,
    metric: str | Callable | bool,
    oob_outputs: np.ndarray,
) -> Forward:
    """The score is a mean over the periods, as one over all would credit the drift between them."""
    task, targets, periods = model.task, data.targets, forecasts.periods()
    rows, outputs = map(np.concatenate, zip(*periods, strict=True))
    n_strata = len(np.unique(targets.strata[rows]))
    scored = [(targets.take(own), found) for own, found in periods]
    if any(len(np.unique(t.strata)) < n_strata or not np.ptp(t.values) for t, _ in scored):
        scored = [(targets.take(rows), outputs)]  # a period cannot be scored alone
    scores = [task.score(metric, *each) for each in scored]
    truth, weights = targets.as_numbers(), data.figure_weights / data.figure_weights.sum()
    spread = weights @ ((truth - weights @ truth) ** 2).sum(axis=1)

    def loss(own: np.ndarray, found: np.ndarray) -> float:
        known = ~np.isnan(found[:, 0])
        own, errors = own[known], ((truth[own] - found)[known] ** 2).sum(axis=1)
        return np.average(errors, weights=weights[own]) / (spread or 1) if len(own) else np.nan

    return Forward(
        score=float(np.average(scores, weights=[len(found) for _, found in scored])),
        error=float(task.figures(targets.take(rows), outputs)[0].mean()),
        ends=forecasts.timeline.ends,
        n_rows=np.array([len(own) for own, _ in periods]),
        losses=np.array([loss(*each) for each in periods]),
        oob_losses=np.array([loss(own, oob_outputs[own]) for own, _ in periods]),
    )
