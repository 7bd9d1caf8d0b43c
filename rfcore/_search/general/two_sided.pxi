# The slow scan, for a node whose weights are too far apart to round: 1 and 1e-20, say, where only
# the light rows differ. It scores each right side in a backward pass, then each left side going
# forward. Sums only ever grow, so nothing cancels.
#
# A side's score is minus its weight x impurity, summed over the outputs, up to terms that every
# split of the node shares.

from libc.math cimport log, log1p

from rfcore._grow.problem cimport SQUARED_ERROR, Criterion

cdef int reserve_two_sided(TwoSided* sides, const Task* task, list memory, size_t n) except -1:
    cdef size_t n_outputs = task.n_outputs
    sides.centres = <double*>scratch(memory, n_outputs * sizeof(double))
    sides.sums = <double*>scratch(memory, (1 + task.n_slots + 2 * n_outputs) * sizeof(double))
    sides.right_scores = <double*>scratch(memory, n * sizeof(double))
    sides.right_values = <double*>scratch(memory, n * sizeof(double))
    if task.criterion == ABSOLUTE_ERROR:
        sides.places = <uint32_t*>scratch(memory, n * n_outputs * sizeof(uint32_t))
        sides.ordered = <double*>scratch(memory, n * n_outputs * sizeof(double))
        sides.fenwick = <double*>scratch(memory, 2 * (n + 1) * n_outputs * sizeof(double))
    return 0


cdef inline void clear_side(Search* s) noexcept nogil:
    cdef TwoSided* sides = &s.general.two_sided
    memset(sides.sums, 0, sides.n_sums * sizeof(double))
    if s.task.criterion == ABSOLUTE_ERROR:
        memset(sides.fenwick, 0, 2 * (s.n + 1) * s.task.n_outputs * sizeof(double))


cdef void add_to_side(Search* s, size_t position) noexcept nogil:
    cdef TwoSided* sides = &s.general.two_sided
    cdef const Sample* sample = s.samples + position
    cdef double w = weight_of(s.bag, sample), target, amount
    cdef size_t k
    sides.sums[0] += w
    if s.task.n_slots:
        for k in range(s.general.classes.n_outputs):
            sides.sums[1 + class_of(&s.general.classes, s.task, sample, k)] += w
        return
    for k in range(s.task.n_outputs):
        target = targets_of(s.task, sample)[k]
        amount = w * (target - sides.centres[k])
        sides.sums[1 + 2 * k] += amount
        sides.sums[2 + 2 * k] += w * target
        if s.task.criterion == ABSOLUTE_ERROR:
            add_to_fenwick(sides.fenwick + 2 * (s.n + 1) * k, s.n,
                           sides.places[k * s.n + position], w, amount)


cdef inline void add_to_fenwick(double* tree, size_t n, size_t place, double weight,
                                double amount) noexcept nogil:
    """A Fenwick tree of (weight, weighted target) in target order finds a median in log time."""
    cdef size_t at = place + 1
    while at <= n:
        tree[2 * at] += weight
        tree[2 * at + 1] += amount
        at += at & -at


cdef double side_median(const Search* s, size_t output, bint upper, double* below) noexcept nogil:
    """The lower or upper weighted median, centred, and the sums `below` it."""
    cdef const TwoSided* sides = &s.general.two_sided
    cdef const double* tree = sides.fenwick + 2 * (s.n + 1) * output
    cdef size_t at = 0, step = <size_t>1 << bit_length(s.n) >> 1, probe
    cdef double half = sides.sums[0] / 2, weight = 0, total = 0, reached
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
    return sides.ordered[output * s.n + at]


cdef inline double gini_score(const double* counts, size_t n, double weight) noexcept nogil:
    """Weight x Gini is twice the summed products of unlike classes' weights, over the weight."""
    cdef double before = 0, unlike_pairs = 0
    cdef size_t k
    for k in range(n):
        unlike_pairs += counts[k] * before
        before += counts[k]
    return -2 * unlike_pairs / weight


cdef inline double entropy_score(const double* counts, size_t n, double weight) noexcept nogil:
    """The largest class's share may round to 1, so its logarithm comes from the rest."""
    cdef double largest = 0, rest = 0, smaller, score = 0
    cdef size_t k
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


cdef double side_score(const Search* s) noexcept nogil:
    cdef const TwoSided* sides = &s.general.two_sided
    cdef const int32_t* first = s.general.classes.first_class
    cdef const double* sums = sides.sums
    cdef Criterion criterion = s.task.criterion
    cdef double score = 0, median
    cdef double[2] below
    cdef size_t k
    for k in range(s.general.classes.n_outputs if s.task.n_slots else s.task.n_outputs):
        if criterion == GINI:
            score += gini_score(sums + 1 + first[k], first[k + 1] - first[k], sums[0])
        elif criterion == ENTROPY:
            score += entropy_score(sums + 1 + first[k], first[k + 1] - first[k], sums[0])
        elif criterion == SQUARED_ERROR:
            score += sums[1 + 2 * k] * (sums[1 + 2 * k] / sums[0])
        elif criterion == ABSOLUTE_ERROR:
            median = side_median(s, k, False, below)
            score -= sums[1 + 2 * k] - 2 * below[1] - median * (sums[0] - 2 * below[0])
        elif sides.centres[k] > 0:
            score += poisson_score(sums[1 + 2 * k], sums[2 + 2 * k], sums[0], sides.centres[k])
    return score


cdef double side_value(const Search* s) noexcept nogil:
    """What the side would predict; of two classes, the share of the second."""
    cdef const TwoSided* sides = &s.general.two_sided
    cdef double[2] below
    if s.task.n_slots:
        return sides.sums[2] / sides.sums[0]
    if s.task.criterion == ABSOLUTE_ERROR:
        return sides.centres[0] + (
            side_median(s, 0, False, below) + side_median(s, 0, True, below)) / 2
    return sides.centres[0] + sides.sums[1] / sides.sums[0]


cdef void choose_centres(Search* s) noexcept nogil:
    """The heaviest row's targets, which lie within sqrt(n) deviations of the mean."""
    cdef double* centres = s.general.two_sided.centres
    cdef const double* of_row = s.general.weights.of_row
    cdef size_t i, k, heaviest = 0
    cdef double weight, offset
    for i in range(s.n):
        heaviest = i if of_row[i] > of_row[heaviest] else heaviest
    for k in range(s.task.n_outputs):
        centres[k] = targets_of(s.task, s.samples + heaviest)[k]
        if s.task.criterion == POISSON:  # whose score needs the mean itself
            weight = offset = 0
            for i in range(s.n):
                weight += weight_of(s.bag, s.samples + i)
                offset += weight_of(s.bag, s.samples + i) * (
                    targets_of(s.task, s.samples + i)[k] - centres[k])
            centres[k] += offset / weight


cdef void start_two_sided(Search* s) noexcept nogil:
    """It sorts in `items`."""
    cdef TwoSided* sides = &s.general.two_sided
    cdef const uint64_t* items
    cdef size_t i, k
    sides.started = True
    sides.n_sums = 1 + (s.general.classes.n_classes if s.task.n_slots else 2 * s.task.n_outputs)
    if s.task.n_slots == 0:
        choose_centres(s)
    for k in range(s.task.n_outputs if s.task.criterion == ABSOLUTE_ERROR else 0):
        items = sort_by_target(s, k)
        for i in range(s.n):
            sides.places[k * s.n + position_of(items[i])] = i
            sides.ordered[k * s.n + i] = (
                targets_of(s.task, s.samples + position_of(items[i]))[k] - sides.centres[k])
    clear_side(s)
    for i in range(s.n):
        add_to_side(s, i)
    sides.node_score = side_score(s)
    s.gain_unit, s.general.noise = 1.0 / s.task.n_outputs, SUM_ROUNDING * fabs(sides.node_score)


cdef inline double score_if_valid(const Search* s, size_t n_rows) noexcept nogil:
    if n_rows < s.task.min_leaf or s.general.two_sided.sums[0] < least_leaf_weight(s):
        return -INFINITY
    return side_score(s)


cdef void scan_two_sides(Search* s, const uint64_t* items, int32_t candidate) noexcept nogil:
    """Offer every split of sorted items, keyed by rank + 1."""
    cdef TwoSided* sides = &s.general.two_sided
    cdef int direction = direction_of(s, candidate)
    cdef double[2] values
    cdef double gain
    cdef size_t i
    clear_side(s)
    for i in range(s.n - 1, 0, -1):
        if is_set(s.task.stop):  # a score costs in proportion to the classes and outputs
            return
        add_to_side(s, position_of(items[i]))
        if key_of(items[i - 1]) != key_of(items[i]):
            sides.right_scores[i] = score_if_valid(s, s.n - i)
            sides.right_values[i] = side_value(s) if direction else 0
    clear_side(s)
    for i in range(1, s.n):
        if is_set(s.task.stop):
            return
        add_to_side(s, position_of(items[i - 1]))
        if key_of(items[i - 1]) != key_of(items[i]):
            gain = score_if_valid(s, i) + sides.right_scores[i] - sides.node_score
            if gain > -INFINITY and max(gain, 0.0) > s.best.gain:
                values[0], values[1] = side_value(s) if direction else 0, sides.right_values[i]
                take_unless_constrained(s, max(gain, 0.0), candidate, items[i - 1], direction,
                                        values, 0 if s.task.n_slots else sides.centres[0])
