"""The memory behind an object."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np


def reachable_bytes(root: object) -> int:
    """The size of `root` and all the data that it refers to, each piece counted once."""
    waiting, seen, total = [root], {}, 0
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | ModuleType | FunctionType):
            continue
        seen[id(each)] = each
        total += sys.getsizeof(each)  # of an array, with the cells only if it owns them
        if isinstance(each, np.ndarray):
            waiting += [each.base, *(each.flat if each.dtype == object else ())]
        else:
            waiting += gc.get_referents(each)
    return total
