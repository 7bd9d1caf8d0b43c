"""Fit and predict on a `dask.distributed` cluster. Needs the `dask` extra."""

from typing import Any, TypeVar

try:
    import dask
    import distributed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"rfcore.dask needs {error.name}. Install it with: pip install 'rfcore[dask]'",
        name=error.name,
    ) from None

from .._estimators.answers import Classifier as _Classifier
from .._estimators.answers import Regressor as _Regressor
from .._estimators.base import Estimator as _Estimator
from .._estimators.forest import Forest as _Forest
from ._in_memory import fit_in_memory
from ._partitioned import fit_partitioned
from ._prediction import lazy_predictions, lazy_probabilities

__all__ = ["fit", "predict", "predict_proba"]

_AnyForest = TypeVar("_AnyForest", bound=_Forest)


def fit(
    estimator: _AnyForest,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    client: distributed.Client | None = None,
) -> _AnyForest:
    """Fit a forest on a cluster. If this fails, an earlier fit stays as it was.

    Parameters
    ----------
    estimator : a random forest or extra trees
    X : anything that `estimator.fit` takes, or a Dask array or frame
        Rows in memory go to each worker once, and the forest equals a local one bit for bit.
        On a Dask collection every tree learns from all rows too, but no process holds them all.
        `keep_rows` and a warm start are refused there.
    y : array-like, or a Dask collection if X is one
        Matched to the rows of X by position.
    sample_weight : array-like, or a Dask collection if X is one, optional
    groups : array-like, or a Dask collection if X is one, optional
        As for `estimator.fit`.
    client : distributed.Client, optional
        By default the current client.

    Returns
    -------
    estimator
        The same object, fitted. It does not depend on the cluster.
    """
    if not isinstance(estimator, _Forest):
        raise TypeError(
            f"estimator is of type {type(estimator).__name__}, which rfcore.dask.fit does not "
            "take. Pass an rfcore forest of the RandomForest or ExtraTrees classes."
        )
    for name, values in (("y", y), ("sample_weight", sample_weight), ("groups", groups)):
        if dask.is_dask_collection(values) and not dask.is_dask_collection(X):
            raise TypeError(
                f"{name} is a Dask collection, but X is in memory. Pass {name}.compute()."
            )
    if dask.is_dask_collection(X) and not isinstance(estimator, _Classifier | _Regressor):
        raise TypeError(
            f"{type(estimator).__name__} needs all rows in one place, and X is a Dask collection. "
            "Pass X and y in memory: the cluster then shares out the trees."
        )
    try:
        client = client or distributed.get_client()
    except ValueError:
        raise ValueError(
            "There is no Dask client. Start one with distributed.Client(), or pass client=."
        ) from None
    fit_on = fit_partitioned if dask.is_dask_collection(X) else fit_in_memory
    fit_on(client, estimator, X, y, sample_weight, groups)
    return estimator


def predict(forest: _Estimator, X: Any) -> Any:
    """Return `forest.predict` of a Dask array or frame, lazily.

    Parameters
    ----------
    forest : a fitted estimator
    X : Dask array or frame

    Returns
    -------
    Dask array of shape (rows,) or (rows, outputs)
        With one chunk for each partition of X.
    """
    _check_has(forest, "predict")
    return lazy_predictions(forest, X)


def predict_proba(forest: _Estimator, X: Any) -> Any:
    """Return `forest.predict_proba` of a Dask array or frame, lazily.

    Parameters
    ----------
    forest : a fitted classifier
    X : Dask array or frame

    Returns
    -------
    Dask array of shape (rows, classes), or a list of them with several outputs
        With one chunk for each partition of X.
    """
    _check_has(forest, "predict_proba")
    return lazy_probabilities(forest, X)


def _check_has(forest: Any, method: str) -> None:
    if not (isinstance(forest, _Estimator) and hasattr(forest, method)):
        raise TypeError(
            f"forest is of type {type(forest).__name__}, which is not an rfcore estimator with "
            f"{method}. Pass one that is."
        )
