"""The steps of a search, in order, and the record of what each was worth."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from .._model.model import Member, Step
from . import forests
from .candidate import Candidate
from .chains import Recipe, boost
from .columns import screened
from .folds import Folds
from .stacking import choose_weights, combine
from .table import OutOfTimeError, Shape, Table

SAMPLE_ROWS = 20_000  # that the trial forests grow on
_FOREST_TREES = 100
_CLEAR_ERRORS = 2  # standard errors by which fewer columns must lower the loss
_MOST_BOOSTED_CLASSES = 10  # a shallow tree cannot tell more apart
_LEAF_CELLS = 200_000  # rows x values in a leaf, over the leaf size, in a forest on residuals
_MOST_CELLS = 30_000_000  # rows x classes of the scores that each fold keeps


@dataclass
class Search:
    table: Table
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    finalists: dict[int, Candidate] = field(default_factory=dict)  # by place in `steps`
    builds_on: dict[int, int] = field(default_factory=dict)  # from place to place

    def record(self, candidate: Candidate, kept: bool = False) -> None:
        loss = self.table.objective.reported(candidate.loss)
        self.steps.append(
            Step(candidate.name, candidate.settings, candidate.n_trees, loss, 0.0, kept)
        )

    def enter(self, candidate: Candidate | None) -> None:
        if candidate:
            self.finalists[len(self.steps)] = candidate
            self.record(candidate)

    @property
    def least_loss(self) -> float:
        return min(each.loss for each in self.finalists.values())

    def run(self) -> Candidate:
        """The blend, as one candidate."""
        table = self.table
        shape = self._grow_forests()
        if table.objective.truth.size > _MOST_CELLS:
            self.notes.append("With so many rows and classes, no residuals were fitted.")
        elif table.has_time():
            with suppress(OutOfTimeError):
                self._grow_chains(shape)
        if table.ran_out_of_time:
            self.notes.append("The search stopped at time_limit.")
        return self._blend()

    def _grow_forests(self) -> Shape:
        """Enter the best random forest and extra trees, and return the better one's shape."""
        table = self.table
        everything = bag = table.bag(table.has_weight)
        if np.count_nonzero(table.has_weight) > 1.5 * SAMPLE_ROWS:
            bag = table.bag(table.sample(SAMPLE_ROWS))
            self.notes.append(f"The trials grew on {np.count_nonzero(bag.rows):,} sampled rows.")
        tuned = forests.tune(
            table, bag, lambda c: self.record(replace(c, name=f"trial of {c.name}"))
        )
        for forest in tuned:
            if self.finalists and not table.has_time():
                break
            if bag is not everything and table.has_time():
                seeds = table.seeds(10)
                forest = forests.grow_forest(
                    table, everything, forest.shape, seeds, table.workers, True
                )
            while len(forest.trees) < _FOREST_TREES and table.has_time():
                forest = forests.extended(table, everything, forest, 30)
            self.enter(forests.as_candidate(table, forest))
        return tuned[0].shape

    def _grow_chains(self, shape: Shape) -> None:
        table = self.table
        folds, first = Folds(table, table.folds()), _start_of_chains(shape)
        start = forests.fold_forest(folds, first, "forest by fold")
        place = len(self.steps)
        self.enter(start[0])
        if table.has_time() and (narrowed := screened(folds)) and table.has_time():
            name = f"on {narrowed.n_columns:,} of {table.n_columns:,} columns"
            trial = forests.fold_forest(narrowed, first, name)
            if table.objective.clearly_better(trial[0].scores, start[0].scores, _CLEAR_ERRORS):
                folds, start, place = narrowed, trial, len(self.steps)
                self.enter(trial[0])
            else:
                self.record(trial[0])
        for recipe in recipes(table, shape):
            if recipe.out_of_bag or folds.columns[0] is not None:
                self.builds_on[len(self.steps)] = place
            if recipe.out_of_bag:
                self.enter(boost(folds, recipe, math.inf, start))
            else:
                self.enter(boost(folds, recipe, self.least_loss))

    def _blend(self) -> Candidate:
        objective, finalists = self.table.objective, list(self.finalists.values())
        weights = choose_weights(objective, [each.scores for each in finalists])
        members: dict[Member, float] = {}  # a chain shares its first member with another step
        for place, weight in zip(self.finalists, weights.tolist(), strict=True):
            if weight:
                self.steps[place] = self.steps[place]._replace(weight=weight, kept=True)
                if (earlier := self.builds_on.get(place)) is not None:
                    self.steps[earlier] = self.steps[earlier]._replace(kept=True)
                for member in self.finalists[place].members:
                    members[member] = members.get(member, 0) + weight * member.weight
        scores = combine(weights, [each.scores for each in finalists])
        blend = Candidate(
            name="blend",
            settings="",
            members=tuple(replace(member, weight=weight) for member, weight in members.items()),
            offsets=combine(weights, [each.offsets for each in finalists]),
            scores=scores,
            loss=objective.loss(scores),
            importances=combine(weights / weights.sum(), [each.importances for each in finalists]),
        )
        self.record(blend, kept=True)
        return blend


def _start_of_chains(shape: Shape) -> Shape:
    """Few candidates and small leaves: a chain removes bias, and varied trees lower variance."""
    most = 0.45 if shape.extra else 0.25
    return Shape(min(shape.share, most), max(1, shape.min_leaf // 2), None, shape.extra)


def recipes(table: Table, shape: Shape) -> list[Recipe]:
    """The chains to try, given the best forest's shape."""
    n_rows, width = table.n_rows, table.objective.width
    # On a wide table a fixed share of the columns would cost far more than the forest did.
    share = min(1 / 3, max(shape.share, 3 / math.sqrt(table.n_columns)))
    leaf = max(6, shape.min_leaf, n_rows * (width + 4) // _LEAF_CELLS)
    deep = Shape(share * (1.25 if shape.extra else 0.75), leaf, None, shape.extra)
    residual = Recipe("forests on residuals", (deep,), 12, 0.6, 14, out_of_bag=True)
    depth = max(4, round(math.log2(n_rows)) - 6)  # leaves of about 30 drawn rows
    shapes = Shape(share, 5, depth), Shape(3 * share, 3, max(3, depth - 2), extra=True)
    exact = Recipe("boosted trees", shapes[:1] * 6, 1, 0.1, 50, out_of_bag=False)
    extra = Recipe("boosted extra trees", shapes[1:] * 6, 1, 0.15, 50, out_of_bag=False)
    if width == 1:
        return [residual, exact, extra]
    if width > _MOST_BOOSTED_CLASSES:
        return [residual]
    # Each step serves all classes a little, so it must be longer, and one chain is all that pays.
    return [residual, replace(extra if shape.extra else exact, step=0.25, most_rounds=25)]
