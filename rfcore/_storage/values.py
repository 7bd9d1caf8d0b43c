"""Python values as strict JSON, with their arrays set aside.

What JSON lacks becomes ``{"$tag": content}``. Only the types listed here are ever built.
"""

import math
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from typing import Any

import numpy as np

from .entries import DamageError, require

ARRAY_KINDS = "biufUSMm"
_COLLECTIONS: dict[type, str] = {tuple: "$tuple", set: "$set", frozenset: "$frozenset"}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class UnstorableError(TypeError):
    """Raised with the place and the type of a value that has no stored form."""


def encode(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return JSON values, and add each array to `arrays` under a name made from its place."""
    kind = type(value)

    def each(items: Any) -> list[Any]:
        return [encode(item, f"{place}.{i}", arrays) for i, item in enumerate(items)]

    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"$float": repr(value)}
    if kind is list:
        return each(value)
    if kind in _COLLECTIONS:
        return {_COLLECTIONS[kind]: each(value)}
    if kind is dict:
        if all(type(key) is str and key.isascii() and key.isidentifier() for key in value):
            return {key: encode(item, f"{place}.{key}", arrays) for key, item in value.items()}
        return {"$dict": each(map(list, value.items()))}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in ARRAY_KINDS and value.ndim <= 2:
            arrays[place + ".npy"] = np.asarray(value)
            return {"$array" if isinstance(value, np.ndarray) else "$scalar": place + ".npy"}
        if value.dtype == object and value.ndim == 1:
            return {"$objects": each(value)}
    if kind is bytes:
        return {"$bytes": value.hex()}
    if kind is date or (kind is datetime and isinstance(value.tzinfo, timezone | None)):
        return {f"${kind.__name__}": value.isoformat()}
    if kind is timedelta:
        return {"$timedelta": [value.days, value.seconds, value.microseconds]}
    if kind in (np.random.RandomState, np.random.Generator):
        legacy = kind is np.random.RandomState
        state = value.get_state(legacy=False) if legacy else value.bit_generator.state
        if state["bit_generator"] in _BIT_GENERATORS:
            return {f"${kind.__name__}": encode(state, place, arrays)}
    raise UnstorableError(place, kind.__name__)


def decode(stored: Any, take_array: Callable[[str], np.ndarray]) -> Any:
    """Undo `encode`."""
    if type(stored) is list:
        return [decode(item, take_array) for item in stored]
    if type(stored) is not dict:
        return stored
    entries = {key: decode(item, take_array) for key, item in stored.items()}
    if len(entries) != 1 or not next(iter(entries)).startswith("$"):
        return entries
    [(tag, content)] = entries.items()
    if tag in ("$array", "$scalar"):
        require(type(content) is str, "an array has no name")
        return take_array(content) if tag == "$array" else take_array(content)[()]
    require(tag in _BUILDERS, f"the type {tag[:40]!r} is unknown")
    content_type, build = _BUILDERS[tag]
    require(type(content) is content_type, f"a {tag} value is malformed")
    try:
        return build(content)
    except (ValueError, TypeError, LookupError, OverflowError):
        raise DamageError(f"a {tag} value is malformed") from None


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    require(state["bit_generator"] in _BIT_GENERATORS, "an unknown generator")
    generator: np.random.BitGenerator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    # NumPy indexes its buffers with these positions and does not check them.
    taken: Any = generator.state
    require(0 <= taken["state"].get("pos", 0) <= 624, "a position past the key")
    require(0 <= taken.get("buffer_pos", 0) <= 4, "a position past the buffer")
    return generator


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random = np.random.RandomState(_bit_generator(state))
    random.set_state(state)  # the pending Gaussian too
    return random


_BUILDERS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "$float": (str, float),
    "$tuple": (list, tuple),
    "$set": (list, set),
    "$frozenset": (list, frozenset),
    "$dict": (list, dict),
    "$objects": (list, lambda items: np.fromiter(items, object, len(items))),
    "$bytes": (str, bytes.fromhex),
    "$date": (str, date.fromisoformat),
    "$datetime": (str, datetime.fromisoformat),
    "$timedelta": (list, lambda parts: timedelta(*parts)),
    "$RandomState": (dict, _random_state),
    "$Generator": (dict, lambda state: np.random.Generator(_bit_generator(state))),
}
