"""A copy of a table in the making, for each library."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._input.arrow_tables import ArrowTable
from .._input.pandas_tables import PandasTable
from .._input.polars_tables import PolarsTable
from .._input.tables import ArrayTable, RecordTable, StructuredTable, Table

Marks = Mapping[str, np.ndarray]  # further columns of flags


class Writer(ABC):
    """Columns go by position. A column of floats that holds only gaps has no type of its own."""

    @abstractmethod
    def cells(self, position: int, rows: np.ndarray) -> list[Any]: ...

    def zero(self, position: int) -> Any:
        """A cell of the column's type; None if that does not fix one."""
        return None

    def declared(self, position: int) -> list[Any]:
        """The levels that the column's type lists."""
        return []

    @abstractmethod
    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None: ...

    @abstractmethod
    def close(self, marks: Marks) -> Any: ...


class ArrayWriter(Writer):
    def __init__(self, table: ArrayTable) -> None:
        self._array, self._dtype = table.array.copy("K"), table.array.dtype

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return list(self._array[rows, position])

    def zero(self, position: int) -> Any:
        return _numpy_zero(self._dtype)

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        self._array = _roomy(self._array, cells)
        self._array[rows, position] = cells

    def close(self, marks: Marks) -> Any:
        if not marks:
            return self._array
        join = np.ma.column_stack if np.ma.isMaskedArray(self._array) else np.column_stack
        return join([self._array, *marks.values()])


class StructuredWriter(Writer):
    def __init__(self, table: StructuredTable) -> None:
        self._table, self._columns = table, [table.array[name].copy() for name in table.fields]

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return list(self._columns[position][rows])

    def zero(self, position: int) -> Any:
        return _numpy_zero(self._columns[position].dtype)

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        self._columns[position] = _roomy(self._columns[position], cells)
        self._columns[position][rows] = cells

    def close(self, marks: Marks) -> Any:
        columns = dict(zip(self._table.fields, self._columns, strict=True)) | dict(marks)
        dtype = [(name, each.dtype) for name, each in columns.items()]
        empty = np.ma.zeros if np.ma.isMaskedArray(self._table.array) else np.zeros
        array = empty(self._table.n_rows, dtype)
        for name, each in columns.items():
            array[name] = each
        return array.view(np.recarray) if isinstance(self._table.array, np.recarray) else array


def _numpy_zero(dtype: np.dtype) -> Any:
    return None if dtype.kind == "O" else np.zeros(1, dtype)[0]


def _roomy(array: np.ndarray, cells: list[Any]) -> np.ndarray:
    """NumPy would cut text short, and an array of floats cannot hold any."""
    if array.dtype.kind in "US":
        return array.astype(np.result_type(array, np.array(cells)), copy=False)
    is_other = array.dtype.kind == "f" and not _are_numbers(cells)
    return array.astype(object) if is_other else array


def _are_numbers(cells: list[Any]) -> bool:
    return all(issubclass(each, Real) for each in set(map(type, cells)))


class RecordWriter(Writer):
    def __init__(self, table: RecordTable) -> None:
        self._records, self._keys = list(map(dict, table.records)), table.keys

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return [self._records[row][self._keys[position]] for row in rows.tolist()]

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        for row, cell in zip(rows.tolist(), cells, strict=True):
            self._records[row][self._keys[position]] = cell

    def close(self, marks: Marks) -> Any:
        for name, flags in marks.items():
            for record, flag in zip(self._records, flags.tolist(), strict=True):
                record[name] = flag
        return self._records


class PandasWriter(Writer):
    def __init__(self, table: PandasTable) -> None:
        self._frame = table.frame
        self._columns = [each for _, each in table.frame.reset_index(drop=True).items()]

    def _arrow(self, position: int) -> Any:
        series = self._columns[position]
        return series.array.__arrow_array__() if hasattr(series.dtype, "pyarrow_dtype") else None

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return self._columns[position].take(rows).tolist()

    def zero(self, position: int) -> Any:
        import pandas as pd

        dtype = self._columns[position].dtype
        if (array := self._arrow(position)) is not None:
            return _arrow_zero(array.type)
        if isinstance(dtype, pd.PeriodDtype):
            return pd.Period(ordinal=0, freq=dtype.freq)
        if isinstance(dtype, pd.StringDtype):
            return ""
        return None if dtype.kind == "O" else pd.Series([0]).astype(dtype)[0]

    def declared(self, position: int) -> list[Any]:
        if (array := self._arrow(position)) is not None:
            return _arrow_levels(array)
        return list(getattr(self._columns[position].dtype, "categories", ()))

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        import pandas as pd

        series = self._columns[position]
        dtype = series.dtype
        if (array := self._arrow(position)) is not None:
            series = pd.Series(pd.arrays.ArrowExtensionArray(_arrow_put(array, rows, cells)))
        elif dtype.kind == "f" and len(rows) == len(series) and not _are_numbers(cells):
            series = pd.Series(cells)
        elif isinstance(dtype, pd.CategoricalDtype):
            new = [cell for cell in dict.fromkeys(cells) if cell not in dtype.categories]
            series = series.cat.add_categories(new) if new else series.copy()
            series.iloc[rows] = cells
        else:
            is_sparse = isinstance(dtype, pd.SparseDtype)
            values = (series.sparse.to_dense() if is_sparse else series).array.copy()
            values[rows] = pd.array(cells, values.dtype)
            series = pd.Series(values, dtype=dtype)
        self._columns[position] = series

    def close(self, marks: Marks) -> Any:
        import pandas as pd

        frame = pd.DataFrame(dict(enumerate([*self._columns, *marks.values()])), copy=True)
        labels = self._frame.columns
        frame.columns = labels.append(pd.Index(list(marks), name=labels.name)) if marks else labels
        frame.index = self._frame.index
        return frame.__finalize__(self._frame)


class PolarsWriter(Writer):
    def __init__(self, table: PolarsTable) -> None:
        self._columns = table.frame.get_columns()

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return self._columns[position].gather(rows).to_list()

    def zero(self, position: int) -> Any:
        import polars as pl

        dtype = self._columns[position].dtype
        if hasattr(dtype, "ext_name"):
            raise TypeError(f"Polars cannot make cells of {dtype.ext_name()}")
        if dtype in (pl.Categorical, pl.Enum):
            return ""
        return None if dtype in (pl.Null, pl.Object) else pl.Series([0]).cast(dtype)[0]

    def declared(self, position: int) -> list[Any]:
        import polars as pl

        dtype = self._columns[position].dtype
        return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else []

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        import polars as pl

        series = self._columns[position]
        dtype, name = series.dtype, series.name
        is_blank = dtype.is_float() and len(rows) == len(series) and not _are_numbers(cells)
        if is_blank or dtype == pl.Null:
            self._columns[position] = pl.Series(name, cells)
            return
        if isinstance(dtype, pl.Enum):
            dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, *cells])))
        plain = pl.String if dtype in (pl.Categorical, pl.Enum) else dtype
        both = pl.concat([series.cast(plain), pl.Series(name, cells, plain)])
        self._columns[position] = both.gather(_swapped(len(series), rows)).cast(dtype)

    def close(self, marks: Marks) -> Any:
        import polars as pl

        return pl.DataFrame([*self._columns, *(pl.Series(*each) for each in marks.items())])


class ArrowWriter(Writer):
    def __init__(self, table: ArrowTable) -> None:
        self._table, self._columns = table.table, list(table.table.columns)

    def cells(self, position: int, rows: np.ndarray) -> list[Any]:
        return self._columns[position].take(rows).to_pylist()

    def zero(self, position: int) -> Any:
        if b"ARROW:extension:name" in (self._table.schema.field(position).metadata or {}):
            raise TypeError("PyArrow cannot make cells of an extension type")
        return _arrow_zero(self._columns[position].type)

    def declared(self, position: int) -> list[Any]:
        return _arrow_levels(self._columns[position])

    def put(self, position: int, rows: np.ndarray, cells: list[Any]) -> None:
        self._columns[position] = _arrow_put(self._columns[position], rows, cells)

    def close(self, marks: Marks) -> Any:
        import pyarrow as pa

        schema = self._table.schema
        fields = [old.with_type(new.type) for old, new in zip(schema, self._columns, strict=True)]
        fields += [pa.field(name, pa.bool_()) for name in marks]
        columns = [*self._columns, *map(pa.array, marks.values())]
        return type(self._table).from_arrays(columns, schema=pa.schema(fields, schema.metadata))


def _arrow_zero(arrow_type: Any) -> Any:
    """The bytes under a null are zeros."""
    import pyarrow as pa

    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    if isinstance(arrow_type, pa.BaseExtensionType):
        raise TypeError(f"PyArrow cannot make cells of {arrow_type.extension_name}")
    buffers = [None, *pa.nulls(1, arrow_type).buffers()[1:]]
    return pa.Array.from_buffers(arrow_type, 1, buffers)[0].as_py()


def _arrow_levels(array: Any) -> list[Any]:
    chunks = getattr(array, "chunks", [array]) if hasattr(array.type, "index_type") else []
    levels = (level for chunk in chunks for level in chunk.dictionary.to_pylist())
    return list(dict.fromkeys(level for level in levels if level is not None))


def _arrow_put(array: Any, rows: np.ndarray, cells: list[Any]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    own = array.type
    is_blank = pa.types.is_floating(own) and len(rows) == len(array) and not _are_numbers(cells)
    if is_blank or pa.types.is_null(own):
        return pa.array(cells)
    plain = own.value_type if pa.types.is_dictionary(own) else own
    chunks = [chunk.cast(plain) for chunk in getattr(array, "chunks", [array])]
    filled = pa.concat_arrays([*chunks, pa.array(cells, plain)]).take(_swapped(len(array), rows))
    if plain is own:
        return filled
    levels = pa.array(list(dict.fromkeys([*_arrow_levels(array), *cells])), plain)
    codes = pc.index_in(filled, levels).cast(own.index_type)
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=own.ordered)


def _swapped(n_rows: int, rows: np.ndarray) -> np.ndarray:
    """Picks from a column that the new cells of these rows follow."""
    picks = np.arange(n_rows)
    picks[rows] = n_rows + np.arange(len(rows))
    return picks


_WRITERS: dict[type, Any] = {
    ArrayTable: ArrayWriter,
    StructuredTable: StructuredWriter,
    RecordTable: RecordWriter,
    PandasTable: PandasWriter,
    PolarsTable: PolarsWriter,
    ArrowTable: ArrowWriter,
}


def writer_for(table: Table) -> Writer:
    return _WRITERS[type(table)](table)
