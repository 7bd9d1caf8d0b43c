"""The steps of a search, in order, and the record of what each was worth.

Every recipe gets a trial on the first folds. Only those that the blend of the trials keeps are
completed on the others.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._model.model import Step
from . import recipes
from .boosting import Chains, try_chains
from .candidate import Candidate
from .columns import drops_many, screened
from .folds import Folds, count_trial_folds
from .forests import try_forests
from .objective import Judge
from .stacking import Blend, blend_of
from .table import OutOfTimeError, Table

_CLEAR_ERRORS = 1  # standard errors by which fewer columns must lower the loss
_MOST_CELLS = 30_000_000  # rows x classes of the scores that each chain keeps


class Search:
    def __init__(self, table: Table, folds: Folds) -> None:
        self.table, self.folds = table, folds
        self.trial_folds = folds.part(0, count_trial_folds(table, folds))
        self.judge = Judge(table.objective, self.trial_folds.held)
        self.trials: list[Candidate] = []
        self._beaten: list[Candidate] = []  # by the same recipe on other columns
        self.steps: list[Step] = []
        self.notes: list[str] = []

    def run(self) -> Blend:
        table = self.table
        with suppress(OutOfTimeError):
            self._try_all()
        unbeaten = [each for each in self.trials if each not in self._beaten]
        blend = blend_of(self.judge, unbeaten, self.folds)
        self.steps = [
            step_of(self.judge, f"trial of {each.name}", each, kept=each in blend.candidates)
            for each in self.trials
        ]
        finalists = list(blend.candidates)
        with suppress(OutOfTimeError):
            for k, each in enumerate(finalists):
                table.require_time()
                finalists[k] = each.completed(self.folds)
        judge = judge_of(table, finalists)
        if tuple(finalists) != blend.candidates:
            blend = blend_of(judge, finalists, self.folds)
        weights = dict(zip(blend.candidates, blend.weights, strict=True))
        for each in finalists:
            self.steps.append(
                step_of(judge, each.name, each, each in weights, weights.get(each, 0))
            )
        loss = judge_of(table, blend.candidates).loss(blend.scores) * table.objective.loss_unit
        self.steps.append(Step("blend", "", blend.n_trees, loss, 0.0, True))
        if table.ran_out_of_time:
            self.notes.append("The search stopped at time_limit.")
        return blend

    def _try_all(self) -> None:
        """The first forest always grows, so that a time limit leaves a model."""
        table, folds = self.table, self.trial_folds
        first, *others = recipes.forest_shapes(table)
        self.trials.append(try_forests(table, first, folds))
        if table.objective.truth.size > _MOST_CELLS:
            self.notes.append("With so many rows and classes, no trees were boosted.")
        else:
            self._try_boosting()
        for shape in others:
            table.require_time()
            self.trials.append(try_forests(table, shape, folds))

    def _try_boosting(self) -> None:
        table, folds = self.table, self.trial_folds
        first, *others = recipes.boosting_recipes(table)

        def attempt(recipe: recipes.Recipe, folds: Folds) -> Candidate:
            rival = min(self.judge.loss(each.scores) for each in self.trials)
            rounds = [each.n_rounds for each in self.trials if isinstance(each, Chains)]
            self.trials.append(try_chains(table, recipe, folds, rival, max(rounds, default=0)))
            return self.trials[-1]

        if drops_many(table, narrow := screened(table, folds)):
            on_few, on_all = attempt(first, narrow), attempt(first, folds)
            if self.judge.clearly_better(on_few.scores, on_all.scores, _CLEAR_ERRORS):
                folds = narrow
            self._beaten.append(on_all if folds is narrow else on_few)
        else:
            attempt(first, folds)
        for recipe in others:
            attempt(recipe, folds)


def judge_of(table: Table, candidates: Sequence[Candidate]) -> Judge:
    """On the rows that all of them held out."""
    return Judge(table.objective, ~np.isnan(np.sum([each.scores[:, 0] for each in candidates], 0)))


def step_of(judge: Judge, name: str, candidate: Candidate, kept: bool, weight: float = 0) -> Step:
    loss = judge.loss(candidate.scores) * judge.objective.loss_unit
    return Step(name, candidate.settings, candidate.n_trees, loss, float(weight), kept)
