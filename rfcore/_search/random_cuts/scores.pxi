# The gain of one cut in each lane, on the fast paths.
#
# A regression target becomes a whole number of quanta above the node's least. Adding `rounder`, a
# power of two above the range, rounds it, and leaves that number in the low bits of the double.
# So the bits are summed as they are, modulo 2**64, and the rounder's own are taken off once.

cdef enum:
    SPARE_SUM_BITS = 11  # 63 less the 52 of a double's fraction


cdef inline double power_of_two(int64_t exponent) noexcept nogil:
    cdef double value
    exponent = (exponent + 1023) << 52
    memcpy(&value, &exponent, 8)
    return value


cdef inline uint64_t rounded_bits(const RandomCuts* r, const Sample* sample) noexcept nogil:
    return bits_of(sample.target.value - r.least + r.rounder) * sample.count


cdef inline uint64_t quanta_in(const RandomCuts* r, uint64_t bits, uint64_t weight) noexcept nogil:
    return bits - weight * bits_of(r.rounder)


cdef inline bint choose_quantum(Search* s) noexcept nogil:
    """Choose the node's quantum, so that its sums fit 63 bits. False if the node is pure."""
    cdef RandomCuts* r = &s.random_cuts
    cdef const Sample* samples = s.samples
    cdef double least = samples.target.value, greatest = least, a, b, c, d
    cdef size_t i, last = s.n - 1
    cdef uint64_t weight = s.n if s.single_draws else 0
    for i from 0 <= i <= last // 2 by 2:  # from both ends, so that no rows are left over
        a, b = samples[i].target.value, samples[i + 1].target.value
        c, d = samples[last - i].target.value, samples[last - i - 1].target.value
        least = min(least, min(min(a, b), min(c, d)))
        greatest = max(greatest, max(max(a, b), max(c, d)))
    if least == greatest:
        return False
    for i in range(0 if s.single_draws else s.n):
        weight += samples[i].count
    cdef int64_t exponent = (<int64_t>(bits_of(max(greatest - least, 1e-280)) >> 52) - 1022
                             + max(0, bit_length(weight) - SPARE_SUM_BITS))
    cdef double quantum = power_of_two(exponent - 52)
    r.least, r.rounder, r.weight = least, power_of_two(exponent), weight
    s.n_classes, s.gain_unit = 0, quantum * quantum / <int64_t>weight
    return True


cdef inline double gain_of_targets(const RandomCuts* r, int64_t side_weight,
                                   int64_t side_sum) noexcept nogil:
    """The same bits from either side of the cut. NaN if a side is empty."""
    cdef double weight = side_weight, other_weight = <int64_t>r.weight - side_weight
    cdef double d = side_sum * other_weight - (<int64_t>r.total - side_sum) * weight
    return d * d / (weight * other_weight)


cdef inline void sum_left_targets(Search* s, Keys first_right, bint single_draws, int n_halves,
                                  double* gains) noexcept nogil:
    cdef RandomCuts* r = &s.random_cuts
    cdef const Sample* samples = s.samples
    cdef const Keys* keys = s.keys
    cdef Keys goes_left, left_weights = keys_all(0)
    cdef Reals least = reals_all(r.least), rounder = reals_all(r.rounder)
    cdef Longs bits, none = bits_of_reals(reals_all(0)), total = none, lower = none, upper = none
    cdef uint64_t[2 * REAL_LANES] left_bits
    cdef size_t i
    cdef int32_t lane, weight
    for i in range(s.n):
        goes_left = keys_less(keys[i], first_right)
        if single_draws:
            bits = bits_of_reals(reals_all(samples[i].target.value) - least + rounder)
            left_weights -= goes_left
        else:
            bits = none + rounded_bits(r, &samples[i])
            left_weights += goes_left & keys_all(samples[i].count)
        total += bits
        lower += bits & longs_from_half(goes_left, 0)
        if n_halves == 2:
            upper += bits & longs_from_half(goes_left, 1)
    (<Longs*>left_bits)[0], (<Longs*>left_bits)[1] = lower, upper
    memcpy(&r.total, &total, 8)
    r.total = quanta_in(r, r.total, r.weight)
    for lane in range(s.batch.n_lanes):
        weight = (<int32_t*>&left_weights)[lane]
        gains[lane] = gain_of_targets(r, weight, quanta_in(r, left_bits[lane], weight))


cdef inline void score_target_cuts(Search* s, Keys first_right, double* gains) noexcept nogil:
    if not s.single_draws:
        sum_left_targets(s, first_right, False, 2, gains)
    elif s.batch.n_lanes > REAL_LANES:
        sum_left_targets(s, first_right, True, 2, gains)
    else:
        sum_left_targets(s, first_right, True, 1, gains)


cdef inline void score_class_cuts(Search* s, Keys first_right, double* gains) noexcept nogil:
    cdef Keys own, left = keys_all(0)
    cdef Keys* by_class = s.random_cuts.left_counts
    cdef const Keys* keys = s.keys
    cdef const Sample* samples = s.samples
    cdef size_t i, k, start = 0, lane
    cdef Reals weight = reals_all(s.weight), left_weight, d, imbalance
    for k in range(s.n_classes):
        own = keys_all(0)
        if s.single_draws:
            for i in range(start, s.class_end[k]):
                own -= keys_less(keys[i], first_right)
        else:
            for i in range(start, s.class_end[k]):
                own += keys_less(keys[i], first_right) & keys_all(samples[i].count)
        by_class[k], start = own, s.class_end[k]
        left += own
    for lane from 0 <= lane < <size_t>s.batch.n_lanes by REAL_LANES:
        left_weight, imbalance = reals_from(<int32_t*>&left + lane, 0), reals_all(0)
        for k in range(s.n_terms):
            d = (reals_from(<int32_t*>&by_class[k] + lane, 0) * weight
                 - reals_all(s.totals[k]) * left_weight)
            imbalance += d * d
        (<Reals*>(gains + lane))[0] = imbalance / (left_weight * (weight - left_weight))


cdef inline void forbid_small_leaves(Search* s, Keys first_right, double* gains) noexcept nogil:
    cdef Keys counted = keys_all(0)
    cdef size_t i, n_left
    for i in range(s.n):
        counted -= keys_less(s.keys[i], first_right)
    for i in range(<size_t>s.batch.n_lanes):
        n_left = (<int32_t*>&counted)[i]
        if min(n_left, s.n - n_left) < s.task.min_leaf:
            gains[i] = -1


cdef inline void total_targets(Search* s) noexcept nogil:
    """For sparse columns, whose search does not pass over all rows."""
    cdef uint64_t bits = 0
    cdef size_t i
    for i in range(s.n):
        bits += rounded_bits(&s.random_cuts, &s.samples[i])
    s.random_cuts.total = quanta_in(&s.random_cuts, bits, s.random_cuts.weight)


cdef inline void score_stored_targets(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """Offer the split of the rows in `items` from all others."""
    cdef const Sample* sample
    cdef uint64_t bits = 0, weight = 0
    cdef size_t i
    if min(n_items, s.n - n_items) < s.task.min_leaf:
        return
    for i in range(n_items):
        sample = &s.samples[position_of(s.items[i])]
        bits += rounded_bits(&s.random_cuts, sample)
        weight += sample.count
    offer(s, gain_of_targets(&s.random_cuts, weight, quanta_in(&s.random_cuts, bits, weight)),
          candidate, 0)
