"""What a section is made of. All text is plain, and the template escapes it."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..importance._columns import digits_for
from ..plot._drawing import decimals_apart, shorten, write_in_full

HALF, FULL = 4.6, 9.4  # widths in inches, for two pictures to a row or for one
LONGEST_NAME = 80
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script that it has a font for
    "svg.hashsalt": "rfcore",  # the same forest gives the same file
}


class UnavailableError(Exception):
    """The forest cannot supply a section. The message tells the reader why."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # or "heading", "caution", "omitted", "code"


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]
    numeric: Iterable[int] = ()  # the columns to align right
    folded: str = ""  # if given, the line to click on to see the table


@dataclass(frozen=True)
class Picture:
    source: str  # a data URI
    caption: str
    wide: bool


@dataclass(frozen=True)
class Gallery:
    pictures: list[Picture]


Block = Paragraph | Table | Gallery


def picture(draw: Callable[[Any], Any], caption: str, size: tuple[float, float]) -> Picture:
    """Call `draw` with fresh axes. Neither pyplot nor the user's style is involved."""
    from matplotlib import style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(size, layout="constrained")
        draw(ax := figure.subplots())
        write_in_full(ax)
        figure.savefig(file, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
    return Picture(source, caption, size[0] > HALF)


def quoted(name: Any) -> str:
    return f"“{shorten([name], LONGEST_NAME)[0]}”"


def listing(items: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b, c, d and 7 more"."""
    items = list(items)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def percents(*shares: float) -> list[str]:
    """With the digits that it takes to tell them from each other, from none and from all."""
    digits = decimals_apart([0, 100, *(round(100 * each, 9) for each in shares)], 1)
    return ["–" if np.isnan(each) else f"{each:.{digits}%}" for each in shares]


def percent(share: float) -> str:
    return percents(share)[0]


def scores(*values: float) -> list[str]:
    """With the digits that it takes to tell them from each other, from 0 and from 1."""
    digits = decimals_apart([0, 1, *(round(each, 9) for each in values)], 3)
    return ["–" if np.isnan(each) else f"{each:z.{digits}f}".replace("-", "−") for each in values]


def amounts(*values: float, spread: float = 0) -> list[str]:
    """With the digits that it takes to tell them apart, and to show 1% of `spread`."""
    distinct = sorted({float(f"{each:.14g}") for each in values if np.isfinite(each)})
    gaps = [100 * (high - low) for low, high in pairwise(distinct)]
    finest = min(filter(None, [spread, *gaps]), default=0)
    return [_amount(each, digits_for(each, finest, 3)) for each in values]


def _amount(value: float, digits: int) -> str:
    if np.isnan(value):
        return "–"
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    if 100 <= abs(value) < 1e15:
        text = f"{value:,.{max(0, digits - len(str(int(abs(value)))))}f}"
    return text.replace("-", "−")
