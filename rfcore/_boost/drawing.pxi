# The start of a tree: derivatives, the rows and features that it draws, and the rows' lanes.

cdef double LANE_TOTAL = 1 << 29  # of all drawn rows' sizes; rounding adds at most 1 for each


cdef inline double total_of(const float* values, size_t first, size_t last) noexcept nogil:
    """The sum of sizes, in an order that vectors can follow."""
    cdef double[8] sums
    cdef size_t i, k, whole = first + (last - first) // 8 * 8
    memset(sums, 0, sizeof(sums))
    for i from first <= i < whole by 8:
        for k in range(8):
            sums[k] += fabsf(values[i + k])
    for i in range(whole, last):
        sums[0] += fabsf(values[i])
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


cdef void draw_sketch(State* s) noexcept nogil:
    """Scores beyond the lanes share them, with random signs, which keeps each gain's mean."""
    cdef uint64_t random = stream(s, 0, 0)
    cdef size_t k, other
    for k in range(s.rows.width):
        other = random_below(&random, k + 1)
        s.lane_of[k] = s.lane_of[other]
        s.lane_of[other] = 1 + k % (s.n_lanes - 1)
        s.sign_of[k] = 1 if random_bits(&random) & 1 else -1
    for k in range(1, s.n_lanes):
        s.blend[k] = random_fraction(&random) - 0.5


cdef void derive_shard(void* state, size_t index) noexcept nogil:
    cdef State* s = <State*>state
    cdef Shard* shard = &s.shards[index]
    cdef size_t i, k, width = s.rows.width
    cdef float* sketch
    cdef float size, curvature
    (<Loss>s.loss).derive(&s.rows, shard.first, shard.last)
    if width == 1:
        for i in range(shard.first, shard.last):
            s.sizes[i] = fabsf(s.rows.descents[i])
    else:
        memset(s.sketch + shard.first * s.n_lanes, 0, (shard.last - shard.first) * s.n_lanes * 4)
        for i in range(shard.first, shard.last):
            sketch, size, curvature = s.sketch + i * s.n_lanes, 0, 0
            for k in range(width if s.rows.weights[i] > 0 else 0):
                sketch[s.lane_of[k]] += s.sign_of[k] * s.rows.descents[i * width + k]
                size += fabsf(s.rows.descents[i * width + k])
                curvature += s.rows.curvatures[i * width + k]
            # Mostly two classes compete for a row, and each has half of its curvature.
            sketch[0], s.sizes[i] = <float>0.5 * curvature, size
    shard.size = total_of(s.sizes, shard.first, shard.last)


cdef inline uint32_t scrambled(uint32_t bits) noexcept nogil:
    bits = (bits ^ bits >> 16) * 0x7FEB352DU
    bits = (bits ^ bits >> 15) * 0x846CA68BU
    return bits ^ bits >> 16


cdef void draw_shard(void* state, size_t index) noexcept nogil:
    """A row with a larger descent is drawn more often, and counts for less when it is."""
    cdef State* s = <State*>state
    cdef Shard* shard = &s.shards[index]
    cdef float even = s.settings.row_share * (1 - s.settings.focus), odds, factor
    cdef float by_size = min(1e30, s.settings.row_share * s.settings.focus / s.mean_size)
    cdef uint32_t key = <uint32_t>stream(s, 1, 0)
    cdef float* sizes = s.sizes
    cdef float* weighted = <float*>s.spare
    cdef const float* weights = s.rows.weights
    cdef const float* curvatures = s.rows.curvatures if s.n_lanes == 2 else s.sketch
    cdef size_t i, stride = 1 if s.n_lanes == 2 else s.n_lanes
    cdef int32_t is_drawn
    for i in range(shard.first, shard.last):
        odds = at_most_one(even + by_size * sizes[i])
        is_drawn = <int32_t>(scrambled(key + <uint32_t>i) >> 8) < <int32_t>(odds * <float>16777216)
        factor = <float>(is_drawn & (weights[i] > 0)) / odds
        weighted[i], sizes[i] = factor * sizes[i], factor
    shard.descent = total_of(weighted, shard.first, shard.last)
    for i in range(shard.first, shard.last):
        weighted[i] = sizes[i] * curvatures[i * stride]
    shard.curvature = total_of(weighted, shard.first, shard.last)


cdef inline float at_most_one(float positive) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &positive, 4)
    bits = bits if bits < 0x3F800000 else 0x3F800000
    memcpy(&positive, &bits, 4)
    return positive


cdef inline int32_t rounded(float value) noexcept nogil:
    return <int32_t>(value + copysignf(0.5, value))


cdef void fill_shard(void* state, size_t index) noexcept nogil:
    """List the shard's rows, and round their lanes. Every drawn row has some curvature."""
    cdef State* s = <State*>state
    cdef Shard* shard = &s.shards[index]
    cdef float descent_scale = s.descent_scale, curvature_scale = s.curvature_scale
    cdef size_t i, k, n_drawn = 0, n_lanes = s.n_lanes, first = shard.first, last = shard.last
    cdef const float* factors = s.sizes
    cdef int32_t* lanes = s.lanes
    cdef int32_t curvature = 0, descent = 0
    cdef uint32_t* drawn = s.order + first
    cdef uint32_t* others = s.spare + first
    for i in range(first, last):
        drawn[n_drawn] = others[i - first - n_drawn] = i
        n_drawn += factors[i] > 0
    memcpy(drawn + n_drawn, others, (last - first - n_drawn) * sizeof(uint32_t))
    s.nodes[0].runs[2 * index] = Run(first, n_drawn)
    s.nodes[0].runs[2 * index + 1] = Run(first + n_drawn, last - first - n_drawn)
    memset(shard.totals, 0, sizeof(shard.totals))
    if n_lanes == 2:
        for i in range(first, last):
            lanes[2 * i] = (<int32_t>(factors[i] * s.rows.curvatures[i] * curvature_scale)
                            + (factors[i] > 0))
            lanes[2 * i + 1] = rounded(factors[i] * s.rows.descents[i] * descent_scale)
            curvature += lanes[2 * i]
            descent += lanes[2 * i + 1]
        shard.totals[0], shard.totals[1] = curvature, descent
        return
    for i in range(n_drawn):
        first = drawn[i] * n_lanes
        lanes[first] = <int32_t>(factors[drawn[i]] * s.sketch[first] * curvature_scale) + 1
        for k in range(1, n_lanes):
            lanes[first + k] = rounded(factors[drawn[i]] * s.sketch[first + k] * descent_scale)
        for k in range(n_lanes):
            shard.totals[k] += lanes[first + k]


cdef void draw_rows(State* s) noexcept nogil:
    """Make the root."""
    cdef Node* root = s.nodes
    cdef double size = 0, descent = 0, curvature = 0
    cdef size_t i, k
    memset(root, 0, sizeof(Node))
    if s.n_lanes > 2:
        draw_sketch(s)
    share_out(&s.team, derive_shard, s.n_shards, s.n_rows)
    for i in range(s.n_shards):
        size += s.shards[i].size
    s.mean_size = max(size / s.n_training, 1e-30)
    share_out(&s.team, draw_shard, s.n_shards, s.n_rows)
    for i in range(s.n_shards):
        descent += s.shards[i].descent
        curvature += s.shards[i].curvature
    s.descent_scale = LANE_TOTAL / max(descent, 1e-20)
    s.curvature_scale = LANE_TOTAL / max(curvature, 1e-20)
    s.ridge = min(s.settings.ridge * s.curvature_scale, 1e15)
    share_out(&s.team, fill_shard, s.n_shards, s.n_rows)
    for i in range(s.n_shards):
        root.n_drawn += root.runs[2 * i].n
        for k in range(s.n_lanes):
            root.totals[k] += s.shards[i].totals[k]
    root.n_rows, root.low, root.high = s.n_rows, -INFINITY, INFINITY


cdef void draw_features(State* s, const uint8_t* usable, size_t n_usable) noexcept nogil:
    """Selection sampling (Knuth's algorithm S), which keeps the features' order."""
    cdef uint64_t random = stream(s, 2, 0)
    cdef size_t j, wanted = max(1, <size_t>(s.settings.column_share * n_usable + 0.5))
    s.n_drawn = s.n_drawn_rare = s.n_drawn_numbers = 0
    for j in range(s.n_features):
        if not usable[j]:
            continue
        if random_below(&random, n_usable) < wanted - s.n_drawn:
            s.drawn[s.n_drawn] = j
            s.n_drawn += 1
            s.n_drawn_rare += j < s.n_rare
            s.n_drawn_numbers += s.features[j].codes == NULL
        n_usable -= 1
