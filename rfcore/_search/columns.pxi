# The one way to read columns: dense, sparse or category, all arrive as ranks.
#
# Missing values rank last. A column with gaps is searched a second time with them at rank -1,
# so no search path needs to know about them.

cdef enum:
    PREFETCH_ROWS = 40
    LINE_WORDS = 16
    CACHED_WORDS = 1 << 20  # a smaller table is in the cache, and prefetching it cost 16%


cdef inline int32_t level_rank(const Search* s, const Column* column, int32_t level,
                               size_t row) noexcept nogil:
    return s.bag.level_ranks[(column.first_level + level) * FOLDS + s.bag.row_folds[row]]


cdef inline int32_t dense_rank(const Search* s, const Column* column, size_t row) noexcept nogil:
    cdef int32_t rank = packed_rank(s.task, column, row)
    return rank if column.first_level < 0 else level_rank(s, column, rank, row)


cdef inline size_t stored_cells(Search* s, int32_t candidate) noexcept nogil:
    """List the node's cells of a sparse column as keyed(rank + 1, position), leaving out zeros."""
    cdef const Task* task = s.task
    cdef int32_t j = candidate >> 1, rank
    cdef const int32_t* rows = task.cell_row + task.cell_start[j]
    cdef uint64_t* cells = s.cells
    cdef size_t i, at, step, n_cells = 0, n = s.n, kept = 0
    cdef size_t n_stored = task.cell_start[j + 1] - task.cell_start[j]
    cdef uint32_t position, start = (s.samples - s.bag.samples) % s.bag.half
    if 2 * n * bit_length(n_stored) < n_stored:
        for i in range(n):
            at, step = 0, n_stored
            while step > 1:
                at += step // 2 if rows[at + step // 2] <= <int32_t>s.samples[i].row else 0
                step -= step // 2
            cells[n_cells] = keyed(at, i)
            n_cells += rows[at] == <int32_t>s.samples[i].row
    else:
        for at in range(n_stored):
            position = s.position_of_row[rows[at]] - start
            cells[n_cells] = keyed(at, position)
            n_cells += position < n
    for i in range(n_cells):
        rank = task.cell_rank[task.cell_start[j] + (cells[i] >> 32)]
        if candidate & 1 and rank == s.columns[j].gap_rank:
            rank = -1
        cells[kept] = keyed(rank + 1, <uint32_t>cells[i])
        kept += rank != s.columns[j].zero_rank
    return kept


cdef inline bint cells_vary(const Search* s, size_t n_cells) noexcept nogil:
    cdef size_t i
    if n_cells < s.n:
        return n_cells > 0
    for i in range(1, n_cells):
        if s.cells[i] >> 32 != s.cells[0] >> 32:
            return True
    return False


cdef inline bint column_varies(Search* s, int32_t j) noexcept nogil:
    cdef size_t i
    if s.task.packed == NULL:
        return cells_vary(s, stored_cells(s, 2 * j))
    cdef const Column* column = &s.columns[j]
    cdef int32_t first = dense_rank(s, column, s.samples[0].row)
    for i in range(1, s.n):
        if dense_rank(s, column, s.samples[i].row) != first:
            return True
    return False


cdef void load_sparse(Search* s, int32_t turn) noexcept nogil:
    """Spread one sparse candidate over the first lane of `keys`."""
    cdef int32_t* keys = <int32_t*>s.keys
    cdef size_t i, n_cells = stored_cells(s, s.candidates[turn])
    cdef int32_t rank = s.columns[s.candidates[turn] >> 1].zero_rank
    cdef int32_t low = rank if n_cells < s.n else INT32_MAX, high = rank if n_cells < s.n else -1
    for i in range(s.n):
        keys[i * LANES] = rank
    for i in range(n_cells):
        rank = <int32_t>(s.cells[i] >> 32) - 1
        keys[<size_t><uint32_t>s.cells[i] * LANES] = rank
        low, high = min(low, rank), max(high, rank)
    s.batch.first_turn, s.batch.n_lanes = turn, 1
    s.batch.low[0], s.batch.high[0] = low, high


cdef inline void prefetch_row(const int32_t* row, size_t n_words) noexcept nogil:
    cdef size_t at
    for at from 0 <= at < n_words by LINE_WORDS:
        prefetch(row + at)
    prefetch(row + n_words - 1)


cdef inline void load_dense(Search* s, int32_t first_turn, int32_t n_lanes) noexcept nogil:
    """Fill `keys` with the ranks of some candidates, in one pass over the node's packed rows."""
    cdef int32_t[LANES] words, shifts, masks
    cdef const int32_t* candidates = s.candidates + first_turn
    cdef const int32_t* packed = s.task.packed
    cdef const Sample* samples = s.samples
    cdef const Column* column
    cdef Keys* keys = s.keys
    cdef size_t i, n = s.n, row_words = s.task.row_words
    cdef int32_t lane
    cdef bint far
    for lane in range(LANES):
        column = &s.columns[candidates[min(lane, n_lanes - 1)] >> 1]
        words[lane], shifts[lane] = column.word, column.shift
        masks[lane] = column.mask & -<int32_t>(lane < n_lanes)
    cdef Keys shift = (<Keys*>shifts)[0], mask = (<Keys*>masks)[0], key
    cdef Keys low = keys_all(INT32_MAX), high = keys_all(0)
    # The sample buffers end in spare entries, so reading ahead is safe.
    if row_words <= LANES:
        for i in range(n):
            prefetch(packed + samples[i + PREFETCH_ROWS].row * row_words)
            key = keys_pick_near(packed + samples[i].row * row_words, words) >> shift & mask
            keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    else:
        far = n > PREFETCH_ROWS and row_words <= 4 * LINE_WORDS and (
            row_words * s.task.n_rows > CACHED_WORDS)
        for i in range(n):
            if far:
                prefetch_row(packed + samples[i + PREFETCH_ROWS].row * row_words, row_words)
            key = keys_pick(packed + samples[i].row * row_words, words) >> shift & mask
            keys[i], low, high = key, keys_min(low, key), keys_max(high, key)
    (<Keys*>s.batch.low)[0], (<Keys*>s.batch.high)[0] = low, high
    s.batch.first_turn, s.batch.n_lanes = first_turn, n_lanes
    if s.task.any_gaps or s.task.n_level_slots:
        for lane in range(n_lanes):
            reorder_lane(s, lane, candidates[lane])


cdef inline void reorder_lane(Search* s, int32_t lane, int32_t candidate) noexcept nogil:
    """Put a category's levels in this tree's order, and missing values first if asked."""
    cdef const Column* column = &s.columns[candidate >> 1]
    cdef int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t rank, low = INT32_MAX, high = -1, gap_rank = column.gap_rank
    cdef size_t i, n = s.n
    if column.first_level >= 0:
        for i in range(n):
            rank = level_rank(s, column, keys[i * LANES], s.samples[i].row)
            keys[i * LANES], low, high = rank, min(low, rank), max(high, rank)
        s.batch.low[lane], s.batch.high[lane] = low, high
    if candidate & 1 and s.batch.high[lane] == gap_rank:
        high = -1
        for i in range(n):
            rank = keys[i * LANES] | -<int32_t>(keys[i * LANES] == gap_rank)
            keys[i * LANES], high = rank, max(high, rank)
        s.batch.low[lane], s.batch.high[lane] = -1, high
