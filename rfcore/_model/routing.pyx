"""Sends rows through a fitted forest. It changes no state, so any threads may share one."""

cimport cython
cimport numpy as cnp
from cython cimport floating
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport address, prefetch, scratch
from rfcore._model.nodes cimport (
    NarrowNode, PackedNode, WideNode, column_of, float_at_least, is_leaf, leaf_number, next_node,
)

import numpy as np

from rfcore._model.packing import column_bits

cnp.import_array()

cdef enum:
    FEW_ROWS = 8  # below this a group of rows cannot fill the walks

include "blocks.pxi"
include "descent.pxi"


@cython.final
cdef class Router:
    """A view of `Trees` for prediction. With `hard`, each leaf votes for its largest class."""

    def __init__(self, trees, bint hard=False):
        cdef list memory = [trees]
        self.memory = memory
        self.n_trees, self.n_columns = len(trees.seeds), len(trees.level_counts)
        self.n_outputs, self.width = trees.n_outputs, trees.width
        self.narrow = trees.nodes.itemsize == sizeof(NarrowNode)
        self.column_bits = column_bits(self.n_columns)
        self.nodes = cnp.PyArray_DATA(trees.nodes)
        self.node_start = <int64_t*>address(memory, trees.node_start, cnp.NPY_INT64)
        is_category = trees.level_counts >= 0
        self.n_categories, self.n_scores = is_category.sum(), trees.level_scores.shape[1]
        if self.n_categories:
            # The categories' columns, followed by each column's number among the categories.
            both_ways = np.r_[np.flatnonzero(is_category), is_category.cumsum() - 1]
            self.category_columns = <int32_t*>address(
                memory, both_ways.astype(np.int32), cnp.NPY_INT32)
            self.level_counts = <int32_t*>address(memory, trees.level_counts, cnp.NPY_INT32)
            self.first_score = <int64_t*>address(memory, trees.score_start, cnp.NPY_INT64)
            self.level_scores = <float*>address(memory, trees.level_scores, cnp.NPY_FLOAT32)
        if len(trees.class_counts) == 0:
            self.leaf_value = <double*>address(memory, trees.leaf_value, cnp.NPY_FLOAT64)
            return
        self.share_slot = <int32_t*>address(memory, trees.share_slot, cnp.NPY_INT32)
        self.share_value = <double*>address(memory, trees.share_value, cnp.NPY_FLOAT64)
        index_shares(self, trees.leaf_classes)
        if hard:
            elect_classes(self, len(trees.leaf_classes),
                          np.repeat(np.arange(self.n_outputs, dtype=np.int32), trees.class_counts))

    cdef int open_source(self, Source* source, X, list memory) except -1:
        """Take a float array or a `SparseMatrix` by rows, as the input layer makes them."""
        cdef cnp.ndarray data
        source.row_start = NULL
        if cnp.PyArray_Check(X):
            data = <cnp.ndarray>X
            if cnp.PyArray_NDIM(data) != 2 or <size_t>cnp.PyArray_DIM(data, 1) != self.n_columns:
                raise ValueError("the rows do not have this forest's columns")
            source.row_stride = cnp.PyArray_STRIDE(data, 0)
            source.column_stride = cnp.PyArray_STRIDE(data, 1)
        else:
            if X.by_column or X.shape[1] != self.n_columns or self.n_categories:
                raise ValueError("the sparse rows do not have this forest's columns")
            data = X.data
            source.column_stride = cnp.PyArray_ITEMSIZE(data)
            source.row_start = <int64_t*>address(memory, X.indptr, cnp.NPY_INT64)
            source.columns = <int32_t*>address(memory, X.indices, cnp.NPY_INT32)
        source.data = <char*>cnp.PyArray_DATA(data)
        source.float32 = cnp.PyArray_TYPE(data) == cnp.NPY_FLOAT32
        if not source.float32 and cnp.PyArray_TYPE(data) != cnp.NPY_FLOAT64:
            raise TypeError("the rows must be float32 or float64")
        return 0

    cdef int reserve_block(self, Block* block, size_t n_rows, list memory) except -1:
        block.row_bytes = self.n_columns * (4 if self.narrow else 8)
        block.cells = <char*>scratch(memory, n_rows * (block.row_bytes + 4 * self.n_categories))
        block.score_at = <int32_t*>(block.cells + n_rows * block.row_bytes)
        return 0

    cdef void load_block(self, Block* block, const Source* source, size_t first,
                         size_t n) noexcept nogil:
        """Copy rows into the block. Sparse rows are spread out, so take few at a time."""
        cdef size_t i
        if source.row_start == NULL:
            load_dense(self, block, source, first, n)
            locate_scores(self, block, source, first, n)
            return
        block.any_gaps = True
        memset(block.cells, 0, n * block.row_bytes)
        for i in range(n):
            spread_row(self, block.cells + i * block.row_bytes, source, first + i, False)

    cdef void next_row(self, Block* block, const Source* source, size_t row,
                       bint follows) noexcept nogil:
        """Load one row. If it `follows` the one in the block, time follows its stored cells."""
        if follows and source.row_start != NULL:
            spread_row(self, block.cells, source, row - 1, True)
            spread_row(self, block.cells, source, row, False)
        else:
            self.load_block(block, source, row, 1)

    cdef void score_levels(self, Block* block, size_t tree, const uint32_t* rows,
                           size_t n) noexcept nogil:
        """Write this tree's level scores into the category cells of some rows."""
        cdef size_t i, category
        for category in range(self.n_categories):
            for i in range(n):
                put_score(self, block, rows[i], category, tree)

    cdef void descend(self, const Block* block, size_t tree, const uint32_t* rows, size_t n,
                      uint32_t* nodes) noexcept nogil:
        """The nodes where up to GROUP_ROWS rows end, once their levels are scored."""
        if self.narrow:
            descend_rows(<NarrowNode*>self.nodes + self.node_start[tree], self.column_bits, block,
                         rows, n, nodes)
        else:
            descend_rows(<WideNode*>self.nodes + self.node_start[tree], self.column_bits, block,
                         rows, n, nodes)

    cdef void descend_forest(self, const Block* block, size_t first_tree, size_t n,
                             uint32_t* nodes) noexcept nogil:
        """The nodes where the block's first row ends in `n` trees."""
        cdef size_t done
        for done from 0 <= done < n by GROUP_TREES:
            if self.narrow:
                descend_trees(<NarrowNode*>self.nodes, self, block, first_tree + done,
                              min(<size_t>GROUP_TREES, n - done), nodes + done)
            else:
                descend_trees(<WideNode*>self.nodes, self, block, first_tree + done,
                              min(<size_t>GROUP_TREES, n - done), nodes + done)

    cdef int64_t leaf_at(self, size_t tree, size_t node) noexcept nogil:
        """A leaf node's index in the forest's leaf arrays."""
        cdef size_t start = self.node_start[tree]
        if self.narrow:
            return (start + tree) // 2 + leaf_number(<NarrowNode*>self.nodes + start + node)
        return (start + tree) // 2 + leaf_number(<WideNode*>self.nodes + start + node)

    cdef void fetch_leaves(self, size_t tree, const uint32_t* nodes, size_t n,
                           int64_t* leaves) noexcept nogil:
        """`leaf_at` for many nodes, with what `add_leaf` reads on its way to the cache."""
        cdef size_t i
        for i in range(n):
            leaves[i] = self.leaf_at(tree, nodes[i])
            if self.leaf_value != NULL:
                prefetch(self.leaf_value + leaves[i] * self.n_outputs)
            else:
                prefetch(self.leaf_vote + leaves[i] * self.n_outputs)

    def means(self, X, size_t first, size_t last, cnp.ndarray out=None):
        """The mean over the trees for rows `first` to `last`, in those rows of `out` if given."""
        cdef cnp.npy_intp[2] shape = [last, self.width]
        if out is None:
            out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef double* sums = <double*>cnp.PyArray_DATA(out) + first * self.width
        route(self, X, first, last - first, sums, NULL)
        return out

    def leaves(self, X, size_t first, size_t last, int64_t[:, ::1] out):
        """Write the node that rows `first` to `last` reach in each tree to those rows of `out`."""
        route(self, X, first, last - first, NULL, &out[first, 0])


cdef int index_shares(Router router, const uint32_t[::1] leaf_classes) except -1:
    """A pure leaf gets its class as a vote, which saves prediction two loads."""
    cdef size_t leaf, n_leaves = leaf_classes.shape[0], start = 0, n_outputs = router.n_outputs
    cdef int64_t* share_start = <int64_t*>scratch(router.memory, 8 * (n_leaves + 1))
    cdef int32_t* leaf_vote = <int32_t*>scratch(router.memory, 4 * n_leaves * n_outputs)
    with nogil:
        for leaf in range(n_leaves):
            share_start[leaf] = start
            leaf_vote[leaf * n_outputs] = router.share_slot[start] | -(leaf_classes[leaf] > 1)
            start += leaf_classes[leaf]
        share_start[n_leaves] = start
    router.share_start, router.leaf_vote = share_start, leaf_vote
    return 0


cdef int elect_classes(Router router, size_t n_leaves, const int32_t[::1] output_of_slot) except -1:
    """Give each leaf's vote to its largest class, the first of those that tie."""
    cdef double[::1] largest = np.empty(router.n_outputs)
    cdef int32_t* votes
    cdef int32_t slot, output
    cdef int64_t at
    cdef size_t leaf
    for leaf in range(n_leaves):
        votes = router.leaf_vote + leaf * router.n_outputs
        for output in range(largest.shape[0]):
            largest[output], votes[output] = -1, 0
        for at in range(router.share_start[leaf], router.share_start[leaf + 1]):
            slot = router.share_slot[at]
            output = output_of_slot[slot]
            if router.share_value[at] > largest[output] or (
                    router.share_value[at] == largest[output] and slot < votes[output]):
                largest[output], votes[output] = router.share_value[at], slot
    return 0


cdef int route(Router router, X, size_t first, size_t n, double* sums, int64_t* reached) except -1:
    """Fill `sums` with means or `reached` with nodes. Trees are always summed in order."""
    cdef list memory = []
    cdef Source source
    cdef Block block
    cdef size_t i
    router.open_source(&source, X, memory)
    cdef bint row_by_row = n < FEW_ROWS or source.row_start != NULL
    router.reserve_block(&block, 1 if row_by_row else n, memory)
    with nogil:
        if sums != NULL:
            memset(sums, 0, n * router.width * sizeof(double))
        if row_by_row:
            route_row_by_row(router, &block, &source, first, n, sums, reached)
        else:
            route_tree_by_tree(router, &block, &source, first, n, sums, reached)
        if sums != NULL:
            for i in range(n * router.width):
                sums[i] /= router.n_trees
    return 0


cdef void route_row_by_row(Router router, Block* block, const Source* source, size_t first,
                           size_t n_rows, double* sums, int64_t* reached) noexcept nogil:
    cdef uint32_t[GROUP_TREES] nodes
    cdef size_t row, tree, i, n
    for row in range(n_rows):
        router.next_row(block, source, first + row, row > 0)
        for tree from 0 <= tree < router.n_trees by GROUP_TREES:
            n = min(<size_t>GROUP_TREES, router.n_trees - tree)
            router.descend_forest(block, tree, n, nodes)
            for i in range(n):
                if sums == NULL:
                    reached[row * router.n_trees + tree + i] = nodes[i]
                else:
                    add_leaf(router, router.leaf_at(tree + i, nodes[i]), sums + row * router.width)


cdef void route_tree_by_tree(Router router, Block* block, const Source* source, size_t first,
                             size_t n_rows, double* sums, int64_t* reached) noexcept nogil:
    """Each tree takes the whole block while it is in the cache."""
    cdef uint32_t[GROUP_ROWS] rows, nodes
    cdef int64_t[GROUP_ROWS] leaves
    cdef size_t tree, start, i, n
    router.load_block(block, source, first, n_rows)
    for tree in range(router.n_trees):
        for start from 0 <= start < n_rows by GROUP_ROWS:
            n = min(<size_t>GROUP_ROWS, n_rows - start)
            for i in range(n):
                rows[i] = start + i
            router.score_levels(block, tree, rows, n)
            router.descend(block, tree, rows, n, nodes)
            if sums == NULL:
                for i in range(n):
                    reached[(start + i) * router.n_trees + tree] = nodes[i]
            else:
                router.fetch_leaves(tree, nodes, n, leaves)
                for i in range(n):
                    add_leaf(router, leaves[i], sums + (start + i) * router.width)
