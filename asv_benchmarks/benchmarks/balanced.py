"""`class_sampling="balanced"` against imbalanced-learn's `BalancedRandomForestClassifier`.

Both get integer codes, 100 trees and their defaults otherwise. Each split fits on 70% of the rows,
at most 50,000, and tests on up to 10,000 others. Scores are means over 10 splits of a table under
5,000 rows and 3 of the rest. AUC is the mean over each class against the rest, and its noise is
the standard error of the gap. The first split is timed.
"""

from functools import partial

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier

from rfcore import RandomForestClassifier, metrics

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, gap, ratio, score
from .harness.contestants import THREADS
from .harness.tracking import Cache, measure_all, named, tracker

CASES = data.available(["adult", "covertype", "hiva", "magic", "satimage", "diabetes"])
TABLES = {
    "Speed, test balanced accuracy, and AUC": [
        ratio("Fit faster by", "imbalanced-learn fit", "rfcore fit"),
        score("rfcore accuracy"),
        score("imbalanced-learn accuracy"),
        score("Test AUC"),
        gap("OOB − test", "OOB AUC", "Test AUC"),
        score("Noise"),
    ]
}


def fit(library: str, work: data.Workload, seed: int, **options: str) -> object:
    if library == "rfcore":
        forest = RandomForestClassifier(class_sampling="balanced", **options)
    else:
        forest = BalancedRandomForestClassifier()
    return forest.set_params(n_jobs=THREADS, random_state=seed).fit(work.X, work.y)


def scores(work: data.Workload, seed: int) -> Row:
    ours = fit("rfcore", work, seed, oob_score="roc_auc")
    forests = {"rfcore": ours, "imbalanced-learn": fit("imbalanced-learn", work, seed)}
    accuracy = partial(metrics.balanced_accuracy_score, work.y_test)
    shares = ours.predict_proba(work.X_test)
    present = [k for k, label in enumerate(ours.classes_) if label in work.y_test]
    areas = [metrics.roc_auc_score(work.y_test == ours.classes_[k], shares[:, k]) for k in present]
    row = named("accuracy", {n: accuracy(each.predict(work.X_test)) for n, each in forests.items()})
    return row | {"OOB AUC": ours.oob_score_, "Test AUC": float(np.mean(areas))}


def measure(case: str) -> Row:
    frame, y = data.read(case)
    works = data.shuffled_splits(data.as_codes(frame), y, 10 if len(y) < 5000 else 3, 50_000)
    fits = {name: partial(fit, name, works[0], 0) for name in ("rfcore", "imbalanced-learn")}
    row = named("fit", in_turns(fits, 1.5)[0])
    rows = [scores(work, seed) for seed, work in enumerate(works)]
    gaps = [each["OOB AUC"] - each["Test AUC"] for each in rows]
    row["Noise"] = float(np.std(gaps, ddof=1) / np.sqrt(len(gaps)))
    return row | {name: float(np.mean([each[name] for each in rows])) for name in rows[0]}


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)
