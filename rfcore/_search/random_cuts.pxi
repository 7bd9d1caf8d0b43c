# Extra trees (Geurts, Ernst and Wehenkel, 2006): each candidate gets one random threshold.
#
# The threshold is drawn among the values, and then turned into a cut among the ranks. Each
# candidate's random number follows from the node's seed and its column alone, so lane counts
# and sparse storage change nothing.

cdef enum Coin:
    GAPS_LEFT = 1
    LOWER_INFINITY_FIRST = 2


cdef int reserve_random_cuts(RandomCuts* r, const Task* task, list memory) except -1:
    cdef size_t n_candidates = task.max_features
    r.left_counts = <Keys*>scratch(memory, task.n_slots * sizeof(Keys))
    r.cuts = <int32_t*>zeroed(memory, (n_candidates + LANES) * sizeof(int32_t))
    r.thresholds = <double*>scratch(memory, n_candidates * sizeof(double))
    return 0


cdef inline uint64_t bits_for(const Search* s, int32_t column) noexcept nogil:
    """The upper 53 bits place the threshold. The lowest two are the coins of `Coin`."""
    cdef uint64_t state = s.random_cuts.seed + column
    return random_bits(&state)


cdef inline double fraction_of(uint64_t bits) noexcept nogil:
    return <double><int64_t>(bits >> 11) / 9007199254740992.0


cdef int32_t rank_above(const int32_t* keys, size_t n, int32_t rank) noexcept nogil:
    cdef int32_t found = INT32_MAX
    cdef size_t i
    for i in range(n):
        found = min(found, keys[i * LANES] if keys[i * LANES] > rank else INT32_MAX)
    return found


cdef int32_t rank_below(const int32_t* keys, size_t n, int32_t rank) noexcept nogil:
    cdef int32_t found = -1
    cdef size_t i
    for i in range(n):
        found = max(found, keys[i * LANES] if keys[i * LANES] < rank else -1)
    return found


cdef inline double value_of(const Task* task, const Column* column, int32_t rank) noexcept nogil:
    if column.first_value == WHOLE_KEYS:
        return rank
    if column.first_value == FLOAT_KEYS:
        return key_to_float(rank)
    return value_at(task, column, rank)


cdef inline int32_t last_rank_up_to(const Task* task, const Column* column, double threshold,
                                    int32_t low, int32_t high) noexcept nogil:
    """For a threshold from the value of `low` up to, but not at, that of `high`."""
    cdef int32_t half, n = high - low
    if column.first_value == WHOLE_KEYS:
        return <int32_t>threshold
    if column.first_value == FLOAT_KEYS:
        return min(max(float_to_key(<float>threshold), low), high - 1)
    while n > 1:
        half = n >> 1
        low += half if value_at(task, column, low + half) <= threshold else 0
        n -= half
    return low


cdef inline void draw_cut(Search* s, int32_t lane, size_t n_keys) noexcept nogil:
    """Draw the threshold of a lane that varies. As in scikit-learn, gaps stay with a side
    that has values, unless there is only one value."""
    cdef const Task* task = s.task
    cdef int32_t candidate = s.batch.first_candidate + lane
    cdef const Column* column = &s.columns[s.candidates[candidate].column]
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t* cut = &s.random_cuts.cuts[candidate]
    cdef double* threshold = &s.random_cuts.thresholds[candidate]
    cdef uint64_t bits = bits_for(s, s.candidates[candidate].column)
    cdef double fraction = fraction_of(bits), least, greatest
    cdef int32_t first, last, low = s.batch.low[lane], high = s.batch.high[lane]
    if low < 0:
        low = rank_above(keys, n_keys, low)
    elif high == column.gap_rank:
        high = rank_below(keys, n_keys, high)
    if low == high:
        cut[0], threshold[0] = s.batch.low[lane], INFINITY
        return
    if column.first_level >= 0:
        cut[0] = low + <int32_t>(fraction * (high - low))
        threshold[0] = midpoint(task, level_score(s.bag, column, cut[0]),
                                level_score(s.bag, column, cut[0] + 1))
        return
    least, greatest = value_of(task, column, low), value_of(task, column, high)
    if least == -INFINITY or greatest == INFINITY:
        first = rank_above(keys, n_keys, low) if least == -INFINITY else low
        last = rank_below(keys, n_keys, high) if greatest == INFINITY else high
        if first >= last:  # under two finite values, so an infinite one is split off
            cut[0] = low if bits & LOWER_INFINITY_FIRST or last == high else last
            threshold[0] = value_at(task, column, cut[0])
            return
        low, high = first, last
        least, greatest = value_at(task, column, low), value_at(task, column, high)
    threshold[0] = point_between(task, least, greatest, fraction)
    if column.first_value == FLOAT_KEYS:  # the keys of doubles are rounded up to floats
        threshold[0] = float_at_most(threshold[0])
    cut[0] = last_rank_up_to(task, column, threshold[0], low, high)


cdef inline void score_class_cuts(Search* s, const int32_t* cuts, double* left_weights,
                                  double* imbalances) noexcept nogil:
    cdef Keys first_right = (<Keys*>cuts)[0] + 1, own, left = keys_all(0)
    cdef Keys* by_class = s.random_cuts.left_counts
    cdef const Keys* keys = s.keys
    cdef const Sample* samples = s.samples
    cdef size_t i, k, start = 0, lane
    cdef Reals weight = reals_all(s.weight), left_weight, d, imbalance
    for k in range(s.n_classes):
        own = keys_all(0)
        for i in range(start, s.class_end[k]):
            own += keys[i] - first_right >> 31 & keys_all(samples[i].count)
        by_class[k], start = own, s.class_end[k]
        left += own
    for lane from 0 <= lane < <size_t>s.batch.n_lanes by REAL_LANES:
        left_weight, imbalance = reals_from(<int32_t*>&left + lane, 0), reals_all(0)
        for k in range(s.n_terms):
            d = (reals_from(<int32_t*>&by_class[k] + lane, 0) * weight
                 - reals_all(s.totals[k]) * left_weight)
            imbalance += d * d
        (<Reals*>(left_weights + lane))[0] = left_weight
        (<Reals*>(imbalances + lane))[0] = imbalance


cdef inline void score_target_cuts(Search* s, const int32_t* cuts, double* left_weights,
                                   double* imbalances) noexcept nogil:
    cdef const int32_t* keys = <int32_t*>s.keys
    cdef size_t i, lane
    cdef const double* pairs = s.pairs
    cdef Reals cut, left_weight, left_sum, d, goes_left
    for lane from 0 <= lane < <size_t>s.batch.n_lanes by REAL_LANES:
        cut, left_weight, left_sum = reals_from(cuts + lane, 0), reals_all(0), reals_all(0)
        for i in range(s.n):
            goes_left = reals_at_most(reals_from(keys + i * LANES + lane, 0), cut)
            left_weight += reals_where(goes_left, reals_all(pairs[2 * i]))
            left_sum += reals_where(goes_left, reals_all(pairs[2 * i + 1]))
        d = left_sum * reals_all(s.weight) - reals_all(s.totals[0]) * left_weight
        (<Reals*>(left_weights + lane))[0], (<Reals*>(imbalances + lane))[0] = left_weight, d * d


cdef inline void forbid_small_leaves(Search* s, const int32_t* cuts, double* gains) noexcept nogil:
    cdef Keys first_right = (<Keys*>cuts)[0] + 1, counted = keys_all(0)
    cdef size_t i, n_left
    for i in range(s.n):
        counted -= s.keys[i] - first_right >> 31
    for i in range(<size_t>s.batch.n_lanes):
        n_left = (<int32_t*>&counted)[i]
        if min(n_left, s.n - n_left) < s.task.min_leaf:
            gains[i] = -1


cdef inline void reduce_to_sides(Search* s, const int32_t* cuts) noexcept nogil:
    """Leave each lane with the keys 0 for left and 1 for right, and so with one split."""
    cdef Keys first_right = (<Keys*>cuts)[0] + 1
    cdef size_t i
    for i in range(s.n):
        s.keys[i] = (s.keys[i] - first_right >> 31) + 1
    for i in range(LANES):
        s.batch.low[i], s.batch.high[i] = 0, s.batch.low[i] != s.batch.high[i]


cdef void search_random_cuts(Search* s) noexcept nogil:
    """Offer one random split for each lane of the batch."""
    cdef int32_t* cuts = s.random_cuts.cuts + s.batch.first_candidate
    cdef double[LANES] left_weights, gains, real_cuts
    cdef Reals left_weight, gain, none = reals_all(-1)
    cdef int32_t lane
    for lane in range(LANES):
        cuts[lane] = s.batch.high[lane]
        if s.batch.low[lane] != s.batch.high[lane]:
            draw_cut(s, lane, s.n)
    if not s.task.fast:
        reduce_to_sides(s, cuts)
        search_general(s)
        s.batch.n_lanes = 0  # the ranks are gone
        return
    if s.n_classes:
        score_class_cuts(s, cuts, left_weights, gains)
    else:
        score_target_cuts(s, cuts, left_weights, gains)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        left_weight = (<Reals*>(left_weights + lane))[0]
        # A constant lane has all rows on the left, and 0 / 0 is NaN.
        gain = (<Reals*>(gains + lane))[0] / (left_weight * (reals_all(s.weight) - left_weight))
        (<Reals*>(gains + lane))[0] = reals_max(gain, none)
        (<Reals*>(real_cuts + lane))[0] = reals_from(cuts + lane, 0)
    if s.task.min_leaf > 1:
        forbid_small_leaves(s, cuts, gains)
    offer_lanes(s, gains, real_cuts)


cdef size_t cut_stored_cells(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """Draw a sparse column's threshold, and leave `items` with only that split. Rows on the side
    of zero are dropped, and so count as zeros. The rest get the rank next to zero's."""
    cdef int32_t zero_rank = s.columns[s.candidates[candidate].column].zero_rank
    cdef int32_t* keys = <int32_t*>s.keys
    cdef size_t i, kept = 0, n_keys = n_items + (n_items < s.n)
    cdef int32_t low = INT32_MAX, high = -1
    for i in range(n_keys):
        keys[i * LANES] = <int32_t>key_of(s.items[i]) - 1 if i < n_items else zero_rank
        low, high = min(low, keys[i * LANES]), max(high, keys[i * LANES])
    s.batch.first_candidate, s.batch.n_lanes = candidate, 0
    s.batch.low[0], s.batch.high[0] = low, high
    draw_cut(s, 0, n_keys)
    cdef int32_t cut = s.random_cuts.cuts[candidate]
    cdef bint zeros_left = zero_rank <= cut
    for i in range(n_items):
        s.items[kept] = keyed(zero_rank + 1 + (1 if zeros_left else -1), position_of(s.items[i]))
        kept += (keys[i * LANES] <= cut) != zeros_left
    return kept
