"""One tree as rules that a person can read."""

import datetime as dt
import math
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._base.text import printable
from .._input import Schema
from .._input.dates import MONTHS, WEEKDAYS
from .._model.model import Model
from .tree_arrays import TreeArrays

_MOST_LEVELS = 6  # named in one rule
_LEAST_DIGITS = 6
_INDENT = "|   "


class _Reach(NamedTuple):
    """The values of one column that can arrive at a node: above `low`, up to `high`, and gaps."""

    low: float = -math.inf
    high: float = math.inf
    gaps: bool = True


def tree_text(
    model: Model,
    arrays: TreeArrays,
    max_depth: int | None,
    least_rows: int = 0,
    named: Mapping[int, np.ndarray] | None = None,
) -> str:
    """The rules of a model of one tree.

    A split with fewer than `least_rows` on a side is cut off. `named` marks, by column, the only
    levels that may be written out; a column of numbers in it shows no thresholds.
    """
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise ValueError(f"max_depth must be an int from 0 up, or None for all. Got {max_depth!r}.")
    writer = _Writer(model, arrays, named or {})
    return "\n".join(writer.lines(math.inf if max_depth is None else max_depth, least_rows))


def tree_column_name(schema: Schema, column: int, has_word: bool = True) -> str:
    """Such as `price`, `weekday of start` or `message has "prize"`."""
    source, part = int(schema.sources[column]), schema.part_at(column)
    name = f"x{source}" if schema.names is None else printable(schema.names[source])
    if schema.kinds[source] != "text":
        return f"{part.name} of {name}" if part else name
    if part is None:
        return f"word count of {name}"
    is_number = part.name.startswith("#")
    word = f"a {len(part.name)}-digit number" if is_number else f'"{printable(part.name)}"'
    return f"{name} {'has' if has_word else 'lacks'} {word}"


class _Writer:
    def __init__(self, model: Model, arrays: TreeArrays, named: Mapping[int, np.ndarray]) -> None:
        self._model, self._arrays, self._named = model, arrays, named
        self._spreads = np.ptp(arrays.value[:, :, 0], axis=0)
        self._scores = model.trees.scores_of(0)
        self._spans: dict[int, float] = {}

    def lines(self, max_depth: float, least_rows: int) -> Iterator[str]:
        arrays = self._arrays
        # A stack, since a tree may be deeper than Python recurses.
        waiting: list[tuple[int, int, str, Mapping[int, _Reach]]] = [(0, 0, "all rows", {})]
        while waiting:
            node, depth, rule, reaches = waiting.pop()
            left = int(arrays.children_left[node])
            is_small = left >= 0 and arrays.n_node_samples[left : left + 2].min() < least_rows
            cut = " ..." if is_small or (left >= 0 and depth == max_depth) else ""
            yield f"{_INDENT * depth}{rule}: {self._outcome(node)}{cut}"
            if left < 0 or cut:
                continue
            column, threshold = int(arrays.feature[node]), float(arrays.threshold[node])
            reach, gaps_left = reaches.get(column, _Reach()), bool(arrays.missing_go_to_left[node])
            lower = _Reach(reach.low, min(reach.high, threshold), reach.gaps and gaps_left)
            upper = _Reach(max(reach.low, threshold), reach.high, reach.gaps and not gaps_left)
            for child, own, sign in ((left + 1, upper, ">"), (left, lower, "<=")):
                rule = self._rule(column, sign, threshold, own)
                waiting.append((child, depth + 1, rule, {**reaches, column: own}))

    def _outcome(self, node: int) -> str:
        values, spreads = self._arrays.value[node], self._spreads
        parts = self._model.task.describe_leaf(values, lambda k, v: _number(v, spreads[k]))
        n_rows = self._arrays.n_node_samples[node]
        return f"{', '.join(parts)} ({n_rows:,} row{'s' * int(n_rows != 1)})"

    def _rule(self, column: int, sign: str, threshold: float, reach: _Reach) -> str:
        schema = self._model.schema
        name, part = tree_column_name(schema, column, sign == ">"), schema.part_at(column)
        if column >= schema.n_dense:
            return name
        if threshold == math.inf:
            return f"{name} is {'missing' if sign == '>' else 'present'}"
        if part:
            test = f"{sign} {_calendar_value(part.name, math.floor(threshold))}"
        elif schema.kinds[column] == "category":
            test = self._members(column, reach)
        else:
            test = f"{sign} {self._boundary(column, threshold)}"
            unseen = schema.unseen_positions.get(column, math.nan)
            test += " or unseen" * (reach.low < unseen <= reach.high)
        return f"{name} {test}{' or missing' * reach.gaps}"

    def _members(self, column: int, reach: _Reach) -> str:
        own = self._scores[slice(*self._model.trees.score_start[column : column + 2])]
        scores, levels = own.astype(float), self._model.schema.level_arrays[column]
        inside = (reach.low < scores) & (scores <= reach.high)
        shown = levels[inside & self._named.get(column, True)][:_MOST_LEVELS]
        listed = ", ".join(map(_level, shown))
        if n_more := inside.sum() - len(shown):
            listed += f" and {n_more:,} more" if listed else f"{n_more:,} of the rare levels"
        return f"in {{{listed}}}{' or unseen' * (reach.low < 0 <= reach.high)}"

    def _boundary(self, column: int, threshold: float) -> str:
        """The threshold in the column's own terms."""
        schema = self._model.schema
        kind = schema.kinds[column]
        if kind == "ordered" and 0 <= threshold < len(schema.level_arrays[column]):
            if column in self._named and not self._named[column][int(threshold)]:
                return "a rare level"
            return _level(schema.level_arrays[column][int(threshold)])
        if kind == "number" and column in self._named:
            return "a hidden value"
        if kind in ("datetime", "duration") and abs(threshold) < 2**63:
            time = np.datetime64 if kind == "datetime" else np.timedelta64
            return _level(time(math.floor(threshold), "us"))
        return f"{threshold:.{self._digits(column, threshold)}g}"

    def _digits(self, column: int, threshold: float) -> int:
        """Enough to keep the whole part and a decimal, and the column's thresholds apart."""
        if column not in self._spans:
            own = self._arrays.threshold[self._arrays.feature == column]
            own = own[np.isfinite(own)]
            self._spans[column] = float(own.max()) - float(own.min()) if len(own) else 0
        finest = min(0.1, self._spans[column] / 1000 or 0.1)
        if not 0 < abs(threshold) < 1e16:
            return _LEAST_DIGITS
        needed = math.floor(math.log10(abs(threshold))) - math.floor(math.log10(finest)) + 1
        return min(max(needed, _LEAST_DIGITS), 17)


def _calendar_value(part: str, value: int) -> str:
    if part == "time of day":
        return f"{value // 3600:02}:{value // 60 % 60:02}:{value % 60:02}".removesuffix(":00")
    if part == "weekday":
        return WEEKDAYS[value % 7]
    if part == "day of year":
        day = dt.date(2000, 1, 1) + dt.timedelta((value - 1) % 366)
        return f"{day.day} {MONTHS[day.month - 1]}"
    return str(value)


def _number(value: float, spread: float) -> str:
    """With the digits that show a thousandth of the spread."""
    needed = math.log10(abs(value)) - math.log10(spread) + 4 if value and spread else 0
    return f"{value:.{min(max(int(needed), _LEAST_DIGITS), 15)}g}"


def _level(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto"))
    if isinstance(value, np.timedelta64):
        return f"{'-' * int(value.astype(np.int64) < 0)}{abs(value).item()}"
    return repr(value) if isinstance(value, str) else str(value)
