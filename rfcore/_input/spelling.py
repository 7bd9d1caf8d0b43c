"""What two spellings of one level have in common, such as 7 and "7", or "Oslo" and " oslo"."""

import re
import unicodedata
from collections.abc import Hashable

from .cells import Value
from .dates import parse_date
from .text import BOOLEANS, parse_exact_number

_INTERVAL = re.compile(r"([(\[])([^,]+), ?([^,]+)([)\]])")


def parse_as(text: str, family: str) -> Value:
    """Return the number or date that the text spells, or None."""
    if family == "number":
        number = parse_exact_number(text)
        return BOOLEANS.get(text.strip()) if number is None else number
    return parse_date(text) if family == "datetime" else None


def parse_interval(text: str) -> Hashable | None:
    """Return the brackets and ends of a bin, which "(0, 9]" and "(0.0, 9.0]" share."""
    if match := _INTERVAL.fullmatch(text):
        for family in ("number", "datetime"):
            left, right = parse_as(match[2], family), parse_as(match[3], family)
            if left is not None and right is not None:
                return match[1], left, right, match[4]
    return None


def gist(text: str) -> Hashable:
    """Return what is left of a text without its case, spacing and way of writing numbers."""
    if (interval := parse_interval(text)) is not None:
        return interval
    if (number := parse_exact_number(text)) is not None and number == number:
        return number
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
