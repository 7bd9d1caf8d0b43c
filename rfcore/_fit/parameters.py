"""The values that each parameter may take, and the pairs that cannot work together."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._base.sklearn import InvalidParameterError
from .._base.warn import warn
from .._input import MAX_ROWS
from .._model.trees import MAX_TREES
from .settings import Settings

Option = tuple[str, Callable[[Any], bool]]  # its wording, and its test


def whole(least: int, most: float = math.inf) -> Option:
    words = f"an int from {least} " + ("up" if most == math.inf else f"to {most:,}")
    return words, lambda v: isinstance(v, Integral) and least <= int(v) <= most


def real(least: float, most: float) -> Option:
    words = f"a number from {least} " + ("up" if most == math.inf else f"to {most}")
    return words, lambda v: isinstance(v, Real) and least <= float(v) <= most


def share(most: float, limit: str) -> Option:
    def test(value: Any) -> bool:
        return (
            isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= most
        )

    return f"a float above 0{limit}", test


def named(*names: str) -> Option:
    return ", ".join(map(repr, names)), lambda v: isinstance(v, str) and v in names


def instance(words: str, *types: type) -> Option:
    return words, lambda v: isinstance(v, types)


NONE = instance("None", type(None))
FLAG: Option = ("a bool", lambda v: isinstance(v, Integral | np.bool_) and v in (0, 1))
CALLABLE: Option = ("a callable", callable)
SHARE = share(1, " and up to 1")
_OPTIONS = {
    "n_estimators": [whole(1, MAX_TREES), named("auto")],
    "max_depth": [whole(1), NONE],
    "min_samples_split": [whole(2), SHARE],
    "min_samples_leaf": [whole(1), share(math.nextafter(1, 0), " and below 1"), named("oob")],
    "min_weight_fraction_leaf": [real(0, 0.5)],
    "max_features": [whole(1), SHARE, named("sqrt", "log2", "oob"), NONE],
    "max_leaf_nodes": [whole(2), NONE],
    "min_impurity_decrease": [real(0, math.inf)],
    "bootstrap": [FLAG],
    "n_jobs": [("an int other than 0", lambda v: isinstance(v, Integral) and v != 0), NONE],
    "random_state": [
        whole(0, 2**64 - 1),
        instance("a NumPy RandomState or Generator", np.random.RandomState, np.random.Generator),
        NONE,
    ],
    "verbose": [whole(0), FLAG],
    "warm_start": [FLAG],
    "ccp_alpha": [real(0, math.inf)],
    "max_samples": [whole(1, MAX_ROWS), share(MAX_ROWS, ""), NONE],
    "max_trees": [whole(1, MAX_TREES), NONE],
    "time_feature": [
        instance("'auto', a column's name", str),
        ("its position", lambda v: isinstance(v, Integral) and type(v) is not bool and int(v) >= 0),
        NONE,
    ],
    "replace": [FLAG],
    "keep_rows": [FLAG],
    "low_memory": [FLAG],
    "class_weight": [
        named("balanced", "balanced_subsample"),
        instance("a dict, a list of dicts", Mapping, list),
        NONE,
    ],
    "voting": [named("soft", "hard")],
    "decision_threshold": [real(0, 1), named("oob"), NONE],
    "class_sampling": [named("balanced"), NONE],
    "calibration": [named("oob"), NONE],
    "quantile": [share(math.nextafter(1, 0), " and below 1")],
    "tweedie_power": [real(1, 2)],
    "time_limit": [
        ("seconds above 0", lambda v: isinstance(v, Real) and type(v) is not bool and float(v) > 0),
        NONE,
    ],
}


def check_values(owner: str, values: Mapping[str, Any], own: Mapping[str, list[Option]]) -> None:
    """Check each parameter by itself. An estimator's `own` options replace the usual ones."""
    table = {**_OPTIONS, **own}
    for name in filter(table.__contains__, values):
        if not any(test(values[name]) for _, test in table[name]):
            allowed = " or ".join(words for words, _ in table[name])
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {allowed}. "
                f"Got {values[name]!r} instead."
            )


def check_parameters(settings: Settings, names: Iterable[str]) -> None:
    """Refuse what is wrong whatever the data. `names` are the parameters that the user has."""
    task = settings.task
    own = {
        "criterion": [named(*task.criteria)],
        "oob_score": [FLAG, CALLABLE, named(*task.metrics)],
        "loss": [named(*task.losses)],
    } | {name: [*_OPTIONS[name], named("auto")] for name in task.takes_auto}
    check_values(settings.owner, {name: getattr(settings, name) for name in names}, own)
    if settings.criterion == "friedman_mse":
        warn('criterion="friedman_mse" is an old name; use "squared_error".', FutureWarning)
    if settings.class_sampling and settings.class_weight is not None:
        raise ValueError(
            'class_sampling="balanced" draws the classes in equal numbers whatever their '
            "class_weight. Set one of the two to None."
        )
    for name, idle, loss in ("quantile", 0.5, "quantile"), ("tweedie_power", 1.5, "tweedie"):
        if getattr(settings, name) != idle and settings.loss != loss:
            raise ValueError(f"{name} needs loss={loss!r}. Set that, or {name}={idle}.")
    if not settings.bootstrap:
        _check_without_bootstrap(settings)


def _check_without_bootstrap(settings: Settings) -> None:
    for name, idle in (("max_samples", None), ("replace", True), ("class_sampling", None)):
        if getattr(settings, name) != idle:
            raise ValueError(f"{name} needs bootstrap=True. Set that, or {name}={idle}.")
    for name in settings.oob_options:
        raise ValueError(
            f"{name}={getattr(settings, name)!r} needs out-of-bag rows, and bootstrap=False "
            f"leaves none. Set bootstrap=True, or choose another {name}."
        )
