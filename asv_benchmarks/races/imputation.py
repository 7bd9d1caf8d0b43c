"""Fills 15% of the cells of 2,000 rows, hidden at random. Times are CPU time on one thread."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rfcore

from ..benchmarks.workloads import available, read, sized
from .common import Part, Row, amount, command_line, figure, matching, named, ratio, run
from .remembering import add_cache_option, remembered

TABLES = ["adult", "california", "diamonds", "magic", "ames"]
OTHERS = ["vehicle", "letter", "diabetes", "votes"]


def with_hidden_cells(table: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    whole = read(table)[0][: sized(2000, 100)]
    whole = whole.astype(dict.fromkeys(whole.select_dtypes("number"), float))
    return whole, whole.mask(np.random.default_rng(1).random(whole.shape) < 0.15)


def column_errors(whole: pd.DataFrame, gappy: pd.DataFrame, filled: pd.DataFrame) -> pd.Series:
    """The squared error, or share of wrong levels, over that of the mean or commonest level."""
    errors = {}
    for name, truth in whole.items():
        hidden = gappy[name].isna() & truth.notna()
        true, fills = truth[hidden].to_numpy(), filled[name][hidden].to_numpy()
        if truth.dtype == "category":
            error, plain = np.mean(true != fills), np.mean(true != gappy[name].mode()[0])
        else:
            error, plain = np.mean((true - fills) ** 2), np.mean((true - gappy[name].mean()) ** 2)
        if plain > 0:
            errors[name] = error / plain
    return pd.Series(errors)


def by_scikit_learn(gappy: pd.DataFrame) -> pd.DataFrame:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    levels = gappy.select_dtypes("category")
    codes = gappy.assign(**{name: c.cat.codes.where(c.notna()) for name, c in levels.items()})
    forest = RandomForestRegressor(sized(30, 2), max_features=1 / 3, random_state=0)
    imputer = IterativeImputer(forest, max_iter=sized(5, 1), random_state=0)
    filled = imputer.set_output(transform="pandas").fit_transform(codes)
    for name, column in levels.items():
        filled[name] = column.cat.categories[filled[name].round().astype(int)]
    return filled


def by_miceforest(gappy: pd.DataFrame) -> pd.DataFrame:
    import miceforest

    levels = gappy.select_dtypes("category")
    used = gappy.assign(**{name: c.cat.remove_unused_categories() for name, c in levels.items()})
    # Without mean matching it fills with predictions, as the others do, and not with random draws.
    kernel = miceforest.ImputationKernel(used, mean_match_candidates=0, random_state=0)
    kernel.mice(2, num_threads=1)
    return kernel.complete_data()


def by_rfcore(gappy: pd.DataFrame) -> pd.DataFrame:
    return rfcore.ForestImputer(n_jobs=1, random_state=0).fit_transform(gappy)


PEERS = {"scikit-learn": by_scikit_learn, "miceforest": by_miceforest}


def contest(fill: Callable[[pd.DataFrame], pd.DataFrame], table: str) -> Row:
    whole, gappy = with_hidden_cells(table)
    with warnings.catch_warnings(action="ignore"):
        fill(gappy.iloc[:60, :3])  # pays for the imports
        start = time.process_time()
        filled = fill(gappy)
        seconds = time.process_time() - start
    return {"time": seconds, "error": float(column_errors(whole, gappy, filled).mean())}


def measure(peers: list[str], cache: Path | None, table: str) -> Row:
    row = named("rfcore", contest(by_rfcore, table))
    for peer in peers:
        key = f"imputation-{peer}-{table}"
        row |= named(peer, remembered(cache, key, partial(contest, PEERS[peer], table)))
    return row


if __name__ == "__main__":
    options = add_cache_option(command_line(__doc__)).parse_args()
    own = partial(measure, matching(options.peers, PEERS), options.cache)
    columns = [figure("rfcore error", "{:.3f}"), amount("rfcore time", "s")]
    for peer in PEERS:
        columns += [
            ratio(f"Error over {peer}'s", "rfcore error", f"{peer} error", worst=max),
            ratio(f"Speed vs {peer}", f"{peer} time", "rfcore time"),
        ]
    tables = {"main": TABLES, "others": OTHERS}
    run({part: Part(available(names), own, columns) for part, names in tables.items()}, options)
