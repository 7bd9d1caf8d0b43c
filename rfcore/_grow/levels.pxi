# Each tree orders a category's levels by their mean target among its own in-bag rows, which
# makes the category one more column of ranks. Out-of-bag rows never touch the order.
#
# A thin level's mean mostly repeats its own rows' targets, and the tree would learn that noise.
# So its rows are ranked by the mean of the level's other folds. That scatters a level along the
# order, which hides its interactions, so a full level's folds stay side by side instead. A split
# between them is a random one, and makes the trees less alike.
#
# The constants were chosen by test R² on the category benchmarks and on a level x slope target.

cdef double PRIOR_ROWS = 10  # pull a level's mean toward the tree's; 3 and 30 did as well
cdef double THIN_ROWS = 30  # 15 learned noise, and 100 lost interactions
cdef size_t FEW_LEVELS = 8  # too few to overfit however thin, so they get no folds
cdef double FOLD_STEP = 1e-6  # a few float32 steps
cdef float LEAST_STEP = 1e-30  # between tied levels, clear of subnormal numbers
cdef int POWER_STEPS = 3

cdef struct LevelOrder:
    int32_t* ranks
    float* values
    uint8_t* row_folds
    int32_t* levels  # by position in the bag
    double* projected  # by position: the target as one number, centred
    double* direction
    double* sums  # by (level, fold): weight, weighted target, rows
    float* fold_scores
    uint64_t* cells
    uint64_t* spare_cells


cdef int reserve_levels(LevelOrder* order, const Task* task, list memory, size_t n) except -1:
    cdef size_t j, most = 0, n_entries = task.n_level_slots * FOLDS
    for j in range(task.n_columns):
        if task.columns[j].first_level >= 0:
            most = max(most, <size_t>(task.columns[j].n_values + 1) * FOLDS)
    order.ranks = <int32_t*>zeroed(memory, n_entries * sizeof(int32_t))
    order.values = <float*>scratch(memory, n_entries * sizeof(float))
    order.row_folds = <uint8_t*>scratch(memory, task.n_rows)
    order.levels = <int32_t*>scratch(memory, n * sizeof(int32_t))
    order.projected = <double*>scratch(memory, n * sizeof(double))
    order.direction = <double*>scratch(memory, (task.n_slots + task.n_outputs) * sizeof(double))
    order.sums = <double*>scratch(memory, 3 * most * sizeof(double))
    order.fold_scores = <float*>scratch(memory, most * sizeof(float))
    order.cells = <uint64_t*>scratch(memory, most * sizeof(uint64_t))
    order.spare_cells = <uint64_t*>scratch(memory, most * sizeof(uint64_t))
    return 0


cdef void project_targets(LevelOrder* order, const Task* task, const Bag* bag) noexcept nogil:
    """Each row's target along `direction`, centred and scaled into [-1, 1]."""
    cdef size_t i, k, first, root = bag.samples[0].row * task.n_outputs
    cdef double value, mean = 0, widest = 1e-300
    for i in range(bag.n):
        first, value = bag.samples[i].row * task.n_outputs, 0
        for k in range(task.n_outputs):
            if task.n_slots:
                value += order.direction[task.slots[first + k]]
            else:
                value += order.direction[k] * (task.targets[first + k] - task.targets[root + k])
        order.projected[i] = value
        mean += weight_of(bag, &bag.samples[i]) * value
        widest = max(widest, fabs(value))
    mean, widest = mean / bag.weight, 0.5 / widest
    for i in range(bag.n):
        order.projected[i] = (order.projected[i] - mean) * widest


cdef void sum_levels(LevelOrder* order, const Bag* bag, size_t n_levels,
                     bint by_fold) noexcept nogil:
    cdef size_t i, at
    cdef double w
    memset(order.sums, 0, 3 * (n_levels + 1) * (FOLDS if by_fold else 1) * sizeof(double))
    for i in range(bag.n):
        at, w = order.levels[i], weight_of(bag, &bag.samples[i])
        if by_fold:
            at = at * FOLDS + order.row_folds[bag.samples[i].row]
        order.sums[3 * at] += w
        order.sums[3 * at + 1] += w * order.projected[i]
        order.sums[3 * at + 2] += 1


cdef void find_direction(LevelOrder* order, const Task* task, Bag* bag,
                         size_t n_levels) noexcept nogil:
    """Approach the first principal component of the levels' means by power iteration.

    Coppersmith, Hong and Hosking (1999) order levels by it for more than two classes.
    """
    cdef size_t i, k, at, first, width = task.n_slots or task.n_outputs
    cdef size_t root = bag.samples[0].row * task.n_outputs
    cdef double pull, largest, prior = PRIOR_ROWS * bag.weight / bag.n
    for k in range(width):
        order.direction[k] = random_fraction(&bag.random) - 0.5
    for _ in range(POWER_STEPS):
        project_targets(order, task, bag)
        sum_levels(order, bag, n_levels, False)
        memset(order.direction, 0, width * sizeof(double))
        for i in range(bag.n):
            at, first = 3 * order.levels[i], bag.samples[i].row * task.n_outputs
            pull = weight_of(bag, &bag.samples[i]) * order.sums[at + 1] / (order.sums[at] + prior)
            for k in range(task.n_outputs):
                if task.n_slots:
                    order.direction[task.slots[first + k]] += pull
                else:
                    order.direction[k] += pull * (task.targets[first + k] - task.targets[root + k])
        largest = 1e-300
        for k in range(width):
            largest = max(largest, fabs(order.direction[k]))
        for k in range(width):
            order.direction[k] /= largest
    project_targets(order, task, bag)


cdef size_t score_levels(LevelOrder* order, const Task* task, const Bag* bag,
                         const Column* column, float* scores) noexcept nogil:
    """Write each level's score for prediction, and list the scores that train its folds."""
    cdef size_t level, fold, at, n_cells = 0, n_levels = column.n_values
    cdef double prior = PRIOR_ROWS * bag.weight / bag.n, weight, total, rows
    cdef const double* sums = order.sums
    cdef float score
    for level in range(n_levels):
        weight, total, rows = 0, 0, 0
        for at in range(level * FOLDS, (level + 1) * FOLDS):
            weight, total = weight + sums[3 * at], total + sums[3 * at + 1]
            rows += sums[3 * at + 2]
        score = total / (weight + prior)
        scores[column.first_score + <size_t>value_at(task, column, level)] = score
        for fold in range(FOLDS if column.has_folds else 1):
            at = level * FOLDS + fold
            if column.has_folds and rows < THIN_ROWS:
                score = (total - sums[3 * at + 1]) / (weight - sums[3 * at] + prior)
            elif column.has_folds:
                score = total / (weight + prior) * (1 + (<double>fold - FOLDS // 2) * FOLD_STEP)
            order.fold_scores[at] = score
            order.cells[n_cells] = keyed(float_key(score), at)
            n_cells += (sums[3 * at + 2] if column.has_folds else rows) > 0
    return n_cells


cdef void part_tied_levels(LevelOrder* order, const Task* task, const Column* column,
                           uint64_t* cells, size_t n_cells, float* scores) noexcept nogil:
    """Levels with equal means may still interact, so each sorted level gets a score of its own."""
    cdef float score = -INFINITY
    cdef size_t i, at
    for i in range(n_cells):
        at = <uint32_t>cells[i]
        score = max(order.fold_scores[at], nextafterf(score + LEAST_STEP, INFINITY))
        scores[column.first_score + <size_t>value_at(task, column, at // FOLDS)] = score
        order.fold_scores[at], cells[i] = score, keyed(float_key(score), at)


cdef void rank_levels(LevelOrder* order, Column* column, const uint64_t* cells,
                      size_t n_cells) noexcept nogil:
    cdef int32_t* ranks = order.ranks + column.first_level * FOLDS
    cdef int32_t rank = -1
    cdef size_t i
    for i in range(n_cells):
        rank += i == 0 or cells[i] >> 32 != cells[i - 1] >> 32
        ranks[<uint32_t>cells[i]] = rank
        order.values[column.first_level * FOLDS + rank] = order.fold_scores[<uint32_t>cells[i]]
    if column.gap_rank != NO_GAPS:
        column.gap_rank = rank + 1
        for i in range(FOLDS):
            ranks[<size_t>column.n_values * FOLDS + i] = rank + 1


cdef void order_levels(LevelOrder* order, const Task* task, Bag* bag, float* scores) noexcept nogil:
    """A level that the tree has not seen keeps the score 0 of an average level."""
    cdef bint one_number = task.n_outputs == 1 and task.n_slots <= 2
    cdef Column* column
    cdef uint64_t* cells
    cdef size_t i, j, n_cells
    memset(scores, 0, task.n_scores * sizeof(float))
    for i in range(bag.n):
        order.row_folds[bag.samples[i].row] = random_below(&bag.random, FOLDS)
    if one_number:
        order.direction[0] = task.n_slots == 0
        order.direction[task.n_slots > 0] = 1
        project_targets(order, task, bag)
    for j in range(task.n_columns):
        column = &bag.columns[j]
        if column.first_level < 0 or is_set(task.stop):
            continue
        for i in range(bag.n):
            order.levels[i] = packed_rank(task, column, bag.samples[i].row)
        if not one_number:
            find_direction(order, task, bag, column.n_values)
        sum_levels(order, bag, column.n_values, True)
        column.has_folds = task.bootstrap and <size_t>column.n_values > FEW_LEVELS
        n_cells = score_levels(order, task, bag, column, scores)
        cells = sort_keyed(order.cells, order.spare_cells, n_cells)
        if not column.has_folds:
            part_tied_levels(order, task, column, cells, n_cells, scores)
        rank_levels(order, column, cells, n_cells)
