"""Small tools for arrays that run on from one item to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def starts_of(counts: np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def number_by_first_row(labels: np.ndarray) -> np.ndarray:
    """Each row's label as an int32, counted in order of first appearance."""
    _, first_rows, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort().astype(np.int32)[codes]


class SpareRoom:
    """Unused memory behind some arrays, so that appending again and again takes linear time.

    No array ever changes. The room behind one is handed out once, so a second append to the same
    array, as from a copy of a forest, gets memory of its own.
    """

    def __init__(self) -> None:
        self._behind: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # an array, and its buffer

    def __reduce__(self) -> tuple[Any, ...]:
        return SpareRoom, ()

    def join(self, name: str, arrays: Sequence[np.ndarray], earlier: "SpareRoom") -> np.ndarray:
        """Concatenate: in place if `earlier` has enough room behind the first array."""
        first, length = arrays[0], sum(map(len, arrays))
        owner, buffer = earlier._behind.pop(name, (None, first))
        if owner is not first or len(buffer) < length:
            buffer = np.empty((max(length, len(first) * 3 // 2), *first.shape[1:]), first.dtype)
            buffer[: len(first)] = first
        np.concatenate(arrays[1:], out=buffer[len(first) : length])
        joined = buffer[:length]
        self._behind[name] = joined, buffer
        return joined
