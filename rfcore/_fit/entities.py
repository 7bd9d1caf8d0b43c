"""Rows that belong together, such as one customer's, and what that does to out-of-bag figures."""

import math

import numpy as np

from .._base.arrays import number_by_first_row
from .._base.warn import DataWarning, warn
from .._input import SparseMatrix
from .._input.errors import column_label
from .._input.matrices import cells_of, first_columns
from .._model.trees import Trees
from .side_forests import SideForests

_LEAF = 5
_LEAST_LEVELS = 10  # fewer cannot say how a new one will fare
_LEAST_IMPORTANCE, _MOST_NAMING = 0.02, 3  # of the columns that are tried
_WORSE = 1.1  # the loss on new entities over that on known ones, from which they are told apart
_NOTICEABLE = 0.02  # of the loss of knowing nothing
_LEAST_ENTITIES, _MOST_SEARCHED = 30, 200


def without_naming_columns(
    side: SideForests, importances: np.ndarray, means: np.ndarray
) -> list[tuple[int, np.ndarray, Trees, np.ndarray]]:
    """For each category whose new levels the model will predict worse than its `means` suggest:
    its place, its rows' levels as groups, and a forest without it, with out-of-bag means."""
    data, found = side.data, []
    worth = np.where(data.schema.level_counts[: len(importances)] >= _LEAST_LEVELS, importances, 0)
    for j in (-worth).argsort(kind="stable")[:_MOST_NAMING].tolist():
        if worth[j] < _LEAST_IMPORTANCE:
            break
        cells = cells_of(data.matrix, j)
        groups = _as_groups(cells, cells >= 0, data.sampling.groups)
        trees, others = side.grow(data.targets, groups, _LEAF, without=j)
        if _loss(side, others) > _WORSE * _loss(side, means):
            found.append((j, groups, trees, others))
    return found


def warn_of_unnamed_entities(side: SideForests) -> None:
    """Whether new rows will be of new entities, only the user knows."""
    data = side.data
    if data.has_groups or (isinstance(data.matrix, SparseMatrix) and not data.schema.n_words):
        return
    if (shared := _shared_columns(side)) is None:
        return
    key = cells_of(data.matrix, shared[0])
    groups = _as_groups(key, ~np.isnan(key), data.sampling.groups)
    known, new = (
        _loss(side, side.grow(data.targets, units, 1)[1])
        for units in (data.sampling.groups, groups)
    )
    if new > _WORSE**2 * known + _NOTICEABLE:
        first, second = (column_label(data.schema.names, j) for j in shared)
        warn(
            f"The rows come in {groups.max() + 1:,} sets that share {first} and {second}, as a "
            "customer's rows would, and rows of a known set are much easier to predict. The "
            "out-of-bag figures, choices and intervals are about known sets. If new rows will be "
            "of new sets, pass a label for each set to fit as groups; if not, pass "
            "groups=range(len(X)).",
            DataWarning,
        )


def _as_groups(values: np.ndarray, known: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    """A row without a known value stays in its own unit."""
    units = np.arange(len(values)) if units is None else units
    return number_by_first_row(np.where(known, np.unique(values, return_inverse=True)[1], ~units))


def _loss(side: SideForests, means: np.ndarray) -> float:
    rows, data = side.rows & ~np.isnan(means[:, 0]), side.data
    return data.targets.take(rows).squared_loss(means[rows], data.figure_weights[rows])


def _shared_columns(side: SideForests) -> tuple[int, int] | None:
    """A column of many repeated numbers, and another that each of them fixes in no order."""
    schema, rows = side.data.schema, np.flatnonzero(side.rows)
    if len(rows) > (most := max(2000, 20 * math.isqrt(len(rows)))):  # keeps hundreds of pairs
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    cells = first_columns(side.data.matrix, min(schema.n_columns, _MOST_SEARCHED))[rows]
    ascending = np.sort(cells, axis=0)
    n_values = 1 + np.count_nonzero(ascending[1:] > ascending[:-1], axis=0)
    repeats = ascending[1:] == ascending[:-1]
    n_repeated = np.count_nonzero(repeats[1:] & ~repeats[:-1], axis=0)
    is_number = np.equal(schema.kinds[: cells.shape[1]], "number")
    keys = np.flatnonzero(is_number & (n_repeated >= _LEAST_ENTITIES))
    for key in keys[(-n_values[keys]).argsort(kind="stable")[:3]].tolist():
        ordered = cells[cells[:, key].argsort()]
        before, after = ordered[:-1], ordered[1:]
        same, next_ = before[:, key] == after[:, key], before[:, key] < after[:, key]
        fixed = (before[same] == after[same]).mean(axis=0) > 0.9
        if (fixed & (schema.level_counts[: len(fixed)] > n_values[key] / 2)).any():
            return None  # a category names them, so a new one will show
        rises, falls = (
            (a[next_] > b[next_]).mean(0) for a, b in ((after, before), (before, after))
        )
        if len(others := np.flatnonzero(fixed & (rises > 0.2) & (falls > 0.2))):
            return key, int(others[0])
    return None
