"""How the trees of a fit drew their rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .sampler import Sampler


@dataclass(frozen=True, eq=False)
class Sampling:
    """With a tree's seed, all that is needed to draw its rows again."""

    n_rows: int
    n_draws: int  # 0 without bootstrap: every row once
    weights: np.ndarray | None  # of the draws; None if all are equal

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.n_rows, self.n_draws, self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampling, (self.n_rows, self.n_draws, self.weights)
