"""Decides how trees will draw their rows, from the settings, the weights and the groups."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._grow.training_set import TrainingSet
from .._input import MAX_ROWS, Matrix, Schema
from .._input.groups import read_groups
from .._input.targets import Targets
from .._input.weights import as_weights, floored, training_weights
from .._model.sampling import Sampling
from .settings import Settings

_DISTINCT_SHARE = -math.expm1(-1)  # 63.2%: the distinct rows of a large bootstrap sample


def plan_draws(
    settings: Settings,
    schema: Schema,
    matrix: Matrix,
    targets: Targets,
    sample_weight: Any,
    groups: Any = None,
) -> TrainingSet:
    """As in scikit-learn, weights set the odds of being drawn if there is a bootstrap."""
    n_rows = matrix.shape[0]
    by_tree = settings.class_weight == "balanced_subsample" and settings.bootstrap
    given = as_weights(sample_weight, n_rows)
    weights = training_weights(given, None if by_tree else settings.class_weight, targets)
    if not settings.bootstrap:
        if groups is not None:
            raise ValueError(
                "groups steers which rows a tree draws, and with bootstrap=False none are drawn. "
                "Set bootstrap=True, or leave groups out."
            )
        sampling = Sampling(n_rows, 0, None)
        return TrainingSet(schema, matrix, targets, sampling, floored(weights), given)
    sampling = Sampling(
        n_rows=n_rows,
        n_draws=0,
        weights=None if weights is None or (weights == weights[0]).all() else weights.copy(),
        replace=bool(settings.replace),
        groups=None if groups is None else read_groups(groups, n_rows),
        classes=_classes_to_balance(settings, targets),
    )
    if settings.replace and groups is None and sampling.classes is None:
        n_draws = _count_row_draws(settings.max_samples, n_rows, weights)
    else:
        n_draws = _count_unit_draws(settings.max_samples, sampling)
    sampling = replace(sampling, n_draws=n_draws)
    return TrainingSet(schema, matrix, targets, sampling, _within_groups(sampling), given)


def _classes_to_balance(settings: Settings, targets: Targets) -> np.ndarray | None:
    if settings.class_sampling is None:
        return None
    if (n_outputs := targets.values.shape[1]) > 1:
        raise ValueError(
            f'class_sampling="balanced" needs one output, and y has {n_outputs}. Fit one forest '
            'for each, or use class_weight="balanced_subsample".'
        )
    return targets.values[:, 0].copy()


def _count_row_draws(max_samples: Any, n_rows: int, weights: np.ndarray | None) -> int:
    if max_samples is None or isinstance(max_samples, Integral):
        return int(max_samples or n_rows)
    total = n_rows if weights is None else weights.sum()
    n_draws = int(max_samples * total)
    if n_draws > MAX_ROWS or (n_draws < 1 and total < n_rows):
        raise ValueError(
            f"max_samples={max_samples} of a total sample_weight of {total:g} draws {n_draws:,} "
            f"rows, outside 1 to {MAX_ROWS:,}. Give max_samples as an int, or rescale the weights."
        )
    return max(1, n_draws)


def _count_unit_draws(max_samples: Any, sampling: Sampling) -> int:
    """The draws of groups, of distinct rows, or of all classes together."""
    sizes = [len(each) for each in sampling.strata()]
    n_strata, fewest = len(sizes), min(sizes)
    if isinstance(max_samples, Integral):
        each = int(max_samples) // n_strata
    elif max_samples is None:
        each = fewest if sampling.replace else round(_DISTINCT_SHARE * fewest)
    else:
        each = max(1, int(max_samples * fewest))
    if each == 0:
        raise ValueError(
            f"max_samples={max_samples} is split evenly among {n_strata:,} classes, which leaves "
            f"none for each. Raise it to {n_strata:,} or more."
        )
    grouped = sampling.groups is not None
    units = "groups" if grouped else "rows in the rarest class" if n_strata > 1 else "rows"
    units += "" if sampling.weights is None else " with weight"
    if grouped and fewest < 2:
        raise ValueError(
            "groups names only one group that has weight, so no tree can leave any out. Pass "
            "finer groups, or leave groups out."
        )
    if not sampling.replace and each > fewest:
        raise ValueError(
            f"max_samples={max_samples} with replace=False asks for {each:,} distinct draws from "
            f"{fewest:,} {units}. Lower max_samples, or set replace=True."
        )
    if grouped and not sampling.replace and each == fewest:
        raise ValueError(
            f"max_samples={max_samples} with replace=False draws all {fewest:,} {units}, so no "
            "tree can leave any out. Lower max_samples, or pass finer groups."
        )
    if (n_copies := each * n_strata * _rows_per_draw(sampling)) > MAX_ROWS:
        raise ValueError(
            f"max_samples={max_samples} draws {n_copies:,.0f} rows for each tree, and the limit is "
            f"{MAX_ROWS:,}. Lower max_samples."
        )
    return each * n_strata


def _rows_per_draw(sampling: Sampling) -> float:
    if sampling.groups is None or not sampling.replace:
        return 1
    return float(np.average(np.bincount(sampling.groups), weights=sampling.unit_odds()))


def _within_groups(sampling: Sampling) -> np.ndarray | None:
    """Each row's weight over its group's odds. None if the odds say it all."""
    groups, weights = sampling.groups, sampling.weights
    if groups is None or weights is None:
        return None
    one_of_each = np.empty(groups.max() + 1)
    one_of_each[groups] = weights
    if np.array_equal(one_of_each[groups], weights):
        return None
    odds = sampling.unit_odds()[groups]
    factors = np.divide(weights, odds, out=np.zeros_like(odds), where=odds > 0)
    # The sampler may keep any row that has weight, so none may underflow to zero.
    return floored(np.maximum(factors, (weights > 0) * np.finfo(float).tiny))
