# Each tree merges runs of a number's grades into bins, from a random start. A tree's histograms are
# then small, and yet the chain can cut anywhere. Few bins also make a smoother sum of trees.

cdef enum:
    NO_SHIFT = 99  # before the first tree


cdef void draw_bins(State* s) noexcept nogil:
    """Halve the most bins a random number of times, then give every drawn feature its bins."""
    cdef uint64_t random = stream(s, 3, s.n_features)
    cdef size_t n_sizes = 1
    while (s.settings.most_bins + 1) >> n_sizes >= s.settings.least_bins:
        n_sizes += 1
    s.most_bins = min(s.settings.most_bins,
                      (s.settings.most_bins + 1) >> random_below(&random, n_sizes))
    share_out(&s.team, bin_feature, s.n_drawn - s.n_drawn_rare,
              s.n_rows * (s.n_drawn - s.n_drawn_rare) // 16)


cdef void bin_feature(void* state, size_t index) noexcept nogil:
    cdef State* s = <State*>state
    cdef size_t j = s.drawn[s.n_drawn_rare + index]
    if s.features[j].codes == NULL:
        merge_grades(s, j)
    else:
        order_levels(s, j)


cdef inline size_t count_bins(size_t n_grades, size_t shift) noexcept nogil:
    """For the largest offset."""
    return ((n_grades + (1 << shift) - 2) >> shift) + 1


cdef void merge_grades(State* s, size_t j) noexcept nogil:
    cdef Feature* feature = &s.features[j]
    cdef uint64_t random = stream(s, 3, j)
    cdef const uint16_t* grades = feature.grades
    cdef uint8_t* bins = feature.bins
    cdef size_t i, shift = 0, n_rows = s.n_rows
    while count_bins(feature.n_grades, shift) > s.most_bins:
        shift += 1
    if shift == 0 and feature.shift == 0:
        return
    feature.shift, feature.offset = shift, random_below(&random, 1 << shift)
    feature.n_bins = count_bins(feature.n_grades, shift)
    # Compilers keep a product's high half in 16-bit vectors, but widen them for a shift.
    cdef uint16_t offset = feature.offset, factor = 32768 >> shift, bin
    cdef uint16_t gap = feature.n_grades, gap_bin = feature.n_bins
    for i in range(n_rows):
        bin = <uint32_t><uint16_t>(2 * (grades[i] + offset)) * factor >> 16
        bins[i] = <uint8_t>(gap_bin if grades[i] == gap else bin)


cdef inline size_t last_grade(const Feature* feature, size_t bin) noexcept nogil:
    if feature.grades == NULL:
        return bin
    return min(((bin + 1) << feature.shift) - feature.offset, feature.n_grades) - 1
