"""Users' values as text."""

from typing import Any


def printable(value: Any) -> str:
    """A label or name on one line."""
    return text if (text := str(value)).isprintable() else repr(text)
