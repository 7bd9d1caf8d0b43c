"""One schema for a table in parts that are never in one place, as if it were whole."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .checks import check_case
from .columns import Coded, Column, Measured, float_dtype
from .deriving import with_parts
from .encoding import encode
from .errors import ColumnError, Doubt, column_label, refuse, warn_of
from .fields import IGNORED
from .inference import infer
from .reading import blank_schema, open_table
from .schema import Schema

_SAMPLE = 2000  # distinct values that stand for a column which has no levels


@dataclass(frozen=True)
class TableSurvey:
    """What one part holds: by column, its distinct values with their counts."""

    blank: Schema
    marked: set[int]
    columns: list[Coded]
    sampled: set[int]  # the columns of which only some values are listed
    narrow: set[int]  # those that float32 holds


def survey_table(
    X: Any,
    categorical_features: Any,
    whole: Collection[int] = (),
    text_features: Any = None,
    counted: np.ndarray | None = None,
) -> TableSurvey:
    """List all values of the columns that have levels or are in `whole`, and some of others.

    `counted` is as in `read_training`.
    """
    table = open_table(X)
    blank, marked = blank_schema(table, categorical_features, text_features)
    columns, sampled, narrow = [], set(), set()
    for j in range(table.n_columns):
        try:
            column = table.column(j)
        except ColumnError as error:
            raise error.naming(blank.names, j) from None
        if isinstance(column, Measured) and float_dtype(column.values.dtype) is np.float32:
            narrow.add(j)
        is_text = blank.kinds[j] == "text"
        if is_text or j in marked or isinstance(column, Coded):
            column = column.coded().counting(counted)
        if j not in marked and j not in whole and (sample := _sample(column, is_text)) is not None:
            column = sample
            sampled.add(j)
        columns.append(_counted(column.coded()))
    return TableSurvey(blank, marked, columns, sampled, narrow)


def _sample(column: Column, is_text: bool) -> Column | None:
    """Some values that are read as all would be, with the extremes. None if it takes all."""
    rng = np.random.default_rng(0)
    if isinstance(column, Measured):
        cells = column.floats()
        extremes = np.array([np.fmin.reduce(cells), np.fmax.reduce(cells)])
        some = rng.choice(cells, min(len(cells), _SAMPLE * (column.kind == "datetime")), False)
        return Measured(np.r_[extremes, some], column.kind, zone=column.zone)
    with suppress(ColumnError):  # other parts may settle what this one leaves open
        used = column.used()
        if len(used.values) > _SAMPLE:
            field = infer(column, False, is_text)[0]
            if field.levels is None and field.kind != "ignored":
                picks = rng.choice(len(used.values), _SAMPLE, replace=False)
                values = [used.values[i] for i in picks]
                return Coded(np.arange(_SAMPLE), values, weights=used.counts[picks])
    return None


def _counted(column: Coded) -> Coded:
    """The column with one entry for its gaps, and one for each value."""
    column = column if column.declared == "ordered" else column.used()
    weights = np.r_[column.n_rows - column.counts.sum(), column.counts]
    return replace(column, codes=np.arange(-1, len(column.values)), weights=weights, ordinals=None)


def schema_of_parts(surveys: Sequence[TableSurvey]) -> tuple[Schema, np.dtype] | set[int]:
    """The schema and the dtype of its cells, or the columns to survey again as `whole`."""
    first = max(surveys, key=lambda survey: survey.columns[0].n_rows)
    if len({(survey.blank.names, survey.blank.n_columns) for survey in surveys}) > 1:
        raise ValueError("The partitions of X differ in their columns. Make them agree.")
    fields, errors, doubts, again, is_wide = {}, {}, [], set(), False
    for j, kind in enumerate(first.blank.kinds):
        column = _joined([survey.columns[j] for survey in surveys])
        try:
            field = (
                IGNORED
                if kind == "ignored"
                else infer(column, j in first.marked, kind == "text")[0]
            )
            if field.kind == "datetime":
                field = with_parts(field, encode(column, field).cells)
        except ColumnError as error:
            errors[j] = error
            continue
        fields[j] = field
        if field.profile.n_rows and any(j in survey.sampled for survey in surveys):
            again.add(j)
        if field.levels is None and field.kind not in ("ignored", "text"):
            is_wide |= any(j not in survey.narrow for survey in surveys)
        if problem := check_case(field.levels):
            doubts.append(Doubt(column_label(first.blank.names, j), problem))
    refuse(errors, first.blank.names)
    if again:
        return again
    warn_of(doubts)
    return first.blank.with_fields(fields), np.dtype(np.float64 if is_wide else np.float32)


def _joined(parts: list[Coded]) -> Coded:
    values: list[Any] = []
    codes, starts = [], []
    for part in parts:
        codes.append(np.where(part.codes < 0, -1, part.codes + len(values)))
        starts += [len(values) + start for start in part.starts]
        values += part.values
    declared = max((part.declared or "" for part in parts), default="") or None
    weights = np.concatenate([np.asarray(part.weights) for part in parts])
    return Coded(np.concatenate(codes), values, declared, None, tuple(starts), weights)
