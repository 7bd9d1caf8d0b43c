"""Cuts X, y, the weights and the groups at the same rows, whatever partitions each came with."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.base import tokenize
from dask.delayed import Delayed
from distributed import Client

from .._base.arrays import starts_of
from .._input.groups import as_group_labels
from .._input.labels import as_real_targets
from .._tasks import Task
from ._order import is_frame, partitions_of_each, unsteady_steps

Read = Callable[[Any, str], np.ndarray]


class Block(NamedTuple):
    """One partition of X, with the targets, weights and groups of its rows."""

    X: Delayed
    y: Delayed
    sample_weight: Delayed | float | None
    groups: Delayed | None
    counted: np.ndarray | None = None  # by row: False for a spare copy of another


def known_lengths(collection: Any) -> list[int] | None:
    """The rows of each partition, if they are known without computing it."""
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return list(collection.chunks[0]) if known else None


def line_up(
    client: Client, X: Any, y: Any, sample_weight: Any, groups: Any, task: type[Task]
) -> list[Block]:
    given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
    parts = partitions_of_each({k: v for k, v in given.items() if dask.is_dask_collection(v)})
    cutter = _Cutter(client, X, parts)
    targets = cutter.cut(y, "y", task.read_cells)
    if sample_weight is None or np.isscalar(sample_weight):
        weights: list[Any] = [sample_weight] * len(targets)
    else:
        weights = cutter.cut(sample_weight, "sample_weight", as_real_targets)
    labels = (
        [None] * len(targets) if groups is None else cutter.cut(groups, "groups", as_group_labels)
    )
    return list(map(Block, parts["X"], targets, weights, labels))


class _Cutter:
    """Cuts other values where X is cut."""

    def __init__(self, client: Client, X: Any, parts: dict[str, list[Delayed]]) -> None:
        self._client, self._X, self._parts = client, X, parts

    @cached_property
    def _lengths(self) -> list[int]:
        return known_lengths(self._X) or self._each(count_rows, self._parts["X"])

    def _each(self, task: Callable[[Any], Any], parts: list[Delayed]) -> list[Any]:
        return self._client.compute([dask.delayed(task)(part) for part in parts], sync=True)

    def cut(self, values: Any, name: str, read: Read) -> list[Any]:
        tables, is_lazy = self._parts["X"], name in self._parts
        parts: list[Any] = self._parts[name] if is_lazy else [read(values, name)]
        steps = unsteady_steps(parts, with_draws=True) if is_lazy else set()
        if steps != unsteady_steps(tables, with_draws=is_lazy):
            self._check_same_index(values, name)
        elif is_frame(self._X) and is_frame(values) and len(parts) == len(tables):
            return parts  # which saves a pass; the survey checks the lengths
        if is_lazy:
            lengths = known_lengths(values) or self._each(count_rows, parts)
        else:
            lengths = [len(parts[0])]
        if sum(lengths) != sum(self._lengths):
            raise ValueError(
                f"X has {sum(self._lengths):,} rows and {name} has {sum(lengths):,}. Pass one for "
                "each row of X."
            )
        return _recut(parts, lengths, self._lengths, name, read)

    def _check_same_index(self, values: Any, name: str) -> None:
        """Where the plans do not prove that the rows are in step, only an index can."""
        own: list[str | None] = [None]
        other = own
        if is_frame(self._X) and is_frame(values):
            own, other = (self._each(index_digest, self._parts[each]) for each in ("X", name))
        elif is_frame(self._X) and isinstance(values, pd.Series | pd.DataFrame):
            own = self._each(index_digest, self._parts["X"])
            spans = pairwise(starts_of(np.array(self._lengths)))
            other = [index_digest(values.iloc[first:last]) for first, last in spans]
        if None in own or own != other:
            raise ValueError(
                f"X or {name} comes out of a join, shuffle, sort or draw, where Dask's order of "
                f"rows depends on the columns that are asked for, so a row of X could meet "
                f"another row's {name}. Pass X and {name} as columns of one Dask frame, or "
                "persist() that frame before taking them from it."
            )


def count_rows(part: Any) -> int:
    return part.shape[0]


def index_digest(part: pd.DataFrame | pd.Series) -> str | None:
    """None if the index does not name the rows: it repeats, or may count them anew."""
    index = part.index
    may_count = len(index) > 1 and index.names == [None] and index.is_monotonic_increasing
    if may_count or not index.is_unique:
        return None
    return tokenize(pd.util.hash_pandas_object(index).to_numpy())


def _recut(
    parts: list[Any], lengths: list[int], wanted: list[int], name: str, read: Read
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


def _join_rows(pieces: list[tuple[Any, int, int]], name: str, read: Read) -> np.ndarray:
    rows = [read(part, name)[first:last] for part, first, last in pieces if len(part)]
    return np.concatenate(rows) if rows else np.empty(0)
