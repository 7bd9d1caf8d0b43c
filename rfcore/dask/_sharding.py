"""Shuffles the rows of all partitions into shards of equal size.

Each partition's rows are shuffled and go to the shards in rotation. That gives a block of
rounds x shards x the bytes of a row. Cutting the stacked blocks by shard instead is a rechunk,
which Dask does between the workers and through their disks, in a number of tasks that grows with
the partitions and not with their square.
"""

from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from .._input import read_like
from .._input.targets import Targets, class_counts, unite_classes
from .._input.weights import as_partition_weights
from ._blocks import Block
from ._survey import Survey, as_dense


class Plan(NamedTuple):
    """How to split one partition."""

    n_rows: int  # of positive weight, as surveyed
    seed: int
    first_shard: int
    n_shards: int


def row_type(whole: Survey, weighted: bool) -> np.dtype:
    return np.dtype(
        [
            ("cells", whole.dtype, (whole.schema.width,)),
            ("targets", np.int32 if whole.classes else np.float64, (whole.n_outputs,)),
            # Zero marks the places that a partition's last round leaves empty.
            ("weight", np.float64 if weighted else np.uint8),
        ]
    )


def make_shards(
    blocks: list[Block],
    lengths: list[int],
    whole: Survey,
    row: np.dtype,
    seeds: np.ndarray,
    n_shards: int,
) -> list[Delayed]:
    """Shards whose sizes differ by at most one row."""
    shared = dask.delayed(whole, traverse=False)
    pieces, n_before = [], 0
    for block, n_rows, seed in zip(blocks, lengths, seeds.tolist(), strict=True):
        plan = Plan(n_rows, seed, n_before % n_shards, n_shards)
        piece = dask.delayed(split_partition)(*block, shared, row, plan)
        shape = (-(-n_rows // n_shards), n_shards, row.itemsize)
        pieces.append(da.from_delayed(piece, shape, np.uint8))
        n_before += n_rows
    # Without a limit, Dask first joins the pieces into blocks of 128 MiB, each in one process.
    shards = da.concatenate(pieces).rechunk((-1, 1, -1), block_size_limit=1, method="p2p")
    return shards.to_delayed(optimize_graph=False).ravel().tolist()


def split_partition(
    X: Any, y: Any, sample_weight: Any, whole: Survey, row: np.dtype, plan: Plan
) -> np.ndarray:
    matrix = as_dense(read_like(X, whole.schema, report=lambda _: None))  # the survey reported
    targets = whole.task.read(y, len(X))
    weights = as_partition_weights(sample_weight, len(X))
    rows = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
    if len(rows) != plan.n_rows or _has_unsurveyed_values(matrix, targets, whole):
        raise ValueError(
            "A partition held other rows when it was read a second time. Seed any random step "
            "and leave the source unchanged during the fit, or persist() X and y first."
        )
    if whole.classes:
        targets = targets.among(whole.classes)
    np.random.default_rng(plan.seed).shuffle(rows)
    piece = np.zeros((-(-len(rows) // plan.n_shards), plan.n_shards), row)
    round_, shard = np.divmod(np.arange(len(rows)), plan.n_shards)
    shard = (shard + plan.first_shard) % plan.n_shards
    places = round_, shard
    piece["cells"][places] = matrix[rows]
    piece["targets"][places] = targets.values[rows]
    piece["weight"][places] = 1 if weights is None else weights[rows]
    return piece.view(np.uint8).reshape(*piece.shape, row.itemsize)


def _has_unsurveyed_values(matrix: np.ndarray, targets: Targets, whole: Survey) -> bool:
    """The kernels trust the codes of levels and classes, and a new one would have none."""
    for j, field in enumerate(whole.schema.fields):
        if (
            field.kind == "category"
            and not field.profile.is_identifier
            and (matrix[:, j] < 0).any()
        ):
            return True
    if not (whole.classes and targets.classes):
        return False
    united = unite_classes([whole.classes, targets.classes])
    return not np.array_equal(class_counts(united), class_counts(whole.classes))


def unpack_shard(
    shard: np.ndarray, whole: Survey, row: np.dtype
) -> tuple[np.ndarray, Targets, np.ndarray]:
    """The matrix, targets and weights of one shard from `make_shards`."""
    rows = np.ascontiguousarray(shard).reshape(-1).view(row)
    real = np.flatnonzero(rows["weight"])
    return rows["cells"][real], Targets(rows["targets"][real], whole.classes), rows["weight"][real]
