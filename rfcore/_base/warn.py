"""Warnings that point at the caller's own line, however deep they start."""

import sys
import warnings


class DataWarning(UserWarning):
    """Input was accepted, but is probably not what was meant."""

    __module__ = "rfcore"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rfcore."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
