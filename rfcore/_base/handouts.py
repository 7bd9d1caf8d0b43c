"""Writable copies of a model's arrays, cheap enough to ask for in a loop."""

import weakref

import numpy as np

_SMALL = 1024  # entries: copying these is as quick as checking a spare
_PROBES = 16


class Handout:
    """Gives out copies of an array, which itself never changes.

    ``forest.attribute[i]`` drops its copy at once, so the next read can have the same one. A copy
    that the caller still holds, or has changed as a whole, is never given out again.
    """

    def __init__(self, array: np.ndarray) -> None:
        self._array = array
        self._probes = slice(None, None, array.size // _PROBES | 1)
        self._probed = array.flat[self._probes].tobytes()
        self._spares: list[tuple[np.ndarray, weakref.ref]] = []  # at most one for each thread

    def take(self) -> np.ndarray:
        if self._array.size <= _SMALL:
            return self._array.copy()
        try:
            copy, last_given = self._spares.pop()
            reusable = last_given() is None and copy.flat[self._probes].tobytes() == self._probed
        except IndexError:
            reusable = False
        if not reusable:
            copy = self._array.copy()
        given = copy.view()
        self._spares.append((copy, weakref.ref(given)))
        return given
