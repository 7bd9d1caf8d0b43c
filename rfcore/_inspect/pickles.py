"""What the pickles of views, tree arrays and reports share: a version, and checks on load."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._storage.entries import DamageError, Entries
from .._storage.versions import FORMAT_VERSION, read_version


def versioned(**entries: Any) -> tuple[dict[str, Any]]:
    """The arguments of a `restore_` function."""
    return (entries | {"version": FORMAT_VERSION},)


@contextmanager
def unpickling(state: dict[str, Any], what: str) -> Iterator[int]:
    """Yields the state's version, unless it is from a newer release."""
    subject = f"This pickled {what}"
    try:
        yield read_version(Entries(state, "state"), "version", subject)
    except DamageError as error:
        raise ValueError(f"{subject} is damaged: {error}. Use another copy.") from None
