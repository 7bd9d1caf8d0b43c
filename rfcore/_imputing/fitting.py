"""One call of an imputer's `fit`.

Forests take gaps as they are, so the first pass needs no initial guess. A later pass grows forests
on the fills of the one before. Those fills were made from the very cells that it predicts, which
flatters its out-of-bag rows, so errors and choices come from the first pass.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.arrays import number_by_first_row
from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._fit.copies import find_copies
from .._fit.oob import OutOfBagSums
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks, rank_columns
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import Matrix, Schema
from .._input.tables import Table
from .._input.targets import Targets
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling, even_odds
from .._model.trees import Trees
from .._tasks.voting import Vote
from . import judging
from .imputation import Filler, Imputation, Stage
from .neighbours import MOST_INPUTS, pick_inputs, some_of
from .sheet import Sheet
from .steps import grain_of

MOST_LEVELS = 1000  # the commonest of a column; no gap gets another
_MOST_ROWS = 50_000  # of one forest, of which there may be thousands
_MOST_LEAVES = 10_000  # roughly, in a tree
_MOST_SHARES = 1 << 24  # rows x levels
_LEAST_ROWS = 5
_FIRST_LEAF, _NOISE_LEAF = 3, 10
_FEW_CANDIDATES = 3  # else half of the inputs
_FEW_GAPS = 0.01  # of a forest's input cells, whose fills would hardly change it


@dataclass(frozen=True)
class Plan:
    """The parameters that shape a fit."""

    n_estimators: int
    max_iter: int
    n_jobs: int | None
    random_state: Any
    verbose: int


def fit_imputation(plan: Plan, schema: Schema, matrix: Matrix, table: Table | None) -> Imputation:
    """A sparse X has no `table`."""
    sheet = Sheet(matrix, schema.n_columns)
    had_gaps = np.isin(np.arange(schema.n_columns), list(sheet.gaps))
    targets = [j for j in schema.used.tolist() if schema.kinds[j] != "text"]
    with Workers(plan.n_jobs, plan.verbose) as workers:
        no_targets = Targets(np.zeros((sheet.n_rows, 1)), None)
        copies = find_copies(matrix, no_targets, workers)
        fit = _Fit(plan, schema, sheet, copies and copies.groups, workers)
        inputs = pick_inputs(sheet, schema, targets, fit.seed)
        fillers = {j: each for j in targets if (each := fit.first(j, inputs[j], table))}
        model = Imputation(schema, fillers, plan.max_iter, had_gaps)
        for turn in range(1, plan.max_iter):
            model.fill_once(sheet, turn - 1, plan.n_jobs)
            fit.forget_ranks()
            fillers = {j: fit.again(j, each) for j, each in fillers.items()}
            model = replace(model, fillers=fillers)
    return model


class _Fit:
    def __init__(
        self, plan: Plan, schema: Schema, sheet: Sheet, groups: np.ndarray | None, workers: Workers
    ) -> None:
        self.plan, self.schema, self.sheet, self.workers = plan, schema, sheet, workers
        self.seed, self._n_seeds, self._groups = draw_seed(plan.random_state), 0, groups
        self._is_narrow = len(schema.drawable) <= MOST_INPUTS + 1
        self._whole: tuple[np.ndarray, Ranks] | None = None
        self._gap_counts = np.zeros(schema.width)
        self._gap_counts[list(sheet.gaps)] = list(map(len, sheet.gaps.values()))

    def forget_ranks(self) -> None:
        self._whole = None

    def first(self, j: int, inputs: np.ndarray, table: Table | None) -> Filler | None:
        """None if the column holds nothing to fill with."""
        cells, field = self.sheet.given(j), self.schema.fields[j]
        known = cells[np.isfinite(cells)]
        if not len(known) or (field.levels is not None and known.max() < 0):
            return None
        if field.levels is not None:
            filler = _of_levels(known)
        else:
            step, is_flag = grain_of(known, field, table, j)
            filler = replace(_of_numbers(known), step=step, is_flag=is_flag)
        if known.min() == known.max():
            return replace(filler, error=float(len(known) < _LEAST_ROWS))
        if len(known) < _LEAST_ROWS or not len(inputs):
            return filler
        # A narrow table's forests all read the whole of it, and so can share its ranks.
        learned = replace(filler, inputs=self.schema.drawable if self._is_narrow else inputs)
        stage, truth, means = self._grow(j, learned, cells, min(_FIRST_LEAF, len(known) // 20))
        if not len(truth):
            return filler
        zone, fills = field.profile.zone, learned.cells(stage, means)
        if filler.codes is not None:
            if not judging.beats_commonest(truth, fills, filler.usual):
                return filler
            n_left_out = len(truth) * (1 / np.isin(known, filler.codes).mean() - 1)
            error, plain = (np.sum(truth != each) + n_left_out for each in (fills, filler.usual))
        else:
            if not judging.follows_numbers(truth, means[:, 0]):
                return filler
            error, plain = (
                np.sum((truth / filler.scale - filler.rounded(each, zone) / filler.scale) ** 2)
                for each in (fills, np.float64(filler.usual))
            )
        return replace(learned, error=float(error / plain), stages=(stage,))

    def again(self, j: int, filler: Filler) -> Filler:
        """With a forest that has seen the fills. The noisier a column, the larger its leaves."""
        others = filler.inputs[self.schema.sources[filler.inputs] != j]
        if not filler.stages or self._gap_counts[others].mean() < _FEW_GAPS * self.sheet.n_rows:
            return filler
        cells = self.sheet.given(j)
        leaf = min(round(_NOISE_LEAF * min(filler.error, 1) ** 2), np.isfinite(cells).sum() // 20)
        return replace(filler, stages=(*filler.stages, self._grow(j, filler, cells, int(leaf))[0]))

    def _grow(
        self, j: int, filler: Filler, cells: np.ndarray, min_leaf: int
    ) -> tuple[Stage, np.ndarray, np.ndarray]:
        """A forest, and the cells and mean leaf values of the rows that some tree left out."""
        codes = filler.codes
        usable = np.isfinite(cells) if codes is None else np.isin(cells, codes)
        most = _MOST_ROWS if codes is None else min(_MOST_ROWS, _MOST_SHARES // len(codes))
        if self._is_narrow and len(cells) <= most:
            rows, (block, ranks) = np.arange(len(cells)), self._whole_table()
        else:
            rows = some_of(np.flatnonzero(usable), most, int(self._seeds(1)[0]))
            block, ranks = self.sheet.block(rows, filler.inputs), None
        cells, usable = np.where(usable, cells, filler.usual)[rows], usable[rows]
        if codes is None:
            scaled = cells / filler.scale
            targets = Targets(scaled.clip(*judging.fences(scaled[usable]))[:, None], None)
        else:
            targets = Targets(codes.searchsorted(cells).astype(np.int32)[:, None], (codes,))
        layout = _layout(self.schema, filler.inputs)
        data = TrainingSet(layout, block, targets, self._sampling(rows, usable), None)
        trees = self._trees(data, ranks, self.schema.sources[filler.inputs] != j, min_leaf)
        sums = OutOfBagSums(data, Vote(), self.workers)
        sums.add(trees, data.sampling)
        truth, means, _ = sums.scored()
        stage = Stage(trees)
        if codes is None and len(means):
            stage = Stage(trees, *judging.centre_and_trust(truth.values[:, 0], means[:, 0]))
        return stage, cells[sums.scored_rows()], means

    def _trees(
        self, data: TrainingSet, ranks: Ranks | None, allowed: np.ndarray, min_leaf: int
    ) -> Trees:
        n_allowed = int(allowed.sum())
        rules = Rules(
            criterion=data.targets.usual_criterion,
            max_features=max(-(-n_allowed // 2), min(n_allowed, _FEW_CANDIDATES)),
            max_depth=data.sampling.n_rows,
            min_leaf=max(1, min_leaf, data.sampling.n_draws // _MOST_LEAVES),
            columns=np.flatnonzero(allowed).astype(np.int32),
        )
        seeds = self._seeds(self.plan.n_estimators)
        return TreeBuilder(data, self.workers, ranks).grow(rules, seeds)

    def _whole_table(self) -> tuple[np.ndarray, Ranks]:
        if self._whole is None:
            columns = self.schema.drawable
            block = self.sheet.block(np.arange(self.sheet.n_rows), columns)
            counts = self.schema.level_counts[columns]
            self._whole = block, rank_columns(block, counts, self.workers)
        return self._whole

    def _sampling(self, rows: np.ndarray, usable: np.ndarray) -> Sampling:
        """Copies are drawn as one, or each would vouch for its twin."""
        groups = None if self._groups is None else number_by_first_row(self._groups[rows])
        n_units = usable.sum() if groups is None else len(np.unique(groups[usable]))
        return Sampling(len(rows), int(n_units), even_odds(usable, groups), groups=groups)

    def _seeds(self, n: int) -> np.ndarray:
        self._n_seeds += n
        return tree_seeds(self.seed, self._n_seeds - n, n)


def _of_levels(known: np.ndarray) -> Filler:
    counts = np.bincount(known[known >= 0].astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    return Filler(float(commonest[0]), codes=np.sort(commonest))


def _of_numbers(known: np.ndarray) -> Filler:
    low, high = float(known.min()), float(known.max())
    scale = math.ldexp(0.5, math.frexp(max(-low, high))[1])
    return Filler(min(max(scale * float(np.mean(known / scale)), low), high), scale=scale)


def _layout(schema: Schema, columns: np.ndarray) -> Schema:
    """Of some of the trees' columns, as much as a grower reads."""
    counts = schema.level_counts
    levels = tuple(schema.levels[j] if counts[j] >= 0 else None for j in columns.tolist())
    return Schema(None, tuple("number" if each is None else "category" for each in levels), levels)
