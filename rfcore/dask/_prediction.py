"""Lazy predictions, one task for each partition."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np

from .._base.warn import DataWarning
from .._estimators.base import Estimator
from .._input import Matrix, read_like
from .._input.errors import Doubt, describe
from ._blocks import known_lengths
from ._order import as_computed, partitions


def lazy_predictions(forest: Estimator, X: Any) -> da.Array:
    forest._answering()  # warns here, not on the workers, of a parameter that is not in use
    return _by_partition(forest, X, predict_partition)


def lazy_probabilities(forest: Estimator, X: Any) -> da.Array | list[da.Array]:
    task = forest._fitted().task
    shares = _by_partition(forest, X, outputs_of_partition)
    if task.n_outputs == 1:
        return shares
    ends = task.class_counts.cumsum().tolist()
    return [shares[:, first:last] for first, last in zip([0, *ends], ends, strict=False)]


def _by_partition(
    forest: Estimator, X: Any, task: Callable[[Estimator, Any], np.ndarray]
) -> da.Array:
    parts, like = partitions(as_computed(X), "X"), task(forest, np.empty(0))
    # A forest of its own, so that a later fit does not change what is computed. As one node of
    # the graph, it travels to each worker once, in the compact form of a pickle.
    frozen = forest._public_class()
    frozen._model = forest._model
    shared = dask.delayed(frozen, traverse=False)
    lengths: list[Any] = known_lengths(X) or []
    chunks = [
        da.from_delayed(dask.delayed(task)(shared, part), (n_rows, *like.shape[1:]), like.dtype)
        for part, n_rows in zip(parts, lengths or [np.nan] * len(parts), strict=True)
    ]
    return da.concatenate(chunks)


def predict_partition(forest: Estimator, X: Any) -> np.ndarray:
    return _for_one_task(forest).predict(X)[: X.shape[0]]


def outputs_of_partition(forest: Estimator, X: Any) -> np.ndarray:
    return _for_one_task(forest)._outputs(X)[: X.shape[0]]


def _for_one_task(forest: Estimator) -> Any:
    """The same estimator on one thread, with its warnings about the rows sent to the client."""
    twin, schema = forest._public_class(n_jobs=1), forest._model.schema

    def read(X: Any) -> Matrix:
        if not X.shape[0]:  # a row of gaps gives the answer its shape and dtype
            return np.full((1, schema.width), np.nan)
        return read_like(X, schema, type(forest).__name__, _warn_the_client)

    vars(twin).update(_model=forest._model, _read=read, _answering=forest._fitted)
    return twin


def _warn_the_client(doubts: list[Doubt]) -> None:
    distributed.warn(describe(doubts), DataWarning)
