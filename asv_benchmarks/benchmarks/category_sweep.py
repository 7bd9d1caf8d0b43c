"""rfcore on a category against rfcore on its integer codes, over 400 generated tables: every
target, count of levels, spread of levels and role, with the ways of sampling dealt out among them.
The score is average precision or R² on held-out rows, from 30 trees.

Each row sums up the cells that share one trait. The worst of many noisy cells looks worse than it
is, so it is measured again on new tables: "again" is their mean lead, and "noise" is two standard
errors. Few trees make OOB scores low, so the codes' figure stands beside the category's.
"""

import itertools
import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import r2_score

import rfcore

from .harness.category_tables import CLASS_TARGETS, REAL_TARGETS, ROLES, generate
from .harness.columns import Column, Row
from .harness.contestants import THREADS
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, tracker

LEVELS = {f"{n:,} levels": n for n in (3, 30, 300, 3000, 100_000)}
SPREADS = ["even levels", "Zipf levels"]
SAMPLINGS: dict[str, dict[str, Any]] = {
    "bootstrap": {},
    "no bootstrap": {"bootstrap": False},
    "weights": {},
    "weights, no bootstrap": {"bootstrap": False},
    "extra trees": {"bootstrap": False},
    "replace=False": {"replace": False},
}
CLASS_SAMPLINGS = SAMPLINGS | {
    "class weights": {"class_weight": "balanced"},
    "class weights, no bootstrap": {"class_weight": "balanced", "bootstrap": False},
    "balanced sampling": {"class_sampling": "balanced"},
}
REPEATS = sized(8, 2)
CASES = [*CLASS_TARGETS, *REAL_TARGETS, *LEVELS, *SPREADS, *ROLES, *CLASS_SAMPLINGS]


def _signed(figure: str, worst: Any = None) -> Column:
    """Blank where a sampling has no OOB score."""
    return Column(figure, [figure], float, lambda x: f"{x:+.3f}".replace("+nan", ""), worst=worst)


TABLES = {
    "Lead over integer codes, and OOB minus held-out score": [
        _signed("Mean lead", worst=min),
        _signed("Worst cell"),
        _signed("Again", worst=min),
        Column("Noise", ["Noise"], float, "{:.3f}".format),
        _signed("OOB minus held-out", worst=np.nanmax),
        _signed("The same for codes", worst=np.nanmax),
    ]
}


class Cell(NamedTuple):
    target: str
    levels: str
    spread: str
    role: str
    sampling: str


class Scores(NamedTuple):
    held_out: float
    oob_excess: float  # NaN without an OOB score


@cache
def cells(seed: int = 0) -> list[Cell]:
    rng, dealt = np.random.default_rng(seed), []
    for target in CLASS_TARGETS + REAL_TARGETS:
        samplings = list(CLASS_SAMPLINGS if target in CLASS_TARGETS else SAMPLINGS)
        traits = list(itertools.product(LEVELS, SPREADS, ROLES))
        deck = rng.permutation(np.resize(samplings, len(traits))).tolist()
        dealt += [Cell(target, *own, sampling) for own, sampling in zip(traits, deck, strict=True)]
    return dealt


def average_precision(hits: np.ndarray, scores: np.ndarray) -> float:
    """`hits` may be probabilities, which takes the luck of a few rare rows out of the figure."""
    _, places, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    found = np.bincount(places, hits)
    return found @ (found.cumsum() / counts.cumsum()) / max(found.sum(), 1e-300)


def score(y: np.ndarray, predictions: np.ndarray, chances: np.ndarray | None = None) -> float:
    if predictions.ndim == 1:
        return r2_score(y, predictions)
    classes = range(predictions.shape[1] == 2, predictions.shape[1])  # of two, only the rare one
    hits = y[:, None] == np.arange(predictions.shape[1]) if chances is None else chances
    return np.mean([average_precision(hits[:, k], predictions[:, k]) for k in classes])


@cache
def race(cell: Cell, seed: int) -> tuple[Scores, Scores]:
    """The category's scores, then its codes'. Even rows train, and odd ones test."""
    rng = np.random.default_rng([seed, *"".join(cell).encode()])
    classifies, rare = cell.target in CLASS_TARGETS, cell.target in ("1% class", "0.2% class")
    n_rows = sized(15_000 if rare else 4000, 200)
    target = sized(cell.target, "50% class" if classifies else cell.target)
    zipf = cell.spread == "Zipf levels"
    table = generate(target, LEVELS[cell.levels], zipf, cell.role, 2 * n_rows, rng)
    X, y, X_test, y_test = table.X[::2], table.y[::2], table.X[1::2], table.y[1::2]
    weights = rng.lognormal(size=n_rows) if cell.sampling.startswith("weights") else None
    kind = "ExtraTrees" if cell.sampling == "extra trees" else "RandomForest"
    make = getattr(rfcore, kind + ("Classifier" if classifies else "Regressor"))
    options = CLASS_SAMPLINGS[cell.sampling] | {"n_jobs": THREADS, "random_state": seed}
    # Class weights leave a rare class hardly any OOB rows.
    scores_oob = options.get("bootstrap", True) and "class_weight" not in options

    def scores(categories: list[int] | None) -> Scores:
        forest = make(sized(30, 15), categorical_features=categories, oob_score=scores_oob)
        with warnings.catch_warnings(action="ignore"):
            forest.set_params(**options).fit(X, y, sample_weight=weights)
            predicted = forest.predict_proba(X_test) if classifies else forest.predict(X_test)
        held_out = score(y_test, predicted, table.chances[1::2] if classifies else None)
        if not scores_oob:
            return Scores(held_out, np.nan)
        oob = forest.oob_decision_function_ if classifies else forest.oob_prediction_
        scored = (np.nan_to_num(oob).reshape(n_rows, -1) != 0).any(axis=1)  # out of some bag
        return Scores(held_out, score(y[scored], oob[scored]) - score(y_test, predicted))

    return scores(table.categories), scores(None)


def lead(cell: Cell, seed: int) -> float:
    category, codes = race(cell, seed)
    return category.held_out - codes.held_out


def measure(case: str) -> Row:
    own = [cell for cell in cells() if case in cell][: sized(None, 1)]
    worst = min(own, key=lambda cell: lead(cell, 0))
    again = [lead(worst, seed) for seed in range(1, 1 + REPEATS)]
    excess = np.array([[scores.oob_excess for scores in race(cell, 0)] for cell in own])
    excess = excess[~np.isnan(excess[:, 0])]
    excess = excess.mean(axis=0) if len(excess) else [np.nan, np.nan]
    return {
        "Mean lead": np.mean([lead(cell, 0) for cell in own]),
        "Worst cell": lead(worst, 0),
        "Again": np.mean(again),
        "Noise": 2 * np.std(again, ddof=1) / np.sqrt(REPEATS),
        "OOB minus held-out": excess[0],
        "The same for codes": excess[1],
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
