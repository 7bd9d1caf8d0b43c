"""A pickle names classes and functions by module, and private modules may move."""

from typing import Any


def publish(module: str, *objects: Any) -> None:
    """Make pickles look for these in `module`, which must hold them under their names for good."""
    for each in objects:
        each.__module__ = module
