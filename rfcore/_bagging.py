"""Draws each tree's rows and shares the trees out among threads."""

import threading
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, util
from numbers import Integral
from typing import Any

import numpy as np

from ._input import MAX_ROWS, Matrix, Schema, SparseMatrix
from ._kernels.digest import digest_dense, digest_sparse
from ._kernels.growth import Grower
from ._kernels.problem import Problem, has_avx2
from ._kernels.sampling import Sampler
from ._labels import as_weights
from ._parameters import Rules
from ._ranks import BRIEF_CELLS, Ranks, rank_columns
from ._targets import Targets, class_weights
from ._threads import Workers, spans
from ._trees import Trees, join_trees

WEIGHT_RANGE = (1e-50, 1e40)  # of the largest weight, so that weighted squares stay finite
LEAST_WEIGHT_SHARE = 1e-100  # of the largest weight, so that products of weights stay above zero
_BATCH_ROWS = 60_000  # trees x rows of one task: a few milliseconds, which hides Python's share

_VECTOR = has_avx2() and util.find_spec("rfcore._splitter_avx2")
Splitter = import_module("rfcore._splitter_avx2" if _VECTOR else "rfcore._splitter").Splitter


@dataclass(frozen=True, eq=False)
class Sampling:
    """With a tree's seed, all that is needed to draw its rows again."""

    n_rows: int
    n_draws: int  # 0 without bootstrap: every row once
    weights: np.ndarray | None  # of the draws; None if all are equal

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.n_rows, self.n_draws, self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampling, (self.n_rows, self.n_draws, self.weights)


@dataclass(frozen=True)
class TrainingSet:
    schema: Schema
    matrix: Matrix
    targets: Targets
    sampling: Sampling
    row_weights: np.ndarray | None  # only without bootstrap, where weights cannot steer draws


def weigh_rows(
    forest: Any, schema: Schema, matrix: Matrix, targets: Targets, sample_weight: Any
) -> TrainingSet:
    """As in scikit-learn, weights set the odds of being drawn if there is a bootstrap."""
    n_rows = matrix.shape[0]
    weights = as_weights(sample_weight, n_rows)
    _check_weight_range(weights, "sample_weight")
    class_weight = getattr(forest, "class_weight", None)
    if class_weight is not None and not (class_weight == "balanced_subsample" and forest.bootstrap):
        weights = class_weights(class_weight, targets, weights) * (
            1 if weights is None else weights
        )
        _check_weight_range(weights, "class_weight times sample_weight")
    if not forest.bootstrap:
        return TrainingSet(schema, matrix, targets, Sampling(n_rows, 0, None), _floored(weights))
    n_draws = _count_draws(forest.max_samples, n_rows, weights)
    odds = None if weights is None or (weights == weights[0]).all() else weights.copy()
    return TrainingSet(schema, matrix, targets, Sampling(n_rows, n_draws, odds), None)


def _floored(weights: np.ndarray | None) -> np.ndarray | None:
    if weights is None or (weights == 1).all():
        return None
    return np.maximum(weights, (weights > 0) * (LEAST_WEIGHT_SHARE * weights.max()))


def _check_weight_range(weights: np.ndarray | None, name: str) -> None:
    least, most = WEIGHT_RANGE
    if weights is not None and not least <= weights.max() <= most:
        raise ValueError(
            f"The largest {name} is {weights.max():g}, outside {least:g} to {most:g}. "
            "Rescale the weights, and keep at least one above zero."
        )


def _count_draws(max_samples: Any, n_rows: int, weights: np.ndarray | None) -> int:
    if max_samples is None or isinstance(max_samples, Integral):
        return int(max_samples or n_rows)
    total = n_rows if weights is None else weights.sum()
    n_draws = int(max_samples * total)
    if n_draws > MAX_ROWS or (n_draws < 1 and total < n_rows):
        raise ValueError(
            f"max_samples={max_samples} of a total sample_weight of {total:g} draws {n_draws:,} "
            f"rows, outside 1 to {MAX_ROWS:,}. Give max_samples as an int, or rescale the weights."
        )
    return max(1, n_draws)


def digest_rows(matrix: Matrix, targets: Targets, workers: Workers) -> int:
    """A 64-bit fingerprint of the rows and their targets, in their order."""
    n_rows, n_columns = matrix.shape
    parts = [digest_dense(targets.values.astype(float, copy=False), 0, n_columns)]
    if isinstance(matrix, SparseMatrix):
        parts.append(digest_sparse(matrix.data, matrix.indices, matrix.indptr, matrix.by_column))
    else:
        parts += workers.map(
            lambda span: digest_dense(matrix[slice(*span)], span[0], 0),
            spans(n_rows, (1 << 26) // n_columns, workers.n_threads),
            brief=matrix.size < 10 * BRIEF_CELLS,
        )
    return sum(parts) % 2**64


class Planter:
    """Grows trees on one training set, which it ranks once."""

    def __init__(self, data: TrainingSet, workers: Workers, ranks: Ranks | None = None) -> None:
        self._data, self._workers = data, workers
        self._ranks = ranks or rank_columns(data.matrix, data.schema.level_counts, workers)

    def grow(self, rules: Rules, seeds: np.ndarray) -> Trees:
        """A tree depends on its seed alone, not on the thread or batch that grows it."""
        return join_trees(self._grow_batches(rules, seeds), self._workers)

    def _grow_batches(self, rules: Rules, seeds: np.ndarray) -> list[Trees]:
        data, workers = self._data, self._workers
        problem = Problem(self._ranks, data.targets, rules, data.row_weights, workers.stop)
        sampler, layout = (
            data.sampling.sampler,
            (data.schema.level_counts, data.targets.class_counts),
        )
        batches = spans(len(seeds), _BATCH_ROWS // data.sampling.n_rows, workers.n_threads)
        growers: dict[int, Grower] = {}

        def grow(batch: tuple[int, int]) -> Trees:
            thread = threading.get_ident()
            if thread not in growers:
                growers[thread] = Grower(problem, sampler, Splitter, batches[0][1])
            trees = Trees(*layout, **growers[thread].grow(seeds[slice(*batch)]))
            workers.report_trees(len(trees))
            return trees

        workers.expect_trees(len(seeds))
        parts = workers.map(grow, batches)
        growers.clear()
        return parts
