"""From the means of trees to a model's outputs, by the same steps as `predict`."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import ModelProto

from .._base.arrays import starts_of
from .._input.targets import Classes, class_counts
from .._model.links import Bounded, Calibration, Link
from .._model.model import Model
from .._tasks.voting import Vote
from .ensembles import mean_of_trees
from .graph import Graph
from .inputs import read_columns
from .labels import label_table

# A runtime's log and exp round otherwise than NumPy's. An "oob" threshold is a probability that
# occurs, and `predict` lets a row exactly on it win, so the export allows for that rounding.
_SOFTMAX_SLACK = 1e-12


def to_onnx(model: Model) -> ModelProto:
    graph, task = Graph(), model.task
    names, finish = _ENDINGS[task.name]
    for name in names(task):  # outputs come first, so that it is a column's input that is renamed
        graph.claim(name)
    columns = read_columns(graph, model.schema, [member.trees for member in model.members])
    scores = None if model.offsets is None else graph.constant(model.offsets)
    for member in model.members:
        term = mean_of_trees(graph, columns, member.trees, member.hard)
        if member.floor is not None:
            term = graph.op("Log", graph.op("Add", term, float(member.floor)))
        if member.weight != 1:
            term = graph.op("Mul", term, float(member.weight))
        scores = term if scores is None else graph.op("Add", scores, term)
    assert scores is not None
    finish(graph, _linked(graph, scores, model.link), model)
    return graph.model


def _linked(graph: Graph, scores: str, link: Link) -> str:
    match link:
        case Bounded(low, high, exponential):
            return graph.op("Clip", graph.op("Exp", scores) if exponential else scores, low, high)
        case Calibration(power, floor, offsets):
            logs = graph.op("Log", graph.op("Add", scores, float(floor)))
            scores = graph.op("Add", graph.op("Mul", logs, float(power)), offsets)
    return scores if link.is_identity else graph.op("Softmax", scores, axis=1)


def _with_slack(vote: Vote) -> Vote:
    """In proportion to the nearer of 0 and 1, since saturated probabilities crowd there."""
    if not vote.threshold or vote.threshold == 1:
        return vote
    slack = _SOFTMAX_SLACK * min(vote.threshold, 1 - vote.threshold) + 2 * np.spacing(
        vote.threshold
    )
    return replace(vote, threshold=float(vote.threshold - slack))


def _label_names(task: Any) -> list[str]:
    return [
        name + suffix for suffix in _suffixes(task.classes) for name in ("label", "probabilities")
    ]


def _suffixes(classes: Classes) -> list[str]:
    return [""] if len(classes) == 1 else [f"_{k}" for k in range(len(classes))]


def _with_prediction(graph: Graph, means: str, model: Model) -> None:
    if (n_outputs := model.task.n_outputs) == 1:
        graph.add_output("prediction", graph.op("Squeeze", means, np.array([1], np.int64)), float)
    else:
        graph.add_output("prediction", means, float, n_outputs)


def _with_labels(graph: Graph, shares: str, model: Model) -> None:
    classes, vote = model.classes or (), model.vote if model.is_linear else _with_slack(model.vote)
    starts = starts_of(class_counts(classes))
    for k, suffix in enumerate(_suffixes(classes)):
        own = shares
        if len(classes) > 1:
            own = graph.op("Slice", shares, starts[[k]], starts[[k + 1]], np.array([1], np.int64))
        labels = label_table(classes[k])
        label = graph.op("Gather", labels, _decide(graph, own, vote))
        graph.add_output("label" + suffix, label, labels.dtype)
        graph.add_output("probabilities" + suffix, own, float, len(labels))
        graph.describe("classes" + suffix, labels.tolist())


def _decide(graph: Graph, probabilities: str, vote: Vote) -> str:
    if vote.threshold is None:
        return graph.op("ArgMax", probabilities, axis=1, keepdims=0)
    positive, negative = np.int64(vote.positive), np.int64(1 - vote.positive)
    share = graph.op("Gather", probabilities, positive, axis=1)
    wins = graph.op("GreaterOrEqual", share, float(vote.threshold))
    return graph.op("Where", wins, positive, negative)


def _with_outliers(graph: Graph, lengths: str, model: Model) -> None:
    task: Any = model.task
    lengths = graph.op("Squeeze", lengths, np.array([1], np.int64))
    if task.usual_length:
        power = graph.op("Div", lengths, -task.usual_length)
    else:
        power = graph.op("Sub", lengths, 1.0)
    scores = graph.op("Neg", graph.op("Pow", 2.0, power))
    is_outlier = graph.op("Less", scores, task.offset)
    graph.add_output("label", graph.op("Where", is_outlier, np.int64(-1), np.int64(1)), np.int64)
    graph.add_output("score_samples", scores, float)
    graph.add_output("decision_function", graph.op("Sub", scores, task.offset), float)


# By task: the names of the graph's outputs, and what makes them.
_ENDINGS: dict[str, tuple[Any, Any]] = {
    "classification": (_label_names, _with_labels),
    "isolation": (lambda _: ["label", "score_samples", "decision_function"], _with_outliers),
    "regression": (lambda _: ["prediction"], _with_prediction),
    "survival": (lambda _: ["prediction"], _with_prediction),
}
