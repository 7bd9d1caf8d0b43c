"""Keeps single rows off the page: every value on it is shared by a crowd, or is a crowd's mean."""

import numpy as np

from .._input import Schema

CROWD = 10  # rows
LEAST_FOR_QUANTILES = CROWD + 2
_NAMED_SHARE, _ALWAYS_NAMED = 0.01, 50  # one customer among hundreds may have a dozen rows
_MICROSECONDS = 1e6 * np.array([1e-6, 1e-3, 1, 60, 3600, 86_400])


def quantiles(values: np.ndarray, weights: np.ndarray, shares: list[float]) -> np.ndarray:
    """Each is a value that a crowd holds, or else the mean of the crowd around it.

    The least and the greatest value are in no such mean, since an outlier would show through.
    """
    order = values.argsort(kind="stable")
    values, total = values[order], weights[order].cumsum()
    found = []
    for place in total.searchsorted(total[-1] * np.array(shares)).clip(max=len(values) - 1):
        start = min(max(1, place - CROWD // 2), len(values) - CROWD - 1)
        is_shared = np.count_nonzero(values == values[place]) >= CROWD
        found.append(values[place] if is_shared else (values[start:][:CROWD] / CROWD).sum())
    return np.array(found)


def blurred(points: np.ndarray, cells: np.ndarray, kind: str) -> np.ndarray:
    """Round those that no crowd of cells holds, to about a hundredth of their range."""
    spread = float(points.max()) - float(points.min()) or abs(float(points[0]))
    if not 1e-300 < spread < np.inf:
        return points
    step = 10 ** np.floor(np.log10(spread / 30))
    if kind in ("datetime", "duration"):
        step = _MICROSECONDS[_MICROSECONDS.searchsorted(spread / 8).clip(1) - 1]
    is_shared = [np.count_nonzero(cells == each) >= CROWD for each in points]
    return np.where(is_shared, points, (points / step).round() * step)


def common_levels(cells: np.ndarray, schema: Schema, column: int) -> np.ndarray:
    """By level, whether so many of the cells hold it that it may be named."""
    codes = cells[(cells >= 0) & (cells == cells.round())].astype(np.intp)
    n_levels = len(schema.level_arrays[column])
    counts = np.bincount(codes, minlength=n_levels)[:n_levels]
    return counts >= np.clip(_NAMED_SHARE * len(cells), CROWD, _ALWAYS_NAMED)


def is_identifier(cells: np.ndarray, n_rows: int, schema: Schema, column: int) -> bool:
    """Whether most of `n_rows` have a level of their own, or a counter. `cells` is a sample."""
    filled, kind = cells[np.isfinite(cells)], schema.kinds[column]
    if len(filled) < 2 * CROWD or (filled != filled.round()).any():
        return False
    if kind == "category":
        return bool(schema.level_counts[column] > n_rows * len(filled) / len(cells) / 2)
    # A counter has whole numbers that never repeat, and rise or fill their range.
    return (
        kind == "number"
        and len(np.unique(filled)) == len(filled)
        and bool((np.diff(filled) > 0).all() or np.ptp(filled) < 2 * n_rows)
    )
