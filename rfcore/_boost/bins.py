"""Turns a matrix into small whole numbers, once for all chains.

A *feature* is a column that varies. Rare ones come first, then dense ones, then categories. A
number's *grade* counts the cuts below it, and its last grade is for gaps. A rare feature's grades
are its bins. Each tree makes its own bins of the other features.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.arrays import starts_of
from .._base.threads import Workers, spans
from .._input import Matrix, SparseMatrix
from .._input.matrices import cells_of
from .binning import find_grades

MOST_BINS = 255
_MOST_GRADES = 2000  # against 255, it took 2% off the loss where single values matter
_RARE_GRADES = 32
_SAMPLE = 100_000  # rows that place the cuts
_RARE = 1 / 8  # of the rows are not 0: listing them then beats reading all rows
_LEAST_LEVEL_ROWS = 2  # a rarer level counts as unseen, and so stays out of the model
_SPAN_CELLS = 200_000  # between looks at the clock
_IS_RARE, _IS_DENSE, _IS_CATEGORY = range(3)


@dataclass(frozen=True, eq=False)
class Bins:
    n_rows: int
    level_counts: np.ndarray  # by column; -1 unless a category
    columns: np.ndarray  # by feature
    grade_start: np.ndarray  # by feature, and the end
    thresholds: np.ndarray  # by grade of a number: its greatest value
    zero_bins: np.ndarray  # by rare feature: the bin of all rows that are not listed
    cell_start: np.ndarray  # the listed cells by feature,
    cell_row: np.ndarray
    cell_bin: np.ndarray
    row_start: np.ndarray  # and by row, as places in a histogram
    row_slots: np.ndarray
    dense: np.ndarray  # uint16 grades, dense features x rows
    codes: np.ndarray  # int32, categories x rows; after the levels come "unseen", then "gap"

    @property
    def cells_per_row(self) -> float:
        """What one pass over all features reads."""
        return len(self.dense) + len(self.codes) + len(self.cell_row) / self.n_rows

    @property
    def bulk(self) -> np.ndarray:
        """By feature: a rare one offers fewer cuts, and costs less, than another."""
        return np.where(np.arange(len(self.columns)) < len(self.zero_bins), _RARE / 2, 1)


class _Feature(NamedTuple):
    kind: int
    column: int
    thresholds: np.ndarray
    cells: np.ndarray
    rows: np.ndarray = np.empty(0, np.int32)
    zero_bin: int = 0


def bin_columns(
    matrix: Matrix,
    level_counts: np.ndarray,
    counted: np.ndarray,
    workers: Workers,
    check: Callable[[], None] = lambda: None,
    most_grades: int = _MOST_GRADES,
) -> Bins:
    """Only the `counted` rows place the cuts. `check` is called often, and may raise."""
    n_rows, n_columns = matrix.shape
    matrix = matrix.as_columns() if isinstance(matrix, SparseMatrix) else matrix
    rows, sample = np.flatnonzero(counted), np.zeros(n_rows, bool)
    sample[rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)]] = True
    n_sampled = int(np.count_nonzero(sample))
    most_grades = min(most_grades, max(MOST_BINS, n_sampled // 4))

    def read(column: int) -> _Feature | None:
        if (n_levels := level_counts[column]) >= 0:
            return _category(column, cells_of(matrix, column), n_levels, counted)
        rows, values = _nonzero_cells(matrix, column)
        is_rare = len(rows) < _RARE * n_rows
        cuts = find_cuts(values[sample[rows]], n_sampled, _RARE_GRADES if is_rare else most_grades)
        return _number(column, cuts, rows, values, None if is_rare else n_rows)

    def read_span(span: tuple[int, int]) -> list[_Feature]:
        check()
        return [feature for column in range(*span) if (feature := read(column))]

    parts = workers.map(read_span, spans(n_columns, _SPAN_CELLS // n_rows, workers.n_threads))
    features = sorted((each for part in parts for each in part), key=lambda each: each.kind)
    return _assemble(features, n_rows, level_counts)


def _nonzero_cells(matrix: Matrix, column: int) -> tuple[np.ndarray, np.ndarray]:
    """Their rows and values."""
    if isinstance(matrix, SparseMatrix):
        stored = slice(*matrix.indptr[column : column + 2])
        places = np.flatnonzero(values := matrix.data[stored])
        return matrix.indices[stored][places], values[places].astype(float)
    rows = np.flatnonzero((values := matrix[:, column].astype(float)) != 0)
    return rows, values[rows]


def find_cuts(values: np.ndarray, n_rows: int, most_grades: int) -> np.ndarray:
    """Midpoints that leave about as many rows in each grade. Rows without a value hold 0."""
    if n_zeros := n_rows - len(values):
        values = np.append(values, 0)
    distinct, counts = np.unique(values[values == values], return_counts=True)
    low, high = distinct[:-1], distinct[1:]
    if is_thinned := len(distinct) > most_grades:
        counts[distinct == 0] += max(0, n_zeros - 1)
        # A common value fills one grade, and leaves the others to the rest.
        while counts.max() > 2 * (fair := -(-counts.sum() // most_grades)):
            counts = np.minimum(counts, fair)
        grades = (2 * counts.cumsum() - counts) * most_grades // (2 * counts.sum())
        ends = np.flatnonzero(np.diff(grades))
        low, high = low[ends], high[ends]
    with np.errstate(over="ignore", invalid="ignore"):
        middle = low / 2 + high / 2
        short = middle.astype(np.float32)  # halves the nodes
        if is_thinned and np.isfinite(short).all() and (np.diff(short) > 0).all():
            return short.astype(float)  # any cut nearby does as well
    return np.where((low <= short) & (short < high), short, np.where(middle < high, middle, low))


def _number(
    column: int, cuts: np.ndarray, rows: np.ndarray, values: np.ndarray, n_rows: int | None
) -> _Feature | None:
    """`rows` hold the values, and all others 0. Without `n_rows`, the feature is rare."""
    find_grades(values, cuts, grades := np.empty(len(values), np.uint16))
    zero, thresholds = int(cuts.searchsorted(0)), np.append(cuts, [np.inf, np.inf])
    if not (listed := grades != zero).any():
        return None
    if n_rows is None:
        cells, rows = grades[listed].astype(np.uint8), rows[listed].astype(np.int32)
        return _Feature(_IS_RARE, column, thresholds, cells, rows, zero)
    cells = np.full(n_rows, zero, np.uint16)
    cells[rows] = grades
    return _Feature(_IS_DENSE, column, thresholds, cells)


def _category(
    column: int, values: np.ndarray, n_levels: int, counted: np.ndarray
) -> _Feature | None:
    known = np.where((values >= 0) & (values < n_levels), values, n_levels)
    codes = np.where(np.isnan(values), n_levels + 1, known).astype(np.int32)
    is_rare = np.bincount(codes[counted], minlength=n_levels + 2) < _LEAST_LEVEL_ROWS
    codes[is_rare[codes] & (codes < n_levels)] = n_levels
    if codes.min() == codes.max():
        return None
    return _Feature(_IS_CATEGORY, column, np.zeros(min(n_levels + 2, MOST_BINS) + 1), codes)


def _assemble(features: list[_Feature], n_rows: int, level_counts: np.ndarray) -> Bins:
    def joined(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *arrays])

    rare, dense, categories = ([f for f in features if f.kind == kind] for kind in range(3))
    grade_start = starts_of(np.array([len(each.thresholds) for each in features], np.int64))
    n_cells = np.array([len(each.rows) for each in rare], np.int64)
    cell_row = joined([each.rows for each in rare], np.int32)
    cell_bin = joined([each.cells for each in rare], np.uint8)
    cell_slot = grade_start[: len(rare)].astype(np.uint32).repeat(n_cells) + cell_bin
    return Bins(
        n_rows=n_rows,
        level_counts=level_counts,
        columns=np.array([each.column for each in features], np.int32),
        grade_start=grade_start,
        thresholds=joined([each.thresholds for each in features], float),
        zero_bins=np.array([each.zero_bin for each in rare], np.uint8),
        cell_start=starts_of(n_cells),
        cell_row=cell_row,
        cell_bin=cell_bin,
        row_start=starts_of(np.bincount(cell_row, minlength=n_rows)),
        row_slots=cell_slot[cell_row.argsort(kind="stable")],
        dense=joined([each.cells for each in dense], np.uint16).reshape(-1, n_rows),
        codes=joined([each.cells for each in categories], np.int32).reshape(-1, n_rows),
    )
