"""A fitted forest as a real scikit-learn estimator.

scikit-learn has no public way to build a tree, so this fills one in as unpickling does.
"""

import re
from collections.abc import Iterable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np

from .._base.warn import warn
from .._input import Schema
from .._input.errors import column_label
from .._model.model import Model
from .._model.prediction import find_leaves
from .float32 import blurred_columns, round_down
from .tree_arrays import TreeArrays

_TESTED_RELEASES = ((1, 9), (1, 10))  # any other has to pass a trial
_TRIAL_ROWS = 16
_SPLIT_LEAF, _SPLIT_NUMERIC = -1, 0
_MOST_NAMED = 5
_SUFFIXES = {"classification": "Classifier", "regression": "Regressor"}
# Tools such as forestci draw a tree's rows again from its seed, and no seed of scikit-learn's
# draws ours. None would draw other rows silently; this fails, and shows in the message.
_NO_SEED = "no seed draws this tree's rows; they are in the rfcore forest's estimators_samples_"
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
    import sklearn

    _warn_of_other_input(model)
    release = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
    if release in _TESTED_RELEASES:
        return _export(forest, model)
    subject = f"scikit-learn {sklearn.__version__}"
    remedy = "Install scikit-learn 1.9 or 1.10, or use to_onnx()."
    try:
        exported = _export(forest, model)
        agrees = _reaches_same_leaves(exported.estimators_[0], model)
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        raise RuntimeError(f"{subject} cannot take the export. {remedy}") from error
    if not agrees:
        raise RuntimeError(f"{subject} routes rows otherwise through the export. {remedy}")
    return exported


def _export(forest: Any, model: Model) -> Any:
    from sklearn import ensemble
    from sklearn.base import clone

    family = "ExtraTrees" if forest._random_thresholds else "RandomForest"
    exported = getattr(ensemble, family + _SUFFIXES[model.task.name])()
    exported.set_params(**_parameters(forest, model, exported.get_params()))
    exported.n_features_in_, exported.n_outputs_ = forest.n_features_in_, forest.n_outputs_
    if model.schema.names is not None:
        exported.feature_names_in_ = np.array(model.schema.names, object)
    if hasattr(forest, "classes_"):
        exported.classes_, exported.n_classes_ = deepcopy(forest.classes_), forest.n_classes_
    _mark_no_categories(exported)
    exported.estimator_ = exported.estimator
    shared = {name: getattr(exported, name) for name in exported.estimator_params}
    shared["random_state"] = _NO_SEED
    exported.estimators_ = []
    # scikit-learn's trees all count alike, so a tree with a smaller say gets smaller values.
    says = [m.weight * (model.n_trees / len(m.trees)) for m in model.members for _ in m.trees.seeds]
    for first, run in model.tree_runs():
        template = clone(exported.estimator).set_params(**shared | {"criterion": run.criterion})
        for i in range(first, first + run.n_trees):
            arrays = TreeArrays(model.trees.take(i, i + 1), run.criterion)
            exported.estimators_.append(_fill(clone(template), arrays, model, says[i]))
    return exported


def _mark_no_categories(estimator: Any) -> None:
    """What a fit on numbers leaves behind, from scikit-learn 1.10 on."""
    if hasattr(estimator, "categorical_features"):
        estimator.is_categorical_ = estimator._preprocessor = None
        estimator._categorical_encoder = estimator._categorical_counts = None


def _reaches_same_leaves(estimator: Any, model: Model) -> bool:
    """Try the first tree on rows that lie on and beside its thresholds."""
    tree, rng = model.trees.take(0, 1), np.random.default_rng(0)
    column, left, threshold, _ = tree.unpacked()
    splits = np.flatnonzero((left >= 0) & (np.abs(threshold) < 1e38))
    rows = np.zeros((_TRIAL_ROWS, tree.n_columns), np.float32)
    for i, row in enumerate(rows):
        order = rng.permutation(splits)
        row[column[order]] = round_down(threshold[order])
        row[:] = np.nextafter(row, np.float32(np.inf)) if i % 2 else row
    rows[::4][rng.random(rows[::4].shape) < 0.3] = np.nan
    ours = find_leaves(tree.router(), rows, 1).ravel()
    return np.array_equal(estimator.apply(rows, check_input=False), ours)


def _check_expressible(model: Model) -> None:
    if len(categories := np.flatnonzero(model.schema.level_counts >= 0)):
        raise ValueError(
            "scikit-learn's trees cannot split on unordered categories, as in "
            f"{_listed(model.schema, categories)}. Encode them as numbers and fit again."
        )
    if model.schema.parts:
        raise ValueError(
            "scikit-learn's forests cannot derive calendar parts or words, as these trees do from "
            f"{_listed(model.schema, model.schema.parts)}. Convert them to numbers and fit again, "
            "or use to_onnx() for dates."
        )
    if not model.link.is_identity:
        raise ValueError(
            "scikit-learn's forests have no calibration. Fit with calibration=None and wrap the "
            "export in CalibratedClassifierCV, or use to_onnx()."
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
            "ordered level to its place in categories_, a duration to microseconds, a date "
            "to microseconds since 1970 UTC, and an ignored column to any number."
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
    own = forest._parameters()
    parameters = {name: own[name] for name in names if name in own}
    parameters.pop("categorical_features", None)  # the export has none
    parameters["n_estimators"] = len(model.trees)
    if forest.max_features == "oob":
        parameters["max_features"] = model.bagged.max_features
    if forest.min_samples_leaf == "oob":
        parameters["min_samples_leaf"] = model.bagged.min_leaf
    if isinstance(forest.oob_score, str):
        parameters["oob_score"] = True
    seed = forest.random_state
    if isinstance(seed, np.random.Generator) or (isinstance(seed, Integral) and int(seed) >> 32):
        parameters["random_state"] = None
    return deepcopy(parameters)


def _fill(estimator: Any, arrays: TreeArrays, model: Model, say: float) -> Any:
    from sklearn.tree._tree import NODE_DTYPE, Tree

    n_columns, n_outputs = model.trees.n_columns, model.trees.n_outputs
    estimator.n_features_in_, estimator.n_outputs_ = n_columns, n_outputs
    estimator.max_features_ = model.bagged.max_features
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
    layout = [n_columns, counts, n_outputs]
    if "split_kind" in NODE_DTYPE.names:  # scikit-learn 1.10, which can split on categories
        nodes["split_kind"] = np.where(arrays.children_left < 0, _SPLIT_LEAF, _SPLIT_NUMERIC)
        layout.append(np.full(n_columns, -1, np.intp))
    _mark_no_categories(estimator)
    estimator.tree_ = Tree(*layout)
    estimator.tree_.__setstate__(
        {
            "max_depth": arrays.max_depth,
            "node_count": arrays.node_count,
            "nodes": nodes,
            "values": say * (_votes(arrays) if model.vote.hard else arrays.value),
        }
    )
    return estimator


def _votes(arrays: TreeArrays) -> np.ndarray:
    """scikit-learn only averages, so each leaf gives its whole share to its largest class."""
    winners = arrays.value.argmax(axis=2)[:, :, None]
    return arrays._pooled((winners == np.arange(arrays.value.shape[2])).astype(float))
