# Which columns a node searches.
#
# The node's random number fixes an order of all columns. The first `max_features` are searched,
# and if none of them varies, the first one that does. Leaving out a constant column changes no
# result, so each path does that as far as it pays. Each search has its own `column_varies` and
# `add_candidates`.

cdef enum:
    CONSTANT_RUN = 8  # so many constant columns in a row foretell more


cdef inline int32_t draw_column(Search* s, uint64_t* random, size_t n_drawn) noexcept nogil:
    """One step of Fisher and Yates's shuffle, with Knuth's 64-bit linear generator."""
    random[0] = random[0] * 6364136223846793005ULL + 1442695040888963407ULL
    cdef size_t at = n_drawn + ((random[0] >> 32) * (s.task.n_drawable - n_drawn) >> 32)
    cdef int32_t column = s.order[at]
    s.order[at], s.disturbed[n_drawn] = s.order[n_drawn], at
    return column


cdef inline void restore_order(Search* s, size_t n_drawn) noexcept nogil:
    cdef size_t i
    for i in range(n_drawn):
        s.order[s.disturbed[i]] = s.drawable[s.disturbed[i]]


cdef inline void compare_rows(Search* s) noexcept nogil:
    """Set the bits of `differences` in which any of the node's packed rows differ."""
    cdef const Sample* samples = s.samples
    cdef const int32_t* words
    cdef size_t i, at, start, row_words = s.task.row_words
    cdef Keys first, found
    cdef bint far = prefetches_rows(s)
    for start from 0 <= start < s.n by MOST_SORTED:  # which stay in the cache
        for at from 0 <= at < row_words by LANES:
            words = s.task.packed + at
            first = (<const Keys*>(words + samples[0].row * row_words))[0]
            found = (<Keys*>(s.differences + at))[0] if start else keys_all(0)
            for i in range(start, min(s.n, start + MOST_SORTED)):
                if far:
                    prefetch_outer(words + samples[i + PREFETCH_ROWS].row * row_words)
                found |= (<const Keys*>(words + samples[i].row * row_words))[0] ^ first
            (<Keys*>(s.differences + at))[0] = found
    s.compared = True


cdef inline bint may_vary(const Search* s, int32_t j) noexcept nogil:
    """After `compare_rows`. A level's rows may still differ in their folds."""
    cdef const Column* column = &s.columns[j]
    return (rank_in_row(column, <const char*>s.differences) != 0) | column.has_folds


cdef inline bint dense_column_varies(Search* s, int32_t j) noexcept nogil:
    cdef const Column* column = &s.columns[j]
    cdef size_t i
    if s.compared and not may_vary(s, j):
        return False
    cdef int32_t first = dense_rank(s, column, s.samples[0].row)
    for i in range(1, s.n):
        if dense_rank(s, column, s.samples[i].row) != first:
            return True
    return False


cdef inline size_t add_both_sides(Search* s, int32_t column, size_t n) noexcept nogil:
    """Write a column's candidates from place `n`, and count them."""
    s.candidates[n] = Candidate(column, False)
    if not s.task.any_gaps:
        return 1
    s.candidates[n + 1] = Candidate(column, True)
    return 1 + (s.columns[column].gap_rank != NO_GAPS)


cdef inline size_t draw_candidates(Search* s) noexcept nogil:
    """Those of the first `max_features` columns that may vary. Returns their number."""
    cdef uint64_t random = s.node.random
    cdef size_t i, n = 0, n_columns = s.task.max_features
    cdef int32_t column
    for i in range(n_columns):
        column = draw_column(s, &random, i)
        n += add_candidates(s, column, n) * <size_t>(not s.compared or may_vary(s, column))
    restore_order(s, n_columns)
    return n


cdef size_t draw_until_one_varies(Search* s, size_t n_searched) noexcept nogil:
    """The candidates of the first column that varies, unless it is among those searched."""
    cdef uint64_t random = s.node.random
    cdef size_t n_drawn = 0, n = 0
    cdef int32_t column
    while n == 0 and n_drawn < s.task.n_drawable and not is_set(s.task.stop):
        if n_drawn == CONSTANT_RUN and s.task.packed != NULL and not s.compared:
            compare_rows(s)
        column = draw_column(s, &random, n_drawn)
        n_drawn += 1
        if column_varies(s, column):
            n = add_candidates(s, column, 0)
    restore_order(s, n_drawn)
    return n if n_drawn > n_searched else 0


cdef inline size_t draw_for_pair(Search* s) noexcept nogil:
    """All columns that part two rows are as good, so only the first is searched."""
    return min(<size_t>1, draw_until_one_varies(s, 0))


cdef int reserve_candidates(Search* s, list memory) except -1:
    cdef const Task* task = s.task
    cdef size_t i, size = task.n_drawable * sizeof(int32_t)
    s.drawable, s.order = <int32_t*>scratch(memory, size), <int32_t*>scratch(memory, size)
    s.disturbed = <uint32_t*>scratch(memory, size)
    for i in range(task.n_drawable):
        s.order[i] = s.drawable[i] = i if task.drawable == NULL else task.drawable[i]
    s.candidates = <Candidate*>zeroed(memory, (2 * task.max_features + LANES) * sizeof(Candidate))
    s.differences = <int32_t*>scratch(memory, (task.row_words + LANES) * sizeof(int32_t))
    return 0
