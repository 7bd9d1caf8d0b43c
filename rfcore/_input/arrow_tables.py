"""PyArrow's tables, and the Arrow arrays that also back some pandas columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from .columns import Column, Measured, from_array, from_codes, from_objects
from .extensions import INTERVAL, PERIOD, from_ordinals, interval_texts
from .tables import Table


class ArrowTable(Table):
    """A PyArrow Table or RecordBatch."""

    def __init__(self, table: Any) -> None:
        super().__init__((table.num_rows, table.num_columns), table.schema.names)
        self.table = table

    def column(self, position: int) -> Column:
        return arrow_column(self.table.column(position), self.table.schema.field(position).metadata)

    def index_columns(self) -> list[str]:
        described = (self.table.schema.pandas_metadata or {}).get("index_columns", [])
        return [name for name in described if isinstance(name, str)]  # a range has no column


def _arrow_extension(arrow_type: Any, field_metadata: Any = None) -> tuple[str | None, bytes]:
    """The name and metadata of an extension type. Until pandas registers it, its field has them."""
    if (name := getattr(arrow_type, "extension_name", None)) in (PERIOD, INTERVAL):
        return name, arrow_type.__arrow_ext_serialize__()
    entries = field_metadata or {}
    name = entries.get(b"ARROW:extension:name", b"").decode(errors="replace")
    return name, entries.get(b"ARROW:extension:metadata", b"")


def arrow_column(array: Any, field_metadata: Any = None) -> Column:
    import pyarrow as pa

    arrow_type, types = array.type, pa.types
    if types.is_dictionary(arrow_type):
        extension = _arrow_extension(arrow_type.value_type, field_metadata)
        return _dictionary_column(
            array, "ordered" if arrow_type.ordered else "category", *extension
        )
    extension_name, metadata = _arrow_extension(arrow_type, field_metadata)
    if extension_name == PERIOD:
        return from_ordinals(arrow_column(array.cast(pa.int64())), metadata)
    if extension_name == INTERVAL:
        return from_objects(interval_texts(array.to_pylist(), metadata))
    if types.is_integer(arrow_type) or types.is_boolean(arrow_type):
        if not array.null_count:
            return Measured(np.asarray(array))
        filled = array.fill_null(False if types.is_boolean(arrow_type) else 0)
        return Measured(np.asarray(filled), missing=np.asarray(array.is_null()))
    if types.is_floating(arrow_type) or types.is_date(arrow_type) or types.is_duration(arrow_type):
        return from_array(np.asarray(array))
    if types.is_timestamp(arrow_type):
        in_utc = np.asarray(array.cast(pa.timestamp(arrow_type.unit)))
        return from_array(in_utc, arrow_type.tz)
    if types.is_string(arrow_type) or types.is_large_string(arrow_type):
        return _dictionary_column(array.dictionary_encode(), None)
    return from_objects(array.to_pylist())


def _dictionary_column(
    array: Any, declared: str | None, extension_name: str | None = None, metadata: bytes = b""
) -> Column:
    """Join the chunks' dictionaries end to end. `Coded` allows the repeats that this brings."""
    codes, starts = [], []
    cells: list[Any] = []
    dictionary, offset = None, 0
    for chunk in getattr(array, "chunks", [array]):
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary, offset = chunk.dictionary, len(cells)
            cells += dictionary.to_pylist()
            starts.append(offset)
        codes.append(np.asarray(chunk.indices.cast("int64").fill_null(-1 - offset)) + offset)
    if extension_name == INTERVAL:
        cells = interval_texts(cells, metadata)
    column = replace(from_codes(np.concatenate(codes), cells, declared), starts=tuple(starts))
    return from_ordinals(column, metadata) if extension_name == PERIOD else column
