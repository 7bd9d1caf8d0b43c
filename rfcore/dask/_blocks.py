"""Cuts X, y and the weights at the same rows, whatever partitions each came with."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from distributed import Client

from .._base.arrays import starts_of
from .._base.warn import DataWarning, warn
from .._input.labels import as_labels, as_real_targets
from ._order import Outline, have_one_source, is_frame, is_shuffled, outline, partitions

Read = Callable[[Any, str], np.ndarray]


class Block(NamedTuple):
    """One partition of X, with the targets and weights of its rows."""

    X: Delayed
    y: Delayed
    sample_weight: Delayed | float | None


def known_lengths(collection: Any) -> list[int] | None:
    """The rows of each partition, if they are known without computing it."""
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return list(collection.chunks[0]) if known else None


def line_up(client: Client, X: Any, y: Any, sample_weight: Any, classifies: bool) -> list[Block]:
    cutter = _Cutter(client, X, shared_graph=have_one_source(X, y))
    targets = cutter.cut(y, "y", as_labels if classifies else as_real_targets)
    if sample_weight is None or np.isscalar(sample_weight):
        weights: list[Any] = [sample_weight] * len(targets)
    else:
        weights = cutter.cut(sample_weight, "sample_weight", as_real_targets)
    return list(map(Block, cutter.tables, targets, weights))


class _Cutter:
    """Cuts other values where X is cut."""

    def __init__(self, client: Client, X: Any, shared_graph: bool) -> None:
        self._client, self._X, self._shared_graph = client, X, shared_graph
        self.tables = partitions(X, "X", shared_graph)

    @cached_property
    def _outlines(self) -> list[Outline]:
        return self._outlines_of(self._X, self.tables)

    def _outlines_of(self, collection: Any, parts: list[Delayed]) -> list[Outline]:
        if lengths := known_lengths(collection):
            return [Outline(n_rows, None) for n_rows in lengths]
        return self._client.compute([dask.delayed(outline)(part) for part in parts], sync=True)

    def cut(self, values: Any, name: str, read: Read) -> list[Any]:
        if not dask.is_dask_collection(values):
            return self._cut_in_memory(values, name, read)
        in_step = self._shared_graph and have_one_source(self._X, values)
        parts = partitions(values, name, in_step)
        at_risk = not in_step and (is_shuffled(self.tables) or is_shuffled(parts))
        if (
            is_frame(self._X)
            and is_frame(values)
            and len(parts) == len(self.tables)
            and not at_risk
        ):
            return parts  # which saves a pass; the survey checks the lengths
        outlines = self._outlines_of(values, parts)
        lengths = [each.n_rows for each in outlines]
        wanted = self._wanted(sum(lengths), name)
        if at_risk and not self._agrees_with(outlines):
            _warn_of_order(name)
        return _recut(parts, lengths, wanted, name, read)

    def _cut_in_memory(self, values: Any, name: str, read: Read) -> list[Any]:
        array = read(values, name)
        wanted = self._wanted(len(array), name)
        if is_shuffled(self.tables):
            starts = starts_of(np.array(wanted))
            has_index = isinstance(values, pd.Series | pd.DataFrame)
            parts = [values.iloc[a:b] for a, b in pairwise(starts)] if has_index else []
            if not (is_frame(self._X) and self._agrees_with(list(map(outline, parts)))):
                _warn_of_order(name)
        return _recut([array], [len(array)], wanted, name, read)

    def _agrees_with(self, outlines: list[Outline]) -> bool:
        own = self._outlines
        return len(own) == len(outlines) and all(map(Outline.agrees_with, own, outlines))

    def _wanted(self, n_rows: int, name: str) -> list[int]:
        lengths = [each.n_rows for each in self._outlines]
        if n_rows != sum(lengths):
            raise ValueError(
                f"X has {sum(lengths):,} rows and {name} has {n_rows:,}. Pass one for each row "
                "of X."
            )
        return lengths


def _warn_of_order(name: str) -> None:
    warn(
        f"X or {name} comes out of a shuffle or join, after which Dask's order of rows depends on "
        f"the columns that are asked for. Rows of X may meet another row's {name}. Pass X and "
        f"{name} as columns of one Dask frame, or persist() that frame before taking them from it.",
        DataWarning,
    )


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
