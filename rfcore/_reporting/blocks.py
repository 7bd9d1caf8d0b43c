"""What a section is made of. All text is plain, and the template escapes it."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..plot._drawing import shorten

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
        draw(figure.subplots())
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


def percent(share: float) -> str:
    """With the digits that it takes not to read as none or all."""
    gap = min(share, 1 - share)
    digits = max(1, -int(np.floor(np.log10(gap))) - 2) if gap > 1e-9 else 1
    return "–" if np.isnan(share) else f"{share:.{digits}%}"


def amount(value: float) -> str:
    if np.isnan(value):
        return "–"
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:#.3g}" if value else "0"
    return text.replace("-", "−")


def score(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3f}".replace("-", "−")
