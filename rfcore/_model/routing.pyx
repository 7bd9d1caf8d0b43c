"""Sends rows through a fitted forest. It changes no state, so any threads may share one."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from rfcore._base.basics cimport address, is_set, prefetch, scratch, zeroed
from rfcore._model.nodes cimport (
    NarrowNode, PackedNode, WideNode, column_of, float_at_least, is_leaf, leaf_number, left_child,
    next_node,
)

import numpy as np

from rfcore._model.packing import column_bits

cnp.import_array()

cdef enum:
    FEW_ROWS = 8  # below this a group of rows cannot fill the walks
    # A block is scored in all category columns for each tree, and a lone row only where it passes.
    # The two took equal time at 60 to 80 such columns.
    MANY_CATEGORIES = 80
    VECTOR_COLUMN_BITS = 24  # a vector descent counts the cells of a group of rows in 32 bits
    POLL_STEPS = 1 << 22  # between looks for Ctrl-C: some tens of milliseconds at most

cdef struct Job:
    # One call's rows, and where their results go: one of `sums` and `reached` is NULL.
    Source source
    size_t first, n_rows
    double* sums  # rows x width
    int64_t* reached  # rows x trees
    const uint8_t* stop  # a flag that another thread may set, or NULL
    size_t steps  # since the last look for Ctrl-C

include "blocks.pxi"
include "descent.pxi"
include "paths.pxi"
include "row_sets.pxi"


@cython.final
cdef class Router:
    """Sends rows through the arrays of a `Trees`, whose `router` method makes one.

    With `hard`, each leaf votes for its largest class. `vectors` is a quicker `Descent` for narrow
    nodes, or None.
    """

    def __init__(self, *, nodes, node_start, level_counts, score_start, level_scores, listed_keys,
                 listed_start, class_counts, leaf_value, leaf_classes, share_slot, share_value,
                 bint hard, vectors):
        cdef list memory = [nodes]
        self.memory = memory
        self.n_trees, self.n_columns = len(node_start) - 1, len(level_counts)
        self.n_outputs = leaf_value.shape[1]
        self.width = class_counts.sum() or self.n_outputs
        self.narrow = nodes.itemsize == sizeof(NarrowNode)
        self.column_bits = column_bits(self.n_columns)
        self.descent = self.narrow and self.column_bits <= VECTOR_COLUMN_BITS and vectors or Descent
        self.nodes = cnp.PyArray_DATA(nodes)
        self.node_start = <int64_t*>address(memory, node_start, cnp.NPY_INT64)
        is_category = level_counts >= 0
        self.n_categories, self.n_scores = is_category.sum(), score_start[self.n_columns]
        if self.n_categories:
            # The categories' columns, followed by each column's number among the categories.
            both_ways = np.r_[np.flatnonzero(is_category), is_category.cumsum() - 1]
            self.category_columns = <int32_t*>address(
                memory, both_ways.astype(np.int32), cnp.NPY_INT32)
            self.level_counts = <int32_t*>address(memory, level_counts, cnp.NPY_INT32)
            self.first_score = <int64_t*>address(memory, score_start, cnp.NPY_INT64)
            self.level_scores = <float*>address(memory, level_scores, cnp.NPY_FLOAT32)
            self.listed_keys = <int64_t*>address(memory, listed_keys, cnp.NPY_INT64)
            self.listed_start = <int64_t*>address(memory, listed_start, cnp.NPY_INT64)
        if len(class_counts) == 0:
            self.leaf_value = <double*>address(memory, leaf_value, cnp.NPY_FLOAT64)
            return
        self.share_slot = <int32_t*>address(memory, share_slot, cnp.NPY_INT32)
        self.share_value = <double*>address(memory, share_value, cnp.NPY_FLOAT64)
        index_shares(self, leaf_classes)
        if hard:
            elect_classes(self, len(leaf_classes),
                          np.repeat(np.arange(self.n_outputs, dtype=np.int32), class_counts))

    @property
    def n_nodes(self):
        return self.node_start[self.n_trees]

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
            if X.by_column or X.shape[1] != self.n_columns:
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
        locate_scores(self, block, source, first, n)

    cdef void next_row(self, Block* block, const Source* source, size_t row,
                       bint follows) noexcept nogil:
        """Load one row. If it `follows` the one in the block, time follows its stored cells."""
        if follows and source.row_start != NULL:
            spread_row(self, block.cells, source, row - 1, True)
            spread_row(self, block.cells, source, row, False)
            locate_scores(self, block, source, row, 1)
        else:
            self.load_block(block, source, row, 1)

    cdef void score_levels(self, Block* block, size_t tree, const uint32_t* rows,
                           size_t n) noexcept nogil:
        """Write this tree's level scores into the category cells of some rows."""
        cdef size_t i, category
        for category in range(self.n_categories):
            for i in range(n):
                put_score(self, block, rows[i], category, tree)

    cdef size_t descend(self, const Block* block, size_t tree, const uint32_t* rows, size_t n,
                        uint32_t* nodes) noexcept nogil:
        """The nodes where up to GROUP_ROWS rows end, once their levels are scored."""
        if self.narrow:
            return descend_rows(<NarrowNode*>self.nodes + self.node_start[tree], self.column_bits,
                                block, rows, n, nodes)
        return descend_rows(<WideNode*>self.nodes + self.node_start[tree], self.column_bits,
                            block, rows, n, nodes)

    cdef size_t descend_forest(self, const Block* block, size_t first_tree, size_t n,
                               uint32_t* nodes) noexcept nogil:
        """The nodes where the block's first row ends in `n` trees."""
        cdef size_t done, steps = 0
        for done from 0 <= done < n by GROUP_TREES:
            if self.narrow:
                steps += descend_trees(<NarrowNode*>self.nodes, self, block, first_tree + done,
                                       min(<size_t>GROUP_TREES, n - done), nodes + done)
            else:
                steps += descend_trees(<WideNode*>self.nodes, self, block, first_tree + done,
                                       min(<size_t>GROUP_TREES, n - done), nodes + done)
        return steps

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

    def means(self, X, size_t first, size_t last, cnp.ndarray out=None, stop=None):
        """The mean over the trees for rows `first` to `last`, in those rows of `out` if given.

        Here and below, the result is incomplete if another thread sets the flag `stop`.
        """
        cdef cnp.npy_intp[2] shape = [last, self.width]
        if out is None:
            out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef list memory = []
        cdef Job job
        cdef size_t i
        open_job(&job, self, X, first, last, stop, memory)
        job.sums = <double*>cnp.PyArray_DATA(out) + first * self.width
        memset(job.sums, 0, job.n_rows * self.width * sizeof(double))
        route(self, &job, memory)
        for i in range(job.n_rows * self.width):
            job.sums[i] /= self.n_trees
        return out

    def leaves(self, X, size_t first, size_t last, int64_t[:, ::1] out, stop=None):
        """Write the node that rows `first` to `last` reach in each tree to those rows of `out`."""
        cdef list memory = []
        cdef Job job
        open_job(&job, self, X, first, last, stop, memory)
        job.reached = &out[first, 0]
        route(self, &job, memory)

    def paths(self, X, size_t first, size_t last, int64_t[:, ::1] places, stop=None,
              int64_t[::1] nodes=None):
        """Add the length of each row's path in each tree to `places`, rows x trees.

        With `nodes`, also write the path there from that place on, as indices into all nodes.
        """
        cdef list memory = []
        cdef Job job
        cdef Block block
        cdef int64_t* out = NULL if nodes is None else &nodes[0]
        open_job(&job, self, X, first, last, stop, memory)
        job.reached = &places[first, 0]
        self.reserve_block(&block, 1, memory)
        with nogil:
            trace_paths(self, &job, &block, out)


cdef class Descent:
    """One call's way to take a block of `n_rows` dense rows down each tree in turn."""

    def __init__(self, Router router, size_t n_rows):
        self.router, self.n_rows = router, n_rows

    cdef void enter_block(self, const Block* block) noexcept nogil:
        self.block = block

    cdef void enter_tree(self, size_t tree) noexcept nogil:
        self.tree = tree

    cdef size_t descend(self, const uint32_t* rows, size_t n, uint32_t* nodes) noexcept nogil:
        """As `Router.descend`, for the block's next group. `nodes` has 16 spare places."""
        return self.router.descend(self.block, self.tree, rows, n, nodes)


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


cdef int open_job(Job* job, Router router, X, size_t first, size_t last, stop,
                  list memory) except -1:
    job.first, job.n_rows, job.steps = first, last - first, 0
    job.sums, job.reached = NULL, NULL
    job.stop = <uint8_t*>address(memory, stop, cnp.NPY_UINT8)
    return router.open_source(&job.source, X, memory)


cdef inline int must_stop(Job* job, size_t steps) except -1 nogil:
    """Count some steps. The main thread raises on Ctrl-C, and the others see it in the flag."""
    job.steps += steps
    if job.steps < POLL_STEPS:
        return False
    job.steps = 0
    if job.stop != NULL:
        return is_set(job.stop) != 0
    return check_signals()


cdef int check_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef int route(Router router, Job* job, list memory) except -1:
    """Every way adds the trees in order, so all give the same bits."""
    cdef Block block
    cdef ColumnSets sets
    cdef Descent descent
    if reserve_sets(&sets, router, &job.source, job.first, job.n_rows, memory):
        with nogil:
            route_sets(router, job, &sets)
    elif job.n_rows < FEW_ROWS or job.source.row_start != NULL or (
            router.n_categories > MANY_CATEGORIES):
        router.reserve_block(&block, 1, memory)
        with nogil:
            route_row_by_row(router, job, &block)
    else:
        router.reserve_block(&block, job.n_rows, memory)
        descent = router.descent(router, job.n_rows)
        with nogil:
            route_tree_by_tree(router, job, &block, descent)
    return 0


cdef int route_row_by_row(Router router, Job* job, Block* block) except -1 nogil:
    cdef uint32_t[GROUP_TREES] nodes
    cdef size_t row, tree, i, n
    for row in range(job.n_rows):
        router.next_row(block, &job.source, job.first + row, row > 0)
        for tree from 0 <= tree < router.n_trees by GROUP_TREES:
            n = min(<size_t>GROUP_TREES, router.n_trees - tree)
            if must_stop(job, router.descend_forest(block, tree, n, nodes)):
                return 0
            for i in range(n):
                if job.sums == NULL:
                    job.reached[row * router.n_trees + tree + i] = nodes[i]
                else:
                    add_leaf(router, router.leaf_at(tree + i, nodes[i]),
                             job.sums + row * router.width)
    return 0


cdef int route_tree_by_tree(Router router, Job* job, Block* block, Descent descent) except -1 nogil:
    """Each tree takes the whole block while it is in the cache."""
    cdef uint32_t[GROUP_ROWS + 16] rows, nodes
    cdef size_t tree, start, i, n
    router.load_block(block, &job.source, job.first, job.n_rows)
    descent.enter_block(block)
    for tree in range(router.n_trees):
        descent.enter_tree(tree)
        for start from 0 <= start < job.n_rows by GROUP_ROWS:
            n = min(<size_t>GROUP_ROWS, job.n_rows - start)
            for i in range(n):
                rows[i] = start + i
            router.score_levels(block, tree, rows, n)
            if must_stop(job, descent.descend(rows, n, nodes)):
                return 0
            record_nodes(router, job, tree, start, nodes, n)
    return 0


cdef int route_sets(Router router, Job* job, ColumnSets* sets) except -1 nogil:
    cdef uint32_t[SET_ROWS] nodes
    cdef size_t tree, start, n, steps
    for start from 0 <= start < job.n_rows by SET_ROWS:
        n = min(<size_t>SET_ROWS, job.n_rows - start)
        load_sets(sets, &job.source, job.first + start, n)
        for tree in range(router.n_trees):
            if router.narrow:
                steps = descend_sets(<NarrowNode*>router.nodes + router.node_start[tree],
                                     router.column_bits, sets, n, nodes)
            else:
                steps = descend_sets(<WideNode*>router.nodes + router.node_start[tree],
                                     router.column_bits, sets, n, nodes)
            if must_stop(job, steps):
                return 0
            record_nodes(router, job, tree, start, nodes, n)
        unload_sets(sets, &job.source, job.first + start, n)
    return 0


cdef inline void record_nodes(Router router, const Job* job, size_t tree, size_t first_row,
                              const uint32_t* nodes, size_t n) noexcept nogil:
    """Note where a group of the job's rows ended in one tree."""
    cdef int64_t[GROUP_ROWS + SET_ROWS] leaves  # enough for either group
    cdef size_t i
    if job.sums == NULL:
        for i in range(n):
            job.reached[(first_row + i) * router.n_trees + tree] = nodes[i]
    else:
        router.fetch_leaves(tree, nodes, n, leaves)
        for i in range(n):
            add_leaf(router, leaves[i], job.sums + (first_row + i) * router.width)
