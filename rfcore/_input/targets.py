"""Labels and real targets as the kernels take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.sklearn import DataConversionWarning
from .._base.warn import warn
from .labels import as_labels, as_real_targets, encode_labels, label_family

MAX_CLASSES = 65_535
MAX_TARGET = 1e100  # weighted squares stay finite
LEAST_SPREAD = 1e-100  # and above zero

Classes = tuple[np.ndarray, ...]  # by output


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

    def take(self, rows: np.ndarray | slice) -> "Targets":
        return Targets(self.values[rows], self.classes)

    def among(self, classes: Classes) -> "Targets":
        """The same labels, numbered among `classes`, which include them all."""
        assert self.classes is not None
        return Targets(slots_among(self.classes, classes)[self.values], classes)


def class_counts(classes: Classes | None) -> np.ndarray:
    return np.array([len(each) for each in classes or ()], np.int32)


def read_targets(y: Any, n_rows: int, classify: bool) -> Targets:
    if y is None:
        raise ValueError("A forest requires y to be passed, but the target y is None.")
    values = as_labels(y) if classify else as_real_targets(y)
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
    values = values.reshape(n_rows, -1)
    if not classify:
        _check_range(values)
        return Targets(np.ascontiguousarray(values), None)
    classes, codes = zip(*(encode_labels(column) for column in values.T), strict=True)
    _check_class_count(classes)
    slots = np.stack(codes, axis=1) + starts_of(class_counts(classes))[:-1].astype(np.int32)
    return Targets(slots, classes)


def _check_range(values: np.ndarray) -> None:
    low, high = values.min(axis=0), values.max(axis=0)
    if max(-low.min(), high.max()) > MAX_TARGET:
        raise ValueError(f"y has values beyond ±{MAX_TARGET:g}. Divide it by a constant.")
    if ((low < high) & (high - low < LEAST_SPREAD)).any():
        raise ValueError(f"y varies by less than {LEAST_SPREAD:g}. Multiply it by a constant.")


def _check_class_count(classes: Classes) -> None:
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
    _check_class_count(tuple(united))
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
