"""Hands a group's figures to asv."""

import traceback
from collections.abc import Callable
from typing import Any

from .columns import Column, Row

Cache = dict[str, Row | str]  # by case: its figures, or why it failed


def measure_all(measure: Callable[[str], Row], cases: list[str]) -> Cache:
    """A failed case fails its own figures only, so minutes spent on the others are not lost."""
    cache: Cache = {}
    for case in cases:
        try:
            cache[case] = measure(case)
        except Exception:
            cache[case] = traceback.format_exc()
    return cache


def tracker(cases: list[str], tables: dict[str, list[Column]]) -> Any:
    """An asv benchmark with one value for each case and each figure that the tables need."""

    def track_figure(cache: Cache, case: str, figure: str) -> float:
        row = cache[case]
        if isinstance(row, str):
            raise RuntimeError(row)
        return float(row[figure])

    names = {name for columns in tables.values() for column in columns for name in column.figures}
    vars(track_figure).update(
        params=[cases, sorted(names)], param_names=["case", "figure"], skip_benchmark=not cases
    )
    return track_figure


def named(quantity: str, by_contestant: dict[str, float]) -> Row:
    return {f"{contestant} {quantity}": value for contestant, value in by_contestant.items()}
