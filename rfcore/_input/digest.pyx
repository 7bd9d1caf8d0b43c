"""A fingerprint of a table's cells, to tell the training rows from any others.

It is a sum over cells, so parts add up, and zeros add nothing: every layout, float type and
sparse form of one table gives the same number. Saved models rely on it staying the same.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint64_t

from rfcore._base.basics cimport bits_of, random_bits

import numpy as np


cdef inline uint64_t odd_key(uint64_t number) noexcept nogil:
    return random_bits(&number) | 1


cdef inline uint64_t cell_bits(double value) noexcept nogil:
    cdef uint64_t bits = bits_of(value + 0.0)
    return bits ^ bits >> 47 ^ bits >> 26 if value == value else 0x7FF8000000000001ULL


def digest_dense(const floating[:, :] X, size_t first_row, size_t first_column):
    """For a block of a table that starts at this row and column."""
    if X.strides[0] < X.strides[1] and X.shape[1] > 1:
        return digest_lines[floating](X.T, 2 * first_column, 2 * first_row + 1)
    return digest_lines[floating](X, 2 * first_row + 1, 2 * first_column)


cdef object digest_lines(const floating[:, :] X, uint64_t first_line, uint64_t first_index):
    """The sum is the same by rows and by columns, so it follows the order in memory."""
    cdef uint64_t[::1] keys = np.empty(X.shape[1], np.uint64)
    cdef uint64_t total = 0, line_total
    cdef Py_ssize_t i, j
    with nogil:
        for j in range(X.shape[1]):
            keys[j] = odd_key(2 * j + first_index)
        for i in range(X.shape[0]):
            line_total = 0
            for j in range(X.shape[1]):
                line_total += cell_bits(X[i, j]) * keys[j]
            total += line_total * odd_key(2 * i + first_line)
    return total


def digest_sparse(const floating[::1] data, const int32_t[::1] indices, const int64_t[::1] indptr,
                  bint by_column, size_t first_row):
    cdef uint64_t total = 0, line_total
    cdef uint64_t first_index = 2 * first_row + 1 if by_column else 0
    cdef uint64_t first_line = 0 if by_column else 2 * first_row + 1
    cdef Py_ssize_t line, at
    with nogil:
        for line in range(indptr.shape[0] - 1):
            line_total = 0
            for at in range(indptr[line], indptr[line + 1]):
                line_total += cell_bits(data[at]) * odd_key(2 * <uint64_t>indices[at] + first_index)
            total += line_total * odd_key(2 * line + first_line)
    return total
