"""Adds trees to a fitted model: warm starts, and batches for `partial_fit`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._base.warn import warn
from .._grow.training_set import TrainingSet
from .._input import Matrix, Schema, read_extending
from .._input.targets import Targets, class_counts
from .._model.model import Model
from .._model.runs import newest_runs
from .._model.trees import MAX_TREES, Trees
from .drawing import plan_draws
from .recounting import read_counting_copies_once
from .screening import without_idle_parts
from .settings import SELF_TUNED, Settings
from .training import read_table, train

_STALE = "partial_fit has changed the trees since. Score the forest on rows that it has not seen"


def read_warm_start(
    settings: Settings, model: Model, X: Any, y: Any, sample_weight: Any, groups: Any = None
) -> tuple[TrainingSet, Model]:
    """The training set, and the earlier model made ready for its new levels."""
    n_trees = settings.n_estimators
    if n_trees != "auto" and n_trees < len(model.trees):
        raise ValueError(
            f"n_estimators={n_trees} must be larger or equal to the {len(model.trees)} trees "
            "already grown when warm_start=True. Raise it, or set warm_start=False."
        )
    schema, matrix, targets = _read_further(settings, model, X, y, new_parts=False)
    model.task.require_same(targets)
    if n_trees == len(model.trees):
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
    data = plan_draws(settings, schema, matrix, targets, sample_weight, groups)
    return data, _widened(model, data)


def fit_batch(
    settings: Settings,
    model: Model | None,
    X: Any,
    y: Any,
    classes: Any,
    sample_weight: Any,
    groups: Any = None,
) -> Model:
    """The model after one call of `partial_fit`."""
    _refuse_whole_forest_options(settings)
    if model is None:
        schema, matrix, targets = read_table(settings, X, y)
    else:
        model = _without_dead_words(_without_dead_levels(model))
        schema, matrix, targets = _read_further(settings, model, X, y, new_parts=True)
    targets = settings.task.for_batch(targets, classes, model.task if model else None)
    data = plan_draws(settings, schema, matrix, targets, sample_weight, groups)
    data = without_idle_parts(data, settings.n_jobs, model.schema if model else None)
    if model is None:
        grown = train(settings, data)
    else:
        grown = train(_settled(settings, model), data, _widened(model, data))
        grown = replace(grown, oob=_STALE, chosen=model.chosen.intersection(settings.self_tuned))
        grown = grown.with_bagging(search=model.bagged.search, batch_trees=model.bagged.batch_trees)
    if classes is not None:  # only a task that has classes got this far
        task: Any = grown.task
        grown = replace(grown, task=replace(task, fixed=True))
    return _newest(grown, settings.max_trees)


def _refuse_whole_forest_options(settings: Settings) -> None:
    if settings.keep_rows:
        raise ValueError(
            "partial_fit cannot work with keep_rows, since each batch has rows of its own. Use "
            "fit, or set keep_rows=False."
        )
    if settings.calibration is not None:
        raise ValueError(
            "partial_fit cannot work with calibration, which new trees would outdate. Use fit, or "
            "set calibration=None."
        )


def _without_dead_levels(model: Model) -> Model:
    """Forget the levels that only dropped trees knew, or a stream of new ones would fill memory.

    Every tree left scores such a level 0, as it does an unseen one, so no prediction changes.
    """
    trees, schema = model.trees, model.schema
    if model.bagged.n_grown == len(trees):
        return model
    alive = trees.scored_levels()
    if alive.all():
        return model
    levels, new_codes = list(schema.levels), {}
    for j in np.flatnonzero(trees.level_counts > 0).tolist():
        own = alive[slice(*trees.score_start[j : j + 2])]
        own[-1] |= not own.any()  # one level stays, to tell text from numbers
        levels[j], new_codes[j] = schema.level_arrays[j][own], own.cumsum() - 1
    schema = replace(schema, levels=tuple(levels))
    return model.with_trees(
        trees.with_levels(schema.level_counts, new_codes), model.runs, schema=schema
    )


def _without_dead_words(model: Model) -> Model:
    """Likewise, so that a stream's vocabulary has room for the words of later batches."""
    trees, schema = model.trees, model.schema
    if model.bagged.n_grown == len(trees) or not schema.n_words:
        return model
    is_alive = np.arange(schema.width) < schema.n_dense
    is_alive[trees.decrease_column] = is_alive[trees.unpacked()[0].clip(0)] = True
    schema = schema.keeping(np.flatnonzero(is_alive))
    trees = trees.with_columns(is_alive.cumsum(dtype=np.int32) - 1, schema.width)
    return model.with_trees(trees, model.runs, schema=schema)


def _read_further(
    settings: Settings, model: Model, X: Any, y: Any, new_parts: bool
) -> tuple[Schema, Matrix, Targets]:
    read = partial(read_extending, X, model.schema, settings.owner, new_parts)
    return read_counting_copies_once(read, partial(_read_like_targets, model, y), settings.n_jobs)


def _read_like_targets(model: Model, y: Any, n_rows: int) -> Targets:
    targets = model.task.read(y, n_rows)
    if targets.values.shape[1] != model.trees.n_outputs:
        raise ValueError(
            f"y has {targets.values.shape[1]} outputs, but the forest was fitted on "
            f"{model.trees.n_outputs}. Pass the same outputs, or fit a new forest."
        )
    return targets


def _widened(model: Model, data: TrainingSet) -> Model:
    """The model with room for more trees, and for the levels and classes of `data`."""
    trees = widened_trees(model, data.schema, data.targets.classes)
    return replace(model.with_bagging(trees=trees.extensible()), schema=data.schema)


def widened_trees(model: Model, schema: Schema, classes: Any, new_codes: Any = None) -> Trees:
    trees = model.trees.with_columns(model.schema.places_in(schema), schema.width)
    trees, slots = (
        trees.with_levels(schema.level_counts, new_codes),
        model.task.slots_among(classes),
    )
    return trees if slots is None else trees.with_classes(class_counts(classes), slots)


def _settled(settings: Settings, model: Model) -> Settings:
    """The parameters for a later batch: what the first one chose, and no out-of-bag pass."""
    chosen = {
        "max_features": model.bagged.max_features,
        "min_samples_leaf": model.bagged.min_leaf,
        "n_estimators": model.bagged.batch_trees,
        "decision_threshold": model.vote.threshold,
    }
    changes: dict[str, Any] = {name: chosen[name] for name in settings.self_tuned}
    for name, value in changes.items():
        if name not in model.chosen:
            raise ValueError(
                f"{name}={SELF_TUNED[name]!r} was set after the first batch, and only that one "
                f"chooses. Give {name} a value, such as {value!r}, or start afresh with fit."
            )
    changes["n_estimators"] = changes.get("n_estimators", settings.n_estimators) + len(model.trees)
    settings = replace(settings, oob_score=False, **changes)
    if min(settings.n_estimators, settings.max_trees or np.inf) > MAX_TREES:
        raise ValueError(f"The forest would pass the limit of {MAX_TREES:,} trees. Set max_trees.")
    return settings


def _newest(model: Model, max_trees: int | None) -> Model:
    n_trees = len(model.trees)
    if max_trees is None or n_trees <= max_trees:
        return model
    trees = model.trees.take(n_trees - max_trees, n_trees).copy()
    return model.with_trees(trees, newest_runs(model.runs, max_trees), oob=_STALE)
