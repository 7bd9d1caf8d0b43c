# Sums a node's lanes by bin, derives its sibling's sums, and searches both. A task is all rare
# features, or a group of others, so its slots are still in the cache when they are searched.

cdef extern from *:
    """
    #if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    #define RF_FIRST_LANE_IS_LOW 0
    #else
    #define RF_FIRST_LANE_IS_LOW 1
    #endif
    """
    const bint FIRST_LANE_IS_LOW "RF_FIRST_LANE_IS_LOW"


cdef inline void add(Slot* slot, Slot row) noexcept nogil:
    cdef uint64_t total, term
    cdef size_t k
    if Slot is Slot2 and FIRST_LANE_IS_LOW:
        # Curvatures are positive and never carry, so one addition serves both lanes.
        memcpy(&total, slot, 8)
        memcpy(&term, &row, 8)
        total += term
        memcpy(slot, &total, 8)
    else:
        for k in range(sizeof(Slot) // 4):
            slot.lanes[k] += row.lanes[k]


cdef inline void count_group(State* s, Slot* histogram, const int32_t* group,
                             size_t size) noexcept nogil:
    cdef const uint8_t* bins[GROUP]
    cdef Slot* slots[GROUP]
    cdef const Slot* lanes = <Slot*>s.lanes
    cdef const uint32_t* rows
    cdef size_t i, j, row, shard
    cdef Slot own
    for j in range(size):
        bins[j], slots[j] = s.features[group[j]].bins, histogram + s.features[group[j]].first_slot
        memset(slots[j], 0, (s.features[group[j]].n_bins + 1) * sizeof(Slot))
    for shard in range(s.n_shards):
        rows = s.order + s.counted.runs[2 * shard].start
        for i in range(s.counted.runs[2 * shard].n):
            row = rows[i]
            own = lanes[row]
            for j in range(size):
                add(slots[j] + bins[j][row], own)


cdef void count_rare(State* s, Slot* histogram) noexcept nogil:
    """Only listed cells are read. The bin of 0 gets what is left of the node's totals."""
    cdef const Slot* lanes = <Slot*>s.lanes
    cdef const uint32_t* rows
    cdef const uint32_t* row_slots = s.row_slots
    cdef Feature* feature = &s.features[s.n_rare - 1]
    cdef size_t i, k, bin, cell, shard
    cdef Slot own
    memset(histogram, 0, (feature.first_slot + feature.n_bins + 1) * sizeof(Slot))
    for shard in range(s.n_shards):
        rows = s.order + s.counted.runs[2 * shard].start
        for i in range(s.counted.runs[2 * shard].n):
            own = lanes[rows[i]]
            for cell in range(s.row_start[rows[i]], s.row_start[rows[i] + 1]):
                add(histogram + row_slots[cell], own)
    for i in range(s.n_drawn_rare):
        feature = &s.features[s.drawn[i]]
        memcpy(&own, s.counted.totals, sizeof(Slot))
        for bin in range(feature.n_bins + 1):
            for k in range(sizeof(Slot) // 4):
                own.lanes[k] -= histogram[feature.first_slot + bin].lanes[k]
        histogram[feature.first_slot + s.zero_bins[s.drawn[i]]] = own


cdef inline void subtract(int32_t* whole, const int32_t* part, size_t n) noexcept nogil:
    cdef size_t i
    for i in range(n):
        whole[i] -= part[i]


cdef inline size_t count_tasks(State* s) noexcept nogil:
    return 1 + (s.n_drawn - s.n_drawn_rare + GROUP - 1) // GROUP


cdef void search_group(State* s, Slot* histogram, size_t task) noexcept nogil:
    cdef size_t i, first = 0, size = s.n_drawn_rare, n_others = s.n_drawn - s.n_drawn_rare
    cdef Cut* found = s.found + 2 * task
    cdef Feature* feature
    found[0].gain = found[1].gain = 0
    if is_set(s.stop):
        return
    if task:
        first = s.n_drawn_rare + (task - 1) * n_others // (count_tasks(s) - 1)
        size = s.n_drawn_rare + task * n_others // (count_tasks(s) - 1) - first
        # Constant sizes unroll the inner loop.
        if size == 4:
            count_group(s, histogram, s.drawn + first, 4)
        elif size == 3:
            count_group(s, histogram, s.drawn + first, 3)
        else:
            count_group(s, histogram, s.drawn + first, size)
    elif size:
        count_rare(s, histogram)
    for i in range(first, first + size):
        feature = &s.features[s.drawn[i]]
        search_feature(s, s.counted, s.drawn[i], histogram + feature.first_slot, &found[0])
        if s.derived != NULL:
            subtract(s.derived.histogram + feature.first_slot * s.n_lanes,
                     <int32_t*>(histogram + feature.first_slot), (feature.n_bins + 1) * s.n_lanes)
            search_feature(s, s.derived, s.drawn[i],
                           <Slot*>s.derived.histogram + feature.first_slot, &found[1])


cdef void search_task(void* state, size_t task) noexcept nogil:
    cdef State* s = <State*>state
    if s.n_lanes == 2:
        search_group(s, <Slot2*>s.counted.histogram, task)
    elif s.n_lanes == 4:
        search_group(s, <Slot4*>s.counted.histogram, task)
    else:
        search_group(s, <Slot8*>s.counted.histogram, task)
