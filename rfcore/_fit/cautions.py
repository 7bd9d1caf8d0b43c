"""Finds the cases where an out-of-bag figure would mislead, and words the remedy."""

import numpy as np

from .._base.warn import DataWarning, warn
from .._grow.training_set import TrainingSet
from .._input.targets import Targets
from .._model.sampling import Sampling

_SELDOM = 0.05  # of the trees. A bootstrap leaves a row out of 37%.
_MOST_NAMED = 5


def seldom_out_of_bag(sampling: Sampling, targets: Targets) -> str | None:
    """The caution for classes that the trees leave out far less often than others, or None."""
    if sampling.weights is None and sampling.classes is None:
        return None
    rows = slice(None) if sampling.weights is None else sampling.weights > 0
    slots, chances = targets.strata[rows], sampling.out_of_bag_chances()[rows]
    counts = np.bincount(slots.ravel())
    present = np.flatnonzero(counts)
    means = np.bincount(slots.ravel(), chances.repeat(slots.shape[1]))[present] / counts[present]
    if not (seldom := (means < _SELDOM) & (3 * means < means.max())).any():
        return None
    if sampling.classes is None:
        remedy = (
            'Their weights put them in nearly every bag. Use class_weight="balanced_subsample" or '
            'class_sampling="balanced" in place of uneven weights.'
        )
    else:
        remedy = _remedy(sampling, targets, np.isin(targets.values[:, 0], present[seldom]))
    return (
        f"Rows of class {_named(targets, present[seldom])} are out of bag for only "
        f"{means[seldom].max():.2%} of the trees, so out-of-bag figures, choices and importances "
        f"say little about them. {remedy}"
    )


def check_unscored_rows(data: TrainingSet, n_trees: np.ndarray, option: str) -> None:
    """`n_trees` counts the trees that left each row out."""
    if problem := seldom_out_of_bag(data.sampling, data.targets):
        raise ValueError(f"{option} cannot be used. {problem}")
    if (unscored := _unscored(data.sampling, n_trees)).any():
        warn(
            f"{_problem(data, unscored)}. Their OOB predictions are NaN and are not scored. "
            f"{_remedy(data.sampling, data.targets, unscored)}",
            DataWarning,
        )


def require_classes(data: TrainingSet, n_trees: np.ndarray, parameter: str) -> None:
    """Refuse to tune a parameter without any row of some class."""
    unscored = _unscored(data.sampling, n_trees)
    if len(_lost_slots(data, unscored)) or np.array_equal(unscored, data.sampling.has_weight()):
        remedy = _remedy(data.sampling, data.targets, unscored)
        raise ValueError(f"{_problem(data, unscored)}, so {parameter} cannot be tuned. {remedy}")


def _unscored(sampling: Sampling, n_trees: np.ndarray) -> np.ndarray:
    return sampling.has_weight() & (n_trees == 0)


def _problem(data: TrainingSet, unscored: np.ndarray) -> str:
    lost = _lost_slots(data, unscored)
    which = f", among them every row of class {_named(data.targets, lost)}" if len(lost) else ""
    return f"{unscored.sum():,} of {len(unscored):,} rows were never out of bag{which}"


def _remedy(sampling: Sampling, targets: Targets, rows: np.ndarray) -> str:
    """What would leave these rows out more often."""
    if np.median(sampling.out_of_bag_chances()[rows]) > 0.13:  # up to two draws of a row
        return "There are too few trees: raise n_estimators."
    weights = sampling.weights
    if weights is None or np.median(weights[rows]) <= 1.5 * weights[weights > 0].mean():
        if sampling.classes is not None and sampling.groups is None:
            return "Each tree draws nearly every row of a class: add rows, or lower max_samples."
        return "Each tree draws nearly every row: lower max_samples."
    if not targets.strata.any() or sampling.classes is not None:
        return "Their weights put them in every bag: even out sample_weight."
    return (
        "Their weights put them in every bag: even out sample_weight, or use "
        'class_weight="balanced_subsample", which leaves the draws alone.'
    )


def _lost_slots(data: TrainingSet, unscored: np.ndarray) -> np.ndarray:
    if not (slots := data.targets.strata).any():
        return np.empty(0, int)
    return np.setdiff1d(slots[unscored], slots[data.sampling.has_weight() & ~unscored])


def _labels(targets: Targets) -> list:
    return [label for classes in targets.classes or () for label in classes.tolist()]


def _named(targets: Targets, slots: np.ndarray) -> str:
    labels = _labels(targets)
    return ", ".join(repr(labels[slot]) for slot in slots[:_MOST_NAMED])
