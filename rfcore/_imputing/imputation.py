"""All that an imputer learns, and how it fills a sheet."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._base.threads import spans
from .._input import Schema
from .._input.zones import rezoned
from .._model.prediction import predict_means
from .._model.routing import Router
from .._model.trees import Trees
from .sheet import Sheet

_BLOCK_CELLS = 1 << 22  # of a block of rows, and of their shares of the levels


@dataclass(frozen=True, eq=False)
class Stage:
    """One column's forest of one pass. Numbers are drawn towards `centre` by the factor `trust`."""

    trees: Trees
    centre: float = 0.0
    trust: float = 1.0

    @cached_property
    def router(self) -> Router:
        return self.trees.router()


@dataclass(frozen=True, eq=False)
class Filler:
    """Fills one column."""

    usual: float  # its mean, or the code of its commonest level
    error: float = 1.0  # out of bag, over that of `usual`
    step: float = 0.0  # every fill is a multiple of it, unless it is 0
    is_flag: bool = False  # whether it held True and False
    scale: float = 1.0  # the trees predict the numbers over this power of 2, which keeps them small
    codes: np.ndarray | None = None  # of the levels that are the trees' classes
    inputs: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # the trees' columns
    stages: tuple[Stage, ...] = ()  # none if nothing was learned; the last serves all later passes

    def cells(self, stage: Stage, means: np.ndarray) -> np.ndarray:
        """Fills, from the mean leaf values of a stage."""
        if self.codes is not None:
            return self.codes[means.argmax(axis=1)].astype(float)
        return self.scale * (stage.centre + stage.trust * (means[:, 0] - stage.centre))

    def rounded(self, cells: Any, zone: str | None) -> np.ndarray:
        """Dates are rounded by their own clock, so that local days stay whole."""
        if not self.step:
            return cells
        clocks = cells if zone is None else rezoned(cells, zone, None)
        return rezoned(np.round(clocks / self.step) * self.step + 0.0, None, zone)

    def predict(self, sheet: Sheet, rows: np.ndarray, turn: int, n_jobs: int | None) -> np.ndarray:
        if not self.stages:
            return np.full(len(rows), self.usual)
        stage = self.stages[min(turn, len(self.stages) - 1)]
        blocks = spans(len(rows), _BLOCK_CELLS // max(len(self.inputs), stage.trees.width), 1)
        inputs = (sheet.block(rows[first:last], self.inputs) for first, last in blocks)
        parts = [self.cells(stage, predict_means(stage.router, each, n_jobs)) for each in inputs]
        return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Imputation:
    schema: Schema
    fillers: dict[int, Filler]  # by column; none for one that has nothing to fill with
    n_passes: int
    had_gaps: np.ndarray  # by column, at fit

    @cached_property
    def handed_out(self) -> dict[str, Any]:
        return {}

    def fill_once(self, sheet: Sheet, turn: int, n_jobs: int | None) -> None:
        """Fill all columns from the sheet as it stands, so that their order does not count."""
        fills = {}
        for j, rows in sheet.gaps.items():
            if filler := self.fillers.get(j):
                fills[j] = filler.predict(sheet, rows, turn, n_jobs)
                if turn and filler.codes is None and filler.stages[1:]:
                    # A noisy column gains more from the trees of two passes than from the better.
                    fills[j] += min(filler.error, 1) * (sheet.filled(j) / 2 - fills[j] / 2)
        sheet.fill(fills)

    def fill(self, sheet: Sheet, n_jobs: int | None) -> dict[int, np.ndarray]:
        """By column, a cell for each of its gaps. The last forests also read their own fills."""
        for turn in range(self.n_passes + 1):
            self.fill_once(sheet, turn, n_jobs)
        return {
            j: self.fillers[j].rounded(sheet.filled(j), self.schema.fields[j].profile.zone)
            for j in sheet.gaps
            if j in self.fillers
        }
