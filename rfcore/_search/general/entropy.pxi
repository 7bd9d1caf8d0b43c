# The accumulator for entropy. With h(x) = x log x, a side of weight w and class weights c has
# weight x entropy = h(w) - sum(h(c)) in each output. So with pair(x, X) = h(x) + h(X - x),
#
#     gain = (the node's weight x entropy) + sum(pair(c, T)) - outputs * pair(W_l, W),
#
# where c and W_l are the left side's, and T and W the node's. The base and any constant factor
# inside the logarithm cancel from the entropy, so log(x / W) may stand for log x.

cdef enum:
    TABLED_WEIGHTS = 4096  # 32 KB, the first-level cache

cdef double[TABLED_WEIGHTS] X_LOG_X

cdef struct Entropy:
    double n_outputs  # that are not pure
    double node_cost
    Reals* pairs  # [term, step], then those of the weight


cdef void fill_x_log_x() noexcept nogil:
    cdef int32_t x
    cdef Reals whole
    for x from 0 <= x < TABLED_WEIGHTS by REAL_LANES:
        whole = reals_from(LANE_NUMBERS, 0) + <double>x
        store_reals(X_LOG_X + x, whole * log_ratio(reals_max(whole, reals_all(1)), reals_all(1)))


cdef inline Reals x_log_x(Reals x, double weight) noexcept nogil:
    """For a whole number x up to the node's weight."""
    if weight < TABLED_WEIGHTS:
        return reals_look_up(X_LOG_X, x)
    return x * log_ratio(reals_max(x, reals_all(1)), reals_all(weight))


cdef bint start_entropy(Accumulator* accumulator, const Tallies* t) noexcept nogil:
    cdef Entropy* entropy = <Entropy*>accumulator.state
    cdef double[REAL_LANES] parts
    cdef double weight = weight_in(t, t.total), cost = 0, total = 0
    cdef size_t j, k
    for k from 0 <= k < t.n_terms by REAL_LANES:
        store_reals(parts, x_log_x(reals_first(t.total + k, t.n_terms - k), weight))
        for j in range(min(<size_t>REAL_LANES, t.n_terms - k)):
            cost -= parts[j]
            total += t.total[k + j]
    entropy.n_outputs = total / weight + WHOLE - WHOLE
    entropy.node_cost = cost
    if weight < TABLED_WEIGHTS:
        entropy.node_cost += entropy.n_outputs * X_LOG_X[<int64_t>weight]
    accumulator.unit, accumulator.noise = LOG2_E, total * 2.0 ** -46
    return True


cdef void score_entropy(void* state, const Tallies* t, Tile* tile, size_t first,
                        size_t last) noexcept nogil:
    cdef Entropy* entropy = <Entropy*>state
    cdef size_t i, k, stride = tile.most_steps + 1
    cdef Reals* gains = tile.gains
    cdef Reals* pairs = entropy.pairs + t.n_terms * stride
    cdef const Reals* sums = field_of(tile, t.width - WEIGHT)
    cdef double weight = weight_in(t, t.total), total
    for i in range(first, last + 1):
        pairs[i] = x_log_x(sums[i], weight) + x_log_x(weight - sums[i], weight)
        gains[i] = entropy.node_cost - entropy.n_outputs * pairs[i]
    for k in range(t.n_terms):
        sums, pairs, total = field_of(tile, k), entropy.pairs + k * stride, t.total[k]
        for i in range(first, last + 1):
            pairs[i] = x_log_x(sums[i], weight) + x_log_x(total - sums[i], weight)
            gains[i] += pairs[i]
    for i in range(first, last + 1):
        gains[i] = reals_max(gains[i], reals_all(0))


cdef void bound_entropy(void* state, const Tallies* t, Tile* tile, size_t last,
                        double lightest) noexcept nogil:
    """A pair is convex. So across a bin, each class's pair stays below its chord, and the weight's
    stays above its chord less a sag. With chords for pairs, the gain is linear in the class weights
    that have moved left, and greatest when just the classes that raise it have moved in full.

    h'' = 1 / x, so over a step m from x the sag of h is at most m**2 / (8 x), and never above m / e.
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
