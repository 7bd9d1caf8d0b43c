"""The stored form of a forward check, and of the margins for later rows."""

import math
from typing import Any

import numpy as np

from .._input import MAX_ROWS, Schema
from .._model.forward import Forward, Horizons
from .entries import LARGEST, Entries, narrow_integers


def store_forward(forward: Forward) -> dict[str, Any]:
    return {
        "score": forward.score,
        "error": forward.error,
        "ends": forward.ends,
        "rows": narrow_integers(forward.n_rows),
        "losses": forward.losses,
        "oob_losses": forward.oob_losses,
    }


def restore_forward(stored: Entries) -> Forward:
    n_rows = stored.array("rows", np.int64, (None,), (1, MAX_ROWS))
    stored.check(len(n_rows), "rows", "is empty")
    return Forward(
        score=stored.real("score"),
        error=stored.real("error"),
        ends=stored.array("ends", float, (len(n_rows) + 1,), (-LARGEST, LARGEST)),
        n_rows=n_rows,
        losses=stored.array("losses", float, n_rows.shape),
        oob_losses=stored.array("oob_losses", float, n_rows.shape),
    )


def store_horizons(horizons: Horizons) -> dict[str, Any]:
    return {"column": horizons.column, "last": float(horizons.last), "knots": horizons.knots}


def restore_horizons(stored: Entries, schema: Schema) -> Horizons:
    knots = stored.array("knots", float, (None,), (math.ulp(0), LARGEST))
    stored.check(len(knots) and (np.diff(knots) > 0).all(), "knots", "is empty or does not ascend")
    stored.check(math.isfinite(stored.real("last")), "last", "is not a time")
    return Horizons(stored.whole("column", 0, schema.n_columns - 1), stored.real("last"), knots)
