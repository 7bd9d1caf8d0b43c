# Carrying out the chosen split: the children's rows, the ranks at the cut and the side for gaps.

cdef inline void partition(Search* s, Split* split) noexcept nogil:
    cdef const Node* node = s.node
    cdef int32_t lane = s.best.candidate - s.batch.first_candidate, first_right = s.best.cut + 1
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef const Sample* samples = s.samples
    cdef size_t i, n = s.n, start = samples - s.bag.samples, half = s.bag.half
    cdef Sample* moved = s.bag.samples + (start + half if start < half else start - half)
    cdef size_t n_left = 0
    cdef uint64_t distance, nearest_right = 0xFFFFFFFFFFFFFFFFULL, nearest_left = 0
    cdef Sample sample
    # Each row is written to both ends and kept at one, so nothing branches. The right child
    # comes out reversed, which still keeps classes together and row numbers in order.
    for i in range(n):
        sample = samples[i]
        distance = keyed(keys[i * LANES] - first_right, sample.row)  # wraps around on the left
        moved[n_left] = sample
        moved[n - 1 - i + n_left] = sample
        n_left += distance >> 63
        nearest_right, nearest_left = min(nearest_right, distance), max(nearest_left, distance)
    if s.position_of_row != NULL:
        start = place_in_half(s.bag, samples)
        for i in range(n):
            s.position_of_row[moved[i].row] = start + i
    split.left = Node(moved, n_left, node.depth + 1, s.n_constant, 0, node.lower, node.upper)
    split.right = split.left
    split.right.samples, split.right.n = moved + n_left, n - n_left
    split.column = s.candidates[s.best.candidate].column
    split.decrease = s.best.gain * s.gain_unit
    place_split(s, split, lane, first_right + key_of(nearest_left),
                first_right + key_of(nearest_right))
    if s.task.random_thresholds:
        split.threshold.value = s.random_cuts.thresholds[s.best.candidate]
    elif s.columns[split.column].first_value < 0 and split.threshold.sides.below >= 0:
        split.threshold.sides = Neighbours(position_of(nearest_left), position_of(nearest_right))


cdef inline void place_split(Search* s, Split* split, int32_t lane, int32_t below,
                             int32_t above) noexcept nogil:
    cdef const Column* column = &s.columns[split.column]
    if below == -1 or above == column.gap_rank:
        # Missing against present. Everything up to infinity goes left.
        if below == -1:
            split.left, split.right = split.right, split.left
        split.threshold.sides, split.missing_left = Neighbours(-1, -1), False
        return
    split.threshold.sides = Neighbours(below, above)
    split.missing_left = (s.batch.low[lane] == -1) | (
        (s.batch.high[lane] != column.gap_rank) & (split.left.n > split.right.n))
    if s.task.monotonic == NULL:
        return
    if s.task.monotonic[split.column] > 0:
        split.left.upper = split.right.lower = s.best.middle
    elif s.task.monotonic[split.column] < 0:
        split.left.lower = split.right.upper = s.best.middle
