"""Labels and real targets as the kernels take them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._base.arrays import starts_of
from .._base.sklearn import DataConversionWarning
from .._base.warn import warn
from .labels import encode_labels, label_family

MAX_CLASSES = 65_535

Classes = tuple[np.ndarray, ...]  # by output


class Relabelling(Protocol):
    """For trees that split on other numbers than the targets, and whose leaves are no means."""

    values: np.ndarray  # what the trees split on: float64, rows x any number of outputs

    def leaves(
        self, leaf_rows: np.ndarray, rows: np.ndarray, weights: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Arrays of `Trees`, from each leaf's count of rows, and those rows leaf after leaf."""


@dataclass(frozen=True)
class Targets:
    values: np.ndarray  # rows x outputs, in C order: float64, or int32 slots
    classes: Classes | None

    @property
    def class_counts(self) -> np.ndarray:
        return class_counts(self.classes)

    @property
    def first_slot(self) -> np.ndarray:
        return starts_of(self.class_counts).astype(np.int32)

    @property
    def codes(self) -> np.ndarray:
        """Each label's place among the classes of its output."""
        return self.values - self.first_slot[:-1]

    @property
    def strata(self) -> np.ndarray:
        """Rows x outputs: the sets of rows that a fold or a figure must each do justice to."""
        return np.zeros((len(self.values), 1), np.int32) if self.classes is None else self.values

    @property
    def usual_criterion(self) -> str:
        return "squared_error" if self.classes is None else "gini"

    def as_numbers(self) -> np.ndarray:
        """What the leaves hold the means of: the values, or 1 in each row's slots."""
        if self.classes is None:
            return self.values
        marks = np.zeros((len(self.values), self.class_counts.sum()))
        np.put_along_axis(marks, self.values, 1, axis=1)
        return marks

    def squared_loss(self, means: np.ndarray, weights: np.ndarray) -> float:
        """The Brier score or squared error, over that of always predicting the mean."""
        if not len(means):
            return np.inf
        truth, shares = self.as_numbers(), weights / weights.sum()
        loss, baseline = (
            np.einsum("i,ik->", shares, (truth - each) ** 2)
            for each in (means, np.einsum("i,ik->k", shares, truth))
        )
        return float(loss / baseline) if baseline > 1e-15 * loss else 0.0

    def relabelling(self, weights: np.ndarray) -> Relabelling | None:
        """None if the trees split on the values, and their leaves hold the means of those."""
        return None

    def take(self, rows: np.ndarray | slice) -> "Targets":
        return Targets(self.values[rows], self.classes)

    def among(self, classes: Classes) -> "Targets":
        """The same labels, numbered among `classes`, which include them all."""
        assert self.classes is not None
        return Targets(slots_among(self.classes, classes)[self.values], classes)


def class_counts(classes: Classes | None) -> np.ndarray:
    return np.array([len(each) for each in classes or ()], np.int32)


def as_columns(y: Any, n_rows: int, read_cells: Callable[[Any], np.ndarray]) -> np.ndarray:
    """y as rows x outputs."""
    if y is None:
        raise ValueError("A forest requires y to be passed, but the target y is None.")
    values = read_cells(y)
    if len(values) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and {len(values)} "
            "targets. Pass one target per row."
        )
    if values.shape[1:] == (1,):
        warn(
            "A column-vector y was passed when a 1d array was expected. It is read as one "
            "output; pass y.ravel() to say so.",
            DataConversionWarning,
        )
    return values.reshape(n_rows, -1)


def check_class_count(classes: Classes) -> None:
    if (most := max(map(len, classes))) > MAX_CLASSES:
        raise ValueError(
            f"y has {most:,} classes, and the limit is {MAX_CLASSES:,}. If it holds amounts, "
            "use RandomForestRegressor."
        )


def unite_classes(all_classes: Sequence[Classes]) -> Classes:
    """The sorted union of each output's classes."""
    united = []
    for each in zip(*all_classes, strict=True):
        families = sorted({label_family(classes) for classes in each})
        if len(families) > 1:
            raise ValueError(f"The labels mix {' and '.join(families)}. Use one type of label.")
        united.append(encode_labels(np.concatenate(each))[0])
        for own in each:
            _check_found_in(own, united[-1])
    check_class_count(tuple(united))
    return tuple(united)


def _check_found_in(own: np.ndarray, united: np.ndarray) -> None:
    """Kernels trust the places of labels in the union, so a lossy cast must not move them."""
    with np.errstate(invalid="ignore"):
        found = united.take(united.searchsorted(own), mode="clip").astype(own.dtype)
    if not np.array_equal(found, own):
        raise ValueError(
            f"Labels of dtype {own.dtype} lose their values or their order beside the "
            f"others, as {united.dtype}. Give all labels one dtype."
        )


def slots_among(classes: Classes, united: Classes) -> np.ndarray:
    """The slot that each slot of `classes` has in `united`."""
    starts = starts_of(class_counts(united))
    places = [starts[k] + united[k].searchsorted(own) for k, own in enumerate(classes)]
    return np.concatenate(places).astype(np.int32)
