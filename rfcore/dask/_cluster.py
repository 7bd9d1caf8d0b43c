"""What both kinds of fit ask of a cluster."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from distributed import Client, Future, as_completed

from .._base.threads import Workers
from .._model.trees import Trees, join_trees


@contextmanager
def awake(client: Client) -> Iterator[None]:
    """Wait for a worker, and keep one.

    An adaptive cluster starts workers only for tasks, and keeps one while it holds a result.
    """
    result = client.submit(wake_up, pure=False)
    try:
        result.result()
        yield
    finally:
        result.release()


def wake_up() -> bool:
    return True


def worker_threads(client: Client) -> list[int]:
    return list(client.nthreads().values()) or [1]


def collect(futures: list[Future], tree_counts: list[int], progress: Workers) -> list[Any]:
    """The results in order. On a failure or Ctrl-C, the tasks that have not started never do."""
    place = {future.key: i for i, future in enumerate(futures)}
    results: list[Any] = [None] * len(futures)
    progress.expect_trees(sum(tree_counts))
    try:
        for future in as_completed(futures, loop=futures[0].client.loop):
            results[place[future.key]] = future.result()
            progress.report_trees(tree_counts[place[future.key]])
            future.release()  # or the loss of its worker would have it grown again
    finally:
        for future in futures:
            future.release()
    return results


def join_received(parts: list[Trees]) -> Trees:
    """Join trees from the workers, and keep no view of Dask's buffers, which may be unaligned."""
    trees = parts[0].copy() if len(parts) == 1 else join_trees(parts)
    counts = {name: getattr(trees, name).copy() for name in ("level_counts", "class_counts")}
    return replace(trees, **counts, members=copy.deepcopy(trees.members))
