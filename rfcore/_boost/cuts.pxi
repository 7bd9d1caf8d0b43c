# The best cut of one feature in one node.
#
# Rows with the descent G and the curvature H do best with the value G / (H + ridge), which lowers
# twice their loss by G² / (H + ridge): their *worth*. A cut gains its sides' worth less the node's.

cdef struct Search:
    const Node* node
    int32_t least  # the curvature that a side needs
    float ridge
    int direction
    bint constrained
    const float* rising  # a blend of the lanes that must be higher on the right, or NULL


cdef inline bint may_split(State* s, const Node* node) noexcept nogil:
    return node.n_drawn >= max(2.0, 2 * s.settings.min_leaf)


cdef inline float bounded_value(const Search* search, float descent,
                                float curvature) noexcept nogil:
    return max(search.node.low, min(search.node.high, descent / (curvature + search.ridge)))


cdef inline float bounded_worth(const Search* search, float descent,
                                float curvature) noexcept nogil:
    cdef float value = bounded_value(search, descent, curvature)
    return value * (2 * descent - value * (curvature + search.ridge))


cdef inline float constrained_worth(const Search* search, const int32_t* left) noexcept nogil:
    """Values stay within the node's bounds, and must follow the feature's direction."""
    cdef float descent = search.node.totals[1] - left[1]
    cdef float curvature = search.node.totals[0] - left[0]
    if search.direction * (bounded_value(search, descent, curvature)
                           - bounded_value(search, left[1], left[0])) < 0:
        return -INFINITY
    return bounded_worth(search, descent, curvature) + bounded_worth(search, left[1], left[0])


cdef inline float worth_of(const Slot* left, const Slot* totals, float ridge) noexcept nogil:
    """Of both sides."""
    cdef float on_left = 0, on_right = 0, descent
    cdef size_t k
    for k in range(1, sizeof(Slot) // 4):
        descent = left.lanes[k]
        on_left += descent * descent
        descent = totals.lanes[k] - left.lanes[k]
        on_right += descent * descent
    return (on_left / (<float>left.lanes[0] + ridge)
            + on_right / (<float>(totals.lanes[0] - left.lanes[0]) + ridge))


cdef inline float node_worth(const Search* search, const Slot* totals) noexcept nogil:
    cdef float squares = 0
    cdef size_t k
    if search.constrained:
        return bounded_worth(search, totals.lanes[1], totals.lanes[0])
    for k in range(1, sizeof(Slot) // 4):
        squares += <float>totals.lanes[k] * <float>totals.lanes[k]
    return squares / (<float>totals.lanes[0] + search.ridge)


cdef inline bint rises(const Search* search, const Slot* left) noexcept nogil:
    """Whether the drawn rows bear out an order of levels that the others made."""
    cdef const int32_t* totals = &search.node.totals[0]
    cdef float excess = 0, share = <float>left.lanes[0] / <float>totals[0]
    cdef size_t k
    for k in range(1, sizeof(Slot) // 4):
        excess += search.rising[k] * (<float>left.lanes[k] - share * <float>totals[k])
    return excess < 0


cdef inline float scan(const Search* search, const Slot* slots, size_t n_bins, Slot left,
                       uint64_t* random, int32_t* bin) noexcept nogil:
    """The best worth and its `bin`, where `left` goes left anyway. With `random`, any cut's."""
    cdef Slot[256] sums
    cdef int32_t[256] worths  # the bits of positive floats, which order as integers do
    cdef Slot totals = (<const Slot*>search.node.totals)[0]
    cdef int32_t top = 0, most = totals.lanes[0] - search.least
    cdef size_t i, first = 0, last
    cdef float worth, best = -INFINITY, ridge = search.ridge
    # The cuts after bins `first` to `last - 1` leave enough on both sides.
    while first < n_bins and left.lanes[0] + slots[first].lanes[0] < search.least:
        add(&left, slots[first])
        first += 1
    last = first
    while last < n_bins:
        add(&left, slots[last])
        if left.lanes[0] > most:
            break
        sums[last] = left
        last += 1
    if first == last:
        return best
    if random != NULL:
        first += random_below(random, last - first)
        last = first + 1
    if search.constrained:
        for i in range(first, last):
            worth = constrained_worth(search, sums[i].lanes)
            if worth > best and (search.rising == NULL or rises(search, &sums[i])):
                best, bin[0] = worth, i
        return best
    for i in range(first, last):
        worth = worth_of(&sums[i], &totals, ridge)
        memcpy(&worths[i], &worth, 4)
        top = max(top, worths[i])
    if search.rising != NULL and bin[0] < top:
        top = 0
        for i in range(first, last):
            worths[i] *= rises(search, &sums[i])
            top = max(top, worths[i])
    memcpy(&best, &top, 4)
    if bin[0] < top:  # it comes in as the bits of the worth to beat
        while worths[first] != top:
            first += 1
        bin[0] = first
        return best
    return -INFINITY


cdef inline void search_feature(State* s, const Node* node, size_t j, const Slot* slots,
                                Cut* best) noexcept nogil:
    cdef Feature* feature = &s.features[j]
    cdef uint64_t random
    cdef Search search
    cdef Slot left
    cdef int32_t bin
    cdef float worth, own
    cdef int gaps_left
    if not may_split(s, node):
        return
    # Histograms hold no counts, so a side's rows are judged by its share of the curvature.
    search.least = max(1, <int32_t>((s.settings.min_leaf - 0.5) * node.totals[0] / node.n_drawn))
    if j < s.n_rare and node.totals[0] - slots[s.zero_bins[j]].lanes[0] < search.least:
        return
    random = stream(s, 4 + (node - s.nodes), j)
    search.node, search.ridge = node, s.ridge
    search.direction, search.constrained = feature.direction, s.constrained
    search.rising = &s.blend[0] if feature.is_cross_fitted else NULL
    own = node_worth(&search, <const Slot*>node.totals)
    memset(&left, 0, sizeof(Slot))
    for gaps_left in range(1 + (slots[feature.n_bins].lanes[0] > 0)):
        if gaps_left:
            left = slots[feature.n_bins]
        worth = own + <float>0.999 * best.gain
        memcpy(&bin, &worth, 4)
        worth = scan(&search, slots, feature.n_bins, left,
                     &random if s.settings.random_cuts else NULL, &bin)
        if worth - own > best.gain:
            best[0] = Cut(worth - own, j, bin, gaps_left)
