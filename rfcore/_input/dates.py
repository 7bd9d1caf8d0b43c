"""Dates written as text. Their fields are put in ISO order, and `datetime` judges the rest."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .cells import Instant, instant

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
ORDERS = ("dmy", "mdy", "ymd")
FIRST_YEAR = 1969  # of the hundred that two digits stand for, as in strptime

_ANY_ORDER = {order: order for order in ORDERS}
_MONTH_IN_THE_MIDDLE = _ANY_ORDER | {"mdy": "dmy"}
_MONTH_NUMBERS = {
    name[:n].lower(): str(k) for k, name in enumerate(MONTHS, 1) for n in (3, 4, len(name))
}
# Stricter than fromisoformat(), which takes any character between date and time.
_ISO = re.compile(r"\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?)(?:[T ]\d.*)?", re.A)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"(\d{4}|\d\d)"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:"
    r"(\d{4}|\d\d?)[-/.年] ?(\d\d?)[-/.月] ?(\d{4}|\d\d?)[.日]?"
    rf"|(\d{{4}}|\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?({_MONTH})\.?[-/ ,]*(\d{{4}}|\d\d?)"
    rf"|({_MONTH})\.?[-/ ]+{_DAY}[-/, ]+{_YEAR}"
    rf"|()({_MONTH}|\d\d?(?=/))\.?[-/ ,]+(\d{{4}})|(\d{{4}})-(\d\d)()"
    r")(?:(?:T|,? +|:| at )(?P<time>\d\d?(?:[:.]\d\d| ?[ap]m).*))?",
    re.I | re.A,
)
_YEAR_AFTER_TIME = re.compile(r"([A-Za-z ]+\d\d?) (\d\d:\S+(?: \S+)?) (\d{4})")  # as from ctime
_TIME = re.compile(
    r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)? ?([ap]m)? ?(z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?", re.I
)


class Written(NamedTuple):
    """A text that looks like a date. It has a `moment` if it needs no notation to be read."""

    moment: Instant | None
    fields: tuple[str, ...] = ()  # three numbers
    # By the column's order, that of the fields. With a month's name, day and month never swap.
    orders: Mapping[str, str] = _ANY_ORDER
    time: str = ""

    def read(self, order: str, first_year: int) -> Instant | None:
        if self.moment is not None or not self.fields:
            return self.moment
        year, month, day = (self.fields[self.orders[order].index(letter)] for letter in "ymd")
        if len(year) == 2:
            year = str(first_year + (int(year) - first_year) % 100)
        return _from_iso(f"{year}-{month:0>2}-{day:0>2}T{self.time}") if len(year) == 4 else None


def split_date(text: str) -> Written | None:
    """None unless a person would take the text for a date, even an impossible one."""
    text = text.strip().replace("\u202f", " ").replace("\xa0", " ")
    if _ISO.fullmatch(text) and (moment := _from_iso(text)) is not None:
        return Written(moment)
    if late := _YEAR_AFTER_TIME.fullmatch(text):
        text = f"{late[1]} {late[3]} {late[2]}"
    if (match := _DATE.fullmatch(text)) is None:
        return None
    fields = [each for each in match.groups()[:-1] if each is not None]
    names_month = not all(map(str.isdigit, fields))
    if fields[0].isalpha():
        fields[:2] = fields[1], fields[0]
    has_no_day, has_long_year = "" in fields, max(map(len, fields[::2])) == 4
    if not has_long_year and len(fields[2]) < 2:  # a version, such as 1.2.3
        return None
    fields = [_MONTH_NUMBERS.get(each.lower(), each or "1") for each in fields]
    written = Written(None, tuple(fields), _ANY_ORDER, _iso_time(match["time"]))
    if len(fields[0]) == 4 or (names_month and has_long_year):
        moment = written.read("ymd" if len(fields[0]) == 4 else "dmy", FIRST_YEAR)
        return None if moment is None and has_no_day else Written(moment)
    return written._replace(orders=_MONTH_IN_THE_MIDDLE) if names_month else written


def parse_date(text: str) -> Instant | None:
    """Return the moment that the text spells under every notation, or None."""
    return written.moment if (written := split_date(text)) else None


def likely_orders(dates: Sequence[Written]) -> tuple[str, ...]:
    """A year of two digits seldom comes first: only if it is no day, or the last field is one."""
    first, last = ({int(each.fields[k]) for each in dates if each.fields} for k in (0, 2))
    return ORDERS if max(first, default=0) > 31 or len(last) > max(12, len(first)) else ORDERS[:2]


def first_year_of(dates: Sequence[Written], order: str) -> int | None:
    """The start of the hundred years that leaves no jump among years of two digits, if any."""
    texts = {each.fields[order.index("y")] for each in dates if each.fields}
    if not (years := sorted(int(year) for year in texts if len(year) == 2)):
        return None
    gaps = np.diff([*years, years[0] + 100])
    latest = FIRST_YEAR + (years[gaps.argmax()] - FIRST_YEAR) % 100
    return latest + int(gaps.max()) // 2 - 99


def _from_iso(text: str) -> Instant | None:
    try:
        return instant(dt.datetime.fromisoformat(text))
    except ValueError:
        return None


def _iso_time(text: str | None) -> str:
    """What is no time comes back as "?", which no date can have."""
    if (match := _TIME.fullmatch(text or "0")) is None:
        return "?"
    hour, (rest, half, name, offset) = int(match[1]), match.groups()[1:]
    if half:
        if not 1 <= hour <= 12:
            return "?"
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return f"{hour:02}{rest or ':00'}{offset or 'Z' * bool(name)}"
