"""Tells unseen levels from real ones. In an ordered column they may share a position."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._input import Matrix, Schema, SparseMatrix, read_like
from .._model.prediction import by_rows


def read_marked(X: Any, schema: Schema, owner: str) -> Matrix:
    """Read the rows, with -1 for every unseen level."""
    if unseen := schema.unseen_positions:
        schema = replace(schema, unseen_positions=dict.fromkeys(unseen, -1))
    return by_rows(read_like(X, schema, owner))


def unmarked(matrix: Matrix, schema: Schema) -> Matrix:
    """The same rows as the trees must see them."""
    if not schema.unseen_positions:
        return matrix
    if isinstance(matrix, SparseMatrix):
        data = matrix.data.copy()
        for j, position in schema.unseen_positions.items():
            data[(matrix.indices == j) & (data < 0)] = position
        return replace(matrix, data=data)
    cells = np.array(matrix, float)
    for j, position in schema.unseen_positions.items():
        cells[cells[:, j] < 0, j] = position
    return cells
