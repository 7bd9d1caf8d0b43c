# The accumulator for entropy. With h(x) = x log x, a side of weight w and class weights c has
# weight x entropy = h(w) - sum(h(c)) in each output. So with pair(x, X) = h(x) + h(X - x),
#
#     gain = (the node's weight x entropy) + sum(pair(c, T)) - outputs * pair(W_l, W),
#
# where c and W_l are the left side's, and T and W the node's. The base and any constant factor
# inside the logarithm cancel from the entropy, so log(x / W) may stand for log x.

cdef enum:
    TABLED_WEIGHTS = 8192  # a lighter node looks h up in place of taking logarithms

cdef double[2 * TABLED_WEIGHTS] X_LOG_X  # h(|x|) at TABLED_WEIGHTS + x, so that both ways ascend

cdef struct Entropy:
    double n_outputs  # that are not pure
    double node_cost
    Reals* pairs  # [term, step], then those of the weight


cdef inline Reals x_log_x(Reals x, double base) noexcept nogil:
    """x log(x / base) of whole numbers."""
    return x * log_ratio(reals_max(x, reals_all(1)), reals_all(base))


cdef void fill_x_log_x() noexcept nogil:
    cdef int32_t at
    cdef Reals x
    for at from 0 <= at < 2 * TABLED_WEIGHTS by REAL_LANES:
        x = reals_from(LANE_NUMBERS, 0) + reals_all(at - <int32_t>TABLED_WEIGHTS)
        store_reals(X_LOG_X + at, x_log_x(reals_abs(x), 1))


cdef inline Reals pair_of(Reals x, double total, double weight) noexcept nogil:
    """h(x) + h(total - x), for whole numbers up to the node's weight."""
    cdef const double* table = X_LOG_X + <size_t>TABLED_WEIGHTS
    if weight < TABLED_WEIGHTS:
        return reals_look_up_both(table, table - <int64_t>total, x)
    return x_log_x(x, weight) + x_log_x(total - x, weight)


cdef bint start_entropy(Accumulator* accumulator, const Tallies* t) noexcept nogil:
    cdef Entropy* entropy = <Entropy*>accumulator.state
    cdef double[REAL_LANES] parts
    cdef double weight = weight_in(t, t.total), cost = 0
    cdef size_t j, k
    entropy.n_outputs = t.classes.n_outputs
    if weight < TABLED_WEIGHTS:
        cost = entropy.n_outputs * X_LOG_X[TABLED_WEIGHTS + <int64_t>weight]
        for k in range(t.n_terms):
            cost -= X_LOG_X[TABLED_WEIGHTS + <int64_t>t.total[k]]
    else:
        for k from 0 <= k < t.n_terms by REAL_LANES:
            store_reals(parts, x_log_x(reals_first(t.total + k, t.n_terms - k), weight))
            for j in range(min(<size_t>REAL_LANES, t.n_terms - k)):
                cost -= parts[j]
    entropy.node_cost = cost
    accumulator.unit, accumulator.noise = LOG2_E, entropy.n_outputs * weight * 2.0 ** -46
    return True


cdef void score_entropy(void* state, const Tallies* t, Tile* tile, size_t first,
                        size_t last) noexcept nogil:
    cdef const Entropy* entropy = <Entropy*>state
    cdef size_t i, k, n_terms = t.n_terms, stride = tile.most_steps + 1
    cdef Reals* gains = tile.gains
    cdef Reals* pairs = entropy.pairs
    cdef const Reals* sums = tile.sums
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef const double* totals = t.total
    cdef double weight = weight_in(t, totals)
    cdef Reals pair, gain
    for i in range(first, last + 1):
        pairs[n_terms * stride + i] = pair = pair_of(left[i], weight, weight)
        gain = entropy.node_cost - entropy.n_outputs * pair
        for k in range(n_terms):
            pairs[k * stride + i] = pair = pair_of(sums[k * stride + i], totals[k], weight)
            gain += pair
        gains[i] = reals_max(gain, reals_all(0))


cdef void bound_entropy(void* state, const Tallies* t, Tile* tile, size_t last,
                        double lightest) noexcept nogil:
    """A pair is convex. So across a bin, each class's pair stays below its chord, and the weight's
    stays above its chord less a sag. With chords for pairs, the gain is linear in the class weights
    that have moved left, and greatest when just the classes that raise it have moved in full.

    h'' = 1 / x, so over a step m from x, h sags by at most m**2 / (8 x), and never above m / e.
    """
    cdef const Entropy* entropy = <Entropy*>state
    cdef size_t i, k, stride = tile.most_steps + 1
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef const Reals* own = entropy.pairs + t.n_terms * stride
    cdef const Reals* pairs
    cdef const Reals* sums
    cdef double weight = weight_in(t, t.total)
    cdef Reals m, slope, sag, bound, zero = reals_all(0), most = reals_all(0.368)
    for i in range(1, last + 1):
        m = left[i] - left[i - 1]
        slope = (own[i] - own[i - 1]) / m
        sag = m * (reals_min(m / (8.0 * left[i - 1]), most)
                   + reals_min(m / (8.0 * (weight - left[i])), most))
        bound = tile.gains[i - 1] + entropy.n_outputs * (sag + SUM_ROUNDING * weight)
        for k in range(t.n_terms):
            sums, pairs = field_of(tile, k), entropy.pairs + k * stride
            bound += reals_max(pairs[i] - pairs[i - 1] - slope * (sums[i] - sums[i - 1]), zero)
        tile.bounds[i] = bound


cdef int make_entropy(Accumulator* accumulator, list memory, size_t most_width) except -1:
    cdef Entropy* entropy = <Entropy*>scratch(memory, sizeof(Entropy))
    entropy.pairs = <Reals*>scratch(memory, tile_vectors(most_width) * sizeof(Reals))
    accumulator.state, accumulator.needs_lengths = entropy, False
    accumulator.start, accumulator.score = start_entropy, score_entropy
    accumulator.bound = bound_entropy
    return 0
