# Declarations of reals.h, and logarithms in vectors. The C library's would differ by platform.

cdef extern from "_search/general/reals.h" nogil:
    Reals reals_from_whole(const int64_t* values)  # each from 0 to under 2**52
    Reals reals_sqrt(Reals a)
    Reals reals_if_equal(Reals a, Reals b, Reals yes)  # else 0
    Reals reals_first(const double* values, size_t n)  # reads no further than n > 0; then zeros
    Reals reals_look_up_both(const double* table, const double* other, Reals at)  # and add them
    # rows[lane][at] and rows[lane][at + 1].
    void reals_pair_of_each(const double** rows, size_t at, Reals* first, Reals* second)
    # start * 2**doublings, within a factor of 1.51 of the goal. Both are positive.
    Reals reals_double_toward(Reals start, Reals goal, Reals* doublings)


cdef inline Reals log_past_first_order(Reals z, Reals doublings) noexcept nogil:
    """log(a / b) - 2z, where c = b * 2**doublings is near a, and z = (a - c) / (a + c).

    log(a / c) = log((1 + z) / (1 - z)) = 2 (z + z**3 / 3 + z**5 / 5 + ...). With |z| < 0.204,
    the terms past z**19 sum to under 4e-16.
    """
    cdef Reals z2 = z * z, z4 = z2 * z2, z8 = z4 * z4
    cdef Reals low = (2 / 3. + 2 / 5. * z2) + z4 * (2 / 7. + 2 / 9. * z2)
    cdef Reals high = (2 / 11. + 2 / 13. * z2) + z4 * (2 / 15. + 2 / 17. * z2) + 2 / 19. * z8
    return doublings * 0.6931471805599453 + z * z2 * (low + z8 * high)


cdef inline Reals log_ratio(Reals a, Reals b) noexcept nogil:
    cdef Reals doublings, near = reals_double_toward(b, a, &doublings), z = (a - near) / (a + near)
    return (z + z) + log_past_first_order(z, doublings)
