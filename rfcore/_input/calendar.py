"""The calendar parts of a date: where it stands in its day, week, month and year."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .fields import Part
from .zones import offsets_of

DAY = 86_400  # seconds
# By part, the seconds that training must span for it to recur. Half a cycle would only repeat what
# the instant says; from most of one, later rows find their like at the start of training.
_LEAST_SPANS = {
    "time of day": 0.8 * DAY,
    "weekday": 0.8 * 7 * DAY,
    "day of month": 0.8 * 31 * DAY,
    "day of year": 0.8 * 365 * DAY,
}
_LEAST_ROWS = 20  # among fewer, a part would only fit by chance
CALENDAR_PARTS = tuple(_LEAST_SPANS)


def calendar_of(clocks: Any, floor: Callable[[Any], Any] = np.floor) -> dict[str, Any]:
    """All parts of microseconds on a wall clock.

    The time of day is in seconds, and Monday is 0. Days count from 1, those of the year as in a
    leap year, so that 25 December is always 360. It takes only arithmetic and `floor`, so that an
    ONNX graph can follow the same steps.
    """
    seconds = floor(clocks / 1e6)
    days = floor(seconds / DAY)
    # The calendar repeats every 400 years. Years that start on 1 March end with their leap day.
    since_0000 = days + 719_468
    day = since_0000 - floor(since_0000 / 146_097) * 146_097
    year = floor((day - floor(day / 1460) + floor(day / 36_524) - floor(day / 146_096)) / 365)
    since_march = day - (year * 365 + floor(year / 4) - floor(year / 100))
    month = floor((since_march * 5 + 2) / 153)  # five months have 153 days
    return {
        "time of day": seconds - days * DAY,
        "weekday": days + 3 - floor((days + 3) / 7) * 7,
        "day of month": since_march - floor((month * 153 + 2) / 5) + 1,
        "day of year": since_march + 61 - floor(since_march / 306) * 366,
    }


def calendar_cells(instants: np.ndarray, parts: Sequence[Part]) -> list[np.ndarray]:
    """Each part's cells. A gap stays one."""
    instants = instants.astype(float, copy=False)
    with np.errstate(invalid="ignore"):  # an infinite date has no parts
        by_zone = {
            zone: calendar_of(instants if zone is None else offsets_of(zone).clock(instants))
            for zone in {part.zone for part in parts}
        }
    return [by_zone[part.zone][part.name] for part in parts]


def recurring_parts(instants: np.ndarray, zone: str | None) -> tuple[Part, ...]:
    """The parts that vary among some dates, and come round again within them."""
    known = instants[np.isfinite(instants)]
    span = np.ptp(known) / 1e6 if len(known) >= _LEAST_ROWS else 0
    parts = [Part(name, zone) for name, least in _LEAST_SPANS.items() if span >= least]
    cells = calendar_cells(known, parts)
    return tuple(part for part, own in zip(parts, cells, strict=True) if np.ptp(own) > 0)
