# Large nodes: histograms of the ranks. A column with few values gets one bin each. Otherwise
# each bin bounds the gain inside it, and only bins that could hold the best split are sorted.
#
# The bound, with d, W and T as in state.pxi. Moving a row of weight w and amount a to the left
# adds a * W - w * T to a term's d. So across a bin, d goes from d_a to d_b in steps whose sizes
# sum to at most
#
#     length = W * sum(|a|) + |T| * sum(w).
#
# For a class, a is w or 0, and the sum is exactly own * (W - T) + (sum(w) - own) * T. Every d on
# the way has |d - d_a| + |d - d_b| <= length, so |2 d| <= |d_a + d_b| + length. That is `reach`.
# The gain's denominator W_l * (W - W_l) is concave, so it is least with one unit of the bin's
# weight on the left, or with all but one. Then gain <= sum(reach**2) / 4 / that denominator.
#
# Near either end of a column the denominator is tiny, and a second bound is tighter. A unit of
# weight moves d by at most `steepest`, and d is 0 at both ends. With r the weight of the lighter
# side, |d| <= steepest * r, so gain <= steepest**2 * r / (W - r).

cdef enum:
    MOST_BINS = 512
    FEWEST_BINS = 18
    TILE_ROWS = 128  # rows whose bins are worked out together

cdef double BOUND_MARGIN = 1 + 1e-9  # covers rounding in the bound


cdef inline size_t bin_budget(size_t n, size_t n_terms) noexcept nogil:
    """Scanning costs bins x terms and sorting costs rows / bins, so a square root balances them.

    On single trees of the benchmark tables, a factor of 10 or 100 was 2% slower than 32.
    """
    return min(MOST_BINS, max(FEWEST_BINS, <size_t>sqrt(32.0 * n / n_terms)))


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
    place_at_stride(h, keys, n, places, 1)


cdef inline void place_at_stride(const Bins* h, const Keys* keys, size_t n, Keys* places,
                                 int32_t stride) noexcept nogil:
    """(bin * LANES + lane) * stride for each key."""
    cdef Keys origin = (<Keys*>h.origin)[0], shift = (<Keys*>h.shift)[0], top = (<Keys*>h.top)[0]
    cdef Keys lanes = (<Keys*>LANE_NUMBERS)[0], bins
    cdef size_t i
    if not h.coarse:
        for i in range(n):
            places[i] = ((keys[i] - origin) * <int32_t>LANES + lanes) * stride
        return
    for i in range(n):
        bins = (keys[i] - origin >> shift) - keys_equal(keys[i], top)
        places[i] = (bins * <int32_t>LANES + lanes) * stride


cdef inline int32_t list_lanes(const Search* s, int32_t* lanes, int32_t least_span) noexcept nogil:
    cdef int32_t lane, n = 0
    for lane in range(s.batch.n_lanes):
        lanes[n] = lane
        n += s.batch.high[lane] - s.batch.low[lane] >= least_span
    return n


cdef inline void add_counts(int32_t* counts, const int32_t* places, const int32_t* lanes,
                            int32_t n_lanes, const Sample* samples, size_t n,
                            bint weighted) noexcept nogil:
    """Several lanes at a time, so that a run of rows in one bin does not stall on its last sum.
    Callers pass a constant `n_lanes`, which unrolls the inner loop."""
    cdef size_t[4] own
    cdef size_t i
    cdef int32_t w, j
    for j in range(n_lanes):
        own[j] = lanes[j]
    for i in range(n):
        w = samples[i].count if weighted else 1
        for j in range(n_lanes):
            counts[places[own[j]]] += w
        places += LANES


cdef inline void count_rows(Search* s, size_t start, size_t end, bint weighted,
                            int32_t* counts) noexcept nogil:
    """Histogram one run of rows."""
    cdef int32_t[LANES] lanes
    cdef int32_t j, n_lanes = list_lanes(s, lanes, 2)
    cdef const int32_t* places = <int32_t*>s.histograms.places
    cdef size_t first, n
    for first from start <= first < end by TILE_ROWS:
        n = min(<size_t>TILE_ROWS, end - first)
        if s.histograms.any_flags:
            count_flags(s, first, n, weighted, counts)
        if n_lanes:
            place_in_bins(&s.histograms.bins, s.keys + first, n, s.histograms.places)
        for j from 0 <= j < n_lanes by 4:
            if n_lanes - j >= 4:
                add_counts(counts, places, lanes + j, 4, s.samples + first, n, weighted)
            elif n_lanes - j == 3:
                add_counts(counts, places, lanes + j, 3, s.samples + first, n, weighted)
            elif n_lanes - j == 2:
                add_counts(counts, places, lanes + j, 2, s.samples + first, n, weighted)
            else:
                add_counts(counts, places, lanes + j, 1, s.samples + first, n, weighted)


cdef inline void count_flags(Search* s, size_t first, size_t n, bint weighted,
                             int32_t* counts) noexcept nogil:
    """Lanes with two values need no scattered writes: one vector sums them all."""
    cdef Keys low = (<Keys*>s.batch.low)[0], lower = keys_all(0), total = keys_all(0), w
    cdef Keys is_flag = keys_equal((<Keys*>s.batch.high)[0] - low, keys_all(1))
    cdef size_t i
    for i in range(first, first + n):
        w = keys_all(s.samples[i].count if weighted else 1)
        total += w
        lower += keys_equal(s.keys[i], low) & w
    (<Keys*>counts)[0] += lower & is_flag
    (<Keys*>counts)[1] += total - lower & is_flag


cdef void fill_classes(Search* s) noexcept nogil:
    """Leave running counts by class, and then by row if leaves have a least size."""
    cdef Histograms* h = &s.histograms
    cdef size_t k, b, n_bins = h.bins.n_bins, n_planes = s.n_classes + (s.task.min_leaf > 1)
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
        counts, total = h.counts + k * h.bins.n_bins * LANES, reals_all(s.totals[k])
        own_before, weight_before, d_before = zero, zero, zero
        for b in range(h.bins.n_bins):
            at = b * LANES + lane
            own, left_weight = reals_from(counts + at, 0), (<Reals*>(h.left_weight + at))[0]
            d = own * weight - total * left_weight
            add_term(h.imbalance + at, d * d, k)
            if h.bins.coarse:
                reach = (reals_abs(d + d_before) + (own - own_before) * (weight - total - total)
                         + (left_weight - weight_before) * total)
                add_term(h.reach + at, reach * reach, k)
                own_before, weight_before, d_before = own, left_weight, d


cdef inline void add_term(double* sums, Reals term, size_t k) noexcept nogil:
    if k:
        term += (<Reals*>sums)[0]
    (<Reals*>sums)[0] = term


cdef inline void add_targets(double* tallies, const uint32_t* offsets, const int32_t* lanes,
                             int32_t n_lanes, const double* pairs, size_t n,
                             bint in_full) noexcept nogil:
    """As `add_counts`. Sizes and rows are only needed for bounds and for a least leaf size."""
    cdef size_t[4] own
    cdef size_t i
    cdef int32_t j
    cdef double[2] pair
    for j in range(n_lanes):
        own[j] = lanes[j]
    for i in range(n):
        memcpy(pair, pairs + 2 * i, sizeof(pair))
        for j in range(n_lanes):
            if in_full:
                add_four(tallies + offsets[own[j]], pair[0], pair[1], fabs(pair[1]), 1)
            else:
                add_pair(tallies + offsets[own[j]], pair)
        offsets += LANES


cdef void fill_targets(Search* s) noexcept nogil:
    cdef int32_t[LANES] lanes
    cdef int32_t j, n_lanes = list_lanes(s, lanes, 1)
    cdef double* tallies = s.histograms.tallies
    cdef Keys* places = s.histograms.places
    cdef const double* pairs
    cdef bint in_full = s.histograms.bins.coarse or s.task.min_leaf > 1
    cdef size_t first, n
    memset(tallies, 0, s.histograms.bins.n_bins * LANES * 4 * sizeof(double))
    for first from 0 <= first < s.n by TILE_ROWS:
        n = min(<size_t>TILE_ROWS, s.n - first)
        place_at_stride(&s.histograms.bins, s.keys + first, n, places, 4)  # a tally is four sums
        pairs = s.pairs + 2 * first
        for j from 0 <= j < n_lanes by 4:
            if n_lanes - j >= 4:
                add_targets(tallies, <uint32_t*>places, lanes + j, 4, pairs, n, in_full)
            elif n_lanes - j == 3:
                add_targets(tallies, <uint32_t*>places, lanes + j, 3, pairs, n, in_full)
            elif n_lanes - j == 2:
                add_targets(tallies, <uint32_t*>places, lanes + j, 2, pairs, n, in_full)
            else:
                add_targets(tallies, <uint32_t*>places, lanes + j, 1, pairs, n, in_full)


cdef void measure_targets(Search* s, int32_t lane) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef size_t b, at
    cdef Reals weight = reals_all(s.weight), total = reals_all(s.totals[0]), zero = reals_all(0)
    cdef Reals left_weight = zero, left_sum = zero, left_rows = zero, d_before = zero
    cdef Reals w, amount, size, rows, d, reach
    for b in range(h.bins.n_bins):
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
    for b in range(h.bins.n_bins):
        at = b * LANES + lane
        left = (<Reals*>(h.left_weight + at))[0]
        # NaN once all rows are on the left, which loses every comparison.
        gain = (<Reals*>(h.imbalance + at))[0] / (left * (weight - left))
        if s.task.min_leaf > 1:
            rows = (<Reals*>(h.left_rows + at))[0]
            gain = reals_if_less(reals_min(rows, n - rows), least, none, gain)
        best_bin = reals_if_less(best, gain, reals_all(b), best_bin)
        best = reals_max(gain, best)
        if h.bins.coarse:
            last = left - one
            bound = quarter * (<Reals*>(h.reach + at))[0] / reals_min(
                first * (weight - first), last * (weight - last))
            # The outermost bins have tiny denominators, but few rows cannot gain much.
            rows = reals_min(last, weight - first)
            bound = reals_min(steepest * rows / (weight - rows), bound)
            bound = reals_if_less(last, first, none, bound)
            bound = reals_if_less(left, weight, bound, none) if b else none  # these hold one rank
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
        left.sums[k] = h.counts[k * h.bins.n_bins * LANES + at]


cdef void search_open_bins(Search* s, int32_t lane) noexcept nogil:
    """Sort and sweep the bins of one lane whose bound reaches the best gain so far."""
    cdef Histograms* h = &s.histograms
    cdef const int32_t* keys = <int32_t*>s.keys + lane
    cdef int32_t origin = h.bins.origin[lane], shift = h.bins.shift[lane], top = h.bins.top[lane]
    cdef uint8_t* is_open = h.is_open
    cdef uint64_t* items = s.items
    cdef double needed = max(s.best.gain, 0.0) / BOUND_MARGIN
    cdef size_t i, b, start = 0, n_items = 0
    cdef uint32_t key
    cdef Left left
    for b in range(h.bins.n_bins):
        is_open[b] = h.reach[b * LANES + lane] >= needed
    for i in range(s.n):
        key = keys[i * LANES] - origin
        items[n_items] = keyed(key, i)
        n_items += is_open[key >> shift] & (keys[i * LANES] != top)
    items = sort_keyed(items, s.spare_items, n_items)
    while start < n_items:
        b, i = key_of(items[start]) >> shift, start + 1
        while i < n_items and key_of(items[i]) >> shift == b:
            i += 1
        if h.reach[b * LANES + lane] * BOUND_MARGIN >= s.best.gain:
            left_of_bin(s, &left, lane, b)
            sweep(s, &left, items + start, i - start, s.batch.first_candidate + lane, origin)
        start = i


cdef void search_by_histograms(Search* s) noexcept nogil:
    cdef Histograms* h = &s.histograms
    cdef double[LANES] gains, cuts, bounds
    cdef int32_t lane
    choose_bins(&h.bins, &s.batch, min(h.most_bins - 2, bin_budget(s.n, s.n_terms)))
    h.any_flags = False
    for lane in range(LANES):
        h.any_flags |= s.batch.high[lane] - s.batch.low[lane] == 1
    if h.bins.n_bins == 1:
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
        cuts[lane] = min(s.batch.low[lane] + cuts[lane] * (1 << h.bins.shift[lane]),
                         s.batch.high[lane] - 1.0)
    offer_lanes(s, gains, cuts)
    for lane in range(s.batch.n_lanes):
        if h.bins.shift[lane] and bounds[lane] >= max(s.best.gain, 0.0) / BOUND_MARGIN:
            search_open_bins(s, lane)
