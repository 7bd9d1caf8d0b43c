# Each tree gives every level of a category a score, which makes the category one more column of
# ranks. Only the tree's own rows count; a level without any keeps the score 0 of an unseen one.
#
# A level's mean target partly repeats its rows' own noise. Ranked by it, the category would look
# better than it is and crowd out the real features. So a tree picks one of three orders:
#
# - few levels: by their means, which leak too little to matter;
# - levels whose effects show: by an estimate of the effect that does not flatter it;
# - any others: by their codes, as if the column held integers.
#
# The code -1 pools an identifier's values that occur once. It scores 0, as later ones will.
#
# tests/grow/test_categories_held_out.py holds the constants to "never worse than integer codes".

from libc.math cimport sqrt

cdef size_t FEW_LEVELS = 8
cdef double EFFECT_ERRORS = 2  # standard errors; noise passes in about one tree of 40
cdef double NEARBY_ERRORS = 2.5  # stricter, since a false alarm here gives up real effects
# A level is thin under THIN_ROWS, plus a random part of MORE_THIN_ROWS that each tree draws,
# times the share of noise in the level's mean. With less, a level that stands in for other
# features leaks; with more, levels lose interactions that integer codes would find.
cdef double THIN_ROWS = 4, MORE_THIN_ROWS = 40
cdef double FOLD_STEP = 1e-6  # a few float32 steps
cdef float LEAST_STEP = 1e-30  # between tied levels, clear of subnormal numbers
cdef double TINY = 1e-280  # keeps a divisor above zero

include "level_targets.pxi"
include "level_effects.pxi"
include "level_classes.pxi"

cdef struct LevelOrder:
    # What the bag shows the split search.
    int32_t* ranks
    float* values
    uint8_t* row_folds
    LevelTargets targets
    bint any_many_levels
    # The category in hand.
    LevelSums* sums
    ClassSums* class_sums  # by (level, class)
    float* level_scores  # for prediction
    float* fold_scores  # for growth, by (level, fold)
    uint64_t* items  # each (level, fold) that has rows, keyed by its score
    uint64_t* spare_items
    size_t n_items


cdef int reserve_levels(LevelOrder* order, const Task* task, list memory, size_t n) except -1:
    cdef size_t j, most = 0, n_entries = task.n_level_slots * FOLDS
    for j in range(task.n_columns):
        if task.columns[j].first_level >= 0:
            most = max(most, <size_t>task.columns[j].n_values)
    order.any_many_levels = most > FEW_LEVELS
    order.ranks = <int32_t*>zeroed(memory, n_entries * sizeof(int32_t))
    order.values = <float*>scratch(memory, n_entries * sizeof(float))
    order.row_folds = <uint8_t*>zeroed(memory, task.n_rows)
    order.sums = <LevelSums*>scratch(memory, (most + 1) * sizeof(LevelSums))
    order.class_sums = <ClassSums*>scratch(memory, n * sizeof(double))
    order.level_scores = <float*>scratch(memory, most * sizeof(float))
    order.fold_scores = <float*>scratch(memory, most * FOLDS * sizeof(float))
    order.items = <uint64_t*>scratch(memory, most * FOLDS * sizeof(uint64_t))
    order.spare_items = <uint64_t*>scratch(memory, most * FOLDS * sizeof(uint64_t))
    return reserve_level_targets(&order.targets, task, memory, n)


cdef inline bint has_pool(const Task* task, const Column* column) noexcept nogil:
    return column.n_values > 0 and value_at(task, column, 0) < 0


cdef inline void score_fold(LevelOrder* order, size_t level, size_t fold,
                            float score) noexcept nogil:
    order.fold_scores[level * FOLDS + fold] = score
    order.items[order.n_items] = keyed(float_key(score), level * FOLDS + fold)
    order.n_items += 1


cdef inline void score_level(LevelOrder* order, size_t level, float score) noexcept nogil:
    """For a category without folds."""
    order.level_scores[level] = score
    score_fold(order, level, 0, score)


cdef inline void score_side_by_side(LevelOrder* order, size_t level, float score) noexcept nogil:
    """A split between a level's folds is a random one, and makes the trees less alike."""
    cdef double step = 0 if order.sums[level].is_pool else max(fabs(score) * FOLD_STEP, LEAST_STEP)
    cdef size_t fold
    order.level_scores[level] = score
    for fold in range(FOLDS):
        if order.sums[level].fold_weight[fold] > 0:
            score_fold(order, level, fold, score + (<double>fold - FOLDS // 2) * step)


cdef void score_by_means(LevelOrder* order, size_t n_levels, bint pooled) noexcept nogil:
    """For one number, the best cut in this order is the best of all subsets (Fisher, 1958)."""
    cdef LevelTargets* targets = &order.targets
    cdef const uint64_t* items
    cdef float score = -INFINITY
    cdef size_t i, level, n_items
    project_buckets(targets)
    scale_to_one(targets.bucket_means, n_levels)
    cdef double origin = targets.bucket_means[0] if pooled else 0
    for level in range(n_levels):
        if targets.table.weights[level] > 0:
            score_level(order, level, targets.bucket_means[level] - origin)
    # Levels with equal means may still interact, so each gets a score of its own.
    items, n_items = sort_keyed(order.items, order.spare_items, order.n_items), order.n_items
    order.n_items = 0
    for i in range(n_items):
        level = position_of(items[i]) // FOLDS
        score = max(order.level_scores[level], nextafterf(score + LEAST_STEP, INFINITY))
        score_level(order, level, score)


cdef void score_by_codes(LevelOrder* order, size_t n_levels, const Effects* effects,
                         bint is_identifier, uint64_t* random) noexcept nogil:
    """Unseen levels get a random place, so that the forest averages over the seen ones.

    An identifier's new rows bring new levels. Its singletons train as unseen ones, or a table
    that is sorted by its target would teach the tree nothing but the codes.
    """
    cdef double place = 0.5 - random_below(random, effects.n_levels + 1)
    cdef size_t level
    for level in range(n_levels):
        if order.sums[level].weight == 0:
            continue
        if not is_identifier:
            score_level(order, level, place)
        else:
            score_side_by_side(order, level, 0 if is_singleton(&order.sums[level]) else place)
        place += 1


cdef inline void score_thin_level(LevelOrder* order, size_t level,
                                  const Effects* effects) noexcept nogil:
    """Cross-fit: each fold is ranked by the shrunken mean of the others."""
    cdef const LevelSums* sums = &order.sums[level]
    cdef double prior = effects.prior_rows * sums.weight / effective_rows(sums)
    cdef size_t fold
    if is_singleton(sums):  # it trains as an unseen level
        score_side_by_side(order, level, 0)
    else:
        for fold in range(FOLDS):
            if sums.fold_weight[fold] > 0:
                score_fold(order, level, fold, (sums.total - sums.fold_total[fold])
                           / (sums.weight - sums.fold_weight[fold] + prior))
    order.level_scores[level] = sums.total / (sums.weight + prior)


cdef inline void score_full_level(LevelOrder* order, size_t level, const Effects* effects,
                                  uint64_t* random) noexcept nogil:
    """Draw the effect from its posterior, as multiple imputation does (Rubin, 1987).

    A draw agrees with the level's targets just as well as the true effect would, and no better.
    Unlike cross-fitting, it keeps the level's rows together, so their interactions show.
    """
    cdef const LevelSums* sums = &order.sums[level]
    cdef double trust = reliability(sums, effects), bell = -3, score
    for _ in range(3):  # nearly normal, with variance 1
        bell += 2 * random_fraction(random)
    score = trust * sums.total / sums.weight + bell * sqrt(effects.variance * (1 - trust))
    score_side_by_side(order, level, score)


cdef void score_by_effects(LevelOrder* order, size_t n_levels, const Effects* effects,
                           uint64_t* random) noexcept nogil:
    cdef double more_rows = MORE_THIN_ROWS * random_fraction(random), noise_share
    cdef size_t level
    for level in range(n_levels):
        if order.sums[level].weight == 0:
            continue
        noise_share = 1 - reliability(&order.sums[level], effects)
        if order.sums[level].is_pool or (
                effective_rows(&order.sums[level]) < THIN_ROWS + more_rows * noise_share):
            score_thin_level(order, level, effects)
        else:
            score_full_level(order, level, effects, random)


cdef bint codes_explain_more(const LevelSums* sums, size_t n_levels, const Effects* effects,
                             uint64_t* random) noexcept nogil:
    """Neighbours lend each other rows, as postcodes do. In a close call the trees differ."""
    cdef double by_codes = estimate(&effects.nearby, NEARBY_ERRORS)
    return by_codes > sqrt(random_fraction(random)) * explained_by_means(sums, n_levels, effects)


cdef bint score_summed_levels(LevelOrder* order, size_t n_levels, size_t n_rows,
                              uint64_t* random) noexcept nogil:
    """From `order.sums` alone, so that Dask can use it too. Returns whether the folds differ."""
    cdef Effects effects = measure_effects(order.sums, n_levels, n_rows)
    # The singletons' share of the rows is the chance that a new row's level is unseen (Good, 1953).
    cdef bint is_identifier = order.sums[0].is_pool or 2 * effects.singleton_weight > effects.weight
    cdef bint by_effects = effects.variance > 0 and (
        is_identifier or not codes_explain_more(order.sums, n_levels, &effects, random))
    if by_effects:
        score_by_effects(order, n_levels, &effects, random)
    else:
        score_by_codes(order, n_levels, &effects, is_identifier, random)
    return by_effects or is_identifier


cdef void sum_many_levels(LevelOrder* order, const Task* task, Bag* bag,
                          const Column* column) noexcept nogil:
    cdef LevelTargets* targets = &order.targets
    if sums_by_class(task, bag, column):
        sum_classes_by_level(order.class_sums, targets, task, bag, column[0])
        if not is_one_number(task):
            tabulate_classes(&targets.table, order.class_sums, column.n_values)
            find_direction(targets, task, column.n_values, &bag.random)
        sum_levels_by_class(order.sums, order.class_sums, targets.direction, column.n_values,
                            task.n_slots)
        return
    if not is_one_number(task):
        tabulate_many_levels(targets, task, bag, column)
        find_direction(targets, task, column.n_values, &bag.random)
        project_rows(targets, task, bag)
    sum_levels(order.sums, targets, task, bag, column)


cdef void score_many_levels(LevelOrder* order, const Task* task, Bag* bag,
                            Column* column) noexcept nogil:
    sum_many_levels(order, task, bag, column)
    order.sums[0].is_pool = has_pool(task, column)
    column.has_folds = score_summed_levels(order, column.n_values, bag.n, &bag.random)


cdef inline void pack_ranks(Column* column, const int32_t* ranks) noexcept nogil:
    """Up to eight ranks fit one word, which the search reads in all lanes at once."""
    cdef size_t level, n_ranks = <size_t>column.n_values + (column.gap_rank != NO_GAPS)
    column.rank_digits = 0 if n_ranks <= 8 else -1
    for level in range(n_ranks if n_ranks <= 8 else 0):
        column.rank_digits |= ranks[level * FOLDS] << 4 * level


cdef void rank_levels(LevelOrder* order, const Task* task, Column* column,
                      float* scores) noexcept nogil:
    """Hand the ranks to the split search, and the levels' scores to the fitted tree."""
    cdef const uint64_t* items = sort_keyed(order.items, order.spare_items, order.n_items)
    cdef int32_t* ranks = order.ranks + column.first_level * FOLDS
    cdef int32_t rank = -1
    cdef size_t i, at
    for i in range(order.n_items):
        at = position_of(items[i])
        rank += i == 0 or key_of(items[i]) != key_of(items[i - 1])
        ranks[at] = rank
        order.values[column.first_level * FOLDS + rank] = order.fold_scores[at]
        if value_at(task, column, at // FOLDS) >= 0:
            scores[<size_t>value_at(task, column, at // FOLDS)] = order.level_scores[at // FOLDS]
    if column.gap_rank != NO_GAPS:
        column.gap_rank = rank + 1
        for i in range(FOLDS):
            ranks[<size_t>column.n_values * FOLDS + i] = rank + 1
    pack_ranks(column, ranks)


cdef void order_levels(LevelOrder* order, const Task* task, Bag* bag, float* scores) noexcept nogil:
    """Order every category for the tree of this bag, and write the tree's level scores."""
    cdef Column* column
    cdef size_t i, j
    memset(scores, 0, task.n_scores * sizeof(float))
    weigh_rows(&order.targets, task, bag)
    order.targets.joint_end, order.targets.words_byte = 0, -1
    if order.any_many_levels:
        for i in range(bag.n):
            order.row_folds[bag.samples[i].row] = random_below(&bag.random, FOLDS)
        if is_one_number(task):
            project_rows(&order.targets, task, bag)
    for j in range(task.n_columns):
        column = &bag.columns[j]
        if column.first_level < 0 or is_set(task.stop):
            continue
        order.n_items = 0
        if has_few_levels(column):
            tabulate_few_levels(&order.targets, task, bag, j)
            find_direction(&order.targets, task, column.n_values, &bag.random)
            score_by_means(order, column.n_values, has_pool(task, column))
        else:
            score_many_levels(order, task, bag, column)
        rank_levels(order, task, column, scores + column.first_score)
