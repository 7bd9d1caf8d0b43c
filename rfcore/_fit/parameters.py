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
_OPTIONS = {
    "n_estimators": [_whole(1, MAX_TREES), _named("auto")],
    "max_depth": [_whole(1), _NONE],
    "min_samples_split": [_whole(2), _SHARE],
    "min_samples_leaf": [_whole(1), _share(math.nextafter(1, 0), " and below 1"), _named("oob")],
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
    "replace": [_FLAG],
    "keep_rows": [_FLAG],
    "class_weight": [
        _named("balanced", "balanced_subsample"),
        _instance("a dict, a list of dicts", Mapping, list),
        _NONE,
    ],
    "voting": [_named("soft", "hard")],
    "decision_threshold": [_real(0, 1), _named("oob"), _NONE],
    "class_sampling": [_named("balanced"), _NONE],
    "calibration": [_named("oob"), _NONE],
    "time_limit": [
        ("seconds above 0", lambda v: isinstance(v, Real) and type(v) is not bool and float(v) > 0),
        _NONE,
    ],
}


def check_parameters(settings: Settings, names: Iterable[str]) -> None:
    """Refuse what is wrong whatever the data. `names` are the parameters that the user has."""
    task = settings.task
    table = _OPTIONS | {
        "criterion": [_named(*task.criteria)],
        "oob_score": [_FLAG, _CALLABLE, _named(*task.metrics)],
    }
    for name in filter(table.__contains__, names):
        if not any(test(getattr(settings, name)) for _, test in table[name]):
            allowed = " or ".join(words for words, _ in table[name])
            raise InvalidParameterError(
                f"The {name!r} parameter of {settings.owner} must be {allowed}. "
                f"Got {getattr(settings, name)!r} instead."
            )
    if settings.criterion == "friedman_mse":
        warn('criterion="friedman_mse" is an old name; use "squared_error".', FutureWarning)
    if settings.class_sampling and settings.class_weight is not None:
        raise ValueError(
            'class_sampling="balanced" draws the classes in equal numbers whatever their '
            "class_weight. Set one of the two to None."
        )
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
