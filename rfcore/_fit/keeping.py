"""What a fit with `keep_rows` adds to the model."""

import numpy as np

from .._base.threads import Workers
from .._grow.training_set import TrainingSet
from .._model.kept_rows import KeptRows, Margins
from .._model.model import Model
from .margins import fit_intervals, fit_sets
from .oob import OutOfBagSums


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


def keep_rows(
    data: TrainingSet, sums: OutOfBagSums | None, seed: int, workers: Workers
) -> KeptRows:
    """`sums` are those of the finished forest, or None without a bootstrap."""
    values = data.targets.values
    targets = values.copy() if data.targets.classes is None else None  # y stays the caller's
    margins = _margins(data, sums, seed, workers) if sums and values.shape[1] == 1 else None
    return KeptRows(len(values), targets, margins)


def _margins(data: TrainingSet, sums: OutOfBagSums, seed: int, workers: Workers) -> Margins:
    n_trees = np.where(sums.n_trees > 0, sums.n_trees, np.nan)[:, None]
    means = sums.sums / n_trees
    if data.targets.classes is None:
        return fit_intervals(data, means[:, 0], seed, workers)
    # A row's few out-of-bag trees agree more often than all trees do, so a bar of 1 would be too
    # high. Their unanimity stands for anything down to half a vote less.
    return fit_sets(data, np.minimum(means, 1 - 0.5 / n_trees))
