"""The entries of a stored state: written as narrow as is exact, and read without trust."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

LARGEST = sys.float_info.max
_PROBE = 256  # cells that are tried first, which rules out most types at no cost


class DamageError(ValueError):
    """A stored forest contradicts itself. The message is a clause for the caller to complete."""


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise DamageError(problem)


def narrow_integers(array: np.ndarray) -> np.ndarray:
    """Integers from 0 up, in the smallest type that holds them."""
    return array.astype(np.min_scalar_type(array.max(initial=0)), copy=False)


def narrow_floats(array: np.ndarray) -> np.ndarray:
    """Floats in the smallest type that gives back the same bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        for dtype in (np.uint8, np.int8, np.uint16, np.int16, np.float32):
            probe = array.flat[:_PROBE]
            if _same_bits(probe, probe.astype(dtype)):
                narrow = array.astype(dtype, copy=False)
                if _same_bits(array, narrow):
                    return narrow
    return array


def _same_bits(array: np.ndarray, narrow: np.ndarray) -> bool:
    bits = f"u{array.itemsize}"
    return np.array_equal(narrow.astype(array.dtype).view(bits), array.view(bits))


def exceptions(array: np.ndarray, usual: int) -> dict[str, np.ndarray]:
    """An array as the places where it differs from its usual value, and the values there."""
    differs = array != usual
    narrow = narrow_floats if array.dtype.kind == "f" else narrow_integers
    return {"where": np.packbits(differs), "values": narrow(array[np.flatnonzero(differs)])}


class Entries:
    """One dict of a stored state. Each method returns an entry that has passed its checks.

    Arrays come back as fresh copies, so a memory map cannot change them after the check. An array
    is only ever widened, never repeated, so memory stays in proportion to the stored bytes.
    """

    def __init__(self, stored: Any, path: str) -> None:
        require(isinstance(stored, dict), f"{path} is not a set of named entries")
        self._stored, self._path = stored, path

    def raw(self, name: str) -> Any:
        self.check(name in self._stored, name, "is missing")
        return self._stored[name]

    def copy(self) -> dict[str, Any]:
        """Unchecked, for an upgrade to build on."""
        return dict(self._stored)

    def check(self, condition: Any, name: str, problem: str) -> None:
        require(condition, f"{self._path}.{name} {problem}")

    def has(self, name: str) -> bool:
        return self.raw(name) is not None

    def part(self, name: str) -> "Entries":
        return Entries(self.raw(name), f"{self._path}.{name}")

    def items(self, name: str, least: int, most: float) -> "list[Entries]":
        """A list of dicts."""
        stored = self.raw(name)
        fits = isinstance(stored, list) and least <= len(stored) <= most
        self.check(fits, name, f"is not a list of {least} to {most} items")
        return [Entries(item, f"{self._path}.{name}[{i}]") for i, item in enumerate(stored)]

    def flag(self, name: str) -> bool:
        value: bool = self.raw(name)
        self.check(type(value) is bool, name, "is not true or false")
        return value

    def text(self, name: str, choices: Collection[str] | None = None) -> str:
        value: str = self.raw(name)
        self.check(type(value) is str, name, "is not text")
        self.check(choices is None or value in choices, name, f"is not one of {choices}")
        return value

    def whole(self, name: str, least: int, most: int) -> int:
        value: int = self.raw(name)
        fits = type(value) is int and least <= value <= most
        self.check(fits, name, f"is not an integer from {least:,} to {most:,}")
        return value

    def real(self, name: str) -> float:
        value: float = self.raw(name)
        self.check(type(value) is float, name, "is not a float")
        return value

    def array(
        self,
        name: str,
        dtype: type,
        shape: tuple[int | None, ...],
        bounds: tuple[float, float] | None = None,
    ) -> np.ndarray:
        """An array of `shape`, where None is any length. With `bounds`, NaN is refused too."""
        stored = self.raw(name)
        kinds = "iuf" if np.dtype(dtype).kind == "f" else "u"
        self.check(
            isinstance(stored, np.ndarray) and stored.dtype.kind in kinds and stored.itemsize <= 8,
            name,
            "is not an array of the right type",
        )
        self.check(
            stored.ndim == len(shape)
            and all(wanted in (None, n) for wanted, n in zip(shape, stored.shape, strict=True)),
            name,
            f"has the shape {stored.shape}, which does not fit the rest of the forest",
        )
        if bounds and stored.size:
            inside = bounds[0] <= stored.min().item() and stored.max().item() <= bounds[1]
            self.check(inside, name, f"has values outside {bounds[0]:g} to {bounds[1]:g}")
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            return np.array(stored, dtype, order="C")

    def span(self, name: str) -> tuple[float, float]:
        low, high = self.array(name, float, (2,)).tolist()
        self.check(low <= high, name, "is not a least and a greatest value")
        return low, high

    def optional(self, name: str, *arguments: Any) -> np.ndarray | None:
        """An `array`, or None."""
        return self.array(name, *arguments) if self.has(name) else None

    def bits(self, name: str, n: int) -> np.ndarray:
        packed = self.array(name, np.uint8, (-(-n // 8),), (0, 255))
        return np.unpackbits(packed, count=n).view(bool)

    def exceptions(
        self, name: str, usual: int, dtype: type, n: int, bounds: tuple[float, float] | None = None
    ) -> np.ndarray:
        part = self.part(name)
        places = np.flatnonzero(part.bits("where", n))
        array: np.ndarray = np.full(n, usual, dtype)
        array[places] = part.array("values", dtype, places.shape, bounds)
        return array
