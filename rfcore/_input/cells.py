"""Single cells, reduced from the types of every library to a few plain ones."""

import datetime as dt
import numbers
import reprlib
import sys
from decimal import Decimal
from typing import Any

import numpy as np

from .errors import ColumnError
from .zones import zone_name


class Instant(float):
    """Microseconds since 1970: in UTC if it has a `zone`, and otherwise by its own clock."""

    zone: str | None = None

    @classmethod
    def at(cls, count: float, zone: str | None) -> "Instant":
        moment = cls(count)
        if zone is not None:
            moment.zone = zone
        return moment


class Span(float):
    """A duration in microseconds."""


# None is missing. A value's family says what it can be compared with.
Value = bool | int | float | str | None
FAMILIES: dict[type, str] = {
    bool: "number",
    int: "number",
    float: "number",
    str: "text",
    Instant: "datetime",
    Span: "duration",
}
_PLAIN_TYPES = frozenset(FAMILIES) - {float}  # a float may be NaN
FAMILY_WORDS = {"number": "numbers", "text": "text", "datetime": "dates", "duration": "durations"}

_EPOCH = dt.datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)


def plain_value(cell: Any) -> Value:
    """Reduce a cell to one of the types in `FAMILIES`, or to None if it is missing."""
    if cell is None or type(cell) in _PLAIN_TYPES:
        return cell
    if isinstance(cell, (float, np.floating)):
        return float(cell) if cell == cell else None
    if isinstance(cell, str):
        return str.__str__(cell)  # a str enum's own __str__ gives its name, not its value
    if isinstance(cell, (np.datetime64, np.timedelta64)):  # timedelta64 is also an np.integer
        if np.isnat(cell):
            return None
        count = microseconds(np.array([cell]))[0]
        return Instant(count) if isinstance(cell, np.datetime64) else Span(count)
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, (int, np.integer)):
        return int(cell)
    if isinstance(cell, (dt.date, dt.timedelta, dt.time)):
        return _plain_time(cell)
    if isinstance(cell, Decimal):
        if cell.is_nan():
            return None
        number = float(cell)
        # Databases hand out long identifiers as decimals, and float64 would merge them.
        return int(cell) if number.is_integer() and cell == cell.to_integral_value() else number
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return _plain_rarity(cell)


def _plain_time(cell: dt.date | dt.timedelta | dt.time) -> Value:
    if hasattr(cell, "asm8"):  # pandas' Timestamp, Timedelta and NaT
        value: Any = plain_value(cell.asm8)
        if isinstance(cell, dt.datetime) and value is not None and cell.tzinfo:
            value.zone = zone_name(cell.tzinfo, cell)
        return value
    if isinstance(cell, dt.timedelta):
        return Span(cell // _MICROSECOND)
    if isinstance(cell, dt.time):
        return Span(((cell.hour * 60 + cell.minute) * 60 + cell.second) * 10**6 + cell.microsecond)
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime(cell.year, cell.month, cell.day)
    return instant(cell)


def _plain_rarity(cell: Any) -> Value:
    if cell is np.ma.masked:
        return None
    if isinstance(cell, numbers.Real):
        return float(cell)
    if isinstance(cell, numbers.Complex):
        raise complex_error()
    if pandas := sys.modules.get("pandas"):
        if cell is pandas.NA:
            return None
        if isinstance(cell, pandas.Period):
            return plain_value(cell.start_time)
        if isinstance(cell, pandas.Interval):
            return interval_text(cell.left, cell.right, cell.closed)
    raise ColumnError(
        f"{reprlib.repr(cell)} is a {type(cell).__name__}. Each cell of this argument must be a "
        "string, a number, a date, a duration or missing. Convert the column or drop it.",
        TypeError,
    )


def interval_text(left: Any, right: Any, closed: str) -> str:
    """Write a bin as a level. `closed` is "left", "right", "both" or "neither"."""
    # pandas turns whole ends into floats beside a gap, so its own text is not stable.
    ends = ", ".join(str(end).removesuffix(".0") for end in (left, right))
    return f"{'(['[closed in ('left', 'both')]}{ends}{')]'[closed in ('right', 'both')]}"


def complex_error() -> ColumnError:
    """Return the refusal of complex numbers."""
    return ColumnError(
        "there are complex numbers. Complex data not supported: pass the real and imaginary parts "
        "as two columns."
    )


def instant(moment: dt.datetime) -> Instant:
    """Count microseconds since 1970."""
    if moment.utcoffset() is None:
        return Instant((moment - _EPOCH) // _MICROSECOND)
    return Instant.at((moment - _EPOCH_UTC) // _MICROSECOND, zone_name(moment.tzinfo, moment))


def microseconds(times: np.ndarray) -> np.ndarray:
    """Turn datetime64 or timedelta64 of any unit into float64 microseconds, NaT into NaN."""
    unit, _ = np.datetime_data(times.dtype)
    # Coarse units are scaled as floats, because far dates overflow int64 microseconds.
    if unit in ("us", "ns", "ps", "fs", "as"):
        unit, scale = "us", 1.0
    else:
        unit, scale = ("ms", 1e3) if unit == "ms" else ("s", 1e6)
    counts = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64) * scale
    counts[np.isnat(times)] = np.nan
    return counts


def show(value: Any) -> str:
    """Write a value for a message."""
    if isinstance(value, Instant):
        text = str(np.datetime64(int(value // 10**6), "s")).replace("T", " ")
        text += f".{int(value % 10**6):06}" if value % 10**6 else ""
        return f"{text} UTC" if value.zone else text
    if isinstance(value, Span):
        return f"{value / 1e6:g} s"
    return repr(value[:60] + "...") if isinstance(value, str) and len(value) > 60 else repr(value)
