"""Some kernels are compiled once for each width of vector. All builds give the same bits."""

from functools import cache
from importlib import import_module, util
from types import ModuleType

from .processor import usable_suffixes


def builds_of(name: str) -> list[str]:
    """The names of a module's builds that can run here, fastest first."""
    return [name + suffix for suffix in usable_suffixes() if util.find_spec(name + suffix)]


@cache
def fastest_build(name: str) -> ModuleType:
    return import_module(builds_of(name)[0])
