"""The sets of rows that a model's trees grew on. `partial_fit` and `merge` add more."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from .._input.targets import Targets
from .row_weights import RowWeights
from .sampling import Sampling

_FULL_SAY = 0.5  # of the largest run's rows, so that batches of about one size count alike


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive trees that grew on the same rows under the same criterion."""

    n_trees: int
    criterion: str
    sampling: Sampling
    digest: int  # of the rows; see digest_rows
    weights: RowWeights = field(default_factory=RowWeights)
    balanced: bool = False  # whether the classes were drawn in equal numbers
    probes: np.ndarray | None = None  # uint32: hashes of a few rows; see _fit/probes.py

    def knowing(self, targets: Targets) -> "Run":
        """With what a file withheld of its draws, given the targets of its rows."""
        if not self.sampling.withheld:
            return self
        classes, odds = targets.values[:, 0].copy(), self.weights.odds(targets)
        sampling = replace(
            self.sampling, weights=odds, classes=classes if self.balanced else None, withheld=False
        )
        if not (np.isfinite(sampling.unit_odds().sum()) and sampling.is_drawable()):
            raise ValueError("This forest's stored weights do not fit its rows. Use another copy.")
        return replace(self, sampling=sampling)


def newest_runs(runs: tuple[Run, ...], n_trees: int) -> tuple[Run, ...]:
    """The runs of the last `n_trees` trees."""
    kept = []
    for run in reversed(runs):
        if n_trees > 0:
            kept.append(replace(run, n_trees=min(run.n_trees, n_trees)))
        n_trees -= run.n_trees
    return tuple(reversed(kept))


def says_of(runs: Sequence[Run]) -> list[tuple[int, float]]:
    """The trees, and their share of the vote, of each stretch of runs whose trees count alike.

    A tree counts in proportion to its rows, unless its run already has fewer trees to match.
    """
    rows, trees = np.array([(run.sampling.n_rows, run.n_trees) for run in runs], float).T
    largest = rows.argmax()
    says = (rows / rows[largest] / _FULL_SAY * (trees[largest] / trees).clip(1)).clip(max=1)
    stretches = groupby(zip(says.tolist(), trees.tolist(), strict=True), lambda each: each[0])
    counts, total = [(say, sum(n for _, n in own)) for say, own in stretches], says @ trees
    return [(int(n), float(say * n / total)) for say, n in counts]
