"""Fits a forest on a Dask array or frame. Every tree learns from all rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from distributed import Client

from .._base.threads import Workers
from .._estimators.forest import Forest
from .._fit.copies import find_copies
from .._fit.forward import Refit, refit_by
from .._fit.oob import OutOfBagSums
from .._fit.probes import probes_of
from .._fit.recounting import may_hide_identifiers
from .._fit.resolving import resolve_rules
from .._fit.settings import Settings
from .._fit.side_forests import SideForests
from .._fit.timeline import COMPARED_ROWS, find_time_column, timeline_of
from .._fit.training import Fit
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import Matrix
from .._model.links import Link
from .._model.model import Model
from .._tasks import Task
from ._blocks import Block, line_up
from ._cluster import awake
from ._growing import GroveBuilder
from ._labels import with_own_labels
from ._oob import SpreadSums, means_of
from ._order import is_frame
from ._planning import fetched, plan, screened
from ._survey import Survey, survey
from ._table import CHANGED, Table
from ._tasks import Tasks

_SIDE_CELLS = 4_000_000  # of the rows that the client fetches to look for unnamed groups

Surveyor = Callable[[list[Block]], tuple[list[int], Survey]]


def fit_partitioned(
    client: Client, forest: Forest, X: Any, y: Any, sample_weight: Any, groups: Any
) -> None:
    settings = forest._settings()
    _check_options(settings, forest.__sklearn_is_fitted__())
    blocks = line_up(client, X, y, sample_weight, groups, settings.task)
    with awake(client), Tasks(client) as tasks:
        surveyor = partial(survey, client, settings, text_columns=_text_columns(X))
        lengths, whole = surveyor(blocks)
        if relabelled := with_own_labels(y, whole.classes, blocks):
            blocks = relabelled
            lengths, whole = surveyor(blocks)
        forest._model = fit_blocks(tasks, settings, blocks, lengths, whole, surveyor)


def _check_options(settings: Settings, fitted: bool) -> None:
    if settings.keep_rows:
        raise ValueError(
            "keep_rows=True needs all rows in one place, and a Dask array or frame is spread out. "
            "Pass X in memory, or set keep_rows=False."
        )
    if settings.warm_start and fitted:
        raise ValueError(
            "warm_start=True cannot add to a forest from a Dask array or frame. Fit a second "
            "forest and use rfcore.merge, or set warm_start=False."
        )


def _text_columns(X: Any) -> set[int]:
    dtypes = X.dtypes if is_frame(X) and X.ndim == 2 else []
    return {j for j, dtype in enumerate(dtypes) if isinstance(dtype, pd.StringDtype)}


def fit_blocks(
    tasks: Tasks,
    settings: Settings,
    blocks: list[Block],
    lengths: list[int],
    whole: Survey,
    surveyor: Surveyor,
) -> Model:
    blocks = [block for block, n_rows in zip(blocks, lengths, strict=True) if n_rows]
    table = Table(tasks, blocks, list(filter(None, lengths)), whole)
    if counted := _without_spare_copies(table, blocks):
        table = Table(tasks, blocks, table.lengths, surveyor(counted)[1])
    data, task = plan(settings, table, blocks)
    data = screened(table, data)
    digest = table.digest()
    rules = resolve_rules(settings, data.schema, data.targets)
    time_column = find_time_column(settings, data.schema, _compared_rows(table))
    timeline = timeline_of(settings, data, time_column) if settings.oob_options else None
    with Workers(1, settings.verbose) as workers:
        grow, probes = GroveBuilder(table, data).grow, probes_of(data.matrix, workers)
        fit = _SpreadFit(
            settings, data, task, workers, grow, None, probes=probes, timeline=timeline
        )
        model = fit.run(rules, digest)
    if table.digest() != digest:  # a lost worker's partitions were read again
        raise ValueError(CHANGED)
    return replace(model, time_column=time_column)


def _without_spare_copies(table: Table, blocks: list[Block]) -> list[Block] | None:
    """Blocks to survey again, if copies of rows may have passed an identifier off as a category."""
    if not may_hide_identifiers(table.whole.schema):
        return None
    with Workers(1) as workers:
        copies = find_copies(cast(Matrix, table), table.targets(), workers)
    if copies is None:
        return None
    masks = table.cut(copies.counted)
    return [block._replace(counted=mask) for block, mask in zip(blocks, masks, strict=True)]


def _compared_rows(table: Table) -> Any:
    """All that a choice among several date columns reads."""
    if table.whole.schema.kinds.count("datetime") < 2:
        return table
    return table.take(np.arange(0, table.shape[0], -(-table.shape[0] // COMPARED_ROWS)))


class _SpreadFit(Fit):
    """Its matrix is a `Table`."""

    def new_sums(self, task: Task, link: Link) -> OutOfBagSums:
        table: Any = self.data.matrix
        return SpreadSums(table, self.data, task.vote, self.workers, link)

    def refit(self, model: Model, rules: Rules) -> Refit:
        table: Any = self.data.matrix

        def means_by(part: TrainingSet, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
            trees = GroveBuilder(table, part).grow(rules, seeds, self.workers)
            return means_of(table, trees, model.vote, rows)

        return refit_by(means_by, model, self.settings, self.data)

    def side_forests(self) -> SideForests:
        """On the first rows of the largest partition, since rows that belong together lie close."""
        data = self.data
        table: Any = data.matrix
        if not self.settings.oob_options:
            return super().side_forests()  # which then reads nothing
        n_rows = max(1, min(max(table.lengths), _SIDE_CELLS // table.shape[1]))
        rows = table.starts[np.argmax(table.lengths)] + np.arange(n_rows)
        return SideForests(fetched(data, rows), self.seed, self.workers)
