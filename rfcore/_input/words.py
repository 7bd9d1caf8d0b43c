"""Free text: telling it from a category, choosing its vocabulary, and finding the words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import starts_of
from .cells import show
from .columns import Coded
from .errors import ColumnError
from .fields import Field, Part
from .spelling import GAP_WORDS
from .splitting import find_words, is_unspaced

MOST_CHARACTERS = 1_000_000  # in one cell
_MOST_WORDS = 2000  # from one table
_MOST_WORDS_OF_BATCHES = 10_000
_LEAST_ROWS = 5  # with a word; a rarer one teaches little, and may be somebody's name
_LONGEST_GAP = 9
_LEAST_TEXTS, _LEAST_LENGTH = 20, 3
_JUDGED_TEXTS, _JUDGED_CHARACTERS = 200, 200
_SEPARATORS = re.compile(r"[\s,;|]+")  # lists of tags often have no spaces


class Words(NamedTuple):
    """Row i has the words `codes[starts[i]:starts[i + 1]]`, and `lengths[i]` words in all."""

    starts: np.ndarray
    codes: np.ndarray
    lengths: np.ndarray  # NaN for a gap


def is_free_text(column: Coded) -> bool:
    """Whether values of several words are mostly distinct. Longer ones may repeat more."""
    texts = {each for each in column.values if type(each) is str}
    if len(texts) < _LEAST_TEXTS:
        return False
    # Sorted, so that the order in which a library lists them does not count.
    judged = sorted(texts)[:: -(-len(texts) // _JUDGED_TEXTS)]
    length = np.median([_spaced_length(text[:_JUDGED_CHARACTERS]) for text in judged])
    distinct_share = len(texts) / column.counts.sum()
    return bool(length >= _LEAST_LENGTH and 2 * distinct_share * length > _LEAST_LENGTH)


def _spaced_length(text: str) -> float:
    """Not by `find_words`, to which an address such as ann.lee@example.com is several words."""
    n_unspaced = 0 if text.isascii() else sum(map(is_unspaced, text))
    return max(len(_SEPARATORS.split(text.strip())), n_unspaced / 2)


def with_vocabulary(field: Field, column: Coded) -> Field:
    """The field with the commonest words of these rows, after those that it has."""
    column, code_of = column.used(), dict[str, int]()
    texts, counts = [text or "" for text in as_texts(column.values)], column.counts
    if is_free_text(column):  # a message that is sent many times does not make its names common
        texts = list(dict.fromkeys(texts))
        counts = np.ones(len(texts))
    starts, codes, _ = find_words(texts, code_of, adds=True)
    rows = np.bincount(codes, counts.repeat(np.diff(starts)), len(code_of))
    least = np.clip(counts.sum() // 20, 2, _LEAST_ROWS)
    words = list(code_of)
    recurring = sorted((-rows[k], words[k]) for k in np.flatnonzero(rows >= least).tolist())
    new = [Part(word) for _, word in recurring[:_MOST_WORDS] if word not in field.word_codes]
    room = max(0, _MOST_WORDS_OF_BATCHES - len(field.parts))
    return replace(field, parts=field.parts + tuple(new[:room]))


def as_texts(values: Sequence[Any]) -> list[str | None]:
    """None is a gap. Most values are too long to be one, and need no call."""
    return [
        each
        if type(each) is str and _LONGEST_GAP < len(each) <= MOST_CHARACTERS
        else _as_text(each)
        for each in values
    ]


def _as_text(value: Any) -> str | None:
    """A file reader makes a number of a message that is only one."""
    if type(value) is float and value.is_integer():
        value = int(value)
    text = value if value is None or type(value) is str else show(value)
    if text and len(text) > MOST_CHARACTERS:
        raise ColumnError(
            f"a text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. Shorten "
            f"it, as with str[:{MOST_CHARACTERS}]."
        )
    is_gap = text is None or (len(text) <= _LONGEST_GAP and text.strip().casefold() in GAP_WORDS)
    return None if is_gap else text


def words_of(values: Sequence[Any], field: Field) -> Words:
    """The words of some plain values."""
    texts = as_texts(values)
    starts, codes, lengths = find_words([text or "" for text in texts], field.word_codes)
    lengths[[text is None for text in texts]] = np.nan
    return Words(starts, codes, lengths)


def read_words(column: Coded, field: Field) -> Words:
    """Each distinct text is split once."""
    distinct = words_of([*column.values, None], field)  # the last is where code -1 points
    counts = np.diff(distinct.starts)[column.codes]
    starts = starts_of(counts)
    stored = (distinct.starts[:-1][column.codes] - starts[:-1]).repeat(counts)
    stored += np.arange(starts[-1])
    return Words(starts, distinct.codes[stored], distinct.lengths[column.codes])
