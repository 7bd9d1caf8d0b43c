"""pandas' DataFrames."""

import re
from functools import cached_property
from typing import Any

import numpy as np

from .arrow_tables import arrow_column
from .cells import plain_value
from .columns import Column, Measured, from_array, from_codes
from .encoding import encode
from .fields import NUMBER
from .sparse import SparseMatrix, from_columns
from .tables import Table, float_matrix
from .zones import zone_name

# An entry of a sparse matrix takes up to twice a cell's bytes, and is slower to search.
_MOST_STORED_SHARE = 0.25
_SIMPLE_ARROW_TYPES = re.compile(
    r"u?int\d+|float|double|bool|null|(large_)?string|(date|time|duration|decimal).*"
)


class PandasTable(Table):
    """A pandas DataFrame. Its labels may repeat, and be of any type."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.shape, frame.columns.tolist())
        self.frame = frame

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.dtypes.tolist()

    @cached_property
    def _keys(self) -> list[str] | None:
        """The labels, if each finds one column, which takes half as long as by position."""
        labels = self.frame.columns
        return labels.tolist() if labels.inferred_type == "string" and labels.is_unique else None

    def _array(self, position: int) -> Any:
        # pandas keeps this private. It makes no Series, which is most of the time on a wide frame.
        if _is_category(self.dtypes[position]) and hasattr(self.frame, "_get_column_array"):
            return self.frame._get_column_array(position)
        keys = self._keys
        return (self.frame[keys[position]] if keys else self.frame.iloc[:, position]).array

    def column(self, position: int) -> Column:
        import pandas as pd

        dtype, array = self.dtypes[position], self._array(position)
        if isinstance(dtype, pd.CategoricalDtype):
            declared = "ordered" if dtype.ordered else "category"
            return from_codes(array.codes, np.asarray(dtype.categories, object).tolist(), declared)
        if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow":
            return arrow_column(array.__arrow_array__())
        if isinstance(dtype, pd.DatetimeTZDtype) and (zone := zone_name(dtype.tz)):
            return from_array(array.tz_convert(None).to_numpy(), zone)
        if isinstance(dtype, pd.PeriodDtype):
            return from_array(array.to_timestamp().to_numpy())
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # nullable
            return Measured(array.to_numpy(dtype.numpy_dtype, na_value=0), missing=array.isna())
        return from_array(np.asarray(array))

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        import pandas as pd

        dtypes, dtype_classes = self.dtypes, set(map(type, self.dtypes))
        if pd.ArrowDtype in dtype_classes and any(map(_needs_arrow, dtypes)):
            return None
        # iloc is several times quicker than to_numpy on text and category columns. It casts a row
        # to a common dtype, which changes no cell if that is object. Text makes that likely.
        if pd.SparseDtype not in dtype_classes and any(map(_holds_text, dtypes)):
            series = [self.frame.iloc[i] for i in range(self.n_rows)]
            if series[0].dtype == object or all(dtype == dtypes[0] for dtype in dtypes):
                return [[row[j] for j in positions] for row in map(pd.Series.tolist, series)]
        if self.n_rows > 1:
            return None
        row = self.frame.to_numpy(dtype=object)[0].tolist()
        return [[row[j] for j in positions]]

    def number_dtypes(self) -> list[np.dtype | None]:
        stored = (getattr(dtype, "numpy_dtype", dtype) for dtype in self.dtypes)
        return [d if isinstance(d, np.dtype) and d.kind in "biuf" else None for d in stored]

    def numbers(self, positions: list[int], dtype: type) -> np.ndarray:
        is_whole = positions == list(range(self.n_columns))
        frame = self.frame if is_whole else self.frame.take(positions, axis=1)
        if all(isinstance(self.dtypes[j], np.dtype) for j in positions):
            return float_matrix(frame.to_numpy(dtype), dtype)  # na_value would force a scan
        return frame.to_numpy(dtype, na_value=np.nan)

    def object_columns(self) -> list[bool]:
        return [
            (isinstance(dtype, np.dtype) and dtype.kind == "O")
            or getattr(dtype, "storage", None) == "python"
            for dtype in self.dtypes
        ]

    def objects(self, positions: list[int], rows: slice) -> np.ndarray:
        is_whole = positions == list(range(self.n_columns))
        frame = self.frame.iloc[rows]
        return (frame if is_whole else frame.take(positions, axis=1)).to_numpy(object)

    def sparse(self, positions: list[int]) -> SparseMatrix | None:
        import pandas as pd

        if pd.SparseDtype not in set(map(type, self.dtypes)):
            return None
        dtypes = [self.dtypes[j] for j in positions]
        is_sparse = [
            isinstance(each, pd.SparseDtype) and _is_zero(each.fill_value) for each in dtypes
        ]
        most_stored = _MOST_STORED_SHARE * self.n_rows * len(positions)
        if is_sparse.count(False) * self.n_rows > most_stored or any(
            dtype.kind not in "biuf" for dtype in dtypes
        ):
            return None
        columns = []
        for j, keeps_zeros_out in zip(positions, is_sparse, strict=True):
            if keeps_zeros_out:
                array = self._array(j)
                columns.append((array.sp_index.to_int_index().indices, array.sp_values))
            else:
                cells = encode(self.column(j), NUMBER).cells
                columns.append((np.flatnonzero(cells), cells[cells != 0]))
        if sum(len(rows) for rows, _ in columns) > most_stored:
            return None
        return from_columns(self.n_rows, columns)


def _is_category(dtype: Any) -> bool:
    return type(dtype).__name__ == "CategoricalDtype"


def _is_zero(fill_value: Any) -> bool:
    return plain_value(fill_value) == 0


def _holds_text(dtype: Any) -> bool:
    """Whether a column holds text or other Python objects, which intervals and nulls are not."""
    if dtype.kind not in "OU":
        return False
    if hasattr(dtype, "pyarrow_dtype"):
        return str(_arrow_value_type(dtype)) in ("string", "large_string")
    if hasattr(dtype, "categories"):
        return _holds_text(dtype.categories.dtype)
    return type(dtype).__name__ in ("ObjectDType", "StringDtype")


def _needs_arrow(dtype: Any) -> bool:
    """Whether pandas may fail to hand out the cells of an Arrow type, or lose their meaning."""
    arrow_type = _arrow_value_type(dtype)
    return arrow_type is not None and not _SIMPLE_ARROW_TYPES.fullmatch(str(arrow_type))


def _arrow_value_type(dtype: Any) -> Any:
    """The type of an Arrow-backed column or of its dictionary; None for other columns."""
    arrow_type: Any = getattr(dtype, "pyarrow_dtype", None)
    return arrow_type.value_type if hasattr(arrow_type, "index_type") else arrow_type
