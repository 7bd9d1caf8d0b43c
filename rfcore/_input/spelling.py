"""The plain forms in which two spellings of one level agree, from the strictest to the loosest."""

import math
import re
import unicodedata
from collections.abc import Hashable

from .amounts import BOOLEANS, parse_exact_number
from .cells import FAMILIES, Value
from .dates import parse_date

# How libraries write a missing value when they turn a column into text.
GAP_TEXTS = ("", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaT", "None", "null", "NULL")
GAP_WORDS = frozenset(map(str.casefold, GAP_TEXTS))

_INTERVAL = re.compile(r"([(\[])([^,]+), ?([^,]+)([)\]])")
_OUTER = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+\Z")


def tidy(text: str, form: str = "NFC") -> str:
    """The text as a level is stored: composed, and without outer spaces, visible or not."""
    if text.isascii():
        return text.strip()
    return _OUTER.sub("", unicodedata.normalize(form, text))  # type: ignore[arg-type]


def plain(text: str) -> str:
    """Texts with one plain form are one level."""
    return text.strip() if text.isascii() else tidy(text, "NFKC")


def folded(text: str) -> str:
    """The plain form without its case and its runs of spaces."""
    return " ".join(plain(text).casefold().split())


def parse_as(text: str, family: str) -> Value:
    """Return the number or date that the text spells, or None."""
    if family == "number":
        number = parse_exact_number(text)
        return BOOLEANS.get(text.strip()) if number is None else number
    return parse_date(text) if family == "datetime" else None


def meaning(value: Value) -> tuple[str, Hashable] | None:
    """The family and the value that 7, "7.0" and "007" share, or "(0, 9]" and "(0.0, 9.0]"."""
    if not isinstance(value, str):
        return FAMILIES[type(value)], value
    for family in ("number", "datetime"):
        if (parsed := parse_as(value, family)) is not None:
            # A flight code such as 9E2924 overflows, and is no spelling of infinity.
            is_lost = parsed != parsed or (
                parsed in (math.inf, -math.inf) and "n" not in value.lower()
            )
            return None if is_lost else (family, parsed)
    if match := _INTERVAL.fullmatch(value):
        left, right = meaning(match[2]), meaning(match[3])
        return left and right and ("bin", (match[1], left, right, match[4]))
    return None
