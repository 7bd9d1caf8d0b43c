# The one way to read columns: dense, sparse or category, all arrive as ranks.
#
# Missing values rank last. A column with gaps is searched a second time with them at rank -1,
# so no search path needs to know about them.


cdef inline void read_rows(Search* s, Keys starts, Keys shift, Keys mask,
                           int n_vectors) noexcept nogil:
    """A row of `n_vectors` is loaded whole. With 0, each lane reads its own bytes."""
    cdef const int32_t* packed = s.task.packed
    cdef const int32_t* row
    cdef const Sample* samples = s.samples
    cdef Keys* keys = s.keys
    cdef Keys low = keys_all(INT32_MAX), high = keys_all(0), key
    cdef size_t i, n = s.n, row_words = s.task.row_words
    cdef bint far = prefetches_rows(s)
    for i in range(n):
        if far:
            prefetch_row(packed + samples[i + PREFETCH_ROWS].row * row_words, row_words)
        row = packed + samples[i].row * row_words
        if n_vectors:
            key = keys_pick_near(row, <int32_t*>&starts, n_vectors) >> shift & mask
        else:
            key = keys_at_bytes(row, <int32_t*>&starts) >> shift & mask
        keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    (<Keys*>s.batch.low)[0], (<Keys*>s.batch.high)[0] = low, high


cdef inline void load_dense(Search* s, int32_t first_candidate, int32_t n_lanes) noexcept nogil:
    """Fill `keys` with the ranks of some candidates, in one pass over the node's packed rows."""
    cdef const Candidate* candidates = s.candidates + first_candidate
    cdef const void* columns[LANES]
    cdef Keys[4] fields
    cdef int32_t lane
    for lane in range(LANES):  # idle lanes hold earlier candidates, and are masked
        columns[lane] = &s.columns[candidates[lane].column]
    keys_from_records(columns, fields)
    cdef Keys used = keys_less((<Keys*>LANE_NUMBERS)[0], keys_all(n_lanes))
    cdef Keys starts = fields[0], shift = fields[1], mask = fields[2] & used
    (<Keys*>s.batch.kind)[0] = fields[3]
    if s.row_vectors == 1:
        read_rows(s, starts >> 2, shift, mask, 1)
    elif s.row_vectors == 2:
        read_rows(s, starts >> 2, shift, mask, 2)
    elif s.row_vectors == 3:
        read_rows(s, starts >> 2, shift, mask, 3)
    else:
        starts = keys_if(used, starts, keys_all((<const Column*>columns[0]).byte))
        read_rows(s, starts, shift, mask, 0)
    s.batch.first_candidate, s.batch.n_lanes = first_candidate, n_lanes
    if s.task.n_level_slots:
        rank_categories(s, candidates)
    for lane in range(n_lanes if s.task.any_gaps else 0):
        if candidates[lane].gaps_first:
            put_gaps_first(s, lane, s.columns[candidates[lane].column].gap_rank)


cdef inline void put_gaps_first(Search* s, int32_t lane, int32_t gap_rank) noexcept nogil:
    cdef int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t rank, high = -1
    cdef size_t i
    if s.batch.high[lane] != gap_rank:
        return
    for i in range(s.n):
        rank = keys[i * LANES] | -<int32_t>(keys[i * LANES] == gap_rank)
        keys[i * LANES], high = rank, max(high, rank)
    s.batch.low[lane], s.batch.high[lane] = -1, high


cdef inline void sort_lanes(Search* s) noexcept nogil:
    """Sort `keys` into `sorted_keys`, by rank and then position."""
    cdef size_t i, size = padded_size(s.n)
    cdef const Keys* ranks = s.keys
    cdef Keys* keys = s.sorted_keys
    cdef Keys n_rows = keys_all(s.n)
    cdef int bits = s.position_bits
    for i in range(size):
        keys[i] = keys_if(keys_less(keys_all(i), n_rows), <Keys>(<Words>ranks[i] << bits)
                          | keys_all(i), keys_all(INT32_MAX))
    sort_padded(keys, size)
