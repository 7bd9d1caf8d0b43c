"""scikit-learn's base classes where it is installed, and small stand-ins where it is not."""

import inspect
import sys
from typing import TYPE_CHECKING, Any, Self

from .pickling import publish

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "DataConversionWarning",
    "InvalidParameterError",
    "NotFittedError",
    "OutlierMixin",
    "RegressorMixin",
    "TransformerMixin",
    "UndefinedMetricWarning",
    "renames_output",
]


class _Estimator:
    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters
        return {name: parameters[name].default for name in sorted(parameters)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. None is an estimator, so `deep` has nothing to add."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Set parameters by name, and return the estimator."""
        for name in sorted(params.keys() - self._defaults().keys()):
            raise ValueError(f"Invalid parameter {name!r}. Use one of {list(self._defaults())}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def renames_output(transformer: Any) -> bool:
    """Whether `set_output` or scikit-learn's configuration puts its own names on the result."""
    sklearn = sys.modules.get("sklearn")
    general = {"transform": sklearn.get_config()["transform_output"] if sklearn else "default"}
    return (general | getattr(transformer, "_sklearn_output_config", {}))["transform"] != "default"


if TYPE_CHECKING:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        OutlierMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import DataConversionWarning, NotFittedError, UndefinedMetricWarning
    from sklearn.utils._param_validation import InvalidParameterError
else:
    try:
        from sklearn.base import (
            BaseEstimator,
            ClassifierMixin,
            OutlierMixin,
            RegressorMixin,
            TransformerMixin,
        )
        from sklearn.exceptions import DataConversionWarning, NotFittedError, UndefinedMetricWarning
        from sklearn.utils._param_validation import InvalidParameterError
    except ModuleNotFoundError:
        BaseEstimator = _Estimator

        class ClassifierMixin:
            pass

        class OutlierMixin:
            pass

        class RegressorMixin:
            pass

        class TransformerMixin:
            pass

        class DataConversionWarning(UserWarning):
            """Input was read in another shape than it was given."""

        class NotFittedError(ValueError, AttributeError):
            """A forest was used before it was fitted."""

        class InvalidParameterError(ValueError, TypeError):
            """A parameter has a value or type that it may not have."""

        class UndefinedMetricWarning(UserWarning):
            """A metric has no value on this input, so a stand-in was returned."""

        publish("rfcore._pickled", DataConversionWarning, InvalidParameterError, NotFittedError)
