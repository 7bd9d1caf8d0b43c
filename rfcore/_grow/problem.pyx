"""The ranks, targets and rules of one fit, laid out for the kernels."""

cimport numpy as cnp

from rfcore._base.basics cimport address, scratch

import numpy as np

cnp.import_array()

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define rf_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    #else
    #define rf_has_avx2() 0
    #endif
    """
    bint rf_has_avx2()

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "absolute_error": ABSOLUTE_ERROR,
    "poisson": POISSON,
}


def has_avx2():
    """Whether this processor can run the AVX2 build of the split search."""
    return rf_has_avx2()


cdef class Problem:
    """Read-only, so all threads share one."""

    def __init__(self, ranks, targets, rules, row_weights, stop):
        cdef Task* task = &self.task
        self.memory = []
        set_ranks(task, self.memory, ranks)
        set_targets(task, self.memory, targets, rules.criterion)
        task.row_weights = <double*>address(self.memory, row_weights, cnp.NPY_FLOAT64)
        task.monotonic = <int8_t*>address(self.memory, rules.monotonic, cnp.NPY_INT8)
        task.stop = <uint8_t*>address(self.memory, stop, cnp.NPY_UINT8)
        task.balance_each_tree = rules.balance_each_tree
        task.bootstrap = rules.bootstrap
        task.criterion = CRITERIA[rules.criterion]
        task.random_thresholds = rules.random_thresholds
        task.max_features = rules.max_features
        task.max_depth = rules.max_depth
        task.min_split = max(rules.min_split, 2 * rules.min_leaf)
        task.min_leaf = rules.min_leaf
        task.max_leaves = rules.max_leaves
        task.min_weight_share = rules.min_weight_share
        task.min_decrease = rules.min_decrease
        task.ccp_alpha = rules.ccp_alpha
        task.counted = row_weights is None and not task.balance_each_tree
        task.fast = (
            task.counted and task.n_outputs == 1 and task.criterion in (GINI, SQUARED_ERROR)
            and task.monotonic == NULL and task.min_weight_share == 0
        )


cdef set_ranks(Task* task, list memory, ranks):
    cdef const int32_t[::1] n_values = ranks.n_values, level_counts = ranks.level_counts
    cdef const int64_t[::1] first_value = ranks.first_value
    cdef const uint8_t[::1] has_gaps = ranks.has_gaps
    cdef const int32_t[:, ::1] places = ranks.places
    cdef const int32_t[::1] zero_ranks = ranks.zero_ranks
    cdef Column* columns = <Column*>scratch(memory, n_values.shape[0] * sizeof(Column))
    cdef Column* column
    cdef size_t j
    task.n_rows = ranks.n_rows
    task.n_columns = n_values.shape[0]
    task.columns = columns
    task.values = address(memory, ranks.values, ranks.values.dtype.num)
    task.values_are_floats = ranks.values.dtype == np.float32
    task.float32_values = ranks.float32_values
    if ranks.packed is not None:
        task.packed = <int32_t*>address(memory, ranks.packed, cnp.NPY_INT32)
        task.row_words, task.tight = ranks.packed.shape[1], ranks.tight
        memory.append(ranks.matrix)
        task.cells = <char*>cnp.PyArray_DATA(ranks.matrix)
        task.row_stride, task.column_stride = ranks.matrix.strides
    task.cell_start = <int64_t*>address(memory, ranks.cell_start, cnp.NPY_INT64)
    task.cell_row = <int32_t*>address(memory, ranks.cell_row, cnp.NPY_INT32)
    task.cell_rank = <int32_t*>address(memory, ranks.cell_rank, cnp.NPY_INT32)
    task.row_start = <int64_t*>address(memory, ranks.row_start, cnp.NPY_INT64)
    task.row_columns = <int32_t*>address(memory, ranks.row_columns, cnp.NPY_INT32)
    for j in range(task.n_columns):
        column = &columns[j]
        if task.packed != NULL:
            column.byte, column.shift, column.mask = places[j, 0], places[j, 1], places[j, 2]
        else:
            column.zero_rank = zero_ranks[j]
        column.n_values = n_values[j]
        column.gap_rank = n_values[j] if has_gaps[j] else NO_GAPS
        column.first_value = first_value[j]
        column.first_level, column.has_folds, column.rank_digits = -1, False, -1
        task.any_gaps |= has_gaps[j]
        task.max_rank = max(task.max_rank, n_values[j])
        if level_counts[j] >= 0:
            column.first_level = task.n_level_slots
            column.first_score = task.n_scores
            task.n_level_slots += n_values[j] + 1
            task.n_scores += level_counts[j]
            task.max_rank = min(max(task.max_rank, <int64_t>FOLDS * n_values[j]), NO_GAPS)


cdef set_targets(Task* task, list memory, targets, criterion):
    values = targets.values
    task.n_outputs = values.shape[1]
    if targets.classes is None:
        task.targets = <double*>address(memory, values, cnp.NPY_FLOAT64)
        if criterion == "absolute_error":
            order = values.argsort(axis=0, kind="stable").astype(np.int32)
            task.row_order = <int32_t*>address(memory, order[:, 0], cnp.NPY_INT32)
            ranks = order.argsort(axis=0).astype(np.int32)
            task.target_ranks = <int32_t*>address(memory, ranks, cnp.NPY_INT32)
        return
    first_slot = targets.first_slot
    task.n_slots = first_slot[task.n_outputs]
    task.first_slot = <int32_t*>address(memory, first_slot, cnp.NPY_INT32)
    task.slots = <int32_t*>address(memory, values, cnp.NPY_INT32)
    # NumPy sorts 16-bit keys by radix.
    order = values[:, 0].astype(np.uint16).argsort(kind="stable").astype(np.int32)
    task.row_order = <int32_t*>address(memory, order, cnp.NPY_INT32)


cdef class NodeSplitter:
    """The grower's view of the split search, which is compiled once per instruction set."""

    cdef void start_tree(self, Bag* bag) noexcept nogil:
        """Take up a new tree's rows."""

    cdef bint split(self, const Node* node, Split* split) noexcept nogil:
        """Find the node's best split and move its rows to the children. False for a leaf."""
        return False
