"""Numbers written as text: plain ones, and amounts such as "(US$1,095.33)" or "12,5 %"."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

BOOLEANS = {
    spell(word): word == "true"
    for word in ("true", "false")
    for spell in (str, str.title, str.upper)
}
DECIMAL_MARKS = (".", ",")

# Stricter than float(), which would take the code "2020_01" for a number.
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A)
_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,4000}\s*")  # int() refuses much longer ones
_AMOUNT = re.compile(
    r"(\D*?)(\d(?:[\d.,' ]*\d)?|(?<![a-z])[.,]\d+)(e[-+]?\d+)?(\D.*)?", re.I | re.A
)
_WHOLE = re.compile(r"\d*|[1-9]\d{0,2}(\D)(?:\d{2,3}\1)*\d{3}")  # India groups by two
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$£¥¢\u20a0-\u20bf฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|ZAR|SEK|NOK|DKK"
    r"|PLN|CZK|Rs\.?|kr\.?|zł|Kč|元|円"
)
# One word, as in "kg", "km/h" or "°C". The ends of "4th" and of the seat "12A" are none.
_UNIT = re.compile(r"(?!(?:st|nd|rd|th|[A-Z])$) ?(?:[%‰]|°?[^\W\d_]+[23]?(?:/[^\W\d_]+[23]?)?|°)")
_MAGNITUDES = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}  # only of money, since "5m" may be metres


class Amount(NamedTuple):
    """What a text may spell: its value by each decimal mark under which it has one."""

    values: dict[str, float]
    unit: str | None = None
    digits: str = ""


def parse_number(text: str) -> float | None:
    """Return the plain number that the text spells, or None."""
    text = text.strip()
    return float(text) if _PLAIN.fullmatch(text) else None


def parse_exact_number(text: str) -> int | float | None:
    """As `parse_number`, but an integer keeps all its digits."""
    return int(text.strip()) if _INTEGER.fullmatch(text) else parse_number(text)


def is_currency(unit: str | None) -> bool:
    return bool(unit and _CURRENCY.fullmatch(unit))


def parse_amount(text: str) -> Amount | None:
    """None unless the text is a number under some decimal mark."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    text = text.strip().removeprefix("'")  # a spreadsheet's mark of text
    if (match := _AMOUNT.fullmatch(text)) is None or text.endswith("."):
        if text.endswith("-") and is_currency(sign := text[:-1].strip()):  # accountants' zero
            return Amount(dict.fromkeys(DECIMAL_MARKS, 0.0), sign)
        if (number := parse_number(text)) is not None:
            return Amount(dict.fromkeys(DECIMAL_MARKS, number))
    if match is None or (frame := _read_frame(match[1], match[4] or "")) is None:
        return None
    values, (factor, unit) = {}, frame
    for mark in DECIMAL_MARKS:
        whole, _, fraction = match[2].partition(mark)
        if (grouped := _WHOLE.fullmatch(whole)) and (fraction.isdigit() or not fraction):
            whole = whole.replace(grouped[1], "") if grouped[1] else whole
            values[mark] = factor * float(f"{whole}.{fraction}{match[3] or ''}")
    return Amount(values, unit, match[2]) if values else None


@lru_cache(maxsize=1024)
def _read_frame(before: str, after: str) -> tuple[float, str | None] | None:
    """The factor and the unit that stand around the digits."""
    is_bracketed = "(" in before and ")" in after
    if is_bracketed:
        before, after = before.replace("(", "", 1), after.replace(")", "", 1)
    n_minus = before.count("-") + after.endswith("-") + is_bracketed
    before, after = re.sub("[-+]", "", before, count=1).strip(), after.removesuffix("-").rstrip()
    factor = -1.0 if n_minus else 1.0
    if n_minus > 1 or (before and not is_currency(before)):
        return None
    if before:
        if after.strip().lower() in _MAGNITUDES:
            return factor * _MAGNITUDES[after.strip().lower()], before
        return None if after and not is_currency(after.strip()) else (factor, before)
    if not after or is_currency(after.strip()):
        return factor, after.strip() or None
    if not _UNIT.fullmatch(after):
        return None
    unit = after.strip()
    return factor, unit.removesuffix("s") if len(unit) > 3 else unit  # "1 day", "2 days"


def likely_marks(amounts: Sequence[Amount], marks: list[str]) -> list[str]:
    """Of the decimal marks that read every amount, those that anyone would have written so.

    Both read a column only if its one mark always has three digits after it, as in "1,250".
    """
    marked = [each for each in amounts if each.values.get(".") != each.values.get(",")]
    if len(marks) < 2 or not marked:
        return marks
    used, other = (".", ",") if "." in marked[0].digits else (",", ".")
    # Whoever writes 950 without decimals writes 1.25 without its zero.
    has_whole = any(each.digits.isdigit() and int(each.digits) for each in amounts)
    if has_whole and any(each.digits.endswith("0") for each in marked):
        return [other]
    # Only small prices, such as those of fuel, have three decimals.
    if any(is_currency(each.unit) and len(each.digits) > len("1,250") for each in marked):
        return [other]
    has_point = used == "." or any(each.unit in ("$", "US$", "£") for each in marked)
    return ["."] if has_point else marks
