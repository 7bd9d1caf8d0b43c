"""The two forms in which every table library hands over a column."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .cells import Instant, Span, complex_error, microseconds, plain_value
from .counting import count_small_codes


@dataclass(frozen=True)
class Measured:
    """Numbers, or microseconds. A cell is missing if it is NaN or is marked in `missing`.

    `zone` is the time zone of dates, if they have one. Periods from Arrow or Polars keep the
    integers that stored them as `ordinals`, for a forest that was fitted on those.
    """

    values: np.ndarray
    kind: str = "number"
    missing: np.ndarray | None = None
    zone: str | None = None
    ordinals: "Column | None" = None

    def floats(self) -> np.ndarray:
        """Return the cells as the narrowest floats that hold their dtype."""
        floats: np.ndarray = self.values.astype(float_dtype(self.values.dtype), copy=False)
        return floats if self.missing is None else np.where(self.missing, np.nan, floats)

    def coded(self) -> "Coded":
        """Factorise the column. Integers never pass through floats, so long ones stay apart."""
        present = self.values == self.values
        if self.missing is not None:
            present &= ~self.missing
        distinct, inverse = _factorise_numbers(self.values[present])
        codes = np.full(len(present), -1, dtype=np.intp)
        codes[present] = inverse
        if self.kind == "datetime":
            distinct = [Instant.at(count, self.zone) for count in distinct]
        elif self.kind == "duration":
            distinct = list(map(Span, distinct))
        elif self.values.dtype.itemsize > 8:  # long doubles are not Python floats yet
            distinct = list(map(float, distinct))
        return Coded(codes, distinct)


@dataclass(frozen=True)
class Coded:
    """For each row a position in `values`, or -1 if the cell is missing.

    `values` holds plain values (see `cells`). Some may be unused, repeated or None.
    `declared` is "category" or "ordered" where the column's dtype says so.
    `ordinals` is as in `Measured`. Where chunks had their own lists of values, `starts` says where
    each begins. In a summary of a column, `weights` says how many rows each code stands for.
    """

    codes: np.ndarray
    values: list[Any]
    declared: str | None = None
    ordinals: "Column | None" = None
    starts: tuple[int, ...] = (0,)
    weights: np.ndarray | None = None

    def coded(self) -> "Coded":
        """Return the column itself, so that callers need not tell the two forms apart."""
        return self

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows of each value."""
        if self.codes.dtype == np.int8 and self.weights is None and len(self.values) <= 128:
            return count_small_codes(self.codes, len(self.values))
        shifted = np.add(self.codes, 1, dtype=np.intp)
        return np.bincount(shifted, self.weights, len(self.values) + 1)[1:].astype(np.intp)

    @property
    def n_rows(self) -> int:
        return len(self.codes) if self.weights is None else int(self.weights.sum())

    def counting(self, counted: np.ndarray | None) -> "Coded":
        """Return the column in which only the rows of a mask count."""
        return self if counted is None else dataclasses.replace(self, weights=counted)

    def orders(self) -> list[list[Any]]:
        """Each chunk's list of values."""
        spans = itertools.pairwise([*self.starts, len(self.values)])
        return [[each for each in self.values[a:b] if each is not None] for a, b in spans]

    def used(self) -> "Coded":
        """Return the column with only the values that occur, and with no None among them."""
        if np.count_nonzero(self.counts) == len(self.values) and None not in self.values:
            return self
        kept = [i for i in np.flatnonzero(self.counts).tolist() if self.values[i] is not None]
        new_codes = np.full(len(self.values) + 1, -1, dtype=np.intp)
        new_codes[kept] = np.arange(len(kept))
        values = [self.values[i] for i in kept]
        return Coded(new_codes[self.codes], values, self.declared, weights=self.weights)

    def cells(self) -> list[Any]:
        """Return each row's value."""
        return [self.values[code] if code >= 0 else None for code in self.codes.tolist()]

    def spread(self, per_value: Sequence[float] | np.ndarray, dtype: type) -> np.ndarray:
        """Give each row the float of its value."""
        floats: np.ndarray = np.empty(len(per_value) + 1, dtype)
        floats[:-1], floats[-1] = per_value, np.nan
        return floats.take(self.codes)


Column = Measured | Coded


def float_dtype(dtype: np.dtype) -> type:
    """Return float32 if it holds every value of a numeric dtype, else float64."""
    return np.float32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else np.float64


def from_codes(codes: np.ndarray, cells: list[Any], declared: str | None = None) -> Coded:
    """Make a column from a library's own factorisation."""
    is_plain = set(map(type, cells)) <= {str, int}
    return Coded(codes, cells if is_plain else list(map(plain_value, cells)), declared)


def from_objects(cells: list[Any]) -> Column:
    """Make a column from Python objects."""
    if not isinstance(cells[0], str) and set(map(type, cells)) <= {float, type(None)}:
        return Measured(np.array(cells, dtype=np.float64))
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:  # an unhashable cell: a masked one, or one that plain_value refuses by name
        return Coded(np.arange(len(cells)), list(map(plain_value, cells)))
    code_of = dict(zip(distinct, range(len(distinct)), strict=True))
    codes = np.fromiter(map(code_of.__getitem__, cells), dtype=np.intp, count=len(cells))
    return from_codes(codes, list(distinct))


def from_array(cells: np.ndarray, zone: str | None = None) -> Column:
    """Make a column from a one-dimensional NumPy array of any dtype, masked or not."""
    kind = cells.dtype.kind
    if kind == "c":
        raise complex_error()
    if kind not in "biufMm" or cells.ndim != 1:
        return from_objects(cells.tolist())  # masked cells come out as None
    values = np.asarray(cells)
    if kind in "Mm":
        column = Measured(
            microseconds(values), "datetime" if kind == "M" else "duration", None, zone
        )
    else:
        column = Measured(values)
    if isinstance(cells, np.ma.MaskedArray):
        return dataclasses.replace(column, missing=np.ma.getmaskarray(cells))
    return column


def _factorise_numbers(values: np.ndarray) -> tuple[list[Any], np.ndarray]:
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) // 8:  # codes in a narrow range need no sort
            return list(range(low, high + 1)), np.subtract(values, low, dtype=np.int64)
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct.tolist(), inverse
