"""One forest from the trees of several."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from .._fit.updating import Batch, warn_of_few_rows
from .._input import unite_schemas
from .._input.targets import Classes, class_counts, slots_among, unite_classes
from .._model.model import Model
from .._model.trees import MAX_TREES, join_trees
from .._model.voting import Vote
from .base import Estimator
from .forest import Forest

AnyForest = TypeVar("AnyForest", bound=Forest)

_CELLS_PER_SCORE = 3  # up to here a table of level scores takes no more memory than their list
_STALE = "merge has joined trees from several fits. Score the forest on rows that it has not seen"


def merge(forests: Iterable[AnyForest]) -> AnyForest:
    """Return a new forest with the trees of all these, in order. All trees count equally.

    Parameters
    ----------
    forests : iterable of fitted forests
        All classifiers or all regressors, with the same columns, outputs, voting and decision
        threshold, and without calibration. Random forests and extra trees may mix. Classes and
        categories are united by value. The forests do not change.

    Returns
    -------
    forest
        It has the first forest's class and parameters, except that `n_estimators` is the number of
        trees and `keep_rows` is False. It has no out-of-bag figures and no kept rows.
    """
    if isinstance(forests, Estimator):
        raise TypeError("forests is a single forest. Pass a list: merge([first, second]).")
    forests = list(forests)
    if not forests:
        raise ValueError("forests is empty. Pass at least one fitted forest.")
    for forest in forests:
        if isinstance(forest, Estimator) and not isinstance(forest, Forest):
            raise TypeError(
                f"merge cannot take an {type(forest).__name__}, whose forests were weighted for "
                "its own rows. Fit it on all rows, or average the predictions of several."
            )
        if not isinstance(forest, Forest):
            raise TypeError(f"forests holds a {type(forest).__name__}. Pass only rfcore forests.")
    models = [forest._fitted() for forest in forests]
    model = _merge_models(models)
    _warn_of_few_rows(models)
    merged: Any = type(forests[0]).__new__(type(forests[0]))
    settings = {name: value for name, value in vars(forests[0]).items() if name != "_model"}
    vars(merged).update(copy.deepcopy(settings), n_estimators=len(model.trees), _model=model)
    merged.keep_rows = False
    return merged


def _merge_models(models: list[Model]) -> Model:
    _require_same("tasks", ["classification" if m.classes else "regression" for m in models])
    _require_same("numbers of outputs", [model.trees.n_outputs for model in models])
    if any(model.calibration for model in models):
        raise ValueError(
            "merge cannot keep a calibration, which holds only for the trees that it was fitted "
            "to. Fit the forests with calibration=None."
        )
    if (n_trees := sum(len(model.trees) for model in models)) > MAX_TREES:
        raise ValueError(f"The forests have {n_trees:,} trees; merge at most {MAX_TREES:,}.")
    schema, new_codes = unite_schemas([model.schema for model in models])
    first = models[0]
    classes = first.classes and unite_classes([m.classes for m in models if m.classes])
    vote = _common_vote(models, classes) if classes else Vote()
    parts = []
    for model, codes in zip(models, new_codes, strict=True):
        trees = model.trees.with_levels(schema.level_counts, codes)
        if model.classes and classes:
            trees = trees.with_classes(class_counts(classes), slots_among(model.classes, classes))
        parts.append(replace(trees, members=(), room=None))
    return replace(
        first,
        schema=schema,
        classes=classes,
        trees=join_trees(parts).tabled(_CELLS_PER_SCORE),
        runs=tuple(run for model in models for run in model.runs),
        vote=vote,
        search=None,
        oob=_STALE,
        kept=None,
        # No less than any one forest's, so later trees get seeds that none of them has used.
        n_grown=sum(model.n_grown for model in models),
        classes_fixed=all(model.classes_fixed for model in models),
    )


def _warn_of_few_rows(models: list[Model]) -> None:
    """Each forest is judged by its newest rows, against the forest with the most."""
    batches = [
        Batch(f"Forest {i}", model.runs[-1].sampling.n_rows, len(model.trees))
        for i, model in enumerate(models)
    ]
    largest = max(batches, key=lambda batch: batch.n_rows)._replace(name="the largest")
    for batch in batches:
        if warn_of_few_rows(batch, largest):
            return


def _common_vote(models: list[Model], classes: Classes) -> Vote:
    _require_same("voting", ["hard" if model.vote.hard else "soft" for model in models])
    _require_same("decision thresholds", [model.vote.threshold for model in models])
    vote = models[0].vote
    if vote.threshold is None:
        return vote
    if len(classes[0]) > 2:
        raise ValueError(
            f"A decision_threshold needs two classes, and the forests have {classes[0].tolist()} "
            "between them. Fit them with decision_threshold=None."
        )
    _require_same("pos_label", [classes[0].tolist()[model.vote.positive] for model in models])
    return vote


def _require_same(what: str, values: list[Any]) -> None:
    for value in values:
        if value != values[0]:
            raise ValueError(
                f"The forests have different {what}: {values[0]!r} and {value!r}. Merge only "
                "forests that agree in this."
            )
