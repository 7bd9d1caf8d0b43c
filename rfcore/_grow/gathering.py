"""Puts batches of trees straight into the arrays of the whole forest, as threads finish them."""

import threading

import numpy as np

from .._model.pile import Pile


class Gatherer:
    """Joins the arrays of numbered batches, which may arrive in any order and on any thread."""

    def __init__(self, n_batches: int) -> None:
        self._n_batches, self._n_placed = n_batches, 0
        self._arrays: dict[str, Pile] = {}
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
                    array = self._arrays.setdefault(name, Pile())
                    moves.append((array.room_for(part, n_left), part))
        for room, part in moves:
            room[...] = part

    def close(self) -> dict[str, np.ndarray]:
        """Call it once every `add` has returned."""
        return {name: self._arrays.pop(name).close() for name in list(self._arrays)}
