"""The tables of pandas, Polars and PyArrow.

narwhals recognises a frame. Each column is then factorised by its own library, which narwhals has
no call for. No library is imported here unless one of its frames is at hand.
"""

from functools import cached_property
from typing import Any

import numpy as np

from .columns import Column, Measured, from_array, from_codes, from_objects
from .tables import Table, float_matrix

# Polars factorises through several queries, whose fixed cost a short column does not repay.
_FEW_STRINGS = 1000


def frame_table(X: Any) -> Table | None:
    """Open a DataFrame; return None if X is something else."""
    import narwhals.stable.v2 as nw

    X = nw.to_native(X, pass_through=True)
    if nw.dependencies.is_pandas_dataframe(X):
        return PandasTable(X)
    if nw.dependencies.is_polars_dataframe(X):
        return PolarsTable(X)
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is not None and isinstance(X, (pyarrow.Table, pyarrow.RecordBatch)):
        return ArrowTable(X)
    is_dask = hasattr(type(X), "map_partitions")  # narwhals is dropping its own Dask support
    frame = X if is_dask else nw.from_native(X, pass_through=True)
    if is_dask or isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy frame ({type(X).__name__}), whose rows are not in memory. Call its "
            "collect() or compute() first, or use rfcore.dask for a Dask frame."
        )
    if isinstance(frame, nw.DataFrame):  # Modin or cuDF
        return PandasTable(frame.to_pandas())
    return None


class PandasTable(Table):
    """A pandas DataFrame. Columns are taken by position, as labels may repeat."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.shape, frame.columns.tolist())
        self.frame = frame

    @cached_property
    def dtypes(self) -> list[Any]:
        return self.frame.dtypes.tolist()

    def column(self, position: int) -> Column:
        import pandas as pd

        series = self.frame.iloc[:, position]
        dtype, array = series.dtype, series.array
        if isinstance(dtype, pd.CategoricalDtype):
            declared = "ordered" if dtype.ordered else "category"
            return from_codes(array.codes, np.asarray(dtype.categories, object).tolist(), declared)
        if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow":
            return _arrow_column(array.__arrow_array__())
        if isinstance(dtype, pd.DatetimeTZDtype):
            return from_array(array.tz_convert(None).to_numpy())
        if isinstance(dtype, pd.PeriodDtype):
            return from_array(array.to_timestamp().to_numpy())
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # nullable
            return Measured(array.to_numpy(dtype.numpy_dtype, na_value=0), missing=array.isna())
        return from_array(np.asarray(array))

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        # iloc is several times quicker than to_numpy on text and category columns. It casts a row
        # to a common dtype, which changes no cell as long as one column holds objects.
        if any(map(_holds_objects, self.dtypes)):
            rows = [self.frame.iloc[i].tolist() for i in range(self.n_rows)]
        elif self.n_rows == 1:
            rows = self.frame.to_numpy(dtype=object).tolist()
        else:
            return None
        return [[row[j] for j in positions] for row in rows]

    def number_dtypes(self) -> list[np.dtype | None]:
        stored = (getattr(dtype, "numpy_dtype", dtype) for dtype in self.dtypes)
        return [d if isinstance(d, np.dtype) and d.kind in "biuf" else None for d in stored]

    def numbers(self, positions: list[int], dtype: type) -> np.ndarray:
        is_whole = positions == list(range(self.n_columns))
        frame = self.frame if is_whole else self.frame.take(positions, axis=1)
        if all(isinstance(self.dtypes[j], np.dtype) for j in positions):
            return float_matrix(frame.to_numpy(dtype), dtype)  # na_value would force a scan
        return frame.to_numpy(dtype, na_value=np.nan)


def _holds_objects(dtype: Any) -> bool:
    if dtype.kind not in "OU":
        return False
    if dtype.name == "category":
        return dtype.categories.dtype.kind in "OU"
    return True


class PolarsTable(Table):
    """A Polars DataFrame."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.shape, frame.columns)
        self.frame = frame

    def column(self, position: int) -> Column:
        import polars as pl

        series = self.frame.to_series(position)
        dtype = series.dtype
        if dtype.is_float() or isinstance(dtype, (pl.Datetime, pl.Date, pl.Duration)):
            return from_array(series.to_numpy())
        is_integer = dtype.is_integer() and not str(dtype).endswith("128")  # NumPy has no int128
        if is_integer or isinstance(dtype, pl.Boolean):
            if not series.null_count():
                return Measured(series.to_numpy())
            filled = series.fill_null(strategy="zero")
            return Measured(filled.to_numpy(), missing=series.is_null().to_numpy())
        if isinstance(dtype, pl.Enum):
            return _enum_column(series, "ordered")
        if isinstance(dtype, (pl.String, pl.Categorical)):
            declared = "category" if isinstance(dtype, pl.Categorical) else None
            if len(series) <= _FEW_STRINGS:
                column = from_objects(series.to_list()).coded()
                return from_codes(column.codes, column.values, declared)
            text = series.cast(pl.String)
            return _enum_column(text.cast(pl.Enum(text.unique().drop_nulls())), declared)
        return from_objects(series.to_list())

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        if any(dtype.is_temporal() for dtype in self.frame.dtypes):
            return None  # Python's dates have a narrower range, and round differently
        return [[row[j] for j in positions] for row in self.frame.rows()]


def _enum_column(series: Any, declared: str | None) -> Column:
    codes = series.to_physical().cast(int).fill_null(-1).to_numpy()
    return from_codes(codes, series.dtype.categories.to_list(), declared)


class ArrowTable(Table):
    """A PyArrow Table or RecordBatch."""

    def __init__(self, table: Any) -> None:
        super().__init__((table.num_rows, table.num_columns), table.schema.names)
        self.table = table

    def column(self, position: int) -> Column:
        return _arrow_column(self.table.column(position))


def _arrow_column(array: Any) -> Column:
    import pyarrow as pa

    arrow_type, types = array.type, pa.types
    if types.is_integer(arrow_type) or types.is_boolean(arrow_type):
        if not array.null_count:
            return Measured(np.asarray(array))
        filled = array.fill_null(False if types.is_boolean(arrow_type) else 0)
        return Measured(np.asarray(filled), missing=np.asarray(array.is_null()))
    if types.is_floating(arrow_type) or types.is_date(arrow_type) or types.is_duration(arrow_type):
        return from_array(np.asarray(array))
    if types.is_timestamp(arrow_type):
        return from_array(np.asarray(array.cast(pa.timestamp(arrow_type.unit))))  # drops the zone
    if types.is_dictionary(arrow_type):
        return _dictionary_column(array, "ordered" if arrow_type.ordered else "category")
    if types.is_string(arrow_type) or types.is_large_string(arrow_type):
        return _dictionary_column(array.dictionary_encode(), None)
    return from_objects(array.to_pylist())


def _dictionary_column(array: Any, declared: str | None) -> Column:
    """Join the chunks' dictionaries end to end. `Coded` allows the repeats that this brings."""
    codes = []
    cells: list[Any] = []
    dictionary, offset = None, 0
    for chunk in getattr(array, "chunks", [array]):
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary, offset = chunk.dictionary, len(cells)
            cells += dictionary.to_pylist()
        codes.append(np.asarray(chunk.indices.cast("int64").fill_null(-1 - offset)) + offset)
    return from_codes(np.concatenate(codes), cells, declared)
