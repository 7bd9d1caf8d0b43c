"""The partitions of a collection, with their rows in the order that the user expects.

Dask's optimiser fuses the files of a source according to the columns that are used. Before a
shuffle or join, that changes the order of the rows after it. So two collections are in step if they
share one graph that is not optimised, and each has the order of its `compute()` if it is.
"""

import re
from typing import Any, NamedTuple

import dask
import dask.array as da
import pandas as pd
from dask.base import tokenize
from dask.delayed import Delayed
from dask.utils import key_split
from distributed import futures_of

# Found in the names of Dask's tasks. A join with one partition is a merge that moves no row.
_SHUFFLING = re.compile(r"shuffle|(?:hash|broadcast).?join", re.I)
_REORDERING = re.compile(rf"{_SHUFFLING.pattern}|merge|duplicates", re.I)


def is_frame(collection: Any) -> bool:
    return dask.is_dask_collection(collection) and hasattr(type(collection), "divisions")


def partitions(collection: Any, name: str, shared_graph: bool = False) -> list[Delayed]:
    """Runs of whole rows, in the order of the collection's `compute()` or of a shared graph."""
    if isinstance(collection, da.Array):
        if collection.ndim != 2 and (name == "X" or collection.ndim != 1):
            raise ValueError(f"{name} has the shape {collection.shape}. Give it a row per sample.")
        if collection.numblocks[1:] > (1,):
            collection = collection.rechunk({1: -1})
        return collection.to_delayed(optimize_graph=False).ravel().tolist()
    if not is_frame(collection):
        raise TypeError(f"{name} is a {type(collection).__name__}. Pass a Dask array or frame.")
    parts = list(collection.to_delayed(optimize_graph=False))
    # Where the order is safe anyway, the partitions stay as the user cut them.
    return parts if shared_graph or not _runs(_REORDERING, parts) else list(collection.to_delayed())


def have_one_source(first: Any, second: Any) -> bool:
    """Whether both are frames, with some task in common."""
    if not (is_frame(first) and is_frame(second)):
        return False
    one, other = (_tasks(each.to_delayed(optimize_graph=False)) for each in (first, second))
    return not set(one).isdisjoint(other)


def is_shuffled(parts: list[Delayed]) -> bool:
    return _runs(_SHUFFLING, parts)


def _runs(pattern: re.Pattern[str], parts: list[Delayed]) -> bool:
    names = {key[0] if isinstance(key, tuple) else key for key in _tasks(parts)}
    persisted = {key_split(future.key) for future in futures_of(parts[0])}  # their order is fixed
    return any(pattern.search(name) for name in set(map(key_split, names)) - persisted)


def _tasks(parts: list[Delayed]) -> Any:
    return parts[0].__dask_graph__()  # every part carries the whole graph


class Outline(NamedTuple):
    """What shows whether two partitions hold the same rows."""

    n_rows: int
    index_hash: str | None  # if the partition has an index

    def agrees_with(self, other: "Outline") -> bool:
        has_both = self.index_hash is not None and other.index_hash is not None
        return self == other if has_both else self.n_rows == other.n_rows


def outline(part: Any) -> Outline:
    if not isinstance(part, pd.DataFrame | pd.Series):
        return Outline(part.shape[0], None)
    return Outline(len(part), tokenize(pd.util.hash_pandas_object(part.index).to_numpy()))
