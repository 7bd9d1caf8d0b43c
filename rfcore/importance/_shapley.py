"""Shapley values of a forest's predictions. `_kernels/shapley.pyx` has the derivation."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._input import read_like
from .._model.model import Model
from .._model.prediction import by_rows
from ._forests import feature_names, fitted_model
from ._tree_shap import BLOCK_ROWS, Explainer, survey

_SCRATCH_BYTES = 64 << 20  # a thread takes fewer rows at a time rather than more than this
_SURVEY_NODES = 2_000_000  # a fraction of a second, so Ctrl-C is prompt
_BRIEF_VISITS = 100_000  # of a row to a node: about a millisecond, as long as starting threads


@dataclass(frozen=True, eq=False)
class ShapleyValues:
    """Each column's part in each prediction. ``shap.Explanation(**vars(result))`` takes it.

    Attributes
    ----------
    values : ndarray of shape (rows, features) or (rows, features, classes or outputs)
    base_values : ndarray of shape (rows,) or (rows, classes or outputs)
        The prediction when no column is known, which is the same in every row.
    feature_names : list of str
        The columns' names, or "x0", "x1", ... if they have none.
    """

    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]


def shap_values(forest: Any, X: Any) -> ShapleyValues:
    """Return the exact path-dependent Shapley values of the forest's predictions.

    At a split on a column that is left out, a row goes both ways, in the shares of the training
    weight. ``values.sum(axis=1) + base_values`` is `predict` for a regressor and `predict_proba`
    for a classifier, with the classes of several outputs side by side.

    Parameters
    ----------
    forest : fitted RandomForestClassifier or RandomForestRegressor
        Its `n_jobs` sets the threads.
    X : array, sparse matrix or table of shape (rows, columns)
        Any rows that `predict` takes.

    Returns
    -------
    result
        With `values` (rows x features, and x classes or x outputs if there are any), `base_values`
        (the same without features) and `feature_names`.
    """
    model = fitted_model(forest)
    matrix = by_rows(read_like(X, model.schema, type(forest).__name__))
    router, n_rows = model.router, matrix.shape[0]
    values = np.zeros((n_rows, router.n_columns, router.width))
    with Workers(forest.n_jobs) as workers:
        plan = Plan(model, workers)
        block_rows = min(BLOCK_ROWS, n_rows, max(1, _SCRATCH_BYTES // plan.bytes_per_row()))
        explainers: dict[int, Explainer] = {}

        def explain(span: tuple[int, int]) -> None:
            thread = threading.get_ident()
            if thread not in explainers:
                explainers[thread] = Explainer(router, matrix, plan, block_rows, workers.stop)
            explainers[thread].explain(*span, values)

        brief = n_rows * len(model.trees.nodes) < _BRIEF_VISITS
        workers.map(explain, spans(n_rows, block_rows, 1 if brief else workers.n_threads), brief)
    base_values = np.tile(plan.expected.mean(axis=0), (n_rows, 1))
    if model.classes is None and router.width == 1:
        values, base_values = values[:, :, 0], base_values[:, 0]
    return ShapleyValues(values, base_values, feature_names(model.schema))


class Plan:
    """What the kernel needs of each tree, whatever the row."""

    def __init__(self, model: Model, workers: Workers) -> None:
        trees, router = model.trees, model.router
        self.most_nodes = int(trees.node_counts.max())
        self.shares = np.empty(len(trees.nodes))  # by node: of its parent's weight
        self.right_first = np.zeros(len(trees.nodes), np.uint8)
        self.extents = np.zeros((len(trees), 2), np.int64)  # most splits, most columns on a path
        self.expected = np.zeros((len(trees), trees.width))
        workers.map(
            lambda span: survey(router, *span, trees.leaf_weight, self),
            spans(len(trees), _SURVEY_NODES // self.most_nodes, workers.n_threads),
            brief=len(trees.nodes) < _BRIEF_VISITS,
        )
        sizes, rule_of_tree = np.unique(count_points(self.extents[:, 1]), return_inverse=True)
        self.points, self.weights = np.hstack([gauss_legendre(size) for size in sizes.tolist()])
        self.rule_bounds = starts_of(sizes)[np.c_[rule_of_tree, rule_of_tree + 1]]
        self.most_splits, self.most_points = int(self.extents[:, 0].max()), int(sizes[-1])

    def bytes_per_row(self) -> int:
        n_sums = self.most_nodes.bit_length() * self.expected.shape[1]
        return 8 * self.most_points * (self.most_splits + 1 + n_sums)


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
