"""The first pass over the partitions: one schema and one set of classes for all of them."""

from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
from distributed import Client

from .._fit.settings import Settings
from .._input import Matrix, Schema, SparseMatrix, read_training, unite_schemas
from .._input.errors import ColumnError, Doubt, column_label, warn_of
from .._input.profiles import Profile
from .._input.selection import marked_columns
from .._input.sparse import is_sparse
from .._input.targets import Classes, Targets, read_targets, slots_among, unite_classes
from .._input.text import kind_of_text
from .._input.weights import as_partition_weights
from ._blocks import Block


@dataclass(frozen=True)
class Survey:
    """What some rows hold."""

    n_rows: int  # of positive weight
    schema: Schema
    n_present: np.ndarray  # by column: cells that are not missing
    dtype: np.dtype
    classes: Classes | None
    class_rows: np.ndarray  # of positive weight, for the classes of all outputs in turn
    extremes: np.ndarray  # 2 x outputs: the least and the greatest target
    doubts: list[Doubt]

    @property
    def n_outputs(self) -> int:
        return self.extremes.shape[1]

    def typical_targets(self, n_rows: int) -> Targets:
        """Made-up targets with the same classes in the same shares, or with the same range."""
        if self.classes is None:
            return Targets(np.resize(self.extremes, (max(2, n_rows), self.n_outputs)), None)
        # Over all outputs in turn, each of which has `self.n_rows` rows.
        places = np.arange(self.n_outputs) + (np.arange(n_rows)[:, None] + 0.5) / n_rows
        slots = self.class_rows.cumsum().searchsorted(places * self.n_rows, "right")
        return Targets(slots.astype(np.int32), self.classes)


def survey(
    client: Client, settings: Settings, blocks: list[Block], text_columns: set[int]
) -> tuple[list[int], Survey]:
    """The rows of positive weight in each block, and what all blocks hold.

    `text_columns` are those that Dask may have turned from objects into text.
    """
    surveys = _survey_each(client, blocks, settings.categorical_features, settings.classifies)
    found = [each for each in surveys if each]
    if not found:
        raise ValueError("X has no rows in any partition. Pass at least one.")
    lengths = [each.n_rows if each else 0 for each in surveys]
    if not any(lengths):
        raise ValueError("sample_weight is zero in every row. Give some row a positive weight.")
    _check_same_shape(found)
    schema = found[0].schema
    marked = marked_columns(settings.categorical_features, schema.names, schema.n_columns)
    # Text such as postal codes can pass for numbers in some partitions. All its values decide.
    if disputed := _disputed_columns(found):
        surveys = _survey_each(client, blocks, sorted(marked | set(disputed)), settings.classifies)
        found = [each for each in surveys if each]
    whole = _unite(found)
    for j, kind in disputed.items():
        _check_is_category(whole.schema, j, kind)
    warn_of(whole.doubts)
    return lengths, replace(whole, schema=_with_booleans(whole.schema, text_columns - marked))


def _survey_each(
    client: Client, blocks: list[Block], marks: Any, classifies: bool
) -> list[Survey | None]:
    shared = dask.delayed(marks, traverse=False)
    tasks = [dask.delayed(survey_partition)(*block, shared, classifies) for block in blocks]
    return client.compute(tasks, sync=True)


def survey_partition(
    X: Any, y: Any, sample_weight: Any, categorical_features: Any, classifies: bool
) -> Survey | None:
    """None if the partition is empty."""
    if is_sparse(X):
        raise TypeError(
            "X is a Dask array of sparse chunks. Pass one SciPy matrix, or make the chunks dense."
        )
    for name, values in (("y", y), ("sample_weight", sample_weight)):
        if np.ndim(values) and len(values) != len(X):
            raise ValueError(
                f"A partition of X has {len(X):,} rows, and that of {name} has {len(values):,}. "
                f"Take both from one frame, or pass {name}.to_dask_array()."
            )
    if not len(X):
        return None
    doubts: list[Doubt] = []
    schema, read = read_training(X, categorical_features, doubts.extend)
    matrix, targets = as_dense(read), read_targets(y, len(X), classifies)
    weights = as_partition_weights(sample_weight, len(X))
    weighed = targets.values if weights is None else targets.values[weights > 0]
    slots = weighed.ravel() if classifies else np.empty(0, int)
    return Survey(
        n_rows=len(weighed),
        schema=schema,
        n_present=len(X) - np.isnan(matrix).sum(axis=0),
        dtype=matrix.dtype,
        classes=targets.classes,
        class_rows=np.bincount(slots, minlength=targets.class_counts.sum()),
        extremes=_extremes(targets.values),
        doubts=doubts,
    )


def as_dense(matrix: Matrix) -> np.ndarray:
    """Shards are dense, also those of a frame of pandas' sparse columns."""
    return matrix.as_dense() if isinstance(matrix, SparseMatrix) else matrix


def _extremes(targets: np.ndarray) -> np.ndarray:
    return np.stack([targets.min(axis=0), targets.max(axis=0)])


def _check_same_shape(surveys: list[Survey]) -> None:
    if len({(s.schema.names, s.schema.n_columns, s.n_outputs) for s in surveys}) > 1:
        raise ValueError("The partitions of X or y differ in their columns. Make them agree.")


def _disputed_columns(surveys: list[Survey]) -> dict[int, str]:
    """The columns that some partitions read as categories, with the kind that others read."""
    disputed = {}
    for j in range(surveys[0].schema.n_columns):
        kinds = {each.schema.kinds[j] for each in surveys if each.n_present[j]}
        if kinds in ({"category", "number"}, {"category", "datetime"}):
            disputed[j] = max(kinds)
    return disputed


def _check_is_category(schema: Schema, j: int, other_kind: str) -> None:
    levels = schema.level_arrays[j]
    try:
        if levels.dtype != object or kind_of_text(levels.tolist()) != "category":
            raise _different_kinds(schema, j, other_kind, "category")
    except ColumnError as error:
        raise error.naming(schema.names, j) from None


def _different_kinds(schema: Schema, j: int, one: str, other: str) -> ValueError:
    return ValueError(
        f"One partition of X reads {column_label(schema.names, j)} as {one!r} and another as "
        f"{other!r}. Give it one dtype, or name it in categorical_features."
    )


def _unite(surveys: list[Survey]) -> Survey:
    n_present = np.array([each.n_present for each in surveys])
    classes = surveys[0].classes and unite_classes([s.classes for s in surveys if s.classes])
    class_rows = np.zeros(sum(map(len, classes or ())), np.int64)
    for each in surveys:
        if each.classes and classes:
            class_rows[slots_among(each.classes, classes)] += each.class_rows
    doubts = {doubt.column: doubt for each in surveys for doubt in each.doubts}
    return Survey(
        n_rows=sum(each.n_rows for each in surveys),
        schema=_unite_columns([each.schema for each in surveys], n_present),
        n_present=n_present.sum(axis=0),
        dtype=np.result_type(*{each.dtype for each in surveys}),
        classes=classes,
        class_rows=class_rows,
        extremes=_extremes(np.concatenate([each.extremes for each in surveys])),
        doubts=list(doubts.values()),
    )


def _unite_columns(schemas: list[Schema], n_present: np.ndarray) -> Schema:
    # A partition in which a column is all gaps cannot tell its kind, so it takes the fullest's.
    fullest = [schemas[i] for i in n_present.argmax(axis=0)]
    filled = []
    for schema, counts in zip(schemas, n_present, strict=True):
        sources = [schema if n else other for n, other in zip(counts, fullest, strict=True)]
        for j, source in enumerate(sources):
            _check_same_column(j, source, fullest[j])
        kinds = tuple(source.kinds[j] for j, source in enumerate(sources))
        levels = tuple(source.levels[j] for j, source in enumerate(sources))
        unseen = {j: sources[j].unseen_positions[j] for j, k in enumerate(kinds) if k == "ordered"}
        profiles = {
            j: schema.profiles[j] if counts[j] else Profile()
            for j, source in enumerate(sources)
            if j in source.profiles
        }
        filled.append(Schema(schema.names, kinds, levels, unseen, profiles, schema.labels))
    united = unite_schemas(filled)[0]
    unseen = {  # the mean over rows, not over partitions
        j: float(n_present[:, j] @ [each.unseen_positions[j] for each in filled])
        / max(1, n_present[:, j].sum())
        for j in united.unseen_positions
    }
    profiles = dict(united.profiles)
    for j, levels_j in united.level_arrays.items():  # a level can be novel only once
        profiles[j] = profiles[j]._replace(n_novel=min(profiles[j].n_novel, len(levels_j)))
    return replace(united, unseen_positions=unseen, profiles=profiles)


def _check_same_column(j: int, one: Schema, other: Schema) -> None:
    if one.kinds[j] != other.kinds[j]:
        raise _different_kinds(one, j, one.kinds[j], other.kinds[j])
    if one.kinds[j] == "ordered" and not np.array_equal(one.level_arrays[j], other.level_arrays[j]):
        raise ValueError(
            f"The partitions of X order the levels of {column_label(one.names, j)} differently. "
            "Give it one ordered dtype that lists every level."
        )


def _with_booleans(schema: Schema, text_columns: set[int]) -> Schema:
    """True and False with gaps are objects to pandas, which Dask turns into text. Undo that."""
    kinds, levels, profiles = list(schema.kinds), list(schema.levels), dict(schema.profiles)
    for j in text_columns.intersection(schema.level_arrays):
        if schema.level_arrays[j].tolist() in (["False"], ["True"], ["False", "True"]):
            kinds[j], levels[j] = "number", None
            del profiles[j]
    return replace(schema, kinds=tuple(kinds), levels=tuple(levels), profiles=profiles)
