"""Partial dependence: the mean prediction as one or two columns are set to each grid point."""

import threading
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from .._base.threads import Workers, spans
from .._estimators.base import Estimator
from .._input import Matrix, Schema
from .._input.deriving import with_derived
from .._input.matrices import cells_of
from .._input.sparse import SparseMatrix, from_columns
from .._input.weights import as_weights
from .._input.words import words_of
from .._model.model import Model
from .._model.prediction import by_rows
from ._columns import ColumnFinder, feature_names, own_values
from ._forests import fitted_model
from ._grid_sums import GridWalker
from ._unseen import read_marked, unmarked

# Rows share the visits to a tree's nodes, so blocks are larger than those of `predict`.
# On four tables, blocks of 1,700 rows took 1.4 times as long as blocks of 5,000.
_BLOCK_ROWS = 4096
_BLOCK_BYTES = 8 << 20
_WAITING_BYTES = 64 << 20  # of blocks' sums, which are added in order so that threads change no bit
_MOST_POINTS = 1_000_000
_BRIEF_WALKS = 300_000  # rows x trees x grid points: about as long as starting threads


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """The mean prediction at each point of a grid.

    Attributes
    ----------
    grid : list of ndarray
        Each column's values: levels, words, dates (in UTC), durations or numbers.
    average : ndarray
        An axis for each column, then one for the classes or outputs, if there are any.
    feature_names : list of str
        The one or two columns' names.
    output_names : list of str or None
        The names along the last axis, if there is one.
    """

    grid: list[np.ndarray]
    average: np.ndarray
    feature_names: list[str]
    output_names: list[str] | None
    _kinds: list[str] = field(repr=False)
    _quantity: str = field(repr=False)
    _positive: int | None = field(repr=False)


def partial_dependence(
    forest: Estimator, X: Any, columns: Any, *, grid_size: int = 20, sample_weight: Any = None
) -> PartialDependence:
    """Return the mean prediction for `X` with one or two columns set to each point of a grid.

    The prediction is that of `predict` for a regressor, and of `predict_proba` for a classifier.

    Parameters
    ----------
    forest : fitted forest or AutoForest
        Its `n_jobs` sets the threads.
    X : array, sparse matrix or table of shape (rows, columns)
        The rows to average over, which also give the grid. Any that `predict` takes.
    columns : name or position, or a list of one or two
    grid_size : int, default=20
        The most values for each column. Of more levels, the commonest in `X` are taken. Of more
        numbers or dates, values that occur in `X`, at even steps through its rows. Free text
        is set to single words: those that the trees use most.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts, in the mean and in the choice of the grid.

    Returns
    -------
    result
        With `grid` (a list with each column's values), `average` (an axis for each column, then
        one for the classes or outputs, if there are any), `feature_names` and `output_names`.
    """
    model = fitted_model(forest)
    positions = ColumnFinder(model.schema).locate(columns, "columns")
    if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
        raise ValueError(f"columns must be one column or two different ones, but is {columns!r}.")
    if isinstance(grid_size, bool) or not isinstance(grid_size, Integral) or grid_size < 1:
        raise ValueError(f"grid_size must be a whole number, 1 or more, but is {grid_size!r}.")
    for j in positions:
        if model.schema.kinds[j] == "ignored":
            raise ValueError(
                f"The forest ignores column {feature_names(model.schema)[j]!r}, as an index or "
                "identifier, so no prediction depends on it. Choose another column."
            )
    matrix = read_marked(X, model.schema, type(forest).__name__)
    if (weights := as_weights(sample_weight, matrix.shape[0])) is not None:
        weights = weights / weights.max()
    axes = [
        telling_words(model, j, int(grid_size))
        if model.schema.kinds[j] == "text"
        else _choose_grid(cells_of(matrix, j), weights, model.schema, j, int(grid_size))
        for j in positions
    ]
    matrix = unmarked(matrix, model.schema)
    return dependence_of(model, matrix, weights, positions, axes, forest.n_jobs)


def dependence_of(
    model: Model,
    matrix: Matrix,
    weights: np.ndarray | None,
    columns: list[int],
    axes: list[np.ndarray],
    n_jobs: int | None,
) -> PartialDependence:
    schema, names = model.schema, model.task.output_names
    shape = tuple(map(len, axes))
    if np.prod(shape) > _MOST_POINTS:
        raise ValueError(
            f"The grid has {np.prod(shape):,} points, and the limit is {_MOST_POINTS:,}. "
            "Lower grid_size."
        )
    average = _mean_prediction(model, matrix, weights, columns, axes, n_jobs)
    return PartialDependence(
        [
            own_values(a, schema.kinds[j], _levels(schema, j))
            for a, j in zip(axes, columns, strict=True)
        ],
        average.reshape(shape if names is None else (*shape, len(names))),
        [feature_names(schema)[j] for j in columns],
        names,
        ["category" if schema.kinds[j] == "text" else schema.kinds[j] for j in columns],
        model.task.quantity,
        model.task.positive,
    )


def _levels(schema: Schema, column: int) -> np.ndarray | None:
    if schema.kinds[column] != "text":
        return schema.levels[column]
    return np.array([part.name for part in schema.fields[column].parts], object)


def telling_words(model: Model, column: int, size: int) -> np.ndarray:
    """The codes of the words that a text's splits gain most from."""
    schema = model.schema
    codes = [k for k, part in enumerate(schema.fields[column].parts) if part.name[0] != "#"]
    if not codes:
        raise ValueError(
            f"Column {feature_names(schema)[column]!r} has no words that recur to make a grid of. "
            "Choose another column."
        )
    gains = model.tree_importances[schema.derived[column]][codes]
    return np.array(codes, float)[np.argsort(-gains, kind="stable")[:size]]


def _grid_rows(schema: Schema, columns: list[int], axes: list[np.ndarray]) -> Matrix:
    """Row k holds the kth value of each axis, with its parts."""
    n_rows, words = max(map(len, axes)), {}
    grid = np.zeros((n_rows, schema.n_columns))
    for j, axis in zip(columns, axes, strict=True):
        grid[:, j] = np.resize(axis, n_rows)
        if schema.kinds[j] == "text":
            texts = own_values(grid[:, j], "text", _levels(schema, j))
            words[j] = words_of(texts.tolist(), schema.fields[j])
            grid[:, j] = words[j].lengths
    return with_derived(grid, schema, words)


def _stored_grid(n_columns: int, columns: list[int], axes: list[np.ndarray]) -> SparseMatrix:
    """`_grid_rows` in CSC form, for a schema without parts."""
    order = np.argsort(columns)
    grid = from_columns(max(map(len, axes)), [(np.arange(len(axes[k])), axes[k]) for k in order])
    return grid.placed(np.array(columns, np.int32)[order], n_columns).as_columns()


def _choose_grid(
    cells: np.ndarray, weights: np.ndarray | None, schema: Schema, column: int, size: int
) -> np.ndarray:
    levels, weights = schema.levels[column], np.ones(len(cells)) if weights is None else weights
    if levels is None:
        used = np.isfinite(cells) & (weights > 0)
        values, places = np.unique(cells[used], return_inverse=True)
        grid = spread_values(values, np.bincount(places, weights[used]), size)
    else:
        used = (cells >= 0) & (cells == cells.round())
        counts = np.bincount(cells[used].astype(np.intp), weights[used], len(levels))
        grid = np.sort(np.argsort(-counts, kind="stable")[:size]).astype(float)
    if not len(grid):
        raise ValueError(
            f"Column {feature_names(schema)[column]!r} has no finite values to make a grid of. "
            "Pass rows that have some, or choose another column."
        )
    return grid


def spread_values(values: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """Evenly spaced quantiles, all distinct: a value that would fill several places takes one."""
    if len(values) <= size:
        return values
    commonest = np.argsort(-counts, kind="stable")[:size]
    top = counts[commonest]
    rows_left = np.delete(counts, commonest).sum() + top[::-1].cumsum()[::-1]
    n_common = np.argmax(top * (size - np.arange(size)) <= rows_left)
    others = counts.copy()
    others[commonest[:n_common]] = 0
    steps = (np.arange(size - n_common) + 0.5) * rows_left[n_common] / (size - n_common)
    return values[np.union1d(commonest[:n_common], others.cumsum().searchsorted(steps))]


def _mean_prediction(
    model: Model,
    matrix: Matrix,
    weights: np.ndarray | None,
    columns: list[int],
    axes: list[np.ndarray],
    n_jobs: int | None,
) -> np.ndarray:
    """Grid points x width."""
    routers, is_linear = [member.router for member in model.members], model.is_linear
    (n_rows, n_columns), width = matrix.shape, routers[0].width
    sizes = len(axes[0]), len(axes[1]) if len(axes) == 2 else 1
    schema, axis_of = model.schema, np.full(model.schema.n_columns, 2, np.uint8)
    axis_of[columns] = range(len(columns))
    n_points = sizes[0] * sizes[1]
    if isinstance(matrix, SparseMatrix) and not schema.derived and schema.level_counts.max() < 0:
        grid: Matrix = _stored_grid(n_columns, columns, axes)
        matrix, n_held = matrix.as_columns(), 1
    else:
        matrix, grid, n_held = by_rows(matrix), _grid_rows(schema, columns, axes), n_columns
    row_bytes = 8 * (n_held + (0 if is_linear else n_points * width)) * len(routers)
    blocks = spans(n_rows, min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes), 1)
    layout = grid, axis_of[schema.sources], sizes, blocks[0][1]
    thread, total = threading.local(), np.zeros((n_points, width))

    def sum_block(span: tuple[int, int]) -> np.ndarray:
        if not hasattr(thread, "walkers"):
            thread.walkers = [GridWalker(router, matrix, *layout) for router in routers]
        own = np.ones(span[1] - span[0]) if weights is None else weights[slice(*span)]
        if not own.any():
            return np.zeros_like(total)
        # Where predictions are linear in the trees, the mean row can stand for all.
        kept = own.sum(keepdims=True) if is_linear else own
        merged = (weights, kept[0]) if is_linear else (None, 1)
        means = []
        for walker, router in zip(thread.walkers, routers, strict=True):
            sums = np.zeros((len(kept), *sizes, width))
            walker.add(*span, sums, merged[0], workers.stop)
            means.append(sums.reshape(-1, width) / (router.n_trees * merged[1]))
        outputs = model.link.apply(model.summed(means))
        return (outputs.reshape(-1, n_points, width) * kept[:, None, None]).sum(axis=0)

    brief = n_rows * n_points * sum(router.n_trees for router in routers) < _BRIEF_WALKS
    with Workers(n_jobs) as workers:
        for first, last in spans(len(blocks), _WAITING_BYTES // total.nbytes, 1):
            total += sum(workers.map(sum_block, blocks[first:last], brief))
    return total / (n_rows if weights is None else weights.sum())
