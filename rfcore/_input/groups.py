"""Reads `groups`: one label per row, of any type."""

from typing import Any

import numpy as np

from .._base.arrays import number_by_first_row
from .labels import as_array, missing_objects


def as_group_labels(groups: Any, name: str = "groups") -> np.ndarray:
    if isinstance(groups, list | tuple) and any(isinstance(each, tuple) for each in groups[:1]):
        groups = np.fromiter(groups, object, len(groups))  # pairs such as (city, year)
    return as_array(groups, name)


def read_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Each row's group, numbered in order of first appearance, so the labels' type is no matter."""
    labels = as_group_labels(groups)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups has shape {labels.shape}, but there are {n_rows:,} rows. Pass one label per "
            "row; join several columns into one first."
        )
    labels = labels.reshape(n_rows)
    gaps = missing_objects(labels) if labels.dtype == object else labels != labels
    if gaps.any():
        raise ValueError(
            f"groups has a missing value in row {gaps.argmax()} ({gaps.sum():,} in all). Give such "
            "rows a label, one each if they are unrelated, or drop them."
        )
    return _number_objects(labels) if labels.dtype == object else number_by_first_row(labels)


def _number_objects(labels: np.ndarray) -> np.ndarray:
    numbers: dict[Any, int] = {}
    try:
        return np.array([numbers.setdefault(each, len(numbers)) for each in labels], np.int32)
    except TypeError as error:
        raise ValueError(
            f"groups holds a value that cannot be a label ({error}). Use text, numbers or tuples."
        ) from None
