"""Saves a forest to a model file, and loads one."""

import os
from collections.abc import Collection, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._warn import warn
from .archive import Archive, write_archive
from .entries import DamageError, Entries, require
from .state import (
    FORMAT_VERSION,
    check_version,
    default_parameters,
    public_class,
    restore_model,
    store_model,
)
from .values import UnstorableError, decode, encode

if TYPE_CHECKING:
    from .. import RandomForestClassifier, RandomForestRegressor

_TASKS = ("regression", "classification")


def save(forest: Any, path: str | os.PathLike[str]) -> None:
    from .. import __version__

    model = store_model(forest._fitted())
    arrays: dict[str, np.ndarray] = {}
    parameters = {
        name: _plain(getattr(forest, name)) for name in default_parameters(forest._classifies)
    }
    if not _usable_n_jobs(parameters["n_jobs"]):
        raise ValueError(f"n_jobs must be None or an int other than 0. Got {forest.n_jobs!r}.")
    if callable(parameters["oob_score"]):
        warn(
            "A model file holds no code, so the oob_score function is saved as True. oob_score_ "
            "keeps its value. Pass the function to set_params before fitting the loaded forest."
        )
        parameters["oob_score"] = True
    try:
        document = {
            "format_version": FORMAT_VERSION,
            "written_by": f"rfcore {__version__}",
            "task": _TASKS[forest._classifies],
            "parameters": encode(parameters, "parameters", arrays),
            "model": encode(model, "model", arrays),
        }
    except UnstorableError as error:
        place, type_name = error.args
        part, name = place.split(".")[:2]
        raise TypeError(
            f"A model file cannot hold the {type_name} in {'classes_' if part == 'model' else name}"
            ". Use text, numbers, dates or NumPy values there, or pickle the forest."
        ) from None
    write_archive(Path(path), document, arrays)


def _plain(parameter: Any) -> Any:
    """Containers such as a pandas Index or a defaultdict, as the list or dict they stand for."""
    if isinstance(parameter, Mapping):
        return dict(parameter)
    if isinstance(parameter, str | bytes | tuple | set | frozenset | np.ndarray):
        return parameter
    return list(map(_plain, parameter)) if isinstance(parameter, Collection) else parameter


def _usable_n_jobs(n_jobs: Any) -> bool:
    """Prediction reads this parameter alone. `fit` checks the others."""
    return n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)


def load(path: str | os.PathLike[str]) -> "RandomForestClassifier | RandomForestRegressor":
    """Read a forest from a file that its `save` method wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    RandomForestClassifier or RandomForestRegressor
        Fitted, with the parameters and the predictions of the saved forest.

    Raises
    ------
    ValueError
        If the file is cut short, altered, not a model file, from a newer release, or would unpack
        to more than 1 MiB plus 50 times its size. The message says which.
    """
    subject = f"The file {os.fspath(path)!r}"
    with open(path, "rb") as file:
        try:
            return _read(Archive(file, subject), subject)
        except DamageError as error:
            problem = str(error)
        except RecursionError:
            problem = "its values are nested too deeply"
    raise ValueError(f"{subject} has been altered or damaged: {problem}. Use another copy.")


def _read(archive: Archive, subject: str) -> Any:
    document = Entries(archive.document(), "document")
    check_version(document, "format_version", subject)
    classifies = bool(_TASKS.index(document.text("task", _TASKS)))
    parameters = decode(document.raw("parameters"), archive.take_array)
    require(
        isinstance(parameters, dict)
        and parameters.keys() <= default_parameters(classifies).keys()
        and _usable_n_jobs(parameters.get("n_jobs")),
        "its parameters are not those of a forest",
    )
    forest = public_class(classifies)(**parameters)
    forest._model = restore_model(decode(document.raw("model"), archive.take_array), classifies)
    return forest
