"""Numbers written as text, and the kind of a text column."""

import re

from .cells import show
from .dates import looks_like_date, parse_date
from .errors import ColumnError

# Stricter than float(), which would take the code "2020_01" for a number.
_NUMBER = re.compile(
    r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.I | re.A
)
_INTEGER = re.compile(r"\s*[+-]?[0-9]{1,4000}\s*")  # int() refuses much longer ones
_LEADING_ZERO = re.compile(r"\s*[+-]?0\d")
BOOLEANS = {
    spell(word): word == "true"
    for word in ("true", "false")
    for spell in (str, str.title, str.upper)
}

_DIGITS = r"(?:\d{1,3}(?:[.,'’\s]\d\d)*(?:[.,'’\s]\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+"
_SIGN = r"[-+−(]?"
_CURRENCY = r"(?:[$€£¥₹]|R\$|USD|EUR|GBP|CHF)"
_LIKE_NUMBER = re.compile(
    rf"'?{_SIGN}(?:{_CURRENCY}\s?{_SIGN})?(?:{_DIGITS})(?:e[-+]?\d+)?(?:\s?(?:%|{_CURRENCY}))?[-)]?",
    re.I,
)
# "A/5 21171", "c536379" and "85123A" are codes. "12 kg", "5K", "about 12" and "<5" are amounts.
_LIKE_CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9 ./_-]*")
_LIKE_AMOUNT = re.compile(r"[0-9.]+(?: [A-Za-z]|[a-z]|[KMGT]).*|[A-Za-z][a-z]+\.? [0-9.]+")
# Fewer codes than this, among a column's distinct values, are more likely slips of the hand.
_LEAST_CODES, _LEAST_CODE_SHARE = 2, 0.02
_AS_CATEGORY = (
    "or, if the values are labels, name it in categorical_features or give it a category dtype."
)


def parse_number(text: str) -> float | None:
    """Return the number that the text spells, or None."""
    text = text.strip()
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_exact_number(text: str) -> int | float | None:
    """As `parse_number`, but an integer keeps all its digits."""
    return int(text.strip()) if _INTEGER.fullmatch(text) else parse_number(text)


def spells_numbers(texts: list[str]) -> bool:
    """Whether all are plain numbers, and none has the leading zero of a code."""
    is_numbers = all(parse_number(text) is not None for text in texts)
    return is_numbers and not any(map(_LEADING_ZERO.match, texts))


def kind_of_text(texts: list[str]) -> str:
    """Decide from its distinct values whether text is "number", "datetime" or "category"."""
    if all(parse_number(text) is not None for text in texts):
        is_codes = any(map(_LEADING_ZERO.match, texts)) or _merge_as_floats(texts)
        return "category" if is_codes else "number"
    if all(parse_date(text) is not None for text in texts):
        return "datetime"
    _refuse_near_misses(texts)
    return "category"


def _merge_as_floats(texts: list[str]) -> bool:
    """Whether float64 has one value for two of the integers."""
    long = [text.strip() for text in texts if len(text) > 15 and _INTEGER.fullmatch(text)]
    return len(set(map(float, long))) < len(set(map(int, long)))


def _refuse_near_misses(texts: list[str]) -> None:
    """Refuse mostly numbers or dates, which as categories would silently lose their order."""
    numbers, dates, others = [], [], []
    for text in map(str.strip, texts):
        if _LIKE_NUMBER.fullmatch(text):
            numbers.append(text)
        elif looks_like_date(text):
            dates.append(text)
        else:
            others.append(text)
            if 2 * len(others) >= len(texts):
                return
    if len(numbers) < len(dates):
        culprit = min(text for text in texts if parse_date(text) is None)
        raise ColumnError(
            f"most of the text looks like dates, but {show(culprit)} is not a date with one "
            f"reading, such as '2024-03-04' or '4 Mar 2024'. Convert the column to dates, with "
            f"None for gaps, {_AS_CATEGORY}"
        )
    n_codes = sum(_is_code(text) for text in others)
    if n_codes < max(_LEAST_CODES, _LEAST_CODE_SHARE * len(texts)):
        culprit = min(text for text in texts if parse_number(text) is None)
        raise ColumnError(
            f"most of the text looks like numbers, but {show(culprit)} is not a plain number such "
            f"as '-1234.5'. Convert the column to numbers, with None for gaps, {_AS_CATEGORY}"
        )


def _is_code(text: str) -> bool:
    return bool(_LIKE_CODE.fullmatch(text)) and not _LIKE_AMOUNT.fullmatch(text)
