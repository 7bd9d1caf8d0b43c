# Each tree orders a category's levels by their mean descent, and then takes it for a number.

cdef void order_levels(State* s, size_t j) noexcept nogil:
    cdef Feature* feature = &s.features[j]
    cdef size_t i, level, bin = 0, n = feature.n_levels + 2
    cdef float* sums = feature.level_sums
    cdef uint64_t* order = feature.level_order
    cdef const int32_t* codes = feature.codes
    cdef uint8_t* bins = feature.bins
    cdef uint8_t* level_bins = feature.level_bins
    cdef float score
    sum_levels(s, feature)
    sums[2 * feature.n_levels + 1] = 0  # unseen levels are average ones
    for level in range(n):
        score = sums[2 * level + 1] / (sums[2 * level] + <float>s.settings.level_ridge)
        order[level] = keyed(float_key(score), level)
    order = sort_keyed(order, order + n, n)
    for i in range(n):
        if i and key_of(order[i]) != key_of(order[i - 1]):
            bin = i * feature.n_bins // n
        level_bins[position_of(order[i])] = bin
    for i in range(s.n_rows):
        bins[i] = level_bins[codes[i]]


cdef void sum_levels(State* s, Feature* feature) noexcept nogil:
    """Curvature and descent by level. An order from undrawn rows cannot flatter a cut's gain."""
    cdef float* sums = feature.level_sums
    cdef size_t i, k, row, at, part
    cdef float descent
    cdef Run run
    memset(sums, 0, 2 * (feature.n_levels + 2) * sizeof(float))
    for part in range(2 * s.n_shards):
        if feature.is_cross_fitted and part % 2 == 0:
            continue
        run = s.nodes[0].runs[part]
        for i in range(run.start, run.start + run.n):
            row = s.order[i]
            at = 2 * feature.codes[row]
            if s.n_lanes == 2:
                sums[at] += s.rows.curvatures[row]
                sums[at + 1] += s.rows.descents[row]
                continue
            descent = 0
            for k in range(1, s.n_lanes):
                descent += s.blend[k] * s.sketch[row * s.n_lanes + k]
            sums[at] += s.sketch[row * s.n_lanes]
            sums[at + 1] += descent


cdef void record_levels(State* s, size_t j, int16_t* scores, float* thresholds) noexcept nogil:
    """A level's score counts the tree's cuts between it and an unseen level, so most are 0."""
    cdef Feature* feature = &s.features[j]
    cdef int16_t[257] cuts_below
    cdef size_t i
    cdef int16_t unseen
    memset(cuts_below, 0, sizeof(cuts_below))
    for i in range(s.n_nodes):
        if s.nodes[i].child and s.nodes[i].cut.feature == j:
            cuts_below[s.nodes[i].cut.bin + 1] = 1
    for i in range(feature.n_bins):
        cuts_below[i + 1] += cuts_below[i]
    if not cuts_below[feature.n_bins]:
        return
    unseen = cuts_below[feature.level_bins[feature.n_levels]]
    for i in range(feature.n_levels):
        scores[feature.first_level + i] = cuts_below[feature.level_bins[i]] - unseen
    for i in range(s.n_nodes):
        if s.nodes[i].child and s.nodes[i].cut.feature == j:
            thresholds[i] = cuts_below[s.nodes[i].cut.bin] - unseen + 0.5
