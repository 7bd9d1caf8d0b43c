"""Keeps a regressor's answers near its targets, and its file from giving one back."""

import math
from dataclasses import replace

import numpy as np

from .._fit.side_forests import SideForests
from .._input.targets import Targets
from .._model.model import Member

_JUMP = 5  # times the distance of the next target from the median
_MOST_STRAYS = 9  # more are a part of the distribution, and of its mean
_FORESEEN = 0.2  # of their being extreme, out of bag


def without_strays(side: SideForests) -> tuple[Targets, int]:
    """Pull in the few targets that lie far beyond all others for no reason that columns give.

    A blend's slopes and offsets are shared by all rows, so one such target would move them all.
    """
    targets, rows = side.data.targets, side.rows
    values = targets.values[:, 0]
    distances = np.abs(values - (centre := np.median(values[rows])))
    off = np.sort(distances[rows & (distances > 0)])[::-1]
    farthest = off[: 1 + min(_MOST_STRAYS, max(1, len(off) // 50))]
    if len(off) < 2 * _MOST_STRAYS or not (jumps := farthest[:-1] > _JUMP * farthest[1:]).any():
        return targets, 0
    reach = farthest[np.flatnonzero(jumps)[-1] + 1]
    marks = Targets((distances > reach)[:, None] * 1.0, None)
    strays = (distances > reach) & ~(
        side.grow(marks, side.data.sampling.groups, 1)[1][:, 0] > _FORESEEN
    )
    usual = values[rows & (distances <= reach)]
    pulled = np.where(strays, values.clip(min(usual.min(), centre), usual.max()), values)
    return Targets(pulled[:, None], None), int(np.count_nonzero(strays & rows))


def bounds_of(targets: np.ndarray) -> tuple[float, float]:
    """The range, rounded inward at an end that is a single row's."""
    low, high = _least(targets), 0.0 - _least(-targets)
    return (low, high) if low <= high else (float(targets.mean()),) * 2


def _least(targets: np.ndarray) -> float:
    least = float(targets.min())
    if np.count_nonzero(targets == least) > 1 or len(targets) < 2:
        return least
    step = _power_of_two(np.partition(targets, 1)[1] - least)  # lands before the next target
    return max(least, (math.floor(least / step) + 0.5) * step + step * (least % step >= step / 2))


def blurred(member: Member, error: float) -> Member:
    """A leaf of one row holds its target. Steps far below the error hide it, and cost nothing."""
    trees = member.trees
    if not error > 0 or trees.leaf_rows.min() > 1:
        return member
    step = _power_of_two(error / 8 / max(1, member.weight))
    return replace(
        member, source=replace(trees, leaf_value=np.round(trees.leaf_value / step) * step)
    )


def rounded(value: float, most_step: float) -> float:
    """To a grid, so that it is no row's own figure."""
    step = _power_of_two(most_step)
    return round(value / step) * step


def _power_of_two(most: float) -> float:
    return math.ldexp(0.5, math.frexp(most)[1])
