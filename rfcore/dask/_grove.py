"""A grove is a few trees that share their top splits, and so one shuffle of the rows."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import Future

from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.ranks import Ranks
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import Matrix, Schema, SparseMatrix
from .._input.matrices import cells_of, take_rows
from .._input.targets import Targets
from .._input.weights import floored
from .._model.sampler import tree_seeds
from .._model.sampling import Sampling
from .._model.trees import Trees
from ._level_order import N_FOLDS
from ._shapes import Shape
from ._table import Partition, join_rows

Result = TypeVar("Result")
# Work on a grove yields the tasks that it waits for, and is sent their results.
Steps = Generator[list[Future], list[Any], Result]
Bag = tuple[np.ndarray, np.ndarray | None]  # of a partition: its `counts` and `factors`


class Drawn(NamedTuple):
    """Some rows as a grove sees them: all numbers, with a score in place of each level."""

    matrix: Matrix
    targets: Targets
    counts: np.ndarray  # trees x rows: how often each tree drew them
    factors: np.ndarray | None  # by row: the weight of a draw
    labels: np.ndarray  # by row: its leaf of the top, or in a sample its stratum

    def take(self, rows: np.ndarray) -> "Drawn":
        matrix, factors = self.matrix, None if self.factors is None else self.factors[rows]
        return Drawn(
            take_rows(matrix, rows) if isinstance(matrix, SparseMatrix) else matrix.take(rows, 0),
            self.targets.take(rows),
            self.counts.take(rows, 1),
            factors,
            self.labels[rows],
        )

    def split_by(self, keys: np.ndarray) -> Iterator[tuple[int, "Drawn"]]:
        """The rows of each key, in their order. Those of the key -1 are left out."""
        shifted = (keys + 1).astype(np.min_scalar_type(keys.max() + 1))  # to sort by radix
        order, ends = shifted.argsort(kind="stable"), np.bincount(shifted).cumsum()
        for key in np.flatnonzero(np.diff(ends)).tolist():
            is_all = ends[key + 1] - ends[key] == len(keys)
            yield key, self if is_all else self.take(order[ends[key] : ends[key + 1]])


def joined(pieces: list[Drawn]) -> Drawn:
    """Empties `pieces` to save memory."""
    matrices, targets, counts, factors, labels = zip(*pieces, strict=True)
    pieces.clear()
    return Drawn(
        join_rows(matrices),
        Targets(np.concatenate([each.values for each in targets]), targets[0].classes),
        np.concatenate(counts, axis=1),
        None if factors[0] is None else np.concatenate(factors),
        np.concatenate(labels),
    )


class LevelScores(NamedTuple):
    """Of one category. The first place is for the code -1, of values that occur once."""

    in_growth: np.ndarray  # levels x folds
    in_prediction: np.ndarray


@dataclass(frozen=True, eq=False)
class Grove:
    """What is known of it so far."""

    seeds: np.ndarray  # by tree
    rules: Rules
    capacity: int  # the rows that a task may hold
    log_balance: np.ndarray | None = None  # trees x slots: of the factors of "balanced_subsample"
    levels: dict[int, LevelScores] = field(default_factory=dict)
    top: Shape = field(default_factory=Shape.leaf)

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([int(self.seeds[0]), *stream])

    def folds(self, part: Partition) -> np.ndarray:
        return self.random(0, part.first).integers(N_FOLDS, size=len(part), dtype=np.uint8)

    def view(self, part: Partition, bag: Bag) -> Drawn:
        """A partition's rows. Those that no tree drew have the label -1."""
        matrix = self._scored(part) if self.levels else part.matrix
        leaves = self.top.route(matrix).astype(np.int32)
        leaves[~bag[0].any(axis=0)] = -1
        return Drawn(matrix, part.targets, *bag, leaves)

    def _scored(self, part: Partition) -> Matrix:
        matrix, folds = part.matrix, self.folds(part)
        cells = matrix.data.copy() if isinstance(matrix, SparseMatrix) else matrix.copy()
        for j, scores in self.levels.items():
            table = np.vstack([scores.in_growth, np.full(N_FOLDS, np.nan, np.float32)])
            # A sparse row stores all its levels.
            places = matrix.indices == j if isinstance(matrix, SparseMatrix) else np.s_[:, j]
            cells[places] = table[level_places(matrix, j, len(scores.in_growth)), folds]
        return replace(matrix, data=cells) if isinstance(matrix, SparseMatrix) else cells

    def factors(self, rows: Drawn, tree: int) -> np.ndarray | None:
        """The weight of each row's draws in one tree. None if all are 1."""
        if self.log_balance is None:
            return rows.factors
        # The limit keeps a product over very many outputs within what the kernels can sum.
        logs = self.log_balance[tree][rows.targets.values].sum(axis=1).clip(-70, 70)
        return np.exp(logs) * (1 if rows.factors is None else rows.factors)

    def weights(self, rows: Drawn, tree: int, out: np.ndarray | None = None) -> np.ndarray:
        factors = self.factors(rows, tree)
        return np.multiply(rows.counts[tree], 1.0 if factors is None else factors, out, dtype=float)


def level_places(matrix: Matrix, column: int, of_gaps: int) -> np.ndarray:
    """Each row's place in `LevelScores`."""
    codes = cells_of(matrix, column)
    return np.where(np.isnan(codes), of_gaps, codes + 1).astype(np.intp)


class Branching:
    """Grows exact trees on some rows, which it ranks once."""

    def __init__(self, rows: Drawn, workers: Workers) -> None:
        self._rows, self._workers = rows, workers
        self._schema = Schema.of_numbers(rows.matrix.shape[1])
        self._ranks: Ranks | None = None

    def grow(
        self, rules: Rules, counts: np.ndarray, factors: np.ndarray | None, seed: int, stream: int
    ) -> Trees:
        rows, bag = self._rows, Sampling(len(counts), 0, counts.astype(float), replace=False)
        data = TrainingSet(
            self._schema, rows.matrix, rows.targets, bag, floored(factors), figure_weights=counts
        )
        builder = TreeBuilder(data, self._workers, self._ranks)
        self._ranks = builder.ranks_for(rules)
        return builder.grow(rules, tree_seeds(seed, stream, 1))


def below(rules: Rules, depth: int, share: float) -> Rules:
    """The rules for a branch that starts so deep, with this share of its tree's weight."""
    return replace(
        rules,
        max_depth=rules.max_depth - depth,
        min_weight_share=min(1, rules.min_weight_share / share),
        min_decrease=rules.min_decrease / share,
        # Pruning comes after the choice of the best leaves, which needs the whole tree.
        ccp_alpha=0 if rules.max_leaves else rules.ccp_alpha / share,
        balance_each_tree=False,
    )
