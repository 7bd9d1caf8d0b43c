"""A schema as plain values and back, and how formats 1 and 2 read their columns."""

from typing import Any

import numpy as np

from .._input import MAX_COLUMNS, Schema
from .._input.amounts import DECIMAL_MARKS
from .._input.calendar import CALENDAR_PARTS
from .._input.dates import ORDERS
from .._input.fields import Notation, Part, Profile
from .._input.schema import KINDS, KINDS_WITH_LEVELS
from .entries import Entries, require

_LEVEL_DTYPES = tuple(map(np.dtype, ("bool", "int64", "uint64", "float64", "M8[us]", "m8[us]")))
_MOST_ROWS = 2**63 - 1


def store_columns(schema: Schema) -> dict[str, Any]:
    """JSON values, and NumPy arrays that hold no objects."""
    state: dict[str, Any] = {
        "names": schema.names and list(schema.names),
        "labels": schema.labels and list(schema.labels),
        "by_position": schema.by_position,
        "kinds": np.fromiter(map(KINDS.index, schema.kinds), np.uint8, schema.n_columns),
        "profiles": [_store_profile(j, schema.profiles[j]) for j in sorted(schema.profiles)],
    }
    for j, levels in schema.level_arrays.items():
        state[f"levels_{j}"] = levels.tolist() if levels.dtype == object else levels
    for j, position in sorted(schema.unseen_positions.items()):
        state[f"unseen_{j}"] = position
    for j, parts in schema.parts.items():
        if schema.kinds[j] == "text":
            state[f"words_{j}"] = [part.name for part in parts]
        else:
            state[f"parts_{j}"] = [part._asdict() for part in parts]
    return state


def _store_profile(j: int, profile: Profile) -> dict[str, Any]:
    entries = {"column": j} | profile._asdict() | {"spellings": list(profile.spellings)}
    entries["notation"] = profile.notation._asdict()
    if profile.notation == Notation():
        del entries["notation"]
    return entries


def restore_columns(state: Any) -> Schema:
    """Undo `store_columns` of any version. Raises a DamageError if the state is inconsistent."""
    if isinstance(state, dict) and "profiles" not in state:
        state = _from_version_2(state)
    stored = Entries(state, "model.columns")
    kinds = _kinds(stored)
    names, labels = (_names(stored, key, len(kinds)) for key in ("names", "labels"))
    levels = [_levels(stored, j) if k in KINDS_WITH_LEVELS else None for j, k in enumerate(kinds)]
    unseen = {j: _unseen(stored, j, levels[j]) for j, k in enumerate(kinds) if k == "ordered"}
    profiles = {}
    for each in stored.items("profiles", 0, len(kinds)):
        j = each.whole("column", 0, len(kinds) - 1)
        profiles[j] = _profile(each, levels[j])
    parts = {
        j: _parts(stored, j)
        for j, k in enumerate(kinds)
        if k == "datetime" and f"parts_{j}" in state
    }
    texts = [j for j, kind in enumerate(kinds) if kind == "text" and f"words_{j}" in state]
    words = {j: tuple(map(Part, _texts(stored, f"words_{j}"))) for j in texts}
    require(all(part.name for each in words.values() for part in each), "a word is empty")
    known = {"names", "labels", "by_position", "kinds", "profiles"}
    known.update(f"levels_{j}" for j, kind in enumerate(kinds) if kind in KINDS_WITH_LEVELS)
    known.update(f"unseen_{j}" for j in unseen)
    known.update(f"parts_{j}" for j in parts)
    known.update(f"words_{j}" for j in words)
    unknown = [key for key in state if key not in known]
    require(not unknown, f"model.columns has the unknown entries {unknown[:5]}")
    by_position = stored.flag("by_position")
    return Schema(names, kinds, tuple(levels), unseen, profiles, labels, by_position, parts | words)


def _from_version_2(state: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 read all dates in UTC, and columns with integer labels by position.

    Format 2 added `labels`, and a `profile_j` of two counts and whether the dates had a zone.
    """
    stored, state, profiles = Entries(state, "model.columns"), dict(state), []
    for j, kind in enumerate(_kinds(stored)):
        if kind in ("number", "duration"):
            continue
        old = state.pop(f"profile_{j}", [0, 0, None])
        is_valid = isinstance(old, list) and len(old) == 3 and type(old[2]) in (bool, type(None))
        stored.check(is_valid, f"profile_{j}", "is not two counts and a flag")
        profile, levels = Profile(*old[:2]), state.get(f"levels_{j}")
        if kind == "datetime" or (isinstance(levels, np.ndarray) and levels.dtype.kind == "M"):
            doubted = {True: "bare", False: "zoned", None: None}[old[2]]
            profile = profile._replace(zone="UTC", doubted=doubted)
        profiles.append(_store_profile(j, profile))
    labels: Any = state.get("labels") or state.get("names")
    by_position = _is_distinct_text(labels) and all(map(str.isdecimal, labels))
    return {"labels": None} | state | {"profiles": profiles, "by_position": by_position}


def _is_distinct_text(items: Any) -> bool:
    return (
        isinstance(items, list) and set(map(type, items)) <= {str} and len(set(items)) == len(items)
    )


def _kinds(stored: Entries) -> tuple[str, ...]:
    codes = stored.array("kinds", np.uint8, (None,), (0, len(KINDS) - 1))
    stored.check(0 < len(codes) <= MAX_COLUMNS, "kinds", "has too few or too many columns")
    return tuple(map(KINDS.__getitem__, codes.tolist()))


def _names(stored: Entries, key: str, n_columns: int) -> tuple[str, ...] | None:
    if (names := stored.raw(key)) is None:
        return None
    is_valid = _is_distinct_text(names) and len(names) == n_columns
    stored.check(is_valid, key, "is not one distinct string for each column")
    return tuple(names)


def _levels(stored: Entries, j: int) -> np.ndarray:
    if _is_distinct_text(levels := stored.raw(f"levels_{j}")):
        return np.array(levels, dtype=object)
    stored.check(
        isinstance(levels, np.ndarray)
        and levels.ndim == 1
        and levels.dtype.newbyteorder("=") in _LEVEL_DTYPES
        and bool((levels == levels).all())
        and len(np.unique(levels)) == len(levels),
        f"levels_{j}",
        "is not a list of distinct levels",
    )
    return np.array(levels, dtype=levels.dtype.newbyteorder("="))


def _unseen(stored: Entries, j: int, levels: Any) -> float:
    position: float = stored.raw(f"unseen_{j}")
    is_valid = type(position) in (int, float) and 0 <= position <= max(len(levels) - 1, 0)
    stored.check(is_valid, f"unseen_{j}", "is not a position among the column's levels")
    return position


def _parts(stored: Entries, j: int) -> tuple[Part, ...]:
    parts = tuple(
        Part(each.text("name", CALENDAR_PARTS), each.text("zone") if each.has("zone") else None)
        for each in stored.items(f"parts_{j}", 1, MAX_COLUMNS)
    )
    stored.check(len(set(parts)) == len(parts), f"parts_{j}", "lists a part twice")
    return parts


def _texts(stored: Entries, name: str) -> tuple[str, ...]:
    stored.check(_is_distinct_text(stored.raw(name)), name, "is not a list of distinct texts")
    return tuple(stored.raw(name))


def _profile(stored: Entries, levels: np.ndarray | None) -> Profile:
    n_rows, spellings = stored.whole("n_rows", 0, _MOST_ROWS), _texts(stored, "spellings")
    is_text = levels is not None and levels.dtype == object
    stored.check(is_text or not spellings, "spellings", "is for a column without text levels")
    return Profile(
        n_rows=n_rows,
        n_novel=stored.whole("n_novel", 0, n_rows),
        n_one_offs=stored.whole("n_one_offs", 0, n_rows),
        spellings=spellings,
        zone=stored.text("zone") if stored.has("zone") else None,
        doubted=stored.text("doubted", ("bare", "zoned")) if stored.has("doubted") else None,
        notation=_notation(stored.part("notation")) if "notation" in stored.copy() else Notation(),
    )


def _notation(stored: Entries) -> Notation:
    return Notation(
        stored.text("decimal", DECIMAL_MARKS) if stored.has("decimal") else None,
        stored.text("unit") if stored.has("unit") else None,
        stored.text("order", ORDERS) if stored.has("order") else None,
        stored.whole("first_year", 1000, 9000) if stored.has("first_year") else None,
    )
