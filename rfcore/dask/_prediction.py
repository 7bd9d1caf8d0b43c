"""Lazy predictions, one task for each partition."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np

from .._base.warn import DataWarning
from .._estimators.base import Estimator
from .._input import read_like
from .._input.errors import Doubt, describe
from ._blocks import known_lengths
from ._order import as_computed, partitions


def lazy_predictions(forest: Estimator, X: Any) -> da.Array:
    task = forest._answering().task
    like = task.answers(np.zeros((1, task.width)))
    return _by_partition(forest, X, predict_partition, like.shape[1:], like.dtype)


def lazy_probabilities(forest: Estimator, X: Any) -> da.Array | list[da.Array]:
    task = forest._fitted().task
    shares = _by_partition(forest, X, outputs_of_partition, (task.width,), np.dtype(float))
    if task.n_outputs == 1:
        return shares
    ends = task.class_counts.cumsum().tolist()
    return [shares[:, first:last] for first, last in zip([0, *ends], ends, strict=False)]


def _by_partition(
    forest: Estimator,
    X: Any,
    task: Callable[[Estimator, Any], np.ndarray],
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


def outputs_of_partition(forest: Estimator, X: Any) -> np.ndarray:
    model = forest._model
    if not X.shape[0]:
        return np.empty((0, model.task.width))
    matrix = read_like(X, model.schema, type(forest).__name__, _warn_the_client)
    return model.outputs(matrix, 1)


def _warn_the_client(doubts: list[Doubt]) -> None:
    distributed.warn(describe(doubts), DataWarning)


def predict_partition(forest: Estimator, X: Any) -> np.ndarray:
    return forest._model.task.answers(outputs_of_partition(forest, X))
