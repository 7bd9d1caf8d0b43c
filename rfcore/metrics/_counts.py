"""The one count of true and false positives and negatives behind the label metrics."""

from typing import Any, NamedTuple

import numpy as np

from ._targets import Targets, locate, locate_positive, read_label_list, show


class Counts(NamedTuple):
    """One entry per class (or per row): integers without weights, else sums of weights."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @property
    def support(self) -> np.ndarray:
        return self.tp + self.fn

    def pooled(self) -> "Counts":
        return Counts(*(count.sum(keepdims=True) for count in self))


def count_by_class(targets: Targets, labels: Any = None) -> Counts:
    """Count each class against the rest, for `labels` or else for every class that occurs."""
    if targets.multilabel:
        cells = _indicator_cells(targets, labels)
        if targets.weights is None:
            return Counts(*(cell.sum(axis=0) for cell in cells))
        return Counts(*(np.einsum("r,rc->c", targets.weights, cell) for cell in cells))
    if labels is None:
        return _count_codes(targets, np.arange(len(targets.classes)))
    return _count_codes(targets, locate(targets.classes, read_label_list(labels)))


def count_by_row(targets: Targets, labels: Any = None) -> Counts:
    """Count within each row of multilabel indicators."""
    if not targets.multilabel:
        raise ValueError(
            "average='samples' needs multilabel indicators. With one label per row, "
            "use 'micro', 'macro', 'weighted' or None."
        )
    weights = 1 if targets.weights is None else targets.weights
    return Counts(*(weights * cell.sum(axis=1) for cell in _indicator_cells(targets, labels)))


def count_positive_class(targets: Targets, pos_label: Any, remedy: str) -> Counts:
    """Count `pos_label` in a two-class problem. `remedy` ends the error for any other problem."""
    if targets.multilabel:
        raise ValueError(f"The labels are multilabel indicators, not two classes. {remedy}")
    classes = targets.classes
    if len(classes) > 2:
        raise ValueError(f"The labels are multiclass, {show(classes)}, not two classes. {remedy}")
    positive = locate_positive(classes, pos_label, may_be_absent=len(classes) == 1)
    return _count_codes(targets, np.array([positive]))


def _count_codes(targets: Targets, wanted: np.ndarray) -> Counts:
    # A spare last class has no rows: index -1, a label that does not occur, reads it.
    n_slots = len(targets.classes) + 1
    wrong = targets.true != targets.predicted

    def right_and_wrong(codes: np.ndarray) -> np.ndarray:
        return np.bincount(2 * codes + wrong, targets.weights, 2 * n_slots).reshape(-1, 2).T

    tp, fn = right_and_wrong(targets.true)
    _, fp = right_and_wrong(targets.predicted)
    tn = np.maximum(_sum_of_others(tp + fn) - fp, 0)
    return Counts(tp[wanted], fp[wanted], fn[wanted], tn[wanted])


def _sum_of_others(values: np.ndarray) -> np.ndarray:
    """Return `values.sum() - values` without subtracting, which would lose tiny weights."""
    others = np.zeros_like(values)
    others[1:] += np.cumsum(values[:-1])
    others[:-1] += np.cumsum(values[:0:-1])[::-1]
    return others


def _indicator_cells(targets: Targets, labels: Any) -> list[np.ndarray]:
    """Return the masks of tp, fp, fn and tn in the chosen columns."""
    true, predicted = targets.true, targets.predicted
    if labels is not None:
        listed = read_label_list(labels)
        if listed.dtype.kind not in "iuf" or not np.isin(listed, targets.classes).all():
            raise ValueError(
                "With multilabel indicators, labels must be column positions from 0 to "
                f"{len(targets.classes) - 1}, but got {show(listed)}."
            )
        columns = listed.astype(np.intp)
        true, predicted = true[:, columns], predicted[:, columns]
    return [true & predicted, ~true & predicted, true & ~predicted, ~true & ~predicted]
