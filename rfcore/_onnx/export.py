"""From the means of trees to a model's outputs, by the same steps as `predict`."""

from dataclasses import replace

import numpy as np
from onnx import ModelProto

from .._base.arrays import starts_of
from .._input.targets import Classes, class_counts
from .._model.blend import Blend
from .._model.model import Model
from .._model.voting import Vote
from .ensembles import mean_of_trees
from .graph import Graph
from .inputs import read_columns
from .labels import label_table

# A runtime's log and exp round otherwise than NumPy's. An "oob" threshold is a probability that
# occurs, and `predict` lets a row exactly on it win, so the export allows for that rounding.
_SOFTMAX_SLACK = 1e-12


def forest_to_onnx(model: Model) -> ModelProto:
    graph = _graph_for(model.classes)
    columns = read_columns(graph, model.schema, [model.trees])
    means = mean_of_trees(graph, columns, model.trees, model.vote.hard)
    if model.classes is None:
        return _with_prediction(graph, means, model.trees.n_outputs)
    vote = model.vote
    if calibration := model.calibration:
        vote = _with_slack(vote)
        logs = graph.op("Log", graph.op("Add", means, float(calibration.floor)))
        scores = graph.op("Mul", logs, float(calibration.power))
        means = graph.op("Softmax", graph.op("Add", scores, calibration.offsets), axis=1)
    return _with_labels(graph, means, model.classes, vote)


def blend_to_onnx(blend: Blend) -> ModelProto:
    graph = _graph_for(blend.classes)
    columns = read_columns(graph, blend.schema, [member.trees for member in blend.members])
    scores = graph.constant(blend.offsets)
    for member in blend.members:
        term = mean_of_trees(graph, columns, member.trees)
        if member.floor is not None:
            term = graph.op("Log", graph.op("Add", term, float(member.floor)))
        scores = graph.op("Add", scores, graph.op("Mul", term, float(member.weight)))
    if blend.classes is None:
        return _with_prediction(graph, scores, 1)
    probabilities = graph.op("Softmax", scores, axis=1)
    return _with_labels(graph, probabilities, blend.classes, _with_slack(blend.vote))


def _with_slack(vote: Vote) -> Vote:
    """In proportion to the nearer of 0 and 1, since saturated probabilities crowd there."""
    if not vote.threshold or vote.threshold == 1:
        return vote
    slack = _SOFTMAX_SLACK * min(vote.threshold, 1 - vote.threshold) + 2 * np.spacing(
        vote.threshold
    )
    return replace(vote, threshold=float(vote.threshold - slack))


def _graph_for(classes: Classes | None) -> Graph:
    """Outputs claim their names first, so that it is a column's input that gets renamed."""
    graph = Graph()
    if classes is None:
        graph.claim("prediction")
    for suffix in _suffixes(classes or ()):
        graph.claim("label" + suffix)
        graph.claim("probabilities" + suffix)
    return graph


def _suffixes(classes: Classes) -> list[str]:
    return [""] if len(classes) == 1 else [f"_{k}" for k in range(len(classes))]


def _with_prediction(graph: Graph, means: str, n_outputs: int) -> ModelProto:
    if n_outputs == 1:
        graph.add_output("prediction", graph.op("Squeeze", means, np.array([1], np.int64)), float)
    else:
        graph.add_output("prediction", means, float, n_outputs)
    return graph.model


def _with_labels(graph: Graph, shares: str, classes: Classes, vote: Vote) -> ModelProto:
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
    return graph.model


def _decide(graph: Graph, probabilities: str, vote: Vote) -> str:
    if vote.threshold is None:
        return graph.op("ArgMax", probabilities, axis=1, keepdims=0)
    positive, negative = np.int64(vote.positive), np.int64(1 - vote.positive)
    share = graph.op("Gather", probabilities, positive, axis=1)
    wins = graph.op("GreaterOrEqual", share, float(vote.threshold))
    return graph.op("Where", wins, positive, negative)
