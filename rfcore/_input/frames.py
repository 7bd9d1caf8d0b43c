"""Recognises the frames of pandas, Polars and PyArrow.

narwhals tells them apart. Each column is then factorised by its own library, which narwhals has
no call for. No library is imported unless one of its frames is at hand.
"""

from typing import Any

from .arrow_tables import ArrowTable
from .pandas_tables import PandasTable
from .polars_tables import PolarsTable
from .tables import Table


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
