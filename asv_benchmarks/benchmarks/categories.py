"""Test R² of 60 regression trees on at most 50,000 rows, with classes as 0 and 1. rfcore reads the
raw frame; scikit-learn gets integer codes, or its `TargetEncoder`. There is one split and one
seed, so a difference under 0.01 is noise, and more on ames.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from .harness import data
from .harness.columns import Row, lead, score
from .harness.contestants import fit
from .harness.tracking import Cache, measure_all, tracker

NOISE = " + 3,000-level noise"
CASES = data.available([*data.WITH_CATEGORIES, "adult" + NOISE])
TABLES = {
    "Test R²": [
        *map(score, ["rfcore", "codes", "TargetEncoder"]),
        lead("Lead over the better one", "rfcore", "codes", "TargetEncoder"),
    ]
}


def measure(case: str) -> Row:
    frame, y = data.read(case.removesuffix(NOISE))
    frame, y = frame[:50_000], y[:50_000].astype(float)
    if case.endswith(NOISE):
        noise = np.random.default_rng(1).integers(3000, size=len(y))
        frame = frame.assign(noise=pd.Categorical(noise))
    codes = data.split(data.as_codes(frame), y)
    levels = np.flatnonzero(frame.dtypes == "category")
    # The rows are shuffled already, so the encoder's folds need not be.
    encoder = make_column_transformer(
        (TargetEncoder(target_type="continuous", cv=KFold(5)), levels), remainder="passthrough"
    )
    X = encoder.fit_transform(codes.X, codes.y)
    entries = {
        "rfcore": ("rfcore", data.split(frame, y)),
        "codes": ("scikit-learn", codes),
        "TargetEncoder": (
            "scikit-learn",
            replace(codes, X=X, X_test=encoder.transform(codes.X_test)),
        ),
    }
    return {
        name: fit(library, work, 60).score(work.X_test, work.y_test)
        for name, (library, work) in entries.items()
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
