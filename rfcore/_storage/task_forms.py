"""The stored form of each task."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._input import MAX_COLUMNS
from .._input.labels import as_labels
from .._input.lifetimes import MAX_TIME
from .._input.targets import MAX_CLASSES, class_counts
from .._tasks import Classification, Regression, Task
from .._tasks.isolation import Isolation
from .._tasks.survival import Survival
from .._tasks.voting import Vote
from .entries import Entries, narrow_floats


def store_task(task: Task) -> dict[str, Any]:
    return {"name": task.name} | _FORMS[task.name][0](task)


def restore_task(stored: Entries) -> Task:
    return _FORMS[stored.text("name", tuple(_FORMS))][1](stored)


def _store_classification(task: Classification) -> dict[str, Any]:
    vote = task.vote
    return {
        "outputs": [{"classes": each} for each in task.classes],
        "hard_voting": bool(vote.hard),
        "positive_class": int(vote.positive),
        "positive_unsure": bool(vote.unsure),
        "decision_threshold": None if vote.threshold is None else float(vote.threshold),
        "classes_fixed": bool(task.fixed),
    }


def _restore_classification(stored: Entries) -> Classification:
    classes = tuple(map(_classes, stored.items("outputs", 1, math.inf)))
    threshold, are_two = None, class_counts(classes).tolist() == [2]
    if stored.has("decision_threshold"):
        threshold = stored.real("decision_threshold")
        usable = 0 <= threshold <= 1 and are_two
        stored.check(usable, "decision_threshold", "is not a probability for two classes")
    unsure = stored.flag("positive_unsure") and are_two
    vote = Vote(stored.flag("hard_voting"), stored.whole("positive_class", 0, 1), threshold, unsure)
    return Classification(len(classes), classes, vote, stored.flag("classes_fixed"))


def _classes(output: Entries) -> np.ndarray:
    labels = output.raw("classes")
    output.check(
        isinstance(labels, np.ndarray)
        and labels.dtype.kind in "biufUSOMm"
        and labels.ndim == 1
        and 1 <= len(labels) <= MAX_CLASSES,
        "classes",
        f"is not an array of 1 to {MAX_CLASSES:,} labels",
    )
    labels = np.array(labels, labels.dtype.newbyteorder("="))
    try:
        values = as_labels(labels).tolist()
        usable = len(set(values)) == len(values) and (labels[:-1] < labels[1:]).all()
    except (TypeError, ValueError):
        usable = False
    output.check(usable, "classes", "is not sorted, distinct labels of one type")
    return labels


def _restore_isolation(stored: Entries) -> Isolation:
    usual_length, offset = stored.real("usual_length"), stored.real("offset")
    stored.check(0 <= usual_length < math.inf, "usual_length", "is not a length")
    stored.check(-1 <= offset <= 0, "offset", "is not a score")
    return Isolation(1, usual_length=usual_length, offset=offset)


def _restore_survival(stored: Entries) -> Survival:
    times = stored.array("times", float, (None,), (0, MAX_TIME))
    stored.check(len(times) and (np.diff(times) > 0).all(), "times", "is not a list that rises")
    return Survival(1, times=times, has_curves=stored.flag("has_curves"))


_FORMS: dict[str, tuple[Callable[[Any], dict[str, Any]], Callable[[Entries], Task]]] = {
    Classification.name: (_store_classification, _restore_classification),
    Isolation.name: (
        lambda task: {"usual_length": task.usual_length, "offset": task.offset},
        _restore_isolation,
    ),
    Regression.name: (
        lambda task: {"n_outputs": int(task.n_outputs)},
        lambda stored: Regression(stored.whole("n_outputs", 1, MAX_COLUMNS)),
    ),
    Survival.name: (
        lambda task: {"times": narrow_floats(task.times), "has_curves": task.has_curves},
        _restore_survival,
    ),
}
