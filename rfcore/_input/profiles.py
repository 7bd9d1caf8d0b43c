"""What training showed about a column, beyond how to read it. Later input is held against this."""

from collections.abc import Sequence
from typing import NamedTuple


class Profile(NamedTuple):
    """The profile of a column of levels or dates.

    Attributes
    ----------
    n_rows : int
        The training rows that held a level.
    n_novel : int
        Those whose level no other row had taught. Their share estimates how often a later row
        brings an unseen level (Good, 1953).
    zoned : bool or None
        Whether the dates had a time zone. None if there were no dates, or both sorts.
    """

    n_rows: int = 0
    n_novel: int = 0
    zoned: bool | None = None

    @property
    def is_identifier(self) -> bool:
        """Whether an unseen level is the rule in this column."""
        return 2 * self.n_novel >= self.n_rows


def unite_profiles(profiles: Sequence[Profile]) -> Profile:
    """Pool parts of a column. Each counted its novel rows alone, which errs towards silence."""
    zones = {profile.zoned for profile in profiles} - {None}
    return Profile(
        sum(profile.n_rows for profile in profiles),
        sum(profile.n_novel for profile in profiles),
        zones.pop() if len(zones) == 1 else None,
    )
