"""One view of a dense table, and its versions for arrays and lists."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .columns import Column, from_array, from_objects
from .limits import check_shape
from .sparse import SparseMatrix


class Table(ABC):
    """A table of an accepted shape. `labels` are its column names of any type, if it has any.

    The labels of a table that is not `is_named`, such as the fields of named tuples, are used where
    they match, but need not be there.
    """

    is_named = True

    def __init__(self, shape: tuple[int, ...], labels: Sequence[Any] | None) -> None:
        check_shape(shape)
        self.n_rows, self.n_columns = shape
        self.labels = labels

    @abstractmethod
    def column(self, position: int) -> Column:
        """Return one column."""

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        """Return these columns' cells by row, or None if that is not both quick and exact."""
        return None

    def number_dtypes(self) -> list[np.dtype | None]:
        """Return the dtype of each column that `numbers` can read, and None for the others."""
        return [None] * self.n_columns

    def numbers(self, positions: list[int], dtype: type) -> np.ndarray:
        """Return several numeric columns in one step, as a matrix with NaN for gaps."""
        raise NotImplementedError("This table offers no column to read in bulk.")

    def object_columns(self) -> list[bool]:
        """Return for each column whether `objects` can read it."""
        return [False] * self.n_columns

    def objects(self, positions: list[int], rows: slice) -> np.ndarray:
        """Return several columns of Python objects or text in one step, as an object matrix."""
        raise NotImplementedError("This table offers no objects to read in bulk.")

    def sparse(self, positions: list[int]) -> SparseMatrix | None:
        """Return these columns as a sparse matrix, if the table holds them in such a form."""
        return None

    def index_columns(self) -> list[str]:
        """Return the columns that the table itself says were a pandas index."""
        return []


class ArrayTable(Table):
    """A two-dimensional NumPy array, masked or not."""

    is_named = False

    def __init__(self, array: np.ndarray, labels: Sequence[Any] | None = None) -> None:
        super().__init__(array.shape, labels)
        self.array = array

    def column(self, position: int) -> Column:
        return from_array(self.array[:, position])

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        return self.array[:, positions].tolist() if self.array.dtype.kind in "OUST" else None

    def number_dtypes(self) -> list[np.dtype | None]:
        return [self.array.dtype if self.array.dtype.kind in "biuf" else None] * self.n_columns

    def numbers(self, positions: list[int], dtype: type) -> np.ndarray:
        is_whole = positions == list(range(self.n_columns))
        return float_matrix(self.array if is_whole else self.array[:, positions], dtype)

    def object_columns(self) -> list[bool]:
        return [self.array.dtype.kind in "OUT" and type(self.array) is np.ndarray] * self.n_columns

    def objects(self, positions: list[int], rows: slice) -> np.ndarray:
        is_whole = positions == list(range(self.n_columns))
        cells = self.array[rows] if is_whole else self.array[rows, positions]
        return cells.astype(object, copy=False)


class StructuredTable(Table):
    """A NumPy array with named fields."""

    def __init__(self, array: np.ndarray, fields: tuple[str, ...]) -> None:
        super().__init__((*array.shape, len(fields)), fields)
        self.array, self.fields = array, fields

    def column(self, position: int) -> Column:
        return from_array(self.array[self.fields[position]])


class RecordTable(Table):
    """A list of dicts. A key that a row lacks is a missing cell."""

    def __init__(self, records: Sequence[Any]) -> None:
        if not all(issubclass(row_type, Mapping) for row_type in set(map(type, records))):
            raise ValueError("X mixes dicts with other rows. Make every row a dict.")
        self.records = records
        self.keys = list(dict.fromkeys(itertools.chain.from_iterable(records)))
        for key in self.keys:
            if not isinstance(key, str):
                raise ValueError(f"The rows of X have the key {key!r}. Name columns by strings.")
        super().__init__((len(records), len(self.keys)), self.keys)

    def column(self, position: int) -> Column:
        key = self.keys[position]
        return from_objects([record.get(key) for record in self.records])

    def rows(self, positions: list[int]) -> list[list[Any]]:
        return [[record.get(self.keys[j]) for j in positions] for record in self.records]


def float_matrix(array: np.ndarray, dtype: type) -> np.ndarray:
    """Return numbers as aligned native floats, with no copy if they already are."""
    floats: np.ndarray = np.asarray(array, dtype=dtype)
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        return np.where(array.mask, np.nan, floats)
    return floats if floats.flags.aligned else floats.copy()


def array_table(array: np.ndarray) -> Table:
    """Open a NumPy array."""
    if array.dtype.names:
        return StructuredTable(array, array.dtype.names)
    if isinstance(array, np.ma.MaskedArray):  # its data may be an np.matrix too
        return ArrayTable(np.ma.MaskedArray(np.asarray(array), np.ma.getmask(array)))
    return ArrayTable(np.asarray(array))


def list_table(rows: Sequence[Any]) -> Table:
    """Open a list of rows, each a sequence or a dict."""
    if rows and isinstance(rows[0], Mapping):
        return RecordTable(rows)
    if not rows or not _is_row(rows[0]):
        check_shape((len(rows),))
    width = len(rows[0])
    check_shape((len(rows), width))
    for i, row in enumerate(rows):
        if not _is_row(row) or len(row) != width:
            found = f"has {len(row)}" if _is_row(row) else f"is a {type(row).__name__}"
            raise ValueError(
                f"The rows of X differ in length: row 0 has {width} cells, but row {i} {found}. "
                "Give every row one cell for each column, with None for gaps."
            )
    labels = _labels_of(rows[0])
    if labels is None or len(labels) != width:
        return ArrayTable(_stack(rows, width))
    if not (isinstance(rows[0], tuple) and len(set(map(type, rows))) == 1):
        rows = [_in_order(row, labels) for row in rows]
    return ArrayTable(_stack(rows, width), labels)


def _labels_of(row: Any) -> list[Any] | None:
    """The labels of a named tuple, a NumPy record, a pandas Series or a database row."""
    if isinstance(row, np.void):
        return list(row.dtype.names or ())
    if hasattr(type(row), "_fields"):
        return list(row._fields)
    return list(row.keys()) if hasattr(type(row), "keys") else None


def _in_order(row: Any, labels: list[Any]) -> Any:
    own = _labels_of(row)
    if own is None or own == labels or set(own) != set(labels) or len(set(own)) < len(own):
        return row
    cells = dict(zip(own, row, strict=True))
    return [cells[label] for label in labels] if any(isinstance(x, str) for x in own) else row


def _is_row(row: Any) -> bool:
    if isinstance(row, (list, tuple)):
        return True
    is_sized = hasattr(row, "__len__") and getattr(row, "ndim", 1) > 0
    return (is_sized or isinstance(row, np.void)) and not isinstance(row, (str, bytes, Mapping))


def _stack(rows: Sequence[Any], width: int) -> np.ndarray:
    """Stack rows, as objects unless one numeric dtype holds every cell unchanged."""
    if all(type(row) is np.ndarray and row.dtype == rows[0].dtype for row in rows):
        return np.array(rows)
    cells = list(itertools.chain.from_iterable(rows))
    cell_types = set(map(type, cells))
    if any(issubclass(cell_type, (list, tuple)) for cell_type in cell_types) and _is_row(cells[0]):
        check_shape((len(rows), width, len(cells[0])))
    if cell_types <= {float, int, bool}:
        array = np.array(cells)
        # Long integers beside floats would be rounded, and they may be a category's levels.
        if array.dtype.kind != "f" or int not in cell_types or not (abs(array) >= 2**53).any():
            return array.reshape(-1, width)
    return np.fromiter(cells, dtype=object, count=len(cells)).reshape(-1, width)
