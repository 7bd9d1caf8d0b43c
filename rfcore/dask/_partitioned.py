"""Fits a forest on a Dask array or frame: each random group of rows grows some of the trees."""

import copy
from dataclasses import replace
from typing import Any

import dask
import numpy as np
from distributed import Client

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._base.warn import warn
from .._estimators.forest import Forest
from .._fit.drawing import plan_draws
from .._fit.resolving import resolve_vote
from .._fit.settings import Settings
from .._fit.training import train
from .._model.model import Model
from .._model.sampler import tree_seeds
from ._blocks import line_up
from ._cluster import collect, join_received, worker_threads
from ._dealing import deal, pick_up, row_type
from ._survey import Survey, survey_partition, unite_surveys

_NO_OOB = "it was fitted on a Dask array or frame. Score it on rows that it has not seen"


def fit_partitioned(client: Client, forest: Forest, X: Any, y: Any, sample_weight: Any) -> None:
    settings = forest._settings()
    _check_options(settings, forest.__sklearn_is_fitted__())
    blocks = line_up(client, X, y, sample_weight, settings.classifies)
    blocks, lengths, whole = _survey(client, settings, blocks)
    resolve_vote(settings, whole.classes)  # refuses a bad pos_label before any rows move
    n_trees, n_groups = int(settings.n_estimators), len(blocks)
    n_used = min(n_trees, n_groups)
    if n_used < n_groups:
        warn(
            f"X has {n_groups:,} partitions and the forest only {n_trees:,} trees, so it uses "
            f"{100 * n_used / n_groups:.3g}% of the rows. To use all, raise n_estimators to "
            f"{n_groups:,} or make the partitions larger."
        )
    seeds = tree_seeds(draw_seed(settings.random_state), 0, n_groups + n_used)
    row = row_type(whole, weighted=sample_weight is not None)
    groups = deal(blocks, lengths, whole, row, seeds[:n_groups], n_used)

    counts = [n_trees // n_used + (i < n_trees % n_used) for i in range(n_used)]
    threads = worker_threads(client)
    # A task takes more than its one thread only if there are too few groups to fill the cluster.
    n_jobs = max(1, min(*threads, sum(threads) // n_used))
    shared = dask.delayed(whole, traverse=False)
    tasks = []
    for group, count, seed in zip(groups, counts, seeds[n_groups:].tolist(), strict=True):
        own = replace(settings, n_estimators=count, random_state=seed, n_jobs=n_jobs, verbose=0)
        tasks.append(
            dask.delayed(grow_group)(group, shared, row, dask.delayed(own, traverse=False))
        )
    with Workers(1, settings.verbose) as progress:
        forest._model = _join(collect(client.compute(tasks), counts, progress))


def _check_options(settings: Settings, fitted: bool) -> None:
    for name in settings.oob_options:
        raise ValueError(
            f"{name}={getattr(settings, name)!r} needs out-of-bag figures, which a fit on a Dask "
            f"array or frame does not have. Choose another {name}, or tune on a sample in memory."
        )
    if settings.warm_start and fitted:
        raise ValueError(
            "warm_start=True cannot add to a forest from a Dask array or frame. Fit a second "
            "forest and use rfcore.merge, or set warm_start=False."
        )


def _survey(
    client: Client, settings: Settings, blocks: list[Any]
) -> tuple[list[Any], list[int], Survey]:
    """The blocks that have rows of positive weight, how many each has, and what all hold."""
    marks = dask.delayed(settings.categorical_features, traverse=False)
    tasks = [dask.delayed(survey_partition)(*block, marks, settings.classifies) for block in blocks]
    surveys = client.compute(tasks, sync=True)
    if not any(surveys):
        raise ValueError("X has no rows in any partition. Pass at least one.")
    kept = [i for i, survey in enumerate(surveys) if survey and survey.n_rows]
    if not kept:
        raise ValueError("sample_weight is zero in every row. Give some row a positive weight.")
    whole = unite_surveys([survey for survey in surveys if survey])
    return [blocks[i] for i in kept], [surveys[i].n_rows for i in kept], whole


def grow_group(group: np.ndarray, whole: Survey, row: np.dtype, settings: Settings) -> Model:
    return train(settings, plan_draws(settings, whole.schema, *pick_up(group, whole, row)))


def _join(models: list[Model]) -> Model:
    """The groups share their schema, classes and vote, so their trees join as they are."""
    # Copies, since what Dask delivers may lie unaligned in a buffer that also holds the trees.
    runs = copy.deepcopy(tuple(run for model in models for run in model.runs))
    first = replace(models[0], classes=copy.deepcopy(models[0].classes))
    trees = join_received([model.trees for model in models])
    n_trees = len(trees)
    return replace(first, trees=trees, runs=runs, oob=_NO_OOB, n_grown=n_trees, batch_trees=n_trees)
