"""The race of fit, prediction, size and score, which several groups run on their own workloads."""

import pickle
from functools import partial
from typing import Any

from .clock import in_turns, one_row_seconds
from .columns import Column, Row, amount, ratio, score
from .contestants import LIBRARIES, PEERS, check_onedal_ran, fit, portable_search
from .data import Workload
from .tracking import named

_SHORTEST_WORST_FIT = 0.02  # seconds; a peer's shorter fit is mostly fixed cost


def race(work: Workload, trees: int, seconds: float, **options: Any) -> tuple[Row, dict[str, Any]]:
    """Return the figures and the fitted forests. Fits repeat for about `seconds`."""
    fits = {name: partial(fit, name, work, trees, **options) for name in LIBRARIES}

    def fit_portable() -> Any:
        with portable_search():
            return fits["rfcore"]()

    fit_times, forests = in_turns(fits | {"portable": fit_portable}, seconds)
    del forests["portable"]
    predictions = {name: partial(forest.predict, work.X_test) for name, forest in forests.items()}
    row = named("fit", fit_times)
    row |= named("first predict", in_turns(predictions, 0)[0])  # may build caches
    row |= named("predict", in_turns(predictions, 1)[0])
    for name, forest in forests.items():
        row[f"{name} one row"] = one_row_seconds(forest, work.X_test)
        row[f"{name} score"] = forest.score(work.X_test, work.y_test)
        row[f"{name} pickle"] = len(pickle.dumps(forest, pickle.HIGHEST_PROTOCOL))
    if "oneDAL" in forests:
        check_onedal_ran(forests["oneDAL"])
    return row, forests


def against_peers(quantity: str, own: str = "rfcore") -> list[Column]:
    title = (quantity if own == "rfcore" else f"{own} {quantity}").capitalize()
    least = _SHORTEST_WORST_FIT if quantity == "fit" else 0
    return [
        ratio(f"{title} vs {peer}", f"{peer} {quantity}", f"{own} {quantity}", least_top=least)
        for peer in PEERS
    ]


TABLES = {
    "How many times faster or smaller rfcore is, and test accuracy or R²": [
        *against_peers("fit"),
        *against_peers("predict"),
        against_peers("one row")[0],
        against_peers("pickle")[0],
        *(score(f"{name} score") for name in LIBRARIES),
    ],
    "Without AVX2, on the first call after a fit, and the rest": [
        *against_peers("fit", "portable"),
        *against_peers("first predict"),
        *against_peers("one row")[1:],
        *against_peers("pickle")[1:],
    ],
    "Times": [
        *(amount(f"{name} fit", "s") for name in LIBRARIES),
        amount("rfcore predict", "ms"),
        amount("rfcore one row", "µs"),
    ],
}
