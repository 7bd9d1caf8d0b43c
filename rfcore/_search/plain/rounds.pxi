# One round of a group: each lane takes one candidate of one node. A network sorts all lanes, and
# one scan finds each lane's best cut. So the lanes are full however few candidates a node has.

cdef inline void read_ranks(const Search* s, Group* g, const int32_t* owners,
                            const Keys* fields) noexcept nogil:
    """`fields` are the first of each lane's `Column`."""
    cdef Keys shift = fields[1], mask = fields[2]
    cdef Keys at = (fields[0] >> 2) * <int32_t>LANES + keys_at(owners)
    cdef Keys* keys = g.keys
    cdef const int32_t* packed = s.task.packed
    cdef size_t i, longest = g.longest, row_bytes = 4 * s.task.row_words, n_words = g.n_words
    if n_words == 4:
        for i in range(longest):
            keys[i] = keys_pick_near(<int32_t*>(g.words + 4 * i), <int32_t*>&at, 4) >> shift & mask
    elif n_words:
        for i in range(longest):
            keys[i] = keys_pick_near(<int32_t*>(g.words + n_words * i), <int32_t*>&at,
                                     n_words) >> shift & mask
    else:
        for i in range(longest):
            keys[i] = keys_pick_near(<int32_t*>&g.steps[i].row, owners, 1)
        for i in range(longest):
            keys[i] = keys_from_bytes(packed, row_bytes, <int32_t*>&keys[i],
                                      <int32_t*>fields) >> shift & mask


cdef void rank_levels(const Search* s, Group* g, const int32_t* owners, const int32_t* columns,
                      size_t n_lanes) noexcept nogil:
    """Put the lanes that hold categories in this tree's order."""
    cdef int32_t[LANES] digits, looked_up
    cdef Column column
    cdef int32_t* keys
    cdef size_t i, j, lane, n = 0
    for lane in range(LANES):
        digits[lane], looked_up[n] = s.columns[columns[lane]].rank_digits, lane
        n += (s.columns[columns[lane]].first_level >= 0) & (digits[lane] < 0) & (lane < n_lanes)
    cdef Keys small = keys_at(digits), other = small >> 31
    for i in range(g.longest if keys_any(~other) else 0):
        g.keys[i] = keys_if(other, g.keys[i], small >> ((g.keys[i] & 7) << 2) & 7)
    for j in range(n):
        lane = looked_up[j]
        column, keys = s.columns[columns[lane]], <int32_t*>g.keys + lane
        for i in range(g.longest):
            keys[i * LANES] = level_rank(s, &column, keys[i * LANES],
                                         in_lane(&g.steps[i].row, owners[lane]))


cdef void load_round(const Search* s, Group* g, const int32_t* owners, const int32_t* columns,
                     const int32_t* gaps_first, size_t n_lanes) noexcept nogil:
    """Fill `keys` with rank and position. Steps past a node's rows get the highest rank."""
    cdef Keys[4] fields
    cdef Keys* keys = g.keys
    cdef Keys is_gap, has_gaps = keys_all(0)
    cdef Keys n_rows = keys_pick_near(<int32_t*>&g.n_rows, owners, 1)
    cdef size_t i, longest = g.longest
    cdef int bits = s.position_bits
    keys_from_table(s.columns, sizeof(Column), columns, fields)
    read_ranks(s, g, owners, fields)
    if s.task.n_level_slots:
        rank_levels(s, g, owners, columns, n_lanes)
    if s.task.any_gaps:
        keys_from_table(&s.columns.gap_rank, sizeof(Column), columns, fields)
        for i in range(longest):
            is_gap = keys_equal(keys[i], fields[0])
            has_gaps |= is_gap
            keys[i] |= is_gap & keys_at(gaps_first)
    g.has_gaps = has_gaps
    for i in range(longest):
        keys[i] = <Keys>(<Words>keys_if(keys_less(keys_all(i), n_rows), keys[i],
                                        keys_all(INT32_MAX >> bits)) << bits) | keys_all(i)


cdef inline void mark_cuts(const Search* s, Group* g, const int32_t* owners,
                           int field_bits) noexcept nogil:
    """For each sorted row, where its node's tables hold it, and its key if a cut may follow."""
    cdef const Keys* keys = g.keys
    cdef Keys* picks = g.picks
    cdef Keys* marks = g.marks
    cdef int bits = s.position_bits
    cdef int32_t mask = (1 << bits) - 1, min_leaf = s.task.min_leaf
    cdef Keys owner = keys_at(owners), none = keys_all(INT32_MIN)
    cdef Keys n_cuts = keys_pick_near(<int32_t*>&g.n_rows, owners, 1) - min_leaf
    cdef size_t i
    for i in range(g.longest - 1):
        picks[i] = (keys[i] & mask) * <int32_t>LANES + owner << field_bits
        marks[i] = keys_if(keys_less(keys[i] | mask, keys[i + 1]) & keys_less(keys_all(i), n_cuts),
                           keys[i], none)
    for i in range(min(g.longest, <size_t>min_leaf) - 1):
        marks[i] = none


cdef inline void keep_better(Reals gain, const int32_t* marks, Reals* best,
                             Reals* best_cut) noexcept nogil:
    cdef Reals cut = reals_from(marks, 0)
    gain = reals_if_less(reals_all(INT32_MIN), cut, gain, reals_all(-1))
    best_cut[0], best[0] = reals_if_less(best[0], gain, cut, best_cut[0]), reals_max(gain, best[0])


cdef inline void sum_class_steps(Group* g) noexcept nogil:
    """With c the left class weights, sum(d**2) = W**2 c.c - 2 W W_l c.T + W_l**2 T.T. Leave W_l,
    c.c and c.T after each step in `sums`. A row adds w (2 c_k + w) to c.c, and w T_k to c.T."""
    cdef Keys* rows = g.picks
    cdef Keys* sums = g.sums
    cdef Keys w, own, seen, left = keys_all(0), squares = left, products = left
    cdef size_t i, k, n_steps = g.longest - 1
    for i in range(n_steps):
        rows[i] = keys_pick(<int32_t*>g.classes, <int32_t*>&rows[i])
    for k in range(g.most_classes):
        seen = keys_all(0)
        for i in range(n_steps):
            own = keys_equal(rows[i] >> 2 * <int>FIELD_BITS, keys_all(k))
            sums[3 * i + 1] = keys_if(own, seen, sums[3 * i + 1])
            seen += rows[i] & <int32_t>MOST_LIGHT_WEIGHT & own
    for i in range(n_steps):
        w = rows[i] & <int32_t>MOST_LIGHT_WEIGHT
        seen = sums[3 * i + 1]
        left += w
        squares += w * (seen + seen + w)
        products += w * (rows[i] >> <int>FIELD_BITS & <int32_t>MOST_LIGHT_WEIGHT)
        sums[3 * i], sums[3 * i + 1], sums[3 * i + 2] = left, squares, products


cdef inline void scan_lanes(Group* g, size_t first, size_t lane, bint by_class) noexcept nogil:
    """Find the best cut of REAL_LANES entries."""
    cdef const int32_t* picks = <int32_t*>g.picks + lane
    cdef const int32_t* marks = <int32_t*>g.marks + lane
    cdef const int32_t* sums = <int32_t*>g.sums + lane
    cdef const double* totals[REAL_LANES]
    cdef Reals left = reals_all(0), left_sum = left, best_cut = left, best = reals_all(-1)
    cdef Reals weight, total, w, amount, d, imbalance
    cdef size_t i
    for i in range(REAL_LANES):
        totals[i] = g.totals + 2 * g.queue.owners[first + lane + i]
    reals_from_pairs(totals, &weight, &total)
    for i in range(g.longest - 1):
        if by_class:
            left = reals_from(sums + 3 * i * LANES, 0)
            imbalance = weight * weight * reals_from(sums + (3 * i + 1) * LANES, 0) + left * (
                left * total - (weight + weight) * reals_from(sums + (3 * i + 2) * LANES, 0))
        else:
            reals_pick_pairs(g.pairs, picks + i * LANES, &w, &amount)
            left, left_sum = left + w, left_sum + amount
            d = left_sum * weight - total * left
            imbalance = d * d
        keep_better(imbalance / (left * (weight - left)), marks + i * LANES, &best, &best_cut)
    store_reals(g.queue.gains + first + lane, best)
    store_reals(g.queue.cuts + first + lane, best_cut)


cdef void search_round(const Search* s, Group* g, size_t first, size_t n_lanes) noexcept nogil:
    cdef const int32_t* owners = g.queue.owners + first
    cdef size_t i, lane, size = padded_size(g.longest)
    load_round(s, g, owners, g.queue.columns + first, g.queue.gaps_first + first, n_lanes)
    for i in range(g.longest, size):
        g.keys[i] = keys_all(INT32_MAX)
    sort_padded(g.keys, size)
    mark_cuts(s, g, owners, s.task.n_slots == 0)
    if s.task.n_slots:
        sum_class_steps(g)
    for lane from 0 <= lane < n_lanes by REAL_LANES:
        if s.task.n_slots:
            scan_lanes(g, first, lane, True)
        else:
            scan_lanes(g, first, lane, False)
