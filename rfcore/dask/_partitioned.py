"""Fits a forest on a Dask array or frame: each random shard of the rows grows some of the trees."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import dask
import numpy as np
import pandas as pd
from distributed import Client

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._estimators.forest import Forest
from .._fit.drawing import plan_draws
from .._fit.resolving import resolve_rules
from .._fit.settings import Settings
from .._fit.training import train
from .._model.model import Model
from .._model.sampler import tree_seeds
from ._blocks import line_up
from ._cluster import awake, collect, join_received, worker_threads
from ._labels import with_own_labels
from ._order import is_frame
from ._sharding import make_shards, row_type, unpack_shard
from ._survey import Survey, survey

_NO_OOB = "it was fitted on a Dask array or frame. Score it on rows that it has not seen"


def fit_partitioned(
    client: Client, forest: Forest, X: Any, y: Any, sample_weight: Any, groups: Any
) -> None:
    settings = forest._settings()
    _check_options(settings, forest.__sklearn_is_fitted__(), groups)
    blocks = line_up(client, X, y, sample_weight, settings.task)
    with awake(client):
        lengths, whole = survey(client, settings, blocks, _text_columns(X))
        if relabelled := with_own_labels(y, whole.classes, blocks):
            blocks = relabelled
            lengths, whole = survey(client, settings, blocks, _text_columns(X))
        threads = worker_threads(client)
    blocks = [block for block, n_rows in zip(blocks, lengths, strict=True) if n_rows]
    lengths = list(filter(None, lengths))
    n_trees, n_blocks = int(settings.n_estimators), len(blocks)
    n_shards = min(n_trees, n_blocks)  # a shard without a tree would waste its rows
    settings = _checked_on_a_shard(settings, whole, n_shards, weighted=sample_weight is not None)
    seeds = tree_seeds(draw_seed(settings.random_state), 0, n_blocks + n_shards)
    row = row_type(whole, weighted=sample_weight is not None)
    shards = make_shards(blocks, lengths, whole, row, seeds[:n_blocks], n_shards)

    counts = [n_trees // n_shards + (i < n_trees % n_shards) for i in range(n_shards)]
    # A task takes more than its one thread only if there are too few shards to fill the cluster.
    n_jobs = max(1, min(*threads, sum(threads) // n_shards))
    shared = dask.delayed(whole, traverse=False)
    tasks = []
    for shard, count, seed in zip(shards, counts, seeds[n_blocks:].tolist(), strict=True):
        own = replace(settings, n_estimators=count, random_state=seed, n_jobs=n_jobs, verbose=0)
        tasks.append(
            dask.delayed(grow_shard)(shard, shared, row, dask.delayed(own, traverse=False))
        )
    with Workers(1, settings.verbose) as progress:
        forest._model = _join(collect(client.compute(tasks), counts, progress))


def _check_options(settings: Settings, fitted: bool, groups: Any) -> None:
    if groups is not None:
        raise ValueError(
            "groups cannot be kept together in a Dask array or frame, whose rows are shuffled "
            "among the workers. Pass X in memory, or leave groups out."
        )
    if settings.keep_rows:
        raise ValueError(
            "keep_rows=True needs all rows in one place, and a Dask array or frame is spread out. "
            "Pass X in memory, or set keep_rows=False."
        )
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


def _text_columns(X: Any) -> set[int]:
    dtypes = X.dtypes if is_frame(X) and X.ndim == 2 else []
    return {j for j, dtype in enumerate(dtypes) if isinstance(dtype, pd.StringDtype)}


def _checked_on_a_shard(
    settings: Settings, whole: Survey, n_shards: int, weighted: bool
) -> Settings:
    """Try the settings on a made-up shard, so that errors and warnings come before rows move.

    Returns settings that name the positive class, so that the workers do not doubt it again.
    """
    targets = whole.typical_targets(whole.n_rows // n_shards)
    matrix = np.broadcast_to(0.0, (len(targets.values), whole.schema.width))
    # The draws of a share then depend on the weights, which only a real shard has.
    is_open = weighted and settings.replace and not isinstance(settings.max_samples, Integral)
    trial = replace(settings, max_samples=None) if is_open else settings
    plan_draws(trial, whole.schema, matrix, targets, None)
    task: Any = settings.task.of(targets, settings)
    resolve_rules(settings, whole.schema, targets)
    if task.vote.threshold is None:
        return settings
    return replace(settings, pos_label=task.classes[0][task.vote.positive])


def grow_shard(shard: np.ndarray, whole: Survey, row: np.dtype, settings: Settings) -> Model:
    matrix, targets, weights = unpack_shard(shard, whole, row)
    criterion = settings.kernel_criterion
    if criterion == "poisson" and not targets.values.any():
        # Other shards have the events. By any criterion, each tree here is one leaf of 0.
        settings = replace(settings, criterion="squared_error")
    model = train(settings, plan_draws(settings, whole.schema, matrix, targets, weights))
    if settings.kernel_criterion == criterion:
        return model
    return replace(model, runs=tuple(replace(run, criterion=criterion) for run in model.runs))


def _join(models: list[Model]) -> Model:
    """The shards share their schema, classes and vote, so their trees join as they are."""
    # Copies, since what Dask delivers may lie unaligned in a buffer that also holds the trees.
    runs = copy.deepcopy(tuple(run for model in models for run in model.runs))
    first = replace(models[0], task=copy.deepcopy(models[0].task), oob=_NO_OOB)
    trees = join_received([model.trees for model in models])
    return first.with_bagging(n_grown=len(trees), batch_trees=len(trees)).with_trees(trees, runs)
