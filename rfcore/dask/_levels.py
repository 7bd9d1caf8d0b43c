"""Orders each category's levels by all the rows that a grove drew. See `_grow/levels.pxi`."""

from typing import NamedTuple

import numpy as np

from ._grove import Bag, Drawn, Grove, LevelScores, Steps, level_places
from ._level_order import MOST_FEW_LEVELS, N_FOLDS, score_from_sums
from ._table import Partition, Table

_SOFT_LIMIT, _HARD_LIMIT, _POWER_STEPS = 2, 1e15, 3  # as in level_targets.pxi
_TINY = 1e-280
_MOST_CELLS = 1 << 22  # of a table of levels x classes; beyond, levels share by their remainder


class Scale(NamedTuple):
    """Brings the weights to a mean of 1 in each class, and real targets to a common size."""

    by_class: np.ndarray
    mean: np.ndarray
    spread: np.ndarray


class Direction(NamedTuple):
    """Makes a row's targets one centred number."""

    by_slot: np.ndarray  # or by output
    centre: float


def order_levels(table: Table, bags: list, grove: Grove) -> Steps[dict[int, LevelScores]]:
    counts = table.whole.schema.level_counts
    sizes = {j: int(counts[j]) + 1 for j in np.flatnonzero(counts >= 0).tolist()}
    if not sizes:
        return {}
    tasks, columns, random = table.tasks, [table.parts, bags], grove.random(1)
    origin = table.whole.extremes.mean(axis=0)
    ((rows, weights, totals),) = yield tasks.total(sum_targets, columns, grove, origin)
    mean = origin + totals / weights.sum()
    scale = Scale(rows / np.where(weights > 0, weights, np.inf), mean, np.ones_like(mean))
    if not table.whole.classes:
        ((deviations,),) = yield tasks.total(sum_deviations, columns, grove, scale)
        scale = scale._replace(spread=deviations / rows.sum() + _TINY)

    (tables,) = yield tasks.total(tabulate_levels, columns, grove, scale, sizes)
    scores, directions = {}, {}
    for (j, size), cells in zip(sizes.items(), tables, strict=True):
        direction, means = _find_direction(cells, table.whole.n_outputs, random)
        if len(cells) == size and np.count_nonzero(cells[:, 0]) <= MOST_FEW_LEVELS:
            scores[j] = _by_means(means, cells[:, 0] > 0)
        else:
            directions[j] = direction
    if directions:
        (sums,) = yield tasks.total(sum_levels, columns, grove, scale, sizes, directions)
        for j, own in zip(directions, sums, strict=True):
            scores[j] = _by_effects(own, int(rows.sum()), int(random.integers(2**63)))
    return dict(sorted(scores.items()))


def _weights(part: Partition, bag: Bag, grove: Grove) -> tuple[np.ndarray, np.ndarray]:
    """By row, its weight in all trees together, and its class of the first output."""
    rows = Drawn(part.matrix, part.targets, *bag, np.empty(0))
    weights = np.sum([grove.weights(rows, tree) for tree in range(len(grove.seeds))], axis=0)
    return weights, part.targets.strata[:, 0]


def _scaled(part: Partition, bag: Bag, grove: Grove, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and the slots or the real targets with softened tails."""
    weights, classes = _weights(part, bag, grove)
    values = part.targets.values
    if not part.targets.classes:
        with np.errstate(over="ignore"):
            far = ((values - scale.mean) / scale.spread).clip(-_HARD_LIMIT, _HARD_LIMIT)
        values = far / np.sqrt(1 + abs(far) / _SOFT_LIMIT) * (scale.spread / scale.spread.max())
    return weights * scale.by_class[classes], values


def sum_targets(part: Partition, bag: Bag, grove: Grove, origin: np.ndarray) -> list[np.ndarray]:
    weights, classes = _weights(part, bag, grove)
    n_classes = part.targets.class_counts[:1].sum() or 1
    by_class = [np.bincount(classes, each, n_classes) for each in (weights > 0, weights)]
    return [*by_class, np.einsum("i,ik->k", weights, part.targets.values - origin)]


def sum_deviations(part: Partition, bag: Bag, grove: Grove, scale: Scale) -> list[np.ndarray]:
    weights = _weights(part, bag, grove)[0] * scale.by_class
    return [np.einsum("i,ik->k", weights, abs(part.targets.values - scale.mean))]


def tabulate_levels(
    part: Partition, bag: Bag, grove: Grove, scale: Scale, sizes: dict[int, int]
) -> list[np.ndarray]:
    """For each category and level: its weight, then its sum for each slot or output."""
    weights, values = _scaled(part, bag, grove, scale)
    width, tables = int(part.targets.class_counts.sum()), []
    for j, size in sizes.items():
        n = min(size, _MOST_CELLS // (width or values.shape[1]))
        places = level_places(part.matrix, j, -1)
        own, places = weights * (places >= 0), places % n
        if width:
            cells = (places[:, None] * width + values).ravel()
            sums = np.bincount(cells, own.repeat(values.shape[1]), n * width).reshape(n, width)
        else:
            sums = np.column_stack([np.bincount(places, own * each, n) for each in values.T])
        tables.append(np.column_stack([np.bincount(places, own, n), sums]))
    return tables


def _find_direction(
    table: np.ndarray, n_outputs: int, random: np.random.Generator
) -> tuple[Direction, np.ndarray]:
    """Near the first principal component of the levels' means, and those means along it."""
    weights, width = table[:, :1] + _TINY, table.shape[1] - 1
    mean = table[:, 1:].sum(axis=0) / weights.sum()
    sums = table[:, 1:] - table[:, :1] * mean
    direction = np.eye(1, width, width - 1)[0]
    if n_outputs > 1 or width > 2:
        direction = random.random(width) - 0.5
        for _ in range(_POWER_STEPS):
            direction = np.einsum("l,lk->k", np.einsum("lk,k->l", sums / weights, direction), sums)
            direction /= abs(direction).max() + _TINY
    means = np.einsum("lk,k->l", sums / weights, direction)
    return Direction(direction, float((mean * direction).sum())), means


def _by_means(means: np.ndarray, has_rows: np.ndarray) -> LevelScores:
    means = means / (abs(means).max() + _TINY)
    scores = ((means - means[0]) * has_rows).astype(np.float32)
    # Levels with equal means may still interact, so each gets a score of its own.
    least = np.float32(-np.inf)
    for level in sorted(np.flatnonzero(has_rows), key=scores.__getitem__):
        least = np.nextafter(least + np.float32(1e-30), np.float32(np.inf))
        scores[level] = least = max(scores[level], least)
    return LevelScores(scores[:, None].repeat(N_FOLDS, 1), scores)


def sum_levels(
    part: Partition,
    bag: Bag,
    grove: Grove,
    scale: Scale,
    sizes: dict[int, int],
    directions: dict[int, Direction],
) -> list[np.ndarray]:
    """For each category and level: w and wy by fold, then w², wy², (wy)² and (wy)⁴."""
    (w, values), folds, found = _scaled(part, bag, grove, scale), grove.folds(part), []
    for j, (by_slot, centre) in directions.items():
        y = (by_slot[values] if part.targets.classes else by_slot * values).sum(axis=1) - centre
        n, terms = sizes[j] + 1, w * y
        places, squares = level_places(part.matrix, j, n - 1), terms * terms
        cells = places * N_FOLDS + folds
        by_fold = [np.bincount(cells, each, n * N_FOLDS).reshape(n, -1) for each in (w, terms)]
        powers = w * w, terms * y, squares, squares * squares
        found.append(np.column_stack([*by_fold, *(np.bincount(places, p, n) for p in powers)])[:-1])
    return found


def _by_effects(sums: np.ndarray, n_rows: int, seed: int) -> LevelScores:
    weights, totals, squares = np.split(sums.copy(), [N_FOLDS, 2 * N_FOLDS], axis=1)
    squares[:, 3] = (squares[:, 2] ** 2 - squares[:, 3]).clip(0) / 2  # over pairs of rows
    return LevelScores(*score_from_sums(weights, totals, squares, n_rows, seed))
