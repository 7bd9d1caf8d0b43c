"""What a forest remembers about its columns, and the plain data that stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from .levels import LevelLookup
from .limits import MAX_COLUMNS
from .profiles import Profile

# A stored kind is a position in this tuple, so only ever append to it.
KINDS = ("number", "datetime", "duration", "ordered", "category")
KINDS_WITH_LEVELS = ("ordered", "category")
_LEVEL_DTYPES = tuple(map(np.dtype, ("bool", "int64", "uint64", "float64", "M8[us]", "m8[us]")))


@dataclass(frozen=True, eq=False)
class Schema:
    """The names, kinds and levels of a table's columns.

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
        For each column of levels or dates, what the checks of later input need. A format 1 model
        has none, and matches its levels exactly.
    labels : tuple of str or None
        Where there are no `names`: the columns' other labels as text, if they all differ.

    Schemas are equal if they give the same kinds and codes, whatever their profiles and labels.
    """

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]
    levels: tuple[np.ndarray | None, ...]
    unseen_positions: Mapping[int, float] = field(default_factory=dict)
    profiles: Mapping[int, Profile] = field(default_factory=dict)
    labels: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        # Rounded, so that a float32 and a float64 matrix hold the same cell.
        positions = {j: float(np.float32(at)) for j, at in self.unseen_positions.items()}
        object.__setattr__(self, "unseen_positions", MappingProxyType(positions))
        object.__setattr__(self, "profiles", MappingProxyType(dict(self.profiles)))
        for levels in self.level_arrays.values():
            levels.flags.writeable = False

    @classmethod
    def of_numbers(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Schema":
        """Return the schema of a table that holds only numbers."""
        return cls(names, ("number",) * n_columns, (None,) * n_columns)

    @cached_property
    def n_columns(self) -> int:
        """The number of columns."""
        return len(self.kinds)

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
        """The number of levels of each "category" column, and -1 for every other column."""
        counts = np.full(self.n_columns, -1, dtype=np.int32)
        for j, levels in self.level_arrays.items():
            if self.kinds[j] == "category":
                counts[j] = len(levels)
        counts.flags.writeable = False
        return counts

    @cached_property
    def lookups(self) -> tuple[LevelLookup | None, ...]:
        """The lookup from value to code of each column that has levels."""
        lookups: list[LevelLookup | None] = [None] * self.n_columns
        for j, levels in self.level_arrays.items():
            unseen = self.unseen_positions.get(j, -1)
            lookups[j] = LevelLookup(levels, unseen, exact=j not in self.profiles)
        return tuple(lookups)

    def reuse_lookups(self, earlier: "Schema") -> None:
        """Fill the cache of `lookups` from a schema whose levels these extend."""
        lookups = list(earlier.lookups)
        for j, levels in self.level_arrays.items():
            lookups[j] = lookup.extended(levels) if (lookup := lookups[j]) else None
        vars(self)["lookups"] = tuple(lookups)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema):
            return NotImplemented
        return (
            self.names == other.names
            and self.kinds == other.kinds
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
        return Schema.from_state, (self.to_state(),)  # leaves the caches behind

    def to_state(self) -> dict[str, Any]:
        """Return a flat dict of JSON values and NumPy arrays that hold no objects."""
        state: dict[str, Any] = {
            "names": None if self.names is None else list(self.names),
            "kinds": np.fromiter(map(KINDS.index, self.kinds), np.uint8, self.n_columns),
        }
        for j, levels in self.level_arrays.items():
            state[f"levels_{j}"] = levels.tolist() if levels.dtype == object else levels
        for j, position in self.unseen_positions.items():
            state[f"unseen_{j}"] = position
        for j, profile in self.profiles.items():
            state[f"profile_{j}"] = list(profile)
        if self.labels is not None:
            state["labels"] = list(self.labels)
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Schema":
        """Undo `to_state`, raising ValueError if the state is inconsistent."""
        _require(isinstance(state, Mapping) and "names" in state, "it has no 'names'")
        unread = dict(state)
        kinds = _stored_kinds(unread.pop("kinds", None))
        names, labels = (_stored_names(unread, key, len(kinds)) for key in ("names", "labels"))
        levels: list[np.ndarray | None] = [None] * len(kinds)
        unseen_positions, profiles = {}, {}
        for j, kind in enumerate(kinds):
            if kind not in ("number", "duration") and f"profile_{j}" in unread:
                profiles[j] = _stored_profile(unread.pop(f"profile_{j}"), j)
            if kind not in KINDS_WITH_LEVELS:
                continue
            levels[j] = stored = _stored_levels(unread.pop(f"levels_{j}", None), j)
            _require(
                len(stored) > 0 or not profiles.get(j, Profile()).n_rows,
                f"'profile_{j}' counts rows of a column that has no levels",
            )
            if kind == "ordered":
                unseen_positions[j] = position = unread.pop(f"unseen_{j}", None)
                _require(
                    type(position) in (int, float) and 0 <= position <= max(len(stored) - 1, 0),
                    f"'unseen_{j}' is not a position among the column's levels",
                )
        _require(not unread, f"it has the unknown entries {list(unread)[:5]}")
        return cls(names, kinds, tuple(levels), unseen_positions, profiles, labels)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(f"The stored description of the columns is damaged: {problem}.")


def _is_distinct_text(items: Any) -> bool:
    return (
        isinstance(items, list) and set(map(type, items)) <= {str} and len(set(items)) == len(items)
    )


def _stored_names(unread: dict[str, Any], key: str, n_columns: int) -> tuple[str, ...] | None:
    if (names := unread.pop(key, None)) is None:
        return None
    _require(
        _is_distinct_text(names) and len(names) == n_columns,
        f"{key!r} is not one distinct string for each column",
    )
    return tuple(names)


def _stored_profile(stored: Any, position: int) -> Profile:
    _require(
        isinstance(stored, list)
        and list(map(type, stored)) in ([int, int, bool], [int, int, type(None)])
        and 0 <= stored[1] <= stored[0] < 2**63,
        f"'profile_{position}' is not a count of rows, a count among them and a flag",
    )
    return Profile(*stored)


def _stored_kinds(codes: Any) -> tuple[str, ...]:
    _require(
        isinstance(codes, np.ndarray)
        and codes.dtype == np.uint8
        and codes.ndim == 1
        and 0 < len(codes) <= MAX_COLUMNS
        and codes.max() < len(KINDS),
        "'kinds' is not an array of known kinds",
    )
    return tuple(map(KINDS.__getitem__, codes.tolist()))


def _stored_levels(stored: Any, position: int) -> np.ndarray:
    if _is_distinct_text(stored):
        return np.array(stored, dtype=object)
    _require(
        isinstance(stored, np.ndarray)
        and stored.ndim == 1
        and stored.dtype.newbyteorder("=") in _LEVEL_DTYPES
        and bool((stored == stored).all())
        and len(np.unique(stored)) == len(stored),
        f"'levels_{position}' is not a list of distinct levels",
    )
    return np.array(stored, dtype=stored.dtype.newbyteorder("="))
