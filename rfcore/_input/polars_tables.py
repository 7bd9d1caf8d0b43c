"""Polars' DataFrames."""

from typing import Any

import numpy as np

from .columns import Column, Measured, from_array, from_codes, from_objects
from .extensions import INTERVAL, PERIOD, from_ordinals, interval_texts
from .tables import Table

# Polars factorises through several queries, whose fixed cost a short column does not repay.
_FEW_STRINGS = 1000


class PolarsTable(Table):
    """A Polars DataFrame."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame.shape, frame.columns)
        self.frame = frame

    def column(self, position: int) -> Column:
        return _polars_column(self.frame.to_series(position))

    def rows(self, positions: list[int]) -> list[list[Any]] | None:
        dtypes = self.frame.dtypes
        dtype_classes: set[Any] = set(map(type, dtypes))
        if any(hasattr(each, "ext_name") for each in dtype_classes):
            return None  # whose cells would lose their type
        if not any(each.is_temporal() for each in dtype_classes):
            return [[row[j] for j in positions] for row in self.frame.rows()]
        # Python's dates have a narrower range, and round differently.
        columns = [
            self.column(j).coded().cells()
            if dtypes[j].is_temporal()
            else self.frame.to_series(j).to_list()
            for j in positions
        ]
        return list(map(list, zip(*columns, strict=True)))


def _polars_column(series: Any) -> Column:
    import polars as pl

    dtype = series.dtype
    extension = dtype.ext_name() if hasattr(dtype, "ext_name") else None
    if extension == PERIOD:
        return from_ordinals(_polars_column(series.ext.storage()), dtype.ext_metadata())
    if extension == INTERVAL:
        return _polars_bins(series.ext.storage(), dtype.ext_metadata())
    if dtype.is_float() or isinstance(dtype, (pl.Datetime, pl.Date, pl.Duration)):
        return from_array(series.to_numpy(), getattr(dtype, "time_zone", None))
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


def _polars_bins(ends: Any, metadata: str) -> Column:
    """Polars drops the dictionary of a `pd.cut` column, so the bins are ordered by their ends."""
    bins = interval_texts(ends.drop_nulls().unique().sort().to_list(), metadata)
    code_of = dict(zip(bins, range(len(bins)), strict=True))
    codes = [code_of.get(text, -1) for text in interval_texts(ends.to_list(), metadata)]
    return from_codes(np.array(codes), bins, "ordered")


def _enum_column(series: Any, declared: str | None) -> Column:
    codes = series.to_physical().cast(int).fill_null(-1).to_numpy()
    return from_codes(codes, series.dtype.categories.to_list(), declared)
