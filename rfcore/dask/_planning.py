"""Decides how trees will draw their rows, by the rules of a local fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._base.arrays import number_by_first_row
from .._fit.drawing import count_row_draws, plan_draws
from .._fit.screening import screened_rows, useful_columns
from .._fit.settings import Settings
from .._fit.training import task_of
from .._grow.training_set import TrainingSet
from .._input.groups import as_group_labels, read_groups
from .._input.targets import Targets
from .._input.weights import as_partition_weights, class_weights
from .._model.sampling import Sampling
from .._tasks import Task
from ._blocks import Block
from ._table import CHANGED, Table


def plan(settings: Settings, table: Table, blocks: list[Block]) -> tuple[TrainingSet, Task]:
    """The training set, with the table in place of a matrix.

    Targets, weights and groups come to the client only if the fit has to tell rows apart. Its
    forest then has such numbers for each row too.
    """
    whole, (_, _, weights, groups, _) = table.whole, zip(*blocks, strict=True)
    matrix: Any = table
    typical, typical_weights = whole.typical_targets()
    if weights[0] is None and groups[0] is None and _draws_evenly(settings):
        n_rows = whole.n_rows
        class_weights(settings.class_weight, typical, np.ones(len(typical.values)))  # checks it
        n_draws = count_row_draws(settings.max_samples, n_rows, None) if settings.bootstrap else 0
        # Views of one row, which take no memory.
        targets = Targets(
            np.broadcast_to(typical.values[0], (n_rows, whole.n_outputs)), whole.classes
        )
        sampling, even = Sampling(n_rows, n_draws, None), np.broadcast_to(1.0, n_rows)
        data = TrainingSet(whole.schema, matrix, targets, sampling, None, figure_weights=even)
        return data, settings.task.of(typical, settings, typical_weights)

    by_row = labels = None
    if weights[0] is not None:
        by_row = np.concatenate(_ask(table, read_weights, weights))
    if groups[0] is not None:
        labels = _united(_ask(table, number_groups, groups))
    data = plan_draws(settings, whole.schema, matrix, table.targets(), by_row, labels)
    return data, task_of(settings, data)


def fetched(data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """A few rows of a planned training set, for small trial forests on the client."""
    table: Any = data.matrix
    groups = data.sampling.groups
    groups = None if groups is None else number_by_first_row(groups[rows])
    sampling = Sampling(len(rows), len(rows), None, groups=groups)
    matrix, targets = table.fetch(rows)
    some = TrainingSet(data.schema, matrix, targets, sampling, None)
    return replace(some, has_groups=data.has_groups, figure_weights=data.figure_weights[rows])


def screened(table: Table, data: TrainingSet) -> TrainingSet:
    """Drop the calendar parts that a local fit would, from the table too."""
    if data.schema.n_dense == data.schema.n_columns:
        return data
    if (kept := useful_columns(fetched(data, screened_rows(data.figure_weights)), 1)) is not None:
        table.keep_columns(kept)
    return replace(data, schema=table.whole.schema)


def _draws_evenly(settings: Settings) -> bool:
    by_tree = settings.class_weight == "balanced_subsample" and settings.bootstrap
    by_class = settings.class_sampling or (settings.class_weight is not None and not by_tree)
    return bool(settings.replace) and not by_class and not settings.oob_options


def _ask(table: Table, work: Any, values: Any) -> list[Any]:
    return table.tasks.results(table.tasks.each(work, [values, table.lengths]))


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if np.ndim(sample_weight) and len(sample_weight) != n_rows:
        raise ValueError(CHANGED)
    return as_partition_weights(sample_weight, n_rows)


def number_groups(groups: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels in order of first appearance, and each row's place among them."""
    codes = read_groups(groups, n_rows)
    return as_group_labels(groups).reshape(n_rows)[np.unique(codes, return_index=True)[1]], codes


def _united(parts: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A group may have rows in several partitions."""
    alike = len({labels.dtype for labels, _ in parts}) == 1  # else a cast could merge labels
    labels = np.concatenate([labels for labels, _ in parts], dtype=None if alike else object)
    ends = np.cumsum([len(own) for own, _ in parts])
    numbers = np.split(read_groups(labels, len(labels)), ends[:-1])
    return np.concatenate([own[codes] for own, (_, codes) in zip(numbers, parts, strict=True)])
