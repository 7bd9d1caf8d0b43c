"""How many later rows lie inside 90% intervals, and what the forward check costs."""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import rfcore

from ..benchmarks.workloads import Workload, available, read, sized
from .common import Part, Row, command_line, figure, matching, ratio, run

TABLES = ["bike", "hotel_rates"]
WALKS = {"fast walk": 1.0, "slow walk": 0.1}  # a day's step, beside noise of 1
MODELS = {
    "plain forest": partial(rfcore.RandomForestRegressor, keep_rows=True),
    "AutoForest": rfcore.AutoForestRegressor,
}


def futures(name: str) -> Iterator[Workload]:
    """The next 15% of a table from four origins, or the last 400 of 2,000 days of many walks."""
    if name in TABLES:
        X, y = read(name, shuffle=False)
        for share in 0.4, 0.55, 0.7, 0.85:
            now, end = int(share * len(y)), int((share + 0.15) * len(y))
            yield Workload(X[:now], y[:now], X[now:end], y[now:end])
        return
    for seed in range(sized(40, 2)):
        steps, x, noise = np.random.default_rng([1, seed]).normal(size=(3, 2000))
        X = pd.DataFrame({"day": pd.date_range("2020", periods=2000), "x": x})
        y = WALKS[name] * steps.cumsum() + 2 * x + noise
        yield Workload(X[:1600], y[:1600], X[1600:], y[1600:])


def coverage(model: str, name: str) -> Row:
    """The band is the one width that, in hindsight, holds as many of all these rows."""
    hits, widths, errors, unchecked = [], [], [], []
    for X, y, X_next, y_next in futures(name):
        forest = MODELS[model](random_state=0).fit(X, y)
        low, high = forest.predict_interval(X_next).T
        hits.append((low <= y_next) & (y_next <= high))
        widths.append(high - low)
        errors.append(np.abs(y_next - forest.predict(X_next)))
        unchecked.append(errors[-1] <= np.nanquantile(np.abs(y - forest.oob_prediction_), 0.9))
    held = np.concatenate(hits).mean()
    return {
        "Coverage": held,
        "Worst future": min(each.mean() for each in hits),
        "By out-of-bag errors": np.concatenate(unchecked).mean(),
        "width": np.concatenate(widths).mean(),
        "band": 2 * np.quantile(np.concatenate(errors), held),
    }


def cost(model: str, name: str) -> Row:
    X, y, *_ = list(futures(name))[-1]
    options = {"keep_rows": False, "oob_score": True} if model == "plain forest" else {}
    times: dict[str, list[float]] = {"auto": [], "none": []}
    for key in ["auto", "none"] * 2:
        forest = MODELS[model](time_feature=None if key == "none" else key, n_jobs=1, **options)
        start = time.process_time()
        forest.set_params(random_state=0).fit(X, y)
        times[key].append(time.process_time() - start)
    return {key: min(each) for key, each in times.items()}


if __name__ == "__main__":
    options, parts = command_line(__doc__).parse_args(), {}
    warnings.simplefilter("ignore", rfcore.DataWarning)  # later rows bring new levels
    share, cases = partial(figure, form="{:.1%}", worst=min), [*available(TABLES), *WALKS]
    columns = [share("Coverage"), share("Worst future"), share("By out-of-bag errors")]
    columns.append(ratio("Width over the band's", "width", "band", max))
    for model in matching(options.peers, MODELS):
        parts[f"intervals of the {model}"] = Part(cases, partial(coverage, model), columns)
        slower = ratio("CPU time over that without the check", "auto", "none", max)
        parts[f"cost for the {model}"] = Part(cases[:-1], partial(cost, model), [slower])
    run(parts, options)
