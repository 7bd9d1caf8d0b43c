"""Turns settings into the rules for one table, and refuses what does not fit it."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .._grow.rules import Rules
from .._input import Schema
from .._input.errors import column_label, listing
from .._input.selection import in_column_order
from .._input.targets import Targets
from .settings import Settings

_MOST_SHARE_WITH_WORDS = 0.3  # more is slower, and makes the trees too alike


def resolve_rules(settings: Settings, schema: Schema, targets: Targets) -> Rules:
    n_rows = len(targets.values)

    def rows(value: Any) -> int:
        count = value if isinstance(value, Integral) else math.ceil(value * n_rows)
        return min(int(count), n_rows + 1)

    leaf_rules = {"oob": 1, "auto": round(n_rows ** (1 / 3))}
    balance = settings.class_weight == "balanced_subsample"
    directions, columns = _directions(settings.monotonic_cst, schema, targets), None
    if directions is not None and schema.parts:
        # A split on the weekday would break a constraint on the date.
        directions = directions[schema.sources]
        is_free = (schema.drawable < schema.n_columns) | (directions[schema.drawable] == 0)
        columns = schema.drawable[is_free]
    n_drawable = schema.n_drawable if columns is None else len(columns)
    return Rules(
        criterion=settings.kernel_criterion,
        max_features=_count_candidates(settings.max_features, n_drawable, schema),
        max_depth=rows(settings.max_depth or n_rows),
        min_split=rows(settings.min_samples_split),
        min_leaf=rows(leaf_rules.get(settings.min_samples_leaf, settings.min_samples_leaf)),
        max_leaves=rows(settings.max_leaf_nodes or 0),
        min_weight_share=float(settings.min_weight_fraction_leaf),
        min_decrease=float(settings.min_impurity_decrease),
        ccp_alpha=float(settings.ccp_alpha),
        monotonic=directions,
        balance_each_tree=balance and bool(settings.bootstrap),
        random_thresholds=settings.random_thresholds,
        keep_rows=bool(settings.keep_rows),
        columns=columns,
    )


def _count_candidates(max_features: Any, n_drawable: int, schema: Schema) -> int:
    """Words must not crowd out the other columns, which keep about the chance they had alone.

    With the square root of all columns, a text of noise added a fifth to the loss on numbers.
    """
    count = _count_features(max_features, n_drawable)
    n_others = n_drawable - schema.n_words - len(schema.texts)
    if not (isinstance(max_features, str) and schema.n_words and n_others):
        return count
    share = min(_count_features(max_features, n_others) / n_others, _MOST_SHARE_WITH_WORDS)
    return max(count, int(share * n_drawable))


_FEATURE_RULES: dict[str, Callable[[int], float]] = {
    "sqrt": math.isqrt,
    "log2": math.log2,
    "auto": lambda n_columns: 1.5 * math.sqrt(n_columns),
    "oob": math.isqrt,  # where the search starts
}


def _count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        count = _FEATURE_RULES[max_features](n_columns)
    else:
        count = max_features * (1 if isinstance(max_features, Integral) else n_columns)
    return min(max(1, int(count)), n_columns)


def _by_position(by_name: Mapping[Any, Any], schema: Schema) -> list[Any]:
    """Columns that are not named are free."""
    if unknown := [name for name in by_name if name not in (schema.names or ())]:
        known = f"are {listing(schema.names)}" if schema.names else "have no names"
        raise ValueError(
            f"monotonic_cst names {listing(unknown)}, but the columns of X {known}. Use their "
            "names, or give a list with -1, 0 or 1 for each column."
        )
    return [by_name.get(name, 0) for name in schema.names or range(schema.n_columns)]


def _directions(monotonic_cst: Any, schema: Schema, targets: Targets) -> np.ndarray | None:
    if monotonic_cst is None:
        return None
    if isinstance(monotonic_cst, Mapping):
        monotonic_cst = _by_position(monotonic_cst, schema)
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
    for j in np.flatnonzero((directions != 0) & np.equal(schema.kinds, "category")).tolist():
        raise ValueError(
            f"monotonic_cst constrains column {schema.names[j] if schema.names else j!r}, whose "
            "categories have no order. Give it 0, or make it an ordered category."
        )
    if constrained := [j for j in schema.texts if directions[j]]:
        raise ValueError(
            f"monotonic_cst constrains {column_label(schema.names, constrained[0])}, which is free "
            "text and has no order. Give it 0."
        )
    # With one class there is nothing to constrain.
    idle = not directions.any() or targets.class_counts.sum() == 1
    return None if idle else directions.astype(np.int8)
