# What a node predicts, and its impurity, from its rows.

cdef struct Summary:
    double weight
    double impurity  # regression only
    double* values  # by output, or by slot; class shares are zero between uses
    int32_t* slots  # the classes present
    size_t n_slots
    uint64_t* items
    uint64_t* spare_items


cdef int reserve_summary(Summary* summary, const Task* task, list memory, size_t n) except -1:
    summary.values = <double*>zeroed(memory, (task.n_slots + task.n_outputs) * sizeof(double))
    summary.slots = <int32_t*>scratch(memory, (task.n_slots + 1) * sizeof(int32_t))
    if task.criterion == ABSOLUTE_ERROR:
        summary.items = <uint64_t*>scratch(memory, n * sizeof(uint64_t))
        summary.spare_items = <uint64_t*>scratch(memory, n * sizeof(uint64_t))
    return 0


cdef inline void summarise_classes(Summary* summary, const Task* task, const Bag* bag,
                                   const Sample* samples, size_t n) noexcept nogil:
    cdef size_t i, k, slot, n_slots = 0, count = 0
    cdef double w, weight = 0
    for i in range(summary.n_slots):
        summary.values[summary.slots[i]] = 0
    if (task.n_outputs == 1 and bag.row_weights == NULL and task.ccp_alpha == 0
            and samples[0].target.slot == samples[n - 1].target.slot):
        # Rows are grouped by class until pruning joins them, so this node is pure.
        for i in range(n):
            count += samples[i].count
        summary.weight, summary.n_slots, summary.slots[0] = count, 1, samples[0].target.slot
        summary.values[summary.slots[0]] = 1
        return
    for i in range(n):
        w = weight_of(bag, &samples[i])
        weight += w
        for k in range(task.n_outputs):
            slot = task.slots[samples[i].row * task.n_outputs + k] if k else samples[i].target.slot
            summary.slots[n_slots] = slot
            n_slots += summary.values[slot] == 0
            summary.values[slot] += w
    for i in range(n_slots):
        summary.values[summary.slots[i]] /= weight
    summary.weight, summary.n_slots = weight, n_slots


cdef inline double target_of(const Task* task, const Sample* sample, size_t output) noexcept nogil:
    return task.targets[sample.row * task.n_outputs + output] if output else sample.target.value


cdef double weighted_median(Summary* summary, const Task* task, const Bag* bag,
                            const Sample* samples, size_t n, size_t output) noexcept nogil:
    """Midway between two targets where the weight divides evenly."""
    cdef size_t i
    cdef double below = 0, value = 0
    cdef const uint64_t* items = summary.items
    if output == 0 and task.ccp_alpha == 0:
        # Rows ascend or descend in this target until pruning joins them. Either order will do.
        for i in range(n):
            summary.items[i] = i
    else:
        for i in range(n):
            summary.items[i] = keyed(task.target_ranks[samples[i].row * task.n_outputs + output], i)
        items = sort_keyed(summary.items, summary.spare_items, n)
    for i in range(n):
        below += weight_of(bag, &samples[position_of(items[i])])
        value = target_of(task, &samples[position_of(items[i])], output)
        if 2 * below == summary.weight and i + 1 < n:
            return (value + target_of(task, &samples[position_of(items[i + 1])], output)) / 2
        if 2 * below > summary.weight:
            break
    return value


cdef inline double loss(Criterion criterion, double target, double value) noexcept nogil:
    if criterion == SQUARED_ERROR:
        return (target - value) * (target - value)
    if criterion == ABSOLUTE_ERROR:
        return fabs(target - value)
    if target == 0:
        return value
    if value / 2 < target < 2 * value:  # where the plain logarithm would cancel
        return target * log1p((target - value) / value) - (target - value)
    return target * log(target / value) - (target - value)


cdef inline void summarise_targets(Summary* summary, const Task* task, const Bag* bag,
                                   const Sample* samples, size_t n) noexcept nogil:
    cdef size_t i, k, heaviest = 0
    cdef double value, total, w, most = 0, impurity = 0
    summary.weight = 0
    for i in range(n):
        w = weight_of(bag, &samples[i])
        summary.weight += w
        heaviest, most = i if w > most else heaviest, max(w, most)
    for k in range(task.n_outputs):
        if task.criterion == ABSOLUTE_ERROR:
            value = weighted_median(summary, task, bag, samples, n, k)
        else:
            # Differences give back a constant target exactly; from a light row they would cancel.
            value, total = target_of(task, &samples[heaviest], k), 0
            for i in range(n):
                total += weight_of(bag, &samples[i]) * (target_of(task, &samples[i], k) - value)
            value += total / summary.weight
        summary.values[k] = value
        for i in range(n):
            impurity += weight_of(bag, &samples[i]) * loss(
                task.criterion, target_of(task, &samples[i], k), value)
    summary.impurity = max(impurity, 0.0) / (summary.weight * task.n_outputs)


cdef inline void summarise(Summary* summary, const Task* task, const Bag* bag,
                           const Sample* samples, size_t n) noexcept nogil:
    if task.n_slots:
        summarise_classes(summary, task, bag, samples, n)
    elif n == 1:  # most regression leaves
        summary.weight, summary.impurity = weight_of(bag, samples), 0
        summary.values[0] = samples.target.value
        if task.n_outputs > 1:
            memcpy(summary.values, task.targets + samples.row * task.n_outputs,
                   task.n_outputs * sizeof(double))
    else:
        summarise_targets(summary, task, bag, samples, n)


cdef void summarise_bounded(Summary* summary, const Task* task, const Bag* bag, const Node* node,
                            double* stats) noexcept nogil:
    """Write the impurity and then the values, clipped to the node's monotonic bounds."""
    cdef size_t k
    cdef double share
    summarise(summary, task, bag, node.samples, node.n)
    if task.n_slots == 0:
        stats[0] = summary.impurity
        for k in range(task.n_outputs):
            stats[1 + k] = min(max(summary.values[k], node.lower), node.upper)
        return
    stats[0] = 0
    for k in range(summary.n_slots):
        share = summary.values[summary.slots[k]]
        if share > 0:
            stats[0] += share * (1 - share if task.criterion == GINI else -log2(share))
    share = min(max(summary.values[1], node.lower), node.upper)
    stats[1], stats[2] = 1 - share, share
