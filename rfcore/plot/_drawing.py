"""What all plots share: their axes, and labels that fit.

Users' names are drawn with ``parse_math=False``, so that a ``$`` in them stays a ``$``.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, takewhile
from numbers import Integral
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What stays legible in a figure of Matplotlib's default size, judged from the pictures.
LONGEST_FEATURE_NAME = 36
LONGEST_CLASS_NAME = 20
INCHES_PER_BAR = 0.22


def axes_for(ax: Axes | None, height: float | None = None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('rfcore.plot needs Matplotlib: pip install "rfcore[plot]"') from error
    width, default_height = pyplot.rcParams["figure.figsize"]
    return pyplot.subplots(figsize=(width, height or default_height), layout="constrained")[1]


def write_in_full(ax: Axes) -> None:
    """Label ticks 1000.1 and 1000.2, in place of 0.1 and 0.2 with "+1e3" in a corner."""
    from matplotlib.ticker import ScalarFormatter

    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)


def decimals_apart(values: Iterable[float], least: int) -> int:
    """The decimals with which numbers differ from each other, unless only by rounding errors."""
    distinct = {float(f"{each:.12g}") for each in values if math.isfinite(each)}
    enough = (n for n in count(least) if len({round(v, n) for v in distinct}) == len(distinct))
    return next(enough)


def shorten(names: Iterable[Any], limit: int) -> list[str]:
    """Put each name on one line, and cut long ones in the middle: they often differ at an end."""
    lines = [printable(" ".join(str(name).split())) for name in names]
    kept = (limit - 1) // 2
    short = [line if len(line) <= limit else f"{line[:kept]}…{line[-kept:]}" for line in lines]
    meanings = defaultdict(set)
    for label, line in zip(short, lines, strict=True):
        meanings[label].add(line)
    for k, (label, line) in enumerate(zip(short, lines, strict=True)):
        if len(meanings[label]) > 1:  # show the part where they differ instead
            by_place = zip(*meanings[label], strict=False)
            n_shared = sum(1 for _ in takewhile(lambda each: len(set(each)) == 1, by_place))
            start = max(1, n_shared - kept)
            short[k] = f"…{line[start : start + limit - 2]}…"
    return short


def printable(text: str) -> str:
    """Spell out control characters, which no font has and SVG forbids."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def add_legend(ax: Axes, lines: list[Any], labels: list[str], **options: Any) -> None:
    """A legend of users' names. Matplotlib would drop those that start with an underscore."""
    legend = ax.legend(lines, [" "] * len(lines), fontsize="small", **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def check_top(top: Any) -> None:
    if top is not None and (not isinstance(top, Integral) or top < 1):
        raise ValueError(f"top must be a whole number, 1 or more, or None, but got {top!r}.")


def locate_output(names: list[str] | None, output: Any) -> int:
    """The place of a class or output on a result's last axis."""
    if names is None:
        raise ValueError(f"output={output!r} was given, but the result has only one. Leave it out.")
    if str(output) not in names:
        raise ValueError(
            f"output={output!r} is not a class or output of the result. Use one of "
            f"{names[:10]}{' ...' * (len(names) > 10)}."
        )
    return names.index(str(output))
