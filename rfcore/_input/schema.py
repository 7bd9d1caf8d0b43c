"""What a forest remembers about its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from types import MappingProxyType
from typing import Any

import numpy as np

from .fields import NO_PROFILE, NUMBER, Field, Part, Profile
from .spelling import plain

# A stored kind is a position in this tuple, so only ever append to it.
KINDS = ("number", "datetime", "duration", "ordered", "category", "ignored", "text")
KINDS_WITH_LEVELS = ("ordered", "category")


@dataclass(frozen=True, eq=False)
class Schema:
    """The names, kinds and levels of a table's columns.

    The trees see a matrix that is `width` wide: the user's `n_columns`, then the calendar
    parts of dates, then the words of texts. A text's own cell is its length in words.

    Attributes
    ----------
    names : tuple of str or None
        None unless every column name is a string.
    kinds : tuple of str
        One of `KINDS` for each column.
    levels : tuple of (ndarray or None)
        For "ordered" and "category" columns, the levels in the order of their codes. Text is an
        object array of str.
    unseen_positions : mapping of int to float
        For each "ordered" column, the mean position of its training rows: where an unseen level
        goes.
    profiles : mapping of int to Profile
        What else training showed, for the columns where it showed anything.
    labels : tuple of str or None
        Where there are no `names`: the columns' other labels as text, if they all differ.
    by_position : bool
        Whether `labels` only serve to doubt a later table, and not to find its columns.
    parts : mapping of int to tuple of Part
        The derived columns of each column that has any.

    Schemas are equal if they give the same kinds and codes, whatever their profiles and labels.
    """

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]
    levels: tuple[np.ndarray | None, ...]
    unseen_positions: Mapping[int, float] = field(default_factory=dict)
    profiles: Mapping[int, Profile] = field(default_factory=dict)
    labels: tuple[str, ...] | None = None
    by_position: bool = False
    parts: Mapping[int, tuple[Part, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Rounded, so that a float32 and a float64 matrix hold the same cell.
        positions = {j: float(np.float32(at)) for j, at in self.unseen_positions.items()}
        object.__setattr__(self, "unseen_positions", MappingProxyType(positions))
        profiles = {
            j: _without_lost_spellings(profile, self.levels[j])
            for j, profile in self.profiles.items()
            if profile != NO_PROFILE
        }
        object.__setattr__(self, "profiles", MappingProxyType(profiles))
        order = sorted(self.parts, key=lambda j: (self.kinds[j] == "text", j))
        parts = {j: self.parts[j] for j in order if self.parts[j]}
        object.__setattr__(self, "parts", MappingProxyType(parts))
        for levels in self.level_arrays.values():
            levels.flags.writeable = False

    @classmethod
    def of_numbers(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Schema":
        """Return the schema of a table that holds only numbers."""
        return cls(names, ("number",) * n_columns, (None,) * n_columns)

    @cached_property
    def n_columns(self) -> int:
        """The number of the user's columns."""
        return len(self.kinds)

    @cached_property
    def width(self) -> int:
        """The number of the trees' columns."""
        return self.n_columns + sum(map(len, self.parts.values()))

    @cached_property
    def texts(self) -> list[int]:
        """The positions of the "text" columns."""
        return [j for j, kind in enumerate(self.kinds) if kind == "text"]

    @cached_property
    def n_words(self) -> int:
        return sum(len(parts) for j, parts in self.parts.items() if self.kinds[j] == "text")

    @property
    def n_dense(self) -> int:
        """The number of the trees' columns before the words."""
        return self.width - self.n_words

    @cached_property
    def derived(self) -> dict[int, range]:
        """Where the trees find the `parts` of each column."""
        places, start = {}, self.n_columns
        for j, parts in self.parts.items():
            places[j], start = range(start, start + len(parts)), start + len(parts)
        return places

    @cached_property
    def sources(self) -> np.ndarray:
        """For each of the trees' columns, the user's column that it comes from."""
        sources = np.arange(self.width, dtype=np.int32)
        for j, places in self.derived.items():
            sources[places.start : places.stop] = j
        sources.flags.writeable = False
        return sources

    def part_at(self, place: int) -> Part | None:
        """What one of the trees' columns holds; None if that is a user's column itself."""
        j = int(self.sources[place])
        return None if place == j else self.parts[j][place - self.derived[j].start]

    def summed(self, values: np.ndarray) -> np.ndarray:
        """From a figure for each of the trees' columns, the total for each of the user's."""
        return np.bincount(self.sources, values, self.n_columns) if self.parts else values

    def keeping(self, places: np.ndarray) -> "Schema":
        """The schema with only those derived columns that stand at these places."""
        is_kept = np.isin(np.arange(self.width), places)
        parts = {j: tuple(compress(own, is_kept[self.derived[j]])) for j, own in self.parts.items()}
        return replace(self, parts=parts)

    def places_in(self, wider: "Schema") -> np.ndarray:
        """Where each of the trees' columns stands in a schema that has all these parts."""
        places = np.arange(self.width, dtype=np.int32)
        for j, parts in self.parts.items():
            place_of = dict(zip(wider.parts[j], wider.derived[j], strict=True))
            places[self.derived[j]] = [place_of[part] for part in parts]
        return places

    @cached_property
    def all_numbers(self) -> bool:
        """Whether every column is of the kind "number"."""
        return self.kinds.count("number") == self.n_columns

    @cached_property
    def level_arrays(self) -> dict[int, np.ndarray]:
        """The levels of the columns that have them, by position."""
        return {j: levels for j, levels in enumerate(self.levels) if levels is not None}

    @cached_property
    def level_counts(self) -> np.ndarray:
        """The number of levels of each "category" column, and -1 for the trees' other ones."""
        counts = np.full(self.width, -1, dtype=np.int32)
        for j, levels in self.level_arrays.items():
            if self.kinds[j] == "category":
                counts[j] = len(levels)
        counts.flags.writeable = False
        return counts

    @cached_property
    def used(self) -> np.ndarray:
        """The positions of the columns that are not "ignored"."""
        if self.all_numbers:
            return np.arange(self.n_columns, dtype=np.int32)
        return np.flatnonzero([kind != "ignored" for kind in self.kinds]).astype(np.int32)

    @cached_property
    def drawable(self) -> np.ndarray:
        """The trees' columns that are not "ignored"."""
        return np.r_[self.used, self.n_columns : self.width].astype(np.int32)

    @property
    def n_drawable(self) -> int:
        """The number of columns among which `max_features` chooses."""
        return max(1, len(self.drawable))

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The same facts, column by column."""
        unseen, profiles, parts = self.unseen_positions, self.profiles, self.parts
        return tuple(
            NUMBER
            if kind == "number" and j not in profiles
            else Field(
                kind,
                self.levels[j],
                unseen.get(j, -1),
                profiles.get(j, NO_PROFILE),
                parts.get(j, ()),
            )
            for j, kind in enumerate(self.kinds)
        )

    def with_fields(self, changed: Mapping[int, Field]) -> "Schema":
        """Return the schema with some columns described anew."""
        kinds, levels = list(self.kinds), list(self.levels)
        unseen = {j: at for j, at in self.unseen_positions.items() if j not in changed}
        for j, each in changed.items():
            kinds[j], levels[j] = each.kind, each.levels
            if each.kind == "ordered":
                unseen[j] = each.unseen
        profiles = {**self.profiles, **{j: each.profile for j, each in changed.items()}}
        return replace(
            self,
            kinds=tuple(kinds),
            levels=tuple(levels),
            unseen_positions=unseen,
            profiles=profiles,
            parts={**self.parts, **{j: each.parts for j, each in changed.items()}},
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema):
            return NotImplemented
        return (
            self.names == other.names
            and self.kinds == other.kinds
            and self.parts == other.parts
            and self.unseen_positions == other.unseen_positions
            and all(
                levels.dtype == other.level_arrays[j].dtype
                and np.array_equal(levels, other.level_arrays[j])
                for j, levels in self.level_arrays.items()
            )
        )

    def __hash__(self) -> int:
        return hash((self.names, self.kinds))

    def __reduce__(self) -> tuple[Any, ...]:
        """For workers. It leaves the caches behind. Models are stored by `_storage.columns`."""
        values = (getattr(self, each.name) for each in fields(self))
        return Schema, tuple(dict(v) if isinstance(v, Mapping) else v for v in values)


def _without_lost_spellings(profile: Profile, levels: np.ndarray | None) -> Profile:
    """A level that is dropped takes its spellings with it."""
    if not profile.spellings:
        return profile
    kept = set() if levels is None else set(map(plain, levels))
    return profile._replace(spellings=tuple(s for s in profile.spellings if plain(s) in kept))
