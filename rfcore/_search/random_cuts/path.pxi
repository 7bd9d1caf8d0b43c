# Extra trees (Geurts, Ernst and Wehenkel, 2006): each candidate gets one random threshold.

cdef int reserve_random_cuts(RandomCuts* r, const Task* task, list memory) except -1:
    cdef size_t n_candidates = task.max_features
    r.left_counts = <Keys*>scratch(memory, task.n_slots * sizeof(Keys))
    r.cuts = <int32_t*>zeroed(memory, (n_candidates + LANES) * sizeof(int32_t))
    r.thresholds = <double*>scratch(memory, (n_candidates + LANES) * sizeof(double))
    return 0


cdef inline void reduce_to_sides(Search* s, Keys first_right) noexcept nogil:
    """Leave each lane with the keys 0 for left and 1 for right, and so with one split."""
    cdef size_t i
    for i in range(s.n):
        s.keys[i] = keys_less(s.keys[i], first_right) + 1
    for i in range(LANES):
        s.batch.low[i], s.batch.high[i] = 0, s.batch.low[i] != s.batch.high[i]


cdef inline void search_random_cuts(Search* s) noexcept nogil:
    """Offer one random split for each lane of the batch."""
    cdef double[LANES] gains
    draw_cuts(s)
    cdef Keys first_right = (<Keys*>(s.random_cuts.cuts + s.batch.first_candidate))[0] + 1
    if not s.task.fast:
        reduce_to_sides(s, first_right)
        search_general(s)
        s.batch.n_lanes = 0  # the ranks are gone
        return
    if s.n_classes:
        score_class_cuts(s, first_right, gains)
    else:
        score_target_cuts(s, first_right, gains)
    if s.task.min_leaf > 1:
        forbid_small_leaves(s, first_right, gains)
    take_best_lane(s, gains)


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
