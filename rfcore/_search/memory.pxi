# Scratch memory of one thread's search, sized once for the largest node.

cdef int reserve_search(Search* s, list memory, size_t n) except -1:
    cdef const Task* task = s.task
    cdef size_t n_terms = task.n_slots + 1, n_candidates = 2 * task.max_features
    s.order = <int32_t*>zeroed(memory, (task.n_columns + 1) * sizeof(int32_t))
    s.candidates = <Candidate*>zeroed(memory, (n_candidates + LANES) * sizeof(Candidate))
    s.is_constant = <int32_t*>scratch(memory, (n_candidates + LANES) * sizeof(int32_t))
    s.row_vectors = 0 if task.tight else (task.row_words + LANES - 1) // LANES
    s.prefetches_rows = task.row_words <= 4 * LINE_WORDS and task.row_words * task.n_rows > (
        CLOSE_WORDS if s.row_vectors == 1 else CACHED_WORDS)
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
    s.totals = <double*>scratch(memory, n_terms * sizeof(double))
    s.left_sums = <double*>scratch(memory, n_terms * sizeof(double))
    s.zero_sums = <double*>scratch(memory, n_terms * sizeof(double))
    s.class_end = <uint32_t*>scratch(memory, n_terms * sizeof(uint32_t))
    s.class_of_slot = <int32_t*>scratch(memory, n_terms * sizeof(int32_t))
    s.pairs = <double*>scratch(memory,
                               2 * (MOST_SORTED if task.n_slots else n + ROW_STEP) * sizeof(double))
    s.small.earlier = <int32_t*>scratch(memory, MOST_SORTED * sizeof(Keys))
    s.small.classes = <RowClass*>scratch(memory, MOST_SORTED * sizeof(RowClass))
    s.small.seen = <int32_t*>scratch(memory, MOST_SORTED * REAL_LANES * sizeof(int32_t))
    return reserve_histograms(&s.histograms, task, memory)


cdef int reserve_histograms(Histograms* h, const Task* task, list memory) except -1:
    h.most_bins = min(MOST_BINS, max(FEWEST_BINS, (1 << 16) // (task.n_slots + 1)))
    cdef size_t plane = h.most_bins * LANES * sizeof(double)
    h.places = <Keys*>scratch(memory, TILE_ROWS * sizeof(Keys))
    h.counts = <int32_t*>scratch(memory, (task.n_slots + 2) * h.most_bins * sizeof(Keys))
    h.tallies = <double*>scratch(memory, 4 * plane)
    h.left_weight = <double*>scratch(memory, plane)
    h.left_rows = <double*>scratch(memory, plane)
    h.left_sum = <double*>scratch(memory, plane)
    h.imbalance = <double*>scratch(memory, plane)
    h.reach = <double*>scratch(memory, plane)
    h.is_open = <uint8_t*>scratch(memory, h.most_bins)
    return 0
