"""Counts a column's codes, several times as fast as `np.bincount` does the narrow ones."""

cimport numpy as cnp
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memset

cnp.import_array()

cdef enum:
    COPIES = 4  # of the counts, which rows take in turn so that none waits for the last


def count_small_codes(const int8_t[:] codes, size_t n_values):
    """The rows of each code from 0 up to `n_values`, which is at most 128."""
    cdef cnp.npy_intp[COPIES][256] copies
    cdef cnp.npy_intp size = min(n_values, 128)
    cdef size_t i, k, n = codes.shape[0]
    memset(copies, 0, sizeof(copies))
    for i from 0 <= i < n & -<size_t>COPIES by COPIES:
        for k in range(COPIES):
            copies[k][<uint8_t>codes[i + k]] += 1
    for i in range(n & -<size_t>COPIES, n):
        copies[0][<uint8_t>codes[i]] += 1
    counts = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INTP, 0)
    for i in range(<size_t>size):
        for k in range(COPIES):
            (<cnp.npy_intp*>cnp.PyArray_DATA(counts))[i] += copies[k][i]
    return counts
