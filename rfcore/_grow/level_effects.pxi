# What a tree's rows say about a category, under the model
#
#     target = the level's effect + noise.
#
# Two rows of one level share its effect and nothing else, so the mean product of such pairs
# estimates the variance of the effects. Without effects each product is as likely to be negative,
# and their sum has the sum of their squares for its variance. That test needs no normal targets:
# one pair of rare-class rows, or of outliers, is never more than one standard error.
#
# Products of rows in nearby levels tell in the same way whether the order of the codes matters.

cdef double LEAST_NOISE = 1e-12  # as a share of the effects' variance, so that no prior is zero

cdef struct LevelSums:
    # Over a level's rows, with w the weight and y the centred target.
    double[FOLDS] fold_weight, fold_total
    double weight, total  # w and w y
    double weight_squares, target_squares  # w**2 and w y**2
    double term_squares  # (w y)**2
    double pair_squares  # (w y w' y')**2, over pairs of rows
    bint is_pool  # of the values that occur once, which share nothing but their code

cdef struct Products:
    double total, weight, variance

cdef struct Effects:
    Products within, nearby
    double variance  # of the effects
    double prior_rows  # the noise's variance over the effects': so many rows are half reliable
    size_t n_levels  # that have rows in the bag
    double weight, singleton_weight  # of all levels, and of those with one row


cdef inline double estimate(const Products* products, double least_errors) noexcept nogil:
    """The mean product if it lies so many standard errors above zero, or else zero."""
    if products.total <= least_errors * sqrt(products.variance) or products.variance == 0:
        return 0
    return products.total / (products.weight + TINY)


cdef inline double effective_rows(const LevelSums* level) noexcept nogil:
    """Kish's count of equal rows that would give as steady a mean. A row drawn twice is one row."""
    return level.weight * level.weight / level.weight_squares


cdef inline double reliability(const LevelSums* level, const Effects* effects) noexcept nogil:
    """The share of the variance of a level's mean that is effect, not noise."""
    cdef double rows = effective_rows(level)
    return rows / (rows + effects.prior_rows)


cdef inline bint is_singleton(const LevelSums* level) noexcept nogil:
    return level.is_pool or level.weight * level.weight <= level.weight_squares


cdef double mean_without_gaps(const LevelTargets* targets, const Task* task, const Bag* bag,
                              const Column* column) noexcept nogil:
    """If the gaps' targets differ, all levels would seem to share an effect."""
    cdef double weight = TINY, total = 0, w
    cdef size_t i
    for i in range(bag.n):
        w = targets.weights[i] * (packed_rank(task, column, bag.samples[i].row) < column.n_values)
        weight += w
        total += w * targets.projected[i]
    return total / weight


cdef void sum_levels(LevelSums* sums, LevelTargets* targets, const Task* task, const Bag* bag,
                     const Column* column) noexcept nogil:
    cdef const int32_t* words = words_of(targets, task, bag, column.byte)
    cdef double centre = 0, w, y, term
    cdef LevelSums* level
    cdef size_t i, row, fold
    if column.gap_rank != NO_GAPS:
        centre = mean_without_gaps(targets, task, bag, column)
    memset(sums, 0, (<size_t>column.n_values + 1) * sizeof(LevelSums))
    for i in range(bag.n):
        row, w, y = bag.samples[i].row, targets.weights[i], targets.projected[i] - centre
        level = &sums[words[i] >> column.shift & column.mask]
        fold, term = bag.row_folds[row], w * y
        level.fold_weight[fold] += w
        level.fold_total[fold] += term
        level.weight_squares += w * w
        level.target_squares += term * y
        level.pair_squares += level.term_squares * (term * term)
        level.term_squares += term * term
    for i in range(<size_t>column.n_values):
        level = &sums[i]
        for fold in range(FOLDS):
            level.weight += level.fold_weight[fold]
            level.total += level.fold_total[fold]


cdef Effects measure_effects(const LevelSums* sums, size_t n_levels, size_t n_rows) noexcept nogil:
    """A level's products are divided by its weight, so that it counts by its rows, not its pairs.

    Nearby levels are the earlier ones, fading over about the root of the bag's rows.
    """
    cdef Effects effects
    cdef const LevelSums* level
    cdef double reach = sqrt(n_rows), near_weight = 0, near_total = 0, near_squares = 0
    cdef double residual = 0, share, fade
    cdef size_t i
    memset(&effects, 0, sizeof(Effects))
    for i in range(n_levels):
        level = &sums[i]
        if level.weight == 0:
            continue
        effects.weight += level.weight
        effects.n_levels += 1
        if is_singleton(level):
            effects.singleton_weight += level.weight
        else:
            share = 1 / level.weight
            effects.within.total += (level.total * level.total - level.term_squares) * share
            effects.within.weight += level.weight - level.weight_squares * share
            effects.within.variance += 4 * level.pair_squares * share * share
            residual += level.target_squares - level.total * level.total * share
        share, fade = 1 / (level.weight + near_weight), reach / (reach + level.weight)
        effects.nearby.total += level.total * near_total * share
        effects.nearby.weight += level.weight * near_weight * share
        effects.nearby.variance += level.term_squares * near_squares * share * share
        near_weight, near_total = near_weight * fade + level.weight, near_total * fade + level.total
        near_squares = near_squares * fade * fade + level.term_squares
    effects.variance = estimate(&effects.within, EFFECT_ERRORS)
    if effects.variance > 0:
        effects.prior_rows = max(LEAST_NOISE, residual / effects.within.total)
    return effects


cdef double explained_by_means(const LevelSums* sums, size_t n_levels,
                               const Effects* effects) noexcept nogil:
    """The variance of new rows' targets that their levels' shrunken means would explain."""
    cdef double reliable_weight = 0
    cdef size_t i
    for i in range(n_levels):
        if sums[i].weight > 0:
            reliable_weight += sums[i].weight * reliability(&sums[i], effects)
    return effects.variance * reliable_weight / effects.weight
