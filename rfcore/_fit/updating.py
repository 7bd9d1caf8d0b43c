"""Adds trees to a fitted model: warm starts, and batches for `partial_fit`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.warn import DataWarning, warn
from .._grow.training_set import TrainingSet
from .._input import read_extending, read_training
from .._input.labels import as_labels, encode_labels
from .._input.targets import (
    Classes,
    Targets,
    class_counts,
    read_targets,
    slots_among,
    unite_classes,
)
from .._model.model import Model, newest_runs
from .._model.trees import MAX_TREES
from .drawing import plan_draws
from .settings import SELF_TUNED, Settings
from .training import train

_STALE = "partial_fit has changed the trees since. Score the forest on rows that it has not seen"
_SMALLER = 10  # a batch with under a tenth of the rows grows clearly weaker trees
_OVERWEIGHT = 5  # which does harm if it also has over five times the trees for each row


class Batch(NamedTuple):
    name: str  # for messages
    n_rows: int
    n_trees: int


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
    schema, matrix = read_extending(X, model.schema, settings.owner)
    targets = _read_like_targets(y, matrix.shape[0], model)
    if model.classes and targets.classes and not _same_classes(targets.classes, model.classes):
        found, known = ([each.tolist() for each in c] for c in (targets.classes, model.classes))
        raise ValueError(
            f"A warm start needs the classes of the earlier fit, {known}, but y has {found}. "
            "Use partial_fit, or set warm_start=False."
        )
    if n_trees == len(model.trees):
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
    data = plan_draws(settings, schema, matrix, targets, sample_weight, groups)
    if n_trees != "auto" and not settings.oob_options:  # those refuse other rows
        added = Batch("This warm start", matrix.shape[0], n_trees - len(model.trees))
        warn_of_few_rows(added, _last_batch("the fit before", model))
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
        schema, matrix = read_training(X, settings.categorical_features)
        targets = read_targets(y, matrix.shape[0], settings.classifies)
    else:
        model = _without_dead_levels(model)
        schema, matrix = read_extending(X, model.schema, settings.owner)
        targets = _read_like_targets(y, matrix.shape[0], model)
    if targets.classes is not None:
        targets = targets.among(_batch_classes(targets.classes, classes, model))
    elif classes is not None:
        raise ValueError("A regressor has no classes. Leave classes=None.")
    data = plan_draws(settings, schema, matrix, targets, sample_weight, groups)
    if model is None:
        grown = train(settings, data)
    else:
        grown = train(_settled(settings, model), data, _widened(model, data))
        grown = replace(
            grown,
            oob=_STALE,
            search=model.search,
            batch_trees=model.batch_trees,
            chosen=_chosen(model).intersection(settings.self_tuned),
        )
        warn_of_few_rows(_last_batch("This batch", grown), _last_batch("the one before", model))
    fixed = classes is not None or (model is not None and model.classes_fixed)
    return _newest(replace(grown, classes_fixed=fixed), settings.max_trees)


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


def warn_of_few_rows(small: Batch, large: Batch) -> bool:
    """All trees count equally, so many trees on very few rows spoil a forest. True if it warned."""
    few, many = small.n_rows, large.n_rows
    if _SMALLER * few >= many or small.n_trees * many <= _OVERWEIGHT * large.n_trees * few:
        return False
    warn(
        f"{small.name} has {few:,} rows, and {large.name} had {many:,}, but each of its "
        f"{small.n_trees:,} trees counts as much as any other, so the forest may get much worse. "
        "Gather more rows first, or grow fewer trees on them with n_estimators.",
        DataWarning,
    )
    return True


def _last_batch(name: str, model: Model) -> Batch:
    return Batch(name, model.runs[-1].sampling.n_rows, model.runs[-1].n_trees)


def _without_dead_levels(model: Model) -> Model:
    """Forget the levels that only dropped trees knew, or a stream of new ones would fill memory.

    Every tree left scores such a level 0, as it does an unseen one, so no prediction changes.
    """
    trees, schema = model.trees, model.schema
    if model.n_grown == len(trees):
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
    return replace(model, schema=schema, trees=trees.with_levels(schema.level_counts, new_codes))


def _read_like_targets(y: Any, n_rows: int, model: Model) -> Targets:
    targets = read_targets(y, n_rows, model.classes is not None)
    if targets.values.shape[1] != model.trees.n_outputs:
        raise ValueError(
            f"y has {targets.values.shape[1]} outputs, but the forest was fitted on "
            f"{model.trees.n_outputs}. Pass the same outputs, or fit a new forest."
        )
    return targets


def _same_classes(first: Classes, second: Classes) -> bool:
    """By value, so that the same dates in another unit are the same classes."""
    return all(map(np.array_equal, first, second))


def _batch_classes(found: Classes, declared: Any, model: Model | None) -> Classes:
    known = [found] if model is None or model.classes is None else [model.classes, found]
    allowed = known[0] if model is not None and model.classes_fixed else None
    if declared is not None:
        by_output = [declared] if len(found) == 1 else list(declared)
        if len(by_output) != len(found):
            raise ValueError(f"classes needs one list for each of the {len(found)} outputs.")
        stated = tuple(encode_labels(as_labels(each, "classes").ravel())[0] for each in by_output)
        if allowed and not _same_classes(allowed, stated):
            raise ValueError("classes differs from an earlier call's. Pass the same, or None.")
        allowed = stated
    united = unite_classes([*known, allowed] if allowed else known)
    for every, permitted in zip(united, allowed or united, strict=True):
        if len(every) > len(permitted):
            raise ValueError(
                f"The labels {np.setdiff1d(every, permitted).tolist()} are not in classes="
                f"{permitted.tolist()}. List every class, or never pass classes."
            )
    return united


def _widened(model: Model, data: TrainingSet) -> Model:
    """The model with room for more trees, and for the levels and classes of `data`."""
    trees, classes = model.trees.with_levels(data.schema.level_counts), data.targets.classes
    if model.classes and classes and class_counts(classes).sum() > trees.width:
        trees = trees.with_classes(class_counts(classes), slots_among(model.classes, classes))
    return replace(model, schema=data.schema, classes=classes, trees=trees.extensible())


def _chosen(model: Model) -> frozenset[str]:
    """Format 1, which has no `min_leaf`, does not say whether the tree count was chosen."""
    return model.chosen if model.min_leaf else model.chosen | {"n_estimators"}


def _settled(settings: Settings, model: Model) -> Settings:
    """The parameters for a later batch: what the first one chose, and no out-of-bag pass."""
    chosen = {
        "max_features": model.max_features,
        "min_samples_leaf": model.min_leaf or 1,
        "n_estimators": model.batch_trees,
        "decision_threshold": model.vote.threshold,
    }
    changes: dict[str, Any] = {name: chosen[name] for name in settings.self_tuned}
    for name, value in changes.items():
        if name not in _chosen(model):
            warn(
                f"{name}={SELF_TUNED[name]!r} was set after the first batch, and only that one "
                f"chooses, so partial_fit goes on with {value!r}. Give {name} a value, or start "
                "afresh with fit.",
                DataWarning,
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
    return replace(model, trees=trees, runs=newest_runs(model.runs, max_trees), oob=_STALE)
