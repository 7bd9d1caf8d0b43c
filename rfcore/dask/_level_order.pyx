"""Scores a category's levels as a local tree does, from sums that were taken over partitions."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, nextafterf
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from rfcore._base.basics cimport (
    float_key, is_set, key_of, keyed, position_of, random_below, random_fraction, scratch,
    sort_keyed, zeroed,
)
from rfcore._grow.problem cimport FOLDS, NO_GAPS, Bag, Column, Task, value_at
from rfcore._grow.problem cimport Sample, weight_of  # no-cython-lint

import numpy as np

cnp.import_array()

include "../_grow/levels.pxi"

N_FOLDS, MOST_FEW_LEVELS = FOLDS, FEW_LEVELS


def score_from_sums(const double[:, :] fold_weight, const double[:, :] fold_total,
                    const double[:, :] squares, size_t n_rows, uint64_t random):
    """Return the scores in growth, levels x folds, and those in prediction.

    The arguments hold the fields of `LevelSums` by level; `squares` its last four sums. The first
    level is the pool.
    """
    cdef size_t i, fold, n_levels = squares.shape[0]
    cdef list memory = []
    cdef LevelOrder order
    cdef LevelSums* level
    in_growth, in_prediction = np.zeros((n_levels, FOLDS), "f"), np.zeros(n_levels, "f")
    order.fold_scores = <float*>cnp.PyArray_DATA(in_growth)
    order.level_scores = <float*>cnp.PyArray_DATA(in_prediction)
    order.sums = <LevelSums*>zeroed(memory, n_levels * sizeof(LevelSums))
    order.items = <uint64_t*>scratch(memory, n_levels * FOLDS * sizeof(uint64_t))
    order.n_items = 0
    for i in range(n_levels):
        level = &order.sums[i]
        for fold in range(FOLDS):
            level.fold_weight[fold] = fold_weight[i, fold]
            level.fold_total[fold] = fold_total[i, fold]
            level.weight += fold_weight[i, fold]
            level.total += fold_total[i, fold]
        level.weight_squares, level.target_squares = squares[i, 0], squares[i, 1]
        level.term_squares, level.pair_squares = squares[i, 2], squares[i, 3]
    order.sums[0].is_pool = order.sums[0].weight > 0
    if not score_summed_levels(&order, n_levels, n_rows, &random):
        in_growth[:] = in_prediction[:, None]
    return in_growth, in_prediction
