"""Row weights: `sample_weight`, `class_weight`, and the range that kernels can sum."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .labels import as_real_targets
from .targets import Targets

WEIGHT_RANGE = (1e-50, 1e40)  # of the largest weight, so that weighted squares stay finite
LEAST_WEIGHT_SHARE = 1e-100  # of the largest weight, so that products of weights stay above zero


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return one float64 weight per row, which may share memory with the input, or None."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real) or getattr(sample_weight, "shape", None) == ():
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_real_targets(sample_weight, "sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n_rows} rows. "
            f"Pass one weight per row, with shape ({n_rows},)."
        )
    negative = weights < 0
    if negative.any():
        raise ValueError(
            f"sample_weight is negative ({weights[negative][0]}) in row {negative.argmax()}. "
            "Weights must be 0 or more."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. Give some row a positive weight.")
    return weights


def as_partition_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """As `as_weights`, but one partition's may all be zero."""
    if np.ndim(sample_weight) == 1 and not as_real_targets(sample_weight, "sample_weight").any():
        return np.zeros(n_rows)
    return as_weights(sample_weight, n_rows)


def floored(weights: np.ndarray | None) -> np.ndarray | None:
    """Weights as factors on the rows of a tree. None if all are 1."""
    if weights is None or (weights == 1).all():
        return None
    return np.maximum(weights, (weights > 0) * (LEAST_WEIGHT_SHARE * weights.max()))


def check_weight_range(weights: np.ndarray | None, name: str) -> None:
    least, most = WEIGHT_RANGE
    if weights is not None and not least <= weights.max() <= most:
        raise ValueError(
            f"The largest {name} is {weights.max():g}, outside {least:g} to {most:g}. "
            "Rescale the weights, and keep at least one above zero."
        )


def class_weights(class_weight: Any, targets: Targets, weights: np.ndarray) -> np.ndarray | None:
    """The weight of each class, through all outputs."""
    if class_weight is None:
        return None
    assert targets.classes is not None
    n_outputs = len(targets.classes)
    if isinstance(class_weight, Mapping):
        class_weight = [class_weight]
    if not isinstance(class_weight, str) and len(class_weight) != n_outputs:
        raise ValueError(f"class_weight needs a list of one dict for each of {n_outputs} outputs.")
    by_output = []
    for k, (classes, codes) in enumerate(zip(targets.classes, targets.codes.T, strict=True)):
        totals = np.bincount(codes, weights, len(classes)).astype(float)
        if isinstance(class_weight, str):
            share = totals.sum() / np.count_nonzero(totals)
            by_class = np.divide(share, totals, out=np.zeros_like(totals), where=totals > 0)
        else:
            by_class = _listed_weights(class_weight[k], classes)
        by_output.append(by_class)
    return np.concatenate(by_output)


def _listed_weights(listed: Any, classes: np.ndarray) -> np.ndarray:
    if not isinstance(listed, Mapping):
        raise ValueError(f"class_weight must hold dicts of class to weight, not {listed!r}.")
    unlisted = sum(label not in listed for label in classes)
    if unlisted and len(classes) - unlisted < len(listed):
        raise ValueError(
            f"class_weight has the keys {list(listed)}, but the classes are {classes.tolist()}. "
            "Use the labels of y as keys."
        )
    by_class = as_real_targets([listed.get(label, 1) for label in classes], "class_weight")
    if by_class.ndim > 1 or by_class.min() < 0:
        raise ValueError("class_weight must give each class one weight of 0 or more.")
    return by_class
