"""The calendar parts of a date, computed in the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np

from .._input.calendar import calendar_of
from .._input.fields import Part
from .._input.zones import offsets_of
from .graph import Graph


@dataclass(frozen=True)
class _Doubles:
    """A value in the graph, whose arithmetic adds operators."""

    graph: Graph
    name: str

    def _apply(self, kind: str, *others: Any) -> "_Doubles":
        inputs = (each.name if isinstance(each, _Doubles) else float(each) for each in others)
        return _Doubles(self.graph, self.graph.op(kind, self.name, *inputs))

    __add__ = partialmethod(_apply, "Add")
    __sub__ = partialmethod(_apply, "Sub")
    __mul__ = partialmethod(_apply, "Mul")
    __truediv__ = partialmethod(_apply, "Div")
    floor = partialmethod(_apply, "Floor")


def calendar_columns(graph: Graph, instants: str, parts: Sequence[Part]) -> list[str]:
    by_zone = {
        zone: calendar_of(_Doubles(graph, _clocks(graph, instants, zone)), _Doubles.floor)
        for zone in dict.fromkeys(part.zone for part in parts)
    }
    return [by_zone[part.zone][part.name].name for part in parts]


def _clocks(graph: Graph, instants: str, zone: str | None) -> str:
    """Count the zone's changes up to each instant by halving, and add the offset after those."""
    if zone is None:
        return instants
    changes, offsets = offsets_of(zone)
    n_steps = len(changes).bit_length()
    nth_change = graph.constant(np.r_[-np.inf, changes, np.full(2**n_steps, np.nan)])
    count: Any = np.int64(0)
    for step in reversed(range(n_steps)):
        more = graph.op("Add", count, np.int64(2**step))
        has_passed = graph.op("LessOrEqual", graph.op("Gather", nth_change, more), instants)
        count = graph.op("Where", has_passed, more, count)
    return graph.op("Add", instants, graph.op("Gather", offsets, count))
