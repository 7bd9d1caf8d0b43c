"""Keeps copies of a row from passing an identifier off as a category."""

from collections.abc import Callable

import numpy as np

from .._base.threads import Workers
from .._input import Matrix, Schema
from .._input.fields import Field
from .._input.targets import Targets
from .copies import find_copies

_LEAST_LEVELS, _FEW_ROWS = 20, 5  # a column with more rows to a level is not worth the search


def read_counting_copies_once(
    read: Callable[..., tuple[Schema, Matrix]],
    read_targets: Callable[[int], Targets] | None,
    n_jobs: int | None,
) -> tuple[Schema, Matrix, Targets]:
    """`read` is `read_training` or `read_extending` of a table. Targets are 0 if there are none."""
    schema, matrix = read()
    n_rows = matrix.shape[0]
    targets = read_targets(n_rows) if read_targets else Targets(np.zeros((n_rows, 1)), None)
    if may_hide_identifiers(schema):
        with Workers(n_jobs) as workers:
            copies = find_copies(matrix, targets, workers)
        if copies:
            schema, matrix = read(counted=copies.counted, report=lambda _: None)
    return schema, matrix, targets


def may_hide_identifiers(schema: Schema) -> bool:
    return any(_may_name_rows(schema.fields[j]) for j in schema.level_arrays)


def _may_name_rows(field: Field) -> bool:
    n_levels, profile = len(field.levels if field.levels is not None else ()), field.profile
    is_sparse = n_levels >= _LEAST_LEVELS and n_levels * _FEW_ROWS >= profile.n_rows
    return field.kind == "category" and n_levels > 0 and (is_sparse or profile.is_identifier)
