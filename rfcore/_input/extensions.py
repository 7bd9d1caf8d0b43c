"""pandas' periods and intervals, as Arrow and Polars hold them: plain cells, a name and JSON."""

import dataclasses
import importlib.util
import json
from typing import Any

import numpy as np

from .cells import interval_text
from .columns import Column, from_array

PERIOD, INTERVAL = "pandas.period", "pandas.interval"


def from_ordinals(ordinals: Column, metadata: str | bytes) -> Column:
    """Read periods as their starts. Without pandas and its calendars, they stay numbers."""
    if importlib.util.find_spec("pandas") is None:
        return ordinals
    import pandas as pd

    coded = ordinals.coded()
    numbers = [pd.NaT.value if value is None else value for value in coded.values]
    periods = pd.PeriodIndex.from_ordinals(numbers, freq=json.loads(metadata)["freq"])
    starts = periods.to_timestamp().to_numpy()
    column: Column
    if coded.declared:
        column = dataclasses.replace(coded, values=from_array(starts).coded().cells())
    else:
        column = from_array(np.append(starts, np.array("NaT", starts.dtype))[coded.codes])
    return dataclasses.replace(column, ordinals=ordinals)


def interval_texts(cells: list[dict[str, Any] | None], metadata: str | bytes) -> list[str | None]:
    """Write intervals, each a dict of its ends, as the levels that pandas' own give."""
    closed = json.loads(metadata)["closed"]
    return [
        interval_text(cell["left"], cell["right"], closed)
        if cell is not None and cell["left"] is not None
        else None
        for cell in cells
    ]
