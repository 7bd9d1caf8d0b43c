"""Sums a forest's leaf values over rows, with one or two columns set to each point of a grid.

Predicting once for each grid point would walk the same paths again and again. Here a set of rows
and each column's set of grid values go down a tree together. A split on a grid column parts that
column's values, and hands all the rows to both sides. Any other split parts the rows. A leaf then
holds for every pairing of the rows and values that reach it.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from rfcore._base.basics cimport address, is_set, scratch, zeroed
from rfcore._model.nodes cimport (
    NarrowNode, PackedNode, WideNode, column_of, float_at_least, is_leaf, left_child, next_node,
)
from rfcore._model.one_tree cimport Tree, read_leaf, tree_at
from rfcore._model.routing cimport Block, Router, Source

cnp.import_array()

cdef enum:
    ROWS = 2  # of the three sets; 0 and 1 are the values of the two grid columns

cdef struct Cells:
    # The cells of some rows: all in the block, or for a CSC matrix one column at a time.
    Block block
    size_t first, n
    const int64_t* column_start  # NULL unless CSC
    const int32_t* rows
    const char* values
    bint float32

cdef struct Visit:
    # A node, and the range of each set that reaches it.
    uint32_t node
    uint32_t first[3]
    uint32_t last[3]


@cython.final
cdef class GridWalker:
    """One thread's memory. Row k of the matrix `grid` holds the kth value of each grid column.

    `axes` says by tree column which set it parts: 0 or 1 for a grid column or a part of one, and
    2 for the rows. With one grid column, give the second a size of 1. A forest without categories
    may get `X` and `grid` in CSC form, and then the work follows their stored cells.
    """

    cdef Router router
    cdef list memory
    cdef Source source
    cdef Cells rows, grid
    cdef const uint8_t* stop
    cdef const double* weights  # by row of the block; NULL if all are 1
    cdef size_t block_rows, n_grid_rows
    cdef size_t[2] sizes
    cdef const uint8_t* axes
    cdef uint32_t* members[3]  # of each set, as rows of its block
    cdef uint32_t* identity  # 0, 1, 2, ...
    cdef Visit* stack
    cdef int32_t* slots
    cdef double* values

    def __init__(self, Router router, X, grid, axes, sizes, size_t block_rows):
        cdef list memory = [X]
        cdef Source grid_source
        cdef size_t i, most_nodes = 1
        self.router, self.memory, self.block_rows = router, memory, block_rows
        self.sizes, self.n_grid_rows = sizes, max(sizes)
        self.axes = <uint8_t*>address(memory, axes, cnp.NPY_UINT8)
        open_cells(&self.rows, &self.source, router, X, block_rows, memory)
        open_cells(&self.grid, &grid_source, router, grid, self.n_grid_rows, memory)
        load_cells(&self.grid, &grid_source, router, 0, self.n_grid_rows)
        cdef size_t most_members = max(block_rows, self.n_grid_rows)
        self.identity = <uint32_t*>scratch(memory, 4 * most_members)
        for i in range(most_members):
            self.identity[i] = i
        for i in range(3):
            self.members[i] = <uint32_t*>scratch(memory, 4 * most_members)
        for i in range(router.n_trees):
            most_nodes = max(most_nodes, tree_at(router, i).n_nodes)
        # At most one child waits for each split on a path.
        self.stack = <Visit*>scratch(memory, sizeof(Visit) * (most_nodes // 2 + 1))
        self.slots = <int32_t*>scratch(memory, 4 * router.width)
        self.values = <double*>scratch(memory, 8 * router.width)

    def add(self, size_t first, size_t last, double[:, :, :, ::1] sums,
            const double[::1] weights, const uint8_t[::1] stop):
        """Add every tree's values for some rows to `sums`: rows x sizes[0] x sizes[1] x width.

        If `sums` has room for only one row, that gets the total of them all, times their
        `weights` unless those are None.
        """
        cdef size_t index, k, i, n_rows = last - first
        cdef bint by_row = sums.shape[0] > 1
        cdef Visit root = Visit(0, [0, 0, 0], [self.sizes[0], self.sizes[1], n_rows])
        cdef Tree tree
        shape = n_rows if by_row else 1, self.sizes[0], self.sizes[1], self.router.width
        if not 0 < n_rows <= self.block_rows or sums.base.shape != shape:
            raise ValueError("the rows do not fit in a block, or their sums have another shape")
        self.stop, self.weights = &stop[0], NULL
        if weights is not None:
            self.weights = &weights[first]
        with nogil:
            load_cells(&self.rows, &self.source, self.router, first, n_rows)
            for index in range(self.router.n_trees):
                if is_set(self.stop):
                    break
                self.router.score_levels(&self.rows.block, index, self.identity, n_rows)
                self.router.score_levels(&self.grid.block, index, self.identity, self.n_grid_rows)
                for k in range(3):
                    for i in range(root.last[k]):
                        self.members[k][i] = i
                tree, self.stack[0] = tree_at(self.router, index), root
                if tree.narrow != NULL:
                    self.walk(<NarrowNode*>tree.narrow, &tree, &sums[0, 0, 0, 0], by_row)
                else:
                    self.walk(<WideNode*>tree.wide, &tree, &sums[0, 0, 0, 0], by_row)

    cdef void walk(self, const PackedNode* nodes, const Tree* tree, double* sums,
                   bint by_row) noexcept nogil:
        """Depth first. A subtree only reorders its own ranges, so waiting visits stay valid."""
        cdef size_t n_waiting = 1, parted, middle
        cdef int bits = tree.column_bits
        cdef const PackedNode* node
        cdef Visit* visit
        cdef Cells* cells
        while n_waiting and not is_set(self.stop):
            visit = &self.stack[n_waiting - 1]
            node = nodes + visit.node
            if is_leaf(node):
                self.add_leaf(self.router.leaf_at(tree.index, visit.node), visit, sums, by_row)
                n_waiting -= 1
                continue
            parted = self.axes[column_of(node, bits)]
            cells = &self.rows if parted == ROWS else &self.grid
            middle = part_members(
                node[0], bits, cells, self.members[parted], visit.first[parted], visit.last[parted])
            visit.node = left_child(node, bits) + (middle < visit.last[parted])
            if visit.first[parted] < middle < visit.last[parted]:
                visit[1] = visit[0]
                visit[1].node, visit[1].last[parted] = visit.node - 1, middle
                visit.first[parted] = middle
                n_waiting += 1

    cdef void add_leaf(self, int64_t leaf, const Visit* visit, double* sums,
                       bint by_row) noexcept nogil:
        cdef size_t k, i, width = self.router.width
        cdef size_t row_size = self.sizes[0] * self.sizes[1] * width
        cdef size_t first = visit.first[ROWS], last = visit.last[ROWS]
        cdef double weight = last - first
        if self.weights != NULL and not by_row:
            weight = 0
            for i in range(first, last):
                weight += self.weights[self.members[ROWS][i]]
        for k in range(read_leaf(self.router, leaf, self.slots, self.values)):
            if not by_row:
                self.add_to_points(visit, sums + self.slots[k], weight * self.values[k])
                continue
            for i in range(first, last):
                self.add_to_points(
                    visit, sums + self.members[ROWS][i] * row_size + self.slots[k], self.values[k])

    cdef inline void add_to_points(self, const Visit* visit, double* sums,
                                   double value) noexcept nogil:
        cdef size_t i, j, width = self.router.width, stride = self.sizes[1] * width
        cdef double* line
        for j in range(visit.first[1], visit.last[1]):
            line = sums + self.members[1][j] * width
            for i in range(visit.first[0], visit.last[0]):
                line[self.members[0][i] * stride] += value


cdef int open_cells(Cells* cells, Source* source, Router router, X, size_t n_rows,
                    list memory) except -1:
    if not getattr(X, "by_column", False):
        router.open_source(source, X, memory)
        return router.reserve_block(&cells.block, n_rows, memory)
    if router.n_categories or X.shape[1] != router.n_columns:
        raise ValueError("the sparse rows do not have this forest's columns")
    cells.column_start = <int64_t*>address(memory, X.indptr, cnp.NPY_INT64)
    cells.rows = <int32_t*>address(memory, X.indices, cnp.NPY_INT32)
    cells.float32 = X.data.itemsize == 4
    cells.values = <char*>address(memory, X.data,
                                  cnp.NPY_FLOAT32 if cells.float32 else cnp.NPY_FLOAT64)
    cells.block.row_bytes, cells.block.any_gaps = 4 if router.narrow else 8, True
    cells.block.cells = <char*>zeroed(memory, n_rows * cells.block.row_bytes)
    return 0


cdef inline void load_cells(Cells* cells, const Source* source, Router router, size_t first,
                            size_t n) noexcept nogil:
    cells.first, cells.n = first, n
    if cells.column_start == NULL:
        router.load_block(&cells.block, source, first, n)


cdef inline size_t first_from(const int32_t* rows, size_t at, size_t end,
                              size_t row) noexcept nogil:
    """The first place of a row that is no lower, or `end`."""
    cdef size_t half, n = end - at
    while n > 1:
        half = n >> 1
        at += half * (<size_t>rows[at + half - 1] < row)
        n -= half
    return at + (n > 0 and <size_t>rows[at] < row)


cdef inline void put_stored(const Cells* cells, size_t at, bint erase) noexcept nogil:
    cdef size_t row = cells.rows[at] - cells.first
    cdef double value = 0
    if not erase:
        value = (<float*>cells.values)[at] if cells.float32 else (<double*>cells.values)[at]
    if cells.block.row_bytes == 4:
        (<float*>cells.block.cells)[row] = float_at_least(value)
    else:
        (<double*>cells.block.cells)[row] = value


cdef inline void put_column(const Cells* cells, size_t start, size_t end, const uint32_t* members,
                            size_t n, bint erase) noexcept nogil:
    """Write the stored cells from `start` to `end`, or look up those of a few members."""
    cdef size_t i, at
    if end - start <= 8 * n:
        for at in range(start, end):
            put_stored(cells, at, erase)
        return
    for i in range(n):
        at = first_from(cells.rows, start, end, cells.first + members[i])
        if at < end and <size_t>cells.rows[at] == cells.first + members[i]:
            put_stored(cells, at, erase)


cdef inline size_t part_members(PackedNode node, int column_bits, const Cells* cells,
                                uint32_t* members, size_t first, size_t last) noexcept nogil:
    if cells.column_start == NULL:
        return partition(node, column_bits, &cells.block, members, first, last)
    cdef size_t column = column_of(&node, column_bits), end = cells.column_start[column + 1]
    cdef size_t start = first_from(cells.rows, cells.column_start[column], end, cells.first)
    end = first_from(cells.rows, start, end, cells.first + cells.n)
    node.link -= column
    put_column(cells, start, end, members + first, last - first, False)
    cdef size_t middle = partition(node, column_bits, &cells.block, members, first, last)
    put_column(cells, start, end, members + first, last - first, True)
    return middle


cdef inline size_t partition(PackedNode node, int column_bits, const Block* block,
                             uint32_t* members, size_t first, size_t last) noexcept nogil:
    """Put the members that go left first, without branches. Returns where the others start."""
    cdef size_t i, middle = first, right = left_child(&node, column_bits) + 1
    cdef size_t row_bytes = block.row_bytes
    cdef const char* cells = block.cells
    cdef bint any_gaps = block.any_gaps
    cdef uint32_t member
    for i in range(first, last):
        member = members[i]
        members[i] = members[middle]
        members[middle] = member
        middle += right - next_node(&node, column_bits, cells + member * row_bytes, any_gaps)
    return middle
