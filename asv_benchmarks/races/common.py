"""What the races share: the command line, the clock and the Markdown table."""

import argparse
import math
import re
import sys
import time
from collections.abc import Callable, Iterable
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

Row = dict[str, float]  # one case's figures, under names such as "rfcore fit"


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name in "parts", "tables", "peers":
        text = f"only the {name} whose names match"
        parser.add_argument(f"--{name}", default="", metavar="REGEX", help=text)
    return parser


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(pattern, name)]


def timed(call: Callable[..., Any], *arguments: Any, repeats: int = 1) -> float:
    """The best time, in seconds."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        call(*arguments)
        best = min(best, time.perf_counter() - start)
    return best


def named(contestant: str, figures: Row) -> Row:
    return {f"{contestant} {name}": value for name, value in figures.items()}


class Column(NamedTuple):
    title: str
    value: Callable[[Row], float]
    form: str = "{:.4f}"
    mean: Callable[[list[float]], float] | None = fmean
    worst: Callable[[list[float]], float] | None = None
    may_be_worst: Callable[[Row], bool] = lambda row: True


def figure(name: str, form: str = "{:.4f}", worst: Any = None) -> Column:
    return Column(name, lambda row: row[name], form, fmean, worst)


def amount(name: str, unit: str) -> Column:
    """Of seconds or bytes."""
    factor = {"s": 1, "ms": 1e3, "µs": 1e6, "MB": 1e-6}[unit]
    return Column(f"{name}, {unit}", lambda row: row[name] * factor, "{:,.3f}", None)


def ratio(title: str, top: str, bottom: str, worst: Any = min, least_top: float = 0) -> Column:
    """A case whose `top` is under `least_top` counts in the mean, but not as the worst."""

    def value(row: Row) -> float:
        return row[top] / row[bottom] if row[top] and row[bottom] else math.nan

    form = "{:.2f}×" if worst is min else "{:.3f}×"
    return Column(title, value, form, geometric_mean, worst, lambda row: row[top] >= least_top)


class Part(NamedTuple):
    """One table of a race: its rows, how to measure one of them, and its columns."""

    cases: Iterable[str]
    measure: Callable[[str], Row]
    columns: list[Column]


def run(parts: dict[str, Part], options: argparse.Namespace) -> None:
    for title in matching(options.parts, parts):
        cases, measure, columns = parts[title]
        rows = {}
        for case in matching(options.tables, cases):
            print(f"{title}: {case}", file=sys.stderr)
            rows[case] = measure(case)
        if rows:
            print(f"## {title}\n\n{markdown(rows, columns)}\n", flush=True)


def markdown(rows: dict[str, Row], columns: list[Column]) -> str:
    """Means of ratios are geometric. The columns of a peer that did not run are left out."""
    table = [["", "---", *rows, "**Mean**", "**Worst**"]]
    for title, value, form, mean, worst, may_be_worst in columns:
        try:
            values = [value(row) for row in rows.values()]
        except KeyError:
            continue
        cells = [title, "---:", *map(form.format, values)]
        eligible = [value(row) for row in rows.values() if may_be_worst(row)]
        for summarize, sample in (mean, values), (worst, eligible):
            cells.append(f"**{form.format(summarize(sample))}**" if summarize and sample else "")
        table.append(cells)
    lines = [line for line in zip(*table, strict=True) if any(line[1:])]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
