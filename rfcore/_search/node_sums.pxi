# A node's totals for the fast paths. Each function returns False if the node is pure.

cdef double SUM_BUDGET = 4503599627370496.0  # 2**52
cdef double ROUNDER = 6755399441055744.0  # adding 1.5 * 2**52 rounds to a whole number
# Up to this weight, any row is a good enough centre to keep rounding under 1e-9 of the impurity.
cdef double MOST_WEIGHT_UNCENTRED = 8192


cdef inline bint sum_classes(Search* s) noexcept nogil:
    cdef const Sample* samples = s.samples
    cdef size_t i = 0, k = 0, n = s.n
    cdef int64_t own, weight = 0, slot, last_slot = samples[n - 1].target.slot
    if samples[0].target.slot == last_slot:
        return False
    while i < n:
        slot, own = samples[i].target.slot, 0
        if slot == last_slot:
            while i < n:
                own += samples[i].count
                i += 1
        else:
            while samples[i].target.slot == slot:
                own += samples[i].count
                i += 1
        s.class_of_slot[slot], s.class_end[k], s.totals[k] = k, i, own
        weight += own
        k += 1
    s.n_classes = k
    s.weight = weight
    s.n_terms = 1 if s.n_classes == 2 else s.n_classes
    s.gain_unit = (2.0 if s.n_classes == 2 else 1.0) / s.weight
    s.steepest = max(s.totals[0], s.totals[1]) if s.n_classes == 2 else 1.4143 * s.weight
    return True


cdef inline bint sum_targets(Search* s) noexcept nogil:
    """Centre and scale the targets for this node, and round them so that their sums are exact."""
    cdef const Sample* samples = s.samples
    cdef double* pairs = s.pairs
    cdef size_t i, n = s.n
    cdef double centre = samples[0].target.value, offset = 0, spread = 0, widest = 0
    cdef double count, amount, total = 0, weight = 0
    for i in range(n):
        count = samples[i].count
        amount = samples[i].target.value - centre
        weight += count
        offset += count * amount
        spread += count * fabs(amount)
        widest = max(widest, fabs(amount))
    if spread == 0:
        return False
    offset /= weight
    if weight > MOST_WEIGHT_UNCENTRED:
        spread = 0
        for i in range(n):
            spread += samples[i].count * fabs(samples[i].target.value - centre - offset)
    else:
        spread *= 2  # bounds the spread about the mean
    cdef double scale = SUM_BUDGET / max(spread, 1e-280)
    for i in range(n):
        count = samples[i].count
        amount = count * (samples[i].target.value - centre - offset) * scale + ROUNDER - ROUNDER
        pairs[2 * i], pairs[2 * i + 1] = count, amount
        total += amount
    s.weight, s.totals[0] = weight, total
    s.n_classes, s.n_terms = 0, 1
    s.gain_unit = 1 / (weight * scale * scale)
    s.steepest = ((widest + fabs(offset)) * scale + 1) * weight + fabs(total)
    return True
