"""From the model's inputs to the numbers that trees compare."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from .._base.warn import DataWarning, warn
from .._input import Schema
from .._input.errors import column_label
from .._input.levels import EXACT_IN_FLOAT32
from .._input.spelling import GAP_TEXTS
from .._model.inner_nodes import add_up
from .._model.trees import Trees
from .calendar import calendar_columns
from .graph import ML, Graph, utf8

_UNFIT_FOR_NAMES = re.compile("[\0\ud800-\udfff]")  # a name passes through C as UTF-8
_LAST_DIGITS = 1e-14  # the relative error that a float may bring back from a CSV file


@dataclass(frozen=True)
class Columns:
    """Names in the graph."""

    matrix: str  # double, rows x columns
    codes: dict[int, str]  # of categories, int64 by row: a level, or after those unseen, then gap


def read_columns(graph: Graph, schema: Schema, forests: Sequence[Trees]) -> Columns:
    """Add the inputs. Outputs have claimed their names already."""
    if schema.texts:
        raise ValueError(
            f"ONNX cannot split free text into words as the forest does, and "
            f"{column_label(schema.names, schema.texts[0])} is free text. Serve the forest in "
            "Python, or fit again without the column or with it in categorical_features."
        )
    texts = {j for j, levels in schema.level_arrays.items() if levels.dtype == object}
    for j in sorted(texts):
        _check_empty_level(schema, j, forests)
    used = schema.used.tolist() or [0]  # some input must tell the number of rows
    if schema.names is None and not texts:
        graph.add_input(graph.claim("X"), float, len(used))
        if not schema.level_arrays and not schema.parts and len(used) == schema.n_columns:
            return Columns("X", {})
        inputs = [graph.op("Gather", "X", j, axis=1) for j in np.arange(len(used), dtype=np.int64)]
    else:
        names = [schema.names[j] if schema.names else f"x{j}" for j in used]
        inputs = _input_names(graph, names)
        for j, name in zip(used, inputs, strict=True):
            graph.add_input(name, object if j in texts else float)
        graph.describe("inputs", dict(zip(names, inputs, strict=True)))
    cells = dict(zip(used, inputs, strict=True))
    codes = {j: _encode(graph, cells[j], schema, j) for j in schema.level_arrays}
    for j, levels in schema.level_arrays.items():
        if schema.kinds[j] == "ordered":
            positions = np.r_[np.arange(len(levels)), schema.unseen_positions[j], np.nan]
            cells[j] = graph.op("Gather", positions, codes.pop(j))
        else:  # only holds its place: each tree has its own scores for the levels
            cells[j] = graph.op("Cast", codes[j], to=TensorProto.DOUBLE)
    for j, parts in schema.parts.items():
        cells.update(zip(schema.derived[j], calendar_columns(graph, cells[j], parts), strict=True))
    axis = graph.constant(np.array([1], np.int64))
    columns = {j: graph.op("Unsqueeze", each, axis) for j, each in cells.items()}
    # No tree reads an ignored column, so any other can hold its place.
    placed = (columns.get(j, columns[used[0]]) for j in range(schema.width))
    return Columns(graph.op("Concat", *placed, axis=1), codes)


def _input_names(graph: Graph, names: Sequence[str]) -> list[str]:
    """A column that can have its own name gets it, before any other is renamed."""
    usable = [name for name in names if graph.is_free(name) and not _UNFIT_FOR_NAMES.search(name)]
    own = set(map(graph.claim, usable))
    return [name if name in own else graph.claim(_UNFIT_FOR_NAMES.sub("_", name)) for name in names]


def _encode(graph: Graph, cells: str, schema: Schema, j: int) -> str:
    levels, column = schema.level_arrays[j], column_label(schema.names, j)
    unseen, gap = len(levels), len(levels) + 1
    if levels.dtype == object:
        field: Any = schema.fields[j]
        found = {
            t: field.lookup.find(t)[0] for t in (*GAP_TEXTS, *levels, *field.profile.spellings)
        }
        code_of = {
            utf8(text, f"In {column} there is the level"): code if code >= 0 else gap
            for text, code in found.items()
            if code != -1
        }
        keys, values = {"keys_strings": list(code_of)}, np.array(list(code_of.values()))
        return graph.op(
            "LabelEncoder", cells, domain=ML, values_int64s=values, default_int64=unseen, **keys
        )
    numbers = (levels.view(np.int64) if levels.dtype.kind in "Mm" else levels).astype(float)
    if len(np.unique(numbers)) < len(numbers):
        raise ValueError(
            f"Some levels of {column} are too long for a double to tell apart, and ONNX would take "
            "the column as doubles. Convert it to text, and fit again."
        )
    codes = _look_up(graph, cells, numbers, np.arange(unseen), unseen)
    if levels.dtype.kind == "f":
        is_unseen = graph.op("Equal", codes, np.int64(unseen))
        codes = graph.op("Where", is_unseen, _in_other_precision(graph, cells, levels), codes)
    return graph.op("Where", graph.op("IsNaN", cells), np.int64(gap), codes)


def _look_up(graph: Graph, cells: str, keys: np.ndarray, codes: np.ndarray, unseen: int) -> str:
    return graph.op(
        "LabelEncoder",
        cells,
        domain=ML,
        keys_tensor=numpy_helper.from_array(keys),
        values_tensor=numpy_helper.from_array(codes.astype(np.int64)),
        default_tensor=numpy_helper.from_array(np.array([unseen], np.int64)),
    )


def _in_other_precision(graph: Graph, cells: str, levels: np.ndarray) -> Any:
    """As in `predict`, a number is the one level that shares its nearest float32, if either is
    that float32 or they differ only in their last digits.
    """
    unseen = np.int64(len(levels))
    small = np.flatnonzero(np.abs(levels) < EXACT_IN_FLOAT32)
    rounded = levels[small].astype(np.float32).astype(float)
    keys, first, counts = np.unique(rounded, return_index=True, return_counts=True)
    keys, codes = keys[counts == 1], small[first[counts == 1]]
    if not len(keys):
        return unseen
    slack = np.zeros(unseen + 1)
    slack[codes] = np.where(keys == levels[codes], np.inf, _LAST_DIGITS * np.abs(levels[codes]))
    nearest = graph.op("Cast", graph.op("Cast", cells, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)
    found = _look_up(graph, nearest, keys, codes, len(levels))
    distance = graph.op("Abs", graph.op("Sub", cells, graph.op("Gather", np.r_[levels, 0], found)))
    is_close = graph.op("LessOrEqual", distance, graph.op("Gather", slack, found))
    is_level = graph.op("Or", is_close, graph.op("Equal", nearest, cells))
    return graph.op("Where", is_level, found, unseen)


def _check_empty_level(schema: Schema, j: int, forests: Sequence[Trees]) -> None:
    if "" not in schema.level_arrays[j]:
        return
    problem = f'The ONNX model takes "" for a gap, but {column_label(schema.names, j)} has'
    remedy = 'Replace "" by a name such as "(empty)", or by a gap, and fit again.'
    if any(_learned_gaps(trees.take(i, i + 1), j) for trees in forests for i in range(len(trees))):
        raise ValueError(f'{problem} a real level "" that the trees tell from gaps. {remedy}')
    warn(
        f'{problem} a real level "". It is read as that level, so this input cannot take gaps. '
        f"Does it need to? {remedy}",
        DataWarning,
    )


def _learned_gaps(tree: Trees, j: int) -> bool:
    """A split that met no gaps has a finite threshold, and sends them after most of its rows."""
    column, left, threshold, missing_left = tree.unpacked()
    n_rows = np.zeros(len(left), np.int64)
    n_rows[left < 0] = tree.leaf_rows
    add_up(left, n_rows)
    splits = np.flatnonzero(column == j)
    most_left = n_rows[left[splits]] > n_rows[left[splits] + 1]
    return bool(np.isinf(threshold[splits]).any() or (missing_left[splits] != most_left).any())
