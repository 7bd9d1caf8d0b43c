"""Raw dates and text: the loss against hand-made columns, and the time to read them."""

import time
from argparse import Namespace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, pipeline
from sklearn.feature_extraction.text import CountVectorizer

import rfcore

from ..benchmarks.workloads import Workload, available, generate, read, sized, split
from .accuracy import ONE_THREAD, OURS, fit_and_score
from .common import Part, Row, amount, command_line, figure, matching, named, ratio, run
from .remembering import add_cache_option, remembered

TIME_COLUMNS = {"bike": "timestamp", "hotel_rates": "arrival_date"}
TABLES = [*TIME_COLUMNS, "sms_spam", "salaries"]


@cache
def table(name: str) -> Workload:
    """Tables in time order are tested on their last quarter, and others on a random one."""
    X, y = read(name, shuffle=name not in TIME_COLUMNS)
    return split(X[-16_000:], y[-16_000:], 75)


def hand_made(work: Workload) -> Workload:
    """Each date as its instant, hour, weekday and day of year; each text as its 1,000 top words."""
    X = pd.concat([work.X, work.X_test], ignore_index=True)
    parts = [X.select_dtypes(["number", "category"])]
    for name, cells in X.items():
        if cells.dtype.kind == "M":
            clock = cells.dt
            made = [cells.astype("int64"), clock.hour, clock.day_of_week, clock.day_of_year]
            parts.append(pd.DataFrame(np.transpose(made)).add_prefix(f"{name}_"))
        elif name not in parts[0]:
            counter = CountVectorizer(max_features=1000, binary=True, dtype=np.uint8)
            words = counter.fit(work.X[name].fillna("")).transform(cells.fillna(""))
            parts.append(pd.DataFrame(words.toarray()).add_prefix(f"{name}_"))
    X = pd.concat(parts, axis=1)
    return work._replace(X=X[: len(work.y)], X_test=X[len(work.y) :])


def practitioner(name: str) -> Row:
    import lightgbm

    work = hand_made(table(name))
    settings = {"n_estimators": sized(300, 5), "learning_rate": 0.05, "verbose": -1}
    return fit_and_score(work.estimator(lightgbm, "LGBM")(**settings, **ONE_THREAD), work)


def losses(options: Namespace, name: str, names_time: bool = False) -> Row:
    theirs = remembered(options.cache, f"practitioner {name}", partial(practitioner, name))
    work, row = table(name), named("practitioner", theirs)
    for ours in matching(options.peers, ["AutoForest"] if names_time else OURS):
        kind = work.estimator(rfcore, OURS[ours])
        extra = {"time_feature": TIME_COLUMNS[name]} if names_time else {}
        row |= named(ours, fit_and_score(kind(random_state=0, **extra), work))
    return row


def idle_dates(name: str) -> Row:
    """The plain forest's loss with a date's parts and with the date as a number, over seeds."""
    rng, found = np.random.default_rng(0), []
    if name == "salaries":
        X, y = read(name)
        X = X.rename(columns={"date_first_hired": "date"})
    else:
        X, y = generate(name, sized(4000, 200), 10)
        seconds = rng.integers(1_500_000_000, 1_600_000_000, len(y))
        X = pd.DataFrame(X).add_prefix("x").assign(date=pd.to_datetime(seconds, unit="s"))
    for seed in range(sized(3, 1)):
        works = split(X, y, 75), split(X.assign(date=X["date"].astype("int64")), y, 75)
        forest = works[0].estimator(rfcore)(random_state=seed)
        found.append([fit_and_score(forest, work)["loss"] for work in works])
    return dict(zip(["date", "number"], np.mean(found, axis=0), strict=True))


def messages(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    if name == "sms_spam":
        return read(name)
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, 30_001)
    words = rng.choice(len(odds), (sized(10_000, 200), 30), p=odds / odds.sum())
    effects = np.r_[rng.normal(size=300), np.zeros(len(odds))]
    signal = np.array([effects[np.unique(row)].sum() for row in words])
    texts = [" ".join(f"w{k}" for k in row) for row in words]
    return pd.DataFrame({"message": texts}), (signal > np.median(signal)).astype(int)


def cpu_time(call: Any, *arguments: Any) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def word_times(name: str) -> Row:
    X, y, X_test, y_test = split(*messages(name), 75)
    ours = rfcore.RandomForestClassifier(sized(100, 4), **ONE_THREAD)
    forest = ensemble.RandomForestClassifier(sized(100, 4), **ONE_THREAD)
    theirs = pipeline.make_pipeline(CountVectorizer(), forest)
    turns = [(cpu_time(ours.fit, X, y), cpu_time(theirs.fit, X["message"], y)) for _ in range(2)]
    return dict(zip(["rfcore fit", "scikit-learn fit"], np.min(turns, axis=0), strict=True)) | {
        "rfcore accuracy": ours.score(X_test, y_test),
        "scikit-learn accuracy": theirs.score(X_test["message"], y_test),
    }


def one_row(name: str) -> Row:
    X, y = messages(name)
    X = X.assign(sent=pd.date_range("2024-01-01", periods=len(y), freq="3h", tz="Europe/Oslo"))
    forest = rfcore.RandomForestClassifier(sized(100, 4), **ONE_THREAD).fit(X, y)
    rows = [X[i : i + 1] for i in range(200)]
    return {"predict": np.median([cpu_time(forest.predict, row) for row in rows])}


def main() -> None:
    options = add_cache_option(command_line(__doc__)).parse_args()
    shares = [ratio(f"{ours} loss", f"{ours} loss", "practitioner loss", max) for ours in OURS]
    times = [amount("rfcore fit", "s"), amount("scikit-learn fit", "s")]
    times += [ratio("Share of its time", "rfcore fit", "scikit-learn fit", max)]
    times += [figure("rfcore accuracy"), figure("scikit-learn accuracy")]
    parts = {
        "Loss over the practitioner's": Part(available(TABLES), partial(losses, options), shares),
        "With time_feature named": Part(
            available(TIME_COLUMNS),
            partial(losses, options, names_time=True),
            shares,
        ),
        "Dates whose parts say nothing": Part(
            available(["friedman", "dense", "salaries"]),
            idle_dates,
            [ratio("Loss over that of a number", "date", "number", max)],
        ),
        "Fitting on messages": Part([*available(["sms_spam"]), "generated"], word_times, times),
        "One row with a date and a message": Part(
            available(["sms_spam"]), one_row, [amount("predict", "ms")]
        ),
    }
    run(parts, options)


if __name__ == "__main__":
    main()
