"""One model that may become part of the blend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._model.model import Member
from .folds import Folds
from .table import Table

_LEAF_NUMBERS = 6  # that a leaf and its split hold, beside its values
_LEAST_PRICED_ROWS = 10_000  # a shorter table counts as this long


class Fitted(NamedTuple):
    """A row's scores are `offsets` plus the members' terms, in a `Model`'s units."""

    members: tuple[Member, ...]
    offsets: np.ndarray  # from `Objective.base`
    importances: np.ndarray


class Candidate(ABC):
    """New rows get the mean of its folds' models."""

    name: str
    settings: str
    n_trees: int
    size: float  # by `size_of`, once completed
    scores: np.ndarray  # of each held row, by trees that never saw it; NaN for other rows

    @abstractmethod
    def completed(self, folds: Folds) -> "Candidate":
        """From a trial on the first of these folds, the whole model. May run out of time."""

    @abstractmethod
    def refitted(self, folds: Folds, hasty: bool = False) -> "Candidate":
        """The same recipe on other rows, with no choice made again. May run out of time.

        A hasty one has fewer trees. It only tells how the whole one would err.
        """

    @abstractmethod
    def fitted(self) -> Fitted: ...


def size_of(table: Table, n_leaves: float, n_values: int) -> float:
    """The numbers that leaves of so many values hold, for each row of the table."""
    return n_leaves * (_LEAF_NUMBERS + n_values) / max(_LEAST_PRICED_ROWS, table.n_counted)


def weighted(parts: Sequence[Fitted], weights: Sequence[float]) -> Fitted:
    pairs = list(zip(weights, parts, strict=True))
    return Fitted(
        tuple(replace(m, weight=w * m.weight) for w, part in pairs for m in part.members),
        np.sum([w * part.offsets for w, part in pairs], axis=0),
        np.average([part.importances for part in parts], axis=0, weights=weights),
    )
