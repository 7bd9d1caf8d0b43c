"""What a fit with `keep_rows` adds to the model."""

import numpy as np

from .._grow.training_set import TrainingSet
from .._model.kept_rows import KeptRows
from .._model.model import Model
from .margins import fit_margins
from .oob import OutOfBagSums
from .side_forests import SideForests


def check_kept_start(earlier: Model, data: TrainingSet, digest: int) -> None:
    """In a warm start, old and new trees must number the same rows."""
    if earlier.kept is None:
        raise ValueError(
            "A warm start cannot turn keep_rows on, since the earlier trees did not keep theirs. "
            "Set warm_start=False, or keep_rows=False."
        )
    if earlier.kept.n_rows != data.sampling.n_rows or earlier.runs[0].digest != digest:
        raise ValueError(
            "A warm start with keep_rows=True needs the rows of the earlier fit, in the same "
            "order. Pass those rows, or set warm_start=False."
        )


def keep_rows(side: SideForests, sums: OutOfBagSums | None, importances: np.ndarray) -> KeptRows:
    """`sums` are those of the finished forest, or None without a bootstrap."""
    values, classes = side.data.targets.values, side.data.targets.classes
    targets = values.copy() if classes is None else None  # y stays the caller's
    if not sums or values.shape[1] > 1:
        return KeptRows(len(values), targets, None)
    means = sums.means()
    if classes is not None:
        # A row's few out-of-bag trees agree more often than all trees do, so a bar of 1 would be
        # too high. Their unanimity stands for anything down to half a vote less.
        means = np.minimum(means, 1 - 0.5 / sums.n_trees.clip(1)[:, None])
    return KeptRows(len(values), targets, fit_margins(side, means, importances))
