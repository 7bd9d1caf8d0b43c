"""The ranks, targets and rules of one fit, laid out for the kernels."""

cimport numpy as cnp

from rfcore._base.basics cimport address, zeroed

import numpy as np

cnp.import_array()

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "absolute_error": ABSOLUTE_ERROR,
    "poisson": POISSON,
}


cdef class Problem:
    """Filled by the `set_` methods in their order. Then it is read-only, and threads share it."""

    def __init__(self, size_t n_rows, stop):
        self.memory = []
        self.task.n_rows = n_rows
        self.task.stop = <uint8_t*>address(self.memory, stop, cnp.NPY_UINT8)

    def set_columns(self, const int32_t[::1] n_values, const uint8_t[::1] has_gaps,
                    const int32_t[::1] level_counts, const int64_t[::1] first_value, values,
                    bint float32_values):
        cdef Task* task = &self.task
        cdef Column* column
        cdef size_t j
        task.n_columns = n_values.shape[0]
        task.columns = <Column*>zeroed(self.memory, task.n_columns * sizeof(Column))
        task.values = address(self.memory, values, values.dtype.num)
        task.values_are_floats, task.float32_values = values.dtype == np.float32, float32_values
        for j in range(task.n_columns):
            column = <Column*>&task.columns[j]
            column.n_values, column.first_value = n_values[j], first_value[j]
            column.kind = min(first_value[j], 0)
            column.gap_rank = n_values[j] if has_gaps[j] else NO_GAPS
            column.first_level = column.rank_digits = -1
            task.any_gaps |= has_gaps[j]
            task.max_rank = max(task.max_rank, n_values[j])
            if level_counts[j] >= 0:
                column.first_level = task.n_level_slots
                column.first_score = task.n_scores
                task.n_level_slots += n_values[j] + 1
                task.n_scores += level_counts[j]
                task.max_rank = min(max(task.max_rank, <int64_t>FOLDS * n_values[j]), NO_GAPS)

    def set_dense(self, cnp.ndarray matrix, packed, const int32_t[:, ::1] places, bint tight):
        cdef Task* task = &self.task
        cdef Column* column
        cdef size_t j
        task.packed = task.rank_bits = <int32_t*>address(self.memory, packed, cnp.NPY_INT32)
        task.row_words, task.tight = packed.shape[1], tight
        self.memory.append(matrix)
        task.cells = <char*>cnp.PyArray_DATA(matrix)
        task.row_stride, task.column_stride = matrix.strides[0], matrix.strides[1]
        for j in range(task.n_columns):
            column = <Column*>&task.columns[j]
            column.byte, column.shift, column.mask = places[j, 0], places[j, 1], places[j, 2]

    def set_sparse(self, cell_start, cell_row, cell_rank, const int32_t[::1] zero_ranks, row_start,
                   row_columns, row_ranks):
        cdef Task* task = &self.task
        cdef size_t j
        task.cell_start = <int64_t*>address(self.memory, cell_start, cnp.NPY_INT64)
        task.cell_row = <int32_t*>address(self.memory, cell_row, cnp.NPY_INT32)
        task.cell_rank = <int32_t*>address(self.memory, cell_rank, cnp.NPY_INT32)
        task.row_start = <int64_t*>address(self.memory, row_start, cnp.NPY_INT64)
        task.row_columns = <int32_t*>address(self.memory, row_columns, cnp.NPY_INT32)
        task.row_ranks = <int32_t*>address(self.memory, row_ranks, cnp.NPY_INT32)
        for j in range(task.n_columns):
            (<Column*>&task.columns[j]).zero_rank = zero_ranks[j]
        self._pack_categories(cell_start, cell_rank)

    def _pack_categories(self, cell_start, cell_rank):
        """A category in a sparse matrix stores all its cells. Each gets a word of a packed row."""
        cdef Task* task = &self.task
        cdef Column* column
        cdef size_t j, k
        categories = [j for j in range(task.n_columns) if task.columns[j].first_level >= 0]
        ranks = np.empty((task.n_rows, len(categories)), np.int32)
        for k, j in enumerate(categories):
            column, ranks[:, k] = <Column*>&task.columns[j], cell_rank[slice(*cell_start[j:j + 2])]
            column.byte, column.mask = 4 * k, (1 << int(column.n_values).bit_length()) - 1
        task.rank_bits = <int32_t*>address(self.memory, ranks, cnp.NPY_INT32)
        task.row_words = len(categories)

    def set_targets(self, values, first_slot, row_weights, str criterion):
        """`first_slot` is None for regression."""
        cdef Task* task = &self.task
        cdef list memory = self.memory
        task.criterion = CRITERIA[criterion]
        task.row_weights = <double*>address(memory, row_weights, cnp.NPY_FLOAT64)
        task.n_outputs = values.shape[1]
        if first_slot is None:
            task.targets = <double*>address(memory, values, cnp.NPY_FLOAT64)
            if criterion == "absolute_error":
                order = values.argsort(axis=0, kind="stable").astype(np.int32)
                task.row_order = <int32_t*>address(memory, order[:, 0], cnp.NPY_INT32)
                ranks = order.argsort(axis=0).astype(np.int32)
                task.target_ranks = <int32_t*>address(memory, ranks, cnp.NPY_INT32)
            return
        task.n_slots = first_slot[task.n_outputs]
        task.first_slot = <int32_t*>address(memory, first_slot, cnp.NPY_INT32)
        task.slots = <int32_t*>address(memory, values, cnp.NPY_INT32)
        # NumPy sorts 16-bit keys by radix.
        order = values[:, 0].astype(np.uint16).argsort(kind="stable").astype(np.int32)
        task.row_order = <int32_t*>address(memory, order, cnp.NPY_INT32)

    def set_rules(self, *, max_features, max_depth, min_split, min_leaf, max_leaves,
                  min_weight_share, min_decrease, ccp_alpha, monotonic, balance_each_tree,
                  random_thresholds, columns):
        cdef Task* task = &self.task
        task.drawable = <int32_t*>address(self.memory, columns, cnp.NPY_INT32)
        task.n_drawable = task.n_columns if columns is None else len(columns)
        task.max_features = min(max_features, task.n_drawable)
        task.max_depth, task.max_leaves = max_depth, max_leaves
        task.min_split, task.min_leaf = max(min_split, 2 * min_leaf), min_leaf
        task.min_weight_share, task.min_decrease = min_weight_share, min_decrease
        task.ccp_alpha = ccp_alpha
        task.monotonic = <int8_t*>address(self.memory, monotonic, cnp.NPY_INT8)
        task.balance_each_tree, task.random_thresholds = balance_each_tree, random_thresholds
        task.counted = task.row_weights == NULL and not task.balance_each_tree
        task.fast = (
            task.counted and task.n_outputs == 1 and task.criterion in (GINI, SQUARED_ERROR)
            and task.monotonic == NULL and task.min_weight_share == 0
        )

    @property
    def is_plain(self):
        """Whether it is for the plain split search."""
        return self.task.fast and self.task.packed != NULL and not self.task.random_thresholds


cdef class NodeSplitter:
    """The grower's view of the split search, which is compiled once per instruction set."""

    cdef void enter(self, const Bag* bag, const Node* root) noexcept nogil:
        """Take up the rows of a tree, or of one branch."""

    cdef void split(self, const Node* nodes, size_t n, Split* splits) noexcept nogil:
        """Find each node's best split, and move its rows to the other half of the bag.

        Several nodes must each have at most `most_grouped` rows, and should be of like size.
        """
