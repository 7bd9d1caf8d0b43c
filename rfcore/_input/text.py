"""Numbers and dates written as text."""

import datetime as dt
import re

from .cells import Instant, instant, show
from .errors import ColumnError

# Stricter than float(), which would take the code "2020_01" for a number.
_NUMBER = re.compile(
    r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A
)
_LEADING_ZERO = re.compile(r"\s*[+-]?0\d")
# Stricter than fromisoformat(), which takes any character between date and time.
_ISO_DATE = re.compile(r"\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?)(?:[T ]\d.*)?", re.A)
_ISO_MONTH = re.compile(r"\d{4}-\d\d", re.A)

_DIGITS = r"(?:\d{1,3}(?:[.,'’\s]\d\d)*(?:[.,'’\s]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+"
_SIGN = r"[-+−(]?"
_CURRENCY = r"(?:[$€£¥₹]|R\$|USD|EUR|GBP|CHF)"
_LIKE_NUMBER = re.compile(
    rf"'?{_SIGN}(?:{_CURRENCY}\s?{_SIGN})?(?:{_DIGITS})(?:e[-+]?\d+)?(?:\s?(?:%|{_CURRENCY}))?[-)]?",
    re.I,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:\d{4}|\d\d)"
_LIKE_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
    r"|\d{4}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ ,]*{_YEAR}"
    rf"|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?[-, ]+{_YEAR})"
    r"(?:(?:T|,? )\d\d?[:.]\d\d.*)?",
    re.I,
)
_AS_CATEGORY = (
    "or, if the values are labels, name it in categorical_features or give it a category dtype."
)


def parse_number(text: str) -> float | None:
    """Return the number that the text spells, or None."""
    text = text.strip()
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_date(text: str) -> Instant | None:
    """Return the moment that the text spells in ISO 8601, or None."""
    text = text.strip()
    if _ISO_MONTH.fullmatch(text):
        text += "-01"
    if not _ISO_DATE.fullmatch(text):
        return None
    try:
        return instant(dt.datetime.fromisoformat(text))
    except ValueError:
        return None


def kind_of_text(texts: list[str]) -> str:
    """Decide from its distinct values whether text is "number", "datetime" or "category"."""
    if all(parse_number(text) is not None for text in texts):
        return "category" if any(map(_LEADING_ZERO.match, texts)) else "number"
    if all(parse_date(text) is not None for text in texts):
        return "datetime"
    _refuse_near_misses(texts)
    return "category"


def _refuse_near_misses(texts: list[str]) -> None:
    """Refuse mostly numbers or dates, which as categories would silently lose their order."""
    numbers, dates = [], []
    for text in map(str.strip, texts):
        if _LIKE_NUMBER.fullmatch(text):
            numbers.append(text)
        elif _LIKE_DATE.fullmatch(text) or parse_date(text) is not None:
            dates.append(text)
    if 2 * (len(numbers) + len(dates)) <= len(texts):
        return
    if len(numbers) >= len(dates):
        culprit = min(text for text in texts if parse_number(text) is None)
        raise ColumnError(
            f"most of the text looks like numbers, but {show(culprit)} is not a plain number such "
            f"as '-1234.5'. Convert the column to numbers, with None for gaps, {_AS_CATEGORY}"
        )
    culprit = min(text for text in texts if parse_date(text) is None)
    raise ColumnError(
        f"most of the text looks like dates, but {show(culprit)} is not an ISO 8601 date such as "
        f"'2024-03-04'. Convert the column to dates, with None for gaps, {_AS_CATEGORY}"
    )
