# Small nodes: one sorting network sorts all lanes at once, and the scan runs across lanes.
# It wins while a node has too few rows to pay for clearing and scanning histograms.

cdef enum:
    # Timed on single trees of the benchmark tables; halving or doubling either moves 3% at most.
    ALWAYS_SORTED = 16
    MOST_SORTED = 128
    EXACT_NETWORKS = 32  # larger sizes share a network in steps of NETWORK_STEP
    NETWORK_STEP = 8
    MOST_SORTED_WEIGHT = 4096  # keeps the class imbalance below 2**53

cdef uint16_t* network_steps  # byte offsets of the two keys to order
cdef uint32_t[MOST_SORTED + 2] network_start
cdef list network_memory = []


cdef inline size_t network_size(size_t n) noexcept nogil:
    return n if n <= EXACT_NETWORKS else (n + NETWORK_STEP - 1) // NETWORK_STEP * NETWORK_STEP


cdef size_t write_network(size_t n, uint16_t* steps) noexcept nogil:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M). With NULL it only counts."""
    cdef size_t top = 1 << bit_length(n - 1) >> 1, p = top, q, r, distance, i, used = 0
    while p:
        q, r, distance = top, 0, p
        while distance:
            for i in range(n - distance):
                if i & p == r:
                    if steps != NULL:
                        steps[used] = i * sizeof(Keys)
                        steps[used + 1] = (i + distance) * sizeof(Keys)
                    used += 2
            distance, q, r = q - p, q // 2, p
        p //= 2
    return used


cdef int build_networks() except -1:
    global network_steps
    cdef size_t n
    for n in range(2, MOST_SORTED + 1):
        network_start[n + 1] = network_start[n]
        if network_size(n) == n:
            network_start[n + 1] += write_network(n, NULL)
    network_steps = <uint16_t*>scratch(network_memory, 2 * network_start[MOST_SORTED + 1])
    for n in range(2, MOST_SORTED + 1):
        if network_size(n) == n:
            write_network(n, network_steps + network_start[n])
    return 0


cdef inline void sort_lanes(Search* s) noexcept nogil:
    """Sort (rank, position) in every lane of `sorted_keys`."""
    cdef size_t i, size = network_size(s.n)
    cdef Keys* keys = s.sorted_keys
    cdef char* base = <char*>keys
    cdef int bits = s.position_bits
    cdef Keys a, b
    cdef Keys* first
    cdef Keys* second
    for i in range(s.n):
        keys[i] = s.keys[i] << bits | keys_all(i)
    if size > EXACT_NETWORKS:
        for i in range(NETWORK_STEP):
            keys[s.n + i] = keys_all(INT32_MAX)
    cdef const uint16_t* step = network_steps + network_start[size]
    cdef const uint16_t* end = network_steps + network_start[size + 1]
    while step < end:
        first, second = <Keys*>(base + step[0]), <Keys*>(base + step[1])
        a, b = first[0], second[0]
        first[0], second[0] = keys_min(a, b), keys_max(a, b)
        step += 2


cdef inline void keep_better(Reals gain, Reals rank, Reals next_rank, Reals* best,
                             Reals* cut) noexcept nogil:
    gain = reals_if_less(rank, next_rank, gain, reals_all(-1))
    cut[0] = reals_if_less(best[0], gain, rank, cut[0])
    best[0] = reals_max(gain, best[0])


cdef inline void scan_one_term(Search* s, int32_t lane, double* gains,
                               double* cuts) noexcept nogil:
    cdef const int32_t* keys = <int32_t*>s.sorted_keys + lane
    cdef int bits = s.position_bits
    cdef uint32_t mask = (1 << bits) - 1
    cdef size_t i, skipped = s.task.min_leaf - 1
    cdef Reals weight = reals_all(s.weight), total = reals_all(s.totals[0])
    cdef Reals left_weight = reals_all(0), left_sum = reals_all(0), w, amount, d
    cdef Reals best = reals_all(-1), cut = reals_all(0), rank, next_rank = reals_from(keys, bits)
    for i in range(s.n - s.task.min_leaf):
        reals_pick_pairs(s.pairs, keys + i * LANES, mask, &w, &amount)
        left_weight += w
        left_sum += amount
        rank, next_rank = next_rank, reals_from(keys + (i + 1) * LANES, bits)
        if i >= skipped:
            d = left_sum * weight - total * left_weight
            keep_better(d * d / (left_weight * (weight - left_weight)), rank, next_rank,
                        &best, &cut)
    (<Reals*>(gains + lane))[0], (<Reals*>(cuts + lane))[0] = best, cut


cdef inline void count_earlier(Search* s, int32_t lane) noexcept nogil:
    """For each sorted row of some lanes, the weight of its own class before it."""
    cdef const int32_t* keys = <int32_t*>s.sorted_keys + lane
    cdef int32_t* earlier = s.earlier + lane
    cdef int32_t* counts = s.histograms.counts
    cdef const uint32_t* rows = <uint32_t*>s.items
    cdef uint32_t row, mask = (1 << s.position_bits) - 1
    cdef size_t i, j
    memset(counts, 0, s.n_classes * REAL_LANES * sizeof(int32_t))
    for i in range(s.n - 1):
        for j in range(REAL_LANES):
            row = rows[keys[i * LANES + j] & mask]
            earlier[i * LANES + j] = counts[(row >> 16) + j]
            counts[(row >> 16) + j] += <uint16_t>row


cdef inline void scan_classes(Search* s, int32_t lane, double* gains, double* cuts) noexcept nogil:
    # With c the left class weights, sum(d**2) = W**2 c.c - 2 W W_l c.T + W_l**2 T.T,
    # and a row changes c.c and c.T in a step that does not depend on the class count.
    cdef const int32_t* keys = <int32_t*>s.sorted_keys + lane
    cdef int bits = s.position_bits
    cdef uint32_t mask = (1 << bits) - 1
    cdef size_t i, skipped = s.task.min_leaf - 1
    cdef double square = 0
    for i in range(s.n_classes):
        square += s.totals[i] * s.totals[i]
    cdef Reals weight = reals_all(s.weight), total_square = reals_all(square)
    cdef Reals left_weight = reals_all(0), own = reals_all(0), cross = reals_all(0)
    cdef Reals w, amount, before, imbalance
    cdef Reals best = reals_all(-1), cut = reals_all(0), rank, next_rank = reals_from(keys, bits)
    count_earlier(s, lane)
    for i in range(s.n - s.task.min_leaf):
        reals_pick_pairs(s.pairs, keys + i * LANES, mask, &w, &amount)
        before = reals_from(s.earlier + i * LANES + lane, 0)
        left_weight += w
        own += w * (before + before + w)
        cross += amount
        rank, next_rank = next_rank, reals_from(keys + (i + 1) * LANES, bits)
        if i >= skipped:
            imbalance = weight * weight * own + left_weight * (left_weight * total_square - cross)
            keep_better(imbalance / (left_weight * (weight - left_weight)), rank, next_rank,
                        &best, &cut)
    (<Reals*>(gains + lane))[0], (<Reals*>(cuts + lane))[0] = best, cut


cdef inline void pair_classes(Search* s) noexcept nogil:
    """Lay out each row's weight and class for the scans."""
    cdef const Sample* samples = s.samples
    cdef uint32_t* rows = <uint32_t*>s.items
    cdef size_t i, k, first_end = s.class_end[0]
    cdef double w
    if s.n_terms == 1:
        for i in range(s.n):
            s.pairs[2 * i] = samples[i].count
            s.pairs[2 * i + 1] = samples[i].count & -<uint32_t>(i < first_end)
        return
    for i in range(s.n):
        k, w = s.class_of_slot[samples[i].target.slot], samples[i].count
        s.pairs[2 * i], s.pairs[2 * i + 1] = w, 2 * s.weight * w * s.totals[k]
        rows[i] = k * REAL_LANES << 16 | samples[i].count


cdef inline void search_by_sorting(Search* s) noexcept nogil:
    cdef double[LANES] gains, cuts
    cdef int32_t lane
    sort_lanes(s)
    if s.n_classes:
        pair_classes(s)
    for lane from 0 <= lane < s.batch.n_lanes by REAL_LANES:
        if s.n_terms == 1:
            scan_one_term(s, lane, gains, cuts)
        else:
            scan_classes(s, lane, gains, cuts)
    offer_lanes(s, gains, cuts)
