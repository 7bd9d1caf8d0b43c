"""Reads right-censored lifetimes: whether each row's event was seen, and at what time."""

import re
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from .._base.warn import DataWarning, warn
from .labels import as_array, as_real_targets

MAX_TIME = 1e100  # sums of times stay finite
_FORMS = "a structured array or a table of two columns: the event, then the time"
_EVENT_NAMES = re.compile("event|status|censor|dea[dt]|died", re.IGNORECASE)
_TIME_NAMES = re.compile("time|duration|tenure|days|weeks|months|years", re.IGNORECASE)


class Lifetimes(NamedTuple):
    events: np.ndarray  # bool; False where the row was censored
    times: np.ndarray  # float64, of the event or of the censoring

    def turns(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times, and each row's turn: twice its time's place, plus 1 if censored.

        Turns are the order in which rows leave: one censored at the time of an event was
        still at risk of it.
        """
        distinct, places = np.unique(self.times, return_inverse=True)
        return distinct, 2 * places + ~self.events


def read_lifetimes(y: Any, name: str = "y") -> Lifetimes:
    if y is None:
        raise ValueError(f"Survival requires {name} to be passed, but the target {name} is None.")
    columns = named_columns(y)
    if columns is None:
        cells = as_array(y, name)
        columns = dict(enumerate(cells.reshape(len(cells), -1).T))
    if len(columns) != 2:
        raise ValueError(f"{name} has {len(columns)} column(s). Pass {_FORMS}.")
    if "censored" in str(first := next(iter(columns))).lower().replace("uncensored", ""):
        warn(
            f"The column {first!r} of {name} is read as the event: True or 1 where it happened. If "
            "it marks the censored rows instead, pass its opposite. If not, rename it.",
            DataWarning,
        )
    names = (f"The {role} column of {name}" for role in ("event", "time"))
    return pair_lifetimes(*columns.values(), *names)


def named_columns(y: Any) -> dict[Any, Any] | None:
    """The fields of a structured array, or the columns of a frame. None for anything else."""
    if isinstance(y, np.ndarray):
        return y.dtype.names and {field: y[field] for field in y.dtype.names}
    import narwhals.stable.v2 as nw

    frame = nw.from_native(y, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {each.name: each.to_native() for each in frame.iter_columns()}
    return None


def warn_of_lifetimes(y: Any, values: np.ndarray) -> None:
    """Two real targets may be an event and its time, whose censoring a regression would ignore."""
    names = list(getattr(y, "column_names", None) or getattr(y, "columns", ()))
    for (event, flags), (time, _) in permutations(zip(names, values.T, strict=False), 2):
        if _EVENT_NAMES.search(str(event)) and _TIME_NAMES.search(str(time)) and _are_flags(flags):
            warn(
                f"y has the columns {event!r} and {time!r}, which are fitted as two numbers. If "
                "they are an event and its time, censored rows will be taken for short lives: use "
                "RandomSurvivalForest. If two numbers are meant, pass y as an array.",
                DataWarning,
            )


def pair_lifetimes(event: Any, time: Any, event_name: str, time_name: str) -> Lifetimes:
    event, time = as_column(event, event_name), as_column(time, time_name)
    if len(event) != len(time):
        raise ValueError(
            f"{event_name} and {time_name} have {len(event)} and {len(time)} rows. Pass the same "
            "rows in both."
        )
    if event.dtype != bool and _are_flags(time) and (time.dtype == bool or not _are_flags(event)):
        raise ValueError(
            f"{event_name} holds no flags, but {_lowered(time_name)} does, so they seem to be "
            "swapped. Pass the event first, then the time."
        )
    if any(isinstance(each, str | bytes) for each in event[:1]):
        _refuse_events(event_name, repr(str(event[0])), 0)
    flags, times = as_real_targets(event, event_name), as_real_targets(time, time_name)
    for row in np.flatnonzero((flags != 0) & (flags != 1))[:1]:
        _refuse_events(event_name, f"{flags[row]:g}", row)
    for row in np.flatnonzero((times < 0) | (times > MAX_TIME))[:1]:
        raise ValueError(
            f"{time_name} holds {times[row]:g} in row {row}. A time must not be negative, nor "
            f"above {MAX_TIME:g}: count it from the start of the row's follow-up."
        )
    return Lifetimes(flags == 1, times + 0.0)  # no negative zero


def as_column(values: Any, name: str) -> np.ndarray:
    column = as_array(values, name)
    if column.ndim != 1:
        raise ValueError(f"{name} has the shape {column.shape}. Pass one value for each row.")
    return column


def _are_flags(column: np.ndarray) -> bool:
    if column.dtype == object:
        return all(isinstance(each, int | float | np.bool_) and each in (0, 1) for each in column)
    return column.dtype.kind in "biuf" and bool(((column == 0) | (column == 1)).all())


def _lowered(name: str) -> str:
    return name[0].lower() + name[1:]


def _refuse_events(name: str, value: str, row: int) -> None:
    raise ValueError(
        f"{name} holds {value} in row {row}. It takes two values: True or 1 where the event "
        "happened, and False or 0 where the row was censored. Recode it, as in status == 'dead'."
    )
