"""What every estimator shares: parameters, one fitted model, model files and pickles."""

import copy
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from types import FunctionType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from .._base.sizes import reachable_bytes
from .._base.sklearn import BaseEstimator, NotFittedError
from .._fit.parameters import check_parameters
from .._fit.settings import Settings
from .._input import Matrix, read_like
from .._model.model import Model
from .._storage.entries import DamageError, Entries, require
from .._storage.files import Contents, write_file
from .._storage.state import restore_model, store_model
from .._storage.versions import FORMAT_VERSION, read_version
from .._tasks import Task

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def default_parameters(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def with_defaults(function: Function, **defaults: Any) -> Function:
    """The same function, with other defaults for these keyword-only arguments."""
    twin: Any = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    twin.__kwdefaults__ = (function.__kwdefaults__ or {}) | defaults
    twin.__annotations__ = function.__annotations__
    return twin


class Storable(BaseEstimator):
    """All that a fit learns is `_model`, which never changes and is replaced whole.

    It is a frozen dataclass with a `schema`, and `handed_out` as in `Model`.
    """

    _public_class: ClassVar[Any]  # the class of `rfcore.ensemble` that this is or derives from
    _model: Any
    n_jobs: int | None

    def _stored_model(self) -> dict[str, Any]:
        """The fitted model as plain values and arrays."""
        raise NotImplementedError

    def _restore_model(self, stored: Any, version: int, parameters: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _parameters(self) -> dict[str, Any]:
        """Those of the public class. A subclass may be older than some of them."""
        defaults = default_parameters(self._public_class)
        return {name: getattr(self, name, default) for name, default in defaults.items()}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _fitted(self) -> Any:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call fit first."
            ) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `rfcore.load`. A failure leaves an old file whole."""
        model, defaults = self._stored_model(), default_parameters(self._public_class)
        changed = {
            name: value
            for name, value in self._parameters().items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        }
        write_file(path, Contents(self._public_class.__name__, changed, model))

    def __sizeof__(self) -> int:
        """With the model, since Dask plans transfers and spills by this."""
        return object.__sizeof__(self) + reachable_bytes(vars(self).get("_model"))

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self))
        if self.__sklearn_is_fitted__():
            twin._model = replace(self._model)  # without the attributes that were handed out
        return twin

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Shares the model, which never changes, and of which a pickle may withhold some."""
        twin = copy.copy(self)
        memo = {} if memo is None else memo
        memo[id(self)] = twin
        own = {name: value for name, value in vars(self).items() if name != "_model"}
        twin.__dict__.update(copy.deepcopy(own, memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {"_format_version": FORMAT_VERSION}
        if "_model" in state:
            state["_model"] = self._stored_model()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        subject = "This pickled forest"
        try:
            version = read_version(Entries(state, "state"), "_format_version", subject)
            # A parameter that is newer than the pickle takes its default.
            attributes = default_parameters(self._public_class) | state
            del attributes["_format_version"]
            if "_model" in attributes:
                attributes["_model"] = self._restore_model(state["_model"], version, attributes)
        except DamageError as error:
            raise ValueError(f"{subject} is damaged: {error}. Use another copy.") from None
        self.__dict__.update(attributes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags


class Estimator(Storable):
    """Its model is one `Model`."""

    _task: ClassVar[type[Task]]
    _is_bagged: ClassVar[bool]  # whether its models have `bagging`
    _random_thresholds: ClassVar[bool] = False
    _model: Model
    _fitted: Callable[[], Model]
    # Under scikit-learn's metadata routing, groups meant for a splitter stay away from `fit`.
    __metadata_request__fit: ClassVar = {"groups": False}

    def _stored_model(self) -> dict[str, Any]:
        return store_model(self._fitted())

    def _restore_model(self, stored: Any, version: int, parameters: dict[str, Any]) -> Model:
        model = restore_model(stored, version, parameters)
        fits = type(model.task) is self._task and bool(model.bagging) == self._is_bagged
        require(fits, "model.task or model.bagging is for another kind of forest")
        return model

    def _settings(self) -> Settings:
        """The parameters as they stand now, checked."""
        parameters, owner, extra = self._parameters(), type(self).__name__, self._random_thresholds
        settings = Settings(owner=owner, task=self._task, random_thresholds=extra, **parameters)
        check_parameters(settings, parameters)
        return settings

    def _answering(self) -> Model:
        """The model, for a call whose result the parameters seem to promise something about."""
        return self._fitted()

    def _read(self, X: Any) -> Matrix:
        return read_like(X, self._fitted().schema, type(self).__name__)

    def _outputs(self, X: Any) -> np.ndarray:
        return self._fitted().outputs(self._read(X), self.n_jobs)

    def to_onnx(self) -> Any:
        """Return the model as an ``onnx.ModelProto`` of standard operators. Needs `rfcore[onnx]`.

        Named columns become one input each: strings for text levels, with "" for a gap, and
        doubles for the rest, with NaN for a gap and microseconds for dates. The outputs are
        `label` and `probabilities`, or `prediction`.
        """
        from .._onnx import to_onnx

        return to_onnx(self._answering())


def estimator_from(contents: Contents, kinds: Mapping[str, type[Storable]]) -> Storable:
    """The fitted estimator that a model file holds, if it is of one of these kinds."""
    require(contents.estimator in kinds, f"document.estimator is not one of {tuple(kinds)}")
    kind: Any = kinds[contents.estimator]
    known = contents.parameters.keys() <= default_parameters(kind).keys()
    require(known, "its parameters are not those of a forest, or are those of a newer rfcore")
    estimator = kind(**contents.parameters)
    estimator._model = estimator._restore_model(
        contents.model, contents.version, contents.parameters
    )
    return estimator
