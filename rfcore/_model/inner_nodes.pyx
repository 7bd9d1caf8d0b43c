"""Passes over a tree's plain arrays. `left` is each node's left child, or -1 in a leaf.

Children follow their parent, so one loop in either direction stands in for recursion.
"""

from libc.stdint cimport int32_t, int64_t

ctypedef fused Amount:
    int64_t
    double


def add_up(const int32_t[::1] left, Amount[::1] amounts):
    """Replace each node's amount by the sum over its subtree."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(left.shape[0] - 1, -1, -1):
            if left[i] >= 0:
                amounts[i] += amounts[left[i]] + amounts[left[i] + 1]


def add_down(const int32_t[::1] left, int64_t[::1] amounts):
    """Replace each node's amount by the sum over its path from the root."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(left.shape[0]):
            if left[i] >= 0:
                amounts[left[i]] += amounts[i]
                amounts[left[i] + 1] += amounts[i]


def pool_means(const int32_t[::1] left, const double[::1] weights, double[:, ::1] means):
    """Give each inner node the weighted mean of its children's rows of `means`."""
    cdef Py_ssize_t i, k, heavy, light
    cdef double pull
    with nogil:
        for i in range(left.shape[0] - 1, -1, -1):
            if left[i] < 0:
                continue
            # A step from the heavier child keeps equal means exact, and tiny weights harmless.
            heavy = left[i] + (weights[left[i] + 1] > weights[left[i]])
            light = left[i] + (heavy == left[i])
            pull = weights[light] / weights[i]
            for k in range(means.shape[1]):
                means[i, k] = means[heavy, k] + pull * (means[light, k] - means[heavy, k])
