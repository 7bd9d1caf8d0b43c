"""Counts the pairs of rows that a risk score orders rightly, with a Fenwick tree (1994)."""

from libc.stdint cimport int64_t

import numpy as np


def weigh_pairs(const int64_t[::1] turns, const int64_t[::1] ranks, const double[::1] weights):
    """The weight of the concordant pairs, with ties in risk as halves, and of all comparable ones.

    `turns` descend, and are even for events. `ranks` are those of the risks, from 0 to below n.
    """
    cdef Py_ssize_t n = turns.shape[0], row, at, n_later = 0
    cdef double[::1] partial_sums = np.zeros(n + 1), by_rank = np.zeros(n)
    cdef double concordant = 0, comparable = 0, later = 0, lower
    with nogil:
        for row in range(n):
            if turns[row] % 2:
                continue
            while turns[n_later] > turns[row]:  # the sums hold the rows that outlived this one
                later += weights[n_later]
                by_rank[ranks[n_later]] += weights[n_later]
                at = ranks[n_later] + 1
                while at <= n:
                    partial_sums[at] += weights[n_later]
                    at += at & -at
                n_later += 1
            lower, at = 0, ranks[row]
            while at:
                lower += partial_sums[at]
                at &= at - 1
            concordant += weights[row] * (lower + by_rank[ranks[row]] / 2)
            comparable += weights[row] * later
    return concordant, comparable
