"""The format version, and the path from each older version to it."""

from typing import Any

from .entries import Entries

FORMAT_VERSION = 2


def read_version(stored: Entries, name: str, subject: str) -> int:
    if (version := stored.whole(name, 1, 2**31)) > FORMAT_VERSION:
        raise ValueError(
            f"{subject} comes from a newer rfcore: it has format version {version}, and this "
            f"release reads up to {FORMAT_VERSION}. Upgrade rfcore."
        )
    return version


def upgrade_model(state: Any, version: int) -> Any:
    """A stored model of any version in today's form. It is checked afterwards, like any other."""
    if version == 1 and isinstance(state, dict):
        state = _from_version_1(state)
    return state


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    return state
