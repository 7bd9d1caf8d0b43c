"""Input that has two meanings, and is read as the likelier one.

Each check returns None, or a problem that is worded to follow "In column 'age' of X, ".
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .cells import Instant, show
from .fields import Profile
from .spelling import plain

# One or two rows prove nothing, since any column may have a level that is rarer than training saw.
LEAST_UNSEEN_ROWS = 3
_LEAST_EXCESS = 0.05  # of the unseen share, over twice the expected one
# How unlikely the unseen rows must be. Where training had novel rows, unseen levels are an everyday
# event and every call is a fresh chance of a false alarm, so more is asked.
_CHANCE_IF_NEVER_NOVEL, _CHANCE_IF_NOVEL = 1e-3, 1e-6


def check_zones(dates: Iterable[Instant], profile: Profile) -> str | None:
    """Doubt dates that would need the zone of the fit, where that is not known."""
    for date in dates if profile.doubted else ():
        if profile.doubted == "bare" and date.zone is None:
            return (
                f"{show(date)} has no time zone, and the forest knows no single zone to read it "
                "in. It is read as UTC, which shifts a local time by hours. Give the dates their "
                "zone, as with tz_localize."
            )
        if profile.doubted == "zoned" and date.zone is not None:
            return (
                f"{show(date)} has a time zone, but dates had none at fit. It is read in UTC, "
                "which is hours off if those were local times. Drop the zone, as with "
                "tz_localize(None), or fit again."
            )
    return None


def check_case(levels: np.ndarray | None, known: np.ndarray | None = None) -> str | None:
    """Doubt a level, after the `known` ones, that differs from another only in case."""
    n_known = 0 if known is None else len(known)
    if levels is None or len(levels) == n_known or levels.dtype != object:
        return None
    if len(set(map(str.casefold, map(plain, levels.tolist())))) == len(levels):
        return None
    first_of: dict[str, str] = {}
    for code, level in enumerate(levels):
        twin = first_of.setdefault(plain(level).casefold(), level)
        if code >= n_known and plain(twin) != plain(level):
            return (
                f"the levels {show(twin)} and {show(level)} differ only in case, and stay apart. "
                "If they mean the same, write them alike, as with str.lower."
            )
    return None


def check_unseen(
    values: list[Any], codes: list[float], counts: list[int], known: list[Any], profile: Profile
) -> str | None:
    """Doubt far more rows of unseen levels than training suggests. `counts` is rows by value."""
    if profile.is_identifier or not known:
        return None
    unseen = {i: counts[i] for i, code in enumerate(codes) if code < 0}
    n_rows, n_unseen = sum(counts), sum(unseen.values())
    expected = profile.n_novel / profile.n_rows
    if n_unseen < LEAST_UNSEEN_ROWS or n_unseen < (2 * expected + _LEAST_EXCESS) * n_rows:
        return None
    limit = _CHANCE_IF_NOVEL if profile.n_novel else _CHANCE_IF_NEVER_NOVEL
    if chance_of_unseen(n_unseen, n_rows, profile) > limit:
        return None
    example = values[max(unseen, key=unseen.__getitem__)]
    return (
        f"{n_unseen:,} of {n_rows:,} rows hold a level that was not seen at fit, such as "
        f"{show(example)}, where training suggests {expected:.0%}. The forest treats them all "
        f"alike. Write the levels as at fit, such as {show(known[0])}, or fit on rows that have "
        "the new ones."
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
