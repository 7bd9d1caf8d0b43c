"""Turns a matrix into integer ranks, once per fit. All trees search the ranks."""

import sys
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._input import Matrix, SparseMatrix
from . import ranking

BRIEF_CELLS = 50_000  # about half a millisecond of work
_GROUP_COLUMNS = 16  # a cache line of float32, so a row-major table is read once
_GROUP_CELLS = 1 << 22  # bounds a thread's copies
_VECTOR_WORDS = 8
_SPARE_WORDS = 16  # the search loads whole vectors, and so reads past the last row
_MOST_VECTORS = 3  # of a row that the search loads whole
_MOST_LISTED = 1 << 16  # a longer list of values is nearly a copy of its column, and no faster
_ALWAYS_LISTED = 1 << 21  # values of all columns; past them, only lists that are short for X


class Dense(NamedTuple):
    matrix: np.ndarray
    packed: np.ndarray  # rows x words of bit fields
    places: np.ndarray  # each column's byte, shift and mask
    tight: bool  # whether bit fields cross from word to word


class Sparse(NamedTuple):
    cell_start: np.ndarray  # CSC, with ranks for values
    cell_row: np.ndarray
    cell_rank: np.ndarray
    zero_ranks: np.ndarray
    row_start: np.ndarray  # the same as CSR
    row_columns: np.ndarray
    row_ranks: np.ndarray


@dataclass(frozen=True)
class Ranks:
    """A value's rank is its place among its column's distinct values. Missing values rank last."""

    n_rows: int
    level_counts: np.ndarray  # by column; -1 unless a category
    n_values: np.ndarray
    has_gaps: np.ndarray
    values: np.ndarray  # each column's distinct values, from its `first_value` on
    first_value: np.ndarray  # negative if they are not listed; see value_keys.pxd
    float32_values: bool
    storage: Dense | Sparse
    by_value: bool  # for extra trees


class _Distinct:
    """The distinct values that threads find. Each span of columns has room for all its cells,
    and the pages that it leaves untouched cost nothing."""

    def __init__(self, room_start: np.ndarray, dtype: np.dtype) -> None:
        self.first_value = room_start[:-1].copy()
        self.values = np.empty(room_start[-1], dtype)
        self.n_values = np.zeros(len(self.first_value), np.int32)
        self.has_gaps = np.zeros(len(self.first_value), np.uint8)
        self.float32_values = True

    def room(self, part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.values[self.first_value[part.start] :], self.n_values[part], self.has_gaps[part]

    def close(self, part: slice, kinds: np.ndarray | int = 0) -> None:
        listed = np.equal(kinds, 0)
        starts = self.first_value[part.start] + starts_of(self.n_values[part] * listed)
        self.first_value[part] = np.where(listed, starts[:-1], kinds)
        self.check_precision(self.values[starts[0] : starts[-1]])

    def check_precision(self, cells: np.ndarray) -> None:
        # Judged by value, so a float64 copy of float32 data grows the same forest.
        if self.float32_values and cells.dtype != np.float32:
            with np.errstate(over="ignore"):
                if not np.array_equal(cells.astype(np.float32), cells, equal_nan=True):
                    self.float32_values = False


def rank_columns(
    matrix: Matrix, level_counts: np.ndarray, workers: Workers, by_value: bool = False
) -> Ranks:
    """`by_value` is for extra trees: a column gets keys made of its values, or lists them all."""
    n_rows, columns = matrix.shape[0], np.arange(matrix.shape[1] + 1, dtype=np.int64)
    storage: Dense | Sparse
    if isinstance(matrix, SparseMatrix):
        by_row = attrgetter("indptr", "indices")(matrix.as_rows())
        matrix = matrix.as_columns()
        distinct = _Distinct(matrix.indptr + columns, matrix.data.dtype)
        cell_rank, zero_ranks = _rank_sparse(matrix, distinct, workers)
        by_column = matrix.indptr, matrix.indices, cell_rank
        del matrix  # the values go before the second copy of the ranks comes
        row_ranks = ranking.ranks_by_row(by_column[1], cell_rank, by_row[0])
        storage = Sparse(*by_column, zero_ranks, *by_row, row_ranks)
    else:
        distinct = _Distinct(n_rows * columns, matrix.dtype)
        limit = min(_MOST_LISTED, max(n_rows // 8, _ALWAYS_LISTED // matrix.shape[1]))
        # A category's values are its levels, which every tree looks up.
        most_listed = np.where(by_value | (level_counts >= 0), n_rows, limit)
        keyed = (by_value & (level_counts < 0)).view(np.uint8)
        storage = _rank_dense(matrix, most_listed.astype(np.int32), keyed, distinct, workers)
    return Ranks(n_rows, level_counts, **vars(distinct), storage=storage, by_value=by_value)


def _rank_dense(
    matrix: np.ndarray,
    most_listed: np.ndarray,
    by_value: np.ndarray,
    distinct: _Distinct,
    workers: Workers,
) -> Dense:
    n_rows, n_columns = matrix.shape
    brief = matrix.size < BRIEF_CELLS
    n_threads = 1 if brief else workers.n_threads
    most = min(max(_GROUP_COLUMNS, BRIEF_CELLS // n_rows), max(1, _GROUP_CELLS // n_rows))

    column_spans = spans(n_columns, n_columns, n_threads)
    most = min(most, column_spans[0][1])
    # One allocation for all threads goes back to the system when it is freed. Many smaller ones
    # would stay with the allocator, and add to the peak of growth.
    work_words = ranking.work_words(n_rows, most, matrix.itemsize)
    works = list(np.empty((len(column_spans), work_words), np.uint64))
    rank_room = np.empty((n_columns, n_rows), np.int32)

    def rank(span: tuple[int, int]) -> list[np.ndarray]:
        part, group = slice(*span), spans(span[1] - span[0], most, 1)[0][1]
        cells, room = matrix[:, part], distinct.room(part)
        kinds = np.zeros(cells.shape[1], np.int32)
        wanted, space = (most_listed[part], by_value[part]), (works.pop(), rank_room[part])
        pieces = ranking.rank_dense(cells, *room, *wanted, kinds, group, *space, workers.stop)
        distinct.close(part, kinds)
        for j in np.flatnonzero(kinds):
            if not workers.stop[0]:
                distinct.check_precision(cells[:, j])
        return pieces

    parts = workers.map(rank, column_spans, brief)
    ranks = [piece for pieces in parts for piece in pieces]
    top_ranks = distinct.n_values - 1 + distinct.has_gaps
    places, n_words, tight = _lay_out_row(top_ranks)
    words = np.zeros(n_rows * n_words + _SPARE_WORDS, np.int32)
    packed = words[:-_SPARE_WORDS].reshape(n_rows, n_words)
    row_spans = spans(n_rows, 16 * _GROUP_CELLS // n_columns, n_threads)
    workers.map(lambda span: ranking.pack_rows(ranks, places, packed, *span), row_spans, brief)
    return Dense(matrix, packed, places, tight)


def _lay_out_row(top_ranks: np.ndarray) -> tuple[np.ndarray, int, bool]:
    """Ranks that keep within words are quicker to read, unless they make the row much longer."""
    places, n_words = ranking.place_columns(top_ranks, tight=False)
    if n_words > _VECTOR_WORDS and sys.byteorder == "little":
        tight_places, tight_words = ranking.place_columns(top_ranks, tight=True)
        if n_words > min(_MOST_VECTORS * _VECTOR_WORDS, 1.25 * tight_words):
            return tight_places, tight_words, True
    return places, n_words, False


def _rank_sparse(
    matrix: SparseMatrix, distinct: _Distinct, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_columns = matrix.shape
    cell_rank, zero_ranks = np.empty(len(matrix.data), np.int32), np.empty(n_columns, np.int32)

    def rank(span: tuple[int, int]) -> None:
        part, starts = slice(*span), matrix.indptr[span[0] : span[1] + 1]
        outputs = cell_rank, *distinct.room(part), zero_ranks[part]
        ranking.rank_sparse(matrix.data, starts, n_rows, *outputs, workers.stop)
        distinct.close(part)

    workers.map(rank, spans(n_columns, 4096, workers.n_threads))
    return cell_rank, zero_ranks
