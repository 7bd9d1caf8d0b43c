"""Decides which trees may judge which training rows.

A tree may judge a row if it drew neither that row nor a copy of it. Where that leaves too few
trees, as with many copies or heavy weights, stand-in trees are grown by the forest's own settings,
each without one fold of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._base.threads import Workers
from .._fit.drawing import plan_draws
from .._fit.resolving import resolve_rules
from .._fit.settings import Settings
from .._grow.bagging import TreeBuilder
from .._model.model import Model
from .._model.runs import Run
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling
from .._model.trees import join_trees
from ._training_rows import TrainingRows

N_FOLDS = 5
# The least share of the trees that must judge a row. A bootstrap gives 37%, and two copies 14%.
# A mean of few trees predicts worse than the forest, but scores of single trees do not suffer.
FOR_TREES, FOR_FOREST = 0.05, 0.2
_TOLERATED = 0.02  # of a class's weight


class NothingToScoreError(ValueError):
    """No tree has enough out-of-bag rows."""


@dataclass(frozen=True, eq=False)
class Seen:
    """Takes the place of a `Sampling` for scoring: its bags hold all that a tree may not judge."""

    n_rows: int
    n_draws: int
    groups: np.ndarray | None
    counted: np.ndarray
    chances: np.ndarray
    mark_in_bag: Callable[..., None]

    @property
    def sampler(self) -> "Seen":
        return self

    def has_weight(self) -> np.ndarray:
        return self.counted

    def out_of_bag_chances(self) -> np.ndarray:
        return self.chances


def with_copies_in_bag(model: Model, rows: TrainingRows) -> Model:
    """The same trees, each counted as having drawn the copies of its rows too."""
    if rows.copies is None:
        return model
    runs = tuple(replace(run, sampling=_widened(run.sampling, rows)) for run in model.runs)
    is_same = all(new.sampling is old.sampling for new, old in zip(runs, model.runs, strict=True))
    return model if is_same else replace(model, runs=runs, oob="copies")


def _widened(sampling: Sampling, rows: TrainingRows) -> Any:
    assert rows.copies is not None
    n_rows, copies, counted = sampling.n_rows, rows.copies, rows.weights > 0
    drawn_as = np.arange(n_rows) if sampling.groups is None else sampling.groups
    ways = np.unique(copies * np.int64(n_rows) + drawn_as, return_index=True)[1]
    if len(ways) == copies.max() + 1:  # copies are drawn together
        return sampling
    chances = np.ones(copies.max() + 1)
    np.multiply.at(chances, copies[ways], sampling.out_of_bag_chances()[ways])

    def mark(seeds: np.ndarray, bags: np.ndarray, stop: np.ndarray | None = None) -> None:
        sampling.sampler.mark_in_bag(seeds, bags, stop)
        for bag in bags:
            drawn = np.zeros(len(chances), bool)
            drawn[copies[np.unpackbits(bag, count=n_rows, bitorder="little").view(bool)]] = True
            bag[:] = np.packbits(drawn[copies], bitorder="little")

    return Seen(n_rows, sampling.n_draws, sampling.groups, counted, chances[copies], mark)


def has_enough_judges(model: Model, rows: TrainingRows, least: float) -> bool:
    n_judges = sum(run.n_trees * run.sampling.out_of_bag_chances() for run in model.runs)
    return are_few(np.less(n_judges, least * len(model.trees)), rows)


def are_few(marked: np.ndarray, rows: TrainingRows) -> bool:
    """Whether the marked rows hold little of the weight, and little of each class's."""
    weights, slots = rows.weights, rows.targets.strata
    return all(
        (np.bincount(each, weights * marked) <= _TOLERATED * np.bincount(each, weights)).all()
        for each in slots.T
    )


def stand_in(
    model: Model, settings: Settings, rows: TrainingRows, n_trees: int, workers: Workers
) -> Model:
    """The model with this many other trees, which are shared out among the folds."""
    matrix, targets, groups = rows.matrix, rows.targets, rows.groups
    folds = deal_folds(rows)
    if (n_folds := int(folds.max()) + 1) < 2:
        raise NothingToScoreError(
            "No tree has out-of-bag rows that can be scored, since all rows are copies of one, or "
            "in its group. Fit on more rows."
        )
    rules = resolve_rules(settings, model.schema, targets)
    rules = replace(
        rules,
        max_features=model.bagged.max_features,
        min_leaf=model.bagged.min_leaf,
        keep_rows=False,
    )
    plan = partial(plan_draws, replace(settings, bootstrap=True, max_samples=None), model.schema)
    seeds, runs, parts, ranks = tree_seeds(int(model.trees.seeds[0]), 0, n_trees), [], [], None
    counted, drawn = rows.weights > 0, model.runs[-1].sampling.n_draws
    for fold, own in enumerate(np.array_split(seeds, min(n_folds, n_trees))):
        kept = folds != fold
        data = plan(matrix, targets, rows.sample_weight * kept, groups)
        if (data.sampling.groups is None) == (groups is None):  # the same things are drawn
            data = replace(data, sampling=_scaled(data.sampling, drawn * kept[counted].mean()))
        builder = TreeBuilder(data, workers, ranks)
        parts.append(builder.grow(rules, own))
        ranks, mark = builder.ranks_for(rules), partial(_mark_rows, kept)
        seen: Any = Seen(len(kept), drawn, groups, counted, np.full(len(kept), 1 / N_FOLDS), mark)
        runs.append(Run(len(own), rules.criterion, seen, 0))
    return model.with_trees(join_trees(parts), runs, oob="stand-in")


def _mark_rows(marked: np.ndarray, seeds: np.ndarray, bags: np.ndarray, stop: Any = None) -> None:
    bags[:] = np.packbits(marked, bitorder="little")


def _scaled(sampling: Sampling, n_draws: float) -> Sampling:
    """As near to this many draws as can be made."""
    sizes = [len(each) for each in sampling.strata()]
    each = max(1, round(n_draws / len(sizes)))
    return replace(sampling, n_draws=len(sizes) * (each if sampling.replace else min(each, *sizes)))


def deal_folds(rows: TrainingRows) -> np.ndarray:
    """A fold for each row, or -1 if its unit has no weight. Classes are spread evenly."""
    counted = np.flatnonzero(rows.weights)
    units, first = np.unique(rows.units[counted], return_index=True)
    order = np.random.default_rng(0).permutation(len(first))
    order = order[rows.targets.strata[counted[first[order]], 0].argsort(kind="stable")]
    folds = np.full(rows.units.max() + 1, -1)
    folds[units[order]] = np.arange(len(units)) % N_FOLDS
    return folds[rows.units]
