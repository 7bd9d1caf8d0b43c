# The one way to read columns: dense, sparse or category, all arrive as ranks.
#
# Missing values rank last. A column with gaps is searched a second time with them at rank -1,
# so no search path needs to know about them.

cdef enum:
    PREFETCH_ROWS = 40
    LINE_WORDS = 16
    CACHED_WORDS = 1 << 20  # a smaller table is in the cache, and prefetching it cost 16%


cdef inline bint column_varies(Search* s, int32_t j) noexcept nogil:
    cdef size_t i
    if s.task.packed == NULL:
        return not only_zeros(s, j) and items_vary(s, stored_cells(s, Candidate(j, False)))
    cdef const Column* column = &s.columns[j]
    cdef int32_t first = dense_rank(s, column, s.samples[0].row)
    for i in range(1, s.n):
        if dense_rank(s, column, s.samples[i].row) != first:
            return True
    return False


cdef inline void prefetch_row(const int32_t* row, size_t n_words) noexcept nogil:
    cdef size_t at
    for at from 0 <= at < n_words by LINE_WORDS:
        prefetch(row + at)
    prefetch(row + n_words - 1)


cdef inline void load_dense(Search* s, int32_t first_candidate, int32_t n_lanes) noexcept nogil:
    """Fill `keys` with the ranks of some candidates, in one pass over the node's packed rows."""
    cdef int32_t[LANES] starts, shifts, masks
    cdef const Candidate* candidates = s.candidates + first_candidate
    cdef const int32_t* packed = s.task.packed
    cdef const Sample* samples = s.samples
    cdef const Column* column
    cdef Keys* keys = s.keys
    cdef size_t i, n = s.n, row_words = s.task.row_words
    cdef int32_t lane
    cdef bint far, near = row_words <= LANES and not s.task.tight
    for lane in range(LANES):
        column = &s.columns[candidates[min(lane, n_lanes - 1)].column]
        starts[lane], shifts[lane] = column.byte >> (2 if near else 0), column.shift
        masks[lane] = column.mask & -<int32_t>(lane < n_lanes)
    cdef Keys shift = (<Keys*>shifts)[0], mask = (<Keys*>masks)[0], key
    cdef Keys low = keys_all(INT32_MAX), high = keys_all(0)
    # The sample buffers end in spare entries, so reading ahead is safe.
    if near:
        for i in range(n):
            prefetch(packed + samples[i + PREFETCH_ROWS].row * row_words)
            key = keys_pick_near(packed + samples[i].row * row_words, starts) >> shift & mask
            keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    else:
        far = n > PREFETCH_ROWS and row_words <= 4 * LINE_WORDS and (
            row_words * s.task.n_rows > CACHED_WORDS)
        for i in range(n):
            if far:
                prefetch_row(packed + samples[i + PREFETCH_ROWS].row * row_words, row_words)
            key = keys_at_bytes(packed + samples[i].row * row_words, starts) >> shift & mask
            keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    (<Keys*>s.batch.low)[0], (<Keys*>s.batch.high)[0] = low, high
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
