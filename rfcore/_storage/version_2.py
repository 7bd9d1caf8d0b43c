"""From a model of format version 2 to one of version 3, with the same results."""

from typing import Any

import numpy as np

from .entries import Entries

_NO_WEIGHTS = dict.fromkeys(["by_row", "by_class", "class_weight", "counted"]) | {
    "most_odds": np.inf
}


def from_version_2(state: dict[str, Any]) -> dict[str, Any]:
    stored, state = Entries(state, "model"), state | {"positive_unsure": False}
    if "members" in state:
        bounds, margins = np.array([-np.inf, np.inf]), _margins(stored.part("margins"))
        return state | {"weights": _NO_WEIGHTS, "bounds": bounds, "margins": margins}
    state["runs"] = [_run(each, stored.has("outputs")) for each in stored.items("runs", 1, np.inf)]
    if stored.has("kept_rows") and (kept := stored.part("kept_rows")).has("margins"):
        state["kept_rows"] = state["kept_rows"] | {"margins": _margins(kept.part("margins"))}
    return state


def _run(run: Entries, classifies: bool) -> dict[str, Any]:
    """Its odds and classes stay by row, since nothing else says how they came about."""
    odds = run.optional("weights", float, (None,))
    # A classifier's odds may hold class weights, so they only say which rows had none.
    by_row = odds if odds is None or not classifies else (odds > 0) * 1.0
    weights = _NO_WEIGHTS | {"by_row": by_row}
    return run.copy() | {"odds": odds, "weights": weights, "withheld": False, "balanced": False}


def _margins(old: Entries) -> dict[str, Any]:
    """Every row becomes a rung of its ladder."""
    new = old.copy() | {"holds_answer": False, "unseen": []}
    if "class_rows" in new:
        rising = old.array("probabilities", float, (None,))
        counts = old.array("class_rows", np.int64, (None,), (0, len(rising)))
        old.check(len(counts) and counts.sum() == len(rising), "class_rows", "miscounts the rows")
        ladders = [-each[::-1] for each in np.split(rising, counts.cumsum()[:-1])]
    else:
        every, unsure = (
            old.array(name, float, (None,)) for name in ("distances", "unsure_distances")
        )
        ladders = [every, unsure] if len(unsure) else [every]
        ends = np.array([old.real("least_target"), old.real("greatest_target")])
        new |= {"limits": ends, "bounds": ends}
    return new | {
        "rungs": np.array(list(map(len, ladders)), np.uint64),
        "values": np.concatenate(ladders),
        "ranks": np.concatenate([np.arange(len(each)) + 1.0 for each in ladders]),
    }
