# A node's weights as whole numbers that sum to under 2**52, so that their sums are exact in any
# order, and a right side is the node minus the left side.
#
# A side's weight x impurity is the least sum(weight * loss) over its predictions. So if rounding
# moves each weight by under a share t of itself, it moves that by under t too. Lighter rows can
# move it by their error times the greatest loss, which `rounding_is_harmless` weighs.

from libc.math cimport frexp, ldexp

from rfcore._grow.problem cimport weight_of

cdef double WHOLE = 4503599627370496.0  # 2**52; adding it rounds a smaller positive number
cdef double SUM_ROUNDING = 1e-12  # of a floating-point sum over a node's rows
cdef double LEAST_TOLERANCE = 2.0 ** -32  # a quarter of the 1e-9 that "exact" means
cdef double TOLERANCE_PER_ROW = 2.0 ** -48  # so a row of 1/32 of the mean weight is never light
cdef double LIGHTEST_MEAN = 2.0 ** -36  # share of the weight whose rounded mean has four digits


cdef inline double power_to_reach(double value, int bits) noexcept nogil:
    """The power of two that takes the value to just under 2**bits. It scales without rounding."""
    cdef int exponent
    frexp(value, &exponent)
    return ldexp(1, bits - exponent)


cdef inline double least_leaf_weight(const Search* s) noexcept nogil:
    return s.task.min_weight_share * s.bag.weight * (1 - SUM_ROUNDING)


cdef inline bint weigh_rows(Weights* weights, const Search* s) noexcept nogil:
    """False if the node is too light to split."""
    cdef double* of_row = weights.of_row
    cdef double total = 0, lightest = INFINITY, scale = 1, least = least_leaf_weight(s)
    cdef const Sample* samples = s.samples
    cdef int64_t n_drawn = 0
    cdef size_t i
    if s.bag.row_weights == NULL:
        for i in range(s.n):
            of_row[i] = <int32_t>samples[i].count
            n_drawn += samples[i].count
        total, lightest = n_drawn, 1
    else:
        for i in range(s.n):
            of_row[i] = weight_of(s.bag, samples + i)
            total += of_row[i]
            lightest = min(lightest, of_row[i])
    if total < 2 * least:
        return False
    weights.tolerance = max(LEAST_TOLERANCE, s.n * TOLERANCE_PER_ROW)
    if s.bag.row_weights != NULL:
        scale, total = power_to_reach(total * 1.001, 52), 0  # with room to round up
        for i in range(s.n):
            of_row[i] = whole_weight(of_row[i] * scale)
            total += of_row[i]
        lightest = whole_weight(lightest * scale)
        # A child of just the least weight must not fail by the rounding of its rows.
        least *= scale * (1 - min(weights.tolerance, 1 / lightest))
    weights.scale, weights.total, weights.lightest = scale, total, lightest
    weights.least_side = max(least, lightest)
    weights.error = light_rows_error(weights, s)
    return True


cdef inline double whole_weight(double scaled) noexcept nogil:
    return max(scaled + WHOLE - WHOLE, 1.0)


cdef inline double light_rows_error(const Weights* weights, const Search* s) noexcept nogil:
    """Their rounding errors' common drift, plus a random walk of the sums' last digit."""
    cdef double digit = weights.total / WHOLE, drift = 0
    cdef double light = digit / (2 * weights.tolerance)
    cdef size_t i, n_light = 0
    if weights.lightest >= light:
        return 0
    for i in range(s.n):
        if weights.of_row[i] < light:
            n_light += 1
            drift += weights.of_row[i] - weight_of(s.bag, &s.samples[i]) * weights.scale
    return fabs(drift) + sqrt(n_light) * digit


cdef inline bint rounding_is_harmless(const Weights* weights, const Search* s,
                                      double carrying) noexcept nogil:
    """`carrying` is the node's weight x impurity over the greatest loss that a row can have."""
    if s.task.monotonic != NULL and weights.lightest < LIGHTEST_MEAN * weights.total:
        return False
    if s.task.min_weight_share > 0:
        carrying = min(carrying, weights.least_side)
    return weights.error <= weights.tolerance * carrying
