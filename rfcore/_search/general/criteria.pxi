# The general path's accumulators. A side's score is minus its weight x impurity, summed over
# the outputs, up to terms that every split of the node shares. Sums only ever grow, so weights
# of very different sizes lose no precision.

cdef uint32_t GROUP = 0x80000000U  # marks a position that is an offset into `group_sums`


cdef inline void clear_side(Search* s) noexcept nogil:
    memset(s.sides.sums, 0, s.sides.n_sums * sizeof(double))
    if s.task.criterion == ABSOLUTE_ERROR:
        memset(s.sides.fenwick, 0, 2 * (s.n + 1) * s.task.n_outputs * sizeof(double))


cdef inline void add_row(Search* s, double* sums, uint32_t position) noexcept nogil:
    cdef Sides* sides = &s.sides
    cdef const Task* task = s.task
    cdef size_t k, n_outputs = task.n_outputs, first = s.samples[position].row * n_outputs
    cdef double w = sides.weights[position]
    sums[0] += w
    if task.n_slots:
        sums[sides.sum_of_slot[s.samples[position].target.slot]] += w
        for k in range(1, n_outputs):
            sums[sides.sum_of_slot[task.slots[first + k]]] += w
        return
    for k in range(n_outputs):
        sums[1 + 2 * k] += w * sides.centred[position * n_outputs + k]
        if task.criterion == POISSON:
            sums[2 + 2 * k] += w * task.targets[first + k]
        elif task.criterion == ABSOLUTE_ERROR:
            add_to_fenwick(s, k, position)


cdef inline size_t add_to_side(Search* s, uint32_t position) noexcept nogil:
    """Add a row or a group, and return how many rows that was."""
    cdef Sides* sides = &s.sides
    cdef size_t k
    if position < GROUP:
        add_row(s, sides.sums, position)
        return 1
    cdef const double* group = sides.group_sums + (position - GROUP)
    for k in range(sides.n_sums):
        sides.sums[k] += group[k]
    return <size_t>group[sides.n_sums]


cdef inline void add_to_fenwick(Search* s, size_t output, uint32_t position) noexcept nogil:
    """A Fenwick tree of (weight, weighted target) in target order finds a median in log time."""
    cdef double* tree = s.sides.fenwick + 2 * (s.n + 1) * output
    cdef double w = s.sides.weights[position]
    cdef double amount = w * s.sides.centred[position * s.task.n_outputs + output]
    cdef size_t at = s.sides.places[output * s.n + position] + 1, n = s.n
    while at <= n:
        tree[2 * at] += w
        tree[2 * at + 1] += amount
        at += at & -at


cdef inline size_t median_place(const Search* s, size_t output, bint upper,
                                double* below) noexcept nogil:
    """The place of the lower or upper weighted median, and the sums `below` it."""
    cdef const double* tree = s.sides.fenwick + 2 * (s.n + 1) * output
    cdef size_t at = 0, step = <size_t>1 << bit_length(s.n) >> 1, probe
    cdef double half = s.sides.sums[0] / 2, weight = 0, total = 0, reached
    cdef bint taken
    while step:
        probe = min(at + step, s.n)
        reached = weight + tree[2 * probe]
        taken = (at + step < s.n) & ((reached < half) | (upper & (reached == half)))
        weight += taken * tree[2 * probe]
        total += taken * tree[2 * probe + 1]
        at += taken * step
        step >>= 1
    below[0], below[1] = weight, total
    return at


cdef inline double gini_score(const double* counts, size_t n, double weight) noexcept nogil:
    cdef double before = 0, unlike_pairs = 0
    cdef size_t k
    for k in range(n):
        unlike_pairs += counts[k] * before
        before += counts[k]
    return -2 * unlike_pairs / weight


cdef inline double entropy_score(const Sides* sides, const double* counts, size_t n,
                                 double weight) noexcept nogil:
    cdef double largest = 0, rest = 0, smaller, score = 0
    cdef size_t k
    if weight < sides.n_logs:
        for k in range(n):
            score += sides.x_log_x[<int64_t>counts[k]]
        return score - sides.x_log_x[<int64_t>weight]
    for k in range(n):
        smaller, largest = min(largest, counts[k]), max(largest, counts[k])
        if smaller > 0:
            rest += smaller
            score += smaller * log(smaller / weight)
    return (score - largest * log1p(rest / largest)) * LOG2_E


cdef inline double poisson_score(double centred_sum, double total, double weight,
                                 double mean) noexcept nogil:
    if total <= 0:
        return -INFINITY  # a leaf must predict a positive rate
    cdef double excess = centred_sum / weight / mean
    if fabs(excess) < 1e-3:  # the series of the line below, which would cancel
        return weight * mean * excess * excess * (
            1 / 2. - excess * (1 / 6. - excess * (1 / 12. - excess / 20)))
    return total * log(total / weight / mean) - centred_sum


cdef inline double side_score(const Search* s) noexcept nogil:
    cdef const Sides* sides = &s.sides
    cdef const double* sums = sides.sums
    cdef Criterion criterion = s.task.criterion
    cdef double score = 0, median
    cdef double[2] below
    cdef size_t k, first
    for k in range(s.task.n_outputs):
        if criterion == GINI:
            first = sides.first_sum[k]
            score += gini_score(sums + first, sides.first_sum[k + 1] - first, sums[0])
        elif criterion == ENTROPY:
            first = sides.first_sum[k]
            score += entropy_score(sides, sums + first, sides.first_sum[k + 1] - first, sums[0])
        elif criterion == SQUARED_ERROR:
            score += sums[1 + 2 * k] * (sums[1 + 2 * k] / sums[0])
        elif criterion == ABSOLUTE_ERROR:
            median = sides.ordered[k * s.n + median_place(s, k, False, below)]
            score -= sums[1 + 2 * k] - 2 * below[1] - median * (sums[0] - 2 * below[0])
        elif sides.centres[k] > 0:
            score += poisson_score(sums[1 + 2 * k], sums[2 + 2 * k], sums[0], sides.centres[k])
    return score


cdef inline double side_value(const Search* s) noexcept nogil:
    """What the side would predict; of two classes, the share of the second."""
    cdef const Sides* sides = &s.sides
    cdef double[2] below
    if s.task.n_slots:
        return sides.sums[2] / sides.sums[0]
    if s.task.criterion == ABSOLUTE_ERROR:
        return sides.centres[0] + (sides.ordered[median_place(s, 0, False, below)]
                                   + sides.ordered[median_place(s, 0, True, below)]) / 2
    return sides.centres[0] + sides.sums[1] / sides.sums[0]


cdef bint number_classes(Search* s) noexcept nogil:
    """Give a sum to each class in the node, so absent classes cost nothing. False if pure."""
    cdef Sides* sides = &s.sides
    cdef const Task* task = s.task
    cdef size_t i, k, slot
    cdef bint present
    memset(sides.sum_of_slot, 0, task.n_slots * sizeof(int32_t))
    for i in range(s.n):
        sides.sum_of_slot[s.samples[i].target.slot] = 1
        for k in range(1, task.n_outputs):
            sides.sum_of_slot[task.slots[s.samples[i].row * task.n_outputs + k]] = 1
    sides.n_sums = 1
    for k in range(task.n_outputs):
        sides.first_sum[k] = sides.n_sums
        for slot in range(<size_t>task.first_slot[k], <size_t>task.first_slot[k + 1]):
            present, sides.sum_of_slot[slot] = sides.sum_of_slot[slot], sides.n_sums
            sides.n_sums += present
    sides.first_sum[task.n_outputs] = sides.n_sums
    return sides.n_sums > 1 + task.n_outputs


cdef bint centre_targets(Search* s, size_t heaviest) noexcept nogil:
    """Centre on the heaviest row, which lies within sqrt(n) deviations of the mean."""
    cdef Sides* sides = &s.sides
    cdef const double* targets = s.task.targets
    cdef size_t i, k, n_outputs = s.task.n_outputs
    cdef bint mixed = False
    cdef double centre, total
    for k in range(n_outputs):
        centre, total = targets[s.samples[heaviest].row * n_outputs + k], 0
        for i in range(s.n):
            mixed |= targets[s.samples[i].row * n_outputs + k] != centre
            total += sides.weights[i] * targets[s.samples[i].row * n_outputs + k]
        sides.centres[k] = total / s.weight if s.task.criterion == POISSON else centre
        for i in range(s.n):
            sides.centred[i * n_outputs + k] = (
                targets[s.samples[i].row * n_outputs + k] - sides.centres[k])
    sides.n_sums = 1 + 2 * n_outputs
    return mixed


cdef void order_targets(Search* s) noexcept nogil:
    cdef size_t i, k, n_outputs = s.task.n_outputs
    cdef const uint64_t* items
    for k in range(n_outputs):
        for i in range(s.n):
            s.items[i] = keyed(s.task.target_ranks[s.samples[i].row * n_outputs + k], i)
        items = sort_keyed(s.items, s.spare_items, s.n)
        for i in range(s.n):
            s.sides.places[k * s.n + position_of(items[i])] = i
            s.sides.ordered[k * s.n + i] = s.sides.centred[position_of(items[i]) * n_outputs + k]
