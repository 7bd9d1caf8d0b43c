# Large nodes: histograms of the ranks. A column with few values gets one bin each. Otherwise
# each bin bounds the gain inside it, and only bins that could hold the best split are sorted.
#
# The bound, with d, W and T as in state.pxi. Moving a row of weight w and amount a to the left
# adds a * W - w * T to a term's d. So across a bin, d goes from d_a to d_b in steps whose sizes
# sum to at most
#
#     length = W * sum(|a - w * T / W|).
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
    OPEN_WORDS = 16  # a bit for each
    FEWEST_BINS = 32
    STRIPS_TOGETHER = 8  # whose edges are all scored before any bin is opened
    MOST_PLACED = 96  # open rows that are sorted by counting

cdef double BOUND_MARGIN = 1 + 1e-9  # covers rounding in the bound

cdef struct Histograms:
    # The bins of some strips lie end to end, and make a plane. After a strip's bins come its
    # copies of them, which rows take in turn.
    size_t most_bins, plane
    int32_t* places  # [strip, row of one tile]: where its bin lies
    int32_t* draws  # of one tile's rows
    int32_t* counts  # a plane for each class, then one of rows if leaves have a least size
    double* tallies  # regression: a plane of summed `Search.pairs`
    # By bin, for the split at its upper edge. `counts` becomes running sums too.
    int32_t* weights
    double* left_weight
    double* left_sum
    double* lengths  # regression: of the bin's own rows, over W
    double* gains


cdef int reserve_histograms(Histograms* h, const Task* task, list memory) except -1:
    h.most_bins = min(MOST_BINS, max(FEWEST_BINS, (1 << 16) // (task.n_slots + 1) & ~15))
    cdef size_t plane = h.most_bins * STRIPS_TOGETHER + 16  # bounds read one place before a bin
    h.places = <int32_t*>scratch(memory, 4 * TILE_ROWS * sizeof(int32_t))
    h.draws = <int32_t*>scratch(memory, (TILE_ROWS + LANES) * sizeof(int32_t))
    h.counts = <int32_t*>zeroed(memory, (task.n_slots + 1) * plane * sizeof(int32_t)) + 16
    h.tallies = <double*>scratch(memory, 2 * plane * sizeof(double))
    h.weights = <int32_t*>scratch(memory, MOST_BINS * sizeof(int32_t))
    h.left_weight = <double*>zeroed(memory, plane * sizeof(double)) + 16
    h.left_sum = <double*>zeroed(memory, plane * sizeof(double)) + 16
    h.lengths = <double*>zeroed(memory, plane * sizeof(double))
    h.gains = <double*>scratch(memory, MOST_BINS * sizeof(double))
    return 0


cdef inline void lay_out_bins(const Search* s, Histograms* h, Strip** strips,
                              size_t n) noexcept nogil:
    """Scanning costs bins x terms and sorting costs rows / bins, so a square root balances them.

    The lowest and highest rank get bins of their own: zeros, gaps and caps pile up there. A run of
    rows in one bin would wait for each sum in turn, so few bins get copies.
    """
    cdef double rows_per_term = <double><int64_t>s.n / <int64_t>s.n_terms
    cdef size_t wanted = round_up(<int64_t>sqrt(32 * rows_per_term), 16)
    cdef uint32_t span, budget = min(h.most_bins, max(<size_t>FEWEST_BINS, wanted)) - 2
    cdef size_t j, n_bins, room = min(h.most_bins, <size_t><int64_t>(rows_per_term / 4))
    cdef int32_t shift
    cdef Strip* strip
    h.plane = 0
    for j in range(n):
        strip = strips[j]
        span = <uint32_t>strip.high - <uint32_t>strip.low
        shift = max(0, bit_length(span) - bit_length(budget))
        shift += span >> shift >= budget
        strip.shift, strip.origin = shift, strip.low + 1 - (1 << shift)
        strip.top = strip.high if shift else INT32_MAX
        strip.n_bins = (span >> shift) + 1 + 2 * (shift != 0)
        n_bins = round_up(strip.n_bins, LANES)
        strip.first_bin, strip.n_copies = h.plane, 1 << (2 * n_bins <= room) + (4 * n_bins <= room)
        h.plane += n_bins * strip.n_copies


cdef inline Keys bins_of(const Strip* strip, Keys ranks) noexcept nogil:
    return (ranks - strip.origin >> strip.shift) - keys_equal(ranks, keys_all(strip.top))


cdef inline void place_tile(Histograms* h, Strip** strips, size_t n_strips, size_t first, size_t n,
                            int field_bits) noexcept nogil:
    cdef Strip strip
    cdef Keys start
    cdef int32_t* places
    cdef size_t i, j
    for j in range(n_strips):
        strip, places = strips[j][0], h.places + j * TILE_ROWS
        start = (keys_at(LANE_NUMBERS) & <int32_t>(strip.n_copies - 1)) * <int32_t>round_up(
            strip.n_bins, LANES) + <int32_t>strip.first_bin
        for i from 0 <= i < n by LANES:
            store_keys(places + i,
                       bins_of(&strip, keys_at(strip.ranks + first + i)) + start << field_bits)


cdef enum Addend:
    DRAWS, ONE, PAIR


cdef inline void add_some(void* sums, const int32_t* places, size_t n_strips, const void* rows,
                          size_t first, size_t n, Addend addend) noexcept nogil:
    """All places are read first, since a load waits for the addresses of earlier stores."""
    cdef uint32_t[4][4] own
    cdef int32_t[4] draws
    cdef double[2] pair
    cdef size_t i, j
    for i in range(n):
        draws[i] = (<const Sample*>rows)[first + i].count if addend == DRAWS else 1
        for j in range(n_strips):
            own[i][j] = places[j * TILE_ROWS + first + i]
    for i in range(n):
        if addend == PAIR:
            memcpy(pair, <const double*>rows + 2 * (first + i), sizeof(pair))
        for j in range(n_strips):
            if addend == PAIR:
                add_pair(<double*>sums + own[i][j], pair)
            else:
                (<int32_t*>sums)[own[i][j]] += draws[i]


cdef inline void add_rows(void* sums, const int32_t* places, size_t n_strips, const void* rows,
                          size_t n, Addend addend) noexcept nogil:
    cdef size_t i, step = 4 if addend == PAIR and n_strips < 4 or n_strips == 1 else 2
    for i from 0 <= i < n & -step by step:
        add_some(sums, places, n_strips, rows, i, step, addend)
    for i in range(n & -step, n):
        add_some(sums, places, n_strips, rows, i, 1, addend)


cdef inline void add_run(void* sums, const int32_t* places, size_t n_strips, const void* rows,
                         size_t n, Addend addend) noexcept nogil:
    """Up to four strips at a time. A constant count unrolls the inner loop."""
    if n_strips == 4:
        add_rows(sums, places, 4, rows, n, addend)
    elif n_strips == 3:
        add_rows(sums, places, 3, rows, n, addend)
    elif n_strips == 2:
        add_rows(sums, places, 2, rows, n, addend)
    else:
        add_rows(sums, places, 1, rows, n, addend)


cdef void fill_bins(const Search* s, Histograms* h, Strip** strips, size_t n_strips) noexcept nogil:
    cdef size_t first, last, start, end, k = 0
    for first from 0 <= first < s.n by TILE_ROWS:
        start, last = first, min(first + TILE_ROWS, s.n)
        if s.n_classes == 0:
            place_tile(h, strips, n_strips, first, last - first, 1)
            add_run(h.tallies, h.places, n_strips, s.pairs + 2 * first, last - first, PAIR)
        if s.n_classes or s.task.min_leaf > 1:
            place_tile(h, strips, n_strips, first, last - first, 0)
        while s.n_classes and start < last:
            end = min(last, s.class_end[k])
            add_run(h.counts + k * h.plane, h.places + (start - first), n_strips,
                    s.samples + start, end - start, DRAWS)
            start, k = end, k + (end == s.class_end[k])
        if s.task.min_leaf > 1:
            add_run(h.counts + s.n_classes * h.plane, h.places, n_strips, NULL, last - first, ONE)


cdef void count_flags(const Search* s, Histograms* h, Strip** strips, size_t n) noexcept nogil:
    """Classes in strips of two values need no scattered writes, but only sums."""
    cdef Keys[STRIPS_TOGETHER] lower
    cdef Keys total, low
    cdef const Sample* samples = s.samples
    cdef const int32_t* ranks
    cdef int32_t* draws = h.draws
    cdef int32_t* counts
    cdef size_t i, j, k, first, n_rows, start = 0
    for k in range(s.n_classes):
        memset(lower, 0, sizeof(lower))
        for first from start <= first < s.class_end[k] by TILE_ROWS:
            n_rows = min(<size_t>TILE_ROWS, s.class_end[k] - first)
            for i in range(n_rows):
                draws[i] = samples[first + i].count
            store_keys(draws + n_rows, keys_all(0))
            for j in range(n):
                total, low, ranks = lower[j], keys_all(strips[j].low), strips[j].ranks + first
                for i from 0 <= i < n_rows by LANES:
                    total += keys_at(draws + i) & keys_equal(keys_at(ranks + i), low)
                lower[j] = total
        for j in range(n):
            counts = h.counts + k * h.plane + strips[j].first_bin
            counts[0] = keys_sum(lower[j])
            counts[1] = <int32_t>s.totals[k] - counts[0]
        start = s.class_end[k]


cdef inline void fill_histograms(const Search* s, Histograms* h, Strip** strips,
                                 size_t n) noexcept nogil:
    cdef Strip* flags[STRIPS_TOGETHER]
    cdef Strip* others[STRIPS_TOGETHER]
    cdef bint by_sums = s.task.min_leaf == 1 and 0 < 32 * s.n_classes <= s.n, is_flag
    cdef size_t j, n_flags = 0, n_others = 0, half
    memset(h.counts, 0, (s.n_classes + (s.task.min_leaf > 1)) * h.plane * sizeof(int32_t))
    if s.n_classes == 0:
        memset(h.tallies, 0, 2 * h.plane * sizeof(double))
    for j in range(n):
        flags[n_flags] = others[n_others] = strips[j]
        is_flag = by_sums & (strips[j].n_bins == 2)
        n_flags, n_others = n_flags + is_flag, n_others + (not is_flag)
    half = n_others // 2 if n_others > 4 else 0
    if n_flags:
        count_flags(s, h, flags, n_flags)
    if half:
        fill_bins(s, h, others, half)
    if n_others:
        fill_bins(s, h, others + half, n_others - half)


cdef inline void accumulate(int32_t* counts, const Strip* strip, int32_t* weights,
                            bint first_class) noexcept nogil:
    """Turn one plane of a strip's bins into running sums, and add those to any `weights`."""
    cdef size_t b, copy, n_bins = round_up(strip.n_bins, LANES), n_copies = strip.n_copies
    cdef Keys own, running = keys_all(0)
    for b from 0 <= b < n_bins by LANES:
        own = keys_at(counts + b)
        for copy in range(1, n_copies):
            own += keys_at(counts + copy * n_bins + b)
        own = keys_running(own)
        store_keys(counts + b, own + running)
        if weights != NULL:
            store_keys(weights + b, own + running + (
                keys_at(weights + b) & -<int32_t>(not first_class)))
        running += keys_last(own)


cdef inline void score_class_edges(const Search* s, Histograms* h,
                                   const Strip* strip) noexcept nogil:
    cdef int32_t* counts = h.counts + strip.first_bin
    cdef size_t b, k, plane = h.plane, n_terms = s.n_terms
    cdef Reals weight = reals_all(s.weight), left, d, imbalance
    for k in range(s.n_classes):
        accumulate(counts + k * plane, strip, h.weights, k == 0)
    for b from 0 <= b < strip.n_bins by REAL_LANES:
        left, imbalance = reals_from(h.weights + b, 0), reals_all(0)
        for k in range(n_terms):
            d = reals_from(counts + k * plane + b, 0) * weight - reals_all(s.totals[k]) * left
            imbalance += d * d
        store_reals(h.left_weight + strip.first_bin + b, left)
        store_reals(h.gains + b, imbalance / (left * (weight - left)))


cdef inline void score_target_edges(const Search* s, Histograms* h,
                                    const Strip* strip) noexcept nogil:
    cdef size_t b, copy, at, n_bins = round_up(strip.n_bins, LANES), first = strip.first_bin
    cdef Reals weight = reals_all(s.weight), total = reals_all(s.totals[0])
    cdef Reals drift = reals_all(s.drift), rounder = reals_all(ROUNDER)
    cdef Reals left = reals_all(0), left_sum = left, sized, amount, w, more, d
    for b from 0 <= b < strip.n_bins by REAL_LANES:
        at = first + b
        reals_from_neighbours(h.tallies + 2 * at, &sized, &amount)
        for copy in range(1, strip.n_copies):
            reals_from_neighbours(h.tallies + 2 * (at + copy * n_bins), &w, &more)
            sized, amount = sized + w, amount + more
        w = sized + rounder - rounder
        # Each addition may have lost half a last digit of the weight from the size.
        store_reals(h.lengths + at, (sized - w) * (1 / SIZE_UNIT) + w * (drift + 32 * w))
        left = reals_last(left) + reals_running(w)
        left_sum = reals_last(left_sum) + reals_running(amount)
        d = left_sum * weight - total * left
        store_reals(h.left_weight + at, left)
        store_reals(h.left_sum + at, left_sum)
        store_reals(h.gains + b, d * d / (left * (weight - left)))


cdef inline void offer_edges(Search* s, Histograms* h, const Strip* strip) noexcept nogil:
    """An edge with an empty side has the gain NaN, which loses every comparison."""
    cdef int32_t* left_rows = h.counts + s.n_classes * h.plane + strip.first_bin
    cdef Reals best = reals_all(-1), rows
    cdef size_t b
    if s.n_classes:
        score_class_edges(s, h, strip)
    else:
        score_target_edges(s, h, strip)
    if s.task.min_leaf > 1:
        accumulate(left_rows, strip, NULL, False)
        for b from 0 <= b < strip.n_bins by REAL_LANES:
            rows = reals_from(left_rows + b, 0)
            store_reals(h.gains + b, reals_if_less(
                reals_min(rows, reals_all(s.n) - rows), reals_all(s.task.min_leaf), best,
                reals_at(h.gains + b)))
    for b from 0 <= b < strip.n_bins by REAL_LANES:
        best = reals_max(reals_at(h.gains + b), best)
    cdef double gain = reals_highest(best)
    if gain <= s.best.gain:  # earlier candidates win ties
        return
    b = 0
    while not reals_bits_at_most(reals_all(gain), reals_at(h.gains + b)):
        b += REAL_LANES
    b += lowest_bit(reals_bits_at_most(reals_all(gain), reals_at(h.gains + b)))
    s.best.gain, s.best.candidate = gain, strip.candidate
    s.best.cut = min(strip.low + <int64_t>(b << strip.shift), strip.high - 1)


cdef inline Reals reach_of_bins(const Search* s, const Histograms* h, size_t at, Reals before,
                                Reals after) noexcept nogil:
    """sum(reach**2), given the left weight at both edges."""
    cdef Reals weight = reals_all(s.weight), total, own, own_before, reach, squares = reals_all(0)
    cdef size_t k
    if s.n_classes == 0:
        own = reals_at(h.left_sum + at - 1) + reals_at(h.left_sum + at)
        reach = (reals_abs(own * weight - reals_all(s.totals[0]) * (before + after))
                 + reals_at(h.lengths + at) * weight)
        return reach * reach
    for k in range(s.n_terms):
        total, own = reals_all(s.totals[k]), reals_from(h.counts + k * h.plane + at, 0)
        own_before = reals_from(h.counts + k * h.plane + at - 1, 0)
        reach = (reals_abs((own + own_before) * weight - total * (before + after))
                 + (own - own_before) * (weight - total - total) + (after - before) * total)
        squares += reach * reach
    return squares


cdef inline bint mark_open_bins(const Search* s, const Histograms* h, const Strip* strip,
                                uint32_t* is_open) noexcept nogil:
    """Set a bit for each bin whose bound reaches the best gain so far. False if there is none."""
    cdef Reals needed = reals_all(max(s.best.gain, 0.0) / BOUND_MARGIN), one = reals_all(1)
    cdef Reals weight = reals_all(s.weight), steepest = reals_all(s.steepest * s.steepest)
    cdef Reals before, after, first, last, lighter, least
    cdef uint32_t bits, any_bits = 0
    cdef size_t b, at
    memset(is_open, 0, OPEN_WORDS * sizeof(uint32_t))
    for b from 0 <= b < strip.n_bins by REAL_LANES:
        at = strip.first_bin + b
        before, after = reals_at(h.left_weight + at - 1), reals_at(h.left_weight + at)
        first, last = before + one, after - one
        least = reals_min(first * (weight - first), last * (weight - last))
        lighter = reals_min(last, weight - first)
        bits = (reals_bits_at_most(needed * 4 * least, reach_of_bins(s, h, at, before, after))
                & reals_bits_at_most(needed * (weight - lighter), steepest * lighter)
                & reals_bits_at_most(first, last)
                # The first bin and the last hold one rank each.
                & reals_bits_at_most(after, weight - one) & (~1 if b == 0 else ~0))
        is_open[b // 32] |= bits << b % 32
        any_bits |= bits
    return any_bits != 0


cdef inline size_t list_open_rows(Search* s, Strip strip, const int32_t* is_open) noexcept nogil:
    """Put keyed(rank - origin, position) in `items` for the rows whose bin has its bit set."""
    cdef uint64_t* items = s.items
    cdef size_t i, first, count, n = s.n, n_items = 0
    cdef uint64_t found
    cdef Keys own, words
    for first from 0 <= first < n by 64:
        found, count = 0, min(<size_t>64, n - first)
        for i from 0 <= i < count by LANES:
            own = bins_of(&strip, keys_at(strip.ranks + first + i))
            words = own >> 5
            words = keys_pick_near(is_open, <int32_t*>&words, OPEN_WORDS // LANES)
            found |= <uint64_t>keys_bits(<Keys>(<Words>words << <Words>(~own & 31)) >> 31) << i
        found &= ~<uint64_t>0 >> (64 - count)
        while found:
            i = first + lowest_bit(found)
            items[n_items] = keyed(strip.ranks[i] - strip.origin, i)
            n_items += 1
            found &= found - 1
    return n_items


cdef inline uint64_t* sort_open_rows(Search* s, const Strip* strip, size_t n) noexcept nogil:
    """A few rows find their places by counting the smaller ones, a vector at a time."""
    cdef int32_t[MOST_PLACED + LANES] keys, places
    cdef Keys own, smaller
    cdef size_t i, j
    if n > MOST_PLACED or strip.high - strip.origin >> 24:
        return sort_keyed(s.items, s.spare_items, n)
    for i in range(n):
        keys[i] = key_of(s.items[i]) << 7 | i
    for i from 0 <= i < n by LANES:
        own, smaller = keys_at(keys + i), keys_all(0)
        for j in range(n):
            smaller -= keys_less(keys_all(keys[j]), own)
        store_keys(places + i, smaller)
    for i in range(n):
        s.spare_items[places[i]] = s.items[i]
    return s.spare_items


cdef inline void left_of_bin(Search* s, const Histograms* h, Left* left, size_t at) noexcept nogil:
    cdef size_t k
    left.weight, left.sums = h.left_weight[at - 1], s.left_sums
    # Without a least leaf size, the rows only need to tell whether a side is empty.
    left.rows = h.counts[s.n_classes * h.plane + at - 1] if s.task.min_leaf > 1 else 0
    left.sums[0] = h.left_sum[at - 1]
    for k in range(s.n_classes):
        left.sums[k] = h.counts[k * h.plane + at - 1]


cdef void search_open_bins(Search* s, const Histograms* h, const Strip* strip) noexcept nogil:
    cdef uint32_t[OPEN_WORDS] is_open
    cdef size_t i, b, start = 0
    cdef Left left
    if not mark_open_bins(s, h, strip, is_open):
        return
    cdef size_t n_items = list_open_rows(s, strip[0], <int32_t*>is_open)
    cdef const uint64_t* items = sort_open_rows(s, strip, n_items)
    while start < n_items:
        b, i = key_of(items[start]) >> strip.shift, start + 1
        while i < n_items and key_of(items[i]) >> strip.shift == b:
            i += 1
        left_of_bin(s, h, &left, strip.first_bin + b)
        sweep(s, &left, items + start, i - start, strip.candidate, strip.origin)
        start = i


cdef void search_together(Search* s, Histograms* h, Strip** strips, size_t n) noexcept nogil:
    cdef size_t j
    lay_out_bins(s, h, strips, n)
    fill_histograms(s, h, strips, n)
    for j in range(n):
        offer_edges(s, h, strips[j])
    for j in range(n):
        if strips[j].shift:
            search_open_bins(s, h, strips[j])


cdef void search_strips(Search* s, Histograms* h, Strips* strips) noexcept nogil:
    cdef Strip* varying[MOST_STRIPS]
    cdef size_t j, n = 0
    for j in range(strips.n):
        varying[n] = &strips.each[j]
        n += strips.each[j].low < strips.each[j].high
    for j from 0 <= j < n by STRIPS_TOGETHER:
        search_together(s, h, varying + j, min(<size_t>STRIPS_TOGETHER, n - j))
