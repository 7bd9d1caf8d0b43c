# All rows of one class have the same projected target. So sums by level and class give both the
# direction and the `LevelSums`, in one pass over the rows where the general way takes three.

cdef struct ClassSums:  # of the weights w of one level's rows in one class
    double[FOLDS] by_fold
    double weight  # filled in afterwards
    double squares, fourths  # w**2 and w**4


cdef inline bint sums_by_class(const Task* task, const Bag* bag,
                               const Column* column) noexcept nogil:
    """It pays while the sums take no more room than a double for each row."""
    return task.n_slots and task.n_outputs == 1 and (
        (column.n_values + <size_t>1) * task.n_slots * sizeof(ClassSums) <= bag.n * sizeof(double))


cdef void sum_classes_by_level(ClassSums* cells, LevelTargets* targets, const Task* task,
                               const Bag* bag, Column column) noexcept nogil:
    cdef const int32_t* words = words_of(targets, task, bag, column.byte)
    cdef const Sample* samples = bag.samples
    cdef const uint8_t* folds = bag.row_folds
    cdef const double* weights = targets.weights
    cdef size_t i, fold, width = task.n_slots
    cdef ClassSums* cell
    cdef double w
    memset(cells, 0, (column.n_values + <size_t>1) * width * sizeof(ClassSums))
    for i in range(bag.n):
        cell = &cells[(words[i] >> column.shift & column.mask) * width + samples[i].target.slot]
        w = weights[i]
        cell.by_fold[folds[samples[i].row]] += w
        cell.squares += w * w
        cell.fourths += (w * w) * (w * w)
    for i in range(column.n_values * width):
        for fold in range(FOLDS):
            cells[i].weight += cells[i].by_fold[fold]


cdef void tabulate_classes(Table* table, const ClassSums* cells, size_t n_levels) noexcept nogil:
    cdef size_t level, k
    clear_table(table, n_levels)
    for level in range(n_levels):
        for k in range(level * table.width, (level + 1) * table.width):
            table.sums[k] = cells[k].weight
            table.weights[level] += cells[k].weight


cdef void sum_levels_by_class(LevelSums* sums, const ClassSums* cells, const double* direction,
                              size_t n_levels, size_t width) noexcept nogil:
    """As `sum_levels`."""
    cdef const ClassSums* cell
    cdef LevelSums* level
    cdef double y, terms, centre = 0, weight = TINY
    cdef size_t i, k, fold
    for i in range(n_levels):
        for k in range(width):
            centre += cells[i * width + k].weight * direction[k]
            weight += cells[i * width + k].weight
    centre /= weight
    memset(sums, 0, (n_levels + 1) * sizeof(LevelSums))
    for i in range(n_levels):
        level = &sums[i]
        for k in range(width):
            cell, y = &cells[i * width + k], direction[k] - centre
            for fold in range(FOLDS):
                level.fold_weight[fold] += cell.by_fold[fold]
                level.fold_total[fold] += cell.by_fold[fold] * y
            terms = cell.squares * y * y
            level.weight_squares += cell.squares
            level.target_squares += cell.weight * y * y
            level.pair_squares += level.term_squares * terms + max(
                cell.squares * cell.squares - cell.fourths, 0.0) / 2 * (y * y) * (y * y)
            level.term_squares += terms
        for fold in range(FOLDS):
            level.weight += level.fold_weight[fold]
            level.total += level.fold_total[fold]
