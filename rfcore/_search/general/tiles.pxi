# A tile holds the left tallies of some splits, field by field, with one split in each lane.
# The scanner fills it, and the accumulator then runs one short loop for each term.

cdef enum:
    MOST_STEPS = 32
    FEWEST_STEPS = 4
    TILE_VECTORS = 768  # 24 KB with AVX2, inside the first-level cache


cdef inline size_t steps_for(size_t width) noexcept nogil:
    """Even, so that fields lie an odd number of vectors apart and spread over the cache."""
    return min(MOST_STEPS, max(FEWEST_STEPS, TILE_VECTORS // <uint32_t>width)) & ~1


cdef inline size_t tile_vectors(size_t most_width) noexcept nogil:
    """Room for (width + 1) * (steps_for(width) + 1) at any width up to this."""
    return max(TILE_VECTORS, FEWEST_STEPS * most_width) + most_width + MOST_STEPS + 1


cdef int reserve_tile(Tile* tile, list memory, size_t most_width) except -1:
    tile.sums = <Reals*>zeroed(memory, tile_vectors(most_width) * sizeof(Reals))
    tile.listed = <Reals*>scratch(memory, tile_vectors(most_width) * sizeof(Reals))
    tile.gains = <Reals*>scratch(memory, (MOST_STEPS + 1) * sizeof(Reals))
    tile.bounds = <Reals*>scratch(memory, (MOST_STEPS + 1) * sizeof(Reals))
    tile.directions = <Reals*>zeroed(memory, (MOST_STEPS + 1) * sizeof(Reals))
    tile.addends = <const double**>scratch(memory, MOST_STEPS * REAL_LANES * sizeof(double*))
    return 0


cdef inline Reals* field_of(const Tile* tile, size_t field) noexcept nogil:
    """One field of the left tallies, by step."""
    return tile.sums + field * (tile.most_steps + 1)


cdef inline Reals sum_so_far(const Tile* tile, size_t field, bint goes_on) noexcept nogil:
    """Start a field at zero, or where the last tile, which was full, ended."""
    cdef Reals* sums = field_of(tile, field)
    sums[0] = sums[tile.most_steps] if goes_on else reals_all(0)
    return sums[0]


cdef inline void add_tallies(Tile* tile, size_t width, size_t n_steps,
                             bint goes_on) noexcept nogil:
    """Make each step the sum of the addends up to it."""
    cdef const double** addends = tile.addends
    cdef size_t i, k, stride = tile.most_steps + 1
    cdef Reals* sums
    cdef Reals a, b, c, d, first, second
    for k from 0 <= k < width by FIELD_STEP:
        sums = field_of(tile, k) + 1
        a, b = sum_so_far(tile, k, goes_on), sum_so_far(tile, k + 1, goes_on)
        c, d = sum_so_far(tile, k + 2, goes_on), sum_so_far(tile, k + 3, goes_on)
        for i in range(n_steps):
            reals_pair_of_each(addends + i * REAL_LANES, k, &first, &second)
            a, b = a + first, b + second
            reals_pair_of_each(addends + i * REAL_LANES, k + 2, &first, &second)
            c, d = c + first, d + second
            sums[i], sums[stride + i], sums[2 * stride + i], sums[3 * stride + i] = a, b, c, d


cdef inline void set_tallies(Tile* tile, size_t width, size_t n_steps) noexcept nogil:
    """Make each step its own addends."""
    cdef size_t i, k, stride = tile.most_steps + 1
    cdef Reals* sums
    for i in range(n_steps):
        sums = tile.sums + 1 + i
        for k from 0 <= k < width by 2:
            reals_pair_of_each(tile.addends + i * REAL_LANES, k, sums + k * stride,
                               sums + (k + 1) * stride)


cdef inline void add_listed_rows(Tile* tile, const Tallies* t, size_t n_steps,
                                 bint goes_on) noexcept nogil:
    """`add_tallies` for rows that list their terms."""
    cdef size_t i, j, k, stride = tile.most_steps
    cdef const int32_t* first_class = t.classes.first_class
    cdef Reals* listed = tile.listed
    cdef const Reals* weights = listed + (t.row_width - WEIGHT) * stride
    cdef Reals* sums
    cdef Reals total, term
    for j from 0 <= j < t.row_width by 2:
        for i in range(n_steps):
            reals_pair_of_each(tile.addends + i * REAL_LANES, j, listed + j * stride + i,
                               listed + (j + 1) * stride + i)
    for j in range(WEIGHT, ROWS + 1):
        sums, total = field_of(tile, t.width - j) + 1, sum_so_far(tile, t.width - j, goes_on)
        for i in range(n_steps):
            total += listed[(t.row_width - j) * stride + i]
            sums[i] = total
    for j in range(t.n_listed):
        for k in range(<size_t>first_class[j], <size_t>first_class[j + 1]):
            sums, total = field_of(tile, k) + 1, sum_so_far(tile, k, goes_on)
            term = reals_all(<int32_t>k)
            for i in range(n_steps):
                total += reals_if_equal(listed[j * stride + i], term, weights[i])
                sums[i] = total


cdef inline Reals length_between(const Tile* tile, const Tallies* t, size_t step) noexcept nogil:
    """Of the rows between a step and the one before, with room for the rounding of the tallies."""
    cdef const Reals* lengths = field_of(tile, t.width - LENGTH)
    return lengths[step] - lengths[step - 1] + SUM_ROUNDING * t.steepest * weight_in(t, t.total)
