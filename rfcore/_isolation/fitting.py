"""One call of an isolation forest's `fit`."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._base.warn import warn
from .._fit.parameters import SHARE, named, share, whole
from .._fit.recounting import read_counting_copies_once
from .._fit.settings import Settings
from .._fit.updating import widened_trees
from .._input import Schema, read_extending, read_training
from .._input.weights import as_weights, check_weight_range
from .._model.model import Bagging, Member, Model
from .._model.prediction import by_rows
from .._model.runs import Run
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling
from .._model.trees import MAX_TREES, join_trees
from .._tasks.isolation import Isolation, usual_lengths
from .growing import grow_trees, usable_columns
from .scoring import path_lengths

OPTIONS = {
    "n_estimators": [whole(1, MAX_TREES)],
    "max_samples": [named("auto"), whole(1), SHARE],
    "contamination": [named("auto"), share(0.5, " and up to 0.5")],
    "max_features": [whole(1), SHARE],
}
_AUTO_ROWS = 256
_NO_OOB = "an isolation forest has no target to score"


@dataclass(frozen=True, kw_only=True, eq=False)
class IsolationSettings(Settings):
    max_samples: Any = "auto"
    contamination: Any = "auto"


def fit_isolation(
    settings: IsolationSettings, X: Any, sample_weight: Any, earlier: Model | None
) -> Model:
    """In a warm start, add to the trees of `earlier`."""
    if earlier:
        read = partial(read_extending, X, earlier.schema, settings.owner)
    else:
        marks, texts = settings.categorical_features, settings.text_features
        read = partial(read_training, X, marks, text_features=texts)
    schema, matrix, _ = read_counting_copies_once(read, None, settings.n_jobs)
    schema, matrix = _without_orders(schema), by_rows(matrix)
    sampling = _plan_draws(settings, matrix.shape[0], sample_weight)
    n_drawn = _count_columns(settings.max_features, schema)
    parts, runs = [], earlier.runs if earlier else ()
    if earlier:
        _check_warm_start(settings, earlier, n_drawn)
        parts.append(widened_trees(earlier, schema, None))
    n_kept = sum(map(len, parts))
    if n_new := settings.n_estimators - n_kept:
        seeds = tree_seeds(draw_seed(settings.random_state), n_kept, n_new)
        with Workers(settings.n_jobs, settings.verbose) as workers:
            parts.append(grow_trees(schema, matrix, sampling, n_drawn, seeds, workers))
        runs += (Run(n_new, "isolation", sampling, digest=0),)
    trees = join_trees(parts)
    n_trees, n_draws = np.array([(run.n_trees, run.sampling.n_draws) for run in runs]).T
    task = Isolation(1, usual_length=float(np.average(usual_lengths(n_draws), weights=n_trees)))
    bagging = Bagging(trees, n_drawn, 1, len(trees), len(trees))
    model = Model(schema, task, (Member(trees),), runs, _NO_OOB, bagging=bagging)
    if settings.contamination == "auto":
        return model
    scores = task.scores(path_lengths(model, matrix, settings.n_jobs))
    return replace(model, task=replace(task, offset=_offset(scores, settings.contamination)))


def _without_orders(schema: Schema) -> Schema:
    """As places in an order, a rare or unseen level between two common ones could not be odd."""
    ordered = {j: schema.fields[j] for j in schema.unseen_positions}
    plain = {j: replace(field, kind="category", unseen=-1) for j, field in ordered.items()}
    return schema.with_fields(plain) if plain else schema


def _plan_draws(settings: IsolationSettings, n_rows: int, sample_weight: Any) -> Sampling:
    odds, asked = as_weights(sample_weight, n_rows), settings.max_samples
    check_weight_range(odds, "sample_weight")
    if asked == "auto":
        n_draws = _AUTO_ROWS
    elif isinstance(asked, Integral):
        n_draws = int(asked)
        if n_draws > n_rows:
            warn(f"max_samples={asked} is more than the {n_rows:,} rows, so trees draw {n_rows:,}.")
    else:
        n_draws = max(1, int(asked * n_rows))
    n_draws = min(n_draws, n_rows if odds is None else int(np.count_nonzero(odds)))
    odds = None if odds is None or (odds == odds[0]).all() else odds.copy()
    return Sampling(n_rows, n_draws, odds, replace=bool(settings.bootstrap))


def _count_columns(max_features: Any, schema: Schema) -> int:
    n_usable = len(usable_columns(schema))
    if not isinstance(max_features, Integral):
        return max(1, int(max_features * n_usable))
    if int(max_features) > schema.n_columns:
        raise ValueError(
            f"max_features={max_features} is more than the {schema.n_columns} columns of X. "
            "Lower it, or use 1.0 for all."
        )
    return min(int(max_features), n_usable)


def _check_warm_start(settings: Settings, earlier: Model, n_drawn: int) -> None:
    if settings.n_estimators < earlier.n_trees:
        raise ValueError(
            f"n_estimators={settings.n_estimators} must be larger or equal to the "
            f"{earlier.n_trees} trees already grown when warm_start=True. Raise it, or set "
            "warm_start=False."
        )
    if n_drawn != earlier.bagged.max_features:
        raise ValueError(
            f"max_features gives each tree {n_drawn} columns, and the earlier trees have "
            f"{earlier.bagged.max_features}. Keep it as it was, or set warm_start=False."
        )
    if settings.n_estimators == earlier.n_trees:
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")


def _offset(scores: np.ndarray, contamination: float) -> float:
    """The quantile. Rows that tie with it all go to the side that comes nearer to the share."""
    offset = float(np.percentile(scores, 100 * contamination))
    below, above = scores[scores < offset], scores[scores > offset]
    if (n_tied := len(scores) - len(below) - len(above)) == 0:
        return offset
    # Midway to the next score, so that rounding elsewhere, as in ONNX, moves no row across.
    if len(below) + n_tied / 2 < contamination * len(scores):
        return float((offset + above.min()) / 2)
    return float((offset + below.max(initial=-1)) / 2)
