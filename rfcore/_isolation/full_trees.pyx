"""Shallow trees, filled out to one depth, for rows of numbers that have no gaps.

Node i has the children 2i and 2i + 1, and a leaf is repeated down to the last level. So a step is
three loads and a comparison, with no test for gaps or for the end. Screens for gaps are left out.
"""

cimport cython
cimport numpy as cnp
from cython cimport floating
from libc.math cimport INFINITY, NAN
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t

from rfcore._base.basics cimport double_key, scratch

cnp.import_array()

cdef enum:
    WALKS = 8  # rows that step together; their cells of one column fill a cache line
    BLOCK_ROWS = 256  # that each tree takes in turn

cdef struct Plain:
    # One tree, as `Trees.unpacked` gives it, with the leaves' values by node.
    const int32_t* column
    const int32_t* child
    const double* threshold
    const double* value


@cython.final
cdef class FullTrees:
    """`fits` says whether all trees lie within `depth`. If not, it must not be used."""

    cdef readonly bint fits
    cdef size_t n_trees, n_columns, depth
    # Two words for each node: its threshold as a key, and its column's place among WALKS rows.
    cdef uint64_t* cuts
    cdef double* values  # of the last level, trees x 2**depth
    cdef list memory

    def __init__(self, const int64_t[::1] node_start, const int32_t[::1] column,
                 const int32_t[::1] child, const double[::1] threshold, const double[::1] value,
                 size_t n_columns, size_t depth):
        cdef size_t tree, at
        self.n_trees, self.n_columns, self.depth = node_start.shape[0] - 1, n_columns, depth
        self.memory, self.fits = [], True
        self.cuts = <uint64_t*>scratch(self.memory, 16 * self.n_trees << depth)
        self.values = <double*>scratch(self.memory, 8 * self.n_trees << depth)
        cdef Plain plain
        with nogil:
            for tree in range(self.n_trees):
                at = node_start[tree]
                plain = Plain(&column[at], &child[at], &threshold[at], &value[at])
                self.fill(&plain, 0, tree << depth, 1)

    cdef void fill(self, const Plain* plain, size_t node, size_t first, size_t at) noexcept nogil:
        cdef size_t width = <size_t>1 << self.depth
        cdef uint64_t* cuts = self.cuts + 2 * first
        while plain.column[node] >= 0 and plain.threshold[node] == INFINITY:
            node = plain.child[node]
        if plain.column[node] < 0:
            while at < width:  # no key exceeds these, so only the leftmost line is ever read
                cuts[2 * at], cuts[2 * at + 1] = UINT64_MAX, 0
                at *= 2
            self.values[first + at - width] = plain.value[node]
        elif at >= width:
            self.fits = False
        else:
            cuts[2 * at] = double_key(plain.threshold[node])
            cuts[2 * at + 1] = WALKS * plain.column[node]
            self.fill(plain, plain.child[node], first, 2 * at)
            self.fill(plain, plain.child[node] + 1, first, 2 * at + 1)

    def means(self, const floating[:, :] matrix, size_t first, size_t last, double[::1] out):
        """Write the mean leaf value of rows `first` to `last`, or NaN for a row with a gap."""
        cdef list memory = []
        cdef uint64_t* cells = <uint64_t*>scratch(memory, 8 * BLOCK_ROWS * self.n_columns)
        cdef double[BLOCK_ROWS] sums
        cdef size_t start, n, i, tree
        cdef Py_ssize_t row, j
        cdef double value
        cdef bint has_gap
        with nogil:
            for start from first <= start < last by BLOCK_ROWS:
                n = min(<size_t>BLOCK_ROWS, last - start)
                for i in range((n + WALKS - 1) // WALKS * WALKS):
                    row, has_gap = start + min(i, n - 1), False
                    for j in range(<Py_ssize_t>self.n_columns):
                        value = matrix[row, j]
                        has_gap |= value != value
                        cells[(i // WALKS * self.n_columns + j) * WALKS + i % WALKS] = (
                            0 if value != value else double_key(value))
                    sums[i] = NAN if has_gap else 0
                for tree in range(self.n_trees):
                    self.add_tree(self.cuts + (2 * tree << self.depth),
                                  self.values + (tree << self.depth), cells, n, sums)
                for i in range(n):
                    out[start + i] = sums[i] / self.n_trees

    cdef void add_tree(self, const uint64_t* cuts, const double* values, const uint64_t* cells,
                       size_t n, double* sums) noexcept nogil:
        cdef size_t[WALKS] at  # twice the node's number; in this form a step needs no multiplying
        cdef size_t i, k, depth = self.depth
        for i from 0 <= i < n by WALKS:
            for k in range(WALKS):
                at[k] = 2 * (2 + (cuts[2] < (cells + k)[cuts[3]]))
            for _ in range(1, depth):
                for k in range(WALKS):
                    at[k] = 2 * (at[k] + (cuts[at[k]] < (cells + k)[(cuts + 1)[at[k]]]))
            for k in range(WALKS):
                sums[i + k] += values[at[k] // 2 - (<size_t>1 << depth)]
            cells += WALKS * self.n_columns
