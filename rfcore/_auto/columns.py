"""Finds the columns whose cuts do nothing for rows that the trees did not draw."""

from dataclasses import replace

import numpy as np

from .folds import Folds
from .growth import Growth
from .recipes import audit_settings
from .table import Table

_ROUNDS = 40
_LEAST_GAIN = 0.05  # of the mean column's
_LEAST_DROPPED = 0.25  # of the columns; fewer are not worth a trial


def screened(table: Table, folds: Folds) -> Folds:
    """The folds with the columns that each finds useful in its own training rows."""
    growth, bins, each = Growth(table, audit_settings(table), folds), table.bins, []
    growth.extend(_ROUNDS)
    for fold, chain in zip(folds.each, growth.chains, strict=True):
        useful = useful_features(chain.proven_gains(), bins.level_counts[bins.columns] < 0)
        columns = np.zeros_like(table.usable)
        columns[bins.columns[useful]] = True
        each.append(fold._replace(columns=columns & table.usable))
    return replace(folds, each=tuple(each))


def useful_features(gains: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """Noise is about as far above 0 as the worst number is below it."""
    noise = -gains[is_number].min(initial=0)
    useful = gains > max(noise, _LEAST_GAIN * gains.clip(0).sum() / max(1, len(gains)))
    return useful if useful.any() else ~useful


def drops_many(table: Table, folds: Folds) -> bool:
    columns, bulk = table.bins.columns, table.bins.bulk
    kept = [bulk[fold.columns[columns]].sum() for fold in folds.each if fold.columns is not None]
    return bool(np.median(kept) < (1 - _LEAST_DROPPED) * bulk[table.usable[columns]].sum())
