"""How coarse a column's values are, so that its fills are no finer."""

import numpy as np

from .._input.columns import Measured
from .._input.fields import Field
from .._input.tables import Table
from .._input.zones import rezoned

DAY = 86_400e6
_TIME_STEPS = (DAY, 3600e6, 60e6, 1e6, 1e3)  # in microseconds


def grain_of(known: np.ndarray, field: Field, table: Table | None, j: int) -> tuple[float, bool]:
    """The `step` and `is_flag` of a column without levels, from its cells that are no gaps.

    A column of a float type takes any number, even if all that it holds are whole.
    """
    if field.kind != "number":
        clocks = known if field.profile.zone is None else rezoned(known, field.profile.zone, None)
        return next((step for step in _TIME_STEPS if not (clocks % step).any()), 1.0), False
    if table is None or (known != known.round()).any():
        return 0.0, False
    column = table.column(j)
    if isinstance(column, Measured):
        return float(column.values.dtype.kind != "f"), column.values.dtype.kind == "b"
    types = set(map(type, column.used().values))
    return float(float not in types), types == {bool}
