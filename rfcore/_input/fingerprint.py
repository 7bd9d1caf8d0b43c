"""Tells whether two tables hold the same rows, without keeping either."""

from .._base.threads import Workers, spans
from .digest import digest_dense, digest_sparse
from .matrices import Matrix
from .sparse import SparseMatrix
from .targets import Targets

_BRIEF_CELLS = 500_000  # about half a millisecond of work


def digest_rows(matrix: Matrix, targets: Targets, workers: Workers, first: int = 0) -> int:
    """A 64-bit fingerprint of the rows and their targets, in their order.

    Those of a table's parts add up to its own, if each gives the number of its `first` row.
    """
    n_rows, n_columns = matrix.shape
    parts = [digest_dense(targets.values.astype(float, copy=False), first, n_columns)]
    if isinstance(matrix, SparseMatrix):
        parts.append(
            digest_sparse(matrix.data, matrix.indices, matrix.indptr, matrix.by_column, first)
        )
    else:
        parts += workers.map(
            lambda span: digest_dense(matrix[slice(*span)], first + span[0], 0),
            spans(n_rows, (1 << 26) // n_columns, workers.n_threads),
            brief=matrix.size < _BRIEF_CELLS,
        )
    return sum(parts) % 2**64
