"""Time zones, by name: "Asia/Tokyo", "UTC" or an offset such as "+09:00".

Times are microseconds since 1970. An instant counts them in UTC, and a clock as a wall shows them.
"""

import datetime as dt
import zoneinfo
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .errors import ColumnError

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
# Seconds from 1900 to 2100, by the week. Outside them a zone keeps its nearest offset.
_WEEKS = range(-2_208_988_800, 4_102_444_800, 7 * 86_400)


class Offsets(NamedTuple):
    """A zone's history: `offsets[i]` holds before `changes[i]`, and the last one after them all."""

    changes: np.ndarray
    offsets: np.ndarray

    def clock(self, instants: Any) -> Any:
        return instants + self.offsets[self.changes.searchsorted(instants, "right")]

    def instant(self, clocks: Any) -> Any:
        """A time that a change skips or repeats takes the earlier offset, as in `datetime`."""
        changes = self.changes + np.maximum(self.offsets[:-1], self.offsets[1:])
        return clocks - self.offsets[changes.searchsorted(clocks, "right")]


def zone_name(tzinfo: Any, moment: dt.datetime | None = None) -> str | None:
    """The name of a zone, or else its offset at this moment. None if that takes a moment."""
    if name := getattr(tzinfo, "key", None) or getattr(tzinfo, "zone", None):  # zoneinfo, pytz
        return str(name)
    offset = tzinfo.utcoffset(moment)
    return None if offset is None else str(dt.timezone(offset)).removeprefix("UTC") or "UTC"


def rezoned(times: Any, given: str | None, fitted: str | None) -> Any:
    """Bare times are read in the zone of the fit. If it had none, zoned ones by their own clock."""
    if given is None:
        return times if fitted is None else offsets_of(fitted).instant(times)
    return offsets_of(given).clock(times) if fitted is None else times


@lru_cache(maxsize=128)
def offsets_of(zone: str) -> Offsets:
    tzinfo = _tzinfo(zone)
    changes, offsets = [], [_offset(tzinfo, _WEEKS[0])]
    for week in _WEEKS if tzinfo.utcoffset(None) is None else ():
        if (offset := _offset(tzinfo, week)) != offsets[-1]:
            low, high = week - _WEEKS.step, week
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if _offset(tzinfo, middle) == offset else (middle, high)
            changes.append(high)
            offsets.append(offset)
    return Offsets(np.array(changes, float) * 1e6, np.array(offsets) * 1e6)


def zone_that_fits(instants: Sequence[float], zones: Sequence[str]) -> str | None:
    """A zone that shows each instant as its own does. Text knows summer time only by offsets."""
    order = np.argsort(instants)
    picks = order[np.linspace(0, len(order) - 1, 1000).astype(int)].tolist()
    seconds = np.clip(np.asarray(instants) // 1e6, _WEEKS[0], _WEEKS[-1]).tolist()
    wanted = {seconds[i]: _offset(_tzinfo(zones[i]), seconds[i]) for i in picks}
    for zone in [*sorted(set(zones)), *sorted(zoneinfo.available_timezones())]:
        tzinfo = _tzinfo(zone)
        if all(_offset(tzinfo, second) == offset for second, offset in wanted.items()):
            return zone
    return None


def _tzinfo(zone: str) -> Any:
    try:
        if zone[:1] in "+-":
            return dt.time.fromisoformat(f"00:00{zone}").tzinfo or dt.UTC
        return dt.UTC if zone == "UTC" else zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ColumnError(
            f"the time zone {zone!r} is not known on this machine. Install or upgrade tzdata."
        ) from None


def _offset(tzinfo: dt.tzinfo, second: float) -> float:
    moment: Any = (_EPOCH + dt.timedelta(seconds=second)).astimezone(tzinfo)
    return float(moment.utcoffset().total_seconds())
