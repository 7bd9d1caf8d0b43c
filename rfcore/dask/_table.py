"""The second pass over the partitions, after which the workers hold them as the trees read them."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers
from .._fit.alike import hash_rows
from .._input import Matrix, Schema, SparseMatrix, read_like
from .._input.deriving import narrowed
from .._input.fingerprint import digest_rows
from .._input.matrices import RemoteRows, cells_of, take_rows
from .._input.targets import Targets, class_counts, unite_classes
from .._model.prediction import by_rows
from ._blocks import Block
from ._survey import Survey
from ._tasks import Tasks

CHANGED = (
    "A partition held other rows when it was read a second time. Seed any random step and leave "
    "the source unchanged during the fit, or persist() X and y first."
)


@dataclass(frozen=True, eq=False)
class Partition:
    first: int  # its first row's number in the table
    matrix: Matrix  # by rows
    targets: Targets
    digest: int

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.first, self.matrix, self.targets, self.digest)

    def __sizeof__(self) -> int:
        """Dask plans transfers and spills by this."""
        arrays = vars(self.matrix).values() if isinstance(self.matrix, SparseMatrix) else ()
        return sum(
            getattr(each, "nbytes", 0) for each in (self.matrix, self.targets.values, *arrays)
        )


def _received(*values: Any) -> Partition:
    return Partition(*map(_aligned, values))


def _aligned(value: Any) -> Any:
    """Dask unpacks arrays in place in its buffers, where they need not be aligned."""
    if isinstance(value, SparseMatrix | Targets):
        return replace(value, **{f.name: _aligned(getattr(value, f.name)) for f in fields(value)})
    return np.require(value, requirements="A") if isinstance(value, np.ndarray) else value


class Table(RemoteRows):
    """The partitions that have rows. Dask moves them to disk when memory is short."""

    def __init__(
        self, tasks: Tasks, blocks: list[Block], lengths: list[int], whole: Survey
    ) -> None:
        self.tasks, self.whole, self.lengths = tasks, whole, lengths
        self.starts: list[int] = starts_of(np.array(lengths)).tolist()
        self.shape = whole.n_rows, whole.schema.width
        tables, targets, *_ = zip(*blocks, strict=True)
        self.parts = tasks.keep(read_partition, [tables, targets, self.starts[:-1], lengths], whole)

    def ask(self, work: Any, *columns: Any) -> list[Any]:
        """Something small of each partition."""
        return self.tasks.results(self.tasks.each(work, [self.parts, *columns]))

    def ask_about(self, rows: np.ndarray, work: Any, *shared: Any) -> list[Any]:
        """`work` gets each partition that has any of these ascending rows, and its own of them."""
        split = np.split(rows, rows.searchsorted(self.starts[1:-1]))
        asked = [i for i, own in enumerate(split) if len(own)]
        columns = [[self.parts[i] for i in asked], [split[i] - self.starts[i] for i in asked]]
        return self.tasks.results(self.tasks.each(work, columns, *shared))

    def cut(self, by_row: np.ndarray) -> list[np.ndarray]:
        return np.split(by_row, self.starts[1:-1])

    def keep_columns(self, kept: np.ndarray) -> None:
        schema = self.whole.schema
        self.parts = self.tasks.keep(drop_columns, [self.parts], schema, kept)
        self.whole = replace(self.whole, schema=schema.keeping(kept))
        self.shape = self.shape[0], len(kept)

    def digest(self) -> int:
        """That of the same rows in memory."""
        return sum(self.ask(tell_digest)) % 2**64

    def targets(self) -> Targets:
        return Targets(np.concatenate(self.ask(tell_targets)), self.whole.classes)

    def cells_of(self, column: int) -> np.ndarray:
        return np.concatenate(self.ask(tell_column, [column] * len(self.parts)))

    def hashes(self, steps: np.ndarray | None, shift: float) -> np.ndarray:
        n_parts = len(self.parts)
        return np.concatenate(self.ask(hash_partition, [steps] * n_parts, [shift] * n_parts))

    def take(self, rows: np.ndarray) -> Matrix:
        return self.fetch(rows)[0]

    def fetch(self, rows: np.ndarray) -> tuple[Matrix, Targets]:
        """A few rows, brought to the client."""
        order = rows.argsort(kind="stable")
        matrices, values = zip(*self.ask_about(rows[order], pick_rows), strict=True)
        back = order.argsort()
        targets = Targets(np.concatenate(values)[back], self.whole.classes)
        return take_rows(join_rows(matrices), back), targets


def join_rows(parts: Any) -> Matrix:
    if not isinstance(parts[0], SparseMatrix):
        return np.concatenate(parts)
    indptr = starts_of(np.concatenate([np.diff(each.indptr) for each in parts]))
    data, indices = (np.concatenate([vars(p)[name] for p in parts]) for name in ("data", "indices"))
    return SparseMatrix((len(indptr) - 1, parts[0].shape[1]), data, indices, indptr, False)


def read_partition(X: Any, y: Any, first: int, n_rows: int, whole: Survey) -> Partition:
    if len(X) != n_rows:
        raise ValueError(CHANGED)
    matrix = read_like(X, whole.schema, report=lambda _: None)  # the survey reported
    if isinstance(matrix, SparseMatrix) and "text" in whole.schema.kinds:
        matrix = replace(matrix, data=matrix.data.astype(whole.dtype, copy=False)).as_rows()
    else:  # also for pandas' sparse columns, which another partition may lack
        dense = matrix.as_dense() if isinstance(matrix, SparseMatrix) else matrix
        matrix = np.require(dense, whole.dtype, ["C", "A"])
    targets = whole.task.read(y, n_rows)
    if _has_unsurveyed_values(matrix, targets, whole):
        raise ValueError(CHANGED)
    if whole.classes:
        targets = targets.among(whole.classes)
    return _digested(first, matrix, targets)


def drop_columns(part: Partition, schema: Schema, kept: np.ndarray) -> Partition:
    matrix = by_rows(narrowed(schema, part.matrix, kept)[1])
    matrix = matrix if isinstance(matrix, SparseMatrix) else np.ascontiguousarray(matrix)
    return _digested(part.first, matrix, part.targets)


def _digested(first: int, matrix: Matrix, targets: Targets) -> Partition:
    with Workers(1) as workers:
        return Partition(first, matrix, targets, digest_rows(matrix, targets, workers, first))


def _has_unsurveyed_values(matrix: Matrix, targets: Targets, whole: Survey) -> bool:
    """The kernels trust the codes of levels and classes, and a new one would have none."""
    for j, field in enumerate(whole.schema.fields):
        is_listed = field.kind == "category" and not field.profile.is_identifier
        if is_listed and (cells_of(matrix, j) < 0).any():
            return True
    if not (whole.classes and targets.classes):
        return False
    united = unite_classes([whole.classes, targets.classes])
    return not np.array_equal(class_counts(united), class_counts(whole.classes))


def tell_digest(part: Partition) -> int:
    return part.digest


def tell_targets(part: Partition) -> np.ndarray:
    return part.targets.values


def tell_column(part: Partition, column: int) -> np.ndarray:
    return cells_of(part.matrix, column)


def hash_partition(part: Partition, steps: np.ndarray | None, shift: float) -> np.ndarray:
    with Workers(1) as workers:
        return hash_rows(part.matrix, workers, steps, shift)


def pick_rows(part: Partition, rows: np.ndarray) -> tuple[Matrix, np.ndarray]:
    return take_rows(part.matrix, rows), part.targets.values[rows]
