"""One model that may become part of the blend."""

from dataclasses import dataclass

import numpy as np

from .._model.model import Member


@dataclass(frozen=True, eq=False)
class Candidate:
    """For a new row, its scores are `offsets` plus the members' terms, in a `Model`'s units."""

    name: str
    settings: str
    members: tuple[Member, ...]
    offsets: np.ndarray
    scores: np.ndarray  # of each training row, by trees that never saw it; see `Objective`
    loss: float
    importances: np.ndarray

    @property
    def n_trees(self) -> int:
        return sum(len(member.trees) for member in self.members)
