"""One forest from the trees of several."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from .._fit.updating import widened_trees
from .._input import unite_schemas
from .._model.model import Model
from .._model.trees import MAX_TREES, join_trees
from .._tasks.base import require_same
from .base import Estimator
from .forest import Forest

AnyForest = TypeVar("AnyForest", bound=Forest)

_CELLS_PER_SCORE = 3  # up to here a table of level scores takes no more memory than their list
_STALE = "merge has joined trees from several fits. Score the forest on rows that it has not seen"


def merge(forests: Iterable[AnyForest]) -> AnyForest:
    """Return a new forest with the trees of all these, in order.

    All trees count equally, unless their forest had under half the rows of the largest.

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
                f"merge cannot take an {type(forest).__name__}, whose answers are scaled to its "
                "own rows. Fit it on all rows, or average the predictions of several."
            )
        if not isinstance(forest, Forest):
            raise TypeError(f"forests holds a {type(forest).__name__}. Pass only rfcore forests.")
    model, merged = (
        _merge_models([forest._fitted() for forest in forests]),
        copy.deepcopy(forests[0]),
    )
    merged.__dict__.update(n_estimators=model.n_trees, keep_rows=False, _model=model)
    return merged


def _merge_models(models: list[Model]) -> Model:
    require_same("tasks", [model.task.name for model in models])
    require_same("numbers of outputs", [model.task.n_outputs for model in models])
    if not all(model.link.is_identity for model in models):
        raise ValueError(
            "merge cannot keep a calibration, which holds only for the trees that it was fitted "
            "to. Fit the forests with calibration=None."
        )
    if (n_trees := sum(len(model.trees) for model in models)) > MAX_TREES:
        raise ValueError(f"The forests have {n_trees:,} trees; merge at most {MAX_TREES:,}.")
    schema, new_codes = unite_schemas([model.schema for model in models])
    first, task = models[0], models[0].task.united([model.task for model in models])
    parts = [
        replace(widened_trees(m, schema, task.classes, codes), members=(), room=None)
        for m, codes in zip(models, new_codes, strict=True)
    ]
    # No fewer than any one forest's, so later trees get seeds that none of them has used.
    n_grown = sum(model.bagged.n_grown for model in models)
    return first.with_bagging(search=None, kept=None, n_grown=n_grown).with_trees(
        join_trees(parts).tabled(_CELLS_PER_SCORE),
        [run for model in models for run in model.runs],
        schema=schema,
        task=task,
        oob=_STALE,
        margins=None,
    )
