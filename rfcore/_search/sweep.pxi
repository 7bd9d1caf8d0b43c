# A row-by-row sweep over sorted cells, for the insides of histogram bins and for sparse columns.

cdef struct Left:
    size_t rows
    double weight
    double* sums  # by term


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
