"""Signs that a column, although it can be read, does not hold what the user thinks.

Each check returns None, or a problem that is worded to follow "In column 'age' of X, ".
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .cells import FAMILIES, Instant, ZonedInstant, show
from .levels import LevelLookup
from .profiles import Profile
from .spelling import gist

# One or two rows prove nothing, since any column may have a level that is rarer than training saw.
_LEAST_UNSEEN_ROWS = 3
_LEAST_EXCESS = 0.05  # of the unseen share, over twice the expected one
# How unlikely the unseen rows must be. Where training had novel rows, unseen levels are an everyday
# event and every call is a fresh chance of a false alarm, so more is asked.
_CHANCE_IF_NEVER_NOVEL, _CHANCE_IF_NOVEL = 1e-3, 1e-6
_MOST_COMPARED = 10  # unseen values that are searched for a level of the same gist
_GAP_WORDS = ("", "nan", "na", "n/a", "<na>", "null")  # as their `gist`

# What a saved pandas or Dask index is called, when another reader finds it.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|Unnamed: 0(?:\.\d+)*")
_RESET_INDEX = ("index", "level_0")
_LEAST_NUMBERED_ROWS = 20  # fewer whole numbers may all differ by chance
INDEX_PROBLEM = (
    "the values look like the index of a frame. The forest uses them as a feature, and row "
    "numbers can give the target away. Drop the column, or save the frame with index=False."
)


def is_index(name: str, j: int, matrix: Any) -> bool:
    """Whether training column `j` is a frame's index, which often follows the target's order."""
    if name not in _RESET_INDEX:
        return bool(_SAVED_INDEX.fullmatch(name)) or (name == "" and j == 0)
    if not isinstance(matrix, np.ndarray) or len(cells := matrix[:, j]) < _LEAST_NUMBERED_ROWS:
        return False
    return bool((cells == cells.round()).all()) and len(np.unique(cells)) == len(cells)


def check_zones(dates: Sequence[Instant], zoned: bool | None) -> str | None:
    """Doubt dates that have a time zone where the others, `zoned`, had none, or the reverse."""
    odd_type = Instant if zoned else ZonedInstant
    if zoned is None or odd_type not in set(map(type, dates)):
        return None
    example = show(next(date for date in dates if type(date) is odd_type))
    if zoned:
        return (
            f"{example} has no time zone, but the dates had one at fit. It is read as UTC, which "
            "shifts a local time by hours. Give the dates their zone, as with tz_localize."
        )
    return (
        f"{example} has a time zone, but the dates had none at fit. It is read in UTC, which is "
        "hours off if those were local times. Drop the zone, as with tz_localize(None)."
    )


def mixed_zones(dates: Sequence[Instant]) -> str:
    """The problem of training dates of which only some have a time zone."""
    bare = next(date for date in dates if type(date) is Instant)
    return (
        f"some dates have a time zone, but {show(bare)} has none. It is read as UTC, which shifts "
        "a local time by hours. Give every date its zone."
    )


def check_spelling(
    values: list[Any], codes: list[int], lookup: LevelLookup, profile: Profile | None, dtype: type
) -> str | None:
    """Doubt values that may stand for another level than the one that they found, if any.

    `codes` is from `lookup.find`, and `dtype` is the type in which floats arrived.
    """
    if lookup.family == "datetime":
        return check_zones(values, profile.zoned if profile else None)
    types = set(map(type, values))
    if float in types and (problem := _check_rounding(values, lookup, dtype)):
        return problem
    if lookup.family == "text" and types - {str} and (problem := _check_twins(values, lookup)):
        return problem
    if -1 not in codes or (profile is not None and profile.is_identifier):
        return None
    unseen = [value for value, code in zip(values, codes, strict=True) if code < 0]
    if profile is None:
        return _check_variants(unseen[:_MOST_COMPARED], lookup)
    return _check_gists(unseen[:_MOST_COMPARED], lookup)


def _check_rounding(values: list[Any], lookup: LevelLookup, dtype: type) -> str | None:
    if levels := lookup.roundings(dtype):
        for value in values:
            if type(value) is float and value in levels:
                return (
                    f"the level {levels[value]} cannot be told from {int(value)} in "
                    f"{dtype.__name__}, so rows may miss their level or find another. Pass the "
                    "column as integers or text, with a nullable dtype if it has gaps."
                )
    return None


def _check_twins(values: list[Any], lookup: LevelLookup) -> str | None:
    for value in values:
        family = FAMILIES[type(value)]
        if family != "text" and len(levels := lookup.spellings(family).get(value, [])) > 1:
            return (
                f"{show(value)} could be the level {show(levels[0])} or {show(levels[1])}. Read "
                "the column as text, as it was at fit."
            )
    return None


def _check_variants(unseen: list[Any], lookup: LevelLookup) -> str | None:
    for value in unseen if lookup.has_variants else ():
        if FAMILIES[type(value)] == lookup.family and (level := lookup.variant(value)) != value:
            return (
                f"{show(value)} counts as unseen, because this forest matches the level "
                f"{show(level)} only in that form. Pass the column as at fit, or fit again."
            )
    return None


def _check_gists(unseen: list[Any], lookup: LevelLookup) -> str | None:
    for value in unseen:
        if type(value) is not str:
            continue
        if (level := lookup.gists.get(key := gist(value))) is not None:
            return (
                f"{show(value)} counts as an unseen level, although there was {show(level)} at "
                "fit. Write the column the same way for fitting and predicting."
            )
        if key in _GAP_WORDS:
            return (
                f"{show(value)} counts as an unseen level, not as a gap. If it stands for one, "
                "pass None, or name it in your CSV reader's na_values or null_values."
            )
    return None


def check_unseen(
    values: list[Any],
    codes: list[int],
    counts: list[int],
    lookup: LevelLookup,
    profile: Profile | None,
) -> str | None:
    """Doubt far more rows of unseen levels than training suggests. `counts` is rows by value."""
    if profile is None or profile.is_identifier:
        return None
    unseen = {i: counts[i] for i, code in enumerate(codes) if code < 0}
    n_rows, n_unseen = sum(counts), sum(unseen.values())
    expected = profile.n_novel / profile.n_rows
    if n_unseen < _LEAST_UNSEEN_ROWS or n_unseen < (2 * expected + _LEAST_EXCESS) * n_rows:
        return None
    limit = _CHANCE_IF_NOVEL if profile.n_novel else _CHANCE_IF_NEVER_NOVEL
    if chance_of_unseen(n_unseen, n_rows, profile) > limit:
        return None
    example, known = values[max(unseen, key=unseen.__getitem__)], next(iter(lookup.codes))
    return (
        f"{n_unseen:,} of {n_rows:,} rows hold a level that was not seen at fit, such as "
        f"{show(example)}, where training suggests {expected:.0%}. The forest treats them all "
        f"alike. Write the levels as at fit, such as {show(known)}, or fit on rows that have the "
        "new ones."
    )


def chance_of_unseen(n_unseen: int, n_rows: int, profile: Profile) -> float:
    """An upper bound on the chance of this many unseen rows or more, if rows are as in training.

    This is Fisher's exact test of unseen rows now against novel rows then. Each term of its tail is
    a smaller multiple of the last, so a geometric series with the first multiple bounds the sum.
    """
    n_odd, n_usual = n_unseen + profile.n_novel, profile.n_rows - profile.n_novel
    first_term = math.exp(
        _log_choose(n_rows, n_unseen)
        + _log_choose(profile.n_rows, profile.n_novel)
        - _log_choose(n_rows + profile.n_rows, n_odd)
    )
    multiple = (n_rows - n_unseen) * profile.n_novel / ((n_unseen + 1) * (n_usual + 1))
    return first_term / (1 - multiple) if multiple < 1 else 1.0


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
