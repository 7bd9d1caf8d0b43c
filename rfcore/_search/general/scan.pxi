# The general path, for every criterion, real weights, several outputs and constraints:
# sort a column, score each right side in a backward pass, then each left side going forward.

cdef enum:
    GROUP_ROOM = 2040  # sums for one lane's groups; a power of two would crowd the cache

cdef double SCREEN_TOLERANCE = 1e-6
cdef double ROUNDING = 1e-12  # of a sum over a node's rows


cdef inline double least_leaf_weight(const Search* s) noexcept nogil:
    return s.task.min_weight_share * s.bag.weight * (1 - ROUNDING)


cdef bint start_general(Search* s) noexcept nogil:
    """Total the node. False if it is pure or too light to split."""
    cdef Sides* sides = &s.sides
    cdef size_t i, heaviest = 0
    s.weight = 0
    for i in range(s.n):
        sides.weights[i] = weight_of(s.bag, &s.samples[i])
        s.weight += sides.weights[i]
        heaviest = i if sides.weights[i] > sides.weights[heaviest] else heaviest
    if s.weight < 2 * least_leaf_weight(s):
        return False
    if not (number_classes(s) if s.task.n_slots else centre_targets(s, heaviest)):
        return False
    if s.task.criterion == ABSOLUTE_ERROR:
        order_targets(s)
    clear_side(s)
    for i in range(s.n):
        add_to_side(s, i)
    memcpy(sides.node_sums, sides.sums, sides.n_sums * sizeof(double))
    sides.node_score = side_score(s)
    s.gain_unit = 1.0 / s.task.n_outputs
    return True


cdef inline bint breaks_constraint(const Node* node, int direction, double left,
                                   double right) noexcept nogil:
    return ((right - left) * direction < 0
            or min(left, right) < node.lower or max(left, right) > node.upper)


cdef void scan_sides(Search* s, const uint64_t* items, size_t n_items, int32_t candidate,
                     bint rough) noexcept nogil:
    """Offer every split of sorted cells, keyed by rank + 1. A rough scan skips constraints."""
    cdef Sides* sides = &s.sides
    cdef const Task* task = s.task
    cdef int direction = 0
    cdef double least_weight = least_leaf_weight(s), gain, value = 0
    cdef size_t i, n_rows = 0
    if rough:
        least_weight *= 1 - SCREEN_TOLERANCE
    elif task.monotonic != NULL:
        direction = task.monotonic[s.candidates[candidate].column]
    clear_side(s)
    for i in range(n_items - 1, 0, -1):
        n_rows += add_to_side(s, position_of(items[i]))
        if is_set(task.stop):  # a score costs in proportion to the classes and outputs
            return
        if key_of(items[i]) != key_of(items[i - 1]):
            if n_rows < task.min_leaf or sides.sums[0] < least_weight:
                sides.scores[i] = -INFINITY
                continue
            sides.scores[i] = side_score(s)
            if direction:
                sides.means[i] = side_value(s)
    clear_side(s)
    n_rows = 0
    for i in range(1, n_items):
        n_rows += add_to_side(s, position_of(items[i - 1]))
        if (key_of(items[i]) == key_of(items[i - 1]) or n_rows < task.min_leaf
                or sides.sums[0] < least_weight):
            continue
        if is_set(task.stop):
            return
        gain = side_score(s) + sides.scores[i] - sides.node_score
        if not gain > -INFINITY or max(gain, 0.0) <= s.best.gain:
            continue
        if direction:
            value = side_value(s)
            if breaks_constraint(s.node, direction, value, sides.means[i]):
                continue
            s.best.middle = (value + sides.means[i]) / 2
        s.best.gain, s.best.candidate = max(gain, 0.0), candidate
        s.best.cut = <int32_t>(key_of(items[i - 1])) - 1


cdef inline size_t count_groups(const Search* s, int32_t lane) noexcept nogil:
    """Summing rows by rank wins over sorting them when a lane has few ranks. Else 0."""
    cdef size_t n_ranks = s.batch.high[lane] - s.batch.low[lane] + 1
    cdef size_t size = n_ranks * (s.sides.n_sums + 1)
    if s.task.criterion == ABSOLUTE_ERROR or size > min(<size_t>GROUP_ROOM, 4 * s.n):
        return 0
    return n_ranks


cdef void sum_groups(Search* s) noexcept nogil:
    cdef int32_t[LANES] lanes
    cdef const int32_t* keys = <int32_t*>s.keys
    cdef size_t i, j, lane, n_lanes = 0, size = s.sides.n_sums + 1
    cdef double* sums
    for lane in range(<size_t>s.batch.n_lanes):
        if count_groups(s, lane) > 1:
            memset(s.sides.group_sums + lane * GROUP_ROOM, 0,
                   count_groups(s, lane) * size * sizeof(double))
            lanes[n_lanes] = lane
            n_lanes += 1
    for i in range(s.n if n_lanes else 0):
        for j in range(n_lanes):
            lane = lanes[j]
            sums = (s.sides.group_sums + lane * GROUP_ROOM
                    + (keys[i * LANES + lane] - s.batch.low[lane]) * size)
            add_row(s, sums, i)
            sums[size - 1] += 1


cdef void search_general(Search* s) noexcept nogil:
    cdef const uint64_t* items
    cdef size_t i, at, n_items, size = s.sides.n_sums + 1
    cdef int32_t lane
    sum_groups(s)
    for lane in range(s.batch.n_lanes):
        if s.batch.low[lane] == s.batch.high[lane] or is_set(s.task.stop):
            continue
        items, n_items = s.items, 0
        for i in range(count_groups(s, lane)):
            at = lane * GROUP_ROOM + i * size
            s.items[n_items] = keyed(s.batch.low[lane] + i + 1, GROUP + at)
            n_items += s.sides.group_sums[at + size - 1] > 0
        if n_items == 0:
            for i in range(s.n):
                s.items[i] = keyed((<int32_t*>s.keys)[i * LANES + lane] + 1, i)
            items, n_items = sort_keyed(s.items, s.spare_items, s.n), s.n
        scan_sides(s, items, n_items, s.batch.first_candidate + lane, False)


cdef void search_general_stored(Search* s, int32_t candidate, size_t n_items) noexcept nogil:
    spread_items(s, candidate, n_items)
    search_general(s)
    s.batch.n_lanes = 0


cdef inline void end_general_candidates(Search* s) noexcept nogil:
    pass


cdef inline void finish_general(Search* s) noexcept nogil:
    if s.best.gain < ROUNDING * fabs(s.sides.node_score):
        s.best.gain = 0  # or rounding alone would earn importance
