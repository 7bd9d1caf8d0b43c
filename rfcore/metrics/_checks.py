"""Argument checks and warnings that all metrics share."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import sklearn
from .._base.sklearn import InvalidParameterError
from .._base.warn import warn as warn_caller


class UndefinedMetricWarning(sklearn.UndefinedMetricWarning):
    """A metric has no value on this input, so a stand-in was returned."""


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    warn_caller(message, category)


def check_choice(name: str, value: Any, choices: Sequence[str | None], where: str = "") -> None:
    if not (isinstance(value, str | None) and value in choices):
        raise InvalidParameterError(
            f"{name} must be one of {list(choices)}{where}, but got {value!r}."
        )


def check_number(name: str, value: Any, low: float, high: float) -> None:
    if not (isinstance(value, numbers.Real) and low <= float(value) <= high):
        raise InvalidParameterError(
            f"{name} must be a number from {low} to {high}, but got {value!r}."
        )


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InvalidParameterError(f"{name} must be True or False, but got {value!r}.")


def check_same_length(y_true: np.ndarray, other: np.ndarray, other_name: str) -> None:
    if len(y_true) != len(other):
        raise ValueError(
            f"y_true and {other_name} have unequal lengths: {len(y_true)} and {len(other)} rows. "
            "Pass the same rows in both."
        )
