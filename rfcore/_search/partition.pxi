# Carrying out the chosen split: the children's rows, the ranks at the cut and the side for gaps.

cdef enum:
    WATCHED_TOGETHER = 32  # rows between two checks of whether the nearest ranks are found

cdef struct Nearest:
    # keyed(rank - first rank on the right, row), which wraps around for ranks on the left.
    uint64_t left, right


cdef inline size_t move_rows(const Sample* samples, const int32_t* keys, size_t n,
                             int32_t first_right, bint watch, Sample* moved,
                             Nearest* nearest) noexcept nogil:
    """Returns the rows on the left. With `watch`, also finds the rows nearest to the cut.

    Each row is written to both ends and kept at one, so nothing branches. The right child comes
    out reversed, which still keeps classes together and row numbers in order.
    """
    cdef const Sample* end = samples + n
    cdef const Sample* pause
    cdef Sample* left = moved
    cdef Sample sample
    cdef size_t gap = n  # from the next place on the left to just past the next on the right
    cdef uint64_t distance, low = 0, high = 0xFFFFFFFFFFFFFFFFULL
    # Once the ranks on both sides of the cut are met, none can be nearer.
    while watch and samples < end and (key_of(high) != 0 or key_of(low) != 0xFFFFFFFFU):
        pause = samples + min(<size_t>WATCHED_TOGETHER, gap)
        while samples < pause:
            distance, sample = keyed(keys[0] - first_right, samples.row), samples[0]
            gap -= 1
            left[0] = left[gap] = sample
            left += distance >> 63
            high, low = min(high, distance), max(low, distance)
            samples, keys = samples + 1, keys + LANES
    while gap:
        gap -= 1
        sample = samples[0]
        left[0] = left[gap] = sample
        left += <uint32_t>(keys[0] - first_right) >> 31
        samples, keys = samples + 1, keys + LANES
    nearest.left, nearest.right = low, high
    return left - moved


cdef inline void partition(Search* s, Split* split) noexcept nogil:
    cdef const Node* node = s.node
    cdef int32_t lane = s.best.candidate - s.batch.first_candidate, first_right = s.best.cut + 1
    cdef const Sample* samples = s.samples
    cdef size_t i, n = s.n, start = samples - s.bag.samples, half = s.bag.half
    cdef Sample* moved = s.bag.samples + (start + half if start < half else start - half)
    cdef const Column* column = &s.columns[s.candidates[s.best.candidate].column]
    cdef bint drifts = column.first_value == FLOAT_KEYS and not s.task.float32_values
    cdef bint watch = not s.task.random_thresholds or drifts or column.gap_rank != NO_GAPS
    cdef Nearest nearest
    cdef size_t n_left = move_rows(samples, <int32_t*>s.keys + lane, n, first_right, watch, moved,
                                   &nearest)
    if not watch:
        nearest = Nearest(keyed(-1, 0), keyed(0, 0))
    if s.position_of_row != NULL:
        start = place_in_half(s.bag, samples)
        for i in range(n):
            s.position_of_row[moved[i].row] = start + i
    split.left = Node(moved, n_left, node.depth + 1, s.n_constant, 0, node.lower, node.upper)
    split.right = split.left
    split.right.samples, split.right.n = moved + n_left, n - n_left
    split.column = s.candidates[s.best.candidate].column
    split.decrease = s.best.gain * s.gain_unit
    place_split(s, split, lane, first_right + key_of(nearest.left),
                first_right + key_of(nearest.right))
    if s.task.random_thresholds:
        split.threshold.value = s.random_cuts.thresholds[s.best.candidate]
        if drifts and key_of(nearest.right) < MOST_DRIFT and split.threshold.value < INFINITY:
            keep_below_row(s.task, split, nearest)
    elif column.first_value == UNLISTED and split.threshold.sides.below >= 0:
        split.threshold.sides = Neighbours(position_of(nearest.left), position_of(nearest.right))


cdef void keep_below_row(const Task* task, Split* split, Nearest nearest) noexcept nogil:
    """A double whose key drifted past the cut may itself lie below the threshold."""
    if cell_at(task, position_of(nearest.right), split.column) <= split.threshold.value:
        split.threshold.value = cell_at(task, position_of(nearest.left), split.column)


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
