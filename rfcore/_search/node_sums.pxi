# A node's totals for the fast paths. Each function returns False if the node is pure.

cdef enum:
    ROW_STEP = 4  # every build keeps this many running sums, so that all round alike

cdef double SUM_BUDGET = 4503599627370496.0  # 2**52
cdef double ROUNDER = 6755399441055744.0  # adding 1.5 * 2**52 rounds to a whole number
cdef double ABOVE_ROOT_TWO = 1.4143
# Up to this weight, any row is a good enough centre to keep rounding under 1e-9 of the impurity.
cdef double MOST_WEIGHT_UNCENTRED = 8192


cdef inline size_t end_of_class(const Sample* samples, size_t at, size_t n) noexcept nogil:
    """The first row after `at` of another class. The last row is of another."""
    cdef int64_t slot = samples[at].target.slot
    cdef size_t half
    n -= at + 1
    while n > 1:
        half = n >> 1
        at += half if samples[at + half].target.slot == slot else 0
        n -= half
    return at + 1


cdef inline bint sum_classes(Search* s) noexcept nogil:
    cdef const Sample* samples = s.samples
    cdef size_t i = 0, k = 0, n = s.n
    cdef int64_t own, weight = 0, slot, last_slot = samples[n - 1].target.slot
    if samples[0].target.slot == last_slot:
        return False
    while i < n:
        slot, own = samples[i].target.slot, 0
        if s.single_draws:
            own = (n if slot == last_slot else end_of_class(samples, i, n)) - i
            i += own
        elif slot == last_slot:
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
    # A unit of class k adds W * e_k - T to d: W - T_k to one term, and as much to all the others.
    s.steepest = max(s.totals[0], s.totals[1]) if s.n_classes == 2 else ABOVE_ROOT_TWO * s.weight
    return True


cdef inline void load_rows(const Sample* samples, size_t first, size_t n, double centre,
                           Reals* counts, Reals* amounts) noexcept nogil:
    """The counts of some rows, and their targets less `centre`. Both are 0 from row `n` on."""
    cdef Reals inside = reals_at_most(reals_from(LANE_NUMBERS, 0),
                                      reals_all(<double>(<int64_t>n - <int64_t>first - 1)))
    reals_from_samples(samples + first, counts, amounts)
    counts[0] = reals_where(inside, counts[0])
    amounts[0] = reals_where(inside, amounts[0] - reals_all(centre))


cdef inline double sum_of_step(const Reals* sums) noexcept nogil:
    cdef double[ROW_STEP] each
    memcpy(each, sums, sizeof(each))
    return (each[0] + each[2]) + (each[1] + each[3])


cdef inline double spread_about(const Sample* samples, size_t n, double centre,
                                double offset) noexcept nogil:
    cdef Reals[ROW_STEP] spreads
    cdef Reals count, amount
    cdef size_t i, k
    memset(spreads, 0, ROW_STEP * sizeof(double))
    for i from 0 <= i < n by ROW_STEP:
        for k in range(ROW_STEP // REAL_LANES):
            load_rows(samples, i + k * REAL_LANES, n, centre, &count, &amount)
            spreads[k] += count * reals_abs(amount - reals_all(offset))
    return sum_of_step(spreads)


cdef inline bint sum_targets(Search* s) noexcept nogil:
    """Centre and scale the targets for this node, and round them so that their sums are exact."""
    cdef const Sample* samples = s.samples
    cdef double* pairs = s.pairs
    cdef size_t i, k, n = s.n
    cdef double centre = samples[0].target.value, widest = 0
    cdef Reals[ROW_STEP] weights, offsets, spreads, totals
    cdef Reals count, amount, sizes = reals_all(0), rounder = reals_all(ROUNDER)
    for k in range(ROW_STEP // REAL_LANES):
        weights[k] = offsets[k] = spreads[k] = totals[k] = reals_all(0)
    for i from 0 <= i < n by ROW_STEP:
        for k in range(ROW_STEP // REAL_LANES):
            load_rows(samples, i + k * REAL_LANES, n, centre, &count, &amount)
            weights[k] += count
            offsets[k] += count * amount
            spreads[k] += reals_abs(count * amount)
            sizes = reals_max(reals_abs(amount), sizes)
    cdef double weight = sum_of_step(weights), spread = 2 * sum_of_step(spreads)
    if spread == 0:
        return False
    cdef double offset = sum_of_step(offsets) / weight
    if weight > MOST_WEIGHT_UNCENTRED:  # else twice the spread about a row bounds it
        spread = spread_about(samples, n, centre, offset)
    cdef double scale = SUM_BUDGET / max(spread, 1e-280)
    for i from 0 <= i < n by ROW_STEP:
        for k in range(ROW_STEP // REAL_LANES):
            load_rows(samples, i + k * REAL_LANES, n, centre, &count, &amount)
            amount = count * (amount - reals_all(offset)) * reals_all(scale) + rounder - rounder
            reals_store_pairs(pairs + 2 * (i + k * REAL_LANES), count, amount)
            totals[k] += amount
    cdef double total = sum_of_step(totals)
    for k in range(REAL_LANES):
        widest = max(widest, (<double*>&sizes)[k])
    s.weight, s.totals[0] = weight, total
    s.n_classes, s.n_terms = 0, 1
    s.gain_unit = 1 / (weight * scale * scale)
    s.steepest = ((widest + fabs(offset)) * scale + 1) * weight + fabs(total)
    return True
