# A row-by-row sweep over sorted cells, for the insides of histogram bins and for sparse columns.

cdef struct Left:
    size_t rows
    double weight
    double* sums  # by term


cdef inline void clear_left(const Search* s, Left* left, double* sums) noexcept nogil:
    left.rows, left.weight, left.sums = 0, 0, sums
    memset(sums, 0, max(s.n_classes, 1) * sizeof(double))


cdef inline void move_left(const Search* s, Left* left, uint32_t position) noexcept nogil:
    cdef const Sample* sample = &s.samples[position]
    left.rows += 1
    left.weight += sample.count
    if s.n_classes:
        left.sums[s.class_of_slot[sample.target.slot]] += sample.count
    else:
        left.sums[0] += s.pairs[2 * position + 1]


cdef inline void offer_left(Search* s, const Left* left, int32_t candidate,
                            int32_t cut) noexcept nogil:
    cdef double d, imbalance = 0
    cdef size_t k
    if left.rows < s.task.min_leaf or left.rows + s.task.min_leaf > s.n:
        return
    for k in range(s.n_terms):
        d = left.sums[k] * s.weight - s.totals[k] * left.weight
        imbalance += d * d
    offer(s, imbalance / (left.weight * (s.weight - left.weight)), candidate, cut)


cdef inline void sweep(Search* s, Left* left, const uint64_t* items, size_t n_items,
                       int32_t candidate, int32_t low) noexcept nogil:
    """Move cells, keyed by rank - low, to the left, and offer a split after each rank."""
    cdef size_t i
    for i in range(n_items):
        move_left(s, left, position_of(items[i]))
        if i + 1 == n_items or key_of(items[i]) != key_of(items[i + 1]):
            offer_left(s, left, candidate, <int32_t>(key_of(items[i])) + low)
            if is_set(s.task.stop):  # an offer costs in proportion to the classes
                return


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
