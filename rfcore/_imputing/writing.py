"""Puts fills into a copy of the user's table, and changes nothing else."""

from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from .._input.errors import ColumnError
from .fills import cells_like
from .imputation import Imputation
from .sheet import Sheet
from .writers import Writer

_MODELS = 100  # cells that are looked at for a column's type


def write_fills(
    writer: Writer,
    positions: list[int],
    model: Imputation,
    sheet: Sheet,
    fills: dict[int, np.ndarray],
) -> None:
    """`positions` says where each of the schema's columns stands in the writer's table."""
    for j, own in fills.items():
        field, filler, position = model.schema.fields[j], model.fillers[j], positions[j]
        try:
            given = sheet.given(j)
            present = np.flatnonzero(~np.isnan(given))
            at_hand, like = writer.declared(position), writer.zero(position)
            if like is None or isinstance(like, str):
                examples = at_hand or writer.cells(position, present[:_MODELS])
                like = _model_among(examples) if examples else like
            if not at_hand and (field.levels is not None or isinstance(like, str)):
                alike = present[np.isin(given[present], own)]
                at_hand = writer.cells(position, alike[np.unique(given[alike], True)[1]])
            writer.put(position, sheet.gaps[j], cells_like(own, field, filler, at_hand, like))
        except MemoryError:
            raise
        except Exception as error:  # each library has its own
            problem = (
                f"the fills do not fit the column's type ({error}). Give it the type that it had "
                "at fit, or a plain one of numbers, text or dates."
            )
            raise ColumnError(problem).naming(model.schema.names, j) from error


def _model_among(cells: list[Any]) -> Any:
    """In a column of objects, an integer is no reason to round the next cell."""
    if decimals := [cell for cell in cells if isinstance(cell, Decimal) and cell.is_finite()]:
        return min(decimals, key=lambda cell: cell.as_tuple().exponent)
    return None if isinstance(cells[0], Integral) else cells[0]


def fill_sparse(
    X: Any, positions: list[int], fills: dict[int, np.ndarray], marks: list[Any]
) -> Any:
    """A SciPy matrix's gaps are the NaNs that it stores."""
    from scipy import sparse

    cells = X.tocsc(copy=True)
    cells.sum_duplicates()
    for j, own in fills.items():
        stored = cells.data[slice(*cells.indptr[positions[j] : positions[j] + 2])]
        stored[np.isnan(stored)] = own
    if marks:
        cells = sparse.hstack([cells, type(cells)(np.array(marks, X.dtype).T)])
    return cells.asformat(X.format)
