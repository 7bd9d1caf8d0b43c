"""A 64-bit hash of each row. Zeros add nothing, so sparse and dense rows hash alike.

With `steps`, a cell stands for its place on a grid of its column's step, unless that is 0. `shift`
moves the grid by a part of a step.
"""

from cython cimport floating
from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t, uint64_t

from rfcore._base.basics cimport bits_of, random_bits


cdef inline uint64_t cell_hash(double value, uint64_t column, const double *steps,
                               double shift) noexcept nogil:
    if steps and steps[column]:
        value = floor(value / steps[column] + shift)
    cdef uint64_t state = bits_of(value) if value == value else 1
    state += column * 0xD1B54A32D192ED03ULL
    return random_bits(&state) if value != 0 else 0


def hash_dense(const floating[:, :] X, uint64_t[::1] hashes, const double[::1] steps=None,
               double shift=0):
    cdef Py_ssize_t i, j
    cdef uint64_t total
    cdef const double *grid = NULL
    if steps is not None:
        grid = &steps[0]
    with nogil:
        for i in range(X.shape[0]):
            total = 0
            for j in range(X.shape[1]):
                total += cell_hash(X[i, j], j, grid, shift)
            hashes[i] = total


def hash_sparse(const floating[::1] data, const int32_t[::1] columns, const int64_t[::1] starts,
                uint64_t[::1] hashes, const double[::1] steps=None, double shift=0):
    cdef Py_ssize_t i, at
    cdef const double *grid = NULL
    if steps is not None:
        grid = &steps[0]
    with nogil:
        for i in range(hashes.shape[0]):
            hashes[i] = 0
            for at in range(starts[i], starts[i + 1]):
                hashes[i] += cell_hash(data[at], columns[at], grid, shift)
