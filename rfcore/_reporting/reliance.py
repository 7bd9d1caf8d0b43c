"""How much the whole forest's out-of-bag loss rises when a column is shuffled, and how surely.

One deep tree gives probabilities of 0 and 1, so its loss is mostly noise where a class is rare.
Here a row's shuffled predictions are first averaged over the trees. Each tree takes the cell from
another row, so the column is averaged out, and for a column of noise that loses nothing.

Shuffling one of two tied columns makes rows that cannot exist, and the forest errs on those even if
both are noise. So the mean shift is taken out, and a column is clear of noise only if what it adds
to the predictions also goes with the targets.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._model.sampler import tree_seeds
from ..importance._held_out import HeldOut, deviation
from ..importance._rerouting import shuffle
from ..importance._tree_losses import predictions

FALSE_ALARMS = 0.02  # the chance that any of the columns is named for nothing


class Reliance(NamedTuple):
    """By column. Those that were not measured have 0."""

    rise: np.ndarray
    error: np.ndarray  # the standard error over rows, or over groups of them
    is_clear: np.ndarray


def measure(held: HeldOut, wanted: np.ndarray, columns: np.ndarray) -> Reliance:
    """`wanted` lists the rows that `held` scores."""
    model, n_columns = held.model, held.model.schema.n_columns
    own, shifts, totals = _sums(held, wanted, columns)
    judged = totals > 0
    rows, totals = wanted[judged], totals[judged, None]
    units = np.unique(held.rows.units[rows], return_inverse=True)[1]
    found = Reliance(np.zeros(n_columns), np.zeros(n_columns), np.zeros(n_columns, bool))
    if not units.any():
        return found
    truth, weights = held.targets.take(rows).as_numbers(), held.rows.weights[rows]
    n_terms = model.task.n_outputs * (2 if set(held.targets.class_counts) == {2} else 1)
    weights = weights / weights.sum()

    def predict(sums: np.ndarray) -> np.ndarray:
        means = sums[judged] / totals
        return means if model.link.is_identity else model.link.apply(means.clip(0, 1))

    def centred(values: np.ndarray) -> np.ndarray:
        return values - np.average(values, axis=0, weights=weights)

    def mean_and_error(terms: np.ndarray) -> tuple[float, float]:
        by_row = terms.sum(axis=1) / n_terms
        by_unit = np.bincount(units, weights * centred(by_row))
        error = deviation(by_unit) * len(by_unit) / np.sqrt(len(by_unit) - 1)
        return (weights * by_row).sum(), float(error)

    plain, bar = predict(own), -NormalDist().inv_cdf(FALSE_ALARMS / n_columns)
    for j, shift in zip(columns, shifts, strict=True):
        added = centred(plain - predict(own + shift))
        found.rise[j], found.error[j] = mean_and_error(added * (added + 2 * (truth - plain)))
        covariance, error = mean_and_error(added * centred(truth))
        found.is_clear[j] = found.rise[j] > 2 * found.error[j] and covariance > bar * error
    return found


def _sums(held: HeldOut, wanted: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """By row, summed over its trees: its prediction, the change by column, and the trees' say."""
    router, seeds = held.model.router, tree_seeds(0, 0, len(held.model.trees))
    group_of = np.full(held.model.schema.n_columns, len(columns), np.uint32)
    group_of[columns] = np.arange(len(columns))
    group_of = group_of[held.model.schema.sources]
    own, totals = np.zeros((len(wanted), router.width)), np.zeros(len(wanted))
    shifts = np.zeros((len(columns), *own.shape))
    for tree, find, weights in held.trees():
        if len(rows := find()) < 2:
            continue
        shuffle(rows, seeds[tree])
        nodes, detours = held.table.detours(tree, rows, group_of, len(columns), held.stop)
        (group, moved, ends), places = detours.T, wanted.searchsorted(rows)
        say = np.ones(len(rows)) if weights is None else np.roll(weights[rows], 1)  # the donor's
        plain = predictions(router, tree, nodes)
        own[places] += say[:, None] * plain
        totals[places] += say
        changes = predictions(router, tree, ends) - plain[moved]
        shifts[group, places[moved]] += say[moved, None] * changes
    return own, shifts, totals
