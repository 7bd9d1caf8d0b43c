# The accumulator for squared error, and for Gini, which is the squared error of class indicators.
#
# With W the node's weight, T a term's sum, and W_l, T_l those of the left side, the term's
# imbalance is d = T_l * W - T * W_l. A split's gain is
#
#     sum(d**2) / (W_l * (W - W_l))  =  W * (the decrease of weight x impurity).

cdef struct Squares:
    Reals[MOST_STEPS + 1] imbalances  # sum(d**2), by step


cdef bint start_squares(Accumulator* accumulator, const Tallies* t) noexcept nogil:
    accumulator.unit = (1 + t.mirrored) / (weight_in(t, t.total) * t.scales[0] * t.scales[0])
    accumulator.noise = t.size * t.size * 2.0 ** -64  # an imbalance of a million last digits
    return True


cdef void score_squares(void* state, const Tallies* t, Tile* tile, size_t first,
                        size_t last) noexcept nogil:
    cdef Reals* imbalances = (<Squares*>state).imbalances
    cdef Reals* gains = tile.gains
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef const Reals* sums = tile.sums
    cdef const double* totals = t.total
    cdef Reals weight = reals_all(weight_in(t, totals)), even, odd, d
    cdef size_t i, k, n_terms = t.n_terms, stride = tile.most_steps + 1
    for i in range(first, last + 1):
        d = sums[i] * weight - left[i] * totals[0]
        even, odd = d * d, reals_all(0)  # two sums, so that an addition need not wait for the last
        for k from 1 <= k < n_terms - 1 by 2:
            d = sums[k * stride + i] * weight - left[i] * totals[k]
            odd += d * d
            d = sums[(k + 1) * stride + i] * weight - left[i] * totals[k + 1]
            even += d * d
        if n_terms % 2 == 0:
            d = sums[(n_terms - 1) * stride + i] * weight - left[i] * totals[n_terms - 1]
            odd += d * d
        imbalances[i] = even + odd
        gains[i] = imbalances[i] / (left[i] * (weight - left[i]))


cdef void bound_squares(void* state, const Tallies* t, Tile* tile, size_t last,
                        double lightest) noexcept nogil:
    """Each row of a bin moves the vector d by W times its length, so d walks from d_a to d_b on a
    path of length L. At any point of it |d| <= |d_a| + (the path so far) and |d| <= |d_b| + (the
    rest), and so |d| <= (|d_a| + |d_b| + L) / 2. The denominator is concave, so least at an end.

    Near the node's ends that is too wide. But a side of weight m has |d| <= W * steepest * m.
    """
    cdef const Reals* imbalances = (<Squares*>state).imbalances
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef Reals weight = reals_all(weight_in(t, t.total)), steepest = weight * t.steepest
    cdef Reals before, after = reals_sqrt(imbalances[0]), reach, least, most, m
    cdef size_t i
    for i in range(1, last + 1):
        before, after = after, reals_sqrt(imbalances[i])
        reach = (before + after + weight * length_between(tile, t, i)) * 0.5
        least, most = left[i - 1] + lightest, left[i] - lightest
        m = reals_min(most, weight - least)
        tile.bounds[i] = reals_min(
            reach * reach / reals_min(least * (weight - least), most * (weight - most)),
            steepest * steepest * m / (weight - m))


cdef int make_squares(Accumulator* accumulator, list memory) except -1:
    accumulator.state, accumulator.needs_lengths = scratch(memory, sizeof(Squares)), True
    accumulator.start, accumulator.score = start_squares, score_squares
    accumulator.bound = bound_squares
    return 0
