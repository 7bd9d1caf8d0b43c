"""Cuts X, y and the weights at the same rows, whatever partitions each came with."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from distributed import Client

from .._base.arrays import starts_of
from .._input.labels import as_labels, as_real_targets


def partitions(collection: Any, name: str) -> list[Delayed]:
    """The collection in runs of whole rows."""
    # Optimised apart, X and y would each repeat a shuffle they share, and might order it otherwise.
    if isinstance(collection, da.Array):
        if collection.ndim != 2 and (name == "X" or collection.ndim != 1):
            raise ValueError(f"{name} has the shape {collection.shape}. Give it a row per sample.")
        if collection.numblocks[1:] > (1,):
            collection = collection.rechunk({1: -1})
        return collection.to_delayed(optimize_graph=False).ravel().tolist()
    if not _is_frame(collection):
        raise TypeError(f"{name} is a {type(collection).__name__}. Pass a Dask array or frame.")
    return list(collection.to_delayed(optimize_graph=False))


def _is_frame(collection: Any) -> bool:
    return dask.is_dask_collection(collection) and hasattr(type(collection), "divisions")


def known_lengths(collection: Any) -> list[int] | None:
    """The rows of each partition, if they are known without computing it."""
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return list(collection.chunks[0]) if known else None


def line_up(
    client: Client, X: Any, y: Any, sample_weight: Any, classifies: bool
) -> list[tuple[Delayed, Delayed, Delayed | None]]:
    """X, y and the weights for each partition of X."""
    tables = partitions(X, "X")
    x_lengths = known_lengths(X)

    def lengths_of(parts: list[Delayed]) -> list[int]:
        return client.compute([dask.delayed(len)(part) for part in parts], sync=True)

    def cut(values: Any, name: str, read: Callable[[Any, str], np.ndarray]) -> list[Any]:
        nonlocal x_lengths
        if dask.is_dask_collection(values):
            parts: list[Any] = partitions(values, name)
            if _is_frame(X) and _is_frame(values) and len(parts) == len(tables):
                return parts  # as from one frame, which saves a pass; the survey checks the lengths
            lengths = known_lengths(values) or lengths_of(parts)
        else:
            parts = [read(values, name)]
            lengths = [len(parts[0])]
        x_lengths = x_lengths or lengths_of(tables)
        if sum(lengths) != sum(x_lengths):
            raise ValueError(
                f"X has {sum(x_lengths):,} rows and {name} has {sum(lengths):,}. Pass one for "
                "each row of X."
            )
        return _recut(parts, lengths, x_lengths, name, read)

    targets = cut(y, "y", as_labels if classifies else as_real_targets)
    if sample_weight is None or np.isscalar(sample_weight):
        weights: list[Any] = [sample_weight] * len(tables)
    else:
        weights = cut(sample_weight, "sample_weight", as_real_targets)
    return list(zip(tables, targets, weights, strict=True))


def _recut(
    parts: list[Any], lengths: list[int], wanted: list[int], name: str, read: Callable
) -> list[Any]:
    starts, ends = starts_of(np.array(lengths)), np.cumsum(wanted)
    cut = []
    for first, last in zip((ends - wanted).tolist(), ends.tolist(), strict=True):
        sources = range(starts.searchsorted(first, "right") - 1, starts.searchsorted(last))
        pieces = [(parts[i], max(0, first - starts[i]), last - starts[i]) for i in sources]
        if isinstance(parts[0], np.ndarray):
            cut.append(dask.delayed(parts[0][first:last]))
        else:
            cut.append(dask.delayed(_join_rows)(pieces, name, read))
    return cut


def _join_rows(pieces: list[tuple[Any, int, int]], name: str, read: Callable) -> np.ndarray:
    rows = [read(part, name)[first:last] for part, first, last in pieces if len(part)]
    return np.concatenate(rows) if rows else np.empty(0)
