"""RFCORE_SMOKE=1 shrinks every benchmark, to check the suite itself."""

import os
from typing import TypeVar

Size = TypeVar("Size")

SMOKE = bool(os.environ.get("RFCORE_SMOKE"))


def sized(full: Size, smoke: Size) -> Size:
    return smoke if SMOKE else full
