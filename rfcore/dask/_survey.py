"""The first pass over the partitions: one schema and one set of classes for all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
from distributed import Client

from .._base.arrays import starts_of
from .._fit.settings import Settings
from .._input import MAX_ROWS, Schema
from .._input.fields import NUMBER
from .._input.sparse import is_sparse
from .._input.surveying import TableSurvey, schema_of_parts, survey_table
from .._input.targets import Classes, Targets, class_counts, slots_among, unite_classes
from .._tasks import Task
from ._blocks import Block


class Part(NamedTuple):
    """What one partition holds. The fields are those of `Survey`."""

    n_rows: int
    table: TableSurvey
    classes: Classes | None
    class_rows: np.ndarray
    extremes: np.ndarray


@dataclass(frozen=True)
class Survey:
    """What all partitions hold."""

    task: type[Task]
    n_rows: int
    schema: Schema
    dtype: np.dtype
    classes: Classes | None
    class_rows: np.ndarray  # for the classes of all outputs in turn
    extremes: np.ndarray  # 2 x outputs: the least and the greatest target

    @property
    def n_outputs(self) -> int:
        return self.extremes.shape[1]

    @property
    def class_counts(self) -> np.ndarray:
        return class_counts(self.classes)

    def typical_targets(self) -> tuple[Targets, np.ndarray | None]:
        """A few made-up targets with the same range, or with weights for the classes' shares."""
        if self.classes is None:
            return Targets(self.extremes, None), None
        counts = self.class_counts
        slots = starts_of(counts)[:-1] + np.arange(counts.max())[:, None].clip(max=counts - 1)
        return Targets(slots.astype(np.int32), self.classes), self.class_rows[slots[:, 0]]


def survey(
    client: Client, settings: Settings, blocks: list[Block], text_columns: set[int]
) -> tuple[list[int], Survey]:
    """The rows in each block, and what all blocks hold.

    `text_columns` are those that Dask may have turned from objects into text.
    """
    return survey_parts(
        partial(_survey_each, client, blocks, settings), settings.task, text_columns
    )


def survey_parts(
    ask: Callable[[set[int]], list[Part | None]], task: type[Task], text_columns: set[int]
) -> tuple[list[int], Survey]:
    """`ask` surveys every block, and lists all values of the columns that it is given."""
    surveys = ask(set())
    found = [each for each in surveys if each]
    if not found:
        raise ValueError("X has no rows in any partition. Pass at least one.")
    lengths = [each.n_rows if each else 0 for each in surveys]
    if sum(lengths) > MAX_ROWS:
        raise ValueError(
            f"X has {sum(lengths):,} rows, and the limit is {MAX_ROWS:,}. Fit forests on parts of "
            "it, and use rfcore.merge."
        )
    if len({each.extremes.shape for each in found}) > 1:
        raise ValueError("The partitions of y differ in their columns. Make them agree.")
    # Text such as postal codes can pass for numbers in some partitions. All its values decide.
    whole: set[int] = set()
    while isinstance(read := schema_of_parts([each.table for each in found]), set):
        whole |= read
        found = [each for each in ask(whole) if each]
    schema = _with_booleans(read[0], text_columns - found[0].table.marked)
    return lengths, _unite(task, found, schema, read[1])


def _survey_each(
    client: Client, blocks: list[Block], settings: Settings, whole: set[int]
) -> list[Part | None]:
    marks = dask.delayed((settings.categorical_features, settings.text_features), traverse=False)
    shared = marks, sorted(whole), settings.task
    tasks = [dask.delayed(survey_partition)(*block, *shared) for block in blocks]
    return client.compute(tasks, sync=True)


def survey_partition(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    counted: np.ndarray | None,
    marks: Any,
    whole: list[int],
    task: type[Task],
) -> Part | None:
    """None if the partition is empty."""
    if is_sparse(X):
        raise TypeError(
            "X is a Dask array of sparse chunks. Pass one SciPy matrix, or make the chunks dense."
        )
    for name, values in (("y", y), ("sample_weight", sample_weight), ("groups", groups)):
        if np.ndim(values) and len(values) != len(X):
            raise ValueError(
                f"A partition of X has {len(X):,} rows, and that of {name} has {len(values):,}. "
                f"Take both from one frame, or pass {name}.to_dask_array()."
            )
    if not len(X):
        return None
    table, targets = survey_table(X, marks[0], whole, marks[1], counted), task.read(y, len(X))
    slots = targets.values.ravel() if targets.classes else np.empty(0, int)
    class_rows = np.bincount(slots, minlength=targets.class_counts.sum())
    return Part(len(X), table, targets.classes, class_rows, _extremes(targets.values))


def _extremes(targets: np.ndarray) -> np.ndarray:
    return np.stack([targets.min(axis=0), targets.max(axis=0)])


def _unite(task: type[Task], parts: list[Part], schema: Schema, dtype: np.dtype) -> Survey:
    classes = parts[0].classes and unite_classes([each.classes for each in parts if each.classes])
    class_rows = np.zeros(sum(map(len, classes or ())), np.int64)
    for each in parts:
        if each.classes and classes:
            class_rows[slots_among(each.classes, classes)] += each.class_rows
    extremes = _extremes(np.concatenate([each.extremes for each in parts]))
    return Survey(
        task, sum(each.n_rows for each in parts), schema, dtype, classes, class_rows, extremes
    )


def _with_booleans(schema: Schema, text_columns: set[int]) -> Schema:
    """True and False with gaps are objects to pandas, which Dask turns into text. Undo that."""
    flags = [
        j
        for j in text_columns.intersection(schema.level_arrays)
        if schema.level_arrays[j].tolist() in (["False"], ["True"], ["False", "True"])
    ]
    return schema.with_fields(dict.fromkeys(flags, NUMBER))
