"""A fitted forest as a real scikit-learn estimator.

scikit-learn has no public way to build a tree, so this fills one in as unpickling does.
"""

from collections.abc import Iterable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np

from .._base.warn import warn
from .._input import Schema
from .._input.errors import column_label
from .._model.model import Model
from .float32 import blurred_columns, round_down
from .tree_arrays import TreeArrays

_MOST_NAMED = 5
_NODE_FIELDS = {  # in scikit-learn's node record: in `tree_`
    "left_child": "children_left",
    "right_child": "children_right",
    "feature": "feature",
    "impurity": "impurity",
    "n_node_samples": "n_node_samples",
    "weighted_n_node_samples": "weighted_n_node_samples",
    "missing_go_to_left": "missing_go_to_left",
}


def to_sklearn(forest: Any) -> Any:
    """The scikit-learn forest that predicts what `forest` does on float32 input."""
    model = forest._fitted()
    _check_expressible(model)
    from sklearn.base import clone
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    _warn_of_other_input(model)
    exported = RandomForestRegressor() if model.classes is None else RandomForestClassifier()
    exported.set_params(**_parameters(forest, model, exported.get_params()))
    exported.n_features_in_, exported.n_outputs_ = forest.n_features_in_, forest.n_outputs_
    if model.schema.names is not None:
        exported.feature_names_in_ = forest.feature_names_in_
    if model.classes is not None:
        exported.classes_, exported.n_classes_ = forest.classes_, forest.n_classes_
    exported.estimator_ = exported.estimator
    shared = {name: getattr(exported, name) for name in exported.estimator_params}
    exported.estimators_ = []
    for first, run in model.tree_runs():
        template = clone(exported.estimator).set_params(**shared | {"criterion": run.criterion})
        for i in range(first, first + run.n_trees):
            arrays = TreeArrays(model.trees.take(i, i + 1), run.criterion)
            exported.estimators_.append(_fill(clone(template), arrays, model))
    return exported


def _check_expressible(model: Model) -> None:
    if len(categories := np.flatnonzero(model.schema.level_counts >= 0)):
        raise ValueError(
            "scikit-learn's trees cannot split on unordered categories, as in "
            f"{_listed(model.schema, categories)}. Encode them as numbers and fit again."
        )
    if model.vote.threshold is not None:
        raise ValueError(
            "scikit-learn's forests have no decision_threshold. Fit with decision_threshold=None, "
            f"and compare the exported forest's predict_proba with {model.vote.threshold!r}."
        )


def _warn_of_other_input(model: Model) -> None:
    schema = model.schema
    if coded := [j for j, kind in enumerate(schema.kinds) if kind != "number"]:
        warn(
            f"The exported forest takes only numbers, so convert {_listed(schema, coded)}: an "
            "ordered level to its place in categories_, a duration to microseconds, and a date "
            "to microseconds since 1970 UTC."
        )
    if blurred := blurred_columns(model.trees):
        warn(
            "scikit-learn casts X to float32, which merges thresholds or nearby values in "
            f"{_listed(schema, blurred)}, so some predictions can differ. Subtract an offset "
            "there or cast X to float32, and fit again."
        )


def _listed(schema: Schema, columns: Iterable[int]) -> str:
    labels = [column_label(schema.names, int(j)) for j in columns]
    more = f" and {len(labels) - _MOST_NAMED:,} more" if labels[_MOST_NAMED:] else ""
    return ", ".join(labels[:_MOST_NAMED]) + more


def _parameters(forest: Any, model: Model, names: Iterable[str]) -> dict[str, Any]:
    """The forest's parameters, in values that scikit-learn accepts for a new fit."""
    parameters = {name: getattr(forest, name) for name in names}
    parameters["n_estimators"] = len(model.trees)
    if forest.max_features == "oob":
        parameters["max_features"] = model.max_features
    if isinstance(forest.oob_score, str):
        parameters["oob_score"] = True
    seed = forest.random_state
    if isinstance(seed, np.random.Generator) or (isinstance(seed, Integral) and int(seed) >> 32):
        parameters["random_state"] = None
    return deepcopy(parameters)


def _fill(estimator: Any, arrays: TreeArrays, model: Model) -> Any:
    from sklearn.tree._tree import NODE_DTYPE, Tree

    n_columns, n_outputs = model.trees.n_columns, model.trees.n_outputs
    estimator.n_features_in_, estimator.n_outputs_ = n_columns, n_outputs
    estimator.max_features_ = model.max_features
    counts = np.ones(n_outputs, np.intp)
    if model.classes is not None:
        counts[:] = model.trees.class_counts
        codes = [np.arange(count, dtype=float) for count in counts]  # as in its own forests
        estimator.classes_ = codes if n_outputs > 1 else codes[0]
        estimator.n_classes_ = counts if n_outputs > 1 else counts[0]
    nodes = np.zeros(arrays.node_count, NODE_DTYPE)
    for field, name in _NODE_FIELDS.items():
        nodes[field] = getattr(arrays, name)
    nodes["threshold"] = round_down(arrays.threshold)
    estimator.tree_ = Tree(n_columns, counts, n_outputs)
    estimator.tree_.__setstate__(
        {
            "max_depth": arrays.max_depth,
            "node_count": arrays.node_count,
            "nodes": nodes,
            "values": _votes(arrays) if model.vote.hard else arrays.value,
        }
    )
    return estimator


def _votes(arrays: TreeArrays) -> np.ndarray:
    """scikit-learn only averages, so each leaf gives its whole share to its largest class."""
    winners = arrays.value.argmax(axis=2)[:, :, None]
    return arrays._pooled((winners == np.arange(arrays.value.shape[2])).astype(float))
