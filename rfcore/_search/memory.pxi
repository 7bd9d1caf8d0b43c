# Scratch memory of one thread's search, sized once for the largest node.

cdef enum:
    # Timed on tables of flags and of few values. Comparing a vector of a row costs about a tenth
    # of what a small node spends on a row of one candidate, and a third of what a large one does.
    CANDIDATES_PER_VECTOR = 4


cdef size_t most_rows_to_compare(const Task* task) noexcept nogil:
    """Comparing rows pays if a good part of the columns repeat their values."""
    cdef size_t j, n_repeating = 0, n_flags = 0, n_vectors = (task.row_words + 7) // 8
    if task.packed == NULL:
        return 0
    for j in range(task.n_columns):
        n_repeating += task.columns[j].n_values <= 64
        n_flags += task.columns[j].n_values <= 2
    if n_flags * task.max_features >= CANDIDATES_PER_VECTOR * n_vectors * task.n_columns:
        return task.n_rows
    return MOST_SORTED if 2 * n_repeating * task.max_features >= n_vectors * task.n_columns else 0


cdef int reserve_search(Search* s, list memory, size_t n) except -1:
    cdef const Task* task = s.task
    cdef size_t n_candidates = 2 * task.max_features
    reserve_candidates(s, memory)
    s.most_compared = most_rows_to_compare(task)
    s.row_vectors = 0 if task.tight else (task.row_words + LANES - 1) // LANES
    s.keys = <Keys*>scratch(memory, (n + BLOCK) * sizeof(Keys))
    s.items = <uint64_t*>scratch(memory, (n + 1) * sizeof(uint64_t))
    s.spare_items = <uint64_t*>scratch(memory, (n + 1) * sizeof(uint64_t))
    if task.packed == NULL:
        s.position_of_row = <uint32_t*>scratch(memory, task.n_rows * sizeof(uint32_t))
        s.live = <int32_t*>scratch(memory, n_candidates * sizeof(int32_t))
        reserve_subtree(&s.subtree, task, memory)
    s.sorted_keys = <Keys*>scratch(memory, (MOST_SORTED + BLOCK) * sizeof(Keys))
    # A sort key holds a rank and a position in 31 bits. Extra trees sort only 0 and 1.
    s.position_bits = min(bit_length(MOST_SORTED - 1),
                          31 - bit_length(1 if task.random_thresholds else task.max_rank))
    s.most_sorted = 1 << s.position_bits
    if task.random_thresholds:
        reserve_random_cuts(&s.random_cuts, task, memory)
    if not task.fast:
        return reserve_general(s, memory, n)
    s.zero_sums = <double*>scratch(memory, (task.n_slots + 1) * sizeof(double))
    return reserve_sums(s, memory, n)
