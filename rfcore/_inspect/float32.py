"""What becomes of thresholds in a library that casts X to float32."""

import numpy as np

from .._model.inner_nodes import add_down, add_up
from .._model.trees import Trees

_FEW_STEPS = 1000  # of float32 across a column's thresholds: too few to keep its values apart
_ROUNDING_STEPS = 4  # of float64, by which midpoints of decimals differ: 0.1, 0.5 and 0.2, 0.4


def round_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that every float32 value meets as it meets the exact ones."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def blurred_columns(trees: Trees) -> list[int]:
    """The columns in which float32 is too coarse for the forest's splits.

    Thresholds of unrelated nodes often meet in float32 by chance and do no harm, so that alone
    does not count.
    """
    blurred = np.zeros(trees.n_columns, bool)
    lowest, highest = np.full(trees.n_columns, np.inf), np.full(trees.n_columns, -np.inf)
    for i in range(len(trees)):
        column, left, threshold, _ = trees.take(i, i + 1).unpacked()
        splits = np.flatnonzero((left >= 0) & np.isfinite(threshold))
        blurred[column[_merged_on_a_path(splits, column, left, threshold)]] = True
        np.minimum.at(lowest, column[splits], threshold[splits])
        np.maximum.at(highest, column[splits], threshold[splits])
    used = lowest <= highest
    blurred[used] |= _crowded(lowest[used], highest[used])
    return np.flatnonzero(blurred).tolist()


def _merged_on_a_path(
    splits: np.ndarray, column: np.ndarray, left: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    """The splits that a split below them comes to repeat, which cuts a branch off."""
    rounded = round_down(threshold)
    place, size = _depth_first_order(left)
    # In this order, a split that has its like below it is followed at once by such a one.
    ordered = splits[np.lexsort((place[splits], rounded[splits], column[splits]))]
    upper, lower = ordered[:-1], ordered[1:]
    alike = (column[upper] == column[lower]) & (rounded[upper] == rounded[lower])
    return upper[alike & (place[lower] < place[upper] + size[upper])]


def _depth_first_order(left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's place in a depth-first walk, and the size of its subtree."""
    size, place = np.ones(len(left), np.int64), np.ones(len(left), np.int64)
    add_up(left, size)
    children = left[left >= 0]
    place[children + 1] += size[children]
    add_down(left, place)
    return place, size


def _crowded(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Whether a column's thresholds all lie within a few steps of float32, as after an offset."""
    size = np.maximum(np.abs(lowest), np.abs(highest))
    fine_step = np.spacing(size / 2) * 2  # the largest float64 has no step above it
    step = fine_step * 2.0**29
    span = highest / 2 - lowest / 2  # halved, so that it cannot overflow
    several = span > _ROUNDING_STEPS * fine_step / 2
    # A lone threshold tells how close the values are only if it is finer than whole numbers.
    lone = (step > 1) & (lowest % 1 != 0)
    inexact = (round_down(lowest) != lowest) | (round_down(highest) != highest)
    return inexact & (span < _FEW_STEPS * step / 2) & (several | lone)
