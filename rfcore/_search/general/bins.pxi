# The scanner on larger nodes: a histogram of tallies for each lane. Where a bin holds several
# ranks, the accumulator bounds the gain inside it, and only bins that could hold the best split
# are sorted.

cdef enum:
    MOST_TALLY_BINS = 512
    FEWEST_TALLY_BINS = 18
    HISTOGRAM_FIELDS = 1 << 13  # of one lane, so that all stay in the second-level cache

cdef double BOUND_ROUNDING = 1e-9


cdef int reserve_bins(Scanner* scanner, list memory, size_t most_width) except -1:
    cdef size_t n_fields = max(HISTOGRAM_FIELDS, FEWEST_TALLY_BINS * most_width) + 2 * most_width
    scanner.bins = <Bins*>scratch(memory, sizeof(Bins))
    scanner.histograms = <double*>scratch(memory, n_fields * LANES * sizeof(double))
    scanner.planes = <int64_t*>scanner.histograms
    scanner.bounds = <double*>scratch(memory, (MOST_TALLY_BINS + 2) * LANES * sizeof(double))
    scanner.places = <Keys*>scratch(memory, PLACED_ROWS * sizeof(Keys))
    scanner.is_open = <uint8_t*>scratch(memory, MOST_TALLY_BINS + 2)
    return 0


cdef inline size_t tally_bin_budget(size_t n, size_t width) noexcept nogil:
    """Scoring costs in proportion to the bins, and opening one to rows / bins.

    Timed on eight options and tables, factors of 8 and 20 were alike, and 3 was 4% slower.
    """
    cdef size_t most = min(MOST_TALLY_BINS, HISTOGRAM_FIELDS // <uint32_t>width)
    return max(FEWEST_TALLY_BINS, min(most, <size_t>sqrt(16.0 * n)))


cdef inline void choose_bins(Bins* bins, const Batch* batch, uint32_t budget) noexcept nogil:
    """At most `budget` + 2 bins. The lowest and highest rank get their own: zeros, gaps and caps
    pile up there."""
    cdef uint32_t span
    cdef int32_t lane, shift
    bins.n_bins, bins.coarse = 1, False
    for lane in range(LANES):
        span = batch.high[lane] - batch.low[lane]
        shift = max(0, bit_length(span) - bit_length(budget))
        shift += span >> shift >= budget
        bins.shift[lane], bins.origin[lane] = shift, batch.low[lane] + 1 - (1 << shift)
        bins.top[lane] = batch.high[lane] if shift else INT32_MAX
        bins.n_bins = max(bins.n_bins, (span >> shift) + (3 if shift else 1))
        bins.coarse |= shift != 0


cdef inline void place_in_bins(const Bins* h, const Keys* keys, size_t n,
                               Keys* places) noexcept nogil:
    """bin * LANES + lane for each key."""
    cdef Keys origin = (<Keys*>h.origin)[0], shift = (<Keys*>h.shift)[0], top = (<Keys*>h.top)[0]
    cdef Keys lanes = (<Keys*>LANE_NUMBERS)[0]
    cdef size_t i
    for i in range(n):
        places[i] = lanes + <int32_t>LANES * (
            (keys[i] - origin >> shift) - keys_equal(keys[i], top))


cdef inline void add_to_bins(double* histograms, const int32_t* places, const int32_t* lanes,
                             size_t n_lanes, const double* rows, size_t n,
                             size_t width) noexcept nogil:
    cdef size_t i, j
    for i in range(n):
        for j in range(n_lanes):
            add_tally(histograms + places[i * LANES + lanes[j]] * width, rows + i * width, width)


cdef inline void add_wide_rows(double* histograms, const int32_t* places, const int32_t* lanes,
                               size_t n_lanes, const double* rows, size_t n,
                               size_t width) noexcept nogil:
    """Each vector of a row is read once for all lanes, whose cache misses then overlap."""
    cdef (double*)[LANES] bins
    cdef Reals part
    cdef size_t i, j, k
    for i in range(n):
        for j in range(n_lanes):
            bins[j] = histograms + places[i * LANES + lanes[j]] * width
        for k from 0 <= k < width by REAL_LANES:
            prefetch(rows + (i + 2) * width + k)
            part = reals_at(rows + i * width + k)
            for j in range(n_lanes):
                store_reals(bins[j] + k, reals_at(bins[j] + k) + part)


cdef void fill_bins(Search* s) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef const Tallies* t = &scanner.tallies
    cdef const int32_t* places = <int32_t*>scanner.places
    cdef const double* rows
    cdef double* histograms = scanner.histograms
    cdef int32_t[LANES] lanes
    cdef size_t i, j, first, n, n_lanes = 0, width = t.width
    for j in range(<size_t>s.batch.n_lanes):
        lanes[n_lanes] = j
        n_lanes += s.batch.low[j] != s.batch.high[j]
    memset(histograms, 0, scanner.bins.n_bins * LANES * width * sizeof(double))
    for first from 0 <= first < s.n by PLACED_ROWS:
        n, rows = min(<size_t>PLACED_ROWS, s.n - first), t.rows + first * t.row_width
        place_in_bins(scanner.bins, s.keys + first, n, scanner.places)
        if t.n_listed:
            for i in range(n):
                for j in range(n_lanes):
                    add_listed(histograms + places[i * LANES + lanes[j]] * width, width,
                               rows + i * t.row_width, t.row_width, t.n_listed)
        elif width == FIELD_STEP:  # with a constant width the compiler unrolls the sum
            add_to_bins(histograms, places, lanes, n_lanes, rows, n, FIELD_STEP)
        elif width == 2 * FIELD_STEP:
            add_to_bins(histograms, places, lanes, n_lanes, rows, n, 2 * FIELD_STEP)
        else:
            add_wide_rows(histograms, places, lanes, n_lanes, rows, n, width)


cdef inline void add_bins(Scanner* scanner, int32_t lane, size_t first_bin,
                          size_t n_steps) noexcept nogil:
    """Fill the tile with the tallies up to some bins."""
    cdef size_t i, j, width = scanner.tallies.width
    cdef const double* histograms = scanner.histograms + (first_bin * LANES + lane) * width
    cdef const double** addends = scanner.tile.addends
    for i in range(n_steps):
        for j in range(REAL_LANES):
            addends[i * REAL_LANES + j] = histograms + (i * LANES + j) * width
    add_tallies(&scanner.tile, width, n_steps, first_bin > 0)


cdef inline void tally_bins(const Search* s, double* tally, int32_t lane, size_t first_bin,
                            size_t end) noexcept nogil:
    """Add some bins of one lane to a tally."""
    cdef size_t b, width = s.general.scanner.tallies.width
    if s.general.scanner.tallies.grouped:
        tally_class_bins(s, tally, lane, first_bin, end)
        return
    for b in range(first_bin, end):
        add_tally(tally, s.general.scanner.histograms + (b * LANES + lane) * width, width)


cdef inline Reals keep_bounds(Search* s, size_t n_steps, double* bounds) noexcept nogil:
    """Bound the bins of a tile that was just scored, and return the highest bound."""
    cdef Scanner* scanner = &s.general.scanner
    cdef const Tallies* t = &scanner.tallies
    cdef Tile* tile = &scanner.tile
    cdef const Reals* left = field_of(tile, t.width - WEIGHT)
    cdef Reals bound, none = reals_all(-1), highest = none
    cdef Reals two_rows = reals_all(2 * s.general.weights.lightest)
    cdef double weight = weight_in(t, t.total)
    cdef size_t i
    scanner.accumulator.bound(scanner.accumulator.state, t, tile, n_steps,
                              s.general.weights.lightest)
    forbid_small_sides(s, tile.bounds, n_steps, 1)
    for i in range(1, n_steps + 1):
        bound = reals_min(tile.bounds[i], reals_all(INFINITY))  # an overflow's NaN bounds nothing
        bound = reals_if_less(left[i] - left[i - 1], two_rows, none, bound)
        # The first bin and the last hold one rank each.
        bound = reals_if_less(reals_all(0), left[i - 1] * (weight - left[i]), bound, none)
        store_reals(bounds + (i - 1) * LANES, bound)
        highest = reals_max(bound, highest)
    return highest


cdef void scan_bin_edges(Search* s, int32_t lane, double* gains, double* best_bins,
                         double* highest_bounds) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef const Tallies* t = &scanner.tallies
    cdef Tile* tile = &scanner.tile
    cdef bint coarse = scanner.bins.coarse
    cdef size_t i, n_steps, first = 0, end = scanner.bins.n_bins - 1
    cdef Reals best = reals_all(-1), best_bin = best, highest = best
    direct_lanes(s, lane, end)
    while first < end and not is_set(s.task.stop):
        n_steps = min(tile.most_steps, end - first)
        if t.grouped:
            add_class_bins(s, lane, first, n_steps)
        else:
            add_bins(scanner, lane, first, n_steps)
        scanner.accumulator.score(scanner.accumulator.state, t, tile, not coarse, n_steps)
        if coarse:
            highest = reals_max(
                keep_bounds(s, n_steps, scanner.bounds + first * LANES + lane), highest)
        forbid_invalid(s, n_steps)
        for i in range(n_steps):
            best_bin = reals_if_less(best, tile.gains[i + 1], reals_all(<int32_t>(first + i)),
                                     best_bin)
            best = reals_max(tile.gains[i + 1], best)
        first += n_steps
    store_reals(gains + lane, best)
    store_reals(best_bins + lane, best_bin)
    store_reals(highest_bounds + lane, highest)


cdef inline double bound_needed(const Search* s) noexcept nogil:
    return max(s.best.gain * (1 - BOUND_ROUNDING), 0.0)


cdef void scan_open_bins(Search* s, int32_t lane) noexcept nogil:
    """Sort and sweep the bins of one lane whose bound reaches the best gain so far."""
    cdef Scanner* scanner = &s.general.scanner
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef const double* bounds = scanner.bounds + lane
    cdef int32_t shift = scanner.bins.shift[lane], top = scanner.bins.top[lane]
    cdef int32_t origin = scanner.bins.origin[lane]
    cdef uint8_t* is_open = scanner.is_open
    cdef uint64_t* items = s.items
    cdef double needed = bound_needed(s)
    cdef size_t i, b, n_summed = 0, start = 0, n_items = 0, width = scanner.tallies.width
    cdef uint32_t key
    for b in range(scanner.bins.n_bins - 1):
        is_open[b] = bounds[b * LANES] >= needed
    is_open[scanner.bins.n_bins - 1] = False
    for i in range(s.n):
        key = <uint32_t>keys[i * LANES] - <uint32_t>origin
        items[n_items] = keyed(key, i)
        n_items += is_open[key >> shift] & (keys[i * LANES] != top)
    items = sort_keyed(items, s.spare_items, n_items)
    memset(scanner.spare, 0, width * sizeof(double))  # the bins before the open one
    while start < n_items and not is_set(s.task.stop):
        b, i = key_of(items[start]) >> shift, start + 1
        while i < n_items and key_of(items[i]) >> shift == b:
            i += 1
        if bounds[b * LANES] >= bound_needed(s):
            tally_bins(s, scanner.spare, lane, n_summed, b)
            n_summed = b
            memcpy(scanner.left, scanner.spare, width * sizeof(double))
            queue_sweep(s, items + start, i - start, s.batch.first_candidate + lane, origin)
        start = i
    score_queue(s)


cdef void scan_bins(Search* s) noexcept nogil:
    cdef Scanner* scanner = &s.general.scanner
    cdef double[LANES] gains, cuts, bounds
    cdef int32_t lane
    choose_bins(scanner.bins, &s.batch, tally_bin_budget(s.n, scanner.tallies.width))
    if scanner.bins.coarse and scanner.accumulator.needs_lengths:
        measure_lengths(&scanner.tallies, s.n)
    if scanner.tallies.grouped:
        fill_class_bins(s)
    else:
        fill_bins(s)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        scan_bin_edges(s, lane, gains, cuts, bounds)
    for lane in range(s.batch.n_lanes):
        cuts[lane] = min(s.batch.low[lane] + cuts[lane] * (1 << scanner.bins.shift[lane]),
                         s.batch.high[lane] - 1.0)
    offer_lanes(s, gains, cuts)
    for lane in range(s.batch.n_lanes):
        if scanner.bins.shift[lane] and bounds[lane] >= bound_needed(s):
            scan_open_bins(s, lane)
