"""All that is known about one column."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .levels import LevelLookup


class Notation(NamedTuple):
    """How a column's text spells numbers or dates. None is what training did not show."""

    decimal: str | None = None  # "." or ","
    unit: str | None = None  # such as "$", "%" or "kg"; it does not change the value
    order: str | None = None  # "dmy", "mdy" or "ymd"
    first_year: int | None = None  # of the hundred that two digits stand for


class Profile(NamedTuple):
    """What training showed about a column, beyond its kind and levels.

    Attributes
    ----------
    n_rows : int
        The training rows that held a level.
    n_novel : int
        Those whose level no other row had taught. Their share estimates how often a later row
        brings an unseen level (Good, 1953).
    n_one_offs : int
        Those whose level was new and occurred once in its batch.
    spellings : tuple of str
        The other ways in which training wrote its levels, for exports that match text exactly.
    zone : str or None
        The time zone of the dates. With None they are read by their own clock.
    doubted : "bare", "zoned" or None
        The dates that have two meanings, because `zone` is only a stand-in for an unknown one.
    notation : Notation
        For numbers and dates that came as text.
    """

    n_rows: int = 0
    n_novel: int = 0
    n_one_offs: int = 0
    spellings: tuple[str, ...] = ()
    zone: str | None = None
    doubted: str | None = None
    notation: Notation = Notation()

    @property
    def is_identifier(self) -> bool:
        """Whether an unseen level is the rule in this column."""
        return 2 * self.n_novel >= self.n_rows


NO_PROFILE = Profile()


class Part(NamedTuple):
    """One derived column: a date's "weekday" on the clock of a zone, or a word of a text."""

    name: str
    zone: str | None = None


@dataclass(frozen=True, eq=False)
class Field:
    """One column of a `Schema`. `unseen` is the cell of a value that is none of its levels."""

    kind: str
    levels: np.ndarray | None = None
    unseen: float = -1
    profile: Profile = NO_PROFILE
    parts: tuple[Part, ...] = ()

    @cached_property
    def lookup(self) -> LevelLookup | None:
        return None if self.levels is None else LevelLookup(self.levels, self.profile.zone)

    @cached_property
    def word_codes(self) -> dict[str, int]:
        return {part.name: code for code, part in enumerate(self.parts)}


NUMBER, IGNORED, TEXT = Field("number"), Field("ignored"), Field("text")
