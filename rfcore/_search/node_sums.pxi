# A node's totals for the fast paths. Each function returns False if the node is pure.

cdef enum:
    ROW_STEP = 8  # every build keeps this many running sums, so that all round alike
    N_SUMS = ROW_STEP / REAL_LANES  # vectors of them
    # Up to this weight, the target furthest from the first can set the scale.
    MOST_LIGHT_WEIGHT = 4095

cdef double SIZE_UNIT = 2.0 ** -56  # all sizes together stay well below half a unit of weight
cdef double SUM_BUDGET = 4503599627370496.0  # 2**52
cdef double LEAST_SPREAD = 1e-280  # keeps a scale finite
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
            while i + 4 < n and samples[i + 3].target.slot == slot:
                own += ((samples[i].count + samples[i + 1].count)
                        + (samples[i + 2].count + samples[i + 3].count))
                i += 4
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
    cdef Reals inside
    reals_from_samples(samples + first, counts, amounts)
    amounts[0] -= reals_all(centre)
    if first + REAL_LANES > n:
        inside = reals_at_most(reals_from(LANE_NUMBERS, 0),
                               reals_all(<double>(<int64_t>n - <int64_t>first - 1)))
        counts[0], amounts[0] = reals_where(inside, counts[0]), reals_where(inside, amounts[0])


cdef inline double sum_of_step(const Reals* sums) noexcept nogil:
    cdef double[ROW_STEP] each
    memcpy(each, sums, sizeof(each))
    return ((each[0] + each[4]) + (each[2] + each[6])) + ((each[1] + each[5]) + (each[3] + each[7]))


cdef inline double highest_of(Reals values) noexcept nogil:
    cdef double[REAL_LANES] each
    cdef size_t k
    store_reals(each, values)
    for k in range(1, REAL_LANES):
        each[0] = max(each[0], each[k])
    return each[0]


cdef inline double spread_about(const Sample* samples, size_t n, double centre,
                                double offset) noexcept nogil:
    cdef Reals[N_SUMS] spreads
    cdef Reals count, amount
    cdef size_t i, k
    memset(spreads, 0, ROW_STEP * sizeof(double))
    for i from 0 <= i < n by ROW_STEP:
        for k in range(N_SUMS):
            load_rows(samples, i + k * REAL_LANES, n, centre, &count, &amount)
            spreads[k] += count * reals_abs(amount - reals_all(offset))
    return sum_of_step(spreads)


cdef inline Reals whole_amounts(Reals counts, Reals centred, Reals scale) noexcept nogil:
    return counts * (centred * scale) + reals_all(ROUNDER) - reals_all(ROUNDER)


cdef inline double round_rows(Search* s, double centre, double offset, double scale,
                              double mean) noexcept nogil:
    """Fill `pairs`, and return the total of the amounts. A row's size is its amount's distance
    from the mean. Only bounds read it, so it can travel in the fraction of the weight."""
    cdef const Sample* samples = s.samples
    cdef double* pairs = s.pairs
    cdef size_t i, n = s.n
    cdef Reals count, amount, total = reals_all(0), unit = reals_all(SIZE_UNIT)
    cdef double[REAL_LANES] each
    for i from 0 <= i < n by REAL_LANES:
        load_rows(samples, i, n, centre, &count, &amount)
        amount = whole_amounts(count, amount - reals_all(offset), reals_all(scale))
        reals_store_pairs(pairs + 2 * i, count + reals_abs(amount - count * mean) * unit, amount)
        total += amount
    store_reals(each, total)
    for i in range(1, REAL_LANES):
        each[0] += each[i]
    return each[0]


cdef inline bint sum_targets(Search* s) noexcept nogil:
    """Centre and scale the targets for this node, and round them so that their sums are exact."""
    cdef const Sample* samples = s.samples
    cdef size_t i, k, n = s.n
    cdef double centre = samples[0].target.value, scale, spread, offset = 0
    cdef Reals[N_SUMS] weights, sums, spreads
    cdef Reals count, amount, highs = reals_all(0), lows = highs
    for k in range(N_SUMS):
        weights[k] = sums[k] = spreads[k] = reals_all(0)
    for i from 0 <= i < n by ROW_STEP:
        for k in range(N_SUMS):
            load_rows(samples, i + k * REAL_LANES, n, centre, &count, &amount)
            weights[k] += count
            sums[k] += count * amount
            spreads[k] += reals_abs(count * amount)
            highs, lows = reals_max(amount, highs), reals_min(amount, lows)
    cdef double weight = sum_of_step(weights), mean = sum_of_step(sums) / weight
    cdef double up = highest_of(highs), down = highest_of(-lows)
    if max(up, down) == 0:
        return False
    if weight <= MOST_LIGHT_WEIGHT:
        scale = (SUM_BUDGET / 2) / max(weight * max(up, down), LEAST_SPREAD)
    else:
        offset, spread = mean, 2 * sum_of_step(spreads)  # which bounds that about the mean
        if weight > MOST_WEIGHT_UNCENTRED:
            spread = spread_about(samples, n, centre, offset)
        scale = SUM_BUDGET / max(spread, LEAST_SPREAD)
    s.totals[0] = round_rows(s, centre, offset, scale, (mean - offset) * scale)
    s.weight, s.n_classes, s.n_terms, s.gain_unit = weight, 0, 1, 1 / (weight * scale * scale)
    s.drift = fabs(s.totals[0] / weight - (mean - offset) * scale) + 2  # and room for rounding
    s.steepest = weight * (max(up - mean, down + mean) * scale + s.drift + 2)
    return True


cdef int reserve_sums(Search* s, list memory, size_t n) except -1:
    cdef size_t n_terms = s.task.n_slots + 1
    s.totals = <double*>scratch(memory, n_terms * sizeof(double))
    s.left_sums = <double*>scratch(memory, n_terms * sizeof(double))
    s.class_end = <uint32_t*>scratch(memory, n_terms * sizeof(uint32_t))
    s.class_of_slot = <int32_t*>scratch(memory, n_terms * sizeof(int32_t))
    if not s.task.n_slots:
        s.pairs = <double*>scratch(memory, 2 * (n + ROW_STEP) * sizeof(double))
    return 0
