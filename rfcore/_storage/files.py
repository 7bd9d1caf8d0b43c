"""Writes a stored estimator to a model file, and reads one back."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .._base.version import VERSION
from .._base.warn import warn
from .archive import Archive, write_archive
from .entries import DamageError, Entries, require
from .values import UnstorableError, decode, encode
from .versions import FORMAT_VERSION, read_version

Built = TypeVar("Built")

_VERSION_1_TASKS = {
    "regression": "RandomForestRegressor",
    "classification": "RandomForestClassifier",
}


@dataclass(frozen=True)
class Contents:
    """What a model file holds."""

    estimator: str  # the name of its class
    parameters: dict[str, Any]  # one that is left out has its default
    model: Any  # as plain values and arrays
    version: int = FORMAT_VERSION


def write_file(path: str | os.PathLike[str], contents: Contents) -> None:
    arrays: dict[str, np.ndarray] = {}
    parameters = {name: _plain(value) for name, value in contents.parameters.items()}
    if not _usable_n_jobs(n_jobs := parameters.get("n_jobs")):
        raise ValueError(f"n_jobs must be None or an int other than 0. Got {n_jobs!r}.")
    if callable(parameters.get("oob_score")):
        warn(
            "A model file holds no code, so the oob_score function is saved as True. oob_score_ "
            "keeps its value. Pass the function to set_params before fitting the loaded forest."
        )
        parameters["oob_score"] = True
    try:
        document = {
            "format_version": contents.version,
            "written_by": f"rfcore {VERSION}",
            "estimator": contents.estimator,
            "parameters": encode(parameters, "parameters", arrays),
            "model": encode(contents.model, "model", arrays),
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


def read_file(path: str | os.PathLike[str], build: Callable[[Contents], Built]) -> Built:
    """What `build` makes of the file's contents. Its DamageError is told of the file too."""
    subject = f"The file {os.fspath(path)!r}"
    with open(path, "rb") as file:
        try:
            return build(_contents(Archive(file, subject), subject))
        except DamageError as error:
            problem = str(error)
        except RecursionError:
            problem = "its values are nested too deeply"
    raise ValueError(f"{subject} has been altered or damaged: {problem}. Use another copy.")


def _contents(archive: Archive, subject: str) -> Contents:
    document = Entries(archive.document(), "document")
    version = read_version(document, "format_version", subject)
    if version == 1:
        estimator = _VERSION_1_TASKS[document.text("task", _VERSION_1_TASKS)]
    else:
        estimator = document.text("estimator")
    parameters = decode(document.raw("parameters"), archive.take_array)
    require(
        isinstance(parameters, dict) and _usable_n_jobs(parameters.get("n_jobs")),
        "its parameters are not those of a forest",
    )
    model = decode(document.raw("model"), archive.take_array)
    return Contents(estimator, parameters, model, version)
