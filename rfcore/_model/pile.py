"""The one way to append trees: arrays that grow at their end, and never move while being filled.

Touching fresh memory is a large part of a fit, so each byte is written to it only once.
"""

from typing import Any

import numpy as np

_HEADROOM = 1.5  # over the size expected; untouched pages cost nothing


class Pile:
    """One array of unknown length."""

    def __init__(self) -> None:
        self._chunks: list[np.ndarray] = []
        self._open: np.ndarray | None = None
        self._used = self._total = self._n_parts = 0

    def room_for(self, part: np.ndarray, n_left: int) -> np.ndarray:
        """Where the caller is to copy `part`, which `n_left` others like it will follow."""
        self._total, self._n_parts = self._total + len(part), self._n_parts + 1
        if not self._fits(part):
            self._seal()
            size = len(part) + int(_HEADROOM * n_left * self._total / self._n_parts)
            self._open = np.empty((size, *part.shape[1:]), part.dtype)
        assert self._open is not None
        self._used += len(part)
        return self._open[self._used - len(part) : self._used]

    def add(self, part: np.ndarray) -> None:
        """Append an array that will not change."""
        if self._fits(part):
            self.room_for(part, 0)[...] = part
        else:
            self._seal()
            self._chunks.append(part)

    def _fits(self, part: np.ndarray) -> bool:
        return self._open is not None and self._used + len(part) <= len(self._open)

    def _seal(self) -> None:
        if self._open is not None:
            self._chunks.append(self._open[: self._used])
        self._open, self._used = None, 0

    def close(self, spare: bool = False) -> np.ndarray:
        """The whole array. With `spare` room behind it, the pile can go on."""
        if self._chunks:
            self._seal()
            chunks, self._chunks, self._used = self._chunks, [], sum(map(len, self._chunks))
            size = int(self._used * (_HEADROOM if spare else 1))
            self._open = np.empty((size, *chunks[0].shape[1:]), chunks[0].dtype)
            np.concatenate(chunks, out=self._open[: self._used])
        assert self._open is not None
        if spare:
            return self._open[: self._used]
        self._open.resize((self._used, *self._open.shape[1:]), refcheck=False)  # no view is left
        return self._open


class Piles(dict[str, tuple[np.ndarray, Pile]]):
    """The piles behind some arrays, so that appending again and again takes linear time."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Piles, ()

    def starting_with(self, name: str, array: np.ndarray) -> Pile:
        """A pile is handed out once, so a copy of a forest appends to memory of its own."""
        owner, pile = self.pop(name, (None, None))
        if pile is None or owner is not array:
            (pile := Pile()).add(array)
        return pile
