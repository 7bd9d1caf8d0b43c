"""Turns settings into the rules and the vote for one table, and refuses what does not fit it."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._grow.rules import Rules
from .._input import Schema
from .._input.selection import in_column_order
from .._input.targets import Classes, Targets
from .._model.voting import Vote
from .scoring import OF_THE_POSITIVE_CLASS
from .settings import Settings

_CRITERION_ALIASES = {"log_loss": "entropy", "friedman_mse": "squared_error"}
_FAR_RARER = 0.35  # of the rows: closer to a half, neither class is the evident one to look for


def resolve_rules(settings: Settings, schema: Schema, targets: Targets) -> Rules:
    n_rows = len(targets.values)

    def rows(value: Any) -> int:
        count = value if isinstance(value, Integral) else math.ceil(value * n_rows)
        return min(int(count), n_rows + 1)

    if settings.criterion == "poisson" and (targets.values.min() < 0 or not targets.values.any()):
        raise ValueError(
            'criterion="poisson" needs a y with no negative value and a positive sum. '
            'Use "squared_error" for other targets.'
        )
    if settings.calibration and (n_outputs := targets.values.shape[1]) > 1:
        raise ValueError(
            f'calibration="oob" needs one output, and y has {n_outputs}. Fit one forest for each, '
            "or set calibration=None."
        )
    balance = settings.class_weight == "balanced_subsample"
    return Rules(
        criterion=_CRITERION_ALIASES.get(settings.criterion, settings.criterion),
        max_features=_count_features(settings.max_features, schema.n_drawable),
        max_depth=rows(settings.max_depth or n_rows),
        min_split=rows(settings.min_samples_split),
        min_leaf=1 if settings.min_samples_leaf == "oob" else rows(settings.min_samples_leaf),
        max_leaves=rows(settings.max_leaf_nodes or 0),
        min_weight_share=float(settings.min_weight_fraction_leaf),
        min_decrease=float(settings.min_impurity_decrease),
        ccp_alpha=float(settings.ccp_alpha),
        monotonic=_directions(settings.monotonic_cst, schema, targets),
        balance_each_tree=balance and bool(settings.bootstrap),
        random_thresholds=settings.random_thresholds,
        keep_rows=bool(settings.keep_rows),
    )


def _count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        count = math.log2(n_columns) if max_features == "log2" else math.isqrt(n_columns)
    else:
        count = max_features * (1 if isinstance(max_features, Integral) else n_columns)
    return min(max(1, int(count)), n_columns)


def _directions(monotonic_cst: Any, schema: Schema, targets: Targets) -> np.ndarray | None:
    if monotonic_cst is None:
        return None
    directions = np.asarray(in_column_order(monotonic_cst, schema.names))
    if directions.shape != (schema.n_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must hold -1, 0 or 1 for each of the {schema.n_columns} columns. "
            f"Got {monotonic_cst!r}."
        )
    if targets.values.shape[1] > 1 or targets.class_counts.sum() > 2:
        raise ValueError(
            "monotonic_cst is not supported with multiple outputs or multiclass labels. "
            "Set it to None."
        )
    for j in np.flatnonzero((directions != 0) & (schema.level_counts >= 0)).tolist():
        raise ValueError(
            f"monotonic_cst constrains column {schema.names[j] if schema.names else j!r}, whose "
            "categories have no order. Give it 0, or make it an ordered category."
        )
    # With one class there is nothing to constrain.
    idle = not directions.any() or targets.class_counts.sum() == 1
    return None if idle else directions.astype(np.int8)


def resolve_vote(settings: Any, targets: Targets, weights: np.ndarray | None = None) -> Vote:
    """The rule that the parameters give. An "oob" threshold is still open."""
    if targets.classes is None:
        return Vote()
    vote = two_class_vote(targets.classes, settings.pos_label, settings.decision_threshold)
    unsure = settings.pos_label is None and _default_is_common(targets, weights)
    vote = replace(vote, hard=settings.voting == "hard", unsure=unsure)
    if settings.decision_threshold is not None:
        require_positive(
            vote, targets.classes, f"decision_threshold={settings.decision_threshold!r}"
        )
    if isinstance(settings.oob_score, str) and settings.oob_score in OF_THE_POSITIVE_CLASS:
        require_positive(vote, targets.classes, f"oob_score={settings.oob_score!r}")
    return vote


def _default_is_common(targets: Targets, weights: np.ndarray | None) -> bool:
    """The last class is positive by custom if it is 1 or True, and else only by the alphabet."""
    assert targets.classes is not None
    if targets.class_counts.tolist() != [2] or targets.classes[0].tolist() in ([0, 1], [-1, 1]):
        return False
    # Weights may balance the classes as well as undo a thinning, so either count can tell.
    return len(targets.values) > 0 and any(
        0 < np.average(targets.values[:, 0] == 0, weights=each) <= _FAR_RARER
        for each in (None, weights)
    )


def require_positive(vote: Vote, classes: Classes, option: str) -> None:
    if vote.unsure:
        rare, common = classes[0].tolist()
        raise ValueError(
            f"{option} needs to know the positive class. By default it would be {common!r}, which "
            f"sorts last, but {rare!r} is the rare one. Set pos_label={rare!r}, or "
            f"pos_label={common!r} if that is meant."
        )


def two_class_vote(classes: Classes, pos_label: Any, threshold: Any) -> Vote:
    for name, value in (("pos_label", pos_label), ("decision_threshold", threshold)):
        if value is not None and [len(each) for each in classes] != [2]:
            found = f"{len(classes)} outputs" if classes[1:] else f"{len(classes[0])} class(es)"
            raise ValueError(
                f"{name} needs exactly two classes, and y has {found}. Set {name}=None, or "
                "relabel y as one class against the rest."
            )
    positive = 1
    if pos_label is not None:
        matches = [k for k, label in enumerate(classes[0]) if label == pos_label]
        if not matches:
            raise ValueError(
                f"pos_label={pos_label!r} is not a class. Use one of {classes[0].tolist()}."
            )
        positive = matches[0]
    fixed = None if threshold is None or isinstance(threshold, str) else float(threshold)
    return Vote(positive=positive, threshold=fixed)
