"""The first pass over the partitions: one schema and one set of classes for all of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._input import Schema, read_training, unite_schemas
from .._input.errors import column_label
from .._input.sparse import is_sparse
from .._input.targets import Classes, read_targets, unite_classes
from .._input.weights import as_partition_weights


@dataclass(frozen=True)
class Survey:
    """What some rows hold."""

    n_rows: int  # of positive weight
    schema: Schema
    n_present: np.ndarray  # by column: cells that are not missing
    dtype: np.dtype
    n_outputs: int
    classes: Classes | None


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
    schema, matrix = read_training(X, categorical_features)
    assert isinstance(matrix, np.ndarray)
    targets, weights = (
        read_targets(y, len(X), classifies),
        as_partition_weights(sample_weight, len(X)),
    )
    n_rows = len(X) if weights is None else int(np.count_nonzero(weights))
    n_present = len(X) - np.isnan(matrix).sum(axis=0)
    return Survey(n_rows, schema, n_present, matrix.dtype, targets.values.shape[1], targets.classes)


def unite_surveys(surveys: list[Survey]) -> Survey:
    first = surveys[0]
    for other in surveys:
        shapes = [(s.schema.names, s.schema.n_columns, s.n_outputs) for s in (first, other)]
        if shapes[0] != shapes[1]:
            raise ValueError("The partitions of X or y differ in their columns. Make them agree.")
    n_present = np.array([survey.n_present for survey in surveys])
    return Survey(
        n_rows=sum(survey.n_rows for survey in surveys),
        schema=_unite_columns([survey.schema for survey in surveys], n_present),
        n_present=n_present.sum(axis=0),
        dtype=np.result_type(*{survey.dtype for survey in surveys}),
        n_outputs=first.n_outputs,
        classes=first.classes and unite_classes([s.classes for s in surveys if s.classes]),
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
        filled.append(Schema(schema.names, kinds, levels, unseen))
    united = unite_schemas(filled)[0]
    unseen = {  # the mean over rows, not over partitions
        j: float(n_present[:, j] @ [each.unseen_positions[j] for each in filled])
        / max(1, n_present[:, j].sum())
        for j in united.unseen_positions
    }
    return replace(united, unseen_positions=unseen)


def _check_same_column(j: int, one: Schema, other: Schema) -> None:
    if one.kinds[j] != other.kinds[j]:
        raise ValueError(
            f"One partition of X reads {column_label(one.names, j)} as {one.kinds[j]!r} and "
            f"another as {other.kinds[j]!r}. Give it one dtype, or name it in categorical_features."
        )
    if one.kinds[j] == "ordered" and not np.array_equal(one.level_arrays[j], other.level_arrays[j]):
        raise ValueError(
            f"The partitions of X order the levels of {column_label(one.names, j)} differently. "
            "Give it one ordered dtype that lists every level."
        )
