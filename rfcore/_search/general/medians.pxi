# Absolute error. No fixed set of sums gives a median, so this criterion has a sweep of its own.
#
# Each side starts as the whole node, in a linked list in the order of the targets, and loses the
# rows of a sorted column from one end. Its median then moves by about one link for each row.
# With "upper" for the rows from the median on, a side keeps two whole numbers,
#
#     excess = (upper weight) - (lower weight),   moment = the same of weight x target,
#
# and sum(weight * |target - median|) = moment - excess * median. The row is the lower weighted
# median just when 0 < excess <= 2 * (its weight).

cdef enum:
    MOMENT_BITS = 60  # twice an amount, and twice a moment, still fit 64 bits
    # A heavy row can move the median past all light ones. Past this many links for each row,
    # the two-sided scan, at about this cost, takes the column.
    LINKS_PER_ROW = 32


cdef int reserve_medians(Medians* medians, const Task* task, list memory, size_t n) except -1:
    medians.places = <uint32_t*>scratch(memory, n * task.n_outputs * sizeof(uint32_t))
    medians.ranked = <Ranked*>scratch(memory, (n + 2) * task.n_outputs * sizeof(Ranked))
    medians.of_node = <Median*>scratch(memory, task.n_outputs * sizeof(Median))
    medians.units = <double*>scratch(memory, task.n_outputs * sizeof(double))
    medians.links = <Link*>scratch(memory, 2 * (n + 2) * sizeof(Link))
    medians.costs = <double*>scratch(memory, n * sizeof(double))
    medians.values = <double*>scratch(memory, 2 * n * sizeof(double))
    return 0


cdef const uint64_t* sort_by_target(Search* s, size_t output) noexcept nogil:
    """The bag is in the order of the first output, which a split keeps or reverses."""
    cdef const int32_t* ranks = s.task.target_ranks + output
    cdef size_t i, n = s.n, n_outputs = s.task.n_outputs
    cdef bint reverse
    if output == 0:
        reverse = s.samples[0].target.value > s.samples[n - 1].target.value
        for i in range(n):
            s.items[i] = n - 1 - i if reverse else i
        return s.items
    for i in range(n):
        s.items[i] = keyed(ranks[s.samples[i].row * n_outputs], i)
    return sort_keyed(s.items, s.spare_items, n)


cdef inline double cost_of(const Median* median, const Ranked* ranked) noexcept nogil:
    return <double>median.moment - <double>median.excess * ranked[median.place].value


cdef double rank_targets(Search* s, size_t output) noexcept nogil:
    """List an output's rows in order, centred on their median. Returns the targets' range."""
    cdef Medians* medians = &s.general.medians
    cdef const Weights* weights = &s.general.weights
    cdef const uint64_t* items = sort_by_target(s, output)
    cdef Ranked* ranked = medians.ranked + output * (s.n + 2)
    cdef Median median = Median(1, <int64_t>weights.total, 0)
    cdef size_t i, position, n = s.n
    cdef double centre, scale, spread = 0
    for i in range(1, n + 1):
        position = position_of(items[i - 1])
        medians.places[output * n + position] = i
        ranked[i].weight = <int64_t>weights.of_row[position]
        ranked[i].value = targets_of(s.task, s.samples + position)[output]
    ranked[n + 1] = Ranked(0, 0, 0)
    while median.excess > 2 * ranked[median.place].weight:
        median.excess -= 2 * ranked[median.place].weight
        median.place += 1
    centre = ranked[median.place].value
    for i in range(1, n + 1):
        spread += ranked[i].weight * fabs(ranked[i].value - centre)
    scale = power_to_reach(max(spread, 1e-280), MOMENT_BITS)
    for i in range(1, n + 1):
        ranked[i].value = (ranked[i].value - centre) * scale
        ranked[i].amount = <int64_t>(ranked[i].weight * ranked[i].value)
        median.moment += -ranked[i].amount if i < median.place else ranked[i].amount
    medians.of_node[output], medians.units[output] = median, 1 / (scale * weights.scale)
    medians.node_cost += cost_of(&median, ranked) * medians.units[output]
    if output == 0:
        medians.centre, medians.scale = centre, scale
    return (ranked[n].value - ranked[1].value) / scale


cdef inline bint start_medians(Search* s, double* carrying) noexcept nogil:
    """False if the node is pure."""
    cdef Medians* medians = &s.general.medians
    cdef double greatest_loss = 0
    cdef size_t k
    medians.node_cost = 0
    for k in range(s.task.n_outputs):
        greatest_loss += rank_targets(s, k)
    s.gain_unit, s.general.noise = 1.0 / s.task.n_outputs, SUM_ROUNDING * medians.node_cost
    carrying[0] = medians.node_cost * s.general.weights.scale / greatest_loss
    return greatest_loss > 0


cdef inline void drop_row(Median* median, Link* links, const Ranked* ranked,
                          size_t place) noexcept nogil:
    cdef Link link = links[place]
    cdef int64_t lower = -<int64_t>(place < median.place)
    links[link.before].after, links[link.after].before = link.after, link.before
    median.excess -= (ranked[place].weight ^ lower) - lower  # negated if lower
    median.moment -= (ranked[place].amount ^ lower) - lower
    median.place = link.after if place == median.place else median.place


cdef inline size_t move_median(Median* median, const Link* links,
                               const Ranked* ranked) noexcept nogil:
    """Returns the number of links past the first. That one is a coin toss, so has no branch."""
    cdef size_t place = median.place, n_links = 0, crossed
    cdef int64_t down = -<int64_t>(median.excess <= 0)
    cdef int64_t up = -<int64_t>(median.excess > 2 * ranked[place].weight)
    crossed = place ^ ((place ^ links[place].before) & down)
    median.excess += 2 * (up - down) * ranked[crossed].weight
    median.moment += 2 * (up - down) * ranked[crossed].amount
    place = crossed ^ ((place ^ links[place].after) & up)
    while median.excess <= 0:
        place = links[place].before
        median.excess += 2 * ranked[place].weight
        median.moment += 2 * ranked[place].amount
        n_links += 1
    while median.excess > 2 * ranked[place].weight:
        median.excess -= 2 * ranked[place].weight
        median.moment -= 2 * ranked[place].amount
        place = links[place].after
        n_links += 1
    median.place = place
    return n_links


cdef inline double median_value(const Medians* medians, const Median* median,
                                const Link* links) noexcept nogil:
    """Of the first output. Midway between two targets where the weight divides evenly."""
    cdef const Ranked* row = &medians.ranked[median.place]
    cdef double value = row.value
    if median.excess == 2 * row.weight:
        value = (value + medians.ranked[links[median.place].after].value) / 2
    return medians.centre + value / medians.scale


cdef bint add_side_costs(Search* s, const uint64_t* items, size_t output,
                         bint with_values) noexcept nogil:
    """Both sides go in one loop, where their waits overlap. False if the medians walk too far."""
    cdef Medians* medians = &s.general.medians
    cdef size_t i, j, n = s.n, n_links = 0
    cdef const uint32_t* places = medians.places + output * n
    cdef const Ranked* ranked = medians.ranked + output * (n + 2)
    cdef Link* left_links = medians.links
    cdef Link* right_links = medians.links + n + 2
    cdef double* costs = medians.costs
    cdef Median left = medians.of_node[output], right = left
    cdef double unit = medians.units[output]
    for i in range(n + 2):
        left_links[i] = right_links[i] = Link(i - 1, i + 1)
    for i in range(1, n - s.task.min_leaf + 1):
        j = n - i
        drop_row(&right, right_links, ranked, places[position_of(items[i - 1])])
        drop_row(&left, left_links, ranked, places[position_of(items[j])])
        if key_of(items[i - 1]) != key_of(items[i]):
            n_links += move_median(&right, right_links, ranked)
            costs[i] += cost_of(&right, ranked) * unit
            if with_values:
                medians.values[2 * i + 1] = median_value(medians, &right, right_links)
        if key_of(items[j - 1]) != key_of(items[j]):
            n_links += move_median(&left, left_links, ranked)
            costs[j] += cost_of(&left, ranked) * unit
            if with_values:
                medians.values[2 * j] = median_value(medians, &left, left_links)
        if n_links > LINKS_PER_ROW * n:
            return False
    return True


cdef bint scan_medians(Search* s, const uint64_t* items, int32_t candidate) noexcept nogil:
    """Offer every split of sorted items, keyed by rank + 1. False if it gave up, with no offer."""
    cdef Medians* medians = &s.general.medians
    cdef const Weights* weights = &s.general.weights
    cdef int direction = direction_of(s, candidate)
    cdef size_t i, k, min_leaf = s.task.min_leaf
    cdef double gain, left = 0
    memset(medians.costs, 0, s.n * sizeof(double))
    for k in range(s.task.n_outputs):
        if is_set(s.task.stop) or not add_side_costs(s, items, k, direction != 0):
            return False
    for i in range(1, s.n - min_leaf + 1):
        left += weights.of_row[position_of(items[i - 1])]
        gain = max(medians.node_cost - medians.costs[i], 0.0)
        if (key_of(items[i - 1]) != key_of(items[i]) and gain > s.best.gain and i >= min_leaf
                and min(left, weights.total - left) >= weights.least_side):
            take_unless_constrained(s, gain, candidate, items[i - 1], direction,
                                    medians.values + 2 * i, medians.centre)
    return True
