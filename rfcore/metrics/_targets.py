"""Put true labels, predictions and the labels a caller asks for on one set of class codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.labels import as_labels, encode_labels, label_family
from .._input.weights import as_weights
from ._checks import check_same_length


@dataclass(frozen=True)
class Targets:
    """True and predicted labels: 1-D indices into `classes`, or 2-D boolean indicators."""

    true: np.ndarray
    predicted: np.ndarray
    classes: np.ndarray
    weights: np.ndarray | None

    @property
    def multilabel(self) -> bool:
        return self.true.ndim == 2


def read_targets(y_true: Any, y_pred: Any, sample_weight: Any) -> Targets:
    true, predicted = read_labels(y_true, "y_true"), read_labels(y_pred, "y_pred")
    check_same_length(true, predicted, "y_pred")
    if true.shape != predicted.shape:
        raise ValueError(
            f"y_true has shape {true.shape} but y_pred has shape {predicted.shape}. Pass one "
            "label per row in both, or multilabel indicators with the same columns."
        )
    weights = as_weights(sample_weight, len(true))
    if true.ndim == 2:
        return Targets(true, predicted, np.arange(true.shape[1]), weights)
    true_classes, true = encode_labels(true)
    predicted_classes, predicted = encode_labels(predicted)
    classes, true_places, predicted_places = _unite(true_classes, predicted_classes, "y_pred")
    if len(true_classes) < len(classes):
        true = true_places[true]
    if len(predicted_classes) < len(classes):
        predicted = predicted_places[predicted]
    return Targets(true, predicted, classes, weights)


def read_labels(y: Any, name: str) -> np.ndarray:
    """Return one label per row, or a boolean matrix for multilabel input."""
    labels = as_labels(y.toarray() if hasattr(type(y), "toarray") else y, name)
    if labels.size == len(labels):
        return labels.ravel()
    if labels.dtype.kind not in "biuf" or labels.min() < 0 or labels.max() > 1:
        raise ValueError(
            f"{name} has {labels.shape[1]} columns, so it must be a multilabel indicator of 0s "
            "and 1s. Multiclass-multioutput is not supported: score each column by itself."
        )
    return labels.astype(bool, copy=False)


def read_label_list(labels: Any) -> np.ndarray:
    listed = as_labels(labels, "labels")
    if listed.ndim != 1:
        raise ValueError(f"labels must be a flat list of classes, but has shape {listed.shape}.")
    return listed


def locate(classes: np.ndarray, wanted: np.ndarray, name: str = "labels") -> np.ndarray:
    """Return the index in `classes` of each wanted label, or -1 where it does not occur."""
    united, class_places, wanted_places = _unite(classes, wanted, name)
    index = np.full(len(united), -1)
    index[class_places] = np.arange(len(classes))
    return index[wanted_places]


def locate_positive(classes: np.ndarray, pos_label: Any, *, may_be_absent: bool) -> int:
    """Return the index of `pos_label` in `classes`, or -1 where it may be and is absent."""
    try:
        # As an object, a tuple stays one label. NumPy's own scalars keep their dtype.
        dtype = pos_label.dtype if isinstance(pos_label, np.generic) else object
        wanted = as_labels(np.fromiter([pos_label], dtype))
        index = int(locate(classes, wanted)[0])
    except ValueError:
        index, may_be_absent = -1, False
    if index < 0 and not may_be_absent:
        raise ValueError(
            f"pos_label={pos_label!r} is not a valid label: the {label_family(classes)} found "
            f"are {show(classes)}. Set pos_label to the positive class."
        )
    return index


def show(classes: np.ndarray) -> str:
    return np.array2string(classes, separator=", ", threshold=10)


def _unite(
    true_classes: np.ndarray, others: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sorted union of two short label arrays, and where each one's labels are in it."""
    true_family, other_family = label_family(true_classes), label_family(others)
    if true_family != other_family:
        raise ValueError(
            f"y_true holds {true_family} but {name} holds {other_family}, and these never match. "
            "Give both one type."
        )
    parts = [true_classes, others]
    kinds = {part.dtype.kind for part in parts}
    if kinds in ({"M", "O"}, {"m", "O"}):
        # Joined as objects, nanosecond times would turn into plain integers.
        parts = [part.astype("M8[us]" if "M" in kinds else "m8[us]") for part in parts]
    elif kinds == {"i", "u"}:
        # NumPy joins int64 and uint64 as floats, which merges large neighbours.
        parts = [part.astype(object) for part in parts]
    united, places = encode_labels(as_labels(np.concatenate(parts), f"y_true with {name}"))
    return united, places[: len(true_classes)], places[len(true_classes) :]
