cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

cdef enum:
    GROUP_ROWS = 256  # rows that step down a tree together; their cells stay in the L1 or L2 cache

cdef struct Source:
    # The caller's rows: a strided array, or CSR if `row_start` is set.
    const char* data
    bint float32
    Py_ssize_t row_stride, column_stride
    const int64_t* row_start
    const int32_t* columns

cdef struct Block:
    # Rows copied into the type of the thresholds: float for narrow nodes, else double.
    char* cells
    size_t row_bytes
    bint any_gaps
    int32_t* score_at  # [row, category]: its place in a tree's level scores, or -1


@cython.final
cdef class Router:
    cdef readonly size_t n_trees, n_columns, n_outputs
    cdef readonly size_t width  # of a prediction: outputs, or class slots
    cdef readonly bint narrow
    cdef int column_bits
    cdef const void* nodes
    cdef const int64_t* node_start  # a tree's leaves start at (node_start[tree] + tree) // 2
    cdef size_t n_categories, n_scores
    cdef const int32_t* category_columns
    cdef const int32_t* level_counts  # by column; -1 unless a category
    cdef const int64_t* first_score  # by column
    cdef const float* level_scores  # a table of trees x n_scores, or a list; see level_scores.py
    cdef const int64_t* listed_keys  # NULL for a table
    cdef const int64_t* listed_start  # by tree
    cdef const double* leaf_value  # NULL for classes
    cdef int32_t* leaf_vote  # [leaf, output]: the slot that gets a whole vote, or -1
    cdef int64_t* share_start
    cdef const int32_t* share_slot
    cdef const double* share_value
    cdef object descent  # the type of `Descent` for its blocks
    cdef list memory

    cdef int open_source(self, Source* source, X, list memory) except -1
    cdef int reserve_block(self, Block* block, size_t n_rows, list memory) except -1
    cdef void load_block(self, Block* block, const Source* source, size_t first,
                         size_t n) noexcept nogil
    cdef void next_row(self, Block* block, const Source* source, size_t row,
                       bint follows) noexcept nogil
    cdef void score_levels(self, Block* block, size_t tree, const uint32_t* rows,
                           size_t n) noexcept nogil
    cdef size_t descend(self, const Block* block, size_t tree, const uint32_t* rows, size_t n,
                        uint32_t* nodes) noexcept nogil
    cdef size_t descend_forest(self, const Block* block, size_t first_tree, size_t n,
                               uint32_t* nodes) noexcept nogil
    cdef int64_t leaf_at(self, size_t tree, size_t node) noexcept nogil
    cdef void fetch_leaves(self, size_t tree, const uint32_t* nodes, size_t n,
                           int64_t* leaves) noexcept nogil


cdef class Descent:
    cdef Router router
    cdef const Block* block
    cdef size_t n_rows, tree

    cdef void enter_block(self, const Block* block) noexcept nogil
    cdef void enter_tree(self, size_t tree) noexcept nogil
    cdef size_t descend(self, const uint32_t* rows, size_t n, uint32_t* nodes) noexcept nogil


cdef inline void add_leaf(Router router, int64_t leaf, double* sums) noexcept nogil:
    """Add a leaf's value, vote or class shares to one row's sums."""
    cdef size_t k, n_outputs = router.n_outputs
    if router.leaf_value != NULL:
        sums[0] += router.leaf_value[leaf * n_outputs]
        for k in range(1, n_outputs):
            sums[k] += router.leaf_value[leaf * n_outputs + k]
    elif router.leaf_vote[leaf * n_outputs] >= 0:
        sums[router.leaf_vote[leaf * n_outputs]] += 1
        for k in range(1, n_outputs):
            sums[router.leaf_vote[leaf * n_outputs + k]] += 1
    else:
        for k in range(<size_t>router.share_start[leaf], <size_t>router.share_start[leaf + 1]):
            sums[router.share_slot[k]] += router.share_value[k]
