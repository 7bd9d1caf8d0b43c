# Small nodes: one sorting network sorts all lanes at once, and the scan runs across lanes.
# It wins while a node has too few rows to pay for clearing and scanning histograms.

cdef enum:
    # Timed on single trees of the benchmark tables; halving or doubling either moves 3% at most.
    ALWAYS_SORTED = 16
    MOST_SORTED = 128
    BLOCK = 8  # rows that are sorted in registers
    MOST_BLOCKS = 16
    MOST_SORTED_WEIGHT = 4096  # keeps the class imbalance below 2**53

# For each count of blocks, the byte offsets of the pairs of blocks to merge.
cdef uint16_t* network_steps
cdef uint32_t[MOST_BLOCKS + 2] network_start
cdef list network_memory = []


cdef size_t write_network(size_t n, uint16_t* steps) noexcept nogil:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M). With NULL it only counts."""
    cdef size_t top = 1 << bit_length(n - 1) >> 1, p = top, q, r, distance, i, used = 0
    while p:
        q, r, distance = top, 0, p
        while distance:
            for i in range(n - distance):
                if i & p == r:
                    if steps != NULL:
                        steps[used] = i * BLOCK * sizeof(Keys)
                        steps[used + 1] = (i + distance) * BLOCK * sizeof(Keys)
                    used += 2
            distance, q, r = q - p, q // 2, p
        p //= 2
    return used


cdef int build_networks() except -1:
    global network_steps
    cdef size_t n
    for n in range(2, MOST_BLOCKS + 1):
        network_start[n + 1] = network_start[n] + write_network(n, NULL)
    network_steps = <uint16_t*>scratch(network_memory, 2 * network_start[MOST_BLOCKS + 1])
    for n in range(2, MOST_BLOCKS + 1):
        write_network(n, network_steps + network_start[n])
    return 0


cdef inline void order_keys(Keys* keys, size_t i, size_t j) noexcept nogil:
    keys[i], keys[j] = keys_min(keys[i], keys[j]), keys_max(keys[i], keys[j])


cdef inline void sort_four(Keys* keys) noexcept nogil:
    order_keys(keys, 0, 1)
    order_keys(keys, 2, 3)
    order_keys(keys, 0, 2)
    order_keys(keys, 1, 3)
    order_keys(keys, 1, 2)


cdef inline void sort_block(Keys* keys) noexcept nogil:
    cdef size_t i
    sort_four(keys)
    sort_four(keys + 4)
    for i in range(4):
        order_keys(keys, i, i + 4)
    for i in range(2, 4):
        order_keys(keys, i, i + 2)
    for i in range(3):
        order_keys(keys, 2 * i + 1, 2 * i + 2)


cdef inline void merge_blocks(Keys* lower, Keys* upper) noexcept nogil:
    """Batcher's odd-even merge. In place of a comparison, it makes any network sort blocks."""
    cdef Keys[2 * BLOCK] keys
    cdef size_t i
    for i in range(BLOCK):
        keys[i], keys[BLOCK + i] = keys_min(lower[i], upper[i]), keys_max(lower[i], upper[i])
    for i in range(4, 8):
        order_keys(keys, i, i + 4)
    for i in range(3):
        order_keys(keys, 4 * i + 2, 4 * i + 4)
        order_keys(keys, 4 * i + 3, 4 * i + 5)
    for i in range(7):
        order_keys(keys, 2 * i + 1, 2 * i + 2)
    for i in range(BLOCK):
        lower[i] = keys[i]
    for i in range(BLOCK):
        upper[i] = keys[BLOCK + i]


cdef inline Keys sort_key(const Keys* ranks, size_t position, size_t n, int bits) noexcept nogil:
    """Rank, then position. Past the node's `n` rows, a key that sorts last."""
    return keys_max(<Keys>(<Words>ranks[position] << bits) | keys_all(position),
                    keys_all(INT32_MAX if position >= n else -INT32_MAX))


cdef inline void sort_lanes(Search* s) noexcept nogil:
    """Sort (rank, position) in every lane of `sorted_keys`."""
    cdef size_t i, first, n = s.n, n_blocks = (n + BLOCK - 1) // BLOCK
    cdef const Keys* ranks = s.keys
    cdef Keys* keys = s.sorted_keys
    cdef int bits = s.position_bits
    if n <= 4:
        for i in range(4):
            keys[i] = sort_key(ranks, i, n, bits)
        sort_four(keys)
        return
    for i in range(n):
        keys[i] = <Keys>(<Words>ranks[i] << bits) | keys_all(i)
    for i in range(BLOCK - 1):
        keys[n + i] = keys_all(INT32_MAX)
    for first from 0 <= first < n by BLOCK:
        sort_block(keys + first)
    for i from network_start[n_blocks] <= i < network_start[n_blocks + 1] by 2:
        merge_blocks(<Keys*>(<char*>keys + network_steps[i]),
                     <Keys*>(<char*>keys + network_steps[i + 1]))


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
    cdef int32_t* earlier = s.small.earlier + lane
    cdef int32_t* counts = s.small.seen
    cdef const RowClass* rows = s.small.classes
    cdef RowClass row
    cdef uint32_t mask = (1 << s.position_bits) - 1
    cdef size_t i, j
    memset(counts, 0, s.n_classes * REAL_LANES * sizeof(int32_t))
    for i in range(s.n - 1):
        for j in range(REAL_LANES):
            row = rows[keys[i * LANES + j] & mask]
            earlier[i * LANES + j] = counts[row.first_seen + j]
            counts[row.first_seen + j] += row.count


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
        before = reals_from(s.small.earlier + i * LANES + lane, 0)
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
        s.small.classes[i] = RowClass(k * REAL_LANES, samples[i].count)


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
