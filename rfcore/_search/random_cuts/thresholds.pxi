# A threshold is drawn among the values, and then turned into a cut among the ranks or keys.
#
# Each candidate's random number follows from the node's seed and its column alone, so lane counts
# and sparse storage change nothing.
#
# Float arithmetic serves where a node's values span many floats. A narrow range is drawn in
# doubles, one lane at a time.

cdef enum Coin:
    GAPS_LEFT = 1
    LOWER_INFINITY_FIRST = 2

cdef extern from * nogil:
    const float FRACTION_STEP "(1.0f / 16777216)"  # 2**-24, as fine as a float below 1


cdef inline Words bits_for_lanes(const Search* s, Keys columns) noexcept nogil:
    """The upper 24 bits place the threshold. The lowest two are the coins of `Coin`.

    The multipliers are those of MurmurHash3's last step."""
    cdef Words bits = <Words>columns * 0x9E3779B9U + s.random_cuts.seed
    bits = (bits ^ bits >> 16) * 0x85EBCA6BU
    bits = (bits ^ bits >> 13) * 0xC2B2AE35U
    return bits ^ bits >> 16


cdef inline uint32_t bits_for(const Search* s, int32_t column) noexcept nogil:
    cdef Words bits = bits_for_lanes(s, keys_all(column))
    cdef uint32_t first
    memcpy(&first, &bits, 4)
    return first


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
    if column.kind == WHOLE_KEYS:
        return rank
    if column.kind == FLOAT_KEYS:
        return key_to_float(rank)
    return value_at(task, column, rank)


cdef inline int32_t last_rank_up_to(const Task* task, const Column* column, double threshold,
                                    int32_t low, int32_t high) noexcept nogil:
    """For a threshold from the value of `low` up to, but not at, that of `high`."""
    cdef int32_t half, n = high - low
    if column.kind == WHOLE_KEYS:
        return <int32_t>threshold
    if column.kind == FLOAT_KEYS:
        return min(max(float_to_key(<float>threshold), low), high - 1)
    while n > 1:
        half = n >> 1
        low += half if value_at(task, column, low + half) <= threshold else 0
        n -= half
    return low


cdef inline float narrow_share(const Task* task) noexcept nogil:
    """A range under this share of its values spans too few floats: 256 for rounding to be fair, or
    64 times MOST_DRIFT if the keys stand for doubles."""
    return <float>(1.0 / 32768) if task.float32_values else <float>(1.0 / 2048)


cdef inline bint floats_serve(const Task* task, const Column* column, float least,
                              float greatest) noexcept nogil:
    cdef float span = greatest - least, narrow = narrow_share(task)
    return ((task.float32_values or has_value_keys(column.kind)) and span <= FLT_MAX
            and not (span < greatest * narrow or span < -least * narrow))


cdef int32_t cut_among_cells(const Search* s, int32_t lane, int32_t low, int32_t high,
                             double fraction, double* threshold) noexcept nogil:
    """For doubles so close that their keys, which are floats, do not tell their values."""
    cdef int32_t column = s.candidates[s.batch.first_candidate + lane].column, cut = low
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef size_t i, lowest = 0, highest = 0
    for i in range(s.n):
        lowest = i if keys[i * LANES] == low else lowest
        highest = i if keys[i * LANES] == high else highest
    threshold[0] = point_between(s.task, cell_at(s.task, s.samples[lowest].row, column),
                                 cell_at(s.task, s.samples[highest].row, column), fraction)
    for i in range(s.n):
        if cut < keys[i * LANES] < high and (
                cell_at(s.task, s.samples[i].row, column) <= threshold[0]):
            cut = keys[i * LANES]
    return cut


cdef void draw_cut(Search* s, int32_t lane, size_t n_keys) noexcept nogil:
    """Draw the threshold of a lane that varies. As in scikit-learn, gaps stay with a side
    that has values, unless there is only one value."""
    cdef const Task* task = s.task
    cdef int32_t candidate = s.batch.first_candidate + lane
    cdef const Column* column = &s.columns[s.candidates[candidate].column]
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t* cut = &s.random_cuts.cuts[candidate]
    cdef double* threshold = &s.random_cuts.thresholds[candidate]
    cdef uint32_t bits = bits_for(s, s.candidates[candidate].column)
    cdef double fraction = (bits >> 8) * FRACTION_STEP, least, greatest
    cdef float point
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
    if floats_serve(task, column, least, greatest):  # then as in `draw_keyed_cuts`, bit for bit
        point = <float>least + <float>fraction * (<float>greatest - <float>least)
        threshold[0] = point if point < greatest else least
    elif column.kind == FLOAT_KEYS and not task.float32_values:
        cut[0] = cut_among_cells(s, lane, low, high, fraction, threshold)
        return
    else:
        threshold[0] = point_between(task, least, greatest, fraction)
    cut[0] = last_rank_up_to(task, column, threshold[0], low, high)


cdef inline Floats values_of_keys(Keys keys, Keys are_floats) noexcept nogil:
    """`value_of`, for all lanes."""
    cdef Keys signed_size = keys - <int32_t>ZERO_KEY, size = keys_max(signed_size, -signed_size)
    cdef Keys bits = (size + <int32_t>SMALL_EXPONENTS) & ~keys_equal(size, keys_all(0))
    return floats_with_bits(keys_if(are_floats, bits | signed_size & <int32_t>INT32_MIN,
                                    bits_of_floats(floats_from_keys(keys))))


cdef inline Keys keys_of_values(Floats values, Keys are_floats) noexcept nogil:
    """`float_to_key` or the whole part, for all lanes."""
    cdef Keys bits = bits_of_floats(values), negative = bits >> 31
    cdef Keys size = keys_max((bits & <int32_t>INT32_MAX) - <int32_t>SMALL_EXPONENTS, -negative)
    return keys_if(are_floats, (size ^ negative) - negative + <int32_t>ZERO_KEY,
                   keys_from_floats(floats_with_bits(bits & ~are_floats)))


cdef inline Keys draw_keyed_cuts(Search* s) noexcept nogil:
    """`draw_cut` for all lanes at once. Returns the lanes that vary and that floats do not serve.
    Those are left undone, and so are lanes with gaps."""
    cdef int32_t first = s.batch.first_candidate
    cdef Keys low = (<Keys*>s.batch.low)[0], high = (<Keys*>s.batch.high)[0]
    cdef Keys kind = (<Keys*>s.batch.kind)[0], by_value = keys_less(kind, keys_all(UNLISTED))
    cdef Keys are_floats = keys_equal(kind, keys_all(FLOAT_KEYS))
    cdef Words bits = bits_for_lanes(s, keys_pick(<int32_t*>(s.candidates + first), EVEN_NUMBERS))
    cdef Floats fraction = floats_from_keys(<Keys>(bits >> 8)) * FRACTION_STEP
    cdef Floats least = values_of_keys(low & by_value, are_floats)
    cdef Floats greatest = values_of_keys(high & by_value, are_floats)
    cdef float narrow = narrow_share(s.task)
    cdef Floats span = greatest - least, point = least + fraction * span
    point = floats_with_bits(keys_if(floats_less(point, greatest), bits_of_floats(point),
                                     bits_of_floats(least)))
    store_as_doubles(s.random_cuts.thresholds + first, point)
    (<Keys*>(s.random_cuts.cuts + first))[0] = keys_max(
        keys_min(keys_of_values(point, are_floats), high - 1), low)
    return keys_less(low, high) & (~by_value | floats_less(span, greatest * narrow)
                                   | floats_less(span, -least * narrow))


cdef inline void draw_cuts(Search* s) noexcept nogil:
    """Give every lane a cut. A constant lane gets its one key, and so sends all rows left."""
    cdef Keys undone = draw_keyed_cuts(s)
    cdef int32_t lane, low, high, gap_rank
    for lane in range(s.batch.n_lanes if s.task.any_gaps or keys_any(undone) else 0):
        gap_rank = s.columns[s.candidates[s.batch.first_candidate + lane].column].gap_rank
        low, high = s.batch.low[lane], s.batch.high[lane]
        if (<int32_t*>&undone)[lane] | (low != high) & ((low < 0) | (high == gap_rank)):
            draw_cut(s, lane, s.n)
