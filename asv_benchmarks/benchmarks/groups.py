"""The out-of-bag R² with `groups`, against that of ten-fold `GroupKFold`.

Raw tables of at most 5,000 rows, 500 trees, a third of the columns as candidates. The group is a
column of the table, or with "hidden" it is dropped from it. California's groups are squares of one
degree. The folds are shuffled in three ways, and their predictions pooled. Noise is the standard
deviation of their R² when the groups are resampled. The gap is also measured with 100 trees.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_predict

from rfcore import RandomForestRegressor

from .harness import data
from .harness.columns import Row, gap, score
from .harness.contestants import THREADS
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, tracker

GROUPS = {"ames": "Neighborhood", "california": "square", "flights": "day", "insteval": "lecturer"}
CASES = [name + hidden for name in data.available(GROUPS) for hidden in ("", ", hidden")]
TABLES = {
    "R²": [
        score("OOB without groups"),
        score("OOB with groups"),
        score("GroupKFold"),
        gap("Gap", "OOB with groups", "GroupKFold"),
        score("Noise"),
        gap("Gap with 100 trees", "OOB, 100 trees", "GroupKFold, 100 trees"),
    ]
}


def grouped_table(case: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    name, _, hidden = case.partition(", ")
    X, y = (part[:5000] for part in data.read(name))
    if name == "california":
        X = X.assign(square=X.latitude // 1 * 1000 + X.longitude // 1)
    if name == "flights":
        X = X.assign(day=X.month.astype(int) * 100 + X.day.astype(int))
    groups = X[GROUPS[name]].factorize()[0]
    X = X.drop(columns=GROUPS[name])
    return X if hidden else X.assign(group=pd.Categorical(groups)), y, groups


def noise(errors: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    rng, n = np.random.default_rng(0), groups.max() + 1
    scores = []
    for weights in rng.multinomial(n, np.full(n, 1 / n), 200)[:, groups]:
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        scores.append(1 - np.average(errors, weights=weights) / spread)
    return float(np.std(scores))


def scores(X: pd.DataFrame, y: np.ndarray, groups: np.ndarray, n_trees: int) -> Row:
    errors, plain, grouped = [], [], []
    for seed in range(sized(3, 1)):
        forest = RandomForestRegressor(
            n_trees, max_features=1 / 3, n_jobs=THREADS, random_state=seed
        )
        folds = GroupKFold(10, shuffle=True, random_state=seed).split(X, y, groups)
        errors.append((cross_val_predict(forest, X, y, cv=folds) - y) ** 2)
        plain.append(forest.set_params(oob_score=True).fit(X, y).oob_score_)
        grouped.append(forest.fit(X, y, groups=groups).oob_score_)
    return {
        "OOB without groups": float(np.mean(plain)),
        "OOB with groups": float(np.mean(grouped)),
        "GroupKFold": float(1 - np.mean(errors) / y.var()),
        "Noise": noise(np.mean(errors, axis=0), y, groups),
    }


def measure(case: str) -> Row:
    table = grouped_table(case)
    few = scores(*table, 100)
    return scores(*table, sized(500, 50)) | {
        "OOB, 100 trees": few["OOB with groups"],
        "GroupKFold, 100 trees": few["GroupKFold"],
    }


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
