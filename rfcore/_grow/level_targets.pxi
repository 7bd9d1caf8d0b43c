# Ordering levels takes one weight and one number for each in-bag row. Several classes or outputs
# become one number along a direction, which each tree finds anew for each category.

from rfcore._grow.problem cimport packed_rank

cdef enum:
    FEWEST_BUCKETS = 16  # more than FEW_LEVELS, so that such levels never share one
    MOST_JOINT_BUCKETS = 256  # beyond, summing them for each column costs more than it saves
    POWER_STEPS = 3  # stopping early leaves each tree a direction of its own

# In mean absolute deviations. A target further out counts as the root of its distance, so that
# outliers do not hide the levels' effects. 0.5 did as well.
cdef double SOFT_LIMIT = 2
cdef double HARD_LIMIT = 1e15  # keeps scores in float32 when a nearly weightless row lies far out

cdef struct Table:
    size_t n_buckets
    size_t width  # the classes, or the outputs of a regression
    double* weights  # by bucket
    double* sums  # by (bucket, class or output)

cdef struct LevelTargets:
    double* weights  # by position in the bag
    double* projected  # by position
    int32_t* words  # by position: the 32 bits of its packed row from `words_byte` on
    int32_t words_byte
    double* direction
    double* mean
    # A bucket is a level. Where such a table would outgrow the bag, levels share by their low bits.
    size_t most_buckets
    Table table
    double* bucket_means  # along `direction`
    # Few-level columns that lie side by side in the packed rows are counted in one pass.
    Table joint  # a bucket is a combination of their levels
    int32_t joint_shift  # of the first
    size_t joint_end  # the column after the last


cdef int reserve_table(Table* table, list memory, size_t n_buckets, size_t width) except -1:
    table.width = width
    table.weights = <double*>scratch(memory, n_buckets * sizeof(double))
    table.sums = <double*>scratch(memory, n_buckets * width * sizeof(double))
    return 0


cdef int reserve_level_targets(LevelTargets* targets, const Task* task, list memory,
                               size_t n) except -1:
    cdef size_t width = task.n_slots or task.n_outputs, n_buckets = FEWEST_BUCKETS
    while n_buckets * width <= n:
        n_buckets *= 2
    targets.most_buckets = n_buckets
    targets.weights = <double*>scratch(memory, n * sizeof(double))
    targets.projected = <double*>scratch(memory, n * sizeof(double))
    targets.words = <int32_t*>scratch(memory, n * sizeof(int32_t))
    targets.direction = <double*>zeroed(memory, width * sizeof(double))
    targets.direction[width - 1] = 1  # it stays so for one number
    targets.mean = <double*>scratch(memory, width * sizeof(double))
    if is_one_number(task):
        n_buckets = min(n_buckets, <size_t>MOST_JOINT_BUCKETS)  # only few levels get a table
    targets.bucket_means = <double*>scratch(memory, n_buckets * sizeof(double))
    reserve_table(&targets.table, memory, n_buckets, width)
    return reserve_table(&targets.joint, memory, min(n_buckets, <size_t>MOST_JOINT_BUCKETS), width)


cdef inline bint has_few_levels(const Column* column) noexcept nogil:
    return column.first_level >= 0 and <size_t>column.n_values <= FEW_LEVELS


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


cdef const int32_t* words_of(LevelTargets* targets, const Task* task, const Bag* bag,
                             int32_t byte) noexcept nogil:
    """Neighbouring categories share a word, and so one pass over the packed rows."""
    cdef Column word
    cdef size_t i
    word.byte, word.shift, word.mask = byte, 0, -1
    for i in range(bag.n if byte != targets.words_byte else 0):
        targets.words[i] = packed_rank(task, &word, bag.samples[i].row)
    targets.words_byte = byte
    return targets.words


cdef inline void clear_table(Table* table, size_t n_buckets) noexcept nogil:
    table.n_buckets = n_buckets
    memset(table.weights, 0, n_buckets * sizeof(double))
    memset(table.sums, 0, n_buckets * table.width * sizeof(double))


cdef void fill_table(Table table, LevelTargets* targets, const Task* task, const Bag* bag,
                     Column bits) noexcept nogil:
    """A row's bucket is its value in these bits of the packed row."""
    cdef const Sample* samples = bag.samples
    cdef const int32_t* words = words_of(targets, task, bag, bits.byte)
    cdef const double* weights = targets.weights
    cdef size_t i, k, bucket, first, width = table.width
    cdef size_t root = samples[0].row * task.n_outputs  # a shift that keeps the sums precise
    if task.n_slots and task.n_outputs == 1:  # one write a row, which tells on wide tables
        for i in range(bag.n):
            bucket = words[i] >> bits.shift & bits.mask
            table.sums[bucket * width + samples[i].target.slot] += weights[i]
        for bucket in range(table.n_buckets):
            for k in range(width):
                table.weights[bucket] += table.sums[bucket * width + k]
        return
    for i in range(bag.n):
        bucket, first = words[i] >> bits.shift & bits.mask, samples[i].row * task.n_outputs
        table.weights[bucket] += weights[i]
        for k in range(task.n_outputs):
            if task.n_slots:
                table.sums[bucket * width + task.slots[first + k]] += weights[i]
            else:
                table.sums[bucket * width + k] += weights[i] * (
                    task.targets[first + k] - task.targets[root + k])


cdef void tabulate_many_levels(LevelTargets* targets, const Task* task, const Bag* bag,
                               const Column* column) noexcept nogil:
    cdef Column bits = column[0]
    bits.mask = min(<size_t>bits.mask, targets.most_buckets - 1)
    clear_table(&targets.table, min(bits.mask, column.n_values) + <size_t>1)
    fill_table(targets.table, targets, task, bag, bits)


cdef void tabulate_jointly(LevelTargets* targets, const Task* task, const Bag* bag,
                           size_t first) noexcept nogil:
    """Count column `first`, and as many of the next as leave the table well below the bag."""
    cdef Column bits = task.columns[first]
    cdef const Column* column
    cdef size_t mask, end = first + 1
    while end < task.n_columns:
        column = &task.columns[end]
        if not has_few_levels(column) or column.byte != bits.byte:
            break
        mask = bits.mask | <size_t>column.mask << (column.shift - bits.shift)
        if mask >= min(<size_t>MOST_JOINT_BUCKETS, targets.most_buckets // 4):
            break
        bits.mask, end = mask, end + 1
    targets.joint_shift, targets.joint_end = bits.shift, end
    clear_table(&targets.joint, bits.mask + 1)
    fill_table(targets.joint, targets, task, bag, bits)


cdef void tabulate_few_levels(LevelTargets* targets, const Task* task, const Bag* bag,
                              size_t j) noexcept nogil:
    """Columns must come in ascending order, from `joint_end` = 0."""
    if j >= targets.joint_end:
        tabulate_jointly(targets, task, bag, j)
    cdef const Column* column = &task.columns[j]
    cdef Table joint = targets.joint, table = targets.table
    cdef size_t k, bucket, level, shift = column.shift - targets.joint_shift
    clear_table(&targets.table, column.n_values + 1)
    for bucket in range(joint.n_buckets):
        if joint.weights[bucket] > 0:
            level = bucket >> shift & column.mask
            table.weights[level] += joint.weights[bucket]
            for k in range(table.width):
                table.sums[level * table.width + k] += joint.sums[bucket * table.width + k]


cdef void centre_table(Table table, double* mean) noexcept nogil:
    cdef size_t k, bucket
    cdef double weight = TINY
    memset(mean, 0, table.width * sizeof(double))
    for bucket in range(table.n_buckets):
        weight += table.weights[bucket]
        for k in range(table.width):
            mean[k] += table.sums[bucket * table.width + k]
    for bucket in range(table.n_buckets):
        for k in range(table.width):
            table.sums[bucket * table.width + k] -= mean[k] * (table.weights[bucket] / weight)


cdef void project_buckets(LevelTargets* targets) noexcept nogil:
    cdef Table table = targets.table
    cdef size_t k, bucket
    cdef double total
    for bucket in range(table.n_buckets):
        total = 0
        for k in range(table.width):
            total += table.sums[bucket * table.width + k] * targets.direction[k]
        targets.bucket_means[bucket] = total / (table.weights[bucket] + TINY)


cdef inline void scale_to_one(double* values, size_t n) noexcept nogil:
    cdef double largest = TINY
    cdef size_t i
    for i in range(n):
        largest = max(largest, fabs(values[i]))
    for i in range(n):
        values[i] /= largest


cdef void find_direction(LevelTargets* targets, const Task* task, size_t n_levels,
                         uint64_t* random) noexcept nogil:
    """Centre the table, and approach the first principal component of its buckets' means.

    Coppersmith, Hong and Hosking (1999) order levels by it for more than two classes.
    """
    cdef Table* table = &targets.table
    cdef size_t k, bucket, width = table.width
    table.n_buckets = min(table.n_buckets, n_levels)  # gaps are no level
    centre_table(table[0], targets.mean)
    if is_one_number(task):
        return
    for k in range(width):
        targets.direction[k] = random_fraction(random) - 0.5
    for _ in range(POWER_STEPS):
        project_buckets(targets)
        memset(targets.direction, 0, width * sizeof(double))
        for bucket in range(table.n_buckets):
            for k in range(width):
                targets.direction[k] += (
                    targets.bucket_means[bucket] * table.sums[bucket * width + k])
        scale_to_one(targets.direction, width)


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
