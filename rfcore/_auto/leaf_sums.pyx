"""Sums of rows by leaf. NumPy would first gather a copy of every row for every tree."""

from libc.stdint cimport int64_t

import numpy as np


def sum_by_leaf(const double[:, ::1] by_row, const int64_t[::1] rows, const double[::1] weights,
                const int64_t[::1] leaves, size_t n_leaves):
    """Add ``weights[i] * by_row[rows[i]]`` to leaf ``leaves[i]``. The indices are trusted."""
    cdef Py_ssize_t i, k, width = by_row.shape[1]
    by_leaf = np.zeros((n_leaves, width))
    cdef double[:, ::1] sums = by_leaf
    cdef const double* source
    cdef double* target
    cdef double weight
    with nogil:
        for i in range(rows.shape[0]):
            source, target, weight = &by_row[rows[i], 0], &sums[leaves[i], 0], weights[i]
            for k in range(width):
                target[k] += weight * source[k]
    return by_leaf
