"""Held-out accuracy: AutoForest against boosters, categories, and Breiman's published errors."""

import math
import pickle
import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, ensemble, model_selection, preprocessing

import rfcore

from ..benchmarks.workloads import Workload, as_codes, available, read, sized, split
from .common import Column, Part, Row, amount, command_line, figure, matching, named, ratio, run

TABLES = ["adult", "covertype", "diabetes", "letter", "magic", "satimage", "vehicle", "dense"]
TABLES += ["ames", "california", "diamonds", "flights", "insteval", "friedman"]
OURS = {"AutoForest": "AutoForest", "plain forest": "RandomForest"}
BOOSTERS = ["LightGBM", "CatBoost"]
NOISE = " + 3,000-level noise"
ONE_THREAD = {"n_jobs": 1, "random_state": 0}
# Test errors in %, from second-hand transcriptions of Breiman (2001), Table 2, "Selection".
PUBLISHED = {"glass": 20.6, "breast_cancer": 2.9, "diabetes": 24.2, "sonar": 15.9}
PUBLISHED |= {"ionosphere": 7.1, "vehicle": 25.8, "votes": 4.1}


def contestant(name: str, work: Workload) -> tuple[Any, Workload]:
    """The model at its defaults, and the table in the form that it takes."""
    if name in OURS:
        return work.estimator(rfcore, OURS[name])(**ONE_THREAD), work
    if name == "scikit-learn":
        X, X_test = np.split(as_codes(pd.concat([work.X, work.X_test])), [len(work.y)])
        return work.estimator(ensemble)(**ONE_THREAD), work._replace(X=X, X_test=X_test)
    if name == "LightGBM":
        import lightgbm

        return work.estimator(lightgbm, "LGBM")(verbose=-1, **ONE_THREAD), work
    import catboost

    levels = list(work.X.select_dtypes("category"))
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    model = work.estimator(catboost, "CatBoost")(sized(None, 5), cat_features=levels, **quiet)
    # It refuses gaps in a category, so they become the level -1.
    X, X_test = (f.assign(**{c: f[c].cat.codes for c in levels}) for f in (work.X, work.X_test))
    return model, work._replace(X=X, X_test=X_test)


def fit_and_score(model: Any, work: Workload) -> Row:
    """The loss is the Brier score or squared error; the error is the rate or the absolute one."""
    start = time.process_time()
    model.fit(work.X, work.y)
    row = {"CPU": time.process_time() - start, "size": len(pickle.dumps(model))}
    if not work.classifies:
        errors = model.predict(work.X_test) - work.y_test
        return row | {"loss": np.mean(errors**2), "error": np.mean(np.abs(errors))}
    shares, truth = model.predict_proba(work.X_test), work.y_test[:, None] == model.classes_
    unseen = ~truth.any(axis=1)  # a class that no training row had
    row["loss"] = np.mean(np.square(shares - truth).sum(axis=1) + unseen)
    return row | {"error": np.mean(model.classes_[shares.argmax(axis=1)] != work.y_test)}


def race(names: list[str], is_whole: bool, table: str) -> Row:
    frame, y = read(table)
    work = split(frame, y) if is_whole else split(frame, y, 70, 8000).capped(8000, 10_000)
    rows = [named(name, fit_and_score(*contestant(name, work))) for name in names]
    return {name: value for row in rows for name, value in row.items()}


def categories(table: str) -> Row:
    """R² of 60 regression trees, with classes as 0 and 1."""
    frame, y = read(table.removesuffix(NOISE))
    frame, y = frame[:50_000], y[:50_000].astype(float)
    if table.endswith(NOISE):
        noise = np.random.default_rng(1).integers(3000, size=len(y))
        frame = frame.assign(noise=pd.Categorical(noise))
    codes, levels = split(as_codes(frame), y), np.flatnonzero(frame.dtypes == "category")
    means = preprocessing.TargetEncoder(target_type="continuous", cv=model_selection.KFold(5))
    encoder = compose.make_column_transformer((means, levels), remainder="passthrough")
    X, X_test = encoder.fit_transform(codes.X, codes.y), encoder.transform(codes.X_test)
    entries = {"rfcore": (rfcore, split(frame, y)), "codes": (ensemble, codes)}
    entries["TargetEncoder"] = ensemble, codes._replace(X=X, X_test=X_test)
    return {
        name: work.forest(module, 60).fit(work.X, work.y).score(work.X_test, work.y_test)
        for name, (module, work) in entries.items()
    }


def breiman(table: str) -> Row:
    """Hold out 10%. Of two counts of candidates, keep the one with the lower out-of-bag error."""
    frame, y = read(table)
    X, n_splits = as_codes(frame), sized(100, 1)
    row = {"rfcore": 0, "scikit-learn": 0, "published": PUBLISHED[table]}
    for seed in range(n_splits):
        test, fit = np.split(np.random.default_rng(seed).permutation(len(y)), [round(len(y) / 10)])
        for name, module in ("rfcore", rfcore), ("scikit-learn", ensemble):
            forest = partial(module.RandomForestClassifier, oob_score=True, random_state=seed)
            counts = 1, int(math.log2(X.shape[1]) + 1)
            forests = [forest(max_features=n, n_jobs=1).fit(X[fit], y[fit]) for n in counts]
            best = max(forests, key=lambda each: each.oob_score_)
            row[name] += 100 * (1 - best.score(X[test], y[test])) / n_splits
    return row


if __name__ == "__main__":
    options = command_line(__doc__).parse_args()
    names = [*OURS, *matching(options.peers, BOOSTERS)]
    shares = [
        ratio(f"{name} {what}", f"{name} {what}", f"scikit-learn {what}", max)
        for what in ("loss", "error", "CPU")
        for name in names
    ]
    whole = [figure(f"{name} loss")._replace(mean=None) for name in names]
    whole += [amount(f"{name} CPU", "s") for name in names]
    whole += [amount(f"{name} size", "MB") for name in OURS]
    scores = [figure(name) for name in ("rfcore", "codes", "TargetEncoder")]
    lead = Column("Lead", lambda r: r["rfcore"] - max(r["codes"], r["TargetEncoder"]), worst=min)
    errors = [figure(name, "{:.2f}") for name in ("rfcore", "scikit-learn", "published")]
    with_categories = available(
        ["flights", "adult", "insteval", "diamonds", "ames", "adult" + NOISE]
    )
    parts = {
        "untuned": Part(available(TABLES), partial(race, [*names, "scikit-learn"], False), shares),
        "large": Part(available(["covertype", "flights"]), partial(race, names, True), whole),
        "categories": Part(with_categories, categories, [*scores, lead]),
        "breiman": Part(available(PUBLISHED), breiman, errors),
    }
    run(parts, options)
