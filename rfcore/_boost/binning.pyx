"""Finds each value's grade."""

from libc.stdint cimport uint16_t


def find_grades(const double[::1] values, const double[::1] cuts, uint16_t[::1] out):
    """A grade is the number of cuts below the value. Gaps get the grade after the last."""
    cdef size_t i, at, half, left, n_cuts = cuts.shape[0]
    if n_cuts > 32_000 or out.shape[0] != values.shape[0]:
        raise ValueError("there are too many cuts, or `out` has another length")
    with nogil:
        for i in range(<size_t>values.shape[0]):
            at, left = 0, n_cuts
            while left > 1:  # without a branch to mispredict, unlike NumPy's search
                half = left // 2
                at += half * (cuts[at + half - 1] < values[i])
                left -= half
            if left:
                at += cuts[at] < values[i]
            out[i] = at if values[i] == values[i] else n_cuts + 1
