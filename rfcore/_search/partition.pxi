# Carrying out a split whose ranks are in one lane of `keys`.

cdef enum:
    WATCHED_TOGETHER = 32  # rows between two checks of whether the nearest ranks are found

cdef struct Mover:
    char* first
    size_t front, gap  # in bytes: the next place at the front, and from there past the free ones

cdef struct Nearest:
    # keyed(rank - first rank on the right, row), which wraps around for ranks on the left.
    uint64_t left, right


cdef inline Mover start_moving(const Search* s, const Sample* samples, size_t n) noexcept nogil:
    return Mover(<char*>other_half(s.bag, samples), 0, n * sizeof(Sample))


cdef inline void move_row(Mover* mover, const Sample* sample, int32_t rank,
                          int32_t cut) noexcept nogil:
    """Without a branch."""
    cdef size_t above = <int64_t>(cut - rank) >> 63
    mover.gap -= sizeof(Sample)
    memcpy(mover.first + mover.front + (mover.gap & above), sample, sizeof(Sample))
    mover.front += sizeof(Sample) & ~above


cdef inline size_t rows_below(const Mover* mover) noexcept nogil:
    return mover.front // sizeof(Sample)


cdef inline void place_best_split(Search* s, Split* split, Neighbours ranks,
                                  Neighbours rows) noexcept nogil:
    cdef Candidate candidate = s.candidates[s.best.candidate]
    cdef int32_t lane = s.best.candidate - s.batch.first_candidate
    cdef bint any_gaps = (s.batch.low[lane] == -1) | (
        s.batch.high[lane] == s.columns[candidate.column].gap_rank)
    split.decrease = s.best.gain * s.gain_unit
    place_split(s, split, candidate, s.n, any_gaps, ranks, rows)


cdef inline size_t move_by_lane(const Search* s, bint watch, Nearest* nearest) noexcept nogil:
    """Returns the rows below the cut. With `watch`, also finds those nearest to it."""
    cdef const int32_t* keys = <int32_t*>s.keys + (s.best.candidate - s.batch.first_candidate)
    cdef const Sample* samples = s.samples
    cdef Mover mover = start_moving(s, samples, s.n)
    cdef int32_t cut = s.best.cut
    cdef size_t i, n = s.n, n_watched = 0
    cdef uint64_t distance, low = 0, high = 0xFFFFFFFFFFFFFFFFULL
    # Once the ranks on both sides of the cut are met, none can be nearer.
    while watch and n_watched < n and (key_of(high) != 0 or key_of(low) != 0xFFFFFFFFU):
        for i in range(n_watched, min(n, n_watched + WATCHED_TOGETHER)):
            distance = keyed(keys[i * LANES] - cut - 1, samples[i].row)
            high, low = min(high, distance), max(low, distance)
            move_row(&mover, &samples[i], keys[i * LANES], cut)
        n_watched += WATCHED_TOGETHER
    for i in range(n_watched, n):
        move_row(&mover, &samples[i], keys[i * LANES], cut)
    nearest[0] = Nearest(low, high) if watch else Nearest(keyed(-1, 0), keyed(0, 0))
    return rows_below(&mover)


cdef inline void partition_by_lane(Search* s, Split* split) noexcept nogil:
    cdef const Column* column = &s.columns[s.candidates[s.best.candidate].column]
    cdef bint drifts = column.first_value == FLOAT_KEYS and not s.task.float32_values
    cdef bint watch = not s.task.random_thresholds or drifts or column.gap_rank != NO_GAPS
    cdef int32_t first_right = s.best.cut + 1
    cdef Nearest nearest
    split.n_below = move_by_lane(s, watch, &nearest)
    if s.position_of_row != NULL:
        note_positions(s, other_half(s.bag, s.samples), s.n)
    place_best_split(
        s, split,
        Neighbours(first_right + key_of(nearest.left), first_right + key_of(nearest.right)),
        Neighbours(position_of(nearest.left), position_of(nearest.right)))
    if s.task.random_thresholds:
        split.threshold.value = s.random_cuts.thresholds[s.best.candidate]
        if drifts and key_of(nearest.right) < MOST_DRIFT and split.threshold.value < INFINITY:
            keep_below_row(s.task, split, nearest)


cdef void keep_below_row(const Task* task, Split* split, Nearest nearest) noexcept nogil:
    """A double whose key drifted past the cut may itself lie below the threshold."""
    if cell_at(task, position_of(nearest.right), split.column) <= split.threshold.value:
        split.threshold.value = cell_at(task, position_of(nearest.left), split.column)
