"""What a forest remembers of its training rows, for quantiles and similar rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class KeptRows:
    """Goes with `Trees.members`."""

    n_rows: int
    targets: np.ndarray | None  # regression: rows x outputs

    @cached_property
    def target_ranks(self) -> np.ndarray:
        """Outputs x rows: each row's place among the sorted targets."""
        assert self.targets is not None
        ranks = np.empty(self.targets.shape[::-1], np.uint32)
        for own, targets in zip(ranks, self.targets.T, strict=True):
            own[targets.argsort(kind="stable")] = np.arange(self.n_rows)
        return ranks
