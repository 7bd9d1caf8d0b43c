"""The public estimators. Pickles name this module, so it never moves."""

import os
from typing import Any, TypeVar

from ._estimators.auto import AutoClassifier, AutoRegressor
from ._estimators.base import Storable, estimator_from, with_defaults
from ._estimators.classifier import ForestClassifier
from ._estimators.imputer import Imputer
from ._estimators.isolation import Isolator
from ._estimators.regressor import ForestRegressor
from ._estimators.survival import SurvivalForest
from ._storage.files import read_file

_Kind = TypeVar("_Kind", bound=type[Storable])
_KINDS: dict[str, type[Storable]] = {}  # by the name that a model file gives


def _public(kind: _Kind) -> _Kind:
    """Let model files name this class, and document its parameters as its base class does."""
    kind._public_class = _KINDS[kind.__name__] = kind
    _, _, parameters = (kind.__bases__[0].__doc__ or "").partition("\n")
    kind.__doc__ = f"{kind.__doc__}\n{parameters}"
    return kind


@_public
class RandomForestClassifier(ForestClassifier):
    """A random forest of exact CART trees that predicts classes."""


@_public
class RandomForestRegressor(ForestRegressor):
    """A random forest of exact CART trees that predicts numbers."""


@_public
class ExtraTreesClassifier(ForestClassifier):
    """A forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) for classes."""

    _random_thresholds = True
    __init__ = with_defaults(ForestClassifier.__init__, bootstrap=False)


@_public
class ExtraTreesRegressor(ForestRegressor):
    """A forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) for numbers."""

    _random_thresholds = True
    __init__ = with_defaults(ForestRegressor.__init__, bootstrap=False)


@_public
class AutoForestClassifier(AutoClassifier):
    """Forests that tune, correct and blend themselves to lower the out-of-bag Brier score."""


@_public
class AutoForestRegressor(AutoRegressor):
    """Forests that tune, correct and blend themselves to lower the out-of-bag squared error."""


@_public
class IsolationForest(Isolator):
    """A forest that finds odd rows by how few random cuts isolate them (Liu et al., 2008)."""


@_public
class ForestImputer(Imputer):
    """Fills each column's gaps with the predictions of a forest that reads the other columns."""


@_public
class RandomSurvivalForest(SurvivalForest):
    """A random forest for right-censored times to an event (Ishwaran et al., 2008)."""


def load(path: str | os.PathLike[str]) -> Any:
    """Read a forest from a file that its `save` method wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Fitted, with the class, the parameters and the predictions of the saved forest.

    Raises
    ------
    ValueError
        If the file is cut short, altered, not a model file, from a newer release, or would unpack
        to more than 1 MiB plus 50 times its size. The message says which.
    """
    return read_file(path, lambda contents: estimator_from(contents, _KINDS))
