"""Turns fills into cells like those that their column holds."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from .._input.amounts import is_currency
from .._input.columns import from_objects
from .._input.encoding import encode
from .._input.fields import Field, Notation
from .._input.zones import rezoned, zone_name
from .imputation import Filler
from .steps import DAY

_EPOCH = dt.datetime(1970, 1, 1)


def cells_like(
    fills: np.ndarray, field: Field, filler: Filler, at_hand: list[Any], model: Any
) -> list[Any]:
    """A cell `at_hand` that reads as the fill, or else a new one of the type of `model`."""
    distinct, places = np.unique(fills, return_inverse=True)
    read = encode(from_objects(at_hand), replace(field, unseen=-1)).cells if at_hand else ()
    cell_of = dict(zip(map(float, read[::-1]), at_hand[::-1], strict=True))
    made = _made(distinct, field, filler, model)
    cells = [cell_of.get(fill, new) for fill, new in zip(distinct.tolist(), made, strict=True)]
    return [cells[place] for place in places.tolist()]


def _made(fills: np.ndarray, field: Field, filler: Filler, model: Any) -> list[Any]:
    kind = field.kind
    if field.levels is not None:
        levels = field.levels[fills.astype(np.intp)]
        if levels.dtype.kind not in "Mm":
            return [_as_type(level, model, None) for level in levels.tolist()]
        kind = "datetime" if levels.dtype.kind == "M" else "duration"
        fills = levels.view(np.int64).astype(float)
    if kind == "datetime":
        return _dates(fills, field, filler.step, model)
    if kind == "duration":
        spans = [dt.timedelta(microseconds=count) for count in fills.tolist()]
        return [(_EPOCH + span).time() for span in spans] if isinstance(model, dt.time) else spans
    plain = bool if filler.is_flag else int if filler.step else float
    return [_as_type(plain(each), model, field.profile.notation) for each in fills.tolist()]


def _as_type(value: Any, model: Any, notation: Notation | None) -> Any:
    """A level has no `notation`, and keeps all its digits."""
    if isinstance(model, bytes):
        return _as_type(value, "", notation).encode()
    if isinstance(model, str):
        return _number_text(value, notation) if notation and type(value) is not bool else str(value)
    if isinstance(value, str):
        return value
    if isinstance(model, bool | np.bool_):
        return bool(round(value))
    if isinstance(model, Integral):
        return round(value)
    if isinstance(model, Decimal):
        return Decimal(value).quantize(model)
    return float(value) if isinstance(model, float | np.floating) else value


def _number_text(value: float, notation: Notation) -> str:
    """With six digits, or more to reach the hundredths."""
    text = str(value)
    if isinstance(value, float):
        decimals = max(2, 5 - Decimal(value).adjusted())
        text = np.format_float_positional(round(value, decimals), trim="-")
    text, unit = text.replace(".", notation.decimal or "."), notation.unit
    if is_currency(unit) and notation.decimal != ",":
        return f"{'-' * (value < 0)}{unit}{text.removeprefix('-')}"
    return text if unit is None else f"{text}{' ' * (unit != '%')}{unit}"


def _date_text(moment: dt.datetime, is_day: bool, order: str | None, model: str) -> str:
    """ISO 8601, or numbers in the column's order, with the marks of `model` between them."""
    fields = {"y": f"{moment.year:04}", "m": f"{moment.month:02}", "d": f"{moment.day:02}"}
    mark = next((each for each in model if each in "-./"), "/" if order else "-")
    day = mark.join(fields[letter] for letter in order or "ymd")
    return day if is_day else day + moment.isoformat("T" if model[10:11] == "T" else " ")[10:]


def _dates(times: np.ndarray, field: Field, step: float, model: Any) -> list[Any]:
    """`times` are in UTC if the fit had a zone. Cells of any type get the same moments."""
    zone = field.profile.zone
    if model is None or isinstance(model, float):
        return _moments(times, zone and dt.UTC)
    if isinstance(model, str):
        is_day = zone is None and step == DAY
        moments = _moments(times, zone and dt.UTC)
        return [_date_text(each, is_day, field.profile.notation.order, model) for each in moments]
    tzinfo = getattr(model, "tzinfo", None)
    own_zone = tzinfo and zone_name(tzinfo, model)
    times = times if zone is None and own_zone is None else rezoned(times, zone, own_zone)
    if hasattr(model, "freqstr") and not isinstance(model, dt.date):  # a pandas Period
        return [type(model)(each, model.freq) for each in _moments(times, None)]
    if type(model) is dt.date:
        return [each.date() for each in _moments(times + DAY / 2, None)]
    return _moments(times, tzinfo)


def _moments(times: np.ndarray, tzinfo: Any) -> list[dt.datetime]:
    moments = [_EPOCH + dt.timedelta(microseconds=count) for count in times.tolist()]
    if not tzinfo:
        return moments
    return [each.replace(tzinfo=dt.UTC).astimezone(tzinfo) for each in moments]
