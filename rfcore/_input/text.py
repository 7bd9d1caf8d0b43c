"""Numbers and dates written as text. A column is read if it has exactly one reading.

Each cell is split once, by `amounts` or `dates`. A `Notation` then says what is left open: which
mark is the decimal one, or which field the day. The notation found at fit holds for later rows.
"""

import math
import random
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .amounts import (
    DECIMAL_MARKS,
    Amount,
    is_currency,
    likely_marks,
    parse_amount,
    parse_exact_number,
)
from .cells import FAMILY_WORDS, show
from .dates import FIRST_YEAR, Written, first_year_of, likely_orders, split_date
from .errors import ColumnError
from .fields import Notation
from .spelling import GAP_WORDS, folded

_LONGEST = 400  # characters of a number or a date
_PROBED = 40  # were half the texts numbers or dates, these would miss them one time in 10**12
_GAP = re.compile(r"[-–—?.*_]*|#[a-z/0]+[!?]?|n\.a\.|n/d|nil|missing|unknown")
_HAS_DIGIT = re.compile(r"\d|^\W*(?:inf|nan)|-\s*$", re.I)
_LEADING_ZERO = re.compile(r"\s*[+-]?0\d")
# "A/5 21171", "c536379" and "85123A" are codes. "12 kg", "5K", "about 12" and "<5" are amounts.
_LIKE_CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9 ./_-]*")
_LIKE_AMOUNT = re.compile(r"[0-9.]+(?: [A-Za-z]|[a-z]|[KMGT]).*|[A-Za-z][a-z]+\.? [0-9.]+")
# Fewer codes than this, among a column's distinct values, are more likely slips of the hand.
_LEAST_CODES, _LEAST_CODE_SHARE = 2, 0.02
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Reading(NamedTuple):
    kind: str  # "number" or "datetime"
    notation: Notation
    values: dict[str, float]  # by text; NaN for a gap


class NoReadingError(Exception):
    """Why texts have no one reading, worded to follow "but"."""


def is_gap(text: str) -> bool:
    """Whether a text stands for a missing number or date."""
    return len(text) < 20 and ((word := folded(text)) in GAP_WORDS or bool(_GAP.fullmatch(word)))


def read_later(texts: Sequence[str], kind: str, known: Notation) -> Reading:
    """Read texts in a column that has its kind already."""
    split, read = _READERS[kind]
    try:
        return _with_gaps(read({t: _split(split, t) for t in texts if not is_gap(t)}, known), texts)
    except NoReadingError as error:
        raise ColumnError(
            f"{error}; the column was read as {FAMILY_WORDS[kind]} at fit. Convert it to "
            f"{FAMILY_WORDS[kind]}, with None for gaps, or fit again with the column in "
            "categorical_features."
        ) from None


def read_first(texts: Sequence[str]) -> Reading | None:
    """Read the distinct texts of a training column. None if they are labels or free text.

    Mostly numbers or dates without one reading are refused, as levels would lose their order.
    """
    if len(texts) > 4 * _PROBED and not any(
        map(_may_spell, random.Random(0).sample(texts, _PROBED))
    ):
        return None
    amounts: dict[str, Any] = {}
    dates: dict[str, Any] = {}
    others = []
    for text in texts:
        if dates and (date := _split(split_date, text)) and not text.strip().isdigit():
            dates[text] = date  # spares a column of dates the attempt at numbers
        elif amount := _split(parse_amount, text):
            amounts[text] = amount
        elif date := _split(split_date, text):
            dates[text] = date
        elif not is_gap(text):
            others.append(text)
            if 2 * len(others) >= len(texts):
                return None
    kind = (
        "datetime" if dates and len(dates) + _count_dates(amounts) > len(amounts) / 2 else "number"
    )
    if kind == "number" and (not amounts or _are_codes(list(amounts), [*others, *dates])):
        return None
    split, read = _READERS[kind]
    found, rest = (dates, amounts) if kind == "datetime" else (amounts, dates)
    cells = found | {text: _split(split, text) for text in [*rest, *others] if not is_gap(text)}
    try:
        return _with_gaps(read(cells, None), texts)
    except NoReadingError as error:
        # Words after the numbers make them labels, such as "1 day" and "2 weeks".
        n_alike = len(dates) + sum(not _is_worded(each) for each in amounts.values())
        if 2 * n_alike <= len(texts):
            return None
        raise ColumnError(
            f"most of the text looks like {FAMILY_WORDS[kind]}, but {error}. Convert the column to "
            f"{FAMILY_WORDS[kind]}, with None for gaps, or, if the values are labels, name it in "
            "categorical_features or give it a category dtype."
        ) from None


def _split(split: Callable[[str], Any], text: str) -> Any:
    return split(text) if len(text) <= _LONGEST and _HAS_DIGIT.search(text) else None


def _may_spell(text: str) -> bool:
    return bool(_split(parse_amount, text) or _split(split_date, text) or is_gap(text))


def _with_gaps(reading: Reading, texts: Sequence[str]) -> Reading:
    return reading._replace(values={text: reading.values.get(text, math.nan) for text in texts})


def _count_dates(amounts: dict[str, Amount]) -> int:
    """Such as "20240304", which beside other dates is one too."""
    return sum(split_date(text) is not None for text in amounts)


def _is_worded(amount: Amount) -> bool:
    return bool(amount.unit and amount.unit[-1].isalnum() and not is_currency(amount.unit))


def _are_codes(numbers: list[str], others: list[str]) -> bool:
    if any(map(_LEADING_ZERO.match, numbers)):
        return True
    long = {parse_exact_number(text) for text in numbers if len(text) > 15}
    whole = [each for each in long if type(each) is int]
    if len({float(str(each)) for each in whole}) < len(whole):  # float64 would merge them
        return True
    stripped = map(str.strip, others)
    n_codes = sum(bool(_LIKE_CODE.fullmatch(t)) and not _LIKE_AMOUNT.fullmatch(t) for t in stripped)
    return n_codes >= max(_LEAST_CODES, _LEAST_CODE_SHARE * (len(numbers) + len(others)))


def _read_amounts(cells: dict[str, Amount], known: Notation | None) -> Reading:
    _require_split(cells, "a number")
    unit = _the_unit(cells, known)
    marks = [known.decimal] if known and known.decimal else DECIMAL_MARKS
    readings = {mark: [each.values.get(mark) for each in cells.values()] for mark in marks}
    words = {".": "with a decimal point", ",": "with a decimal comma"}
    likely = likely_marks(list(cells.values()), _complete(readings, list(cells), words))
    mark, values = _the_one({mark: readings[mark] for mark in likely}, list(cells), words)
    return Reading("number", Notation(decimal=mark, unit=unit), values)


def _the_unit(cells: dict[str, Amount], known: Notation | None) -> str | None:
    example_of = {
        each.unit: text for text, each in sorted(cells.items(), reverse=True) if each.unit
    }
    if known:
        if others := sorted(text for unit, text in example_of.items() if unit != known.unit):
            had = f"the unit {known.unit!r}" if known.unit else "no unit"
            raise NoReadingError(f"{show(others[0])} does not belong: training had {had}")
        return known.unit
    examples, unit = sorted(example_of.values()), min(example_of, default=None)
    if unit and not is_currency(unit):  # 0.5 beside 12%, or 900 beside 5k, may be on another scale
        bare = (t for t, each in cells.items() if not each.unit and any(each.values.values()))
        examples += sorted(text for text in bare if not is_gap(text))
    if len(examples) > 1:
        raise NoReadingError(f"{show(examples[0])} and {show(examples[1])} differ in their unit")
    return unit


def _read_dates(cells: dict[str, Written], known: Notation | None) -> Reading:
    _require_split(cells, "a date")
    dates, known = list(cells.values()), known or Notation()
    if all(each.moment is not None for each in dates):
        return Reading("datetime", known, {text: each.moment for text, each in cells.items()})  # type: ignore[misc]
    orders = [known.order] if known.order else likely_orders(dates)
    starts = {order: known.first_year or first_year_of(dates, order) for order in orders}
    readings = {o: [each.read(o, starts[o] or FIRST_YEAR) for each in dates] for o in orders}
    likely = _complete(readings, list(cells), _ORDER_WORDS)
    order, values = _the_one({o: readings[o] for o in likely}, list(cells), _ORDER_WORDS)
    return Reading("datetime", Notation(order=order, first_year=starts[likely[0]]), values)


def _require_split(cells: dict[str, Any], noun: str) -> None:
    if strangers := [text for text, each in cells.items() if each is None]:
        raise NoReadingError(f"{show(min(strangers))} does not belong: it is not {noun}")


def _complete(readings: dict[str, list], texts: list[str], words: dict[str, str]) -> list[str]:
    """The notations under which every text has a value."""
    failures = {
        name: {text for text, value in zip(texts, values, strict=True) if value is None}
        for name, values in readings.items()
    }
    if complete := [name for name, failed in failures.items() if not failed]:
        return complete
    if len(failures) > 1 and (hopeless := set.intersection(*failures.values())):
        raise NoReadingError(f"there is no such date as {show(min(hopeless))}")
    clauses = [f"{show(min(failures[name]))} cannot be read {words[name]}" for name in failures]
    raise NoReadingError(", and ".join(clauses[:2]))


def _the_one(
    readings: dict[str, list], texts: list[str], words: dict[str, str]
) -> tuple[str | None, dict[str, float]]:
    """The notation, or None if several agree on every text, and the values."""
    (first, values), *rivals = readings.items()
    for rival, other in rivals:
        if differing := [t for t, a, b in zip(texts, values, other, strict=True) if a != b]:
            raise NoReadingError(
                f"{show(min(differing))} has two readings, {words[first]} and {words[rival]}, and "
                "no other value settles which"
            )
    return None if rivals else first, dict(zip(texts, values, strict=True))


_READERS: dict[str, tuple[Callable[[str], Any], Callable[..., Reading]]] = {
    "number": (parse_amount, _read_amounts),
    "datetime": (split_date, _read_dates),
}
