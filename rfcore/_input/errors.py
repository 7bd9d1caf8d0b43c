"""Errors about one column, raised where its name is not known and named on the way out."""

from collections.abc import Sequence


class ColumnError(Exception):
    """What is wrong with a column, worded to follow "In column 'age' of X, "."""

    def __init__(self, problem: str, error_type: type[Exception] = ValueError) -> None:
        super().__init__(problem)
        self.error_type = error_type

    def naming(self, names: Sequence[str] | None, position: int) -> Exception:
        """Return the error that the user sees."""
        return self.error_type(f"In {column_label(names, position)} of X, {self}")


def column_label(names: Sequence[str] | None, position: int) -> str:
    """Name a column for a message."""
    return f"column {position}" if names is None else f"column {names[position]!r}"


def listing(items: Sequence[object], limit: int = 10) -> str:
    """List the first few items for a message."""
    shown = ", ".join(map(repr, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
