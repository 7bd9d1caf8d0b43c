"""Turns a matrix into integer ranks, once per fit. All trees search the ranks."""

from dataclasses import dataclass

import numpy as np

from ._input import Matrix, SparseMatrix
from ._kernels import ranking
from ._threads import Workers, spans

BRIEF_CELLS = 50_000  # about half a millisecond of work
_GROUP_COLUMNS = 16  # a cache line of float32, so a row-major table is read once
_GROUP_CELLS = 1 << 22  # bounds a thread's copies
_PADDING_WORDS = 8  # the search loads whole vectors from the last row too


@dataclass(frozen=True)
class Ranks:
    """A value's rank is its place among its column's distinct values. Missing values rank last."""

    n_rows: int
    level_counts: np.ndarray  # by column; -1 unless a category
    n_values: np.ndarray
    has_gaps: np.ndarray
    values: np.ndarray  # the distinct values, column after column
    float32_values: bool
    packed: np.ndarray | None = None  # dense: rows x words of bit fields
    places: np.ndarray | None = None  # dense: each column's word, shift and mask
    cell_start: np.ndarray | None = None  # sparse: CSC, with ranks for values
    cell_row: np.ndarray | None = None
    cell_rank: np.ndarray | None = None
    zero_ranks: np.ndarray | None = None


def rank_columns(matrix: Matrix, level_counts: np.ndarray, workers: Workers) -> Ranks:
    n_rows, n_columns = matrix.shape
    n_values, has_gaps = np.zeros(n_columns, np.int32), np.zeros(n_columns, np.uint8)
    if isinstance(matrix, SparseMatrix):
        matrix = matrix.as_columns()
        cells = matrix.data
        values, layout = _rank_sparse(matrix, n_values, has_gaps, workers)
    else:
        cells = matrix
        values, layout = _rank_dense(matrix, n_values, has_gaps, workers)
    # Judged by value, so a float64 copy of float32 data grows the same forest.
    with np.errstate(over="ignore"):
        narrow = cells.dtype == np.float32 or np.array_equal(values.astype(np.float32), values)
    return Ranks(n_rows, level_counts, n_values, has_gaps, values, narrow, **layout)


def _rank_dense(
    matrix: np.ndarray, n_values: np.ndarray, has_gaps: np.ndarray, workers: Workers
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    n_rows, n_columns = matrix.shape
    brief = matrix.size < BRIEF_CELLS
    n_threads = 1 if brief else workers.n_threads

    def rank(span: tuple[int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
        part = slice(*span)
        group = min(max(_GROUP_COLUMNS, BRIEF_CELLS // n_rows), max(1, _GROUP_CELLS // n_rows))
        group = min(group, span[1] - span[0])
        return ranking.rank_dense(
            matrix[:, part], n_values[part], has_gaps[part], group, workers.stop
        )

    parts = workers.map(rank, spans(n_columns, n_columns, n_threads), brief)
    ranks = [piece[0] for part in parts for piece in part]
    values = np.concatenate([piece[1] for part in parts for piece in part])
    del parts
    places, n_words = ranking.place_columns(n_values - 1 + has_gaps)
    words = np.zeros(n_rows * n_words + _PADDING_WORDS, np.int32)
    packed = words[:-_PADDING_WORDS].reshape(n_rows, n_words)
    row_spans = spans(n_rows, 16 * _GROUP_CELLS // n_columns, n_threads)
    workers.map(lambda span: ranking.pack_rows(ranks, places, packed, *span), row_spans, brief)
    return values, {"packed": packed, "places": places}


def _rank_sparse(
    matrix: SparseMatrix, n_values: np.ndarray, has_gaps: np.ndarray, workers: Workers
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    n_rows, n_columns = matrix.shape
    cell_rank, zero_ranks = np.empty(len(matrix.data), np.int32), np.empty(n_columns, np.int32)

    def rank(span: tuple[int, int]) -> np.ndarray:
        part, starts = slice(*span), matrix.indptr[span[0] : span[1] + 1]
        by_column = n_values[part], has_gaps[part], zero_ranks[part]
        return ranking.rank_sparse(matrix.data, starts, n_rows, cell_rank, *by_column, workers.stop)

    values = np.concatenate(workers.map(rank, spans(n_columns, 4096, workers.n_threads)))
    cells = {"cell_start": matrix.indptr, "cell_row": matrix.indices, "cell_rank": cell_rank}
    return values, {**cells, "zero_ranks": zero_ranks}
