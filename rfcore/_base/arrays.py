"""Small tools for arrays that run on from one item to the next."""

import numpy as np


def starts_of(counts: np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def number_by_first_row(labels: np.ndarray) -> np.ndarray:
    """Each row's label as an int32, counted in order of first appearance."""
    _, first_rows, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort().astype(np.int32)[codes]
