# Large nodes: histograms of the ranks. A column with few values gets one bin each. Otherwise
# each bin bounds the gain inside it, and only bins that could hold the best split are sorted.
#
# The bound: inside a bin d walks from d_a to d_b along a path of known length, so
# |d| <= (|d_a + d_b| + length) / 2, and the denominator is smallest at an end of the bin.

cdef enum:
    MOST_BINS = 512
    FEWEST_BINS = 16

cdef double BOUND_MARGIN = 1 + 1e-9  # covers rounding in the bound


cdef inline size_t bin_budget(size_t n, size_t n_terms) noexcept nogil:
    """Scanning costs bins x terms and sorting costs rows / bins, so a square root balances them."""
    return min(MOST_BINS, max(FEWEST_BINS, <size_t>sqrt(TUNE0 * n / n_terms)))


cdef inline void choose_bins(Search* s) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef size_t budget = min(h.most_bins, bin_budget(s.n, s.n_terms))
    cdef uint32_t span
    cdef int32_t lane, shift
    h.n_bins, h.coarse = 1, False
    for lane in range(LANES):
        span = s.batch.high[lane] - s.batch.low[lane]
        shift = bit_length(span // <uint32_t>budget)
        h.shift[lane] = shift
        h.n_bins = max(h.n_bins, (span >> shift) + 1)
        h.coarse |= shift != 0


cdef inline int32_t list_lanes(const Search* s, int32_t* lanes, int32_t least_span) noexcept nogil:
    cdef int32_t lane, n = 0
    for lane in range(s.batch.n_lanes):
        lanes[n] = lane
        n += s.batch.high[lane] - s.batch.low[lane] >= least_span
    return n


cdef inline void count_rows(Search* s, size_t start, size_t end, bint weighted,
                            int32_t* counts) noexcept nogil:
    """Histogram one run of rows. Lanes with two values are summed in a vector instead."""
    cdef int32_t[LANES] lanes, bins, upper_sums
    cdef int32_t j, w, n_lanes = list_lanes(s, lanes, 2), total = 0
    cdef const Keys* keys = s.keys
    cdef const Sample* samples = s.samples
    cdef Keys low = (<Keys*>s.batch.low)[0], shift = (<Keys*>s.histograms.shift)[0]
    cdef Keys upper = keys_all(0), place = (<Keys*>LANE_NUMBERS)[0]
    cdef size_t i
    for i in range(start, end):
        w = samples[i].count if weighted else 1
        total += w
        upper += ~keys_equal(keys[i], low) & keys_all(w)
        (<Keys*>bins)[0] = (keys[i] - low >> shift) * <int32_t>LANES + place
        for j in range(n_lanes):
            counts[bins[lanes[j]]] += w
    (<Keys*>upper_sums)[0] = upper
    for j in range(LANES):
        if s.batch.high[j] - s.batch.low[j] < 2:
            counts[j], counts[LANES + j] = total - upper_sums[j], upper_sums[j]


cdef void fill_classes(Search* s) noexcept nogil:
    """Leave running counts by class, and then by row if leaves have a least size."""
    cdef Histograms* h = &s.histograms
    cdef size_t k, b, n_bins = h.n_bins, n_planes = s.n_classes + (s.task.min_leaf > 1)
    cdef Keys* counts = <Keys*>h.counts
    cdef Keys* weights = counts + n_planes * n_bins
    cdef Keys running
    memset(counts, 0, (n_planes + 1) * n_bins * sizeof(Keys))
    for k in range(s.n_classes):
        count_rows(s, s.class_end[k - 1] if k else 0, s.class_end[k], True,
                   <int32_t*>(counts + k * n_bins))
        running = keys_all(0)
        for b in range(n_bins):
            running += counts[k * n_bins + b]
            counts[k * n_bins + b] = running
            weights[b] += running
    for b from 0 <= b < n_bins * LANES by REAL_LANES:
        (<Reals*>(h.left_weight + b))[0] = reals_from(<int32_t*>weights + b, 0)
    if s.task.min_leaf > 1:
        counts += s.n_classes * n_bins
        count_rows(s, 0, s.n, False, <int32_t*>counts)
        for b in range(1, n_bins):
            counts[b] += counts[b - 1]
        for b from 0 <= b < n_bins * LANES by REAL_LANES:
            (<Reals*>(h.left_rows + b))[0] = reals_from(<int32_t*>counts + b, 0)


cdef void measure_classes(Search* s, int32_t lane) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef size_t k, b, at
    cdef const int32_t* counts
    cdef Reals weight = reals_all(s.weight), zero = reals_all(0), total
    cdef Reals own, left_weight, d, reach, own_before, weight_before, d_before
    for k in range(s.n_terms):
        counts, total = h.counts + k * h.n_bins * LANES, reals_all(s.totals[k])
        own_before, weight_before, d_before = zero, zero, zero
        for b in range(h.n_bins):
            at = b * LANES + lane
            own, left_weight = reals_from(counts + at, 0), (<Reals*>(h.left_weight + at))[0]
            d = own * weight - total * left_weight
            add_term(h.imbalance + at, d * d, k)
            if h.coarse:
                reach = (reals_abs(d + d_before) + (own - own_before) * (weight - total - total)
                         + (left_weight - weight_before) * total)
                add_term(h.reach + at, reach * reach, k)
                own_before, weight_before, d_before = own, left_weight, d


cdef inline void add_term(double* sums, Reals term, size_t k) noexcept nogil:
    if k:
        term += (<Reals*>sums)[0]
    (<Reals*>sums)[0] = term


cdef void fill_targets(Search* s) noexcept nogil:
    cdef int32_t[LANES] lanes, bins
    cdef int32_t j, n_lanes = list_lanes(s, lanes, 1)
    cdef double* tallies = s.histograms.tallies
    cdef const double* pairs = s.pairs
    cdef const Keys* keys = s.keys
    cdef Keys low = (<Keys*>s.batch.low)[0], shift = (<Keys*>s.histograms.shift)[0]
    cdef Keys place = (<Keys*>LANE_NUMBERS)[0]
    cdef double w, amount
    cdef size_t i
    memset(tallies, 0, s.histograms.n_bins * LANES * 4 * sizeof(double))
    for i in range(s.n):
        w, amount = pairs[2 * i], pairs[2 * i + 1]
        (<Keys*>bins)[0] = ((keys[i] - low >> shift) * <int32_t>LANES + place) * 4
        for j in range(n_lanes):
            add_four(tallies + bins[lanes[j]], w, amount, fabs(amount), 1)


cdef void measure_targets(Search* s, int32_t lane) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef size_t b, at
    cdef Reals weight = reals_all(s.weight), total = reals_all(s.totals[0]), zero = reals_all(0)
    cdef Reals left_weight = zero, left_sum = zero, left_rows = zero, d_before = zero
    cdef Reals w, amount, size, rows, d, reach
    for b in range(h.n_bins):
        at = b * LANES + lane
        reals_pick_pairs(h.tallies + 4 * at, EVEN_NUMBERS, 0xFF, &w, &amount)
        reals_pick_pairs(h.tallies + 4 * at + 2, EVEN_NUMBERS, 0xFF, &size, &rows)
        left_weight += w
        left_sum += amount
        left_rows += rows
        d = left_sum * weight - total * left_weight
        reach = reals_abs(d + d_before) + size * weight + w * reals_abs(total)
        d_before = d
        (<Reals*>(h.left_weight + at))[0], (<Reals*>(h.left_rows + at))[0] = left_weight, left_rows
        (<Reals*>(h.left_sum + at))[0] = left_sum
        (<Reals*>(h.imbalance + at))[0], (<Reals*>(h.reach + at))[0] = d * d, reach * reach


cdef void scan_edges(Search* s, int32_t lane, double* gains, double* cuts,
                     double* bounds) noexcept nogil:
    """Find the best bin edge of some lanes, and turn `reach` into each bin's bound on the gain."""
    cdef Histograms* h = &s.histograms
    cdef size_t b, at
    cdef Reals weight = reals_all(s.weight), one = reals_all(1), none = reals_all(-1)
    cdef Reals least = reals_all(s.task.min_leaf), n = reals_all(s.n)
    cdef Reals steepest = reals_all(s.steepest * s.steepest), quarter = reals_all(0.25)
    cdef Reals best = none, best_bin = none, highest = none, first = one
    cdef Reals left, gain, rows, last, bound
    for b in range(h.n_bins):
        at = b * LANES + lane
        left = (<Reals*>(h.left_weight + at))[0]
        # NaN once all rows are on the left, which loses every comparison.
        gain = (<Reals*>(h.imbalance + at))[0] / (left * (weight - left))
        if s.task.min_leaf > 1:
            rows = (<Reals*>(h.left_rows + at))[0]
            gain = reals_if_less(reals_min(rows, n - rows), least, none, gain)
        best_bin = reals_if_less(best, gain, reals_all(b), best_bin)
        best = reals_max(gain, best)
        if h.coarse:
            last = left - one
            bound = quarter * (<Reals*>(h.reach + at))[0] / reals_min(
                first * (weight - first), last * (weight - last))
            # The outermost bins have tiny denominators, but few rows cannot gain much.
            rows = reals_min(last, weight - first)
            bound = reals_min(steepest * rows / (weight - rows), bound)
            bound = reals_if_less(last, first, none, bound)
            (<Reals*>(h.reach + at))[0] = bound
            highest = reals_max(bound, highest)
            first = left + one
    (<Reals*>(gains + lane))[0], (<Reals*>(cuts + lane))[0] = best, best_bin
    (<Reals*>(bounds + lane))[0] = highest


cdef inline void left_of_bin(Search* s, Left* left, int32_t lane, size_t b) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef size_t k, at = (b - 1) * LANES + lane
    clear_left(s, left, s.left_sums)
    if b == 0:
        return
    left.weight = h.left_weight[at]
    # Without a least leaf size, the rows only need to tell whether a side is empty.
    left.rows = <size_t>h.left_rows[at] if s.task.min_leaf > 1 else 0
    if s.n_classes == 0:
        left.sums[0] = h.left_sum[at]
        return
    for k in range(s.n_terms):
        left.sums[k] = h.counts[k * h.n_bins * LANES + at]


cdef void search_open_bins(Search* s, int32_t lane) noexcept nogil:
    """Sort and sweep the bins of one lane whose bound reaches the best gain so far."""
    cdef Histograms* h = &s.histograms
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t low = s.batch.low[lane], shift = h.shift[lane]
    cdef uint8_t* is_open = h.is_open
    cdef uint64_t* cells = s.cells
    cdef double needed = max(s.best.gain, 0.0) / BOUND_MARGIN
    cdef size_t i, b, start = 0, n_cells = 0
    cdef uint32_t key
    cdef Left left
    for b in range(h.n_bins):
        is_open[b] = h.reach[b * LANES + lane] >= needed
    for i in range(s.n):
        key = keys[i * LANES] - low
        cells[n_cells] = keyed(key, i)
        n_cells += is_open[key >> shift]
    cells = sort_keyed(cells, s.spare_cells, n_cells)
    while start < n_cells:
        b, i = cells[start] >> 32 >> shift, start + 1
        while i < n_cells and cells[i] >> 32 >> shift == b:
            i += 1
        if h.reach[b * LANES + lane] * BOUND_MARGIN >= s.best.gain:
            left_of_bin(s, &left, lane, b)
            sweep(s, &left, cells + start, i - start, s.batch.first_turn + lane, low)
        start = i


cdef void search_by_histograms(Search* s) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef double[LANES] gains, cuts, bounds
    cdef int32_t lane
    choose_bins(s)
    if h.n_bins == 1:
        return
    if s.n_classes:
        fill_classes(s)
    else:
        fill_targets(s)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        if s.n_classes:
            measure_classes(s, lane)
        else:
            measure_targets(s, lane)
        scan_edges(s, lane, gains, cuts, bounds)
    for lane in range(s.batch.n_lanes):
        cuts[lane] = s.batch.low[lane] + (cuts[lane] + 1) * (1 << h.shift[lane]) - 1
    offer_lanes(s, gains, cuts)
    for lane in range(s.batch.n_lanes):
        if h.shift[lane] and bounds[lane] >= max(s.best.gain, 0.0) / BOUND_MARGIN:
            search_open_bins(s, lane)
