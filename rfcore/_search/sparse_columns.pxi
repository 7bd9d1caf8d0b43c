# Reading sparse columns, in time that follows their stored cells.

cdef inline void prefetch_words(const int32_t* words, size_t n_words) noexcept nogil:
    """Up to a line's worth, which may reach into a second line."""
    prefetch(words)
    prefetch(words + n_words - 1)


cdef inline void note_positions(Search* s, const Sample* samples, size_t n) noexcept nogil:
    cdef size_t i, start = place_in_half(s.bag, samples)
    for i in range(n):
        s.position_of_row[samples[i].row] = start + i


cdef inline void prefetch_column(const Search* s, int32_t candidate,
                                 int32_t n_candidates) noexcept nogil:
    cdef const Task* task = s.task
    cdef int32_t j
    if candidate + 16 < n_candidates:
        j = s.candidates[candidate + 16].column
        prefetch(task.cell_start + j)
        prefetch(&s.columns[j].zero_rank)
    if candidate + 8 < n_candidates:
        j = s.candidates[candidate + 8].column
        prefetch_words(task.cell_row + task.cell_start[j], LINE_WORDS)
        prefetch_words(task.cell_rank + task.cell_start[j], LINE_WORDS)


cdef inline size_t read_column(Search* s, int32_t j) noexcept nogil:
    """Put keyed(rank, position) in `items` for the node's cells of a column."""
    cdef const Task* task = s.task
    cdef const int32_t* rows = task.cell_row + task.cell_start[j]
    cdef const int32_t* ranks = task.cell_rank + task.cell_start[j]
    cdef const uint32_t* position_of_row = s.position_of_row
    cdef uint64_t* items = s.items
    cdef size_t i, at, step, n_items = 0, n = s.n
    cdef size_t n_stored = task.cell_start[j + 1] - task.cell_start[j]
    cdef uint32_t position, start = place_in_half(s.bag, s.samples)
    if 2 * n * bit_length(n_stored) < n_stored:
        for i in range(n):
            at, step = 0, n_stored
            while step > 1:
                at += step // 2 if rows[at + step // 2] <= <int32_t>s.samples[i].row else 0
                step -= step // 2
            items[n_items] = keyed(at, i)
            n_items += rows[at] == <int32_t>s.samples[i].row
    else:
        for at in range(n_stored):
            position = position_of_row[rows[at]] - start
            items[n_items] = keyed(at, position)
            n_items += position < n
    for i in range(n_items):
        items[i] = keyed(ranks[key_of(items[i])], position_of(items[i]))
    return n_items


cdef inline size_t stored_cells(Search* s, Candidate candidate) noexcept nogil:
    """List the node's cells of a sparse column as keyed(rank + 1, position), leaving out zeros."""
    cdef int32_t j = candidate.column, rank
    cdef uint64_t* items = s.items
    cdef size_t i, kept = 0
    cdef size_t n_items = s.n
    if s.columns[j].first_level >= 0:  # a category stores all its cells
        for i in range(n_items):
            items[i] = keyed(dense_rank(s, &s.columns[j], s.samples[i].row), i)
    else:
        n_items = read_subtree(s, j) if s.subtree.covers_node else read_column(s, j)
    for i in range(n_items):
        rank = key_of(items[i])
        if candidate.gaps_first and rank == s.columns[j].gap_rank:
            rank = -1
        items[kept] = keyed(rank + 1, position_of(items[i]))
        kept += rank != s.columns[j].zero_rank
    return kept


cdef inline bint items_vary(const Search* s, size_t n_items) noexcept nogil:
    cdef size_t i
    if n_items < s.n:
        return n_items > 0
    for i in range(1, n_items):
        if key_of(s.items[i]) != key_of(s.items[0]):
            return True
    return False


cdef inline void load_sparse(Search* s, int32_t candidate) noexcept nogil:
    spread_items(s, candidate, stored_cells(s, s.candidates[candidate]))


cdef void spread_items(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """Spread one sparse candidate over the first lane of `keys`."""
    cdef int32_t* keys = <int32_t*>s.keys
    cdef size_t i
    cdef int32_t rank = s.columns[s.candidates[candidate].column].zero_rank
    cdef int32_t low = rank if n_items < s.n else INT32_MAX, high = rank if n_items < s.n else -1
    for i in range(s.n):
        keys[i * LANES] = rank
    for i in range(n_items):
        rank = <int32_t>(key_of(s.items[i])) - 1
        keys[<size_t>position_of(s.items[i]) * LANES] = rank
        low, high = min(low, rank), max(high, rank)
    s.batch.first_candidate, s.batch.n_lanes = candidate, 1
    s.batch.low[0], s.batch.high[0] = low, high


cdef inline void clear_left(const Search* s, Left* left, double* sums) noexcept nogil:
    left.rows, left.weight, left.sums = 0, 0, sums
    memset(sums, 0, max(s.n_classes, 1) * sizeof(double))


cdef inline size_t count_negatives(const uint64_t* items, size_t n_items,
                                   int32_t zero_rank) noexcept nogil:
    cdef size_t n = 0
    while n < n_items and <int32_t>(key_of(items[n])) <= zero_rank:
        n += 1
    return n


cdef void search_stored_cells(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    """Sparse columns: the zeros move left in one step, so time follows the stored cells."""
    cdef const uint64_t* items = sort_keyed(s.items, s.spare_items, n_items)
    cdef int32_t zero_rank = s.columns[s.candidates[candidate].column].zero_rank
    cdef size_t i, n_negative = count_negatives(items, n_items, zero_rank)
    cdef Left left, positive
    clear_left(s, &left, s.left_sums)
    sweep(s, &left, items, n_negative, candidate, -1)
    if n_items < s.n:
        clear_left(s, &positive, s.zero_sums)
        for i in range(n_negative, n_items):
            move_left(s, &positive, position_of(items[i]))
        left.rows, left.weight = s.n - positive.rows, s.weight - positive.weight
        for i in range(s.n_terms):
            left.sums[i] = s.totals[i] - positive.sums[i]
        offer_left(s, &left, candidate, zero_rank)
    sweep(s, &left, items + n_negative, n_items - n_negative, candidate, -1)
