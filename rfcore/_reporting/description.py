"""The sections on what was fitted, and on which columns."""

import re
from functools import partial
from typing import Any

import numpy as np

from .._estimators.base import default_parameters
from .._input import Matrix, Schema, SparseMatrix
from .._input.matrices import cells_of
from .._inspect.tree_text import tree_column_name
from .._model.model import Model
from ..importance._columns import own_values, show_values
from ..importance._training_rows import has_one_training_set
from ..plot._drawing import shorten
from ..plot._tuning import draw_losses
from .blocks import (
    FULL,
    LONGEST_NAME,
    Block,
    Gallery,
    Paragraph,
    Table,
    amounts,
    counted,
    listing,
    percent,
    picture,
    quoted,
)
from .privacy import CROWD, LEAST_FOR_QUANTILES, blurred, common_levels, is_identifier, quantiles
from .subject import SAMPLE_ROWS, Subject

_MOST_PARTS = 10
_KINDS = {
    "text": "Free text",
    "number": "Number",
    "datetime": "Date",
    "duration": "Duration",
    "ordered": "Ordered levels",
    "category": "Category",
    "ignored": "Ignored",
}
_NOT_OF_THE_MODEL = ("n_jobs", "verbose")
_UNFOLDED_COLUMNS = 20
_MOST_COLUMNS = 500
_LONGEST_LEVEL = 30


def introduction(subject: Subject) -> str:
    model = subject.model
    n_outputs, n_columns = subject.targets.values.shape[1], model.schema.n_columns
    if n_outputs > 1:
        target = f"{n_outputs:,} outputs"
    else:
        target = model.task.description
        if subject.target_name:
            target = f"{quoted(subject.target_name)} ({target})"
    trees = counted(model.n_trees, "decision tree")
    n_fitted = model.runs[0].sampling.n_rows
    rows = f" It was fitted on {counted(n_fitted, 'row')}." * has_one_training_set(model)
    rows += f" This page is about {counted(subject.n_rows, 'held-out row')}." * subject.is_held_out
    return f"A forest of {trees} predicts {target} from {counted(n_columns, 'column')}.{rows}"


def fit(subject: Subject) -> list[Block]:
    model, forest = subject.model, subject.forest
    defaults = default_parameters(forest._public_class)
    changed = [
        f"{name}={_show_parameter(value)}"
        for name, value in forest._parameters().items()
        if name not in _NOT_OF_THE_MODEL and repr(value) != repr(defaults[name])
    ]
    rows = [
        ["Estimator", type(forest).__name__],
        [
            "Parameters",
            ", ".join(changed) + "; all others at their defaults" if changed else "Defaults",
        ],
        *_decisions(subject),
    ]
    if model.chosen:
        rows.append(["Chosen on out-of-bag rows", listing(sorted(model.chosen))])
    if model.steps:
        return [Table([], rows), *_search(model)]
    blocks: list[Block] = [Table([], [*rows, *_trees(model)])]
    # The curve counts all rows alike, and is that of the trees that were scored.
    has_curve = not (isinstance(subject.oob, str) or subject.has_stand_in or subject.is_weighted)
    if has_curve and (losses := subject.out_of_bag().loss_curve) is not None:
        draw = partial(draw_losses, losses, model.task)
        caption = (
            "The out-of-bag error as trees are added. Once it is flat, more trees gain little."
        )
        caption += " This is before calibration." * (not model.link.is_identity)
        blocks.append(Gallery([picture(draw, caption, (FULL, 2.4))]))
    return blocks


def _show_parameter(value: Any) -> str:
    text = getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))
    return shorten([text], LONGEST_NAME)[0]


def _decisions(subject: Subject) -> list[list[str]]:
    model = subject.model
    if len(outputs := model.classes or ()) != 1:
        return []
    classes, vote = outputs[0], model.vote
    rows, rule = [["Classes", listing(map(quoted, classes), 10)]], "The most probable class"
    if len(classes) == 2 and (vote.threshold is not None or subject.lead() == vote.positive):
        rows.append(["Positive class", positive := quoted(classes[vote.positive])])
        if vote.threshold is not None:
            rule = f"{positive} if its probability is at least {vote.threshold:g}"
    return [*rows, ["It predicts", rule]]


def _trees(model: Model) -> list[list[str]]:
    sampling, leaves = model.runs[-1].sampling, np.mean(model.trees.node_counts + 1) / 2
    drawn = "All"
    if sampling.n_draws:
        unit = "row" if sampling.groups is None else "whole group"
        manner = "with" if sampling.replace else "without"
        drawn = f"{counted(sampling.n_draws, unit)}, drawn {manner} replacement"
        drawn += ", with the classes balanced" * (sampling.classes is not None)
        drawn += ", by weight" * (sampling.weights is not None)
    drawn += " (for the newest trees)" * (len(model.runs) > 1)
    rows = [
        [
            "Trees",
            f"{len(model.trees):,}, with {counted(round(leaves), 'leaf', 'leaves')} on average",
        ],
        ["Rows for each tree", drawn],
        [
            "Columns tried at each split",
            f"{model.bagged.max_features:,} of {model.schema.n_drawable:,}",
        ],
    ]
    rows.append(["Smallest leaf", counted(model.bagged.min_leaf, "row")])
    if not model.link.is_identity:
        rows.append(["Probabilities", "Calibrated on the out-of-bag rows"])
    return rows


def _search(blend: Model) -> list[Block]:
    rows = [
        [
            step.name,
            step.settings,
            f"{step.n_trees:,}",
            loss,
            "Yes" if step.kept else "No",
        ]
        for step, loss in zip(blend.steps, amounts(*(s.loss for s in blend.steps)), strict=True)
    ]
    head = ["Step", "Settings", "Trees", "Out-of-bag loss", "Kept"]
    return [*map(Paragraph, blend.notes), Table(head, rows, (2, 3), "The steps of its search")]


def columns(subject: Subject, order: np.ndarray) -> list[Block]:
    matrix, weights, is_part = subject.sample(SAMPLE_ROWS)
    matrix = matrix.as_columns() if isinstance(matrix, SparseMatrix) else matrix
    schema, rows = subject.model.schema, []
    for j in order[:_MOST_COLUMNS].tolist():
        row = [shorten([subject.names[j]], LONGEST_NAME)[0], _KINDS[schema.kinds[j]]]
        if j in subject.ignored:
            rows.append([*row, "", "", "An index or identifier"])
            continue
        cells = cells_of(matrix, j)
        filled = ~np.isnan(cells)
        gaps = "none" if filled.all() else percent(np.average(~filled, weights=weights))
        is_secret = is_identifier(cells, len(subject.distinct), schema, j)
        values = "" if is_secret else _describe(cells, weights, schema, j)
        distinct = f"{len(np.unique(cells[filled])):,}"
        if schema.kinds[j] == "text":
            distinct, values = "", f"A vocabulary of {counted(len(schema.fields[j].parts), 'word')}"
        rows.append([*row, gaps, distinct, values])
    text = (
        "How each column was read, the most important first. Numbers, dates and ordered levels are "
        "split at a threshold, and a category into two sets of levels. A missing value goes to "
        "the side that each split chose for it. Extremes and rare levels are not shown, since they "
        "would point to single rows."
    )
    if is_part:
        text += f" The figures are from a random {len(weights):,} of the rows."
    if len(rows) < len(order):
        text += f" Only the first {len(rows):,} of {len(order):,} columns are listed."
    head, rest = ["Column", "Read as", "Missing", "Distinct", "Values"], rows[_UNFOLDED_COLUMNS:]
    blocks: list[Block] = [Paragraph(text), Table(head, rows[:_UNFOLDED_COLUMNS], (2, 3))]
    blocks += [Table(head, rest, (2, 3), counted(len(rest), "more column"))] * bool(rest)
    return blocks + _parts(subject, matrix)


def _parts(subject: Subject, matrix: Matrix) -> list[Block]:
    schema, shares = subject.model.schema, subject.model.tree_importances
    order = schema.n_columns + np.argsort(-shares[schema.n_columns :], kind="stable")
    rows = [
        [tree_column_name(schema, k), percent(shares[k])]
        for k in order[:_MOST_PARTS].tolist()
        if shares[k] > 0 and np.count_nonzero(cells_of(matrix, k)) >= CROWD
    ]
    text = (
        "The trees also split on the calendar parts of dates and the words of texts. These did the "
        "most for their fit to the training rows. Elsewhere they count toward their own columns."
    )
    return [Paragraph(text), Table(["Part", "Share of the fit"], rows, (1,))] * bool(rows)


def _describe(cells: np.ndarray, weights: np.ndarray, schema: Schema, column: int) -> str:
    kind, levels = schema.kinds[column], schema.levels[column]

    def show(values: np.ndarray) -> list[str]:
        return shorten(show_values(own_values(values, kind, levels)), _LONGEST_LEVEL)

    known = np.isfinite(cells) if levels is None else (cells >= 0) & (cells == cells.round())
    shares, own = weights[known] / weights.sum(), cells[known]
    values, counts = np.unique(own, return_counts=True)
    if len(own) < LEAST_FOR_QUANTILES:
        return ""
    if levels is not None:
        totals = np.bincount(own.astype(np.intp), shares, len(levels))
        common = np.flatnonzero(common_levels(cells, schema, column))
        top = common[np.argsort(-totals[common], kind="stable")[:3]]
        named = [f"{name} ({percent(s)})" for name, s in zip(show(top), totals[top], strict=True)]
        return ", ".join(named + ["…"] * (len(values) > len(top) > 0))
    if len(values) <= 2 and counts.min() >= CROWD:
        return "Always " * (len(values) == 1) + " or ".join(show(values))
    low, median, high = show(blurred(quantiles(own, shares, [0.05, 0.5, 0.95]), own, kind))
    return f"Mostly {low}" if low == high else f"Mostly {low} to {high}, median {median}"
