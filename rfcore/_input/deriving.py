"""Derived columns: what the trees see of a column besides its own cells."""

from dataclasses import replace

import numpy as np

from .calendar import calendar_cells, recurring_parts
from .fields import Field
from .schema import Schema


def with_parts(field: Field, cells: np.ndarray) -> Field:
    """The field with the parts that these training cells call for, after those that it has."""
    if field.kind != "datetime":
        return field
    parts = tuple(dict.fromkeys(field.parts + recurring_parts(cells, field.profile.zone)))
    return field if parts == field.parts else replace(field, parts=parts)


def with_derived(own: np.ndarray, schema: Schema) -> np.ndarray:
    """The matrix for the trees, from the cells of the user's columns."""
    if not schema.parts:
        return own
    matrix = np.empty((len(own), schema.width), order="F")
    matrix[:, : schema.n_columns] = own
    for j, parts in schema.parts.items():
        for place, cells in zip(schema.derived[j], calendar_cells(own[:, j], parts), strict=True):
            matrix[:, place] = cells
    return matrix
