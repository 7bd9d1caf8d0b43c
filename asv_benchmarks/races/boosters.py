"""AutoForest against LightGBM: tuned and blended, with other losses, and kernel against kernel."""

import time
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import metrics

import rfcore
from rfcore._base.threads import Workers
from rfcore._boost import bins, chains, losses
from rfcore._model.prediction import predict_means

from ..benchmarks.workloads import Workload, as_codes, available, read, sized, split, tall
from .accuracy import ONE_THREAD, fit_and_score
from .common import Part, Row, amount, command_line, matching, named, ratio, run
from .remembering import add_cache_option, remembered

TABLES = ["adult", "california", "diamonds", "flights", "insteval", "magic", "friedman"]
TABLES += ["dense", "covertype"]
# LightGBM's settings for each loss, and its measure. Both libraries' Tweedie power is 1.5.
LOSSES = {
    "poisson": ({"objective": "poisson"}, metrics.mean_poisson_deviance),
    "tweedie": ({"objective": "tweedie"}, partial(metrics.mean_tweedie_deviance, power=1.5)),
    "absolute_error": ({"objective": "l1"}, metrics.mean_absolute_error),
    "quantile": (
        {"objective": "quantile", "alpha": 0.9},
        partial(metrics.mean_pinball_loss, alpha=0.9),
    ),
}
ROUNDS = 200
AMOUNTS = ["bike", "flights", "diamonds", "ames"]


def table(name: str) -> Workload:
    return split(*read(name), 70, 30_000).capped(30_000, 20_000)


def tuned_rival(work: Workload) -> Row:
    from .rivals import TunedRival

    return fit_and_score(TunedRival(), work)


def tuned(options: Namespace, name: str) -> Row:
    work = table(name)
    row = named("rival", remembered(options.cache, f"tuned {name}", partial(tuned_rival, work)))
    if matching(options.peers, ["AutoForest"]):
        model = work.estimator(rfcore, "AutoForest")(**ONE_THREAD)
        row |= fit_and_score(model, work)
        # The summary's Brier score of two classes is that of one of them.
        is_binary = work.classifies and len(model.classes_) == 2
        row["OOB loss"] = model.summary_.steps[-1].loss * (1 + is_binary)
    return row


def amounts(name: str) -> Workload:
    """Counts and skewed amounts. A flight that is early is 0 minutes late."""
    frame, y = read(name)
    if name == "bike":
        clock = frame.pop("timestamp").dt
        days = (clock.date - clock.date.min()).map(lambda span: span.days)
        frame = frame.assign(day=days, hour=clock.hour, weekday=clock.day_of_week)
    y = 10**y if name == "ames" else y.clip(0).astype(float)
    return split(frame, y, 70, 8000).capped(8000, 10_000)


def other_loss(options: Namespace, case: str) -> Row:
    loss, name = case.split(" on ")
    (objective, measure), work = LOSSES[loss], amounts(name)

    def rival() -> Row:
        from .rivals import COMMON, SETTINGS, stopped_early

        held, fit = np.split(np.arange(len(work.y)), [len(work.y) // 5])
        model = stopped_early(COMMON | SETTINGS[0] | objective, work.X, work.y, fit, held)
        return {"loss": measure(work.y_test, model.predict(work.X_test, num_threads=1))}

    model = rfcore.AutoForestRegressor(loss=loss, **ONE_THREAD)
    model.set_params(**{"quantile": objective["alpha"]} if "alpha" in objective else {})
    ours = measure(work.y_test, model.fit(work.X, work.y).predict(work.X_test))
    return {"loss": ours} | named("rival", remembered(options.cache, f"LightGBM {case}", rival))


def our_chain(work: Workload, levels: np.ndarray, n_threads: int) -> Any:
    """What predicts the scores, from one chain without any of AutoForest's recipes."""
    n_rows, n_columns = work.X.shape
    mean, n_rounds = work.y.mean(), sized(ROUNDS, 3)
    start = np.log(mean / (1 - mean)) if work.classifies else mean
    loss = losses.Logistic() if work.classifies else losses.Loss()
    settings = chains.Settings(n_leaves=31, step=0.1, min_leaf=20, ridge=1)
    with Workers(n_threads) as workers:
        binned = bins.bin_columns(work.X, levels, np.ones(n_rows, bool), workers, most_grades=255)
        rows = work.y * 1.0, np.ones(n_rows), np.full((n_rows, 1), start)
        columns = np.zeros(n_columns, np.int8), np.ones(n_columns, bool)
        chain = chains.Chain(binned, loss, *rows, settings, *columns, workers.stop)
        links = chains.extend([chain], np.arange(n_rounds, dtype=np.uint64)[None], binned, workers)
    trees = chains.as_trees(links, binned)
    return lambda X: start + n_rounds * predict_means(trees.router(), X, 1).ravel()


def their_chain(work: Workload, levels: np.ndarray, n_threads: int) -> Any:
    import lightgbm

    settings = {"objective": "binary" if work.classifies else "regression", "lambda_l2": 1}
    settings |= {"num_threads": n_threads, "verbose": -1}
    categories = np.flatnonzero(levels >= 0).tolist()
    rows = lightgbm.Dataset(work.X, work.y, categorical_feature=categories)
    return partial(lightgbm.train(settings, rows, sized(ROUNDS, 3)).predict, raw_score=True)


def kernels(n_threads: int, name: str) -> Row:
    """Both bin the table and grow the same rounds, leaves and bins, on all rows and columns."""
    frame, y = read(name)
    work, row = split(as_codes(frame), y, 80, 100_000).capped(100_000, 20_000), {}
    counts = [len(each.categories) if each == "category" else -1 for each in frame.dtypes]
    clock = time.process_time if n_threads == 1 else time.perf_counter
    for who, grow in [("rfcore", our_chain), ("LightGBM", their_chain)] * 2:
        start = clock()
        predict = grow(work, np.array(counts, np.int32), n_threads)
        took, scores = min(clock() - start, row.get(f"{who} fit", np.inf)), predict(work.X_test)
        errors = (expit(scores) if work.classifies else scores) - work.y_test
        row |= named(who, {"fit": took, "loss": np.mean(errors**2)})
    return row


def growth(name: str) -> Row:
    works = {"short": tall(name, 10_000), "long": tall(name, 100_000)}
    kind = works["short"].estimator(rfcore, "AutoForest")
    return {size: fit_and_score(kind(**ONE_THREAD), work)["CPU"] for size, work in works.items()}


def main() -> None:
    options = add_cache_option(command_line(__doc__)).parse_args()
    loss = ratio("Loss over the rival's", "loss", "rival loss", max)
    costs = [ratio("CPU time over the rival's", "CPU", "rival CPU", max), amount("rival CPU", "s")]
    costs += [amount("size", "MB"), ratio("OOB loss over the test loss", "OOB loss", "loss", max)]
    cases = [f"{each} on {name}" for each in LOSSES for name in available(AMOUNTS)]
    speeds = [ratio("Times as fast", "LightGBM fit", "rfcore fit")]
    speeds += [ratio("Loss over LightGBM's", "rfcore loss", "LightGBM loss", max)]
    one_score = available(name for name in TABLES if name != "covertype")
    longer = [amount("short", "s"), ratio("For ten times the rows", "long", "short", max)]
    parts = {
        "tuned": Part(available(TABLES), partial(tuned, options), [loss, *costs]),
        "losses": Part(cases, partial(other_loss, options), [loss]),
        "kernel, one thread": Part(one_score, partial(kernels, 1), speeds),
        "kernel, two threads": Part(one_score, partial(kernels, 2), speeds),
        "growth": Part(["dense", "friedman"], growth, longer),
    }
    run(parts, options)


if __name__ == "__main__":
    main()
