"""The format version, and the path from each older version to it."""

from typing import Any

from .entries import Entries
from .version_2 import from_version_2

FORMAT_VERSION = 3


def read_version(stored: Entries, name: str, subject: str) -> int:
    if (version := stored.whole(name, 1, 2**31)) > FORMAT_VERSION:
        raise ValueError(
            f"{subject} comes from a newer rfcore: it has format version {version}, and this "
            f"release reads up to {FORMAT_VERSION}. Upgrade rfcore."
        )
    return version


def upgrade_model(state: Any, version: int, parameters: dict[str, Any]) -> Any:
    """A stored model of any version in today's form. It is checked afterwards, like any other."""
    if version == 1 and isinstance(state, dict):
        state = _from_version_1(state)
    if version <= 2:
        state = from_version_2(state, parameters)
    return state


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """Version 2 only adds entries. Those in "columns" and "trees" are optional."""
    # Version 1 does not say whether a threshold was tuned; taking it so spares a false warning.
    tuned = {"max_features": "search", "decision_threshold": "decision_threshold"}
    chosen = [name for name, entry in tuned.items() if state.get(entry) is not None]
    state = state | {"min_leaf": None, "calibration": None, "chosen": chosen, "kept_rows": None}
    if isinstance(runs := state.get("runs"), list):
        state["runs"] = [_plus(run, replace=True, groups=None, classes=None) for run in runs]
    if "oob" in state:
        state["oob"] = _plus(state["oob"], loss_curve=None, metric=None, decided=True)
    return state


def _plus(part: Any, **entries: Any) -> Any:
    return part | entries if isinstance(part, dict) else part
