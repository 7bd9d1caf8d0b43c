# Ordering levels takes one weight and one number for each in-bag row. Several classes or outputs
# become one number along a direction, which each tree finds anew for each category.

cdef enum:
    FEWEST_BUCKETS = 16  # more than FEW_LEVELS, so that such levels never share one
    POWER_STEPS = 3  # stopping early leaves each tree a direction of its own

# In mean absolute deviations. A target further out counts as the root of its distance, so that
# outliers do not hide the levels' effects. 0.5 did as well.
cdef double SOFT_LIMIT = 2
cdef double HARD_LIMIT = 1e15  # keeps scores in float32 when a nearly weightless row lies far out

cdef struct LevelTargets:
    double* weights  # by position in the bag
    double* projected  # by position
    size_t width  # the classes, or the outputs of a regression
    double* direction
    double* mean
    # Levels share buckets, by their low bits, where a table of all would outgrow the bag.
    size_t most_buckets, n_buckets
    double* table  # by (bucket, class or output): the weighted sum
    double* bucket_weights
    double* bucket_means  # along `direction`


cdef int reserve_level_targets(LevelTargets* targets, const Task* task, list memory,
                               size_t n) except -1:
    cdef size_t width = task.n_slots or task.n_outputs, n_buckets = FEWEST_BUCKETS
    while n_buckets * width <= n and not is_one_number(task):
        n_buckets *= 2
    targets.width, targets.most_buckets = width, n_buckets
    targets.weights = <double*>scratch(memory, n * sizeof(double))
    targets.projected = <double*>scratch(memory, n * sizeof(double))
    targets.direction = <double*>zeroed(memory, width * sizeof(double))
    targets.direction[width - 1] = 1  # it stays so for one number
    targets.mean = <double*>scratch(memory, width * sizeof(double))
    targets.table = <double*>scratch(memory, n_buckets * width * sizeof(double))
    targets.bucket_weights = <double*>scratch(memory, n_buckets * sizeof(double))
    targets.bucket_means = <double*>scratch(memory, n_buckets * sizeof(double))
    return 0


cdef inline bint is_one_number(const Task* task) noexcept nogil:
    return task.n_outputs == 1 and task.n_slots <= 2


cdef void weigh_rows(LevelTargets* targets, const Task* task, const Bag* bag) noexcept nogil:
    """The bag's weights, scaled to a mean of 1 within each class.

    Class weights do not change the order of two classes' shares, but they would pass a few rows
    of a rare class off as many.
    """
    cdef const Sample* samples = bag.samples
    cdef size_t i, start = 0, end = 0
    cdef double total, scale
    while start < bag.n:
        total = 0
        while end < bag.n and (
                task.n_slots == 0 or samples[end].target.slot == samples[start].target.slot):
            targets.weights[end] = weight_of(bag, &samples[end])
            total += targets.weights[end]
            end += 1
        scale = (end - start) / total
        for i in range(start, end):
            targets.weights[i] *= scale
        start = end


cdef void fill_table(LevelTargets* targets, const Task* task, const Bag* bag,
                     Column column) noexcept nogil:
    cdef const Sample* samples = bag.samples
    cdef const double* weights = targets.weights
    cdef double* table = targets.table
    cdef size_t i, k, bucket, first, width = targets.width, mask = targets.most_buckets - 1
    cdef size_t root = samples[0].row * task.n_outputs  # a shift that keeps the sums precise
    targets.n_buckets = min(targets.most_buckets, <size_t>column.n_values + 1)
    memset(table, 0, targets.n_buckets * width * sizeof(double))
    memset(targets.bucket_weights, 0, targets.n_buckets * sizeof(double))
    if task.n_slots and task.n_outputs == 1:  # one write a row, which tells on wide tables
        for i in range(bag.n):
            bucket = packed_rank(task, &column, samples[i].row) & mask
            table[bucket * width + samples[i].target.slot] += weights[i]
        for bucket in range(targets.n_buckets):
            for k in range(width):
                targets.bucket_weights[bucket] += table[bucket * width + k]
        return
    for i in range(bag.n):
        bucket = packed_rank(task, &column, samples[i].row) & mask
        first = samples[i].row * task.n_outputs
        targets.bucket_weights[bucket] += weights[i]
        for k in range(task.n_outputs):
            if task.n_slots:
                table[bucket * width + task.slots[first + k]] += weights[i]
            else:
                table[bucket * width + k] += weights[i] * (
                    task.targets[first + k] - task.targets[root + k])


cdef void centre_table(LevelTargets* targets) noexcept nogil:
    cdef size_t k, bucket, width = targets.width
    cdef double weight = TINY
    memset(targets.mean, 0, width * sizeof(double))
    for bucket in range(targets.n_buckets):
        weight += targets.bucket_weights[bucket]
        for k in range(width):
            targets.mean[k] += targets.table[bucket * width + k]
    for bucket in range(targets.n_buckets):
        for k in range(width):
            targets.table[bucket * width + k] -= (
                targets.mean[k] * (targets.bucket_weights[bucket] / weight))


cdef void project_buckets(LevelTargets* targets) noexcept nogil:
    cdef size_t k, bucket
    cdef double total
    for bucket in range(targets.n_buckets):
        total = 0
        for k in range(targets.width):
            total += targets.table[bucket * targets.width + k] * targets.direction[k]
        targets.bucket_means[bucket] = total / (targets.bucket_weights[bucket] + TINY)


cdef inline void scale_to_one(double* values, size_t n) noexcept nogil:
    cdef double largest = TINY
    cdef size_t i
    for i in range(n):
        largest = max(largest, fabs(values[i]))
    for i in range(n):
        values[i] /= largest


cdef void find_direction(LevelTargets* targets, uint64_t* random) noexcept nogil:
    """Approach the first principal component of the buckets' means by power iteration.

    Coppersmith, Hong and Hosking (1999) order levels by it for more than two classes.
    """
    cdef size_t k, bucket, width = targets.width
    for k in range(width):
        targets.direction[k] = random_fraction(random) - 0.5
    for _ in range(POWER_STEPS):
        project_buckets(targets)
        memset(targets.direction, 0, width * sizeof(double))
        for bucket in range(targets.n_buckets):
            for k in range(width):
                targets.direction[k] += (
                    targets.bucket_means[bucket] * targets.table[bucket * width + k])
        scale_to_one(targets.direction, width)


cdef void tabulate_levels(LevelTargets* targets, const Task* task, Bag* bag,
                          const Column* column) noexcept nogil:
    """Leave the centred table of one category, and its direction."""
    fill_table(targets, task, bag, column[0])
    targets.n_buckets = min(targets.n_buckets, <size_t>column.n_values)  # gaps are no level
    centre_table(targets)
    if not is_one_number(task):
        find_direction(targets, &bag.random)


cdef void project_rows(LevelTargets* targets, const Task* task, const Bag* bag) noexcept nogil:
    """Each row's target along `direction`, centred."""
    cdef const Sample* samples = bag.samples
    cdef size_t i, k, first, root = samples[0].row * task.n_outputs
    cdef double value, total = 0
    for i in range(bag.n):
        first, value = samples[i].row * task.n_outputs, 0
        if task.n_slots:
            value = targets.direction[samples[i].target.slot]
            for k in range(1, task.n_outputs):
                value += targets.direction[task.slots[first + k]]
        else:
            for k in range(task.n_outputs):
                value += targets.direction[k] * (task.targets[first + k] - task.targets[root + k])
        targets.projected[i] = value
        total += targets.weights[i] * value
    for i in range(bag.n):
        targets.projected[i] -= total / bag.n
    if task.n_slots == 0:
        soften_tails(targets.projected, targets.weights, bag.n)


cdef void soften_tails(double* values, const double* weights, size_t n) noexcept nogil:
    """Centred values come out centred, in units of their mean absolute deviation."""
    cdef double spread = TINY, total = 0, value
    cdef size_t i
    for i in range(n):
        spread += weights[i] * fabs(values[i])
    for i in range(n):
        value = max(-HARD_LIMIT, min(HARD_LIMIT, values[i] * (n / spread)))
        values[i] = value / sqrt(1 + fabs(value) / SOFT_LIMIT)
    for i in range(n):
        total += weights[i] * values[i]
    for i in range(n):
        values[i] -= total / n
