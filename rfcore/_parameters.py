"""Checks an estimator's parameters, and resolves them against a table into rules for growth."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._input import MAX_ROWS, Schema
from ._scoring import CLASSIFIER_METRICS, REGRESSOR_METRICS
from ._targets import Targets
from ._warn import warn

MAX_TREES = 1_000_000
_CRITERION_ALIASES = {"log_loss": "entropy", "friedman_mse": "squared_error"}

Option = tuple[str, Callable[[Any], bool]]  # its wording, and its test


def _whole(least: int, most: float = math.inf) -> Option:
    words = f"an int from {least} " + ("up" if most == math.inf else f"to {most:,}")
    return words, lambda v: isinstance(v, Integral) and least <= int(v) <= most


def _real(least: float, most: float) -> Option:
    words = f"a number from {least} " + ("up" if most == math.inf else f"to {most}")
    return words, lambda v: isinstance(v, Real) and least <= float(v) <= most


def _share(most: float, limit: str) -> Option:
    def test(value: Any) -> bool:
        return (
            isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= most
        )

    return f"a float above 0{limit}", test


def _named(*names: str) -> Option:
    return ", ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names


def _instance(words: str, *types: type) -> Option:
    return words, lambda v: isinstance(v, types)


_NONE = _instance("None", type(None))
_FLAG: Option = ("a bool", lambda v: isinstance(v, Integral | np.bool_) and v in (0, 1))
_CALLABLE: Option = ("a callable", callable)
_SHARE = _share(1, " and up to 1")
_COMMON = {
    "n_estimators": [_whole(1, MAX_TREES), _named("auto")],
    "max_depth": [_whole(1), _NONE],
    "min_samples_split": [_whole(2), _SHARE],
    "min_samples_leaf": [_whole(1), _share(math.nextafter(1, 0), " and below 1")],
    "min_weight_fraction_leaf": [_real(0, 0.5)],
    "max_features": [_whole(1), _SHARE, _named("sqrt", "log2", "oob"), _NONE],
    "max_leaf_nodes": [_whole(2), _NONE],
    "min_impurity_decrease": [_real(0, math.inf)],
    "bootstrap": [_FLAG],
    "n_jobs": [("an int other than 0", lambda v: isinstance(v, Integral) and v != 0), _NONE],
    "random_state": [
        _whole(0, 2**64 - 1),
        _instance("a NumPy RandomState or Generator", np.random.RandomState, np.random.Generator),
        _NONE,
    ],
    "verbose": [_whole(0), _FLAG],
    "warm_start": [_FLAG],
    "ccp_alpha": [_real(0, math.inf)],
    "max_samples": [_whole(1, MAX_ROWS), _share(MAX_ROWS, ""), _NONE],
    "max_trees": [_whole(1, MAX_TREES), _NONE],
}
_CLASSIFIER = _COMMON | {
    "criterion": [_named("gini", "entropy", "log_loss")],
    "oob_score": [_FLAG, _CALLABLE, _named(*CLASSIFIER_METRICS)],
    "class_weight": [
        _named("balanced", "balanced_subsample"),
        _instance("a dict, a list of dicts", Mapping, list),
        _NONE,
    ],
    "voting": [_named("soft", "hard")],
    "decision_threshold": [_real(0, 1), _named("oob"), _NONE],
}
_REGRESSOR = _COMMON | {
    "criterion": [_named("squared_error", "absolute_error", "poisson", "friedman_mse")],
    "oob_score": [_FLAG, _CALLABLE, _named(*REGRESSOR_METRICS)],
}


def check_parameters(forest: Any) -> None:
    """Refuse what is wrong whatever the data."""
    for name, options in (_CLASSIFIER if forest._classifies else _REGRESSOR).items():
        value = getattr(forest, name)
        if not any(test(value) for _, test in options):
            allowed = " or ".join(words for words, _ in options)
            raise ValueError(
                f"The {name!r} parameter of {type(forest).__name__} must be {allowed}. "
                f"Got {value!r} instead."
            )
    if forest.criterion == "friedman_mse":
        warn('criterion="friedman_mse" is an old name; use "squared_error".', FutureWarning)
    if forest.bootstrap:
        return
    if forest.max_samples is not None:
        raise ValueError("max_samples needs bootstrap=True. Set that, or max_samples=None.")
    for name in oob_options(forest):
        raise ValueError(
            f"{name}={getattr(forest, name)!r} needs out-of-bag rows, and bootstrap=False "
            f"leaves none. Set bootstrap=True, or choose another {name}."
        )


def self_tuned(forest: Any) -> list[str]:
    """The parameters that the forest is to choose from its out-of-bag rows."""
    words = {"max_features": "oob", "n_estimators": "auto", "decision_threshold": "oob"}
    return [name for name, word in words.items() if getattr(forest, name, None) == word]


def oob_options(forest: Any) -> list[str]:
    """The parameters that ask for out-of-bag figures."""
    return ["oob_score"] * bool(forest.oob_score) + self_tuned(forest)


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    # As in scikit-learn, None follows numpy.random.seed.
    return int.from_bytes((np.random if random_state is None else random_state).bytes(8), "little")


@dataclass(frozen=True)
class Rules:
    """How each tree grows, in absolute numbers."""

    criterion: str
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    max_leaves: int  # 0 for no limit, which grows depth first
    min_weight_share: float
    min_decrease: float
    ccp_alpha: float
    monotonic: np.ndarray | None
    bootstrap: bool
    balance_each_tree: bool


def resolve_rules(forest: Any, schema: Schema, targets: Targets) -> Rules:
    n_rows = len(targets.values)

    def rows(value: Any) -> int:
        count = value if isinstance(value, Integral) else math.ceil(value * n_rows)
        return min(int(count), n_rows + 1)

    if forest.criterion == "poisson" and (targets.values.min() < 0 or not targets.values.any()):
        raise ValueError(
            'criterion="poisson" needs a y with no negative value and a positive sum. '
            'Use "squared_error" for other targets.'
        )
    balance = getattr(forest, "class_weight", None) == "balanced_subsample"
    return Rules(
        criterion=_CRITERION_ALIASES.get(forest.criterion, forest.criterion),
        max_features=_count_features(forest.max_features, schema.n_columns),
        max_depth=rows(forest.max_depth or n_rows),
        min_split=rows(forest.min_samples_split),
        min_leaf=rows(forest.min_samples_leaf),
        max_leaves=rows(forest.max_leaf_nodes or 0),
        min_weight_share=float(forest.min_weight_fraction_leaf),
        min_decrease=float(forest.min_impurity_decrease),
        ccp_alpha=float(forest.ccp_alpha),
        monotonic=_directions(forest.monotonic_cst, schema, targets),
        bootstrap=bool(forest.bootstrap),
        balance_each_tree=balance and bool(forest.bootstrap),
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
    directions = np.asarray(monotonic_cst)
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
