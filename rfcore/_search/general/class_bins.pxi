# Histograms for the classes of one output. A row adds just its weight, to its class's plane, and
# the other fields of a tally follow from the classes. The planes hold integers, since a column
# of few values adds to one place again and again, and a floating-point sum makes each row wait.

cdef inline void add_to_planes(Search* s, size_t first, size_t n, size_t n_lanes) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef const int32_t* places = <int32_t*>scanner.places
    cdef const int32_t* class_of_slot = s.general.classes.class_of_slot
    cdef const Sample* samples = s.samples + first
    cdef const double* weights = s.general.weights.of_row + first
    cdef size_t i, j, size = scanner.bins.n_bins * LANES
    cdef int64_t* planes = scanner.planes
    cdef int64_t* plane
    cdef int64_t w
    for i in range(n):
        plane, w = planes + class_of_slot[samples[i].target.slot] * size, <int64_t>weights[i]
        for j in range(n_lanes):
            plane[places[i * LANES + j]] += w
    plane = planes + s.general.classes.n_classes * size
    for i in range(n if s.task.min_leaf > 1 else 0):
        for j in range(n_lanes):
            plane[places[i * LANES + j]] += 1


cdef void fill_class_bins(Search* s) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef size_t first, n, n_planes = s.general.classes.n_classes + (s.task.min_leaf > 1)
    memset(scanner.planes, 0, n_planes * scanner.bins.n_bins * LANES * sizeof(int64_t))
    for first from 0 <= first < s.n by PLACED_ROWS:
        n = min(<size_t>PLACED_ROWS, s.n - first)
        place_in_bins(scanner.bins, s.keys + first, n, scanner.places)
        if s.batch.n_lanes <= REAL_LANES:  # a constant count lets the compiler unroll the lanes
            add_to_planes(s, first, n, REAL_LANES)
        else:
            add_to_planes(s, first, n, LANES)


cdef inline void sum_plane(Tile* tile, size_t field, const int64_t* plane, size_t n_steps,
                           bint goes_on) noexcept nogil:
    cdef Reals total = sum_so_far(tile, field, goes_on)
    cdef Reals* sums = field_of(tile, field) + 1
    cdef size_t i
    for i in range(n_steps):
        total += reals_from_whole(plane + i * LANES)
        sums[i] = total


cdef inline void add_class_bins(Search* s, int32_t lane, size_t first_bin,
                                size_t n_steps) noexcept nogil:
    """Fill the tile with the tallies up to some bins, as `add_tallies` would."""
    cdef Scanner* scanner = &s.general.scanner
    cdef const Tallies* t = &scanner.tallies
    cdef Tile* tile = &scanner.tile
    cdef const int64_t* planes = scanner.planes + first_bin * LANES + lane
    cdef Reals* weights = field_of(tile, t.width - WEIGHT)
    cdef Reals* lengths = field_of(tile, t.width - LENGTH)
    cdef size_t i, k, n_classes = t.classes.n_classes, size = scanner.bins.n_bins * LANES
    cdef Reals* sums
    cdef Reals total, zero = reals_all(0)
    sum_so_far(tile, t.width - WEIGHT, first_bin > 0)
    for k in range(n_classes):
        sums = field_of(tile, field_of_class(t, k))
        total = sum_so_far(tile, field_of_class(t, k), first_bin > 0)
        for i in range(1, n_steps + 1):
            total += reals_from_whole(planes + k * size + (i - 1) * LANES)
            sums[i], weights[i] = total, weights[i] + total if k else total
    if s.task.min_leaf > 1:
        sum_plane(tile, t.width - ROWS, planes + n_classes * size, n_steps, first_bin > 0)
    for k in range(n_classes if scanner.bins.coarse and scanner.accumulator.needs_lengths else 0):
        sums = field_of(tile, field_of_class(t, k))
        for i in range(n_steps + 1):
            lengths[i] = (lengths[i] if k else zero) + sums[i] * t.class_lengths[k]


cdef inline void tally_class_bins(const Search* s, double* tally, int32_t lane, size_t first_bin,
                                  size_t end) noexcept nogil:
    """Add some bins of one lane to a tally."""
    cdef const Tallies* t = &s.general.scanner.tallies
    cdef const int64_t* plane = s.general.scanner.planes + lane
    cdef size_t b, k
    cdef int64_t total
    for k in range(t.classes.n_classes + (s.task.min_leaf > 1)):
        total = 0
        for b in range(first_bin, end):
            total += plane[b * LANES]
        if k < t.classes.n_classes:
            tally[field_of_class(t, k)] += total
            tally[t.width - WEIGHT] += total
        else:
            tally[t.width - ROWS] += total
        plane += s.general.scanner.bins.n_bins * LANES
