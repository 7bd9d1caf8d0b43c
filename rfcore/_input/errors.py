"""Errors and doubts about one column. They arise where its name is not known, and gain it later."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .._base.warn import DataWarning, warn

_MOST_EXPLAINED = 3  # doubts in one warning; further columns are only named
_MOST_NAMED = 100  # columns in one error


class ColumnError(Exception):
    """What is wrong with a column, worded to follow "In column 'age' of X, "."""

    def __init__(self, problem: str, error_type: type[Exception] = ValueError) -> None:
        super().__init__(problem)
        self.error_type = error_type

    def naming(self, names: Sequence[str] | None, position: int) -> Exception:
        """Return the error that the user sees."""
        return self.error_type(f"In {column_label(names, position)} of X, {self}")


def refuse(errors: Mapping[int, ColumnError], names: Sequence[str] | None) -> None:
    """Raise one error that names every column that has one, if any has."""
    if not errors:
        return
    found = [error.naming(names, j) for j, error in errors.items()]
    lines = list(map(str, found[:_MOST_EXPLAINED]))
    if further := [column_label(names, j) for j in list(errors)[_MOST_EXPLAINED:]]:
        more = f" and {len(further) - _MOST_NAMED:,} more" if len(further) > _MOST_NAMED else ""
        lines.append(f"Also refused: {', '.join(further[:_MOST_NAMED])}{more}.")
    raise type(found[0])("\n".join(lines))


class Doubt(NamedTuple):
    """What is probably wrong with a column that was accepted, worded like a `ColumnError`."""

    column: str  # from `column_label`
    problem: str


Report = Callable[[list[Doubt]], None]


def describe(doubts: list[Doubt]) -> str:
    """Put the doubts about one table into one message."""
    lines = [f"In {column} of X, {problem}" for column, problem in doubts[:_MOST_EXPLAINED]]
    if further := list(dict.fromkeys(column for column, _ in doubts[_MOST_EXPLAINED:])):
        more = f" and {len(further) - 10:,} more" if len(further) > 10 else ""
        lines.append(f"Also check {', '.join(further[:10])}{more}.")
    return "\n".join(lines)


def warn_of(doubts: list[Doubt]) -> None:
    """Raise one warning for all the doubts, if there are any."""
    if doubts:
        warn(describe(doubts), DataWarning)


def column_label(names: Sequence[str] | None, position: int) -> str:
    """Name a column for a message."""
    return f"column {position}" if names is None else f"column {names[position]!r}"


def listing(items: Sequence[object], limit: int = 10) -> str:
    """List the first few items for a message."""
    shown = ", ".join(map(repr, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
