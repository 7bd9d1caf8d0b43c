# A category's codes become ranks in this tree's order of its levels.

cdef enum:
    MOST_RANKED_TOGETHER = 64  # rows; saved about 6% of a fit with 40 categories


cdef inline void rank_categories(Search* s, const Candidate* candidates) noexcept nogil:
    """Replace the level codes in the lanes just loaded."""
    cdef int32_t[LANES] digits
    cdef const Column* column
    cdef int32_t lane, n_categories = 0, n_small = 0
    for lane in range(LANES):
        digits[lane] = -1
    for lane in range(s.batch.n_lanes):
        column = &s.columns[candidates[lane].column]
        digits[lane] = column.rank_digits
        n_categories += column.first_level >= 0
        n_small += column.rank_digits >= 0
    if (n_categories > n_small and s.n <= MOST_RANKED_TOGETHER
            and s.task.n_level_slots < INT32_MAX // FOLDS):
        rank_all_lanes(s, candidates)
        return
    if n_small:
        rank_small_lanes(s, (<Keys*>digits)[0])
    for lane in range(s.batch.n_lanes if n_categories > n_small else 0):
        if digits[lane] < 0:
            rank_lane(s, lane, &s.columns[candidates[lane].column])


cdef inline void rank_small_lanes(Search* s, Keys digits) noexcept nogil:
    """Categories whose ranks fit one word need a shift, and no look-up."""
    cdef Keys other = digits >> 31, digit = keys_all(7) & ~other, key
    cdef Keys low = keys_all(INT32_MAX), high = keys_all(0)
    cdef Keys* keys = s.keys
    cdef size_t i
    for i in range(s.n):
        key = digits >> ((keys[i] & digit) << 2) & digit | keys[i] & other
        keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    (<Keys*>s.batch.low)[0], (<Keys*>s.batch.high)[0] = low, high


cdef inline void rank_all_lanes(Search* s, const Candidate* candidates) noexcept nogil:
    """`rank_lane` without a branch for each lane. Wins on small nodes."""
    cdef int32_t[LANES] firsts, fold_masks
    cdef const Column* column
    cdef int32_t lane
    cdef size_t i
    for lane in range(LANES):
        column = &s.columns[candidates[min(lane, s.batch.n_lanes - 1)].column]
        firsts[lane] = <int32_t>column.first_level | -<int32_t>(lane >= s.batch.n_lanes)
        fold_masks[lane] = -<int32_t>column.has_folds
    cdef Keys first = (<Keys*>firsts)[0], fold_mask = (<Keys*>fold_masks)[0], at, key
    cdef Keys plain = first >> 31, low = keys_all(INT32_MAX), high = keys_all(0)
    for i in range(s.n):
        at = ((first + s.keys[i] & ~plain) * <int32_t>FOLDS
              + (keys_all(s.bag.row_folds[s.samples[i].row]) & fold_mask & ~plain))
        key = keys_pick(s.bag.level_ranks, <int32_t*>&at) & ~plain | s.keys[i] & plain
        s.keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    (<Keys*>s.batch.low)[0], (<Keys*>s.batch.high)[0] = low, high


cdef inline void rank_lane(Search* s, int32_t lane, const Column* column) noexcept nogil:
    """Put a category's levels in this tree's order."""
    if column.first_level < 0:
        return
    cdef const int32_t* ranks = s.bag.level_ranks + column.first_level * FOLDS
    cdef const uint8_t* folds = s.bag.row_folds
    cdef const Sample* samples = s.samples
    cdef int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t rank, low = INT32_MAX, high = -1
    cdef bint has_folds = column.has_folds
    cdef size_t i
    for i in range(s.n):
        rank = ranks[<size_t>keys[i * LANES] * FOLDS + (folds[samples[i].row] if has_folds else 0)]
        keys[i * LANES], low, high = rank, min(low, rank), max(high, rank)
    s.batch.low[lane], s.batch.high[lane] = low, high
