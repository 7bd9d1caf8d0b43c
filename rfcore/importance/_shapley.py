"""Shapley values of a forest's predictions. `_tree_shap.pyx` has the derivation."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._estimators.base import Estimator
from .._input import Matrix, Schema
from .._input.matrices import first_columns
from .._input.reading import read_texts
from .._input.words import as_texts
from .._model.model import Member, Model
from .._model.prediction import predict_means
from ._columns import feature_names
from ._forests import fitted_model
from ._shapley_result import ShapleyValues
from ._tree_shap import BLOCK_ROWS, Explainer, describe_trees
from ._unseen import read_marked, unmarked

_SCRATCH_BYTES = 64 << 20  # a thread takes fewer rows at a time rather than more than this
_DESCRIBED_NODES = 2_000_000  # a fraction of a second, so Ctrl-C is prompt
_BRIEF_VISITS = 100_000  # of a row to a node: about a millisecond, as long as starting threads


def shap_values(forest: Estimator, X: Any) -> ShapleyValues:
    """Return the exact path-dependent Shapley values of the forest's predictions.

    At a split on a column that is left out, a row goes both ways, in the shares of the training
    weight. A column is left out or known with all its parts, such as a date's weekday.
    ``values.sum(axis=1) + base_values`` is `predict` for a regressor. For a classifier it
    is `predict_proba` before any calibration, with the classes of several outputs side by side.
    For an AutoForestClassifier it is the scores whose softmax is `predict_proba`.

    Parameters
    ----------
    forest : fitted forest or AutoForest
        Its `n_jobs` sets the threads.
    X : array, sparse matrix or table of shape (rows, columns)
        Any rows that `predict` takes.

    Returns
    -------
    result
        With `values` (rows x features, and x classes or x outputs if there are any), `base_values`
        (the same without features), `feature_names` and ``to_shap()``.
    """
    model = fitted_model(forest)
    schema, names = model.schema, model.task.output_names
    matrix, cells, levels = _read_rows(X, schema, type(forest).__name__)
    with Workers(forest.n_jobs) as workers:
        values, base = explain_model(model, matrix, workers)
    base_values = np.tile(base, (len(values), 1))
    if names is None:
        values, base_values = values[:, :, 0], base_values[:, 0]
    return ShapleyValues(
        values=values,
        base_values=base_values,
        feature_names=feature_names(schema),
        _cells=cells,
        _kinds=schema.kinds,
        _levels=levels,
        _output_names=names,
        _positive=model.task.positive,
        _quantity=model.link.scores_are or model.task.quantity,
    )


def _read_rows(X: Any, schema: Schema, owner: str) -> tuple[Matrix, np.ndarray, tuple]:
    """The rows for the trees, and their cells and levels for labels: an unseen level is -1, and
    each text a level."""
    matrix = read_marked(X, schema, owner)
    cells, levels = first_columns(matrix, schema.n_columns).astype(float), list(schema.levels)
    for j, column in read_texts(X, schema, owner).items():
        levels[j] = np.array([text or "" for text in as_texts(column.values)], object)
        cells[:, j] = np.where(np.isnan(cells[:, j]), np.nan, column.codes)
    return unmarked(matrix, schema), cells, tuple(levels)


def explain_model(model: Model, matrix: Matrix, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """The values as rows x features x width, and the base value of each number of a prediction."""
    total: Any = None
    bases = []
    for member in model.members:
        values, base = _explain_trees(member, model.schema, matrix, workers)
        if member.floor is not None:
            means = predict_means(member.router, matrix, workers.n_threads)
            values *= _slope_of_log(means + member.floor, base + member.floor)[:, None]
        values *= member.weight
        total = values if total is None else np.add(total, values, out=total)
        bases.append(base)
    base, link = model.summed(bases), model.link
    if link.is_identity or link.scores_are:
        return total, base
    # The link bends or stops the rise from the base, and each column keeps its share of it.
    rise = total.sum(axis=1, keepdims=True)
    linked = link.apply(base + rise) - link.apply(base)
    total *= np.divide(linked, rise, out=np.ones_like(rise), where=abs(rise) > 1e-9 * abs(base))
    return total, link.apply(base)


def _slope_of_log(ends: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The factor that turns parts of end - start into parts of log(end) - log(start)."""
    rise = (ends - start) / start
    gain = np.where(rise > -0.5, np.log1p(rise.clip(-0.5)), np.log(ends / start))
    return np.divide(gain, rise, out=np.ones_like(rise), where=rise != 0) / start


def _explain_trees(
    member: Member, schema: Schema, matrix: Matrix, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    trees, router, n_rows = member.trees, member.router, matrix.shape[0]
    n_nodes, most_nodes = len(trees.nodes), int(trees.node_counts.max())
    shares = np.empty(n_nodes)  # by node: of its parent's weight
    right_first = np.zeros(n_nodes, np.uint8)
    extents = np.zeros((len(trees), 2), np.int64)  # the most splits, and columns, on a path
    expected = np.zeros((len(trees), trees.width))
    tables = shares, right_first, expected
    workers.map(
        lambda span: describe_trees(router, *span, most_nodes, trees.leaf_weight, *tables, extents),
        spans(len(trees), _DESCRIBED_NODES // most_nodes, workers.n_threads),
        brief=n_nodes < _BRIEF_VISITS,
    )
    sizes, rule_of_tree = np.unique(count_points(extents[:, 1]), return_inverse=True)
    points, weights = np.hstack([gauss_legendre(size) for size in sizes.tolist()])
    rules = points, weights, starts_of(sizes)[np.c_[rule_of_tree, rule_of_tree + 1]]
    most_splits, most_points = int(extents[:, 0].max()), int(sizes[-1])
    row_bytes = 8 * most_points * (most_splits + 1 + most_nodes.bit_length() * trees.width)
    block_rows = min(BLOCK_ROWS, n_rows, max(1, _SCRATCH_BYTES // row_bytes))
    limits = most_nodes, most_splits, most_points, block_rows
    thread, values = threading.local(), np.zeros((n_rows, schema.n_columns, router.width))

    def explain(span: tuple[int, int]) -> None:
        if not hasattr(thread, "explainer"):
            thread.explainer = Explainer(
                router, matrix, schema.sources, *tables, *rules, *limits, workers.stop
            )
        thread.explainer.explain(*span, values)

    brief = n_rows * n_nodes < _BRIEF_VISITS
    workers.map(explain, spans(n_rows, block_rows, 1 if brief else workers.n_threads), brief)
    return values, expected.mean(axis=0)


def count_points(n_columns: np.ndarray) -> np.ndarray:
    """The size of the quadrature rule for paths with up to this many distinct columns.

    With D columns the integrand has degree D - 1, so D / 2 points are exact. Beyond D = 100 fewer
    will do: on the Bernstein ellipse of radius exp(s) it grows by at most cosh(s)**D, so the error
    of Q points falls as exp(D s² / 2 - 2 Q s), at best exp(-2 Q² / D). For Q = 5 sqrt(D) that is
    exp(-50), far below rounding.
    """
    return np.ceil(np.minimum(n_columns / 2, 5 * np.sqrt(n_columns))).clip(1).astype(np.int64)


@lru_cache(maxsize=256)
def gauss_legendre(n_points: int) -> np.ndarray:
    """The points and, in a second row, the weights of the rule on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])
