"""Survival forests against scikit-survival's forest and Cox model, and comprisk, on one thread."""

import pickle
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rfcore
from rfcore.metrics import concordance_index, integrated_brier_score

from ..benchmarks.workloads import FOLDER, Workload, as_codes, sized, split
from .common import Column, Part, Row, amount, command_line, figure, matching, named, ratio, run
from .remembering import add_cache_option, remembered

TABLES = ["pbc", "gbsg2", "rotterdam", "unemployment", "dialysis", "flchain", "support2"]
GENERATED = ["crossing", "strong", "staggered"]
FOREST = "scikit-survival"
PEERS = [FOREST, "Cox", "comprisk"]
OUTCOME = [("event", bool), ("time", float)]
SETTINGS = {"n_estimators": 100, "n_jobs": 1, "random_state": 0}


def generate(name: str, n_rows: int) -> pd.DataFrame:
    """Weibull lifetimes and eight columns, some of them noise."""
    rng = np.random.default_rng(0)
    x, (lives, follow_up) = rng.normal(size=(8, n_rows)), rng.exponential(size=(2, n_rows))
    if name == "crossing":  # a column sets the shape, so that curves cross at their medians
        lives = (lives / np.log(2)) ** np.where(x[0] > 0, 1.4, 0.33) * np.exp(0.3 * x[1])
        follow_up *= 4
    elif name == "strong":  # hazards differ a thousandfold
        lives /= np.exp(2 * x[0] + 1.5 * x[1] * (x[2] > 0) + np.abs(x[3]))
    else:  # follow-up depends on two columns, as on the year of entry
        lives /= np.exp(0.7 * x[0] + 0.7 * x[1])
        follow_up *= np.exp(1.2 * x[0] + 1.2 * x[2])
    outcome = {"event": lives <= follow_up, "time": np.minimum(lives, follow_up)}
    return pd.DataFrame(x.T).add_prefix("x").assign(**outcome)


def load(name: str, seed: int = 0) -> Workload:
    """At most 6,000 shuffled rows, two thirds of them to fit."""
    if name in GENERATED:
        frame = generate(name, 2400)
    else:
        frame = pd.read_parquet(Path(str(FOLDER), "survival", f"{name}.parquet"))
    frame = frame.sample(frac=1, random_state=seed, ignore_index=True)[: sized(6000, 300)]
    y = np.rec.fromarrays([frame.pop("event"), frame.pop("time")], OUTCOME).view(np.ndarray)
    return split(frame, y, 100, 2 * len(y) // 3)


def contestant(name: str, work: Workload, times: np.ndarray) -> tuple[Callable, Callable]:
    """A call that fits a model, and one that gives its risks and curves for the test rows."""
    if name == "rfcore":
        ours = rfcore.RandomSurvivalForest(**SETTINGS)
        return partial(ours.fit, work.X, work.y), lambda: (
            ours.predict(work.X_test),
            ours.predict_survival_function(work.X_test, times=times),
        )
    X, X_test = np.split(as_codes(pd.concat([work.X, work.X_test])).astype(float), [len(work.y)])
    if name == "comprisk":
        from comprisk import CompetingRiskForest

        outcome, rival = (work.y["time"], work.y["event"].astype(int)), CompetingRiskForest
        rival(2, n_jobs=1).fit(X, *outcome)  # compiles its kernels
        model = rival(**SETTINGS)
        return partial(model.fit, X, *outcome), lambda: (
            model.predict_risk(X_test),
            1 - model.predict_cif(X_test, times)[:, 0],
        )
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    peer = RandomSurvivalForest(**SETTINGS)
    if name == "Cox":  # it overflows on columns such as years
        peer = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(alpha=0.01))
    return partial(peer.fit, X, work.y), lambda: (
        peer.predict(X_test),
        [curve(times) for curve in peer.predict_survival_function(X_test)],
    )


def scoring_times(y: np.ndarray) -> np.ndarray:
    return np.linspace(*np.percentile(y["time"][y["event"]], [10, 80]), 50)


def measure(name: str, work: Workload) -> Row:
    times, sizes = scoring_times(work.y), []
    fit, predict = contestant(name, work, times)
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 0.5:
        start = time.process_time()
        model = fit()
        seconds.append(time.process_time() - start)
    counter: Any = SimpleNamespace(write=lambda part: sizes.append(memoryview(part).nbytes))
    pickle.dump(model, counter, protocol=5)
    risk, survival = predict()
    return {
        "C": concordance_index(work.y_test["event"], work.y_test["time"], risk),
        "Brier": integrated_brier_score(work.y, work.y_test, survival, times),
        "fit": min(seconds),
        "size": sum(sizes),
    }


def race(peers: list[str], cache: Path | None, table: str) -> Row:
    work, row = load(table), {}
    for peer in peers:
        row |= named(peer, remembered(cache, f"{peer} on {table}", partial(measure, peer, work)))
    return row | named("rfcore", measure("rfcore", work))


def gain(peer: str) -> Column:
    return Column(f"C over {peer}'s", lambda row: row["rfcore C"] - row[f"{peer} C"], "{:+.4f}")


if __name__ == "__main__":
    options = add_cache_option(command_line(__doc__)).parse_args()
    columns = [figure("rfcore C"), *(gain(peer)._replace(worst=min) for peer in PEERS)]
    columns += [ratio(f"Brier over {p}'s", "rfcore Brier", f"{p} Brier", max) for p in PEERS]
    columns.append(amount("rfcore fit", "ms"))
    columns += [ratio(f"As fast as {p}", f"{p} fit", "rfcore fit") for p in (FOREST, "comprisk")]
    columns.append(ratio("Times smaller", f"{FOREST} size", "rfcore size"))
    each = partial(race, matching(options.peers, PEERS), options.cache)
    parts = {"real": Part(TABLES if FOLDER else [], each, columns)}
    run(parts | {"generated": Part(GENERATED, each, columns)}, options)
