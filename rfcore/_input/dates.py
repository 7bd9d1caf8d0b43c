"""Dates written as text."""

import datetime as dt
import re

from .cells import Instant, instant

# Stricter than fromisoformat(), which takes any character between date and time.
_ISO_DATE = re.compile(r"\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?)(?:[T ]\d.*)?", re.A)
_ISO_MONTH = re.compile(r"\d{4}-\d\d", re.A)

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {name[:n]: k for k, name in enumerate(_MONTH_NAMES, 1) for n in (3, 9)} | {"sept": 9}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
# A year of four digits comes first, or the month is a word, so each has one reading.
_UNAMBIGUOUS = [
    re.compile(_WEEKDAY + date + _TIME, re.I | re.A)
    for date in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?[-/ ,]*(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+(?P<year>\d{4})",
    )
]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR = r"(?:\d{4}|\d\d)"
_LIKE_DATE = re.compile(
    rf"{_WEEKDAY}(?:\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
    r"|\d{4}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ ,]*{_YEAR}"
    rf"|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?[-, ]+{_YEAR})"
    r"(?:(?:T|,? )\d\d?[:.]\d\d.*)?",
    re.I,
)


def parse_date(text: str) -> Instant | None:
    """Return the moment that the text spells, or None if it spells none or could spell two."""
    text = text.strip()
    if _ISO_MONTH.fullmatch(text):
        text += "-01"
    if _ISO_DATE.fullmatch(text) and (moment := _parse_iso(text)) is not None:
        return moment
    for pattern in _UNAMBIGUOUS:
        if match := pattern.fullmatch(text):
            return _parse_parts(match)
    return None


def looks_like_date(text: str) -> bool:
    """Whether a person would take the text for a date, even an ambiguous or impossible one."""
    return bool(_LIKE_DATE.fullmatch(text)) or parse_date(text) is not None


def _parse_iso(text: str) -> Instant | None:
    try:
        return instant(dt.datetime.fromisoformat(text))
    except ValueError:
        return None


def _parse_parts(parts: re.Match[str]) -> Instant | None:
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.get(parts["month"].lower())
    hour, half, zone = int(parts["hour"] or 0), parts["half"], parts["zone"] or ""
    if month is None or (half and not 1 <= hour <= 12):
        return None
    if half:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    time = f"{hour:02}{parts['rest'] or ':00'}{'Z' if zone.isalpha() else zone}"
    return _parse_iso(f"{parts['year']}-{month:02}-{int(parts['day']):02}T{time}")
