"""A block's rows down narrow trees, sixteen to a vector.

A tree's top splits, its *crown*, need no scattered reads: every row is compared with all of them,
in a copy of the block by columns. A row that goes right at a split cannot leave the crown by any
exit under its left child, and it takes the leftmost exit that no split has closed (Lucchese and
others, 2015). From there the rows walk.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from rfcore._base.basics cimport zeroed
from rfcore._model.nodes cimport NarrowNode, column_of, is_leaf, left_child, missing_goes_right
from rfcore._model.routing cimport GROUP_ROWS, Block, Descent, Router

cnp.import_array()

cdef extern from "_model/descent_avx512.h" nogil:
    enum:
        WALK_ROWS
        CROWN_ROWS  # that are compared at a time
        CROWN_EXITS

    ctypedef struct CrownSplit:
        const float* cells
        float threshold
        uint32_t kept
        bint missing_goes_right

    ctypedef struct Ahead:
        const char* next
        const char* end

    void leave_crown(const CrownSplit* splits, size_t n_splits, const uint32_t* exits, size_t first,
                     uint32_t* nodes, bint any_gaps)
    size_t walk_to_leaves(const void* tree, int bits, const float* cells, uint32_t n_columns,
                          size_t n, uint32_t* nodes, Ahead* ahead, bint any_gaps)

cdef enum:
    COLUMNS_PER_TREE = 2  # whose copy a tree's crown repays
    COPIED_ROWS = 16
    # A larger tree outgrows the second-level cache. Single steps spread its misses more evenly,
    # and were a tenth faster.
    MOST_NODES = 100_000

assert <int>GROUP_ROWS == <int>WALK_ROWS

cdef struct CrownNode:
    uint32_t node
    uint32_t left  # its left child's place among these; 0 in an exit
    uint32_t first_exit, n_exits


@cython.final
cdef class VectorDescent(Descent):
    cdef const NarrowNode* root  # NULL in a tree that is too large
    cdef Ahead next_tree
    cdef float* by_column  # NULL without crowns
    cdef size_t column_length, n_splits
    cdef CrownSplit[CROWN_EXITS] splits
    cdef uint32_t[CROWN_EXITS] exits
    cdef list memory

    def __init__(self, Router router, size_t n_rows):
        Descent.__init__(self, router, n_rows)
        if n_rows >= CROWN_ROWS and router.n_columns <= COLUMNS_PER_TREE * router.n_trees:
            # An odd number of cache lines, so that the columns spread over the cache.
            self.column_length = (n_rows + CROWN_ROWS - 1 & -<size_t>CROWN_ROWS) + 16
            self.memory = []
            self.by_column = <float*>zeroed(self.memory, 4 * router.n_columns * self.column_length)

    cdef void enter_block(self, const Block* block) noexcept nogil:
        cdef const float* cells = <const float*>block.cells
        cdef size_t first, i, j, n_columns = self.router.n_columns
        self.block = block
        if self.by_column == NULL:
            return
        for first from 0 <= first < self.n_rows by COPIED_ROWS:
            for j in range(n_columns):
                for i in range(first, min(self.n_rows, first + COPIED_ROWS)):
                    self.by_column[j * self.column_length + i] = cells[i * n_columns + j]

    cdef void enter_tree(self, size_t tree) noexcept nogil:
        cdef const NarrowNode* nodes = <const NarrowNode*>self.router.nodes
        self.tree, self.root = tree, nodes + self.router.node_start[tree]
        if self.router.node_start[tree + 1] - self.router.node_start[tree] > MOST_NODES:
            self.root = NULL
            return
        self.next_tree = Ahead(
            <const char*>(nodes + self.router.node_start[tree + 1]),
            <const char*>(nodes + self.router.node_start[min(tree + 2, self.router.n_trees)]))
        if self.by_column != NULL:
            self.find_crown()

    cdef void find_crown(self) noexcept nogil:
        """Breadth first. A category's cells change from tree to tree, so its splits are exits."""
        cdef CrownNode[2 * CROWN_EXITS] crown
        cdef CrownNode* left
        cdef const NarrowNode* node
        cdef size_t i = 0, n = 1
        cdef int bits = self.router.column_bits
        crown[0] = CrownNode(0, 0, 0, 1)
        while i < n < 2 * CROWN_EXITS - 1:
            node = self.root + crown[i].node
            if not (is_leaf(node) or self.router.n_categories
                    and self.router.level_counts[column_of(node, bits)] >= 0):
                crown[i].left = n
                crown[n] = CrownNode(left_child(node, bits), 0, 0, 1)
                crown[n + 1] = CrownNode(left_child(node, bits) + 1, 0, 0, 1)
                n += 2
            i += 1
        for i in reversed(range(n)):
            if crown[i].left:
                crown[i].n_exits = crown[crown[i].left].n_exits + crown[crown[i].left + 1].n_exits
        self.n_splits = 0
        for i in range(n):
            if not crown[i].left:
                self.exits[crown[i].first_exit] = crown[i].node
                continue
            node, left = self.root + crown[i].node, &crown[crown[i].left]
            left[0].first_exit = crown[i].first_exit
            left[1].first_exit = left.first_exit + left.n_exits
            self.splits[self.n_splits] = CrownSplit(
                self.by_column + column_of(node, bits) * self.column_length, node.threshold,
                ~(((<uint64_t>1 << left.n_exits) - 1) << left.first_exit),
                missing_goes_right(node, bits))
            self.n_splits += 1

    cdef size_t descend(self, const uint32_t* rows, size_t n, uint32_t* nodes) noexcept nogil:
        cdef size_t i, n_columns = self.router.n_columns
        cdef const float* cells = <const float*>self.block.cells + rows[0] * n_columns
        if self.root == NULL:
            return Descent.descend(self, rows, n, nodes)
        if self.by_column == NULL:
            memset(nodes, 0, n * sizeof(uint32_t))
        else:
            for i from 0 <= i < n by CROWN_ROWS:
                leave_crown(self.splits, self.n_splits, self.exits, rows[i], nodes + i,
                            self.block.any_gaps)
        return walk_to_leaves(self.root, self.router.column_bits, cells, n_columns, n, nodes,
                              &self.next_tree, self.block.any_gaps)
