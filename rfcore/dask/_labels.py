"""Class labels that Dask turned into text, as it does with every column of Python objects."""

import re
from typing import Any

import dask
import numpy as np
import pandas as pd

from .._input.targets import Classes
from ._blocks import Block
from ._order import is_frame

_SPELLS_A_VALUE = re.compile(r"True$|False$|-?\d")


def with_own_labels(y: Any, classes: Classes | None, blocks: list[Block]) -> list[Block] | None:
    """The blocks with the objects of y's source in place of their text, if there are any."""
    if not classes or not is_frame(y) or type(y.expr).__name__ == "AsType":  # asked for text
        return None
    columns = [(y.name, y.dtype)] if y.ndim == 1 else y.dtypes.items()
    labels = [
        _source_labels(y, name)
        if isinstance(dtype, pd.StringDtype) and all(map(_SPELLS_A_VALUE.match, texts))
        else {}
        for (name, dtype), texts in zip(columns, classes, strict=True)
    ]
    if not any(labels):
        return None
    shared = dask.delayed(labels, traverse=False)
    return [each._replace(y=dask.delayed(restore_labels)(each.y, shared)) for each in blocks]


def _source_labels(y: Any, name: Any) -> dict[str, Any]:
    """By their text, the labels that were not text in a source's column of this name."""
    from dask.dataframe.dask_expr import new_collection

    labels: dict[str, Any] = {}
    for step in y.expr.walk():
        if type(step).__name__ == "FromPandas":
            source = step.operand("frame")._data
        elif type(step).__name__ == "ArrowStringConversion":
            source = new_collection(step.frame)
        else:
            continue
        if source.ndim == 2 and name in source.columns:
            source = source[name]
        if source.ndim == 1 and source.name == name and source.dtype == object:
            (values,) = dask.compute(source.dropna().drop_duplicates())
            labels |= {str(each): each for each in values if not isinstance(each, str | bytes)}
    return labels


def restore_labels(part: Any, labels: list[dict[str, Any]]) -> np.ndarray:
    cells = np.array(part, object, order="C")
    for column, own in zip(cells.reshape(-1, len(labels)).T, labels, strict=True):
        column[:] = [own.get(each, each) for each in column]
    return cells
