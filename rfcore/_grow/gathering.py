"""Puts batches of trees straight into the arrays of the whole forest, as threads finish them.

Touching fresh memory is a large part of a fit, so each byte is written to it only once.
"""

import threading

import numpy as np

_HEADROOM = 1.5  # over the size that the batches so far predict; untouched pages cost nothing


class _Appended:
    """One array of unknown length. Room that was given out never moves while threads fill it."""

    def __init__(self) -> None:
        self._full: list[np.ndarray] = []
        self._open: np.ndarray | None = None
        self._used = self._total = 0

    def room_for(self, part: np.ndarray, n_done: int, n_left: int) -> np.ndarray:
        """`part` is the last of `n_done`, and `n_left` others will follow."""
        self._total += len(part)
        if self._open is None or self._used + len(part) > len(self._open):
            if self._open is not None:
                self._full.append(self._open[: self._used])
            size = len(part) + int(_HEADROOM * n_left * self._total / n_done)
            self._open, self._used = np.empty((size, *part.shape[1:]), part.dtype), 0
        self._used += len(part)
        return self._open[self._used - len(part) : self._used]

    def close(self) -> np.ndarray:
        assert self._open is not None
        if self._full:
            return np.concatenate([*self._full, self._open[: self._used]])
        self._open.resize((self._used, *self._open.shape[1:]), refcheck=False)  # no view is left
        return self._open


class Gatherer:
    """Joins the arrays of numbered batches, which may arrive in any order and on any thread."""

    def __init__(self, n_batches: int) -> None:
        self._n_batches, self._n_placed = n_batches, 0
        self._arrays: dict[str, _Appended] = {}
        self._early: dict[int, dict[str, np.ndarray]] = {}
        self._lock = threading.Lock()

    def add(self, number: int, batch: dict[str, np.ndarray]) -> None:
        """The caller may overwrite its arrays afterwards."""
        if number != self._n_placed:  # if they are equal, no other thread can change that
            batch = {name: part.copy() for name, part in batch.items()}
        moves = []
        with self._lock:
            self._early[number] = batch
            while self._n_placed in self._early:
                ready = self._early.pop(self._n_placed)
                self._n_placed += 1
                n_left = self._n_batches - self._n_placed
                for name, part in ready.items():
                    array = self._arrays.setdefault(name, _Appended())
                    moves.append((array.room_for(part, self._n_placed, n_left), part))
        for room, part in moves:
            room[...] = part

    def close(self) -> dict[str, np.ndarray]:
        """Call it once every `add` has returned."""
        return {name: self._arrays.pop(name).close() for name in list(self._arrays)}
