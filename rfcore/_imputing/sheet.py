"""A matrix whose gaps are filled, and filled again."""

import numpy as np

from .._input import Matrix, SparseMatrix


class Sheet:
    """A float64 copy by columns. `gaps` has the rows of each of the user's columns that has any."""

    def __init__(self, matrix: Matrix, n_columns: int) -> None:
        self.n_rows = matrix.shape[0]
        self._places: dict[int, np.ndarray] = {}  # of the gaps, in `_data`
        self.gaps: dict[int, np.ndarray] = {}
        if isinstance(matrix, SparseMatrix):
            from scipy.sparse import csc_array

            matrix = matrix.as_columns()
            arrays = matrix.data.astype(float), matrix.indices, matrix.indptr
            self._cells = csc_array(arrays, matrix.shape)
            self._data, starts, rows = self._cells.data, matrix.indptr, matrix.indices
        else:
            self._cells = np.array(matrix, float, order="F")
            self._data, rows = self._cells.ravel("F"), None
            starts = self.n_rows * np.arange(n_columns + 1)
        places = np.flatnonzero(np.isnan(self._data[: starts[n_columns]]))
        ends = places.searchsorted(starts[: n_columns + 1])
        for j in np.flatnonzero(np.diff(ends)).tolist():
            own = self._places[j] = places[ends[j] : ends[j + 1]]
            self.gaps[j] = own - starts[j] if rows is None else rows[own]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if isinstance(self._cells, np.ndarray):
            return self._cells.T[np.ix_(columns, rows)].T
        return self._cells[:, columns].tocsr()[rows].toarray()

    def given(self, column: int) -> np.ndarray:
        """A column as it came, with its gaps."""
        cells = self.block(np.arange(self.n_rows), np.array([column]))[:, 0]
        cells[self.gaps.get(column, [])] = np.nan
        return cells

    def filled(self, column: int) -> np.ndarray:
        """What stands in a column's gaps now."""
        return self._data[self._places[column]]

    def fill(self, fills: dict[int, np.ndarray]) -> None:
        for j, cells in fills.items():
            self._data[self._places[j]] = cells
