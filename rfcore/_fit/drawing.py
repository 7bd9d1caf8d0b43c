"""Decides how trees will draw their rows, from the settings, the weights and the groups."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._base.arrays import number_by_first_row
from .._base.threads import Workers
from .._grow.training_set import TrainingSet
from .._input import MAX_ROWS, Matrix, Schema
from .._input.groups import read_groups
from .._input.targets import Targets
from .._input.weights import as_weights, check_weight_range, class_weights, floored
from .._model.row_weights import RowWeights
from .._model.sampling import Sampling, even_odds
from .copies import find_copies
from .settings import Settings

_DISTINCT_SHARE = -math.expm1(-1)  # 63.2%: the distinct rows of a large bootstrap sample
# Odds over their mean, with and without replacement, that leave a row out of 5% and 13% of bags.
_HEAVY, _CAPPED = {True: 3.0, False: 1.5}, {True: 2.0, False: 1.37}


def plan_draws(
    settings: Settings,
    schema: Schema,
    matrix: Matrix,
    targets: Targets,
    sample_weight: Any,
    groups: Any = None,
) -> TrainingSet:
    """As in scikit-learn, weights set the odds of being drawn if there is a bootstrap.

    A fit that reads out-of-bag rows also draws copies as one, and leaves heavy rows out at times.
    """
    n_rows, weights = matrix.shape[0], read_weights(sample_weight, targets)
    if not (settings.class_weight == "balanced_subsample" and settings.bootstrap):
        by_slot = class_weights(settings.class_weight, targets, weights.given(targets))
        weights = replace(weights, class_weight=by_slot)
    in_trees = weights.in_trees(targets)
    check_weight_range(in_trees, "class_weight times sample_weight")
    if not settings.bootstrap:
        if groups is not None:
            raise ValueError(
                "groups steers which rows a tree draws, and with bootstrap=False none are drawn. "
                "Set bootstrap=True, or leave groups out."
            )
        sampling = Sampling(n_rows, 0, None)
        return TrainingSet(schema, matrix, targets, sampling, floored(in_trees), weights)

    sampling = Sampling(
        n_rows=n_rows,
        n_draws=0,
        weights=weights.odds(targets),
        replace=bool(settings.replace),
        groups=None if groups is None else read_groups(groups, n_rows),
        classes=targets.values[:, 0].copy() if settings.class_sampling else None,
    )
    if settings.replace and groups is None and sampling.classes is None:
        n_draws = count_row_draws(settings.max_samples, n_rows, in_trees)
    else:
        n_draws = _count_unit_draws(settings.max_samples, sampling)
    sampling = replace(sampling, n_draws=n_draws)
    if settings.oob_options:
        weights, units = with_copies(weights, matrix, targets, sampling.groups, settings.n_jobs)
        sampling = _with_units(sampling, units)
        weights, sampling = _with_capped_odds(weights, sampling, targets)
    factors = _past_odds(in_trees, sampling)
    return TrainingSet(schema, matrix, targets, sampling, factors, weights, groups is not None)


def plan_even_draws(
    settings: Settings,
    schema: Schema,
    matrix: Matrix,
    targets: Targets,
    sample_weight: Any,
    groups: Any = None,
) -> TrainingSet:
    """Weights weigh the rows and leave the draws even. Of copies, only one is ever drawn."""
    n_rows = matrix.shape[0]
    given = None if groups is None else read_groups(groups, n_rows)
    weights = read_weights(sample_weight, targets)
    weights, units = with_copies(weights, matrix, targets, given, settings.n_jobs)
    by_row = weights.in_figures(targets)
    counted = by_row > 0
    even = by_row[counted].min() == by_row.max()
    factors = None if even else floored(by_row / by_row[counted].mean())
    n_units = int(np.count_nonzero(counted))
    if units is not None:
        require_two_groups(n_units := len(np.unique(units[counted])))
    sampling = Sampling(n_rows, n_units, even_odds(counted, units), groups=units)
    return TrainingSet(schema, matrix, targets, sampling, factors, weights, given is not None)


def plan_part(settings: Settings, data: TrainingSet, kept: np.ndarray) -> TrainingSet:
    """Draws from only the `kept` rows, as large a share of them as `data` takes of all."""
    plain = Settings(
        owner=settings.owner,
        task=settings.task,
        replace=settings.replace,
        class_weight=settings.class_weight,
        class_sampling=settings.class_sampling,
    )
    weights = data.weights.given(data.targets) * kept
    part = plan_draws(plain, data.schema, data.matrix, data.targets, weights)
    share, strata = 1.0, part.sampling.strata()
    if settings.max_samples is not None:
        share = data.sampling.n_draws / _count_unit_draws(None, data.sampling)
    each = max(1, round(share * _count_unit_draws(None, part.sampling) / len(strata)))
    each = each if settings.replace else min(each, *map(len, strata))
    return replace(part, sampling=replace(part.sampling, n_draws=each * len(strata)))


def read_weights(sample_weight: Any, targets: Targets) -> RowWeights:
    given = as_weights(sample_weight, len(targets.values))
    check_weight_range(given, "sample_weight")
    return RowWeights.of(given, targets)


def with_copies(
    weights: RowWeights,
    matrix: Matrix,
    targets: Targets,
    groups: np.ndarray | None,
    n_jobs: int | None,
) -> tuple[RowWeights, np.ndarray | None]:
    """The weights that count copies once, and the groups that keep them together."""
    with Workers(n_jobs) as workers:
        copies = find_copies(matrix, targets, workers, weights.in_trees(targets) > 0)
    if copies is None:
        return weights, groups
    units = copies.groups
    if groups is not None:
        # Copies join the group of the first. Joining their groups could leave just one.
        units = number_by_first_row(groups[np.unique(units, return_index=True)[1]][units])
    if units.max() == 0 and groups is None:
        return weights, None  # one row, however often, leaves nothing to hold out
    return replace(weights, counted=copies.counted), units


def require_two_groups(n_groups: int) -> None:
    if n_groups < 2:
        raise ValueError(
            "groups names only one group that has weight and rows of its own, so no tree can "
            "leave any out. Pass finer groups, or leave groups out."
        )


def _with_units(sampling: Sampling, units: np.ndarray | None) -> Sampling:
    """Draw the same share of other units."""
    if units is sampling.groups:
        return sampling
    strata, grouped = sampling.strata(), replace(sampling, groups=units)
    share = sampling.n_draws / len(strata) / min(map(len, strata))
    require_two_groups(n_units := len(grouped.strata()[0]))
    return replace(grouped, n_draws=max(1, round(share * n_units)))


def _with_capped_odds(
    weights: RowWeights, sampling: Sampling, targets: Targets
) -> tuple[RowWeights, Sampling]:
    """Heavy rows would be in every bag. The others are drawn as often as before."""
    if sampling.weights is None:
        return weights, sampling
    odds, strata = sampling.unit_odds(), sampling.strata()
    mean = max(float(odds[units].mean()) for units in strata)
    if odds.max() <= _HEAVY[sampling.replace] * mean:
        return weights, sampling
    weights = replace(weights, most_odds=_CAPPED[sampling.replace] * mean)
    capped = replace(sampling, weights=weights.odds(targets))
    left = capped.unit_odds().sum() / odds.sum()
    each = max(1, round(left * sampling.n_draws / len(strata)))
    return weights, replace(capped, n_draws=each * len(strata))


def count_row_draws(max_samples: Any, n_rows: int, weights: np.ndarray | None) -> int:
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
    if grouped:
        require_two_groups(fewest)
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


def _past_odds(weights: np.ndarray, sampling: Sampling) -> np.ndarray | None:
    """Each row's weight over the odds of its unit. None if the odds say it all."""
    if sampling.weights is None:
        return None
    odds = sampling.unit_odds()
    odds = odds if sampling.groups is None else odds[sampling.groups]
    if np.allclose(odds, weights, rtol=1e-12, atol=0):
        return None
    factors = np.divide(weights, odds, out=np.zeros_like(odds), where=odds > 0)
    # The sampler may keep any row that has weight, so none may underflow to zero.
    return floored(np.maximum(factors, (weights > 0) * np.finfo(float).tiny))
