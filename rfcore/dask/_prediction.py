"""Lazy predictions, one task for each partition."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np

from .._base.warn import DataWarning
from .._estimators.classifier import ForestClassifier
from .._estimators.forest import Forest
from .._fit.thresholds import warn_if_not_in_use
from .._input import read_like
from .._input.errors import Doubt, describe
from .._model.prediction import predict_means
from .._model.voting import to_labels
from ._blocks import known_lengths
from ._order import as_computed, partitions


def lazy_predictions(forest: Forest, X: Any) -> da.Array:
    model = forest._fitted()
    if isinstance(forest, ForestClassifier):
        warn_if_not_in_use(model, forest.decision_threshold, forest.pos_label)
    n_outputs = model.trees.n_outputs
    dtype = np.result_type(*model.classes) if model.classes else np.dtype(float)
    return _by_partition(forest, X, predict_partition, (n_outputs,) * (n_outputs > 1), dtype)


def lazy_probabilities(forest: Forest, X: Any) -> da.Array | list[da.Array]:
    trees = forest._fitted().trees
    shares = _by_partition(forest, X, average_partition, (trees.width,), np.dtype(float))
    if trees.n_outputs == 1:
        return shares
    ends = trees.class_counts.cumsum().tolist()
    return [shares[:, first:last] for first, last in zip([0, *ends], ends, strict=False)]


def _by_partition(
    forest: Forest,
    X: Any,
    task: Callable[[Forest, Any], np.ndarray],
    row_shape: tuple[int, ...],
    dtype: np.dtype,
) -> da.Array:
    parts = partitions(as_computed(X), "X")
    # A forest of its own, so that a later fit does not change what is computed. As one node of
    # the graph, it travels to each worker once, in the compact form of a pickle.
    frozen = forest._public_class()
    frozen._model = forest._model
    shared = dask.delayed(frozen, traverse=False)
    lengths: list[Any] = known_lengths(X) or []
    chunks = [
        da.from_delayed(dask.delayed(task)(shared, part), (n_rows, *row_shape), dtype)
        for part, n_rows in zip(parts, lengths or [np.nan] * len(parts), strict=True)
    ]
    return da.concatenate(chunks)


def average_partition(forest: Forest, X: Any) -> np.ndarray:
    model = forest._model
    if not X.shape[0]:
        return np.empty((0, model.trees.width))
    matrix = read_like(X, model.schema, type(forest).__name__, _warn_the_client)
    return model.calibrated(predict_means(model.router, matrix, 1))


def _warn_the_client(doubts: list[Doubt]) -> None:
    distributed.warn(describe(doubts), DataWarning)


def predict_partition(forest: Forest, X: Any) -> np.ndarray:
    means, model = average_partition(forest, X), forest._model
    if model.classes:
        return to_labels(model.vote.decide(means, model.classes), model.classes)
    return means.ravel() if means.shape[1] == 1 else means
