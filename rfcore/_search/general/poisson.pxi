# The accumulator for the Poisson deviance. At the node's rate, a side's targets would sum to E.
# They sum to E + e, and predicting its own rate lowers its weight x impurity by
#
#     D(E, e) = (E + e) log(1 + e / E) - e.
#
# The gain is D(E_l, e) + D(E_r, -e), summed over the outputs. An excess e is a sum of centred
# amounts, so counts near 1e9 that differ by 1 keep their precision.

cdef struct Rate:  # of one output that varies
    size_t term
    double expected, centred  # a unit of weight's share of E, and of the rounded amounts
    double unit  # from its amounts to weight x target

cdef struct Poisson:
    size_t n_rates
    Rate* rates


cdef inline Reals divergence(Reals expected, Reals excess) noexcept nogil:
    """D(E, e), without the cancellation of its first order.

    Let T = E + e, E' be the power of two times E nearest to it, e' = T - E' and z = e' / (T + E').
    The logarithm's first order gives 2 z T - e = z e' + (E - E'), which is just z e for small e.
    """
    cdef Reals doublings, near, z, total
    excess = reals_max(excess, expected * (2.0 ** -44 - 1))  # rounding may have left T at 0
    total = expected + excess
    near = reals_double_toward(expected, total, &doublings)
    excess += expected - near
    z = excess / (total + near)
    return z * excess + (expected - near) + total * log_past_first_order(z, doublings)


cdef inline Reals divergence_at_most(Reals expected, Reals excess) noexcept nogil:
    """From log(1 + x) <= x (6 + x) / (6 + 4 x). For x from -1 to 1 it is under 5% too high."""
    expected = reals_max(expected, -excess)
    return excess * excess * (3.0 * expected + excess) / (
        expected * (6.0 * expected + 4.0 * excess))


cdef bint start_poisson(Accumulator* accumulator, const Tallies* t) noexcept nogil:
    cdef Poisson* poisson = <Poisson*>accumulator.state
    cdef double weight = weight_in(t, t.total), noise = 0
    cdef Rate* rate = poisson.rates
    cdef size_t k
    for k in range(t.n_terms):
        if t.scales[k] == 0:
            continue
        if t.counts_positives and t.total[t.n_terms + k] < 2:
            return False
        rate.term, rate.unit, rate.centred = k, 1 / t.scales[k], t.total[k] / weight
        rate.expected = max((t.centres[k] + t.offsets[k]) * t.scales[k], 1e-100)
        noise += rate.unit / rate.expected
        rate += 1
    poisson.n_rates = rate - poisson.rates
    accumulator.unit, accumulator.noise = 1, noise * t.size * t.size * 2.0 ** -64 / weight
    return True


cdef void score_poisson(void* state, const Tallies* t, Tile* tile, size_t first,
                        size_t last) noexcept nogil:
    cdef const Poisson* poisson = <Poisson*>state
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef const Reals* sums
    cdef Reals* gains = tile.gains
    cdef Reals excess, gain, zero = reals_all(0)
    cdef double weight = weight_in(t, t.total), total
    cdef Rate rate
    cdef size_t i, k
    for k in range(poisson.n_rates):
        rate = poisson.rates[k]
        sums = field_of(tile, rate.term)
        for i in range(first, last + 1):
            excess = sums[i] - left[i] * rate.centred
            gain = (divergence(left[i] * rate.expected, excess)
                    + divergence((weight - left[i]) * rate.expected, -excess))
            gains[i] = (gains[i] if k else zero) + reals_max(gain, zero) * rate.unit
    for k in range(poisson.n_rates if t.counts_positives else 0):  # a leaf's rate must be positive
        sums = field_of(tile, t.n_terms + poisson.rates[k].term)
        total = t.total[t.n_terms + poisson.rates[k].term]
        for i in range(first, last + 1):
            gains[i] = reals_if_less(zero, sums[i] * (total - sums[i]), gains[i], reals_all(-1))


cdef void bound_poisson(void* state, const Tallies* t, Tile* tile, size_t last,
                        double lightest) noexcept nogil:
    """Across a bin, e walks from e_a to e_b on a path no longer than the bin's length L, so it
    stays within L / 2 of their middle. D grows with |e|, so is greatest at an end of that range.
    And D falls as E grows, so each side takes the least weight that it can have.
    """
    cdef const Poisson* poisson = <Poisson*>state
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef const Reals* sums
    cdef Reals middle, reach, on_left, on_right, high, low, bound
    cdef double weight = weight_in(t, t.total)
    cdef Rate rate
    cdef size_t i, k
    for k in range(poisson.n_rates):
        rate = poisson.rates[k]
        sums = field_of(tile, rate.term)
        for i in range(1, last + 1):
            middle = (sums[i - 1] + sums[i] - (left[i - 1] + left[i]) * rate.centred) * 0.5
            reach = length_between(tile, t, i) * 0.5
            high, low = middle + reach, middle - reach
            on_left = (left[i - 1] + lightest) * rate.expected
            on_right = (weight - left[i] + lightest) * rate.expected
            bound = reals_max(
                divergence_at_most(on_left, high) + divergence_at_most(on_right, -high),
                divergence_at_most(on_left, low) + divergence_at_most(on_right, -low))
            tile.bounds[i] = (tile.bounds[i] if k else reals_all(0)) + bound * rate.unit


cdef int make_poisson(Accumulator* accumulator, list memory, size_t n_outputs) except -1:
    cdef Poisson* poisson = <Poisson*>scratch(memory, sizeof(Poisson))
    poisson.rates = <Rate*>scratch(memory, n_outputs * sizeof(Rate))
    accumulator.state, accumulator.needs_lengths = poisson, True
    accumulator.start, accumulator.score = start_poisson, score_poisson
    accumulator.bound = bound_poisson
    return 0
